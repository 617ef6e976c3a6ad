package row

import (
	"cmp"

	"github.com/waybill-etl/waybill/pipeline"
)

// Convention is a way to read ambiguous values: "dmy", "mdy", "dot" or "comma".
type Convention string

// Conventions holds, by column name, how ambiguous values are read.
type Conventions map[string]Convention

// Settings say how to read ambiguous values.
type Settings struct {
	// DateOrder and Decimal are the flags, to which ResolveSetting applies.
	DateOrder pipeline.DateOrder   `json:"date_order,omitempty"`
	Decimal   pipeline.DecimalMark `json:"decimal,omitempty"`
	// Assumed serves where neither says. Its defaults are mdy and dot.
	Assumed Conventions `json:"assumed,omitempty"`
	// Headers has the file's header by column name, for messages.
	Headers map[string]string `json:"-"`
}

// formatColumn names a column in a message.
func (s Settings) formatColumn(column pipeline.Column) string {
	return column.Name + FormatHeaderSuffix(column.Name, s.Headers[column.Name])
}

// topic is a question that has two conventions for an answer.
type topic struct {
	usual, reversed Convention
	// flag and setting settle it, on the command line and in a layout.
	flag, setting string
	question      string
}

var (
	dates   = &topic{Convention(pipeline.MonthFirst), Convention(pipeline.DayFirst), "--date-order", "date_order", "day from month"}
	numbers = &topic{Convention(pipeline.Dot), Convention(pipeline.Comma), "--decimal", "decimal", "the decimal mark from the thousands separator"}

	manners = map[Convention]string{
		dates.usual: "month first", dates.reversed: "day first",
		numbers.usual: "with a decimal dot", numbers.reversed: "with a decimal comma",
	}
)

// topicOf returns nil for a column whose values cannot be ambiguous.
func topicOf(column pipeline.Column) *topic {
	switch column.Type {
	case pipeline.Date, pipeline.Timestamp, pipeline.TimestampTZ:
		return dates
	case pipeline.Integer, pipeline.Decimal, pipeline.Float:
		return numbers
	}
	return nil
}

func (t *topic) opposite(c Convention) Convention {
	if c == t.usual {
		return t.reversed
	}
	return t.usual
}

func (c Convention) reversed() bool { return c == dates.reversed || c == numbers.reversed }

func (s Settings) flag(t *topic) Convention {
	if t == dates {
		return Convention(s.DateOrder)
	}
	return Convention(s.Decimal)
}

// declared returns the convention that a flag or the layout gives, or "".
func (s Settings) declared(t *topic, layout pipeline.Layout) Convention {
	return ResolveSetting(layout, Settings{DateOrder: layout.DateOrder, Decimal: layout.Decimal}.flag(t), s.flag(t))
}

// reading returns the convention by which a column's ambiguous values are read.
func (s Settings) reading(column pipeline.Column, layout pipeline.Layout) Convention {
	t := topicOf(column)
	if t == nil {
		return ""
	}
	return cmp.Or(s.declared(t, layout), s.Assumed[column.Name], t.usual)
}

// ResolveSetting returns a layout's value of a setting, or that of its flag. A layout with files describes
// one sender, so no flag overrides it.
func ResolveSetting[T ~string](layout pipeline.Layout, declared, flag T) T {
	if len(layout.Files) > 0 {
		return cmp.Or(declared, flag)
	}
	return cmp.Or(flag, declared)
}
