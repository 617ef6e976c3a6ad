package table_test

import (
	"testing"

	"github.com/waybill-etl/waybill/internal/table"
)

// evolveTable calls Evolve on the existing table "items", which was created from before.
func (tx testTransaction) evolveTable(before table.Table, settings string) ([]string, error) {
	tx.t.Helper()
	after := parseTable(tx.t, settings)
	return after.Evolve(after.Name, tx.inspectRelation(after.Name), after.Shape(), before.Table)
}

func TestEvolveWidensAColumnAndKeepsItsValues(t *testing.T) {
	tx := beginTransaction(t)
	for _, c := range []struct{ from, to, value, expected string }{
		{"integer", "decimal", "9007199254740993", "(numeric,9007199254740993)"},
		{"integer", "text", "7", "(text,7)"},
		{"decimal", "text", "1.50", "(text,1.50)"},
		{"float", "text", "0.25", "(text,0.25)"},
		{"boolean", "text", "true", "(text,true)"},
		{"date", "timestamp", "2024-02-29", `("timestamp without time zone","2024-02-29 00:00:00")`},
		{"date", "timestamptz", "2024-02-29", `("timestamp with time zone","2024-02-29 00:00:00+00")`},
		{"date", "text", "2024-02-29", "(text,2024-02-29)"},
		{"timestamp", "timestamptz", "2024-02-29 10:30", `("timestamp with time zone","2024-02-29 10:30:00+00")`},
		{"timestamp", "text", "2024-02-29 10:30", `(text,"2024-02-29 10:30:00")`},
	} {
		tx.runSubtest(c.from+" to "+c.to, func(t *testing.T, tx testTransaction) {
			before := tx.createTable("key: id, columns: {id: integer, v: " + c.from + "}")
			tx.executeSQL("INSERT INTO items (id, v) VALUES (1, '" + c.value + "')")
			statements, err := tx.evolveTable(before, "key: id, columns: {id: integer, v: "+c.to+"}")
			requireNoError(t, err)
			tx.executeSQL(statements...)
			tx.assertRows("SELECT pg_typeof(v), v FROM items", c.expected)
		})
	}
}

func TestEvolveAcceptsLosslessChanges(t *testing.T) {
	tx := beginTransaction(t)
	const twice = "twice: {type: decimal, sql: 2 * qty}"
	for _, c := range []struct{ name, manualSQL, after, expected string }{
		{
			name: "new column", after: "columns: {id: integer, qty: integer, note: text, " + twice + "}",
			expected: `{"id": 1, "qty": 3, "note": null, "_hash": 42, "twice": 6}`,
		},
		{
			name: "new computed column", after: "columns: {id: integer, qty: integer, next: {type: integer, sql: qty + 1}, " + twice + "}",
			expected: `{"id": 1, "qty": 3, "next": 4, "_hash": 42, "twice": 6}`,
		},
		{
			name: "changed expression", after: "columns: {id: integer, qty: integer, twice: {type: decimal, sql: 20 * qty}}",
			expected: `{"id": 1, "qty": 3, "_hash": 42, "twice": 60}`,
		},
		{
			name: "removed computed column", after: "columns: {id: integer, qty: integer}",
			expected: `{"id": 1, "qty": 3, "_hash": 42}`,
		},
		{
			name: "widened input of a computed column", after: "columns: {id: integer, qty: decimal, " + twice + "}",
			expected: `{"id": 1, "qty": 3, "_hash": 42, "twice": 6}`,
		},
		{
			name: "new complete_for", after: "complete_for: qty, columns: {id: integer, qty: integer, " + twice + "}",
			expected: `{"id": 1, "qty": 3, "_hash": 42, "twice": 6, "removed_at": null}`,
		},
		{
			name: "column added by a user", manualSQL: "ALTER TABLE items ADD mine int DEFAULT 9", after: "columns: {id: integer, qty: integer, " + twice + "}",
			expected: `{"id": 1, "qty": 3, "mine": 9, "_hash": 42, "twice": 6}`,
		},
		{
			name: "column dropped by a user resets the hash", manualSQL: "ALTER TABLE items DROP qty CASCADE", after: "columns: {id: integer}",
			expected: `{"id": 1, "_hash": null}`,
		},
	} {
		tx.runSubtest(c.name, func(t *testing.T, tx testTransaction) {
			before := tx.createTable("key: id, columns: {id: integer, qty: integer, " + twice + "}")
			tx.executeSQL("INSERT INTO items (id, qty, _hash) VALUES (1, 3, 42)", c.manualSQL)
			statements, err := tx.evolveTable(before, "key: id, "+c.after)
			requireNoError(t, err)
			tx.executeSQL(statements...)
			var row string
			requireNoError(t, tx.QueryRow(t.Context(), "SELECT (to_jsonb(items) - '{_file,_line,_updated_at}'::text[])::text FROM items").Scan(&row))
			assertEqual(t, "row", row, c.expected)
		})
	}
}

func TestEvolveReturnsNoStatementsForTheSameDefinition(t *testing.T) {
	tx := beginTransaction(t)
	const settings = `key: a, complete_for: b, columns: {a: text, b: integer, c: decimal, d: float, e: boolean, f: date,
  g: timestamp, h: timestamptz, i: interval, j: list, k: {type: integer, sql: b + 1}}`
	statements, err := tx.evolveTable(tx.createTable(settings), settings)
	requireNoError(t, err)
	assertEqual(t, "statements", statements, nil)
}

func TestEvolveRefusesChangesThatLoseData(t *testing.T) {
	tx := beginTransaction(t)
	const columns = "columns: {id: integer, site: integer, qty: decimal}"
	const keyed = "key: id, " + columns
	for _, c := range []struct{ name, before, after, expectedError string }{
		{"narrowed column", keyed, "key: id, columns: {id: integer, site: integer, qty: integer}", "column qty is numeric, and making it bigint"},
		{"decimal to float", keyed, "key: id, columns: {id: integer, site: integer, qty: float}", "column qty is numeric, and making it double precision"},
		{"widened key", keyed, "key: id, columns: {id: text, site: integer, qty: decimal}", "column id is bigint, and making it text"},
		{"widened group", "complete_for: site, " + keyed, "key: id, complete_for: site, columns: {id: integer, site: text, qty: decimal}", "column site is bigint, and making it text"},
		{"removed column", keyed, "key: id, columns: {id: integer, site: integer}", "column qty is no longer read"},
		{"loaded column becomes computed", keyed, "key: id, columns: {id: integer, site: integer, qty: {type: decimal, sql: id}}", "column qty is no longer read"},
		{"changed key", keyed, "key: [id, site], " + columns, "key was [id] and is now [id site]"},
		{
			"changed key template", `key: k, columns: {a: text, b: text, k: {type: text, template: "{a}-{b}"}}`,
			`key: k, columns: {a: text, b: text, k: {type: text, template: "{a}_{b}"}}`, "key column k changed its template or upper setting",
		},
		{"key becomes upper case", "key: k, columns: {k: text}", "key: k, columns: {k: {type: text, upper: true}}", "key column k changed its template or upper setting"},
		{"upsert to replace", keyed, "mode: replace, " + keyed, "replace mode would delete"},
		{"renamed hash column", keyed, "bookkeeping: {hash: digest}, " + keyed, "bookkeeping columns have changed"},
		{"removed complete_for", "complete_for: site, " + keyed, keyed, "bookkeeping columns have changed"},
	} {
		tx.runSubtest(c.name, func(t *testing.T, tx testTransaction) {
			statements, err := tx.evolveTable(tx.createTable(c.before), c.after)
			assertNonRetryable(t, err, c.expectedError)
			assertNonRetryable(t, err, "public.items")
			assertEqual(t, "statements", statements, nil)
		})
	}
}
