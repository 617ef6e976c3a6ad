package infer

import (
	"encoding/binary"
	"strings"

	"github.com/waybill-etl/waybill/internal/cell"
	"github.com/waybill-etl/waybill/pipeline"
)

// trait is something that a value shows about its column.
type trait uint8

// A value is of one kind, the traits up to isText, and may have any of the others.
const (
	isNumber trait = iota
	isDateTime
	isBoolean
	isInterval
	isList
	isPercent
	isText

	// The three fits of cell.Fit, other than Neutral.
	usual
	reversed
	ambiguous

	// notWholeByDot and notWholeByComma rule out an integer, given that decimal mark.
	notWholeByDot
	notWholeByComma
	// formatted is a number with more to it than digits, and padded one with leading zeros.
	formatted
	padded

	hasClock
	zoned
	unzoned
	// yearLastOrFirst is a date such as 24-01-15, and yearLast one in numbers whose year cannot be first.
	yearLastOrFirst
	yearLast

	// yes and no are booleans. The words true and false are both: F or NO alone could be a code.
	yes
	no

	traitCount
)

// traits is a set.
type traits uint32

func (t trait) set() traits       { return 1 << t }
func (s traits) has(t trait) bool { return s&t.set() != 0 }

func (t trait) when(condition bool) traits {
	if condition {
		return t.set()
	}
	return 0
}

var fits = [...]traits{cell.Usual: usual.set(), cell.Reversed: reversed.set(), cell.Ambiguous: ambiguous.set()}

// classifier tries values on the parsers that a run will use. It is for one goroutine.
type classifier struct {
	integer, decimal, dateTime, boolean, interval, list, percent *cell.Parser
	// localized has a parser of dates for each of languages.
	localized []*cell.Parser
	value     []byte
	// currency is the sign of the last value, if it has one.
	currency string
	// unfitLanguages has a bit for each of languages whose month names the last value does not fit.
	unfitLanguages uint16
}

// languages are those of the month names that are tried, after English.
var languages = []pipeline.Language{"de", "fr", "es", "it", "nl", "pt", "sv", "da", "no", "pl"}

const percentFormat = "percent"

func newClassifier() *classifier {
	newTypeParser := func(t pipeline.Type) *cell.Parser { return newParser(pipeline.Column{Type: t}, "") }
	return &classifier{
		integer: newTypeParser(pipeline.Integer), decimal: newTypeParser(pipeline.Decimal), dateTime: newTypeParser(pipeline.Timestamp),
		boolean: newTypeParser(pipeline.Boolean), interval: newTypeParser(pipeline.Interval), list: newTypeParser(pipeline.List),
		percent: newParser(pipeline.Column{Type: pipeline.Decimal, Format: percentFormat}, ""),
		localized: mapSlice(languages, func(language pipeline.Language) *cell.Parser {
			return newParser(pipeline.Column{Type: pipeline.Timestamp}, language)
		}),
	}
}

func (c *classifier) parses(p *cell.Parser, text string, typed bool) bool {
	var problem cell.Problem
	c.value, problem = p.Append(c.value[:0], text, typed)
	return problem == ""
}

// classify returns the kind of a value that is not blank, and its other traits.
func (c *classifier) classify(text string, typed bool) (trait, traits) {
	const maxScalarBytes = 1024 // longer text is not worth a pass of every parser
	c.currency, c.unfitLanguages = "", 0
	switch {
	case isSmallInteger(text):
		return isNumber, 0
	case len(text) > maxScalarBytes && !typed:
		return isText, 0
	case c.parses(c.decimal, text, typed):
		return c.classifyNumber(text, typed)
	case c.parses(c.dateTime, text, typed):
		return isDateTime, c.describeDateTime(c.dateTime, text)
	case strings.HasSuffix(text, "%") && c.parses(c.percent, text, typed):
		return isPercent, fits[c.percent.Fit]
	case c.parses(c.boolean, text, typed):
		word := len(text) >= len("true")
		return isBoolean, yes.when(word || c.value[0] == 1) | no.when(word || c.value[0] == 0)
	case strings.Contains(text, ":") && c.parses(c.interval, text, typed):
		// Without a clock, 5m could be metres.
		return isInterval, 0
	case typed && text[0] == '[' && c.parses(c.list, text, typed):
		return isList, 0
	}
	kind, shown := isText, traits(0)
	for i, p := range c.localized {
		if !c.parses(p, text, typed) {
			c.unfitLanguages |= 1 << i
		} else if kind == isText {
			kind, shown = isDateTime, c.describeDateTime(p, text)
		}
	}
	if kind == isText {
		c.unfitLanguages = 0
	}
	return kind, shown
}

// describeDateTime returns the traits of text, which p has just parsed.
func (c *classifier) describeDateTime(p *cell.Parser, text string) traits {
	const dayMicros = 86400e6
	isTime := strings.Contains(text, ":") || int64(binary.BigEndian.Uint64(c.value))%dayMicros != 0
	isOpen := canStartWithYear(text)
	return fits[p.Fit] | hasClock.when(isTime) | zoned.when(p.Zoned) | unzoned.when(!p.Zoned) |
		yearLastOrFirst.when(isOpen) | yearLast.when(!isOpen && p.Fit != cell.Neutral)
}

// canStartWithYear reports whether a date has the form YY-MM-DD, with any separator.
func canStartWithYear(text string) bool {
	if len(text) < len("YY-MM-DD") || len(text) > 8 && isDigit(text[8]) || isDigit(text[2]) || text[2] != text[5] {
		return false
	}
	year, month, day := text[:2], text[3:5], text[6:8]
	return strings.Trim(year+month+day, "0123456789") == "" && month <= "12" && day >= "01" && day <= "31"
}

func isSmallInteger(text string) bool {
	for i := range len(text) {
		if !isDigit(text[i]) {
			return false
		}
	}
	return len(text) <= 18 && (text[0] != '0' || len(text) == 1)
}

func isDigit(b byte) bool { return b-'0' <= 9 }

// classifyNumber tells a quantity from a code that only looks like one, such as 007, +4930123 or 8E5.
func (c *classifier) classifyNumber(text string, typed bool) (trait, traits) {
	var dot, comma, exponent bool
	first, digits := -1, 0
	for i := range len(text) {
		switch b := text[i]; {
		case isDigit(b):
			if digits++; digits == 1 {
				first = i
			}
		case b == '.':
			dot = true
		case b == ',':
			comma = true
		case b|0x20 == 'e' && digits > 0:
			exponent = true
		}
	}
	afterMark := first > 0 && (text[first-1] == '.' || text[first-1] == ',')
	switch {
	case text[first] == '0' && !afterMark && first+1 < len(text) && isDigit(text[first+1]):
		return isText, padded.set()
	case text[0] == '+' && digits > 6 && !dot && !comma, exponent && digits == len(text)-1:
		return isText, 0
	}
	c.currency = c.decimal.Currency
	// 17850.0 is what a data frame makes of an integer column with gaps.
	dot = dot && !strings.HasSuffix(text, ".0")
	always := exponent || typed && dot || digits > 18 && !c.parses(c.integer, text, typed)
	return isNumber, fits[c.decimal.Fit] | formatted.set() | notWholeByDot.when(always || dot) | notWholeByComma.when(always || comma)
}
