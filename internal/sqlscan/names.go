package sqlscan

import "slices"

var (
	// These functions take FROM before an argument, as in extract(hour FROM sold_at).
	functionsWithFrom = []string{"extract", "overlay", "substring", "trim"}
	endsFromClause    = []string{"select", "values", "where", "group", "having", "window", "order", "limit", "union", "intersect", "except"}
)

// ListTablesRead lists the names that stand where a query takes a table: after
// FROM, JOIN, TABLE or a comma of a FROM list. It leaves out the query's own
// WITH names, and the tables of other schemas than the given one.
func ListTablesRead(sql, schema string) []string {
	tokens, _ := Tokenize(sql) // pipeline.Build reports SQL that does not scan
	tokenAt := func(i int) Token {
		if i < 0 || i >= len(tokens) {
			return Token{}
		}
		return tokens[i]
	}
	type parentheses struct{ inFrom, inFunction bool }
	var tables, cteNames []string
	open, tableNext := []parentheses{{}}, false
	for i, token := range tokens {
		inner, expectsTable := &open[len(open)-1], tableNext
		tableNext = false
		switch {
		case token.Is("(") || token.Is("["):
			open = append(open, parentheses{inFrom: expectsTable, inFunction: slices.ContainsFunc(functionsWithFrom, tokenAt(i-1).Is)})
			tableNext = expectsTable
		case token.Is(")") || token.Is("]"):
			open = open[:max(1, len(open)-1)]
		case token.Is("from") && !inner.inFunction && !tokenAt(i-1).Is("distinct"), token.Is("join"), token.Is("table"):
			inner.inFrom, tableNext = true, true
		case token.Is(","), token.Is("only"):
			tableNext = inner.inFrom
		case slices.ContainsFunc(endsFromClause, token.Is), token.Is("with") && expectsTable:
			inner.inFrom = false
		case token.Is("."):
			tableNext = expectsTable
		case !token.isName():
		case tokenAt(i + 1).Is("."):
			tableNext = expectsTable && token.Text == schema
		case expectsTable && !tokenAt(i+1).Is("("):
			tables = append(tables, token.Text)
		case tokenAt(i+1).Is("as") && (tokenAt(i+2).Is("(") || tokenAt(i+2).Is("materialized") || tokenAt(i+2).Is("not")),
			tokenAt(i - 1).Is("with"), tokenAt(i - 1).Is("recursive"):
			cteNames = append(cteNames, token.Text)
		}
	}
	return slices.DeleteFunc(tables, func(name string) bool { return slices.Contains(cteNames, name) })
}

// ListIdentifiers lists every identifier of a query, whatever it stands for.
func ListIdentifiers(sql string) []string {
	tokens, _ := Tokenize(sql) // pipeline.Build reports SQL that does not scan
	var names []string
	for _, token := range tokens {
		if token.isName() {
			names = append(names, token.Text)
		}
	}
	return names
}
