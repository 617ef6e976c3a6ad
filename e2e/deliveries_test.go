package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/waybill-etl/waybill/internal/ledger"
	"github.com/waybill-etl/waybill/internal/store"
	"github.com/waybill-etl/waybill/internal/trace"
)

const supplyDefinition = `name: supply
tables:
  prices:
    files: "{supplier}/stock_{as_of}.csv"
    key: [supplier, sku]
    complete_for: supplier
    limits: {rejected: {percent: 100}, removed: {percent: 100}}
    columns: {supplier: text, sku: {type: text, validate: required}, name: text, price: {type: decimal, validate: required}}
    layouts:
      bauer: {files: "bauer/*", decimal: comma, headers: {sku: Artikel Nr, name: Name, price: Preis}}
    hold_if:
      price jump: SELECT sku FROM incoming i JOIN prices p USING (supplier, sku) WHERE i.price > 10 * p.price
`

const livePricesSQL = "SELECT supplier, sku, price FROM prices WHERE removed_at IS NULL ORDER BY 1, 2"

// newSupplyEnv returns a shared testEnv with supplyDefinition, and more top-level keys, in p.yaml.
func newSupplyEnv(t *testing.T, topLevelKeys string) *testEnv {
	t.Helper()
	env := newSharedEnv(t)
	env.writeFile("p.yaml", supplyDefinition+topLevelKeys)
	return env
}

// writeStockList writes a supplier's list for a day of November 2026, and returns its path.
func (env *testEnv) writeStockList(supplier string, day int, rows ...string) string {
	env.t.Helper()
	header := "sku,name,price"
	if supplier == "bauer" {
		header = "Artikel Nr;Name;Preis"
	}
	return env.writeFile(fmt.Sprintf("inbox/%s/stock_2026-11-%02d.csv", supplier, day), header+"\n"+strings.Join(rows, "\n")+"\n")
}

// runOnSchema runs a command on p.yaml and env's schema, and requires the given exit status.
func (env *testEnv) runOnSchema(status int, command string, args ...string) processResult {
	env.t.Helper()
	return env.runCommandWithStatus(status, slices.Concat([]string{command, "p.yaml", "--schema", env.schema}, args)...)
}

// listDeliveryStatuses returns "file:status" for each row that `deliveries --json` prints.
func (env *testEnv) listDeliveryStatuses(flags ...string) (statuses []string) {
	env.t.Helper()
	for _, row := range decodeJSON[[]store.DeliveryRow](env, env.runOnSchema(0, "deliveries", append(flags, "--json")...).stdout) {
		statuses = append(statuses, strings.TrimPrefix(row.Location, env.resolvePath("inbox")+"/")+":"+string(row.Status))
	}
	return statuses
}

func TestDeliveriesListsFiltersAndRetrieves(t *testing.T) {
	t.Parallel()
	env := newSupplyEnv(t, "")
	env.writeStockList("acme", 1, "A,\x1b[2J,1")
	env.writeStockList("bauer", 1, "A;Amboss;1,5")
	env.runPipeline("p.yaml", "inbox")
	held := env.writeStockList("acme", 2, "A,Anvil,100")
	id := fmt.Sprint(env.runPipelineWithStatus(3, "p.yaml", "inbox").Held[0].ID)

	env.assertEqual("acme's deliveries", env.listDeliveryStatuses("--sender", "acme"), []string{"acme/stock_2026-11-01.csv:loaded", "acme/stock_2026-11-02.csv:held"})
	env.assertEqual("held deliveries", env.listDeliveryStatuses("--status", "held"), []string{"acme/stock_2026-11-02.csv:held"})
	env.assertEqual("an empty list", env.runOnSchema(0, "deliveries", "--status", "pending", "--json").stdout, "[]\n")
	printed := decodeJSON[[]map[string]json.RawMessage](env, env.runOnSchema(0, "deliveries", "--json").stdout)[0]
	for _, column := range env.queryRows("SELECT attname FROM pg_attribute WHERE attrelid = 'waybill.deliveries'::regclass") {
		env.assertEqual("--json has "+column[0], printed[column[0]] != nil, true)
	}

	listing := env.runOnSchema(0, "deliveries", "--limit", "1")
	env.assertContains(listing.stdout, held, id+`: the hold_if rule "price jump"`)
	env.assertContains(listing.stderr, "Left out the 2 oldest of 3")
	env.assertContains(env.runOnSchema(2, "deliveries", "--sender", "acne").stderr, `"acme"`)
	env.assertContains(env.runOnSchema(2, "deliveries", "--status", "open").stderr, "--status must be")

	original := env.readFile(held)
	env.requireNoError(os.Remove(env.resolvePath(held)))
	env.assertEqual("retained bytes", env.runOnSchema(0, "deliveries", "--get", id).stdout, original)
}

func TestDeliveriesSaysWhenBytesAreNotRetained(t *testing.T) {
	t.Parallel()
	env := newSupplyEnv(t, "retention: {files: 0}")
	env.writeStockList("acme", 1, "A,Anvil,1")
	result := env.runOnSchema(1, "deliveries", "--get", fmt.Sprint(env.runPipeline("p.yaml", "inbox").Deliveries[0].ID))
	env.assertEqual("output", result.stdout, "")
	env.assertContains(result.stderr, "are not retained", "retention.files")
}

func TestRevertAndAcceptRecordTheirReasonAndKeepTheLastRunsSettings(t *testing.T) {
	t.Parallel()
	env := newSupplyEnv(t, "params: {factor: {type: integer, default: 1}}\nderived: {total: 'SELECT sum(price) * @factor AS amount FROM prices WHERE removed_at IS NULL'}")
	env.writeStockList("acme", 1, "A,Anvil,1", "B,Bolt,2")
	env.runPipeline("p.yaml", "inbox")
	path := env.writeStockList("acme", 2, "A,Anvil,5", "C,Cog,3")
	badRun := env.runPipeline("p.yaml", "inbox", "--set", "factor=10", "--out", "out")

	dryRun := decodeJSON[ledger.Run](env, env.runOnSchema(0, "revert", "--run", badRun.ID, "--dry-run", "--json").stdout)
	env.assertCounts(dryRun, "prices", ledger.Counts{Removed: 1, Restored: 2})
	env.assertQueryResult(livePricesSQL, "acme|A|5 acme|C|3")

	env.assertContains(env.runOnSchema(0, "revert", "--run", badRun.ID, "--reason", "wrong export").stdout,
		"succeeded, with 1 row removed and 1 file reverted", "2 rows restored", "Report: out/report.html")
	env.assertQueryResult(livePricesSQL, "acme|A|1 acme|B|2")
	env.assertQueryResult("TABLE total", "30")
	current, err := user.Current()
	env.requireNoError(err)
	const decisionSQL = "SELECT status, decided_by, reason FROM waybill.deliveries WHERE schema_name = current_schema AND decided_at IS NOT NULL"
	env.assertQueryResult(decisionSQL, "reverted|"+current.Username+"|wrong export")
	env.assertContains(env.runOnSchema(0, "run", "inbox").stdout, "succeeded, with nothing new")

	// No run has seen the file at its new path.
	env.requireNoError(os.Rename(env.resolvePath(path), env.resolvePath("moved.csv")))
	env.runOnSchema(0, "accept", "moved.csv", "--reason", "it was right")
	env.assertQueryResult(livePricesSQL, "acme|A|5 acme|C|3")
	env.assertQueryResult(decisionSQL, "loaded|"+current.Username+"|it was right")
	env.runOnSchema(0, "revert", path)
	env.assertQueryResult(livePricesSQL, "acme|A|1 acme|B|2")
}

func TestPathStandsForItsLastContent(t *testing.T) {
	t.Parallel()
	env := newSharedEnv(t)
	env.writeFile("p.yaml", "name: p\ntables: {t: {key: k, columns: {k: text, n: integer}}}")
	for _, n := range []string{"1", "2", "1"} {
		env.runPipeline("p.yaml", env.writeFile("inbox/stock.csv", "k,n\na,"+n+"\n"))
	}
	env.assertContains(env.runOnSchema(2, "revert", env.writeFile("copy.csv", "k,n\na,1\n")).stderr, "has the bytes of 2 deliveries; pass an ID")
	env.runOnSchema(0, "revert", "inbox/stock.csv")
	env.assertContains(env.runOnSchema(1, "revert", "inbox/stock.csv").stderr, "it is reverted already")
	env.assertQueryResult("SELECT n FROM t", "2")
}

func TestAcceptAndRevertRefuseWhatTheyCannotDo(t *testing.T) {
	t.Parallel()
	env := newSupplyEnv(t, "")
	path := env.writeStockList("acme", 1, "A,Anvil,1")
	env.runPipeline("p.yaml", "inbox")
	idleRun := env.runPipeline("p.yaml", "inbox")
	other := env.withSchemaSuffix("other")
	otherRun := other.runPipeline("p.yaml", "inbox")
	for _, c := range []struct {
		status   int
		args     []string
		expected string
	}{
		{1, []string{"accept", path}, "it is loaded already"},
		{2, []string{"accept", "999999999"}, "there is no delivery 999999999"},
		{2, []string{"revert", path, "absent.csv"}, "no delivery of " + env.schema + " came from"},
		{2, []string{"revert", "p.yaml"}, "has the path or the bytes of p.yaml"},
		{2, []string{"revert", fmt.Sprint(otherRun.Deliveries[0].ID)}, "is of the schema " + other.schema},
		{2, []string{"revert", "--run", otherRun.ID}, "is of the schema " + other.schema},
		{1, []string{"revert", "--run", idleRun.ID}, "loaded no delivery"},
		{2, []string{"revert", "--run", "absent"}, `no run named "absent"`},
		{2, []string{"revert"}, "FILE, ID or --run is missing"},
	} {
		env.assertContains(env.runOnSchema(c.status, c.args[0], c.args[1:]...).stderr, c.expected)
	}
	env.assertQueryResult(livePricesSQL, "acme|A|1")

	replaced := env.withSchemaSuffix("replaced")
	replaced.runPipeline(replaced.writeFile("p.yaml", "name: p\ntables: {t: {mode: replace, columns: {sku: text}}}"), path)
	env.assertContains(replaced.runOnSchema(1, "revert", path).stderr, "t is a replace table")
}

func TestAcceptAppliesItsFlagsToItsOwnFilesAlone(t *testing.T) {
	t.Parallel()
	env := newSharedEnv(t)
	env.writeFile("p.yaml", "name: p\ntables: {t: {files: '{shop}/*', key: [shop, k], columns: {shop: text, k: text, day: date}}}")
	env.writeFile("inbox/paris/a.csv", "k,day\na,01/02/2024\n")
	env.writeFile("inbox/boston/a.csv", "k,day\nb,03/04/2024\n")
	env.runPipelineWithStatus(3, "p.yaml", "inbox")
	env.runOnSchema(3, "accept", "inbox/paris/a.csv", "--date-order", "dmy")
	env.assertQueryResult("SELECT shop, day FROM t", "paris|2024-02-01")
	env.runPipeline("p.yaml", "inbox/", "--date-order", "dmy")
	env.assertQueryResult("SELECT count(*) FROM t", "2")
}

func TestRunPrintsCommandsThatResolveAHeldFile(t *testing.T) {
	t.Parallel()
	env := newSupplyEnv(t, "")
	env.writeStockList("acme", 1, "A,Anvil,1", "B,Bolt,2")
	env.writeStockList("bauer", 1, "A;Amboss;1")
	env.runPipeline("p.yaml", "inbox")
	env.writeStockList("acme", 2, "A,Anvil,1")
	env.writeStockList("bauer", 2, "A;Amboss;100")

	output := env.runOnSchema(3, "run", "inbox", "--out", "out").stdout
	env.assertContains(output, "supply: succeeded, with 1 file held and 1 row removed", "Deliveries", "inbox/acme/stock_2026-11-02.csv")
	_, rest, _ := strings.Cut(output, "to load it:")
	command, _, _ := strings.Cut(strings.TrimSpace(rest), "\n")
	env.assertContains(env.readFile("out/report.html"), "<kbd>"+command+"</kbd>", `id="deliveries"`)
	env.mustRunCommand(strings.Fields(command)[1:]...)
	env.assertQueryResult(livePricesSQL, "acme|A|1 bauer|A|100")
}

func TestRunBoundsItsListOfDeliveries(t *testing.T) {
	t.Parallel()
	env := newSharedEnv(t)
	for i := range ledger.MaxDeliveries + 5 {
		env.writeFile(fmt.Sprintf("inbox/%d.csv", i), fmt.Sprintf("k\nkey%d\n", i))
	}
	run := env.runPipeline(env.writeFile("p.yaml", "name: p\ntables: {t: {key: k, columns: {k: text}}}"), "inbox")
	env.assertEqual("listed and omitted deliveries", []int{len(run.Deliveries), run.DeliveriesOmitted}, []int{ledger.MaxDeliveries, 5})
	env.assertContains(env.mustRunCommand("runs", run.ID), "… and 995 more")
}

const twoTablesDefinition = `name: p
tables:
  shops: {key: shop, columns: {shop: text, city: text}}
  staff: {optional: true, key: person, columns: {person: text, role: text}}
`

func TestFileThatFitsNoTableIsLogged(t *testing.T) {
	t.Parallel()
	env := newSharedEnv(t)
	env.writeFile("p.yaml", twoTablesDefinition)
	env.writeFile("inbox/a.csv", "shop,city\n1,Paris\n")
	env.writeFile("inbox/corrected.csv", "a,b\n1,2\n")
	env.writeFile("inbox/junk.csv", "c,d\n1,2\n")
	env.writeFile("inbox/vans.csv", "van,plate\n1,AB\n")
	listHeld := func() (names []string) {
		for _, held := range env.runPipelineWithStatus(3, "p.yaml", "inbox").Held {
			names = append(names, fmt.Sprint(filepath.Base(held.File), " ", held.IsRepeated))
		}
		return names
	}
	env.assertEqual("held at first", listHeld(), []string{"corrected.csv false", "junk.csv false", "vans.csv false"})
	env.requireNoError(os.Rename(env.resolvePath("inbox/junk.csv"), env.resolvePath("inbox/moved.csv")))
	env.assertEqual("held again", listHeld(), []string{"corrected.csv true", "moved.csv true", "vans.csv true"})

	env.assertContains(env.runOnSchema(1, "accept", "inbox/moved.csv").stderr, "it fits no table")
	env.runOnSchema(3, "revert", "inbox/moved.csv")
	env.writeFile("inbox/corrected.csv", "shop,city\n2,Rome\n")
	env.assertEqual("held after a dismissal and a correction", listHeld(), []string{"vans.csv true"})
	env.runPipeline(env.writeFile("p.yaml", twoTablesDefinition+"  vans: {key: van, columns: {van: text, plate: text}}"), "inbox")
	env.assertEqual("deliveries", env.listDeliveryStatuses(), []string{
		"a.csv:loaded", "corrected.csv:superseded", "moved.csv:reverted", "vans.csv:superseded", "corrected.csv:loaded", "vans.csv:loaded"})
	env.runOnSchema(0, "revert", "inbox/vans.csv")
	env.assertQueryResult("SELECT count(*) FROM vans", "0")
}

func TestExcludeDismissesAFileThatFitsNoTable(t *testing.T) {
	t.Parallel()
	env := newSharedEnv(t)
	env.writeFile("inbox/a.csv", "shop,city\n1,Paris\n")
	env.writeFile("inbox/junk.csv", "c,d\n1,2\n")
	env.runPipelineWithStatus(3, env.writeFile("p.yaml", twoTablesDefinition), "inbox")
	env.runPipeline(env.writeFile("p.yaml", strings.ReplaceAll(twoTablesDefinition, "key:", "exclude: junk.csv, key:")), "inbox")
	env.assertEqual("deliveries", env.listDeliveryStatuses(), []string{"a.csv:loaded", "junk.csv:reverted"})
}

func TestWebhookIsCalledOnceForEachHeldFile(t *testing.T) {
	t.Parallel()
	bodies := make(chan string, 10)
	hook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		bodies <- string(body)
	}))
	defer hook.Close()
	env := newEnvWithDatabase(t).withVariables("WAYBILL_WEBHOOK_URL=" + hook.URL)
	env.writeFile("p.yaml", twoTablesDefinition)
	env.writeFile("inbox/a.csv", "shop,city\n1,Paris\n")
	var expectedRuns, notifiedRuns []string
	for _, text := range []string{"shop,city\n,Rome\n", "a,b\n1,2\n"} {
		env.writeFile(fmt.Sprintf("inbox/bad%d.csv", len(expectedRuns)), text)
		expectedRuns = append(expectedRuns, env.runPipelineWithStatus(3, "p.yaml", "inbox").ID)
		env.runPipelineWithStatus(3, "p.yaml", "inbox")
	}
	for len(bodies) > 0 {
		notification := decodeJSON[struct{ Run, Text string }](env, <-bodies)
		env.assertContains(notification.Text, "held 1 of its files")
		notifiedRuns = append(notifiedRuns, notification.Run)
	}
	env.assertEqual("notified runs", notifiedRuns, expectedRuns)
}

// traceRows returns the rows that `trace --json` prints.
func (env *testEnv) traceRows(key ...string) []trace.Row {
	env.t.Helper()
	return decodeJSON[struct{ Rows []trace.Row }](env, env.runOnSchema(0, "trace", append(key, "--json")...).stdout).Rows
}

func TestTraceShowsTheDeliveryValuesAndVersions(t *testing.T) {
	t.Parallel()
	env := newSupplyEnv(t, "")
	env.writeStockList("acme", 1, "A,,1", "B,Bolt,2")
	path := env.writeStockList("acme", 2, "B,Bolt,2", "A,An\x1bvil,2")
	env.writeStockList("acme", 3, "B,Bolt,2")
	run := env.runPipeline("p.yaml", "inbox")

	row := env.traceRows("acme", "A")[0]
	env.assertEqual("released fields", []string{row.Table, row.Key, row.Status, row.Run, row.File, fmt.Sprint(row.Line)},
		[]string{"prices", "acme, A", "removed", run.ID, env.resolvePath(path), "3"})
	env.assertEqual("delivery", *row.Delivery, store.TracedDelivery{ID: run.Deliveries[1].ID, Sender: "acme", AsOf: run.Deliveries[1].AsOf, Status: "loaded"})
	values := store.RowValues{"supplier": new("acme"), "sku": new("A"), "name": new("An\x1bvil"), "price": new("2")}
	env.assertEqual("values", row.Values, values)
	first, second, third := run.Deliveries[0], run.Deliveries[1], run.Deliveries[2]
	env.assertEqual("versions", row.Versions, []trace.Version{
		{ValidFrom: first.AsOf, ValidTo: &second.AsOf, DeliveryID: first.ID, File: first.Location, Line: 2,
			Values: store.RowValues{"supplier": new("acme"), "sku": new("A"), "name": nil, "price": new("1")}},
		{ValidFrom: second.AsOf, ValidTo: &third.AsOf, DeliveryID: second.ID, File: second.Location, Line: 3, Values: values},
	})
	env.assertContains(env.runOnSchema(0, "trace", "A").stdout, "from acme, dated 2026-11-02", path+":3", `An\x1bvil`, "2026-11-01  2026-11-02")
}

func TestTraceFindsAKeyThatAReplaceTableDropped(t *testing.T) {
	t.Parallel()
	env := newSharedEnv(t)
	env.writeFile("p.yaml", "name: p\ntables: {t: {mode: replace, key: k, columns: {k: integer, n: integer}}}")
	for _, rows := range []string{"1,1\n2,1\n", "1,2\n2,1\n", "3,1\n2,1\n"} {
		env.runPipeline("p.yaml", env.writeFile("in.csv", "k,n\n"+rows))
	}
	rows := env.traceRows("1")
	env.assertEqual("rows, status and versions", fmt.Sprintln(len(rows), rows[0].Status, rows[0].VersionCount), "1 removed 2\n")
}
