package e2e

import (
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/waybill-etl/waybill/internal/testenv"
)

func TestWebUIShowsARunAndASchedule(t *testing.T) {
	b, env := newBrowser(t), newSharedEnv(t)
	env.writeSamples()
	run := env.runPipeline("cars", "samples/cars")
	env.mustRunCommand("schedule", "create", env.schema, "--cron", "0 2 1 1 *", "--tz", "Europe/Paris", "--schema", env.schema, "cars", "samples/cars")
	t.Cleanup(func() { env.mustRunCommand("schedule", "delete", env.schema) })
	namespace := env.uiURL + "/namespaces/default"

	b.runActions(chromedp.Navigate(namespace + "/workflows?query=WorkflowId%3D%22" + run.ID + "%22&token=" + env.uiToken))
	b.waitForText("COMPLETED " + run.ID)
	b.runActions(chromedp.Click(chromedp.CSS(`table a[href*="/workflows/` + run.ID + `/"]`)))
	b.waitForText("Validate • dealer_data", "Upsert •", "Aggregate • monthly_inventory", "Report • report.html", `"inserted":573`)

	b.runActions(chromedp.Navigate(namespace + "/schedules/" + env.schema))
	b.waitForText(env.schema, "Workflow Type cars", "Europe/Paris")

	requests, _ := b.drainEvents()
	for _, address := range requests {
		if !strings.HasPrefix(strings.TrimPrefix(address, "blob:"), env.uiURL+"/") {
			t.Errorf("the web UI requested the external address %s", address)
		}
	}
}

func TestTemporalCLIWorksWithThePrintedConfigFile(t *testing.T) {
	t.Parallel()
	env, program := newSharedEnv(t), testenv.Program(t, "temporal")
	args := []string{"--config-file", env.temporalConfig, "operator", "namespace", "describe"}
	env.assertContains(env.waitForStatus(env.launchProgram(program, args...), 0).stdout, "720h")
	env.assertContains(env.runCommandWithStatus(1, "up").stderr, env.uiURL+"/?token="+env.uiToken)
}
