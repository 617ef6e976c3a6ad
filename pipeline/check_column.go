package pipeline

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/waybill-etl/waybill/internal/format"
	"github.com/waybill-etl/waybill/internal/rule"
	"github.com/waybill-etl/waybill/internal/suggest"
)

var (
	columnTypes        = []Type{Text, Integer, Decimal, Float, Boolean, Date, Timestamp, TimestampTZ, Interval, List}
	placeholderPattern = regexp.MustCompile(`\{([^{}]*)\}`)
	// typeNames are what SQL and other tools call the types, and worth a hint.
	typeNames = map[Type]Type{
		"string": Text, "varchar": Text, "bigint": Integer, "numeric": Decimal, "number": Decimal, "money": Decimal,
		"double": Float, "real": Float, "datetime": Timestamp, "duration": Interval, "array": List, "text[]": List,
	}
)

// checkColumn takes the types of the table's written columns by name, and leaves that map as it is.
func (c *checker) checkColumn(t *Table, column Column, types map[string]string) {
	at := tablePath(t.Name).to("columns", column.Name)
	if meant, known := typeNames[column.Type]; known {
		c.add(at.to("type"), "%q is not a type; did you mean %q?", column.Type, meant)
		return
	}
	if !oneOf(c, at.to("type"), "type", column.Type, columnTypes) {
		return
	}
	readsCell := len(column.From)+len(column.Nulls)+len(column.Map)+len(column.Strip) > 0 || column.Format+column.Default != "" || column.Upper
	switch {
	case column.SQL != "":
		if readsCell || column.Validate != "" || column.Template != "" {
			c.add(at, "a column computed by sql takes only a type")
		}
		c.checkFragment(at.to("sql"), column.SQL, "a computed column")
		return
	case column.Template != "":
		if readsCell || column.Type != Text {
			c.add(at, "a column built from a template has the type text, and takes no from, format, nulls, upper, map, strip or default")
		}
		c.checkTemplate(t, at.to("template"), column.Template)
	case column.Upper && column.Type != Text && column.Type != List:
		c.add(at.to("upper"), "only text and lists can be upper-cased")
	}
	c.checkCellSettings(at, column)
	// A rule can refer only to other columns.
	delete(types, column.Name)
	if err := rule.Probe(column.Validate, string(column.Type), types); err != nil {
		c.add(at.to("validate"), "%v", err)
	}
	types[column.Name] = string(column.Type)
}

// checkCellSettings checks the settings that a layout can override.
func (c *checker) checkCellSettings(at path, column Column) {
	if err := format.Probe(column.Format, string(column.Type)); err != nil {
		c.add(at.to("format"), "%v", err)
	}
	c.checkLiteral(at.to("default"), column.Type, column.Default)
	keysByFolded := map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(column.Map)) {
		folded := strings.ToLower(strings.TrimSpace(key))
		if other, found := keysByFolded[folded]; found && column.Map[other] != column.Map[key] {
			c.add(at.to("map", key), "%q and %q are the same value in another letter case, but map to different values", other, key)
		} else if folded == "" {
			c.add(at.to("map"), "a blank cell cannot be mapped; use default")
		}
		keysByFolded[folded] = key
		c.checkLiteral(at.to("map", key), column.Type, column.Map[key])
	}
	for i, unit := range column.Strip {
		if strings.TrimSpace(unit) == "" {
			c.add(at.to("strip").index(i), "is blank")
		}
	}
}

// checkLiteral checks a value that the definition gives to a column. No sender's convention applies to it.
func (c *checker) checkLiteral(at path, columnType Type, text string) {
	if columnType == Float {
		columnType = Decimal
	}
	if _, err := canonical(columnType, text); err != nil && text != "" {
		c.add(at, "%q %v", text, err)
	}
}

func (c *checker) checkTemplate(t *Table, at path, template string) {
	placeholders := placeholderPattern.FindAllStringSubmatch(template, -1)
	if len(placeholders) == 0 || strings.ContainsAny(placeholderPattern.ReplaceAllString(template, ""), "{}") {
		c.add(at, `must name columns in braces, as in "{order}-{line}"`)
	}
	for _, placeholder := range placeholders {
		c.checkInput(t, at, placeholder[1])
		if column, _ := t.Column(placeholder[1]); column.Type == List {
			c.add(at, "%s is a list, which a template cannot hold", column.Name)
		}
	}
}

// checkInput checks that name is a column that is read from the source.
func (c *checker) checkInput(t *Table, at path, name string) {
	if column, found := c.findColumn(t, at, name); found && column.SQL+column.Template != "" {
		c.add(at, "%s is computed, and this takes a column that is read from the source", name)
	}
}

// checkKeyColumns checks columns by which rows are matched before they are written.
func (c *checker) checkKeyColumns(t *Table, at path, names []string) {
	for i, name := range names {
		switch column, found := c.findColumn(t, at.index(i), name); {
		case !found:
		case column.SQL != "":
			c.add(at.index(i), "rows cannot be matched by %s, which sql computes; a template would do", name)
		case column.Type == List:
			c.add(at.index(i), "rows cannot be matched by %s, which is a list", name)
		case slices.Contains(names[:i], name):
			c.add(at.index(i), "%q is there twice", name)
		}
	}
}

func (c *checker) findColumn(t *Table, at path, name string) (Column, bool) {
	column, found := t.Column(name)
	if !found {
		names := each(t.Columns, func(c Column) string { return c.Name })
		c.add(at, "%s has no column %q%s", t.Name, name, suggest.FormatHint(name, names))
	}
	return column, found
}
