// Package cell parses one value, as people write it, into the canonical bytes of
// PostgreSQL's binary format. Equal values give equal bytes.
package cell

import (
	"time"

	"golang.org/x/text/width"

	"github.com/waybill-etl/waybill/internal/format"
	"github.com/waybill-etl/waybill/pipeline"
)

// Problem says why a value cannot be read, as a clause with no value in it.
type Problem string

// Fit says under which conventions a value can be read.
type Fit uint8

const (
	// Neutral is a value that reads the same under both.
	Neutral Fit = iota
	// Usual is one that is valid only month first, or only with a decimal dot.
	Usual
	// Reversed is one that is valid only day first, or only with a decimal comma.
	Reversed
	// Ambiguous is one that the two read differently.
	Ambiguous
)

// Reading is what a value shows besides its bytes.
type Reading struct {
	Fit Fit
	// Zoned says that a time names its zone.
	Zoned bool
	// AssumesUTC marks a timestamptz for which neither the value nor the layout names a zone.
	AssumesUTC bool
	// Currency is a number's sign, if it has one, and shares memory with it.
	Currency string
}

// Parser reads the values of one column. It is for one goroutine.
type Parser struct {
	// Reverse reads an Ambiguous value day first, or with a decimal comma.
	Reverse bool
	// SuggestsLanguage makes the parser look for a foreign month name in an invalid date, for a better Problem.
	SuggestsLanguage bool

	// Reading describes the last value parsed.
	Reading

	parse     func(p *Parser, dst []byte, text string, typed bool) ([]byte, Problem)
	typ       pipeline.Type
	format    string
	tokens    []format.Token
	epoch     epoch
	upper     bool
	separator string
	yes, no   []string
	// zone and names are nil unless the layout has a timezone and a language.
	zone         *time.Location
	names        *calendarNames
	translations map[string]string
	// digits is reused for each number.
	digits []byte
}

var parsers = map[pipeline.Type]func(*Parser, []byte, string, bool) ([]byte, Problem){
	pipeline.Text: (*Parser).appendText, pipeline.List: (*Parser).appendList,
	pipeline.Boolean: (*Parser).appendBoolean, pipeline.Interval: (*Parser).appendInterval,
	pipeline.Integer: (*Parser).appendInteger, pipeline.Decimal: (*Parser).appendNumber, pipeline.Float: (*Parser).appendNumber,
	pipeline.Date: (*Parser).appendMoment, pipeline.Timestamp: (*Parser).appendMoment, pipeline.TimestampTZ: (*Parser).appendMoment,
}

// NewParser prepares to read a column as a layout writes it.
func NewParser(column pipeline.Column, layout pipeline.Layout) (*Parser, error) {
	tokens, err := format.Compile(column.Format, string(column.Type))
	if err != nil {
		return nil, err
	}
	p := &Parser{
		parse: parsers[column.Type], typ: column.Type, upper: column.Upper,
		format: column.Format, tokens: tokens, epoch: epochs[column.Format],
		separator: layout.ListSeparator, yes: layout.True, no: layout.False,
	}
	if p.separator == "" {
		p.separator = ","
	}
	if names, found := languages[layout.Language]; found {
		p.names, p.translations = &names, map[string]string{}
	}
	if layout.Timezone != "" && column.Type == pipeline.TimestampTZ {
		p.zone, err = time.LoadLocation(layout.Timezone)
	}
	return p, err
}

// Append parses text, which is trimmed and not empty, and appends its bytes to
// dst. typed says that the source stored it as other than text. With a Problem,
// whatever was appended means nothing.
func (p *Parser) Append(dst []byte, text string, typed bool) ([]byte, Problem) {
	p.Reading = Reading{}
	value, problem := p.parse(p, dst, text, typed)
	if problem != "" && p.typ != pipeline.Text && p.typ != pipeline.List {
		// East Asian text has full-width digits and punctuation.
		if folded := width.Fold.String(text); folded != text {
			p.Reading = Reading{}
			return p.parse(p, dst, folded, typed)
		}
	}
	return value, problem
}
