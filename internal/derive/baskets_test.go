package derive_test

import (
	"testing"

	"github.com/waybill-etl/waybill/internal/dag"
	"github.com/waybill-etl/waybill/internal/derive"
)

// createPurchasesSQL has the baskets {a,b}, {a,b,c}, {a} and {c}, in interleaved rows, with a duplicate and NULLs.
const createPurchasesSQL = `CREATE TABLE purchases (receipt int, item text); INSERT INTO purchases VALUES
	(1, 'a'), (2, 'a'), (3, 'a'), (1, 'b'), (2, 'b'), (4, 'c'), (2, 'c'), (1, 'a'), (3, NULL), (NULL, 'b'), (5, NULL)`

func (f fixture) mineBaskets(settings string) (derive.Mined, error) {
	f.t.Helper()
	return f.runStep("baskets: {min_support: 0.5, min_confidence: 0.6, "+settings+"}", dag.MineBaskets, "rules", derive.MineBaskets)
}

func TestMineBasketsAcceptsItemsAndArrays(t *testing.T) {
	for name, query := range map[string]string{
		"one item per row":          "TABLE purchases",
		"one array per basket":      "SELECT receipt, array_agg(item) FROM purchases GROUP BY 1",
		"several arrays per basket": "SELECT receipt, ARRAY[item] FROM purchases",
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, createPurchasesSQL)
			mined, err := f.mineBaskets("sql: '" + query + "'")
			f.requireNoError(err)
			f.assertEqual("result", mined, derive.Mined{Baskets: 4, Itemsets: 4, Rules: 2})
			f.assertRows("SELECT items, count, support FROM itemsets ORDER BY 1", "({a},3,0.75)", `("{a,b}",2,0.5)`, "({b},2,0.5)", "({c},2,0.5)")
			f.assertRows("SELECT antecedent, consequent, count, support, round(confidence::numeric, 3), round(lift::numeric, 3) FROM rules ORDER BY 1",
				"({a},b,2,0.5,0.667,1.333)", "({b},a,2,0.5,1.000,1.333)")
		})
	}
}

func TestMineBasketsFiltersBySizeAndReplacesEarlierResults(t *testing.T) {
	f := newFixture(t, createPurchasesSQL)
	mined, err := f.mineBaskets("sql: TABLE purchases, min_size: 2, max_size: 2")
	f.requireNoError(err)
	f.assertEqual("result for baskets of 2 items", mined, derive.Mined{Baskets: 1, Itemsets: 3, Rules: 2})

	mined, err = f.mineBaskets("sql: TABLE purchases, max_size: 1")
	f.requireNoError(err)
	f.assertEqual("result for baskets of 1 item", mined, derive.Mined{Baskets: 2, Itemsets: 2})
	f.assertRows("TABLE itemsets ORDER BY 1", "({a},1,0.5)", "({c},1,0.5)")
	f.assertRows("TABLE rules")

	mined, err = f.mineBaskets("sql: TABLE purchases LIMIT 0")
	f.requireNoError(err)
	f.assertEqual("result for no baskets", mined, derive.Mined{})
	f.assertRows("TABLE itemsets")
}

func TestMineBasketsAppliesEachOption(t *testing.T) {
	f := newFixture(t, createPurchasesSQL)
	for settings, expected := range map[string][2]int{
		"min_support: 0.25":                        {7, 9},
		"min_support: 0.25, target: closed":        {4, 5},
		"min_support: 0.25, target: maximal":       {1, 3},
		"min_support: 0.25, max_length: 2":         {6, 6},
		"min_support: 0.25, min_lift: 1.5":         {7, 1},
		"min_support: 0.25, prune_redundant: true": {7, 7},
		"top: 4": {4, 2},
	} {
		mined, err := f.runStep("baskets: {sql: TABLE purchases, min_confidence: 0, "+settings+"}", dag.MineBaskets, "rules", derive.MineBaskets)
		f.requireNoError(err)
		f.assertEqual(settings, mined, derive.Mined{Baskets: 4, Itemsets: expected[0], Rules: expected[1]})
	}
}

func TestMineBasketsAddsMeasuresToAnExistingTable(t *testing.T) {
	f := newFixture(t, createPurchasesSQL)
	_, err := f.mineBaskets("sql: TABLE purchases")
	f.requireNoError(err)
	f.executeSQL(`ALTER TABLE rules DROP leverage, DROP conviction, DROP p_value;
		CREATE VIEW strong_rules AS SELECT consequent FROM rules WHERE confidence > 0.9`)
	_, err = f.mineBaskets("sql: TABLE purchases")
	f.requireNoError(err)
	f.assertRows("SELECT array_agg(attname ORDER BY attnum) FROM pg_attribute WHERE attrelid = 'rules'::regclass AND attnum > 5 AND NOT attisdropped", `("{lift,leverage,conviction,p_value}")`)
	f.assertRows("SELECT consequent, leverage, conviction, round(p_value::numeric, 9) FROM rules ORDER BY 1", "(a,0.125,Infinity,0.500000000)", "(b,0.125,1.5,0.500000000)")
	f.assertRows("TABLE strong_rules", "(a)")
}

func TestMineBasketsRefusesInvalidInput(t *testing.T) {
	f := newFixture(t, createPurchasesSQL)
	for query, expectedError := range map[string]string{
		"SELECT item FROM purchases":                       "must return two columns, the basket and the item, but returns 1",
		"SELECT receipt, 1 / (receipt - 4) FROM purchases": "division by zero",
	} {
		_, err := f.mineBaskets("sql: '" + query + "'")
		f.assertNonRetryable(err, expectedError)
	}
	f.assertRows("SELECT to_regclass('itemsets'), to_regclass('rules')", "(,)")
}
