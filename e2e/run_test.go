package e2e

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/workflowservice/v1"

	"github.com/waybill-etl/waybill/internal/ledger"
)

// getOutputPath returns the path of a file in the default output directory of env's schema.
func (env *testEnv) getOutputPath(name string) string {
	return filepath.Join("waybill-out", env.schema, name)
}

func TestDefaultOutputDirectoryFollowsTheSchema(t *testing.T) {
	t.Parallel()
	env := newSharedEnv(t)
	name := env.schema
	env.writeFile("p.yaml", "name: "+name+"\ntables: {t: {mode: replace, columns: {id: integer, n: integer}}}\nderived: {total: SELECT sum(n) AS n FROM t}")
	env.mustRunCommand("run", "p.yaml", env.writeFile("in.csv", "id,n\n1,1\n"))
	for _, schema := range []string{name + "_trial", "..", "../" + name, "%2E."} {
		env.mustRunCommand("run", "p.yaml", env.writeFile("in.csv", "id,n\n1,2\n"), "--schema", schema)
	}

	exports := map[string]string{}
	env.requireNoError(fs.WalkDir(os.DirFS(env.directory), ".", func(path string, _ fs.DirEntry, err error) error {
		if filepath.Base(path) == "total.csv" {
			exports[filepath.Dir(path)] = env.readFile(path)
		}
		return err
	}))
	env.assertEqual("exports by directory", exports, map[string]string{
		"waybill-out/" + name:            "n\n1\n",
		"waybill-out/" + name + "_trial": "n\n2\n",
		"waybill-out/%2E.":               "n\n2\n",
		"waybill-out/%2E.%2F" + name:     "n\n2\n",
		"waybill-out/%252E.":             "n\n2\n",
	})
}

// createSingleFiringSchedule creates a schedule that fires once, while no server is running, and returns after that time.
func (env *testEnv) createSingleFiringSchedule(args ...string) {
	env.t.Helper()
	for delay := 5 * time.Second; ; delay *= 2 {
		// Intervals count from the Unix epoch, so the next firing is decades away.
		firingTime := time.Now().Add(delay).Truncate(time.Second)
		env.mustRunCommand(append([]string{"schedule", "create", "once", "--every", fmt.Sprint(firingTime.Unix(), "s"), "--schema", env.schema}, args...)...)
		if remaining := time.Until(firingTime); remaining > 0 {
			time.Sleep(remaining)
			return
		}
	}
}

func TestOneShotDryRunLeavesADueFiringToTheNextRun(t *testing.T) {
	t.Parallel()
	env := newEnvWithDatabase(t)
	env.withSchemaSuffix("scheduled").createSingleFiringSchedule(env.writeSleepPipeline("0")...)
	const firingsSQL = "SELECT status FROM waybill.runs WHERE definition ? 'schedule'"

	// Each command lasts long enough for the server to dispatch the firing.
	args := env.writeSleepPipeline("5")
	env.runPipeline(append(args, "--dry-run")...)
	env.assertQueryResult(firingsSQL, "")
	env.runPipeline(args...)
	env.assertQueryResult(firingsSQL, "succeeded")
}

func TestKilledDryRunIsCancelledAndDryRunResumesNoRun(t *testing.T) {
	t.Parallel()
	env := newEnvWithDatabase(t)
	longArgs, shortArgs := env.writeSleepPipeline("600"), env.writeSleepPipeline("0")
	killWhilePublishing := func(args ...string) {
		command := env.startCommand(env.buildRunArgs(args...)...)
		env.waitUntilSleeping()
		command.kill()
	}
	const statusesSQL = "SELECT status FROM waybill.runs ORDER BY id"

	killWhilePublishing(append(longArgs, "--dry-run")...)
	env.runPipeline(shortArgs...)
	env.assertQueryResult(statusesSQL, "cancelled succeeded")

	killWhilePublishing(longArgs...)
	interruptedRun := env.queryText("SELECT name FROM waybill.runs WHERE finished_at IS NULL")
	env.assertContains(env.runPipelineWithStatus(1, append(shortArgs, "--dry-run")...).Error, "waybill cancel "+interruptedRun)
	env.withSchemaSuffix("other").runPipeline(append(shortArgs, "--dry-run")...)
	env.assertQueryResult(statusesSQL, "cancelled succeeded running succeeded")
}

// runWithAndWithoutHeldFile returns a run that loads all its files, and a run that holds one.
func (env *testEnv) runWithAndWithoutHeldFile() (cleanRun, heldRun ledger.Run) {
	env.t.Helper()
	env.writeFile("in/a.csv", "sku,site,qty\nA,x,1\n")
	cleanRun = env.runPipeline(env.writeFile("p.yaml", buildStockDefinition("qty: integer", "")), "in")
	env.writeFile("in/b.csv", "sku,site,qty\nB,y,invalid\n")
	return cleanRun, env.runPipelineWithStatus(3, "p.yaml", "in")
}

// listCompletedWorkflows waits until expectedCount completed workflows match query, and returns their types by ID.
func (env *testEnv) listCompletedWorkflows(t *testing.T, query string, expectedCount int) map[string]string {
	t.Helper()
	temporal, types := env.connectTemporal(), map[string]string{}
	env.waitUntil("Temporal lists the workflows", func() bool {
		response, err := temporal.ListWorkflow(t.Context(), &workflowservice.ListWorkflowExecutionsRequest{Query: query})
		env.requireNoError(err)
		for _, workflow := range response.GetExecutions() {
			if workflow.GetStatus() == enums.WORKFLOW_EXECUTION_STATUS_COMPLETED {
				types[workflow.GetExecution().GetWorkflowId()] = workflow.GetType().GetName()
			}
		}
		return len(types) >= expectedCount
	})
	return types
}

func TestExternalTemporalListsARunWithHeldFiles(t *testing.T) {
	t.Parallel()
	env, startServer := newEnvWithDatabase(t).withExternalTemporal(t)
	startServer()
	env.startWorker()
	cleanRun, heldRun := env.runWithAndWithoutHeldFile()
	env.assertEqual("all workflows", env.listCompletedWorkflows(t, "", 3),
		map[string]string{cleanRun.ID: "stock", heldRun.ID: "stock", heldRun.ID + "-held-1": "Held files"})
	env.assertEqual("filtered workflows", env.listCompletedWorkflows(t, `TemporalChangeVersion="held-files-1"`, 1), map[string]string{heldRun.ID: "stock"})
}

func TestWebUIListShowsARunWithHeldFiles(t *testing.T) {
	b, env := newBrowser(t), newSharedEnv(t)
	cleanRun, heldRun := env.runWithAndWithoutHeldFile()
	b.runActions(chromedp.Navigate(env.uiURL + "/namespaces/default/workflows?token=" + env.uiToken))
	b.waitForText("COMPLETED "+cleanRun.ID, "COMPLETED "+heldRun.ID+"-held-1", "Held files")
	if text := b.getText(); strings.Contains(text, cleanRun.ID+"-held") {
		t.Errorf("the list marks the run without held files:\n%s", text)
	}
}
