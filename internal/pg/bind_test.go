package pg

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/waybill-etl/waybill/pipeline"
)

func TestBind(t *testing.T) {
	spec := pipeline.Spec{
		Name: "p",
		Params: []pipeline.Param{
			{Name: "n", Type: pipeline.Integer, Default: "4"},
			{Name: "big", Type: pipeline.Integer, Default: "3000000000"},
			{Name: "share", Type: pipeline.Decimal, Default: "0.50"},
			{Name: "on", Type: pipeline.Boolean, Default: "Yes"},
			{Name: "day", Type: pipeline.Date, Default: "2024-02-29"},
			{Name: "word", Type: pipeline.Text, Default: "it's"},
			{Name: "none", Type: pipeline.List},
			{Name: "codes", Type: pipeline.List, Default: `a, b"c,,d\`},
		},
	}
	values, err := spec.Values(nil)
	if err != nil {
		t.Fatal(err)
	}
	for _, test := range []struct {
		sql, expectedSQL string
		expectedArgs     []string
	}{
		{"SELECT @n, @big, @n", "SELECT ($1::int4), ($2::int8), ($1::int4)", []string{"4", "3000000000"}},
		{"SELECT @share*2, @on, @day", "SELECT ($1::numeric)*2, ($2::boolean), ($3::date)", []string{"0.5", "true", "2024-02-29"}},
		{"SELECT @word = ANY(@codes)", "SELECT ($1::text) = ANY(($2::text[]))", []string{"it's", `{"a","b\"c","d\\"}`}},
		{`SELECT '@n', "@n", $q$@n$q$, E'\'@n' /* /* @n */ @n */ + 1`, `SELECT '@n', "@n", $q$@n$q$, E'\'@n' /* /* @n */ @n */ + 1`, nil},
		{"SELECT a<@b, a @> b, a @@n", "SELECT a<@b, a @> b, a @@n", nil},
		{"SELECT 1 -- @n\n, 2; -- done", "SELECT 1 -- @n\n, 2", nil},
		{"SELECT @none", "SELECT ($1::text[])", []string{"{}"}},
	} {
		expected := Query{SQL: test.expectedSQL, Args: test.expectedArgs}
		if diff := cmp.Diff(expected, Bind(test.sql, spec.Params, values)); diff != "" {
			t.Errorf("Bind(%q) (-expected +actual):\n%s", test.sql, diff)
		}
	}
}
