package sqlscan

import (
	"slices"
	"strings"
	"testing"
)

func TestListTablesRead(t *testing.T) {
	for sql, expected := range map[string]string{
		`SELECT x FROM A, "B" b JOIN c USING (x), LATERAL (SELECT y, z FROM d) e`: "a B c d",
		`WITH a AS (TABLE b), c AS MATERIALIZED (SELECT 1) SELECT * FROM a, c`:    "b",
		`SELECT extract(hour FROM at), x IS DISTINCT FROM y FROM a ORDER BY x, y`: "a",
		`SELECT * FROM own.a, other.b, unnest(c), (d CROSS JOIN ONLY e)`:          "a d e",
		`SELECT 'FROM a' -- FROM b`: "",
	} {
		if actual := strings.Join(ListTablesRead(sql, "own"), " "); actual != expected {
			t.Errorf("%s reads %q, expected %q", sql, actual, expected)
		}
	}
}

// FuzzTokenize checks what Bind relies on: tokens are in order, and SQL that is
// cut after its last token scans the same inside parentheses.
func FuzzTokenize(f *testing.F) {
	for _, sql := range []string{
		"SELECT @a, 'it''s', E'\\'', \"q\"\"\" FROM t; -- end", "SELECT $x$ ; $$ $x$ /* a /* b */ c */ @@ é", "'open", "/* open", "$$", ";;",
	} {
		f.Add(sql)
	}
	f.Fuzz(func(t *testing.T, sql string) {
		ListTablesRead(sql, "own")
		tokens, err := Tokenize(sql)
		if err != nil || len(tokens) == 0 {
			return
		}
		end := 0
		for _, token := range tokens {
			if token.Start < end || token.End <= token.Start || token.End > len(sql) {
				t.Fatalf("%+v is out of order or out of range", token)
			}
			end = token.End
		}
		wrapped, err := Tokenize("(" + sql[:end] + ")")
		same := func(a, b Token) bool { return a.Kind == b.Kind && a.Text == b.Text }
		if err != nil || len(wrapped) < 2 || !slices.EqualFunc(wrapped[1:len(wrapped)-1], tokens, same) {
			t.Fatalf("in parentheses, %+v became %+v, %v", tokens, wrapped, err)
		}
	})
}
