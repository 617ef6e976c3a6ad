package pipeline

// Column is one column of a loaded table. It is read from the source unless it
// has a Template or SQL.
type Column struct {
	Name string `json:"name"`
	Type Type   `json:"type"`
	// From lists the headers that it may have, besides its name.
	From []string `json:"from,omitempty"`
	// Format describes values that are not read without it: a date pattern, or a name such as "percent".
	Format string `json:"format,omitempty"`
	// Validate holds rules in the tag syntax of go-playground/validator.
	Validate string `json:"validate,omitempty"`
	Upper    bool   `json:"upper,omitempty"`
	// Nulls are cell values that mean blank in this column.
	Nulls []string `json:"nulls,omitempty"`
	// Map replaces cell values, in any letter case, before they are parsed. Other values stay as they are.
	Map map[string]string `json:"map,omitempty"`
	// Strip are units and currency codes that are removed from the start or end of a cell.
	Strip []string `json:"strip,omitempty"`
	// Default is the value of a blank cell, and of every row in a file that lacks the column.
	Default string `json:"default,omitempty"`
	// Template builds a text from columns that are read, as in "{order}-{line}".
	Template string `json:"template,omitempty"`
	// SQL computes the column from the others in its row.
	SQL string `json:"sql,omitempty"`

	// flaw is what Columns found wrong with the struct field, for Build to report.
	flaw string
}

// Type is the type of a column or parameter.
type Type string

// The types. Integer has 64 bits, Decimal is exact, and List is an array of text.
const (
	Text        Type = "text"
	Integer     Type = "integer"
	Decimal     Type = "decimal"
	Float       Type = "float"
	Boolean     Type = "boolean"
	Date        Type = "date"
	Timestamp   Type = "timestamp"
	TimestampTZ Type = "timestamptz"
	Interval    Type = "interval"
	List        Type = "list"
)

// Inputs returns the columns that are read from the source.
func (t *Table) Inputs() []Column {
	return t.columnsWhere(func(c Column) bool { return c.SQL == "" && c.Template == "" })
}

// Written returns the columns that Waybill writes: all that SQL does not compute.
func (t *Table) Written() []Column {
	return t.columnsWhere(func(c Column) bool { return c.SQL == "" })
}

// Column finds a column by name.
func (t *Table) Column(name string) (Column, bool) {
	for _, column := range t.Columns {
		if column.Name == name {
			return column, true
		}
	}
	return Column{}, false
}

func (t *Table) columnsWhere(keep func(Column) bool) []Column {
	var columns []Column
	for _, column := range t.Columns {
		if keep(column) {
			columns = append(columns, column)
		}
	}
	return columns
}
