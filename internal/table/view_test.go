package table_test

import (
	"testing"

	"github.com/waybill-etl/waybill/internal/pg"
	"github.com/waybill-etl/waybill/internal/table"
)

// grantsSQL lists the privileges that roles other than the owner have on the test's relations. PUBLIC prints as "-".
const grantsSQL = `SELECT relname, grantee::regrole, privilege_type, is_grantable FROM pg_class, aclexplode(relacl)
	WHERE relnamespace = 'public'::regnamespace AND grantee <> relowner ORDER BY 1, 2, 3`

// alterItems runs an ALTER TABLE action on the table "items" through WithoutViews.
func (tx testTransaction) alterItems(action string) error {
	ctx := tx.t.Context()
	return table.WithoutViews(ctx, tx, tx.inspectRelation("items").OID, func() error { return pg.Exec(ctx, tx, "ALTER TABLE items "+action) })
}

func (tx testTransaction) assertOwned(name string) {
	tx.t.Helper()
	if relation, err := table.InspectOwn(tx.t.Context(), tx, schema, name); err != nil || !relation.Exists() {
		tx.t.Errorf("InspectOwn(%q): exists %t, error %v", name, relation.Exists(), err)
	}
}

func TestDefineView(t *testing.T) {
	tx := beginTransaction(t)
	tx.createTable("columns: {qty: integer}")
	tx.executeSQL("INSERT INTO items (qty) VALUES (3)")
	tx.defineView("doubled", "SELECT 2 * qty AS twice FROM items -- a trailing comment")
	tx.assertRows("TABLE doubled", "(6)")
	tx.assertOwned("doubled")
	tx.executeSQL("GRANT SELECT ON doubled TO PUBLIC")

	tx.runSubtest("an equivalent query does not replace the view", func(_ *testing.T, tx testTransaction) {
		const ruleVersionSQL = "SELECT ctid AS version FROM pg_rewrite WHERE ev_class = 'doubled'::regclass"
		tx.executeSQL("CREATE TABLE before AS " + ruleVersionSQL)
		tx.defineView("doubled", "select (2*items.qty) twice from items")
		tx.assertRows("SELECT version = ("+ruleVersionSQL+") FROM before", "(t)")
	})
	tx.runSubtest("a query with the same columns keeps a user's view", func(_ *testing.T, tx testTransaction) {
		tx.executeSQL("CREATE VIEW mine AS TABLE doubled")
		tx.defineView("doubled", "SELECT 20 * qty AS twice FROM items")
		tx.assertRows("TABLE mine", "(60)")
	})
	tx.runSubtest("a query with other columns keeps the grants", func(_ *testing.T, tx testTransaction) {
		tx.defineView("doubled", "SELECT 'x' AS label, qty FROM items")
		tx.assertRows("SELECT label, qty FROM doubled", "(x,3)")
		tx.assertRows(grantsSQL, "(doubled,-,SELECT,f)")
		tx.assertOwned("doubled")
	})
	tx.runSubtest("a user's view blocks a query with other columns", func(t *testing.T, tx testTransaction) {
		tx.executeSQL("CREATE VIEW mine AS TABLE doubled")
		assertNonRetryable(t, table.DefineView(t.Context(), tx, schema, "doubled", "SELECT qty FROM items"), "view mine depends on view doubled; drop that")
	})
	tx.runSubtest("a derived table becomes a view", func(t *testing.T, tx testTransaction) {
		tx.executeSQL("CREATE TABLE totals AS SELECT 0 AS total", table.Mark("totals"), "GRANT SELECT ON totals TO PUBLIC")
		tx.defineView("totals", "SELECT sum(qty) FROM items")
		assertEqual(t, "View", tx.inspectRelation("totals").View, true)
		tx.assertRows("TABLE totals", "(3)")
		tx.assertRows(grantsSQL, "(doubled,-,SELECT,f)", "(totals,-,SELECT,f)")
	})
	tx.runSubtest("a loaded table and a user's view are not replaced", func(t *testing.T, tx testTransaction) {
		tx.executeSQL("CREATE VIEW mine AS SELECT 1 AS one")
		assertNonRetryable(t, table.DefineView(t.Context(), tx, schema, "mine", "SELECT 2 AS one"), "public.mine exists, but Waybill did not create it")
		assertNonRetryable(t, table.DefineView(t.Context(), tx, schema, "items", "SELECT 2"), "public.items holds loaded rows")
		tx.assertRows("SELECT one, qty FROM mine, items", "(1,3)")
	})
}

func TestWithoutViews(t *testing.T) {
	tx := beginTransaction(t)
	tx.createTable("columns: {id: integer, qty: integer}")
	tx.executeSQL("INSERT INTO items (id, qty) VALUES (1, 3)")
	// The view "combined" depends on items at depths 1 and 2.
	tx.defineView("doubled", "SELECT id, 2 * qty AS twice FROM items")
	tx.defineView("combined", "SELECT qty, twice FROM items JOIN doubled USING (id)")
	tx.executeSQL("GRANT SELECT ON doubled TO PUBLIC", "GRANT SELECT, UPDATE ON combined TO pg_monitor WITH GRANT OPTION")
	grants := []string{"(combined,pg_monitor,SELECT,t)", "(combined,pg_monitor,UPDATE,t)", "(doubled,-,SELECT,f)"}

	tx.runSubtest("recreates the views with their grants", func(t *testing.T, tx testTransaction) {
		requireNoError(t, tx.alterItems("ALTER qty TYPE numeric USING qty + 0.25"))
		tx.assertRows("TABLE combined", "(3.25,6.50)")
		tx.assertRows(grantsSQL, grants...)
		tx.assertOwned("doubled")
		tx.assertOwned("combined")
	})
	tx.runSubtest("a view whose query is now invalid keeps its grants until it is redefined", func(t *testing.T, tx testTransaction) {
		requireNoError(t, tx.alterItems("DROP qty"))
		assertEqual(t, "columns of doubled", tx.inspectRelation("doubled").Columns, []table.Column{})
		tx.defineView("doubled", "SELECT 2 * id AS twice FROM items")
		tx.assertRows("TABLE doubled", "(2)")
		tx.assertRows(grantsSQL, grants...)
	})
	tx.runSubtest("a user's view on a managed view blocks the change", func(t *testing.T, tx testTransaction) {
		tx.executeSQL("CREATE VIEW mine AS TABLE combined")
		assertNonRetryable(t, tx.alterItems("ALTER qty TYPE numeric"), "view mine depends on view combined; drop that, run again and then recreate it")
	})
	tx.runSubtest("a user's view on a dropped column blocks the change", func(t *testing.T, tx testTransaction) {
		tx.executeSQL("CREATE VIEW mine AS SELECT qty FROM items")
		assertNonRetryable(t, tx.alterItems("DROP qty"), "view mine depends on column qty of table items; drop that")
	})
	tx.runSubtest("a user's view on a retyped column blocks the change", func(t *testing.T, tx testTransaction) {
		tx.executeSQL("CREATE VIEW mine AS SELECT qty FROM items")
		assertNonRetryable(t, tx.alterItems("ALTER qty TYPE numeric"), `view mine depends on column "qty"; drop that`)
	})
	tx.runSubtest("a user's view on another column is kept", func(t *testing.T, tx testTransaction) {
		tx.executeSQL("CREATE VIEW mine AS SELECT id FROM items")
		requireNoError(t, tx.alterItems("ALTER qty TYPE numeric"))
		tx.assertRows("TABLE mine", "(1)")
	})
}

func TestRedefinedViewKeepsItsAccess(t *testing.T) {
	tx := beginTransaction(t)
	tx.createTable("columns: {id: integer, qty: integer}")
	tx.defineView("visible", "SELECT id, qty FROM items")
	// PostgreSQL 14 has no security_invoker.
	tx.executeSQL(`DO $$ BEGIN ALTER VIEW visible SET (security_invoker = true); EXCEPTION WHEN invalid_parameter_value THEN END $$`,
		"ALTER VIEW visible SET (security_barrier = true)", "GRANT SELECT (id) ON visible TO PUBLIC", "GRANT UPDATE (id) ON visible TO pg_monitor WITH GRANT OPTION",
		"ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO PUBLIC")
	const accessSQL = `SELECT concat_ws(' ', reloptions, attacl, has_table_privilege('public', c.oid, 'SELECT'))
		FROM pg_class c JOIN pg_attribute ON attrelid = c.oid AND attname = 'id' WHERE c.oid = 'visible'::regclass`
	expected, err := pg.QueryValue[string](t.Context(), tx, accessSQL)
	requireNoError(t, err)

	for name, c := range map[string]struct{ alteration, query string }{
		"a column is added":             {query: "SELECT id, qty, 2 * qty AS twice FROM items"},
		"the columns change":            {query: "SELECT qty::text, id FROM items"},
		"its table's column is widened": {"ALTER qty TYPE numeric", "SELECT id, qty FROM items"},
		"its table's column is dropped": {"DROP qty", "SELECT id FROM items"},
	} {
		tx.runSubtest(name, func(t *testing.T, tx testTransaction) {
			if c.alteration != "" {
				requireNoError(t, tx.alterItems(c.alteration))
			}
			tx.defineView("visible", c.query)
			actual, err := pg.QueryValue[string](t.Context(), tx, accessSQL)
			requireNoError(t, err)
			assertEqual(t, "options and grants", actual, expected)
		})
	}
	tx.runSubtest("a view with options does not become a table", func(t *testing.T, tx testTransaction) {
		err := tx.inspectRelation("visible").Replace(t.Context(), tx, "visible", func() error { return pg.Exec(t.Context(), tx, "CREATE TABLE visible AS SELECT id FROM items") })
		assertNonRetryable(t, err, "without losing its row-level security or its options")
	})
	tx.runSubtest("a table with row-level security does not become a view", func(t *testing.T, tx testTransaction) {
		tx.executeSQL("CREATE TABLE totals (total int)", table.Mark("totals"), "ALTER TABLE totals ENABLE ROW LEVEL SECURITY")
		assertNonRetryable(t, table.DefineView(t.Context(), tx, schema, "totals", "SELECT 1"), "without losing its row-level security")
	})
}
