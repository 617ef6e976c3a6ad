package load_test

import (
	"strings"
	"testing"
)

func TestAdditiveTablesFollowTheirSource(t *testing.T) {
	additive := func(query string) string {
		return "t: {mode: replace, columns: {k: text, n: integer}}}\nderived: {parts: {internal: true, additive_over: t, sql: '" + query + "'}"
	}
	keyed := func(tables string) string { return strings.Replace(tables, "mode: replace", "key: k", 1) }
	const (
		query = "SELECT k, sum(n) AS n FROM t GROUP BY k"
		parts = "SELECT concat(k, n) FROM parts"
	)
	a, b, c, e := "1: k,n a,1 b,1", "2: k,n a,2", "3: k,n a,4 b,4", "4: k,n a,8"
	runScripts(t, map[string][]scriptStep{
		"new files are appended until the table has doubled": {
			{tables: additive(query), files: []string{a}},
			{files: []string{a, b}, query: parts, expected: "a1 a2 b1"},
			{files: []string{a, b}, query: parts, expected: "a1 a2 b1"},
			{files: []string{a, b, c}, query: parts, expected: "a1 a2 a4 b1 b4"},
			{files: []string{a, b, c, e}, query: parts, expected: "a15 b5"},
		},
		"a file that goes has it computed whole": {
			{tables: additive(query), files: []string{a, b}},
			{files: []string{a, c}, query: parts, expected: "a5 b5"},
		},
		"so does a revert, and an accepted file is appended": {
			{tables: strings.Replace(additive(query), "replace", "append", 1), files: []string{a, b, c}},
			{revert: "2", query: parts, expected: "a5 b5"},
			{accept: "2", query: parts, expected: "a2 a5 b5"},
		},
		"so does another query": {
			{tables: additive(query), files: []string{a}},
			{tables: additive(strings.Replace(query, "sum(n)", "sum(2 * n)", 1)), files: []string{a, b}, query: parts, expected: "a6 b2"},
		},
		"so does an edit of it": {
			{tables: additive(query), files: []string{a}},
			{sql: "UPDATE parts SET n = 9", files: []string{a, b}, query: parts, expected: "a3 b1"},
			{files: []string{a, b, e}, query: parts, expected: "a3 a8 b1"},
		},
		"so does a run in which it was not additive": {
			{tables: additive(query), files: []string{a}},
			{tables: strings.Replace(additive(query), "additive_over: t, ", "", 1), files: []string{a, b}},
			{tables: additive(query), files: []string{a, b}, query: parts, expected: "a3 b1"},
		},
		"a hand edit that the sender confirms counts once": {
			{tables: keyed(additive(query)), files: []string{a}},
			{sql: "UPDATE t SET n = 5 WHERE k = 'b'", files: []string{"2: k,n c,1"}},
			{files: []string{"3: k,n b,5"}, query: parts, expected: "a1 b5 c1"},
		},
		"a query that leans on the key is never split": {
			{tables: keyed(additive("SELECT k, n FROM t GROUP BY k")), files: []string{a}},
			{files: []string{"2: k,n c,1"}, query: parts, expected: "a1 b1 c1"},
		},
		"a query that names the schema is never split": {
			{tables: additive(strings.Replace(query, "FROM t", "FROM a_query_that_names_the_schema_is_never_split.t", 1)), files: []string{a}},
			{files: []string{a, b}, query: parts, expected: "a3 b1"},
		},
	})
}
