package e2e

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"go.temporal.io/sdk/temporal"

	"github.com/waybill-etl/waybill/internal/ledger"
)

func TestCancelAndInterruptLeaveNoStaging(t *testing.T) {
	t.Parallel()
	env := newSharedEnv(t)
	env.runPipeline(env.writeSleepPipeline("0")...)

	detached := env.runCommandWithStatus(0, append([]string{"run", "--detach", "--schema", env.schema}, env.writeSleepPipeline("600")...)...)
	name := strings.TrimSpace(detached.stdout)
	env.assertContains(detached.stderr, env.uiURL+"/namespaces/default/workflows/"+name)
	env.waitUntilSleeping()
	status, err := env.connectTemporal().QueryWorkflow(t.Context(), name, "", "status")
	env.requireNoError(err)
	type stepStatus struct {
		Step       string `json:"step"`
		Done       bool   `json:"done"`
		Chunks     int    `json:"chunks"`
		ChunksDone int    `json:"chunks_done"`
		Rows       int    `json:"rows"`
	}
	var steps []stepStatus
	env.requireNoError(status.Get(&steps))
	env.assertEqual("status query", steps, []stepStatus{
		{Step: "Extract", Done: true},
		{Step: "Validate sleeps", Done: true, Chunks: 1, ChunksDone: 1, Rows: 1},
		{Step: "Reconcile sleeps", Done: true},
		{Step: "Upsert"},
	})

	waiting := env.startCommand(env.buildRunArgs(env.writeSleepPipeline("601")...)...)
	env.waitUntil("the second run waits", func() bool { return strings.Contains(waiting.stderr.String(), "Waiting for run "+name) })
	env.assertContains(env.runCommandWithStatus(0, "cancel", name).stderr, "published nothing")
	env.waitUntilSleeping()
	waiting.sendSignal(syscall.SIGINT)
	env.assertEqual("status of the interrupted run", env.waitForRun(waiting, 1).Status, ledger.Cancelled)

	env.assertNoStagingLeft()
	env.assertQueryResult("SELECT seconds FROM sleeps", "0")
	env.assertContains(env.runCommandWithStatus(1, "cancel", name).stderr, "already ended as cancelled")
	if err := env.connectTemporal().GetWorkflow(t.Context(), name, "").Get(t.Context(), nil); !temporal.IsCanceledError(err) {
		t.Errorf("the workflow returned %v, expected a CanceledError", err)
	}
}

func TestKilledRunResumesAtTheNextCommand(t *testing.T) {
	t.Parallel()
	env := newStandaloneEnv(t)
	env.assertContains(env.runCommandWithStatus(2, append([]string{"run", "--detach"}, env.writeSleepPipeline("0")...)...).stderr, "waybill up")
	killed := env.startCommand(env.buildRunArgs(env.writeSleepPipeline("7")...)...)
	env.waitUntil("the run is publishing", func() bool {
		return env.queryText("SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'") == "1"
	})
	next := env.startCommand(env.withSchemaSuffix("next").buildRunArgs(env.writeSleepPipeline("0")...)...)
	env.waitUntil("the second command waits", func() bool { return strings.Contains(next.stderr.String(), "Waiting for another waybill command") })
	killed.kill()

	env.assertContains(env.waitForStatus(next, 0).stderr, "was interrupted, and now resumes", "has succeeded")
	env.assertQueryResult("SELECT seconds FROM sleeps", "7")
	env.assertNoStagingLeft()
	env.assertNoProcessLeft()
}

func TestUpRestartsItsPostgreSQLAndStopsCleanly(t *testing.T) {
	t.Parallel()
	env := newStandaloneEnv(t)
	up := env.startUp()
	run := env.startCommand(env.buildRunArgs(env.writeSleepPipeline("1")...)...)
	env.waitUntilSleeping()
	env.crashPostgreSQL()
	env.assertEqual("status of the run after the crash", env.waitForRun(run, 0).Status, ledger.Succeeded)
	env.assertContains(env.withVariables("WAYBILL_DATABASE_URL="+newEnvWithDatabase(t).databaseURL).runPipelineWithStatus(1, env.writeSleepPipeline("0")...).Error, "another database")

	up.sendSignal(syscall.SIGTERM)
	env.waitForStatus(up, 0)
	env.assertNoProcessLeft()
}

// crashPostgreSQL stops the server as `pg_ctl stop -m immediate` does. The test must have started it.
func (env *testEnv) crashPostgreSQL() {
	env.t.Helper()
	var pid int
	_, err := fmt.Sscan(env.queryText("SELECT pg_read_file('postmaster.pid')"), &pid)
	env.requireNoError(err)
	env.requireNoError(syscall.Kill(pid, syscall.SIGQUIT))
}

func TestWebhookReportsFailuresAndNothingLeaks(t *testing.T) {
	t.Parallel()
	const password, token, cell = "pass-SECRET", "token-SECRET", "cell-PRIVATE"
	posts := make(chan string, 10)
	hook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		posts <- string(body)
		if strings.Contains(string(body), "stale") {
			panic(http.ErrAbortHandler)
		}
	}))
	defer hook.Close()
	env := newEnvWithDatabase(t)
	database, err := url.Parse(env.databaseURL)
	env.requireNoError(err)
	database.User = url.UserPassword(database.User.Username(), password)
	env = env.withVariables("WAYBILL_DATABASE_URL="+database.String(), "WAYBILL_SOURCE_URL=postgres://me:"+password+"@"+findFreeAddress(t)+"/db", "WAYBILL_WEBHOOK_URL="+hook.URL+"/"+token)
	up := env.startUp("--verbose")
	env.writeSamples()

	env.writeFile("in/a.csv", "sku,site,qty\n"+cell+",x,1\nB,x,"+cell+"\n")
	runs := []ledger.Run{env.runPipeline(env.writeFile("p.yaml", buildStockDefinition("qty: integer", "")), "in")}
	env.writeFile("in/b.csv", "sku,site,qty\nC,y,"+cell+"\n")
	runs = append(runs, env.runPipelineWithStatus(3, "p.yaml", "in"))
	env.assertContains(<-posts, `"text":"Waybill run `+runs[1].ID+" published, but held 1")
	runs = append(runs, env.withSchemaSuffix("sales").runPipelineWithStatus(1, "sales", "samples/sales/extra_data.parquet"))
	env.assertContains(<-posts, runs[2].ID+" failed: Extract: the source of grocery_sales: cannot reach")
	runs = append(runs, env.runPipelineWithStatus(1, env.writeFile("p.yaml", buildStockDefinition("qty: integer", "derived: {d: 'SELECT sku::int FROM stock'}")), "in"))
	env.assertContains(runs[3].Error, cell)

	externalOutput := <-posts + up.stdout.String() + up.stderr.String()
	for _, run := range runs {
		externalOutput += env.getDecodedHistory(run.ID)
	}
	env.assertContains(externalOutput, "Aggregate d: PostgreSQL refused a value", `"inserted":1`, "cannot reach the webhook", "stock, chunk 1 of 1: a.csv")
	internalOutput := fmt.Sprint(runs) + env.readFile(env.getOutputPath("report.html")) + env.readFile(env.withSchemaSuffix("sales").getOutputPath("report.html")) + env.queryText("TABLE waybill.runs") + env.queryText("TABLE waybill.jobs")
	commands, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, command := range commands {
		if cwd, _ := os.Readlink(filepath.Join(filepath.Dir(command), "cwd")); cwd == env.directory {
			line, _ := os.ReadFile(command)
			internalOutput += string(line)
		}
	}
	if strings.Contains(externalOutput, cell) {
		t.Error("a cell's value is in the history, the log or the webhook")
	}
	if strings.Contains(externalOutput+internalOutput, "SECRET") {
		t.Error("a password or the webhook's URL has leaked")
	}
}

func (env *testEnv) httpGet(address string) string {
	env.t.Helper()
	request, err := http.NewRequestWithContext(context.Background(), http.MethodGet, "http://"+address, nil)
	env.requireNoError(err)
	response, err := http.DefaultClient.Do(request)
	env.requireNoError(err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	env.requireNoError(err)
	return response.Status + "\n" + string(body)
}
