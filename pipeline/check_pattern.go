package pipeline

import (
	"slices"
	"strings"

	"github.com/waybill-etl/waybill/internal/pattern"
	"github.com/waybill-etl/waybill/internal/suggest"
)

var asOfTypes = []Type{Date, Timestamp, TimestampTZ, Text}

// checkPatterns checks the table's patterns, and that their placeholders leave a column to read from cells.
func (c *checker) checkPatterns(t *Table) {
	at := tablePath(t.Name)
	var filled []string
	for i, text := range t.Files {
		filled = append(filled, c.checkPlaceholders(t, at.to("files").index(i), text)...)
	}
	if t.Sheet != "" {
		filled = append(filled, c.checkPlaceholders(t, at.to("sheet"), t.Sheet)...)
	}
	for _, layout := range t.Layouts {
		for i, text := range layout.Files {
			filled = append(filled, c.checkPlaceholders(t, at.to("layouts", layout.Name, "files").index(i), text)...)
		}
	}
	for i, text := range t.Exclude {
		if p := c.compilePattern(at.to("exclude").index(i), text); p != nil && len(p.ListColumns()) > 0 {
			c.add(at.to("exclude").index(i), "an excluded file fills no column; write * for {%s}", p.ListColumns()[0])
		}
	}
	if strings.Contains(t.ReadyMarker, "/") {
		c.add(at.to("ready_marker"), `%q has a directory, but a marker is in its data file's directory; write a name such as "*.done"`, t.ReadyMarker)
	} else if t.ReadyMarker != "" {
		c.compilePattern(at.to("ready_marker"), t.ReadyMarker)
	}

	if column, found := t.Column(AsOf); found && slices.Contains(filled, AsOf) {
		c.checkInput(t, at.to("columns", AsOf), AsOf)
		if !slices.Contains(asOfTypes, column.Type) {
			c.add(at.to("columns", AsOf, "type"), "as_of receives the delivery's date, so its type must be date, timestamp, timestamptz or text, not %s", column.Type)
		}
	}
	if inputs := t.Inputs(); len(inputs) == 0 {
		c.add(at.to("columns"), "a table needs at least one column that is read from its source")
	} else if !slices.ContainsFunc(inputs, func(column Column) bool { return !slices.Contains(filled, column.Name) }) {
		c.add(at.to("columns"), "placeholders fill every column; a table needs at least one that is read from cells")
	}
}

// checkPlaceholders returns the names of the pattern's placeholders, including as_of.
func (c *checker) checkPlaceholders(t *Table, at path, text string) []string {
	p := c.compilePattern(at, text)
	if p == nil {
		return nil
	}
	names := p.ListColumns()
	for _, name := range names {
		if _, found := t.Column(name); found {
			c.checkInput(t, at, name)
			continue
		}
		candidates := append(each(t.Inputs(), func(column Column) string { return column.Name }), AsOf)
		remedy := suggest.FormatHint(name, candidates)
		if remedy == "" {
			remedy = `; add the column, or write \{ and \} for the characters`
		}
		c.add(at, "the placeholder {%s} names no column of %s%s", name, t.Name, remedy)
	}
	if p.HasDate() {
		names = append(names, AsOf)
	}
	return names
}

// compilePattern returns nil after adding a problem.
func (c *checker) compilePattern(at path, text string) *pattern.Pattern {
	p, err := pattern.Compile(text)
	if err != nil {
		c.add(at, "%q is not a valid pattern: %v", text, err)
	}
	return p
}
