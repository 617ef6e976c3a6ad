package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/waybill-etl/waybill/activities"
	"github.com/waybill-etl/waybill/internal/ledger"
)

// killStepExecutor kills the process that executes command's sleeping step, as the kernel does when memory runs out.
func (env *testEnv) killStepExecutor(command *process) {
	env.t.Helper()
	env.waitUntilSleeping()
	pid := command.command.Process.Pid
	statusPaths, _ := filepath.Glob("/proc/[0-9]*/status")
	for _, path := range statusPaths {
		status, _ := os.ReadFile(path)
		arguments, _ := os.ReadFile(filepath.Join(filepath.Dir(path), "cmdline"))
		if strings.Contains(string(status), fmt.Sprintf("\nPPid:\t%d\n", command.command.Process.Pid)) && strings.Contains(string(arguments), activities.StepCommand) {
			pid, _ = strconv.Atoi(filepath.Base(filepath.Dir(path)))
		}
	}
	env.requireNoError(syscall.Kill(pid, syscall.SIGKILL))
	env.waitForQueryResult("SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep' AND datname = current_database()", "0")
}

func TestRunThatKilledItsWorkerKillsNoOtherCommand(t *testing.T) {
	t.Parallel()
	env := newEnvWithDatabase(t)
	const cause = "the step Upsert ran out of memory or crashed (signal: killed)"
	fatalArgs := env.buildRunArgs(env.writeSleepPipeline("600")...)
	first := env.startCommand(fatalArgs...)
	env.killStepExecutor(first)
	env.waitForStatus(first, -1)

	other := env.withSchemaSuffix("other")
	second := other.startCommand(other.buildRunArgs(env.writeSleepPipeline("0")...)...)
	env.killStepExecutor(second)
	env.assertEqual("status of the next command's own run", other.waitForRun(second, 0).Status, ledger.Succeeded)
	env.assertQueryResult("SELECT status, error FROM waybill.runs WHERE id = 1", "failed|"+cause)

	repeated := env.startCommand(fatalArgs...)
	env.killStepExecutor(repeated)
	env.assertEqual("error of the repeated command", env.waitForRun(repeated, 1).Error, cause)
	env.assertCounts(env.runPipeline(env.writeSleepPipeline("0")...), "sleeps", ledger.Counts{Files: 1, Read: 1, Inserted: 1})
}
