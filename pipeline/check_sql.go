package pipeline

import (
	"slices"
	"strings"

	"github.com/waybill-etl/waybill/internal/sqlscan"
	"github.com/waybill-etl/waybill/internal/suggest"
)

var queryStarts = []string{"select", "with", "values", "table", "("}

// checkQuery checks what can be told without a database: that sql is one whole
// query, and that its parameters exist.
func (c *checker) checkQuery(at path, sql string) {
	tokens := c.checkSyntax(at, sql)
	if len(tokens) > 0 && !slices.ContainsFunc(queryStarts, tokens[0].Is) {
		c.add(at, "must be a query that starts with SELECT or WITH, not with %q", sql[tokens[0].Start:tokens[0].End])
	}
	for _, name := range c.paramsIn(sql) {
		if _, declared := c.spec.param(name); !declared {
			c.add(at, "there is no parameter %q%s", name, suggest.FormatHint(name, c.spec.paramNames()))
		}
	}
}

func (c *checker) checkAdditive(at path, derived Derived) {
	if _, loaded := c.spec.Table(derived.AdditiveOver); !loaded {
		c.add(at, "there is no loaded table %q%s", derived.AdditiveOver, suggest.FormatHint(derived.AdditiveOver, each(c.spec.Tables, func(t Table) string { return t.Name })))
		return
	}
	if !derived.Internal || derived.View {
		c.add(at, "is only for an internal table, since a group may come in several rows; sum them up in another derived table")
	}
	others := slices.DeleteFunc(append(sqlscan.ListTablesRead(derived.SQL, c.spec.Name), derived.Needs...), func(name string) bool { return name == derived.AdditiveOver })
	if len(others) > 0 {
		c.add(at, "the query may read only %s, but it also reads %s", derived.AdditiveOver, others[0])
	}
}

// checkFragment checks SQL that goes into a larger statement just as it is written.
func (c *checker) checkFragment(at path, sql, what string) {
	if tokens := c.checkSyntax(at, sql); len(tokens) > 0 && strings.TrimSpace(sql[tokens[len(tokens)-1].End:]) != "" {
		c.add(at, "%s cannot end in a semicolon or a comment", what)
	}
	c.refuseParams(at, sql, what)
}

func (c *checker) refuseParams(at path, sql, what string) {
	if names := c.paramsIn(sql); len(names) > 0 {
		c.add(at, "%s takes no parameters, but this has @%s", what, names[0])
	}
}

// checkSyntax returns the tokens of SQL that stays inside any parentheses put around it.
func (c *checker) checkSyntax(at path, sql string) []sqlscan.Token {
	tokens, err := sqlscan.Tokenize(sql)
	if err != nil {
		c.add(at, "%v", err)
		return nil
	}
	depth, fault := 0, ""
	for _, token := range tokens {
		switch {
		case token.Is("("):
			depth++
		case token.Is(")"):
			if depth--; depth < 0 {
				fault = "a ) closes nothing"
			}
		case token.Is(";"):
			fault = "has more than one statement"
		case token.Is("$"):
			fault = "write a parameter as @name, and declare it under params"
		}
	}
	switch {
	case fault != "":
		c.add(at, "%s", fault)
	case depth > 0:
		c.add(at, "a ( is never closed")
	case len(tokens) == 0:
		c.add(at, "the SQL is missing")
	case strings.Contains(sql, "\x00"):
		c.add(at, "has a NUL character")
	default:
		return tokens
	}
	return nil
}

// paramsIn lists the @names of SQL. In a<@b the operator is <@, unless b is a parameter.
func (c *checker) paramsIn(sql string) []string {
	tokens, _ := sqlscan.Tokenize(sql) // checkSyntax reports SQL that does not scan
	var names []string
	for _, token := range tokens {
		_, declared := c.spec.param(token.Text)
		if token.Kind == sqlscan.Parameter && (declared || !strings.HasSuffix(sql[:token.Start], "<")) && !slices.Contains(names, token.Text) {
			names = append(names, token.Text)
		}
	}
	return names
}
