package e2e

import (
	"strings"
	"syscall"
	"testing"

	"github.com/waybill-etl/waybill/internal/ledger"
	"github.com/waybill-etl/waybill/internal/testenv"
)

func TestWorkersOnAnExternalCluster(t *testing.T) {
	t.Parallel()
	env, startTemporal := newEnvWithDatabase(t).withExternalTemporal(t)
	startTemporal()
	env.assertQueryResult("SELECT rolsuper FROM pg_roles WHERE rolname = current_user", "f")
	env.writeWorkload(0)
	runWithoutWorker := env.startCommand(env.buildRunArgs("workload.yaml", "inbox")...)
	env.waitUntil("run reports that it has no worker", func() bool {
		return strings.Contains(runWithoutWorker.stderr.String(), "No worker has picked up the run")
	})
	listenAddress := findFreeAddress(t)
	workers := []*process{env.startWorker("--slots", "1", "--listen", listenAddress)}
	env.assertEqual("status once a worker has started", env.waitForRun(runWithoutWorker, 0).Status, ledger.Succeeded)
	env.assertContains(env.httpGet(listenAddress+"/healthz"), "200 OK")
	env.assertContains(env.httpGet(listenAddress+"/metrics"), `waybill_runs_total{pipeline="workload",status="succeeded"} 1`, `waybill_rows_total{fate="rejected",pipeline="workload",table="journal"} 30`)

	workers = append(workers, env.startWorker("--slots", "1"))
	twoWorkerEnv := env.withSchemaSuffix("both")
	run := twoWorkerEnv.runPipeline("workload.yaml", "inbox")
	for i, worker := range workers {
		if !strings.Contains(worker.stderr.String(), "run="+run.ID+" step=Validate") {
			t.Errorf("worker %d validated none of the run's chunks", i+1)
		}
	}
	env.assertSameTables(twoWorkerEnv)

	t.Log("the temporal CLI starts a stored job")
	storedJobEnv := env.withSchemaSuffix("named")
	storedJobEnv.mustRunCommand("schedule", "create", "yearly", "--cron", "@yearly", "workload.yaml", "inbox", "--schema", storedJobEnv.schema)
	executeWorkflow := func(input string, status int) string {
		p := env.launchProgram(testenv.Program(t, "temporal"), "workflow", "execute", "--task-queue", "waybill", "--type", "workload", "--input", input)
		return env.waitForStatus(p, status).stdout
	}
	env.assertContains(executeWorkflow(`{"job": "yearly"}`, 0), "COMPLETED", `"published":true`)
	env.assertSameTables(storedJobEnv)
	env.assertContains(executeWorkflow(`{"job": "DROP TABLE"}`, 1), "FAILED", "there is no job named")

	t.Log("a worker finishes its step after SIGTERM")
	workers[1].stop()
	sleepEnv := env.withSchemaSuffix("sleep")
	sleepEnv.mustRunCommand(sleepEnv.buildRunArgs(append(env.writeSleepPipeline("2"), "--detach")...)...)
	sleepEnv.waitUntilSleeping()
	workers[0].sendSignal(syscall.SIGTERM)
	env.waitForStatus(workers[0], 0)
	sleepEnv.assertQueryResult("SELECT seconds FROM sleeps", "2")
}
