package derive_test

import (
	"testing"

	"github.com/waybill-etl/waybill/internal/dag"
	"github.com/waybill-etl/waybill/internal/derive"
)

func TestDerivedTableIsReusedOnlyIfNothingCanHaveChanged(t *testing.T) {
	t.Parallel()
	f := newFixture(t, `CREATE TABLE source (n integer, m integer, label text); INSERT INTO source VALUES (1, 10, '2026-01-01'), (2, 20, '2026-01-02');
		CREATE VIEW inner_view AS SELECT n FROM source; CREATE VIEW outer_view AS TABLE inner_view;
		CREATE SCHEMA other; CREATE TABLE other.source AS TABLE source;
		CREATE FUNCTION own() RETURNS integer IMMUTABLE RETURN 1`)
	const throughViews = "SELECT sum(n) + @p AS total FROM outer_view"
	for _, c := range []struct {
		sql, query, parameter string
		isReused              bool
	}{
		{"", throughViews, "1", false},
		{"", throughViews, "1", true},
		{"VACUUM FREEZE source", throughViews, "1", true},
		{"", throughViews, "2", false},
		{"UPDATE source SET n = 3 WHERE n = 2", throughViews, "2", false},
		{"DELETE FROM source WHERE n = 1", throughViews, "2", false},
		{"CREATE OR REPLACE VIEW inner_view AS SELECT m AS n FROM source", throughViews, "2", false},
		{"UPDATE result SET total = 0", throughViews, "2", false},
		{"DROP TABLE result", throughViews, "2", false},
		{"", throughViews, "2", true},
	} {
		f.executeSQL(c.sql)
		refreshed, err := f.runStep("params: {p: {type: integer, default: "+c.parameter+"}}\nderived: {result: \""+c.query+"\"}", dag.Aggregate, "result", derive.Aggregate)
		f.requireNoError(err)
		f.assertEqual("result after "+c.sql, refreshed, derive.Refreshed{Rows: 1, Changed: !c.isReused, IsReused: c.isReused})
	}
	f.assertRows("TABLE result", "(22)")

	for query, expected := range map[string]bool{
		"SELECT to_char(date_trunc('month', date '2026-01-05'), 'YYYY') || n AS a, rank() OVER (ORDER BY n) FROM source": true,
		"SELECT now() AS a": false, "SELECT current_date AS a": false, "SELECT random() AS a": false, "SELECT 'now'::timestamptz AS a": false,
		"SELECT label::date FROM source": false, "SELECT own() AS a": false, "TABLE other.source": false, "SELECT count(*) FROM waybill.runs": false,
		"SELECT n FROM source TABLESAMPLE bernoulli (50)": false, "SELECT n FROM source WHERE EXISTS (SELECT FROM other.source)": false,
	} {
		var refreshed derive.Refreshed
		for range 2 {
			var err error
			refreshed, err = f.runStep("derived: {result: \""+query+"\"}", dag.Aggregate, "result", derive.Aggregate)
			f.requireNoError(err)
		}
		f.assertEqual("reuse of "+query, refreshed.IsReused, expected)
	}
}
