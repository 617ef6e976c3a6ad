package pipeline

import (
	"cmp"
	"strconv"
	"strings"
)

// Layout is one sender's way to write a table.
type Layout struct {
	Name string `json:"name"`
	// Files restricts the layout to the files that match one of these patterns.
	Files []string `json:"files,omitempty"`
	// Encoding is that of text files without a byte order mark.
	Encoding string `json:"encoding,omitempty"`
	// Delta marks files that hold only changes, and so are never a complete list.
	Delta bool `json:"delta,omitempty"`
	// RemoveIf marks the records that remove their key. Its Column is a header of the file.
	RemoveIf  []Skip     `json:"remove_if,omitempty"`
	Freshness *Freshness `json:"freshness,omitempty"`

	// HeaderLine is the line or sheet row where the header starts, from 1. With 0, it is searched for.
	HeaderLine int `json:"header_line,omitempty"`
	// HeaderRows is the number of rows that are joined into the header, or 0 for none. The default is 1.
	HeaderRows *int `json:"header_rows,omitempty"`
	// Headers gives, by column name, the header that this layout uses, or a column
	// number such as "#3". Other columns go by their From and their name.
	Headers map[string]string `json:"headers,omitempty"`
	// Positions gives, by column name, the character range in a fixed-width line, such as "1-5".
	Positions map[string]string `json:"positions,omitempty"`
	// CommentPrefix starts the lines of a text file that are filtered out.
	CommentPrefix string `json:"comment_prefix,omitempty"`
	// EscapeChar precedes a quote, a separator or itself to make it literal.
	EscapeChar string `json:"escape_char,omitempty"`
	// Trailer is the mandatory last line, in which {rows} is the number of data rows and * is any text.
	Trailer string `json:"trailer,omitempty"`
	// RecordPath locates the records of a JSON or XML document, as in "order.lines".
	RecordPath string `json:"record_path,omitempty"`
	// Constants gives, by column name, the value of a column that the files do not have.
	Constants map[string]string `json:"constants,omitempty"`

	ListSeparator string `json:"list_separator,omitempty"`
	// True and False are boolean words beyond yes/no, y/n, true/false and 1/0.
	// They win over those, so N can mean new.
	True      []string    `json:"true,omitempty"`
	False     []string    `json:"false,omitempty"`
	DateOrder DateOrder   `json:"date_order,omitempty"`
	Decimal   DecimalMark `json:"decimal,omitempty"`
	// Timezone is the IANA zone of the timestamptz values that name none.
	Timezone string `json:"timezone,omitempty"`
	// Language is that of month names. English names are read in any case.
	Language Language         `json:"language,omitempty"`
	Columns  []ColumnOverride `json:"columns,omitempty"`
}

// ColumnOverride replaces, for one layout, those settings of a Column that it sets.
type ColumnOverride struct {
	Name    string            `json:"name"`
	Format  string            `json:"format,omitempty"`
	Map     map[string]string `json:"map,omitempty"`
	Strip   []string          `json:"strip,omitempty"`
	Default string            `json:"default,omitempty"`
}

// DateOrder says how to read 01/02/2024.
type DateOrder string

// The date orders.
const (
	DayFirst   DateOrder = "dmy"
	MonthFirst DateOrder = "mdy"
)

// DecimalMark says how to read 1,234.
type DecimalMark string

// The decimal marks.
const (
	Dot   DecimalMark = "dot"
	Comma DecimalMark = "comma"
)

// Language is an ISO 639-1 code, such as "de".
type Language string

// CountHeaderRows returns HeaderRows or its default, which is 0 with Positions and otherwise 1.
func (l Layout) CountHeaderRows() int {
	switch {
	case l.HeaderRows != nil:
		return *l.HeaderRows
	case len(l.Positions) > 0:
		return 0
	}
	return 1
}

// OverrideColumn returns column with the settings that the layout has for it.
func (l Layout) OverrideColumn(column Column) Column {
	for _, override := range l.Columns {
		if override.Name != column.Name {
			continue
		}
		column.Format, column.Default = cmp.Or(override.Format, column.Format), cmp.Or(override.Default, column.Default)
		if override.Map != nil {
			column.Map = override.Map
		}
		if override.Strip != nil {
			column.Strip = override.Strip
		}
	}
	return column
}

// ParseColumnNumber returns 3 for the header "#3", and false for a header that is a name.
func ParseColumnNumber(header string) (number int, ok bool) {
	digits, hasPrefix := strings.CutPrefix(header, "#")
	value, err := strconv.ParseUint(digits, 10, 16)
	return int(value), hasPrefix && err == nil
}

// ParsePosition parses a value of Layout.Positions: "6-11", or "6" for one character. Both bounds count from 1.
func ParsePosition(position string) (first, last int, ok bool) {
	firstText, lastText, isRange := strings.Cut(position, "-")
	if !isRange {
		lastText = firstText
	}
	first, firstErr := strconv.Atoi(strings.TrimSpace(firstText))
	last, lastErr := strconv.Atoi(strings.TrimSpace(lastText))
	return first, last, firstErr == nil && lastErr == nil && first >= 1 && first <= last
}
