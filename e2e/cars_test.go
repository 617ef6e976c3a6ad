package e2e

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/waybill-etl/waybill/internal/ledger"
	"github.com/waybill-etl/waybill/internal/pg"
	"github.com/waybill-etl/waybill/internal/testenv"
)

// runGenerator runs one of the input generators that accompany the public data sets.
func (env *testEnv) runGenerator(t *testing.T, script string, args ...string) {
	t.Helper()
	result := env.waitForExit(env.launchProgram(testenv.Program(t, "python3"), append([]string{testenv.Shared(t, "tools/"+script)}, args...)...))
	if result.status != 0 {
		t.Fatal(result.stderr)
	}
}

// assertCars compares every column of the cars in stock with the generator's expected rows.
func (env *testEnv) assertCars(directory string) {
	env.t.Helper()
	cars := "[" + strings.ReplaceAll(strings.TrimSpace(env.readFile(directory+"/expected/dealer_data.jsonl")), "\n", ",") + "]"
	env.assertQueryResult(`WITH expected AS (SELECT jsonb_strip_nulls(jsonb_array_elements(`+pg.Literal(cars)+`))),
		actual AS (SELECT jsonb_strip_nulls(to_jsonb(d) - '{hash,updated_at,_file,_line}'::text[]) FROM dealer_data d WHERE removed_at IS NULL)
		(TABLE expected EXCEPT ALL TABLE actual) UNION ALL (TABLE actual EXCEPT ALL TABLE expected) ORDER BY 1 LIMIT 2`, "")
}

func TestCars(t *testing.T) {
	t.Parallel()
	env := newSharedEnv(t)
	env.runGenerator(t, "make_dealer_feeds.py", "cars")
	env.assertCounts(env.runPipeline("cars", "cars/feeds"), "dealer_data", ledger.Counts{Files: 2, Read: 98, Inserted: 97, Rejected: 1})
	env.assertCars("cars")
	env.assertTableMatchesCSV(env.readTable("monthly_inventory"), "cars/expected/monthly_inventory.csv", false)

	env.runPipeline("cars", "cars/feeds")
	env.runPipeline("cars", "cars/feeds", "--full")
	env.assertQueryResult("SELECT dealership_id, vin, error_log, _line, _file LIKE '%/provider2/dealership2.csv' FROM dealer_data_log", "MP2||vin is empty, but it is required|26|t")
}

func TestCarsOnTheNextDay(t *testing.T) {
	t.Parallel()
	env := newSharedEnv(t)
	env.runGenerator(t, "make_dealer_feeds.py", "cars", "--cars", "100")
	env.runPipeline("cars", "cars/feeds")
	env.queryRows("CREATE TABLE before AS SELECT vin, updated_at, xmin::text AS version FROM dealer_data")

	env.runGenerator(t, "make_dealer_feeds.py", "cars", "--cars", "100", "--day", "1")
	env.assertCounts(env.runPipeline("cars", "cars/feeds"), "dealer_data", ledger.Counts{Files: 2, Read: 200, Inserted: 2, Updated: 2, Unchanged: 195, Rejected: 1, Removed: 2})
	env.assertCars("cars")
	env.assertQueryResult("SELECT count(*) FROM dealer_data d JOIN before b USING (vin, updated_at) WHERE d.xmin::text = b.version", "195")
	env.assertQueryResult("SELECT count(*) FROM dealer_data_log", "1")
	env.assertQueryResult("SELECT sum(count), sum(in_stock) FROM monthly_inventory", "201|199")

	sold := env.queryRows("SELECT dealership_id, vin FROM dealer_data WHERE removed_at IS NOT NULL")[0]
	env.assertContains(env.mustRunCommand("trace", "cars", "--schema", env.schema, sold[0], sold[1]), "removed", "no longer listed", ".csv:")
}

func TestBadFeedsAreHeldAndRemoveNoRows(t *testing.T) {
	t.Parallel()
	env := newSharedEnv(t)
	env.runGenerator(t, "make_dealer_feeds.py", "cars", "--cars", "100", "--dealers", "8")
	env.runPipeline("cars", "cars/feeds")
	env.runGenerator(t, "make_dealer_feeds.py", "cars", "--cars", "100", "--dealers", "8", "--day", "1")
	getFeedPath := func(number int) string {
		return fmt.Sprintf("cars/feeds/provider%d/dealership%d.csv", 2-number%2, number)
	}
	env.writeFile(getFeedPath(1), "<html>503 Service Unavailable</html>\n")
	truncatedAtLineEnd := strings.SplitAfter(env.readFile(getFeedPath(4)), "\n")
	env.writeFile(getFeedPath(4), strings.Join(truncatedAtLineEnd[:20], ""))
	truncatedMidLine := strings.SplitAfter(env.readFile(getFeedPath(6)), "\n")
	env.writeFile(getFeedPath(6), strings.Join(truncatedMidLine[:90], "")+truncatedMidLine[90][:30])

	run := env.runPipelineWithStatus(3, "cars", "cars/feeds")
	if len(run.Held) != 3 || !run.Published || run.Tables["dealer_data"].Updated != 5 {
		t.Fatalf("got %+v, expected three feeds held and five published", run)
	}
	causes := map[string]string{}
	for _, held := range run.Held {
		causes[filepath.Base(held.File)] = held.Cause
	}
	env.assertEqual("held files", slices.Sorted(maps.Keys(causes)), []string{"dealership1.csv", "dealership4.csv", "dealership6.csv"})
	env.assertContains(causes["dealership4.csv"], "would remove")
	env.assertContains(causes["dealership6.csv"], "cut short")
	env.assertQueryResult("SELECT count(*) FROM dealer_data WHERE removed_at IS NOT NULL AND dealership_id IN ('00001', 'MP4', 'MP6')", "0")

	env.runPipelineWithStatus(3, "cars", "cars/feeds", "--force")
	env.assertQueryResult("SELECT count(*) FROM dealer_data WHERE removed_at IS NULL AND dealership_id = 'MP4'", "19")
}

func TestFixOfAVINSurvivesExcelAndTheNextFeed(t *testing.T) {
	t.Parallel()
	env := newSharedEnv(t)
	const vin, header = "1HGCM82633A004352", "DealerId,Year,Make,Model,VIN,Stock #,Mileage,Inventory Date,MSRP,Invoice,Exterior Color,Interior Color,Options,Photos,Trim\n"
	feed := header + "00001,2020,Kia,Rio,KNADM4A37C6000001,007,5,01/31/2022,1,1,,,,,\n00001,2021,Kia,=Soul,,008,6,01/02/2022,1,1,,,,,\n"
	env.runPipeline("cars", env.writeFile("feed.csv", feed))
	other := env.hashRowVersions("dealer_data")
	env.assertContains(env.mustRunCommand("rejects", "cars", "--schema", env.schema), "vin is required", "feed.csv:3")

	sheet := env.parseCSV(env.mustRunCommand("rejects", "cars", "--csv", "--schema", env.schema))
	for i, name := range sheet[0] {
		if typed, ok := map[string]string{"vin": vin, "dealership_id": "1", "stock_number": "8", "dealer_inventory_entry_date": "02.01.22"}[name]; ok {
			sheet[1][i] = typed
		}
		sheet[1][i] = `"` + sheet[1][i] + `"`
	}
	env.assertContains(strings.Join(sheet[1], ";"), "'=Soul")
	env.writeFile("fix.csv", "\ufeff"+strings.Join(sheet[0], ";")+"\r\n"+strings.Join(sheet[1], ";")+"\r\n")
	replay := decodeJSON[ledger.Run](env, env.mustRunCommand("rejects", "cars", "--replay", "fix.csv", "--schema", env.schema, "--json"))
	env.assertCounts(replay, "dealer_data", ledger.Counts{Files: 1, Read: 1, Inserted: 1, Fixed: 1})

	for range 2 {
		env.assertQueryResult("SELECT dealership_id, stock_number, dealer_model, dealer_inventory_entry_date, removed_at FROM dealer_data WHERE vin = '"+vin+"'", "00001|008|=Soul|2022-01-02|")
		if env.hashRowVersions("dealer_data WHERE vin <> '"+vin+"'") != other {
			t.Error("the fix changed another car")
		}
		listing := decodeJSON[struct{ Rejects []ledger.Cause }](env, env.mustRunCommand("rejects", "cars", "--schema", env.schema, "--json"))
		env.assertEqual("open rejects", listing.Rejects, []ledger.Cause{})
		env.runPipeline("cars", "feed.csv", "--full")
	}
	env.assertCounts(env.runPipeline("cars", env.writeFile("feed.csv", feed+"\n")), "dealer_data", ledger.Counts{Files: 1, Read: 2, Unchanged: 2, Fixed: 1})
	env.assertContains(env.mustRunCommand("trace", "cars", "--schema", env.schema, strings.ToLower(vin)), "loaded", "feed.csv:3", `vin "" → "`+vin+`"`)
	env.assertContains(env.runCommandWithStatus(1, "rejects", "cars", "--replay", "fix.csv", "--schema", env.schema).stderr, "no fix for an open reject")
}
