package table_test

import (
	"testing"

	"github.com/waybill-etl/waybill/internal/table"
)

func TestInspectDescribesATable(t *testing.T) {
	tx := beginTransaction(t)
	assertEqual(t, "Exists before CREATE TABLE", tx.inspectRelation("items").Exists(), false)

	items := tx.createTable("key: id, columns: {id: integer, parent: integer, tags: list}")
	reference := table.Reference{Table: "items", Columns: []string{"parent"}, Parent: items}
	tx.executeSQL("ALTER TABLE items ADD PRIMARY KEY (id), DROP _updated_at, ADD CONSTRAINT mine FOREIGN KEY (parent) REFERENCES items",
		reference.Add(items.Ident()), "INSERT INTO items (id) VALUES (1), (2), (3)", table.Analyze(items.Ident()))

	relation := tx.inspectRelation("items")
	assertEqual(t, "Exists", relation.Exists(), true)
	assertEqual(t, "View", relation.View, false)
	assertEqual(t, "Rows", relation.Rows, 3)
	assertEqual(t, "Pages", relation.Pages, 1)
	assertEqual(t, "Bytes", relation.Bytes, 8192)
	assertEqual(t, "ForeignKeys", relation.ForeignKeys, map[string]string{reference.Constraint(): "items"})
	assertEqual(t, "Columns", relation.Columns, []table.Column{
		{Name: "id", Type: "bigint"}, {Name: "parent", Type: "bigint"}, {Name: "tags", Type: "text[]"},
		{Name: "_hash", Type: "bigint"}, {Name: "_file", Type: "bigint"}, {Name: "_line", Type: "bigint"},
	})
}

func TestInspectOwnAndInspectDerivedCheckOwnership(t *testing.T) {
	tx := beginTransaction(t)
	tx.createTable("columns: {qty: integer}")
	tx.executeSQL("CREATE TABLE totals ()", table.Mark("totals"), "CREATE TABLE mine (LIKE items INCLUDING ALL)")

	tx.assertOwned("items")
	tx.assertOwned("totals")
	_, err := table.InspectOwn(t.Context(), tx, schema, "mine")
	assertNonRetryable(t, err, "public.mine exists, but Waybill did not create it")

	for name, expected := range map[string]bool{"totals": true, "missing": false} {
		relation, err := table.InspectDerived(t.Context(), tx, schema, name)
		requireNoError(t, err)
		assertEqual(t, "Exists of "+name, relation.Exists(), expected)
	}
	_, err = table.InspectDerived(t.Context(), tx, schema, "items")
	assertNonRetryable(t, err, "public.items holds loaded rows")
}

func TestRewrittenSinceDetectsOnlyAlteredValues(t *testing.T) {
	tx := beginTransaction(t)
	tx.createTable("columns: {qty: integer}")
	tx.executeSQL("CREATE INDEX by_qty ON items (qty)", "INSERT INTO items (qty) VALUES (1)")
	before := tx.inspectRelation("items").Storage
	for statement, expected := range map[string]bool{
		"ALTER TABLE items ALTER qty TYPE bigint USING qty + 1": true,
		"CLUSTER items USING by_qty":                            false,
		"GRANT SELECT (qty) ON items TO PUBLIC":                 false,
		"DROP TABLE items; CREATE TABLE items (qty bigint)":     false,
	} {
		tx.runSubtest(statement, func(t *testing.T, tx testTransaction) {
			tx.executeSQL(statement)
			assertEqual(t, "RewrittenSince", tx.inspectRelation("items").RewrittenSince(before), expected)
		})
	}
}

func TestTriggersRecordOnlyManualEdits(t *testing.T) {
	tx := beginTransaction(t)
	tx.createTable("key: id, columns: {id: integer, qty: integer}")
	tx.executeSQL("CREATE TABLE totals (total int)", table.Mark("totals"),
		"INSERT INTO items (id, qty, _hash, _updated_at, _file, _line) VALUES (1, 3, 42, '2000-01-01', 7, 2), (2, 4, 43, '2000-01-01', 7, 3)")
	const (
		editsSQL  = "SELECT schema_name, table_name FROM waybill.edits"
		rowsSQL   = "SELECT id, qty, _hash, _updated_at = now(), _file, _line FROM items ORDER BY id"
		firstRow  = "(1,3,42,f,7,2)"
		secondRow = "(2,4,43,f,7,3)"
	)
	tx.assertRows(editsSQL)
	tx.assertRows(rowsSQL, firstRow, secondRow)
	// ENABLE ALWAYS makes a trigger fire under session_replication_role = replica, which only a superuser can set.
	tx.assertRows("SELECT tgname, tgenabled FROM pg_trigger WHERE tgrelid = 'items'::regclass ORDER BY 1", "(waybill_deletions,A)", "(waybill_edits,A)", "(waybill_source,A)")

	tx.executeSQL("SET LOCAL waybill.writing = off")
	for statement, expectedRows := range map[string][]string{
		"INSERT INTO items (id, qty, _hash, _file, _line) VALUES (3, 5, 44, 7, 4)": {firstRow, secondRow, "(3,5,,t,,)"},
		"UPDATE items SET qty = 30 WHERE id = 1":                                   {"(1,30,,t,7,)", secondRow},
		"DELETE FROM items WHERE id = 1":                                           {secondRow},
		"TRUNCATE items":                                                           nil,
	} {
		tx.runSubtest(statement, func(_ *testing.T, tx testTransaction) {
			tx.executeSQL(statement)
			tx.assertRows(editsSQL, "(public,items)")
			tx.assertRows(rowsSQL, expectedRows...)
		})
	}
	tx.runSubtest("an edit of a derived table is not recorded", func(_ *testing.T, tx testTransaction) {
		tx.executeSQL("INSERT INTO totals VALUES (1)")
		tx.assertRows(editsSQL)
	})
}
