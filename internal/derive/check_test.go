package derive_test

import (
	"testing"

	"github.com/waybill-etl/waybill/internal/derive"
)

func TestCheckReportsEachInvalidQueryOnce(t *testing.T) {
	const stock = "tables: {stock: {key: sku, rejects_view: stock_log, columns: {sku: text, qty: integer}}}\n"
	database := newFixture(t, createSalesSQL)
	for _, c := range []struct {
		name, definition string
		expected         []string
	}{
		{name: "valid", definition: stock + `params: {min_qty: {type: integer, default: 1}}
checks: {positive: SELECT FROM stock WHERE qty < @min_qty}
derived:
  totals: {sql: "SELECT sku, qty, site FROM stock JOIN sales USING (qty)", order_by: site}
  failures: SELECT sku, error_log FROM stock_log
  not_executed: SELECT 1 / (qty - 5) AS ratio FROM sales
baskets: {sql: "SELECT site, sku FROM totals", min_support: 0.1, min_confidence: 0.5}
exports: {lift.csv: SELECT lift FROM rules}
report: {Itemsets: SELECT items FROM itemsets}`},
		{name: "history", definition: stock + `derived:
  versions: SELECT sku, qty, valid_from, valid_to, _file, _line FROM stock_history
  changes: SELECT sku, b.qty - a.qty AS change FROM stock_as_of('2026-01-01') a JOIN "stock_as_of" (now()) b USING (sku)`},
		{
			"renamed history", "tables: {stock: {key: sku, history: {name: log}, columns: {sku: text}}}\nderived: {a: TABLE log, b: SELECT qty FROM stock_as_of(now()), c: TABLE stock_history}",
			[]string{`derived table b: column "qty" does not exist`, `derived table c: relation "stock_history" does not exist`},
		},
		{
			"disabled history", "tables: {stock: {key: sku, history: false, columns: {sku: text}}}\nderived: {versions: TABLE stock_history}",
			[]string{`derived table versions: relation "stock_history" does not exist`},
		},
		{
			"computed column", "tables: {stock: {columns: {qty: integer, twice: {type: integer, sql: 2 * qyt}}}}\nderived: {copied: TABLE stock}",
			[]string{`table stock: column "qyt" does not exist`},
		},
		{"check", stock + "checks: {positive: SELECT FROM stock WHERE amount < 0}", []string{`check positive: column "amount" does not exist`}},
		{
			"derived table with dependents", stock + "derived: {totals: {sql: SELECT amount FROM stock, order_by: amount}, copied: TABLE totals}\nreport: {Copy: TABLE copied}",
			[]string{`derived table totals: column "amount" does not exist`},
		},
		{"order_by", stock + "derived: {totals: {sql: SELECT qty FROM stock, order_by: amount}}", []string{`order_by of totals: column "amount" does not exist`}},
		{
			"baskets", stock + "baskets: {sql: SELECT sku FROM stock, min_support: 0.1, min_confidence: 0.5}",
			[]string{"baskets for rules: the query of baskets must return two columns, the basket and the item, but returns 1"},
		},
		{
			"export and report", stock + "exports: {all.csv: TABLE missing}\nreport: {Totals: SELECT amount FROM stock}",
			[]string{`export all.csv: relation "missing" does not exist`, `report section "Totals": column "amount" does not exist`},
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := fixture{t, database.pool, database.user}
			tx, err := f.pool.Begin(t.Context())
			f.requireNoError(err)
			defer tx.Rollback(t.Context())
			problems, err := derive.Check(t.Context(), tx, new(f.parseJob(c.definition)))
			f.requireNoError(err)
			var messages []string
			for _, problem := range problems {
				messages = append(messages, problem.Error())
			}
			f.assertEqual("problems", messages, c.expected)
		})
	}
}
