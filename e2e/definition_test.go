package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/waybill-etl/waybill/internal/ledger"
)

func TestShownYAMLRunsAsTheBuiltIn(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"sales", "cars", "procurement", "retail"} {
		t.Run(name, func(t *testing.T) {
			env := newSharedEnv(t)
			env.writeSamples()
			shown := env.withSchemaSuffix("yaml")
			file := env.writeFile("shown.yaml", env.mustRunCommand("show", name))
			env.assertContains(env.mustRunCommand("check", file), "Extract", "Upsert", "Report")
			env.runPipeline(name, "samples/"+name)
			shown.runPipeline(file, "samples/"+name)
			env.assertSameTables(shown)
			env.assertQueryResult(fmt.Sprintf("SELECT count(*), count(DISTINCT definition->'spec') FROM waybill.runs WHERE schema_name IN ('%s', '%s')", env.schema, shown.schema), "2|1")
		})
	}
}

// buildStockDefinition returns a definition with additional columns and top-level keys.
func buildStockDefinition(columns, topLevelKeys string) string {
	return "name: stock\ntables:\n  stock:\n    key: sku\n    complete_for: site\n    columns: {sku: text, site: text, " + columns + "}\n" + topLevelKeys
}

func TestCheckReportsEachInvalidQuery(t *testing.T) {
	t.Parallel()
	env := newSharedEnv(t)
	result := env.runCommandWithStatus(2, "check", env.writeFile("p.yaml", buildStockDefinition("qty: integer", `
checks: {sane: SELECT FROM stock WHERE qyt < 0}
derived: {totals: SELECT sum(sku) FROM stock, after: TABLE totals}
report: {Lost: SELECT * FROM nowhere}`)))
	env.assertContains(result.stderr, `check sane: column "qyt"`, "derived table totals: function sum(text)", `"Lost": relation "nowhere"`)
	if strings.Contains(result.stderr, "after") {
		t.Errorf("one error is reported twice:\n%s", result.stderr)
	}
}

// listSampleRows returns the rows of each of the run's samples.
func listSampleRows(run ledger.Run) (samples [][][]string) {
	for _, sample := range run.Samples {
		samples = append(samples, sample.Rows)
	}
	return samples
}

func TestFailedCheckPublishesNothing(t *testing.T) {
	t.Parallel()
	env := newSharedEnv(t)
	env.writeFile("p.yaml", buildStockDefinition("qty: integer", "checks: {no_debt: 'SELECT sku, qty FROM stock WHERE qty < 0'}"))
	env.runPipeline("p.yaml", env.writeFile("in.csv", "sku,site,qty\nA,x,1\n"))
	run := env.runPipelineWithStatus(1, "p.yaml", env.writeFile("in.csv", "sku,site,qty\nA,x,2\nSECRET,x,-1\nC,x,bad\n"))
	env.assertContains(run.Error, "no_debt")
	env.assertEqual("published", run.Published, false)
	env.assertEqual("samples", listSampleRows(run), [][][]string{{{"SECRET", "-1"}}})
	env.assertContains(env.readFile(env.getOutputPath("report.html")), "no_debt", "SECRET")
	env.assertQueryResult("SELECT sku, qty FROM stock", "A|1")
	env.assertQueryResult("SELECT count(*) FROM waybill.rejects WHERE schema_name = current_schema", "0")
	env.assertNoStagingLeft()
}

func TestFailedDerivedTableIsRecomputed(t *testing.T) {
	t.Parallel()
	env := newSharedEnv(t)
	env.writeFile("in.csv", "sku,site,qty\nA,x,0\n")
	run := env.runPipelineWithStatus(1, env.writeFile("p.yaml", buildStockDefinition("qty: integer", "derived: {shares: SELECT 1 / qty AS share FROM stock}")), "in.csv")
	env.assertContains(run.Error, "derived table shares", "division by zero")
	env.assertEqual("published", run.Published, true)
	env.assertContains(env.mustRunCommand("runs", run.ID), "published, derived tables stale", "Validate stock")

	env.runPipeline(env.writeFile("p.yaml", buildStockDefinition("qty: integer", "derived: {shares: SELECT qty AS share FROM stock}")), "in.csv")
	env.queryRows("GRANT SELECT ON shares TO PUBLIC")
	env.runPipeline(env.writeFile("p.yaml", buildStockDefinition("qty: integer", "derived: {shares: 'SELECT sku, qty + 1 AS share FROM stock'}")), "in.csv")
	env.assertQueryResult("SELECT sku, share FROM shares", "A|1")
	env.assertQueryResult("SELECT has_table_privilege('public', 'shares', 'SELECT')", "t")
}

func TestDryRunWritesNothing(t *testing.T) {
	t.Parallel()
	env := newSharedEnv(t)
	env.writeFile("p.yaml", buildStockDefinition("qty: integer", "derived: {total: SELECT sum(qty) FROM stock}"))
	env.runPipeline("p.yaml", env.writeFile("in.csv", "sku,site,qty\nA,x,1\nB,x,2\nC,x,3\n"), "--dry-run")
	env.assertQueryResult("SELECT to_regnamespace('"+env.schema+"')", "")
	if _, err := os.Stat(env.resolvePath("waybill-out")); err == nil {
		t.Error("a dry run wrote files")
	}

	env.runPipeline("p.yaml", "in.csv")
	hashStoredRows := func() string {
		return env.hashRowVersions("stock") + env.hashRowVersions("waybill.rejects WHERE schema_name = current_schema") + env.hashRowVersions("waybill.tables WHERE schema_name = current_schema")
	}
	before := hashStoredRows()
	dry := env.runPipeline("p.yaml", env.writeFile("in.csv", "sku,site,qty\nA,x,1\nB,x,20\nD,x,4\nE,x,five\n"), "--dry-run")
	env.assertEqual("published", dry.Published, false)
	env.assertEqual("samples", listSampleRows(dry), [][][]string{{{"D", "x", "4"}}, {{"B", "qty", "2", "20"}}, {{"C", "x", "3"}}})
	env.assertEqual("rejects", dry.Rejects, []ledger.Cause{{
		Table: "stock", Cause: "qty is not a whole number", Rows: 1,
		Examples: []ledger.Example{{File: env.resolvePath("in.csv"), Line: 5, Message: `qty is "five", which is not a whole number`, Raw: "E,x,five"}},
	}})
	if hashStoredRows() != before {
		t.Error("a dry run wrote rows")
	}
	expected := ledger.Counts{Files: 1, Read: 4, Inserted: 1, Updated: 1, Unchanged: 1, Rejected: 1, Removed: 1}
	env.assertCounts(dry, "stock", expected)
	env.assertCounts(env.runPipeline("p.yaml", "in.csv"), "stock", expected)

	env.assertContains(env.mustRunCommand("trace", "p.yaml", "--schema", env.schema, "E"), "rejected", `"five"`, "in.csv:5")
	env.runPipeline("p.yaml", env.writeFile("in.csv", "sku,site,qty\nA,x,1\nB,x,20\nD,x,4\n"))
	env.assertContains(env.mustRunCommand("trace", "p.yaml", "--schema", env.schema, "E"), "no longer sent")
	env.runCommandWithStatus(1, "trace", "p.yaml", "--schema", env.schema, "Z")
}

func TestDefinitionCanAddButNotNarrowOrDropColumns(t *testing.T) {
	t.Parallel()
	env := newSharedEnv(t)
	env.runPipeline(env.writeFile("p.yaml", buildStockDefinition("qty: decimal", "")), env.writeFile("in.csv", "sku,site,qty,note\nA,x,1.5,\nB,x,2,new\n"))
	env.queryRows("CREATE VIEW mine AS SELECT sku FROM stock")
	env.assertCounts(env.runPipeline(env.writeFile("p.yaml", buildStockDefinition("qty: decimal, note: text", "")), "in.csv"), "stock", ledger.Counts{Files: 1, Read: 2, Updated: 1, Unchanged: 1})
	env.assertQueryResult("SELECT sku, note FROM stock JOIN mine USING (sku) ORDER BY 1", "A| B|new")

	env.assertContains(env.runPipelineWithStatus(1, env.writeFile("p.yaml", buildStockDefinition("qty: integer, note: text", "")), "in.csv").Error, "qty is numeric", "could lose data")
	env.assertContains(env.runPipelineWithStatus(1, env.writeFile("p.yaml", buildStockDefinition("qty: decimal", "")), "in.csv").Error, "note", "would be lost")
	env.assertQueryResult("SELECT sum(qty), count(note) FROM stock", "3.5|1")
}

func TestManagedViewsAreRecreatedAndBlockingViewsAreReported(t *testing.T) {
	t.Parallel()
	env := newSharedEnv(t)
	writeDefinition := func(columns, totals string) string {
		return env.writeFile("p.yaml", buildStockDefinition(columns, `derived:
  doubled: {view: true, sql: 'SELECT s.*, 2 * qty AS twice FROM stock s'}
  totals: 'SELECT `+totals+` FROM doubled GROUP BY site'
  largest: {view: true, sql: 'SELECT max(total) FROM totals'}`))
	}
	env.runPipeline(writeDefinition("qty: integer", "site, sum(twice)::int AS total"), env.writeFile("in.csv", "sku,site,qty,note\nA,x,1,\n"))
	env.queryRows("GRANT SELECT ON doubled, totals, largest TO PUBLIC; CREATE INDEX mine ON totals (total)")
	env.runPipeline(writeDefinition("qty: decimal, note: text", "site, count(*), sum(twice) AS total"), env.writeFile("in.csv", "sku,site,qty,note\nA,x,1.25,\n"))
	env.assertQueryResult("SELECT max, to_regclass('mine'), (SELECT bool_and(has_table_privilege('public', t, 'SELECT')) FROM unnest('{doubled,totals,largest}'::text[]) t) FROM largest", "2.50|mine|t")
	env.assertContains(env.readFile(env.getOutputPath("totals.csv")), "site,count,total\nx,1,2.50\n")

	env.runPipeline(env.writeFile("p.yaml", strings.NewReplacer("AS total", "AS renamed", "max(total)", "max(renamed)").Replace(env.readFile("p.yaml"))), "in.csv")
	env.assertQueryResult("SELECT max, has_table_privilege('public', 'largest', 'SELECT') FROM largest", "2.50|t")

	env.queryRows("CREATE VIEW my_counts AS SELECT count FROM totals")
	env.assertContains(env.runPipelineWithStatus(1, writeDefinition("qty: decimal, note: text", "site, sum(twice) AS total"), "in.csv").Error, ".my_counts depends on", "recreate it")
}

func TestRefusesATableItDidNotCreate(t *testing.T) {
	t.Parallel()
	env := newSharedEnv(t)
	env.queryRows("CREATE SCHEMA " + env.schema + "; CREATE TABLE stock AS SELECT 'mine' AS sku")
	env.assertContains(env.runPipelineWithStatus(1, env.writeFile("p.yaml", buildStockDefinition("qty: integer", "")), env.writeFile("in.csv", "sku,site,qty\nA,x,1\n")).Error, "did not create it")
	env.assertQueryResult("TABLE stock", "mine")
}

func TestParquetExportRoundTrips(t *testing.T) {
	t.Parallel()
	env := newSharedEnv(t)
	env.writeFile("p.yaml", buildStockDefinition("z: integer, price: decimal, ratio: float, ok: boolean, day: date, at: timestamp, utc: timestamptz, took: interval, tags: list",
		"exports: {stock.parquet: 'SELECT sku, site, z, price, ratio, ok, day, at, utc, took, tags FROM stock', stock.csv: 'SELECT sku, price, ok FROM stock ORDER BY 2'}"))
	env.runPipeline("p.yaml", env.writeFile("in.csv", `sku,site,z,price,ratio,ok,day,at,utc,took,tags
=cmd(),x,-9007199254740993,-12345678901234567890.0625,0.1,yes,1969-12-31,1999-12-31 23:59:59.5,2024-06-01T10:00:00+02:00,04:05:06,"a,b"
007,x,,3,,no,,,,,
`))
	env.assertContains(env.readFile(env.getOutputPath("stock.csv")), "sku,price,ok\n'=cmd(),-12345678901234567890.0625,true\n007,3,false\n")
	reloadEnv := env.withSchemaSuffix("again")
	reloadEnv.runPipeline("p.yaml", env.getOutputPath("stock.parquet"), "--out", "elsewhere")
	env.assertSameTables(reloadEnv)
}

func TestSpecialCharactersInNamesAndValuesAreQuoted(t *testing.T) {
	t.Parallel()
	env := newSharedEnv(t)
	env.writeFile("p.yaml", `name: odd
params: {pick: {type: text, default: ""}}
tables: {order: {key: user, columns: {user: text, t: text, s: integer, rank: integer}}}
derived: {picked: 'SELECT t FROM "order" WHERE "user" = @pick'}`)
	const injection = `'); DROP TABLE "order"; --`
	schema := env.schema + `'"; %s ?`
	for _, t := range []string{"one", "two"} {
		env.mustRunCommand("run", "p.yaml", env.writeFile(`it's "100%s"?.csv`, "user,t,s,rank\n"+injection+","+t+",1,1\nu,,,\nu,,,\nv,,x,\n"), "--schema", schema, "--set", "pick="+injection)
	}
	env.assertEqual("picked", env.parseCSV(env.mustRunCommand("sql", "--csv", "--schema", schema, "TABLE picked")), [][]string{{"t"}, {"two"}})
	env.assertContains(env.mustRunCommand("trace", "p.yaml", "--schema", schema, injection), "loaded")
	env.assertContains(env.mustRunCommand("rejects", "p.yaml", "--schema", schema), `s is "x"`)
}

func TestInitGivesADefinitionThatRuns(t *testing.T) {
	t.Parallel()
	env := newSharedEnv(t)
	env.writeFile("in/customers.csv", "Customer No,Zip\n001,00501\n002,10001\n003,10001\n")
	env.writeFile("in/orders.csv", "Order No,Customer No,Placed,Total\n1,001,31/01/2024,10.50\n2,002,01/02/2024,0.10\n3,001,02/02/2024,7\n")
	env.runPipeline(env.writeFile("mine.yaml", env.mustRunCommand("init", "in")), "in")
	env.assertQueryResult("SELECT zip, placed, total FROM orders JOIN customers USING (customer_no) ORDER BY order_no", "00501|2024-01-31|10.5 10001|2024-02-01|0.1 00501|2024-02-02|7")
}

// assertNoStagingLeft asserts that env's schema has no unfinished run, staging table, staged row or run connection.
func (env *testEnv) assertNoStagingLeft() {
	env.t.Helper()
	env.assertQueryResult("SELECT tablename FROM pg_tables WHERE schemaname = '"+env.schema+"' AND tablename ~ '^_waybill(?!_history_)'", "")
	env.assertQueryResult(`SELECT DISTINCT name, kind FROM waybill.runs r JOIN (
			SELECT id, 'unfinished run' FROM waybill.runs WHERE finished_at IS NULL
			UNION ALL SELECT run_id, 'plan' FROM waybill.staged_deliveries
			UNION ALL SELECT run_id, 'chunk' FROM waybill.staged_chunks
			UNION ALL SELECT run_id, 'reject' FROM waybill.staged_rejects
			UNION ALL SELECT run_id, 'fetch' FROM waybill.staged_fetches
			UNION ALL SELECT run_id, 'archive' FROM waybill.staged_archives
			UNION ALL SELECT run_id, 'uncached manifest' FROM waybill.manifests m
				WHERE NOT EXISTS (SELECT FROM waybill.cached_manifests c WHERE (c.delivery_id, c.run_id) = (m.delivery_id, m.run_id)
					OR bases @> jsonb_build_array(jsonb_build_object('delivery_id', m.delivery_id, 'run_id', m.run_id)))
			UNION ALL SELECT run_id, 'unreferenced blob' FROM waybill.blobs b WHERE NOT EXISTS (SELECT FROM waybill.files WHERE blob_id = b.id)
				AND NOT EXISTS (SELECT FROM waybill.blobs WHERE base_id = b.id)
			UNION ALL SELECT substring(application_name FROM '^waybill run (\d+) ')::bigint, 'connection' FROM pg_stat_activity WHERE datname = current_database()
		) remnants (id, kind) USING (id) WHERE schema_name = '`+env.schema+"'", "")
	env.assertQueryResult("SELECT count(*) FROM waybill.blob_blocks WHERE NOT EXISTS (SELECT FROM waybill.blobs WHERE id = blob_id)", "0")
}
