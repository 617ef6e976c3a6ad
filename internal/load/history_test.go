package load_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/jackc/pgx/v5"

	"github.com/waybill-etl/waybill/internal/ledger"
	"github.com/waybill-etl/waybill/internal/source/sourcetest"
	"github.com/waybill-etl/waybill/internal/testenv"
)

func TestHistory(t *testing.T) {
	const (
		// rangesSQL gives each version with the days of the month that bound it.
		rangesSQL  = "SELECT concat(k, n, ':', extract(day FROM valid_from AT TIME ZONE 'UTC'), '-', extract(day FROM valid_to AT TIME ZONE 'UTC')) FROM "
		historySQL = rangesSQL + "t_history"
		asOfSQL    = "SELECT concat(k, n) FROM t_as_of('2026-03-01Z')"
		objectsSQL = `SELECT relname FROM pg_class WHERE relnamespace = to_regnamespace(quote_ident(current_schema)) AND relkind IN ('r', 'v')
			UNION ALL SELECT proname FROM pg_proc WHERE pronamespace = to_regnamespace(quote_ident(current_schema))`
		threeColumns = "t: {key: k, columns: {k: text, n: integer, m: integer}}"
	)
	days := []string{"2026-03-01: k,n,m a,1,1 b,1,1", "2026-03-02: k,n,m a,2,1 b,1,2"}
	runScripts(t, map[string][]scriptStep{
		"ranges are half-open and a removal closes one": {
			{tables: listTable, files: []string{"2026-03-01: k,n a,1 b,1"}, query: "SELECT count(*) FROM _waybill_history_t", expected: "0"},
			{files: []string{"2026-03-02: k,n a,2", "2026-03-03: k,n a,2 b,1"}, query: historySQL, expected: "a1:1-2 a2:2- b1:1-2 b1:3-"},
			{query: "SELECT concat(i, k, n) FROM unnest('{2026-02-28Z, 2026-03-01 23:59Z, 2026-03-02Z}'::timestamptz[]) WITH ORDINALITY d (at, i), t_as_of(at)", expected: "2a1 2b1 3a2"},
		},
		"a hand edit corrects the current version": {
			{tables: keyedTable, files: days},
			{sql: "UPDATE t SET n = 9 WHERE k = 'a'", query: historySQL, expected: "a1:1-2 a9:2- b1:1-"},
			{files: []string{"2026-03-03: k,n a,3"}, query: historySQL, expected: "a1:1-2 a3:3- a9:2-3 b1:1-"},
		},
		"history false creates nothing": {
			{tables: addSettings(keyedTable, "history: false"), files: days, query: objectsSQL, expected: "t"},
			{files: []string{"2026-02-28: k,n a,0 c,0"}, query: rowsSQL, expected: "a2 b1 c0"},
			{revert: "2026-03-02", query: rowsSQL, expected: "a1 b1 c0"},
		},
		"history is turned off and on": {
			{tables: keyedTable, files: days},
			{tables: addSettings(keyedTable, "history: false"), files: []string{"2026-03-03: k,n a,3"}, query: objectsSQL, expected: "_waybill_history_t t"},
			{tables: keyedTable, files: []string{"2026-03-04: k,n a,4"}, query: historySQL, expected: "a1:1-2 a3:3-4 a4:4- b1:1-"},
			{configure: setFull, query: historySQL, expected: "a1:1-2 a2:2-3 a3:3-4 a4:4- b1:1-"},
		},
		"the view is renamed": {
			{tables: keyedTable, files: days},
			{tables: addSettings(keyedTable, "history: {name: log}"), query: objectsSQL, expected: "_waybill_history_t log t t_as_of"},
			{query: rangesSQL + "log UNION ALL " + asOfSQL, expected: "a1 a1:1-2 a2:2- b1 b1:1-"},
		},
		"an ignored column starts no version": {
			{tables: addSettings(threeColumns, "history: {ignore: [m]}"), files: days, query: historySQL + " UNION ALL SELECT concat(k, m) FROM t", expected: "a1 a1:1-2 a2:2- b1:1- b2"},
			{tables: threeColumns, expectedCounts: &ledger.Counts{}, query: historySQL, expected: "a1:1-2 a2:2- b1:1-2 b1:2-"},
		},
		"a user's view of that name stays": {
			{tables: addSettings(keyedTable, "history: false"), files: days},
			{sql: "CREATE VIEW t_history AS SELECT 'own'", tables: keyedTable, expectedNote: "history.name", query: "TABLE t_history", expected: "own"},
			{tables: addSettings(keyedTable, "history: false"), query: "TABLE t_history", expected: "own"},
		},
		"a user's view that replaces Waybill's stays": {
			{tables: keyedTable, files: days},
			{sql: "DROP VIEW t_history CASCADE; CREATE VIEW t_history AS SELECT 'own'", tables: threeColumns, expectedNote: "history.name", query: "TABLE t_history", expected: "own"},
		},
		"a user's function of that name stays": {
			{tables: addSettings(keyedTable, "history: false"), files: days},
			{sql: "CREATE FUNCTION t_as_of(timestamptz) RETURNS text LANGUAGE sql RETURN 'own'", tables: keyedTable, expectedNote: "t_as_of", query: "SELECT t_as_of(now())", expected: "own"},
			{tables: addSettings(keyedTable, "history: false"), query: "SELECT t_as_of(now())", expected: "own"},
		},
		"a run recreates what a CASCADE dropped": {
			{tables: keyedTable, files: days},
			{sql: "DROP VIEW t_history CASCADE", expectedCounts: &ledger.Counts{}, query: historySQL + " UNION ALL " + asOfSQL, expected: "a1 a1:1-2 a2:2- b1 b1:1-"},
			{sql: "DROP FUNCTION t_as_of", query: asOfSQL, expected: "a1 b1"},
			{sql: "DROP TABLE t CASCADE", configure: setFull, query: historySQL, expected: "a1:1-2 a2:2- b1:1-"},
		},
		"a new column keeps a user's views": {
			{tables: keyedTable, files: days},
			{sql: "CREATE VIEW own AS TABLE t_history; CREATE VIEW own_day AS " + asOfSQL, tables: threeColumns,
				query: rangesSQL + "own UNION ALL TABLE own_day UNION ALL SELECT m::text FROM t_as_of(now())", expected: "1 2 a1 a1:1-2 a2:2- b1 b1:1-2 b1:2-"},
		},
		"a widened column widens the history": {
			{tables: keyedTable, files: days},
			{tables: "t: {key: k, columns: {k: text, n: decimal}}", files: []string{"2026-03-03: k,n a,2.5"}, query: historySQL + " UNION ALL " + asOfSQL, expected: "a1 a1:1-2 a2.5:3- a2:2-3 b1 b1:1-"},
		},
		"a widened column drops no view of a user's": {
			{tables: keyedTable, files: days},
			{sql: "CREATE VIEW own AS TABLE t_history", tables: "t: {key: k, columns: {k: text, n: decimal}}", expectedError: "own", query: rangesSQL + "own", expected: "a1:1-2 a2:2- b1:1-"},
		},
		"a column that is no longer read leaves the history": {
			{tables: threeColumns, files: days},
			{sql: "ALTER TABLE t DROP m CASCADE", tables: keyedTable, query: historySQL + " UNION ALL " + asOfSQL, expected: "a1 a1:1-2 a2:2- b1 b1:1-"},
		},
		"a keyed replace table has a history": {
			{tables: addSettings(keyedTable, "mode: replace"), files: []string{"p: k,n a,1 b,1 c,1"}},
			{files: []string{"p: k,n a,2 b,1"}, query: "SELECT concat(k, n, valid_to IS NULL) FROM t_history", expected: "a1f a2t b1t c1f"},
			{files: []string{"p: k,n a,2 b,1"}, query: "SELECT concat(k, n) FROM t_as_of((SELECT min(valid_from) FROM t_history))", expected: "a1 b1 c1"},
		},
		"a derived table reads the history": {
			{tables: keyedTable, settings: "derived: {versions: SELECT count(*) FROM t_history, first: \"" + asOfSQL + "\"}", files: days, query: "SELECT count::text FROM versions UNION ALL TABLE first", expected: "3 a1 b1"},
			{revert: "2026-03-01", query: "SELECT count::text FROM versions UNION ALL TABLE first", expected: "2"},
		},
	})
}

func TestHistoryOfOneKeyIsAnIndexLookup(t *testing.T) {
	d, inbox := newDriver(t), t.TempDir()
	d.fillInbox(inbox, "2026-03-01: k,n,m"+strings.ReplaceAll(formatRows(3000, 1), ",", ",1,"), "2026-03-02: k,n,m"+strings.ReplaceAll(formatRows(3000, 1), ",", ",2,"))
	scanPattern := regexp.MustCompile(`(Seq|Index|Bitmap Heap) Scan (?:using \S+ )?on (t|_waybill_history_t)\b`)
	for _, history := range []string{"{}", "{ignore: [m]}"} {
		d.runJob(d.buildJob("name: test\ntables: {t: {key: k, history: "+history+", columns: {k: text, n: integer, m: integer}}}", "s", inbox))
		for _, relation := range []string{"s.t_history", "s.t_as_of('2026-03-01')"} {
			rows, _ := d.Pool.Query(t.Context(), "EXPLAIN SELECT * FROM "+relation+" WHERE k = 'k07'")
			plan, err := pgx.CollectRows(rows, pgx.RowTo[string])
			d.must(err)
			usesIndex := map[string]bool{}
			for _, scan := range scanPattern.FindAllStringSubmatch(strings.Join(plan, "\n"), -1) {
				usesIndex[scan[2]] = scan[1] != "Seq"
			}
			if diff := cmp.Diff(map[string]bool{"t": true, "_waybill_history_t": true}, usesIndex); diff != "" {
				t.Errorf("history %s: index use for %s (-expected +actual):\n%s\n%s", history, relation, diff, strings.Join(plan, "\n"))
			}
		}
	}
}

func TestPriceListsGiveTheirHistoryInAnyOrder(t *testing.T) {
	const (
		dayCount   = 6
		definition = `name: test
tables:
  prices:
    files: "{supplier}/prices_{as_of}.csv"
    key: [supplier, sku]
    complete_for: supplier
    columns: {supplier: text, sku: text, description: text, price: decimal}`
		historySQL = "SELECT concat(supplier, ',', sku, ',', round(price, 2), ',', (valid_from AT TIME ZONE 'UTC')::date, ',', (valid_to AT TIME ZONE 'UTC')::date) FROM prices_history"
	)
	outputDirectory := t.TempDir()
	generator := exec.Command(testenv.Program(t, "python3"), testenv.Shared(t, "tools/make_price_lists.py"), outputDirectory, "--suppliers=2", "--skus=800", fmt.Sprint("--days=", dayCount))
	if output, err := generator.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	expected := strings.Fields(string(sourcetest.Must(os.ReadFile(filepath.Join(outputDirectory, "expected_history.csv")))))[1:]
	slices.Sort(expected)
	paths := sourcetest.Must(filepath.Glob(filepath.Join(outputDirectory, "inbox", "*", "*.csv")))
	var nights [][]string
	for day := range dayCount {
		nights = append(nights, []string{paths[day], paths[dayCount+day]})
	}
	rand.New(rand.NewPCG(1, 2)).Shuffle(len(paths), func(i, j int) { paths[i], paths[j] = paths[j], paths[i] })

	d := newDriver(t)
	for schema, runs := range map[string][][]string{"at_once": {paths}, "nightly": nights, "shuffled": slices.Collect(slices.Chunk(paths, 2))} {
		for i, inputs := range runs {
			d.checkStep(i+1, schema, scriptStep{}, d.runJob(d.buildJob(definition, schema, inputs...)))
		}
		if diff := cmp.Diff(expected, d.queryColumn(schema, historySQL)); diff != "" {
			t.Errorf("history loaded %s (-expected +actual):\n%s", schema, diff)
		}
	}
}
