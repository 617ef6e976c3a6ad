package derive_test

import (
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/waybill-etl/waybill/internal/dag"
	"github.com/waybill-etl/waybill/internal/derive"
	"github.com/waybill-etl/waybill/internal/pg"
)

const (
	createSalesSQL   = "CREATE TABLE sales (site text, qty int); INSERT INTO sales VALUES ('a', 1), ('a', 2), ('b', 5)"
	totalsDefinition = "derived: {totals: 'SELECT site, sum(qty) AS total FROM sales GROUP BY site'}"
	// totalsPropertiesSQL returns whether "totals" is a view, and whether PUBLIC can read it.
	totalsPropertiesSQL = "SELECT relkind = 'v', has_table_privilege('public', oid, 'SELECT') FROM pg_class WHERE oid = 'totals'::regclass"
)

// assertAggregate runs Aggregate for the derived table "totals", and compares its result with expected.
func (f fixture) assertAggregate(definition string, expected derive.Refreshed) {
	f.t.Helper()
	refreshed, err := f.runStep(definition, dag.Aggregate, "totals", derive.Aggregate)
	f.requireNoError(err)
	f.assertEqual("result of Aggregate", refreshed, expected)
}

func TestAggregateWritesOnlyWhenTheRowsDiffer(t *testing.T) {
	f := newFixture(t, createSalesSQL)
	f.assertAggregate(totalsDefinition, derive.Refreshed{Rows: 2, Changed: true})
	f.assertRows("TABLE totals ORDER BY 1", "(a,3)", "(b,5)")

	const versionsSQL = "SELECT xmin, ctid FROM totals ORDER BY site"
	versions := f.queryRows(versionsSQL)
	f.executeSQL("UPDATE sales SET qty = 3 - qty WHERE site = 'a'")
	f.assertAggregate(totalsDefinition, derive.Refreshed{Rows: 2})
	f.assertRows(versionsSQL, versions...)

	f.executeSQL("UPDATE sales SET qty = 6 WHERE site = 'b'")
	f.assertAggregate(totalsDefinition, derive.Refreshed{Rows: 2, Changed: true})
	f.assertRows("TABLE totals ORDER BY 1", "(a,3)", "(b,6)")

	f.executeSQL("TRUNCATE sales")
	f.assertAggregate(totalsDefinition, derive.Refreshed{Changed: true})
	f.assertRows("TABLE totals")
	f.executeSQL("TRUNCATE sales")
	f.assertAggregate(totalsDefinition, derive.Refreshed{})
}

func TestAggregateKeepsGrantsIndexesAndViews(t *testing.T) {
	f := newFixture(t, createSalesSQL)
	f.assertAggregate(totalsDefinition, derive.Refreshed{Rows: 2, Changed: true})
	f.executeSQL("GRANT SELECT ON totals TO PUBLIC", "CREATE INDEX by_site ON totals (site)", "CREATE VIEW mine AS SELECT site FROM totals",
		"INSERT INTO sales VALUES ('c', 7)")
	for _, definition := range []string{totalsDefinition, "derived: {totals: 'SELECT site, count(*) FROM sales GROUP BY site'}"} {
		f.assertAggregate(definition, derive.Refreshed{Rows: 3, Changed: true})
		f.assertRows("TABLE mine ORDER BY 1", "(a)", "(b)", "(c)")
		f.assertRows("SELECT indexname FROM pg_indexes WHERE tablename = 'totals'", "(by_site)")
		f.assertRows(totalsPropertiesSQL, "(f,t)")
	}
}

func TestAggregateAddsDropsAndRetypesColumns(t *testing.T) {
	f := newFixture(t, createSalesSQL)
	f.assertAggregate("derived: {totals: 'SELECT site, sum(qty) AS total, min(qty) FROM sales GROUP BY site'}", derive.Refreshed{Rows: 2, Changed: true})
	const reshaped = `derived: {totals: "SELECT count(*), sum(qty) || ' kg' AS total, site FROM sales GROUP BY site"}`
	f.assertAggregate(reshaped, derive.Refreshed{Rows: 2, Changed: true})
	f.assertRows("SELECT column_name, data_type FROM information_schema.columns WHERE table_name = 'totals' ORDER BY ordinal_position",
		"(site,text)", "(total,text)", "(count,bigint)")
	f.assertRows("TABLE totals ORDER BY 1", `(a,"3 kg",2)`, `(b,"5 kg",1)`)

	// The table's column order now differs from the query's, which is not a change.
	f.executeSQL("UPDATE sales SET qty = qty")
	f.assertAggregate(reshaped, derive.Refreshed{Rows: 2})

	f.executeSQL("CREATE VIEW mine AS SELECT count FROM totals")
	_, err := f.runStep(totalsDefinition, dag.Aggregate, "totals", derive.Aggregate)
	f.assertNonRetryable(err, "view public.mine depends on column count of table public.totals")
	f.assertRows("TABLE mine ORDER BY 1", "(1)", "(2)")
}

func TestAggregateSwitchesBetweenViewAndTable(t *testing.T) {
	f := newFixture(t, createSalesSQL)
	const viewDefinition = "derived: {totals: {view: true, sql: 'SELECT sum(qty) FROM sales'}}"
	f.assertAggregate(viewDefinition, derive.Refreshed{})
	f.executeSQL("GRANT SELECT ON totals TO PUBLIC", "INSERT INTO sales VALUES ('b', 2)")
	f.assertRows("TABLE totals", "(10)")

	f.assertAggregate(totalsDefinition, derive.Refreshed{Rows: 2, Changed: true})
	f.assertRows(totalsPropertiesSQL, "(f,t)")
	f.assertRows("TABLE totals ORDER BY 1", "(a,3)", "(b,7)")

	f.assertAggregate(viewDefinition, derive.Refreshed{})
	f.assertRows(totalsPropertiesSQL, "(t,t)")
	f.assertRows("TABLE totals", "(10)")
}

func TestAggregateBindsParameters(t *testing.T) {
	f := newFixture(t, createSalesSQL)
	f.assertAggregate("params: {min_qty: {type: integer, default: 2}}\nderived: {totals: 'SELECT sum(qty) FROM sales WHERE qty >= @min_qty'}",
		derive.Refreshed{Rows: 1, Changed: true})
	f.assertRows("TABLE totals", "(7)")
}

func TestAggregateNeverShowsAnOlderSnapshotAnEmptyTable(t *testing.T) {
	const query = "SELECT generate_series(1, 1000) + sum(qty) AS n FROM sales"
	for name, c := range map[string]struct{ before, after string }{
		"internal table": {"{internal: true, sql: '" + query + "'}", "{internal: true, sql: '" + query + "'}"},
		"retyped column": {"'" + query + "'", "'SELECT n::text FROM (" + query + ") q'"},
		"view to table":  {"{view: true, sql: '" + query + "'}", "'" + query + "'"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, createSalesSQL)
			_, err := f.runStep("derived: {totals: "+c.before+"}", dag.Aggregate, "totals", derive.Aggregate)
			f.requireNoError(err)
			reader, err := f.pool.BeginTx(t.Context(), pgx.TxOptions{BeginQuery: "BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT"})
			f.requireNoError(err)
			defer reader.Rollback(t.Context())
			f.executeSQL("INSERT INTO sales VALUES ('c', 2)")
			f.assertAggregate("derived: {totals: "+c.after+"}", derive.Refreshed{Rows: 1000, Changed: true})
			rowCount, err := pg.QueryValue[int](t.Context(), reader, "SELECT count(*) FROM public.totals")
			f.requireNoError(err)
			f.assertEqual("rows in the older snapshot", rowCount, 1000)
			f.assertRows("SELECT count(*), min(n::int) FROM totals", "(1000,11)")
		})
	}
}

func TestAggregateFailureKeepsTheRows(t *testing.T) {
	f := newFixture(t, createSalesSQL)
	f.assertAggregate(totalsDefinition, derive.Refreshed{Rows: 2, Changed: true})
	_, err := f.runStep("derived: {totals: 'SELECT 1 / (qty - 5) FROM sales'}", dag.Aggregate, "totals", derive.Aggregate)
	f.assertNonRetryable(err, "derived table totals: ")
	f.assertNonRetryable(err, "division by zero")
	f.assertRows("TABLE totals ORDER BY 1", "(a,3)", "(b,5)")
}

func TestAggregateRefusesATableItDidNotCreate(t *testing.T) {
	f := newFixture(t, createSalesSQL, "CREATE TABLE totals AS SELECT 'mine'")
	_, err := f.runStep(totalsDefinition, dag.Aggregate, "totals", derive.Aggregate)
	f.assertNonRetryable(err, "public.totals exists, but Waybill did not create it")
	f.assertRows("TABLE totals", "(mine)")
}
