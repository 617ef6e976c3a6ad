package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/waybill-etl/waybill/internal/ledger"
	"github.com/waybill-etl/waybill/internal/testenv"
)

const (
	retailRowCount = 541_909
	retailHeader   = "InvoiceNo,StockCode,Description,Quantity,InvoiceDate,UnitPrice,CustomerID,Country\n"
)

func (env *testEnv) assertRetailTables(t *testing.T) {
	t.Helper()
	for table := range strings.FieldsSeq("revenue_by_country country_metrics daily_activity hourly_activity basket_sizes top_items customer_value itemsets rules") {
		expected := testenv.Shared(t, "data/retail/expected/"+table+".csv")
		env.assertTableMatchesCSV(env.readTable(table), expected, false)
		env.assertTableMatchesCSV(env.parseCSV(env.readFile(env.getOutputPath(table+".csv"))), expected, false)
	}
}

// concatenateRetailFiles returns the daily files as one CSV text.
func (env *testEnv) concatenateRetailFiles(t *testing.T) string {
	t.Helper()
	days, err := filepath.Glob(filepath.Join(testenv.Shared(t, "data/retail/by-day"), "*.csv"))
	env.requireNoError(err)
	var all strings.Builder
	all.WriteString(retailHeader)
	for _, day := range days {
		_, rows, _ := strings.Cut(env.readFile(day), "\n")
		all.WriteString(rows)
	}
	return all.String()
}

func TestRetailWithNothingRunning(t *testing.T) {
	t.Parallel()
	days := testenv.Shared(t, "data/retail/by-day")
	env := newStandaloneEnv(t)
	env.assertContains(env.mustRunCommand("run", "retail", days, "--schema", env.schema), "541,909", "2238", "2320", "2072", "report.html")
	env.assertRetailTables(t)
	env.assertNoProcessLeft()
}

func TestRetailAsOneFile(t *testing.T) {
	t.Parallel()
	env := newSharedEnv(t)
	run := env.runPipeline("retail", env.writeFile("retail.csv", env.concatenateRetailFiles(t)))
	env.assertCounts(run, "retail_sales", ledger.Counts{Files: 1, Read: retailRowCount, Inserted: retailRowCount})
	env.assertRetailTables(t)

	wholeCodes := []string{"retail", "retail.csv", "--set", "min_support=0.00001", "--set", "max_basket=0", "--set", "code_length=0"}
	env.assertContains(env.runPipelineWithStatus(1, wholeCodes...).Error, "min_support")
	env.runPipeline(append(wholeCodes, "--set", "top=5000", "--set", "target=closed", "--set", "max_length=3", "--set", "min_lift=20", "--set", "prune_redundant=true")...)
	env.assertQueryResult("SELECT count(*), max(cardinality(items)), (SELECT min(lift) >= 20 AND max(p_value) < 0.001 FROM rules) FROM itemsets", "5000|3|t")
}

func TestRetailWritesOnlyTheNewDay(t *testing.T) {
	t.Parallel()
	days := testenv.Shared(t, "data/retail/by-day")
	env := newSharedEnv(t)
	env.runPipeline("retail", days)
	env.queryRows("CREATE VIEW mine AS SELECT count(*) FROM retail_sales; CREATE VIEW my_days AS TABLE daily_activity")
	before := env.hashRowVersions("retail_sales") + env.hashRowVersions("rules") + env.hashRowVersions("daily_activity")

	env.assertCounts(env.runPipeline("retail", days), "retail_sales", ledger.Counts{Files: 305, FilesSkipped: 305})
	if env.hashRowVersions("retail_sales")+env.hashRowVersions("rules")+env.hashRowVersions("daily_activity") != before {
		t.Error("a run with nothing new rewrote rows")
	}

	before = env.hashRowVersions("retail_sales")
	day := env.writeFile("2011-12-10.csv", retailHeader+"600000,22423,CAKESTAND,2,2011-12-10 09:00:00,12.75,17850.0,Iceland\n")
	env.assertCounts(env.runPipeline("retail", days, day), "retail_sales", ledger.Counts{Files: 306, FilesSkipped: 305, Read: 1, Inserted: 1})
	if env.hashRowVersions("retail_sales WHERE invoice_no <> '600000'") != before {
		t.Error("one more file rewrote the rows of the others")
	}
	env.assertQueryResult("TABLE mine", "541910")
	env.assertQueryResult("SELECT orders, revenue FROM my_days WHERE day = '2011-12-10'", "1|25.50")
}

func TestInvalidRowsAreRejectedWithTheirLineNumbers(t *testing.T) {
	t.Parallel()
	env := newSharedEnv(t)
	const good = "1,A,\"two\nlines\",1,2011-01-31 09:00:00,1.5,,UK\n"
	invalidRows := []string{"2,A,,1.5,2011-01-31 09:00:00,free,,UK", "3,A,,1,2011-02-31 09:00:00,1,,UK", "4,A,too,many,1,2011-01-31 09:00:00,1,,UK"}
	file := env.writeFile("day.csv", retailHeader+good+strings.Join(invalidRows, "\n")+"\n"+good)
	for _, step := range []struct {
		flags      []string
		counts     ledger.Counts
		causeCount int
	}{
		{nil, ledger.Counts{Files: 1, Read: 5, Inserted: 2, Rejected: 3}, 3},
		{nil, ledger.Counts{Files: 1, FilesSkipped: 1}, 0},
		{[]string{"--full"}, ledger.Counts{Files: 1, Read: 5, Unchanged: 2, Rejected: 3}, 3},
	} {
		run := env.runPipeline(append([]string{"retail", file}, step.flags...)...)
		env.assertCounts(run, "retail_sales", step.counts)
		env.assertEqual("number of reject causes", len(run.Rejects), step.causeCount)
		const log = " FROM waybill.rejects WHERE schema_name = current_schema"
		env.assertQueryResult("SELECT line, raw"+log+" ORDER BY 1", "4|"+invalidRows[0]+" 5|"+invalidRows[1]+" 6|"+invalidRows[2])
		env.assertContains(env.queryText("SELECT message"+log+" AND line = 4"), `quantity is "1.5"`, `unit_price is "free"`)
		env.assertQueryResult("SELECT _line FROM retail_sales ORDER BY 1", "2 7")
	}
}

// assertNoProcessLeft asserts that no process has its working directory under env's directory.
func (env *testEnv) assertNoProcessLeft() {
	env.t.Helper()
	processes, err := filepath.Glob("/proc/[0-9]*")
	env.requireNoError(err)
	for _, process := range processes {
		if cwd, _ := os.Readlink(process + "/cwd"); strings.HasPrefix(cwd+"/", env.directory+"/") {
			line, _ := os.ReadFile(process + "/cmdline")
			env.t.Errorf("a process is still running: %q", line)
		}
	}
}
