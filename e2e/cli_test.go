package e2e

import (
	"fmt"
	"net"
	"regexp"
	"strings"
	"testing"

	"github.com/waybill-etl/waybill/internal/ledger"
	"github.com/waybill-etl/waybill/internal/testenv"
	"github.com/waybill-etl/waybill/migrations"
)

func TestDemoAndItsSuggestedCommands(t *testing.T) {
	t.Parallel()
	env := newStandaloneEnv(t)
	out := env.mustRunCommand("demo")
	env.assertContains(out, "sales: succeeded", "procurement: succeeded", "retail: succeeded", "Rejected rows", "Orphaned rows", "Bought together",
		"Night 4 of 4", "cars: succeeded, with 1 file held", "would remove 31 of the 36 rows of dealership_id D006")
	env.assertContains(env.mustRunCommand("demo"), "Night 4 of 4", "Try next", "web console")

	up := env.startUp()
	// runSuggestion runs the suggested command that starts with prefix.
	runSuggestion := func(prefix, flags string) string {
		t.Helper()
		command := regexp.MustCompile(`(?m)^  waybill ` + regexp.QuoteMeta(prefix) + `.*`).FindString(out)
		if command == "" {
			t.Fatalf("no suggested command starts with %q:\n%s", prefix, out)
		}
		return env.runShellScript(command+" "+flags, 0)
	}
	env.assertContains(runSuggestion("deliveries cars", ""), "held", "2025-12-11/provider2/dealership6.csv")
	env.assertEqual("price history with the late feed", runSuggestion(`sql "select * from demo_cars.price_history`, "--csv | cut -d, -f3-"), `valid_from,dealer_msrp,previous_msrp
2025-12-08 00:00:00+00,21850,
2025-12-09 00:00:00+00,21150,21850
2025-12-10 00:00:00+00,20750,21150
2025-12-11 00:00:00+00,20450,20750
`)
	env.assertEqual("stock on night 2", runSuggestion(`sql "select count(*) from demo_cars.dealer_data_as_of`, "--csv"), "count\n573\n")
	env.assertEqual("silent dealerships", runSuggestion(`sql "select * from demo_cars.silent_dealerships`, "--csv"),
		"dealership_id,last_change,days_silent,in_stock\nD012,2025-12-01 00:00:00+00,10,30\n")
	env.assertQueryResult(`SELECT count(*), bool_and(days = removed_at::date - dealer_inventory_entry_date)
		FROM demo_cars.days_in_stock JOIN demo_cars.dealer_data USING (dealership_id, vin) WHERE is_sold`, "32|t")
	env.assertEqual("cars that the held feed would remove", decodeJSON[ledger.Run](env, runSuggestion("accept cars", "--json")).Tables["dealer_data"].Removed, 31)
	runSuggestion("revert cars", "")
	env.assertQueryResult("SELECT status, count(*) FROM waybill.deliveries WHERE schema_name = 'demo_cars' GROUP BY 1 ORDER BY 1", "loaded|44 reverted|1")
	env.assertContains(runSuggestion(`sql "select * from demo_retail.rules`, ""), "confidence")
	env.assertContains(runSuggestion("rejects cars", ""), "vin is required")
	env.assertEqual("adopted lines", decodeJSON[ledger.Run](env, runSuggestion("run procurement", "--json")).Tables["order_lines"].Adopted, 8)
	env.assertContains(env.mustRunCommand("runs"), "demo_sales", "demo_retail", "succeeded")
	up.stop()
	env.assertNoProcessLeft()
}

// findFreeAddress returns a loopback address on which nothing listens.
func findFreeAddress(t *testing.T) string {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return listener.Addr().String()
}

func TestInvalidCommandsPrintOneErrorLineAndExitStatus(t *testing.T) {
	t.Parallel()
	env := newSharedEnv(t)
	env.writeFile("in/day.csv", retailHeader)
	env.writeFile("bad.yaml", "name: bad\ntables:\n  t:\n    columns: {a: intger}\n")
	closedAddress := findFreeAddress(t)
	for _, c := range []struct {
		status                   int
		command, expectedMessage string
	}{
		{2, "run retail nowhere", "nowhere does not exist"},
		{2, "run retial in", `did you mean "retail"`},
		{2, "run retail", "give it a file"},
		{2, "run", "PIPELINE is missing"},
		{2, "run retail in --fast", "unknown flag"},
		{2, "run retail in --set min_suport=1", `did you mean "min_support"`},
		{2, "run retail in --set min_support=2", "min_support"},
		{2, "run retail in --date-order ymd", "dmy or mdy"},
		{2, "run retail in --encoding klingon", "klingon"},
		{2, "run retail in --schema waybill", "reserved"},
		{2, "run bad.yaml in", "bad.yaml:4:"},
		{2, "runs nothing", "no run named"},
		{2, "cancel nothing", "no run named"},
		{2, "schedule pause nothing", "no schedule named"},
		{2, "schedule create x --cron never retail in", "--cron"},
		{2, "schedule create x --cron @daily --tz Mars retail in", "not a time zone"},
		{2, "worker", "TEMPORAL_ADDRESS"},
		{1, "up", "already running"},
		{1, "run retail in/*.xlsx --schema " + env.schema, "*.xlsx"},
		{1, "run retail in --schema " + env.schema, "has no rows"},
		{1, "run retail in --database postgres://me:hunter2@" + closedAddress + "/db", "cannot reach the database"},
		{1, "run retail in --database postgres://me:hunter2@[", "not valid"},
		{1, "trace cars 1 --schema never", "nothing has been loaded"},
	} {
		result := env.runCommandWithStatus(c.status, strings.Fields(c.command)...)
		_, message, _ := strings.Cut(result.stderr, "waybill: ")
		if env.assertContains(message, c.expectedMessage); strings.Count(message, "\n") != 1 || strings.Contains(result.stderr, "hunter2") {
			t.Errorf("waybill %s: expected one error line without the password, got:\n%s", c.command, result.stderr)
		}
	}
	env.assertEqual("status in the JSON output", env.runPipelineWithStatus(2, "retail", "nowhere").Status, ledger.Failed)
	env.assertContains(env.withVariables("TEMPORAL_ADDRESS="+closedAddress).runCommandWithStatus(1, "run", "retail", "in").stderr, "cannot reach Temporal at "+closedAddress)
	env.assertContains(env.readFile(env.getOutputPath("report.html")), "has no rows")
}

func TestEveryCommandHasAnExample(t *testing.T) {
	t.Parallel()
	env := newStandaloneEnv(t)
	for command := range strings.SplitSeq("demo,run,sql,runs,cancel,rejects,trace,init,check,show,up,worker,migrate,version,schedule create,schedule list,schedule pause", ",") {
		_, examples, _ := strings.Cut(env.mustRunCommand(append(strings.Fields(command), "--help")...), "Examples:")
		examples, _, _ = strings.Cut(examples, "Flags:")
		env.assertContains(examples, "waybill "+command)
	}
	version := decodeJSON[struct {
		SchemaVersion int64 `json:"schema_version"`
	}](env, env.mustRunCommand("version", "--json"))
	env.assertEqual("schema_version", version.SchemaVersion, migrations.Latest())
}

func TestSQLIsReadOnly(t *testing.T) {
	t.Parallel()
	env := newSharedEnv(t)
	for _, query := range []string{"DELETE FROM waybill.jobs", "COMMIT; DELETE FROM waybill.jobs", "CREATE TABLE t ()", "WITH d AS (DELETE FROM waybill.jobs) SELECT"} {
		env.runCommandWithStatus(1, "sql", query)
	}
	// The private cluster's role is a superuser, for whom a read-only transaction allows these.
	copySQL := "COPY (SELECT 1) TO '" + env.resolvePath("copied") + "'"
	for _, query := range []string{copySQL, "/* SELECT /* */ */ ;" + copySQL, "DO $$ BEGIN " + copySQL + "; END $$"} {
		env.assertContains(env.runCommandWithStatus(1, "sql", query).stderr, "QUERY must start with SELECT")
	}
	env.assertContains(env.runCommandWithStatus(1, "sql", "TABLE rules").stderr, "waybill: relation \"rules\" does not exist; a pipeline's tables are in its schema, as in retail.rules\n")
	const query = `SELECT '=1+1' AS "@a", -5 AS b, E'\x1b[2J' AS c, NULL AS d, true AS e, 12345678901234567890.10 AS f`
	env.assertContains(env.mustRunCommand("sql", "--csv", query), "'@a,b,c,d,e,f\n'=1+1,-5,")
	env.assertContains(env.mustRunCommand("sql", "--json", query), `[["=1+1",-5,"\u001b[2J",null,true,12345678901234567890.10]]`)
	if out := env.mustRunCommand("sql", query); strings.Contains(out, "\x1b") {
		t.Errorf("a control code reached the terminal: %q", out)
	}
}

func TestMigratesOnceWhenProcessesStartTogether(t *testing.T) {
	t.Parallel()
	env := newEnvWithDatabase(t)
	var processes []*process
	for range 6 {
		processes = append(processes, env.startCommand("migrate"))
	}
	for _, p := range processes {
		env.assertContains(env.waitForStatus(p, 0).stdout, fmt.Sprintf("is at version %d", migrations.Latest()))
	}
	env.assertQueryResult("SELECT count(*) = count(DISTINCT version_id) FROM waybill.migrations", "t")
}

func TestInstallsFromAClone(t *testing.T) {
	t.Parallel()
	env := newStandaloneEnv(t)
	installEnv := env.withVariables("GOBIN=" + env.resolvePath("bin"))
	// Create a new repository, so that the clone includes uncommitted files.
	const script = `git init -q origin && git --git-dir origin/.git --work-tree "$0" add -A &&
		git -C origin -c user.name=test -c user.email=test@example.com commit -qm all &&
		git clone -q "file://$PWD/origin" clone && cd clone && go install .`
	if result := installEnv.waitForExit(installEnv.launchProgram("sh", "-c", script, testenv.Root())); result.status != 0 {
		t.Fatal(result.stderr)
	}
	env.binary = env.resolvePath("bin/waybill")
	env.writeSamples()
	env.assertContains(env.mustRunCommand("run", "retail", "samples/retail"), "retail: succeeded", "Bought together")
}
