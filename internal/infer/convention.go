package infer

import (
	"fmt"
	"time"

	"github.com/waybill-etl/waybill/pipeline"
)

// convention is the value of date_order or decimal in a sender's layout, which may be none, and the reason for it.
type convention struct{ value, reason string }

// formatSetting is a layout setting with two values, which decide how ambiguous cells are read.
type formatSetting struct {
	kind            trait
	usual, reversed string
	flag, readings  string
}

var (
	dateOrderSetting = formatSetting{isDateTime, string(pipeline.MonthFirst), string(pipeline.DayFirst), "--date-order", "day first or month first"}
	decimalSetting   = formatSetting{isNumber, string(pipeline.Dot), string(pipeline.Comma), "--decimal", "a fraction or thousands"}
)

// resolve returns the convention that a sender's columns prove, or else that of the flag. It gives a remark to each
// column that stays ambiguous or contradicts it. The flag overrules the values only in a table with one sender.
func (f formatSetting) resolve(s *sender, columns []senderColumnProfile, flagValue string, hasOtherSenders bool) (declared convention) {
	var all profile
	var readable []senderColumnProfile
	for _, own := range columns {
		if own.traits.has(usual) && own.traits.has(reversed) {
			own.column.remark = fmt.Sprintf("text, since %s and %s are written in opposite ways", own.examples[usual], own.examples[reversed])
		} else {
			readable = append(readable, own)
			all.merge(&own.profile)
		}
	}
	switch isProven := all.traits.has(usual) != all.traits.has(reversed); {
	case flagValue != "" && (!isProven || !hasOtherSenders):
		declared = convention{flagValue, "as " + f.flag + " says"}
	case isProven && all.traits.has(reversed):
		declared = convention{f.reversed, "as " + all.examples[reversed].String() + " shows"}
	case isProven && (f.kind == isDateTime || all.traits.has(ambiguous)):
		declared = convention{f.usual, "as " + all.examples[usual].String() + " shows"}
	}
	opposite := reversed
	if declared.value == f.reversed {
		opposite = usual
	}
	for _, own := range readable {
		switch {
		case declared.value != "" && own.traits.has(opposite):
			own.column.remark = fmt.Sprintf("text, since %s does not fit %s %s", own.examples[opposite], f.flag, declared.value)
		case declared.value == "" && own.traits.has(ambiguous) && !own.traits.has(usual) && !own.traits.has(reversed):
			own.column.remark = fmt.Sprintf("text, since %s could be %s; to read %s, give init %s %s or %s",
				own.examples[ambiguous], f.readings, kindNames[f.kind], f.flag, f.reversed, f.usual)
		default:
			s.reversed[own.column] = declared.value == f.reversed || own.traits.has(reversed)
		}
	}
	return declared
}

// resolveNameOrder declares a date order for a sender whose file names have dates that read in two ways,
// since a run holds such files. It must follow resolveTypes, so that this guess types no column.
func (s *sender) resolveNameOrder() {
	var ambiguous *input
	for _, in := range s.inputs {
		switch date := in.path.date; {
		case date.DayFirst.IsZero() != date.MonthFirst.IsZero():
			s.isNameDayFirst = date.MonthFirst.IsZero()
			return
		case !date.DayFirst.Equal(date.MonthFirst):
			ambiguous = in
		}
	}
	if ambiguous != nil && s.dateOrder.value == "" {
		// The order that puts the dates closest to each other, and to the time at which the last file was written.
		measureSpread := func(getDate func(*input) time.Time) (spread time.Duration) {
			for _, in := range s.inputs {
				if in.path.isDated() {
					spread = max(spread, getDate(in).Sub(getDate(ambiguous)).Abs())
				}
			}
			return spread + getDate(ambiguous).Sub(ambiguous.ModTime).Abs()/1000
		}
		s.dateOrder = convention{string(pipeline.DayFirst), "a guess: the date in " + quote(ambiguous.path.relative) + " reads in two ways"}
		if measureSpread(func(in *input) time.Time { return in.path.date.MonthFirst }) < measureSpread(func(in *input) time.Time { return in.path.date.DayFirst }) {
			s.dateOrder.value = string(pipeline.MonthFirst)
		}
	}
	s.isNameDayFirst = s.dateOrder.value == string(pipeline.DayFirst)
}

// getDate returns the date in the input's path, or the zero time.
func (in *input) getDate() time.Time {
	if date := in.path.date; in.sender.isNameDayFirst && !date.DayFirst.IsZero() || date.MonthFirst.IsZero() {
		return date.DayFirst
	}
	return in.path.date.MonthFirst
}
