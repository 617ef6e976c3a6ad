package pipeline

import (
	"maps"
	"slices"
	"strings"
	"time"
)

// maxHeaderRows bounds Layout.HeaderRows.
const maxHeaderRows = 10

var (
	dateOrders   = []DateOrder{DayFirst, MonthFirst}
	decimalMarks = []DecimalMark{Dot, Comma}
	languages    = []Language{"da", "de", "en", "es", "fr", "it", "nl", "no", "pl", "pt", "sv"}
)

func (c *checker) checkLayout(t *Table, layout Layout) {
	at := tablePath(t.Name).to("layouts", layout.Name)
	c.checkHeaders(t, at, layout)
	c.checkPositions(t, at, layout)
	c.checkLineSettings(at, layout)
	c.checkConstants(t, at, layout)
	c.checkOverrides(t, at.to("columns"), layout)
	for i, word := range layout.False {
		if slices.ContainsFunc(layout.True, func(other string) bool { return strings.EqualFold(other, word) }) {
			c.add(at.to("false").index(i), "%q cannot mean both true and false", word)
		}
	}
	c.checkEncoding(at.to("encoding"), layout.Encoding)
	c.checkDelta(t, at, layout)
	c.checkFreshness(at.to("freshness"), layout.Freshness)
	c.checkTimezone(at.to("timezone"), layout.Timezone)
	if layout.DateOrder != "" {
		oneOf(c, at.to("date_order"), "date order", layout.DateOrder, dateOrders)
	}
	if layout.Decimal != "" {
		oneOf(c, at.to("decimal"), "decimal mark", layout.Decimal, decimalMarks)
	}
	if layout.Language != "" {
		oneOf(c, at.to("language"), "language", layout.Language, languages)
	}
}

func (c *checker) checkTimezone(at path, name string) {
	if _, err := time.LoadLocation(name); err != nil || name == "Local" {
		c.add(at, "%q is not a time zone such as Europe/Paris", name)
	}
}

func isColumnNumber(header string) bool {
	_, ok := ParseColumnNumber(header)
	return ok
}

func (c *checker) checkHeaders(t *Table, at path, layout Layout) {
	hasNoHeader := layout.CountHeaderRows() == 0 && len(layout.Positions) == 0
	for _, name := range slices.Sorted(maps.Keys(layout.Headers)) {
		at, header := at.to("headers", name), layout.Headers[name]
		c.checkInput(t, at, name)
		switch number, isNumber := ParseColumnNumber(header); {
		case strings.TrimSpace(header) == "":
			c.add(at, `the header is empty; write a column number in quotes, as in "#3"`)
		case isNumber && number == 0:
			c.add(at, `columns are numbered from "#1"`)
		case hasNoHeader && !isNumber:
			c.add(at, `with header_rows: 0 there is no header %q; write a column number such as "#3"`, header)
		}
	}
	if hasNoHeader && len(layout.Headers) == 0 && !slices.ContainsFunc(t.Columns, func(c Column) bool { return slices.ContainsFunc(c.From, isColumnNumber) }) {
		c.add(at.to("header_rows"), `without a header, columns need numbers, as in headers: {id: "#1"}`)
	}
	if rowCount := layout.CountHeaderRows(); rowCount < 0 || rowCount > maxHeaderRows {
		c.add(at.to("header_rows"), "must be from 0 to %d", maxHeaderRows)
	}
	if layout.HeaderLine < 0 {
		c.add(at.to("header_line"), "must be 1 or more")
	}
}

func (c *checker) checkPositions(t *Table, at path, layout Layout) {
	for _, name := range slices.Sorted(maps.Keys(layout.Positions)) {
		c.checkInput(t, at.to("positions", name), name)
		if _, _, ok := ParsePosition(layout.Positions[name]); !ok {
			c.add(at.to("positions", name), "%q is not a range of characters such as 1-5; the first character is 1", layout.Positions[name])
		}
	}
	if len(layout.Positions) > 0 && (len(layout.Headers) > 0 || layout.EscapeChar != "" || layout.RecordPath != "") {
		c.add(at.to("positions"), "a fixed-width layout takes no headers, escape_char or record_path")
	}
}

func (c *checker) checkLineSettings(at path, layout Layout) {
	if escape := layout.EscapeChar; escape != "" && (len(escape) > 1 || !strings.ContainsAny(escape, `\"^~?!/'`)) {
		c.add(at.to("escape_char"), `%q is not one of the characters \ " ^ ~ ? ! / '`, escape)
	}
	if prefix := layout.CommentPrefix; prefix != "" && (strings.TrimSpace(prefix) == "" || strings.ContainsAny(prefix, "\r\n")) {
		c.add(at.to("comment_prefix"), "%q is blank or has a line break", prefix)
	}
	literal := strings.Replace(layout.Trailer, "{rows}", "", 1)
	if strings.ContainsAny(literal, "{}\r\n") || layout.Trailer != "" && strings.Trim(literal, "* ") == "" {
		c.add(at.to("trailer"), `%q must be one line with some literal text, in which * is any text and {rows} may occur once, as in "END {rows} rows"`, layout.Trailer)
	}
}

func (c *checker) checkConstants(t *Table, at path, layout Layout) {
	for _, name := range slices.Sorted(maps.Keys(layout.Constants)) {
		at := at.to("constants", name)
		c.checkInput(t, at, name)
		if layout.Headers[name]+layout.Positions[name] != "" {
			c.add(at, "%s is also read from the file; for its blank cells, use default", name)
		}
		if column, found := t.Column(name); found {
			c.checkLiteral(at, column.Type, layout.Constants[name])
		}
	}
}

func (c *checker) checkOverrides(t *Table, at path, layout Layout) {
	c.checkLabels(at, each(layout.Columns, func(o ColumnOverride) string { return o.Name }))
	for _, override := range layout.Columns {
		c.checkInput(t, at.to(override.Name), override.Name)
		if column, found := t.Column(override.Name); found && slices.Contains(columnTypes, column.Type) {
			c.checkCellSettings(at.to(override.Name), layout.OverrideColumn(Column{Name: column.Name, Type: column.Type}))
		}
	}
}
