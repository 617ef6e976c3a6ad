package pg

import (
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"
)

// MaxIdentifierBytes is the most bytes of a name that PostgreSQL keeps.
const MaxIdentifierBytes = 63

// Ident quotes a name, or the parts of a qualified one.
func Ident(parts ...string) string {
	return pgx.Identifier(parts).Sanitize()
}

// Literal quotes text for the statements that take no parameters.
func Literal(text string) string {
	return "'" + strings.ReplaceAll(text, "'", "''") + "'"
}

// IDArray is a bigint[] literal, for the statements that take no parameters.
func IDArray(ids []int64) string {
	text := []byte("'{")
	for i, id := range ids {
		if i > 0 {
			text = append(text, ',')
		}
		text = strconv.AppendInt(text, id, 10)
	}
	return string(text) + "}'::bigint[]"
}

// Columns are column names, which it spells out as the parts of a statement.
type Columns []string

// Has reports whether a name is among the columns.
func (c Columns) Has(name string) bool { return slices.Contains(c, name) }

// List is "a, b".
func (c Columns) List() string { return c.Each("?", ", ") }

// Of is "alias.a, alias.b".
func (c Columns) Of(alias string) string { return c.Each(alias+".?", ", ") }

// Equal is "left.a = right.a AND left.b = right.b".
func (c Columns) Equal(left, right string) string {
	return c.Each(left+".? = "+right+".?", " AND ")
}

// Each writes pattern once for each column, with its name in place of "?".
func (c Columns) Each(pattern, separator string) string {
	parts := make([]string, len(c))
	for i, name := range c {
		parts[i] = strings.ReplaceAll(pattern, "?", Ident(name))
	}
	return strings.Join(parts, separator)
}

// Digest is an aggregate that is equal for equal sets of rows, in any order.
// It hashes their text, since PostgreSQL's hash of a number ignores its sign.
func Digest(row string) string {
	return "count(*) || ':' || coalesce(sum(hashtextextended(" + row + `::text COLLATE "C", 0)), 0)`
}

// SanitizeText makes any bytes fit for a text column, which refuses NUL and invalid UTF-8.
func SanitizeText(text string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\u2400")
}
