package pg

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/waybill-etl/waybill/internal/sqlscan"
	"github.com/waybill-etl/waybill/pipeline"
)

// Bind turns each declared @name in the SQL of a built Spec into a typed
// placeholder with its argument. It drops a final semicolon or comment, so the
// query can be embedded in a larger statement.
func Bind(sql string, params []pipeline.Param, values pipeline.Values) Query {
	tokens, err := sqlscan.Tokenize(sql)
	if err != nil || len(tokens) == 0 {
		return Query{SQL: sql}
	}
	var bound strings.Builder
	var names, args []string
	offset := 0
	for _, token := range tokens {
		index := slices.IndexFunc(params, func(param pipeline.Param) bool { return param.Name == token.Text })
		if token.Kind != sqlscan.Parameter || index < 0 {
			continue
		}
		sqlType, arg := encodeArgument(params[index].Type, values[token.Text])
		if !slices.Contains(names, token.Text) {
			names, args = append(names, token.Text), append(args, arg)
		}
		fmt.Fprintf(&bound, "%s($%d::%s)", sql[offset:token.Start], slices.Index(names, token.Text)+1, sqlType)
		offset = token.End
	}
	return Query{SQL: bound.String() + sql[offset:tokens[len(tokens)-1].End], Args: args}
}

var arrayItemEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`, `,`, `","`)

// encodeArgument converts a parameter's canonical value to PostgreSQL's text form.
func encodeArgument(paramType pipeline.Type, value string) (sqlType, arg string) {
	switch paramType {
	case pipeline.Integer:
		// Functions such as left() and round() take an int4, and refuse an int8.
		if _, err := strconv.ParseInt(value, 10, 32); err == nil {
			return "int4", value
		}
		return "int8", value
	case pipeline.Decimal:
		return "numeric", value
	case pipeline.List:
		if value == "" {
			return "text[]", "{}"
		}
		return "text[]", `{"` + arrayItemEscaper.Replace(value) + `"}`
	default:
		return string(paramType), value
	}
}
