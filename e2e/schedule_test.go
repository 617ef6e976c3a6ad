package e2e

import (
	"testing"
	"time"

	"go.temporal.io/api/enums/v1"
)

func (env *testEnv) waitForQueryResult(sql, expected string) {
	env.t.Helper()
	env.waitUntil(sql+" returns "+expected, func() bool {
		rows, _ := env.executeSQL(sql)
		return len(rows) == 1 && rows[0][0] == expected
	})
}

func TestScheduleFindsNewFilesAndSurvivesAKill(t *testing.T) {
	t.Parallel()
	env := newStandaloneEnv(t)
	env.writeFile("p.yaml", buildStockDefinition("qty: integer", ""))
	env.writeFile("in/a.csv", "sku,site,qty\nA,a,1\n")
	env.assertContains(env.runCommandWithStatus(0, "schedule", "create", "often", "--every", "1s", "p.yaml", "in", "--schema", env.schema).stderr, "waybill up")
	up := env.startUp()
	const skus = "SELECT string_agg(sku, '' ORDER BY sku) FROM stock"
	env.waitForQueryResult(skus, "A")
	env.writeFile("in/b.csv", "sku,site,qty\nB,b,1\n")
	env.waitForQueryResult(skus, "AB")

	up.kill()
	env.writeFile("in/c.csv", "sku,site,qty\nC,c,1\n")
	env.startUp()
	env.waitForQueryResult(skus, "ABC")
	env.mustRunCommand("schedule", "pause", "often")
	env.waitForQueryResult("SELECT count(*) FROM waybill.runs WHERE finished_at IS NULL", "0")
	env.assertContains(env.mustRunCommand("schedule", "list"), "often", "every 1s", "paused", "current")
}

// listedSchedule is one element of `schedule list --json`.
type listedSchedule struct {
	Name       string    `json:"name"`
	State      string    `json:"state"`
	Definition string    `json:"definition"`
	Next       time.Time `json:"next"`
	LastRun    string    `json:"last_run"`
	LastResult string    `json:"last_result"`
}

func TestScheduleCommands(t *testing.T) {
	t.Parallel()
	env := newSharedEnv(t)
	env.writeFile("in/a.csv", "sku,site,qty,note\nA,a,1,hello\n")
	create := []string{"schedule", "create", env.schema, "--cron", "30 2 29 2 *", "--tz", "Asia/Kolkata", env.writeFile("p.yaml", buildStockDefinition("qty: integer", "")), "in", "--schema", env.schema}
	// getSchedule returns the zero value if the schedule is not listed.
	getSchedule := func() listedSchedule {
		for _, schedule := range decodeJSON[struct{ Schedules []listedSchedule }](env, env.mustRunCommand("schedule", "list", "--json")).Schedules {
			if schedule.Name == env.schema {
				return schedule
			}
		}
		return listedSchedule{}
	}
	env.mustRunCommand(create...)
	created := getSchedule()
	env.assertEqual("next run, without its year", created.Next.UTC().Format("01-02 15:04:05"), "02-28 21:00:00")
	env.assertEqual("new schedule", created, listedSchedule{Name: env.schema, State: "active", Definition: "current", Next: created.Next})
	env.mustRunCommand("schedule", "trigger", env.schema)
	env.waitForQueryResult("SELECT status FROM waybill.runs WHERE schema_name = current_schema AND finished_at IS NOT NULL", "succeeded")

	env.writeFile("p.yaml", buildStockDefinition("qty: integer, note: text", ""))
	env.mustRunCommand("schedule", "pause", env.schema)
	lastRun := env.queryText("SELECT name FROM waybill.runs WHERE schema_name = current_schema")
	expected := listedSchedule{Name: env.schema, State: "paused", Definition: "changed", LastRun: lastRun, LastResult: "succeeded"}
	env.assertContains(lastRun, "stock-"+env.schema)
	env.assertEqual("paused schedule", getSchedule(), expected)
	env.assertContains(env.runCommandWithStatus(0, create...).stderr, "updated")
	expected.Definition = "current"
	env.assertEqual("updated schedule", getSchedule(), expected)
	env.mustRunCommand("schedule", "resume", env.schema)
	env.mustRunCommand("schedule", "trigger", env.schema)
	env.waitForQueryResult("SELECT note FROM stock", "hello")

	described, err := env.connectTemporal().ScheduleClient().GetHandle(t.Context(), env.schema).Describe(t.Context())
	env.requireNoError(err)
	env.assertEqual("overlap policy", described.Schedule.Policy.Overlap, enums.SCHEDULE_OVERLAP_POLICY_BUFFER_ONE)
	env.mustRunCommand("schedule", "delete", env.schema)
	env.assertEqual("deleted schedule", getSchedule(), listedSchedule{})
}

func TestOneRunCatchesUpAfterDowntime(t *testing.T) {
	t.Parallel()
	env := newStandaloneEnv(t)
	// Temporal's catch-up window is at least this long.
	const interval = 10 * time.Second
	env.mustRunCommand(append([]string{"schedule", "create", "late", "--every", interval.String()}, env.writeSleepPipeline("0")...)...)
	time.Sleep(time.Until(time.Now().Truncate(interval).Add(3*interval + time.Second)))
	env.startUp()
	restartTime := time.Now().UTC().Format(time.RFC3339)
	// A scheduled run's name ends with its scheduled time.
	const due = "right(name, 20)"
	env.waitForQueryResult("SELECT count(*) > 0 FROM waybill.runs WHERE "+due+" > '"+restartTime+"'", "t")
	env.assertQueryResult("SELECT count(*) FROM waybill.runs WHERE "+due+" <= '"+restartTime+"'", "1")
}
