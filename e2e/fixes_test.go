package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/waybill-etl/waybill/internal/ledger"
	"github.com/waybill-etl/waybill/internal/rejects"
	"github.com/waybill-etl/waybill/internal/store"
	"github.com/waybill-etl/waybill/internal/trace"
)

// exportAndEdit writes the output of `rejects --csv` to fix.csv, with the first oldText replaced by newText.
func (env *testEnv) exportAndEdit(oldText, newText string, flags ...string) string {
	env.t.Helper()
	exported := env.runOnSchema(0, "rejects", append(flags, "--csv")...).stdout
	env.assertContains(exported, oldText)
	return env.writeFile("fix.csv", strings.Replace(exported, oldText, newText, 1))
}

func (env *testEnv) listLiveFixes(flags ...string) []rejects.LiveFix {
	env.t.Helper()
	return decodeJSON[struct{ Fixes []rejects.LiveFix }](env, env.runOnSchema(0, "rejects", append(flags, "--fixes", "--json")...).stdout).Fixes
}

func (env *testEnv) listOpenRejects(flags ...string) (examples []ledger.Example) {
	env.t.Helper()
	for _, cause := range decodeJSON[struct{ Rejects []ledger.Cause }](env, env.runOnSchema(0, "rejects", append(flags, "--json")...).stdout).Rejects {
		examples = append(examples, cause.Examples...)
	}
	return examples
}

func TestExportForASenderHasOnlyTheirRowsAndHeaders(t *testing.T) {
	t.Parallel()
	env := newSupplyEnv(t, "")
	env.writeStockList("acme", 1, "A,Anvil,POA", "B,Bolt,1")
	env.writeStockList("bauer", 1, "A;=Amboss;k.A.", "B;Bolzen;1,5")
	env.runPipeline("p.yaml", "inbox")
	env.assertEqual("bauer's open rejects", len(env.listOpenRejects("--sender", "bauer")), 1)

	exported := env.parseCSV(env.runOnSchema(0, "rejects", "--sender", "bauer", "--csv").stdout)
	env.assertEqual("export", exported, [][]string{
		{"_reject", "_file_name", "_line", "_problem", "_fix", "Artikel Nr", "Name", "Preis", "_raw"},
		{exported[1][0], "stock_2026-11-01.csv", "2", `Preis is "k.A.", which is not a number`, "Preis", "A", "'=Amboss", "k.A.", "A;=Amboss;k.A."},
	})
	path := env.exportAndEdit(",k.A.,", `,"2,5",`, "--sender", "bauer")
	env.assertContains(env.runOnSchema(1, "rejects", "--replay", path, "--sender", "acme").stderr, "1 row naming no open reject from acme")
	if stderr := env.runOnSchema(0, "rejects", "--replay", path).stderr; strings.Contains(stderr, "ignoring") {
		t.Errorf("an unedited cell is reported: %s", stderr)
	}
	env.assertQueryResult(livePricesSQL, "acme|B|1 bauer|A|2.5 bauer|B|1.5")
	env.runOnSchema(2, "rejects", "--sender", "nobody", "--csv")
}

func TestReplayNamesEditsToCellsThatHadNotFailed(t *testing.T) {
	t.Parallel()
	env := newSharedEnv(t)
	env.writeFile("p.yaml", "name: p\ntables: {t: {key: k, columns: {k: text, day: date, name: text, n: integer}}}")
	env.runPipeline("p.yaml", env.writeFile("in.csv", "k,day,name,n\n007,2026-11-30,Anvil,x\n008,2026-11-30,Bolt,1\n"))
	// A spreadsheet has also dropped the key's zeros and reformatted the date.
	stderr := env.runOnSchema(0, "rejects", "--replay", env.exportAndEdit(",007,2026-11-30,Anvil,x,", ",7,11/30/2026,Axe,5,")).stderr
	env.assertContains(stderr, `fix.csv:2: ignoring the edit of name from "Anvil" to "Axe"`)
	env.assertEqual("ignored edits", strings.Count(stderr, "ignoring"), 1)
	env.assertQueryResult("SELECT k, name, n FROM t ORDER BY 1", "007|Anvil|5 008|Bolt|1")
}

func TestReplacedFixCorrectsItsRowsAndTheirHistory(t *testing.T) {
	t.Parallel()
	env := newSupplyEnv(t, "")
	env.writeStockList("acme", 1, "A,Anvil,POA", "B,Bolt,1")
	env.runPipeline("p.yaml", "inbox")
	env.runOnSchema(0, "rejects", "--replay", env.exportAndEdit(",Anvil,POA,", ",Anvil,1.15,"))
	env.writeStockList("acme", 2, "B,Bolt,1")
	env.writeStockList("acme", 3, "B,Bolt,1", "A,Anvil,POA")
	env.assertContains(env.runOnSchema(0, "run", "inbox").stdout, "1 row loaded with a fix")
	env.requireNoError(os.RemoveAll(env.resolvePath("inbox")))

	fix := env.listLiveFixes("--sender", "acme")[0]
	env.assertEqual("changes", fix.Changes, []rejects.CellChange{{Column: "price", Old: "POA", New: "1.15"}})
	env.assertContains(env.runOnSchema(0, "rejects", "--fixes").stdout, `price "POA" → "1.15"`)
	env.assertContains(env.runOnSchema(1, "rejects", "--replay", env.exportAndEdit(",1.15,", ",1.15,", "--fixes")).stderr, "changes no live fix")
	env.assertContains(env.runOnSchema(1, "rejects", "--replay", env.exportAndEdit(",1.15,", ",eleven,", "--fixes")).stderr, `line 2: price is "eleven"`)

	const historySQL = "SELECT price, valid_from::date, valid_to::date FROM prices_history WHERE sku = 'A' ORDER BY 2"
	path := env.exportAndEdit(",1.15,", ",115,", "--fixes")
	env.runOnSchema(0, "rejects", "--replay", path, "--dry-run")
	env.assertEqual("fixes after a dry run", env.listLiveFixes(), []rejects.LiveFix{fix})
	env.runOnSchema(0, "rejects", "--replay", path)
	env.assertQueryResult(historySQL, "115|2026-11-01|2026-11-02 115|2026-11-03|")

	env.writeStockList("acme", 4, "B,Bolt,1", "A,Anvil,POA")
	env.assertCounts(env.runPipeline("p.yaml", "inbox"), "prices", ledger.Counts{Files: 1, Read: 2, Unchanged: 2, Fixed: 1})
	env.writeStockList("acme", 5, "B,Bolt,1", "A,Anvil,120")
	env.runPipeline("p.yaml", "inbox")
	env.assertEqual("fixes after a valid row", len(env.listLiveFixes()), 0)
	env.runOnSchema(1, "rejects", "--replay", env.writeFile(path, strings.Replace(env.readFile(path), ",115,", ",116,", 1)))
	env.assertQueryResult(livePricesSQL, "acme|A|120 acme|B|1")
}

func TestReplacedFixOfAKeyLeavesNoRowWithTheOldKey(t *testing.T) {
	t.Parallel()
	for name, settings := range map[string]string{
		"upsert": "key: k", "append": "mode: append", "replace": "mode: replace", "keyed replace": "mode: replace, key: k",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			env := newSharedEnv(t)
			env.writeFile("p.yaml", "name: p\ntables: {t: {"+settings+", columns: {k: integer, n: integer}}}")
			env.runPipeline("p.yaml", env.writeFile("in.csv", "k,n\n1,1\nx,2\n"))
			env.runOnSchema(0, "rejects", "--replay", env.exportAndEdit(",x,2,", ",22,2,"))
			env.assertEqual("traced fix", env.traceRows("22")[0].Fix, &trace.Fix{ID: env.listLiveFixes()[0].ID, Changes: []rejects.CellChange{{Column: "k", Old: "x", New: "22"}}})
			for _, change := range [][2]string{{"22", "3"}, {"3", "2"}} {
				env.runOnSchema(0, "rejects", "--replay", env.exportAndEdit(",k,"+change[0]+",2,", ",k,"+change[1]+",2,", "--fixes"))
				env.assertQueryResult("SELECT k, n FROM t ORDER BY 1", "1|1 "+change[1]+"|2")
			}
			env.assertCounts(env.runPipeline("p.yaml", "in.csv"), "t", ledger.Counts{Files: 1, FilesSkipped: 1})
			env.runPipeline("p.yaml", "in.csv", "--full")
			env.assertQueryResult("SELECT k, n FROM t ORDER BY 1", "1|1 2|2")
		})
	}
}

func TestDismissedFixNoLongerApplies(t *testing.T) {
	t.Parallel()
	env := newSupplyEnv(t, "")
	env.writeStockList("acme", 1, "A,Anvil,POA", "B,Bolt,1")
	env.runPipeline("p.yaml", "inbox")
	env.runOnSchema(0, "rejects", "--replay", env.exportAndEdit(",Anvil,POA,", ",Anvil,5,"))
	env.writeStockList("acme", 2, "A,Anvil,POA", "B,Bolt,1")
	env.runPipeline("p.yaml", "inbox")

	id := env.listLiveFixes()[0].ID
	env.assertContains(env.runOnSchema(1, "rejects", "--dismiss", fmt.Sprint(id), "999999999").stderr, "nothing was dismissed")
	env.withSchemaSuffix("other").runPipeline("p.yaml", "inbox")
	env.withSchemaSuffix("other").runOnSchema(1, "rejects", "--dismiss", fmt.Sprint(id))
	env.assertEqual("dismissal", decodeJSON[store.Dismissal](env, env.runOnSchema(0, "rejects", "--dismiss", fmt.Sprint(id), "--json").stdout),
		store.Dismissal{Rejects: []int64{}, Fixes: []int64{id}})
	env.assertQueryResult("SELECT count(*) FROM waybill.cached_manifests WHERE schema_name = current_schema", "0")

	env.writeStockList("acme", 3, "A,Anvil,POA", "B,Bolt,1")
	env.assertCounts(env.runPipeline("p.yaml", "inbox"), "prices", ledger.Counts{Files: 3, FilesSkipped: 2, Read: 2, Unchanged: 1, Rejected: 1})
	env.runOnSchema(0, "rejects", "--replay", env.exportAndEdit(",Anvil,POA,", ",Anvil,6,"))
	env.assertQueryResult(livePricesSQL, "acme|A|6 acme|B|1")
}

func TestDismissedRejectStaysClosedWhenItComesAgain(t *testing.T) {
	t.Parallel()
	env := newSupplyEnv(t, "")
	env.writeStockList("acme", 1, "A,Anvil,POA", "B,Bolt,1", "C,Cog,POA")
	env.runPipeline("p.yaml", "inbox")
	id := env.listOpenRejects()[0].ID
	env.assertContains(env.runOnSchema(0, "rejects").stdout, fmt.Sprintf("(reject %d)", id))
	label := env.parseCSV(env.runOnSchema(0, "rejects", "--csv").stdout)[1][0]
	env.assertEqual("output", env.runOnSchema(0, "rejects", "--dismiss", label).stdout, fmt.Sprintf("Dismissed reject %d.\n", id))
	env.runOnSchema(2, "rejects", "--dismiss", "A")

	env.writeStockList("acme", 2, "A,Anvil,POA", "B,Bolt,2", "C,Cog,POA")
	env.assertEqual("rejected rows", env.runPipeline("p.yaml", "inbox").Tables["prices"].Rejected, 2)
	env.assertQueryResult("SELECT raw, closed_as FROM waybill.rejects WHERE schema_name = current_schema ORDER BY 1", "A,Anvil,POA|dismissed C,Cog,POA|")
}
