package e2e

import (
	"fmt"
	"regexp"
	"strconv"
	"testing"

	"go.temporal.io/sdk/client"

	"github.com/waybill-etl/waybill/internal/ledger"
)

func TestFiveThousandFiles(t *testing.T) {
	t.Parallel()
	env := newSharedEnv(t)
	const files = 5000
	for i := range files {
		env.writeFile(fmt.Sprintf("in/a-partner-with-a-long-name-%d/stock-%d.csv", i%50, i), fmt.Sprintf("sku,site,qty\nA%d,%[1]d,1\nB%[1]d,%[1]d,x\n", i))
	}
	run := env.runPipeline(env.writeFile("p.yaml", buildStockDefinition("qty: integer", "")), "in")
	env.assertCounts(run, "stock", ledger.Counts{Files: files, Read: 2 * files, Inserted: files, Rejected: files})
	if size := env.getHistory(run.ID).Size(); size > 200_000 {
		t.Errorf("the history has %d bytes, so it grows with the files", size)
	}
	env.assertCounts(env.runPipeline("p.yaml", "in"), "stock", ledger.Counts{Files: files, FilesSkipped: files})
}

func TestTwentyConcurrentRuns(t *testing.T) {
	t.Parallel()
	env := newEnvWithDatabase(t)
	env.writeSamples()
	// One connection for each command, and the worker's slots and two.
	const runs, slots = 20, 4
	env.startUp("--slots", strconv.Itoa(slots))
	var commands []*process
	for i := range runs {
		commands = append(commands, env.startCommand(env.withSchemaSuffix(strconv.Itoa(i)).buildRunArgs("procurement", "samples/procurement")...))
	}
	maxConnectionCount := 0
	for _, command := range commands {
		env.waitUntil("the run ends", func() bool {
			connectionCount, _ := strconv.Atoi(env.queryText("SELECT count(*) FROM pg_stat_activity WHERE usename = current_user AND application_name LIKE 'waybill%' AND backend_type = 'client backend'"))
			maxConnectionCount = max(maxConnectionCount, connectionCount)
			return !command.isRunning()
		})
		env.assertEqual("status", env.waitForRun(command, 0).Status, ledger.Succeeded)
	}
	// A command whose progress query timed out can have a second connection that is not yet closed.
	if t.Logf("at most %d connections", maxConnectionCount); maxConnectionCount > 2*runs+slots+2 {
		t.Errorf("%d connections were open at once", maxConnectionCount)
	}
	env.withSchemaSuffix("0").assertSameTables(env.withSchemaSuffix("19"))
}

func TestTwoHundredScheduledRunsDoNotLeak(t *testing.T) {
	t.Parallel()
	env := newStandaloneEnv(t)
	listenAddress := findFreeAddress(t)
	env.startUp("--listen", listenAddress)
	env.writeFile("in.csv", "sku,site,qty\nA,a,0\n")
	// By default, each scheduled run would wait 10 s for its new file.
	definition := buildStockDefinition("qty: integer", "    min_file_age: 0s")
	env.mustRunCommand("schedule", "create", "many", "--cron", "@yearly", env.writeFile("p.yaml", definition), "in.csv", "--schema", env.schema)
	schedule := env.connectTemporal().ScheduleClient().GetHandle(t.Context(), "many")
	readGauge := func(name string) float64 {
		value, err := strconv.ParseFloat(regexp.MustCompile(`(?m)^` + name + ` (\S+)$`).FindStringSubmatch(env.httpGet(listenAddress + "/metrics"))[1], 64)
		env.requireNoError(err)
		return value
	}
	var heap, goroutines []float64
	for i := 1; i <= 200; i++ {
		env.writeFile("in.csv", fmt.Sprintf("sku,site,qty\nA,a,%d\nB,a,bad\n", i))
		env.requireNoError(schedule.Trigger(t.Context(), client.ScheduleTriggerOptions{}))
		env.waitForQueryResult("SELECT count(*) FROM waybill.runs WHERE status = 'succeeded' AND finished_at IS NOT NULL", strconv.Itoa(i))
		if i%100 == 0 {
			// The collector's goal is a multiple of the live heap.
			heap, goroutines = append(heap, readGauge("go_memstats_next_gc_bytes")), append(goroutines, readGauge("go_goroutines"))
		}
	}
	if t.Logf("heap goal %.0f, goroutines %.0f", heap, goroutines); heap[1] > 1.25*heap[0] || goroutines[1] > goroutines[0]+50 {
		t.Error("the heap or the goroutine count grew between run 100 and run 200")
	}
	env.assertQueryResult("SELECT qty, (SELECT count(*) FROM waybill.rejects), (SELECT count(*) FROM waybill.jobs) FROM stock", "200|1|1")
	env.assertNoStagingLeft()
}
