package cell_test

import (
	"cmp"
	"os"
	"strings"
	"testing"

	"github.com/waybill-etl/waybill/internal/cell"
	"github.com/waybill-etl/waybill/internal/testenv"
	"github.com/waybill-etl/waybill/pipeline"
)

func TestMain(m *testing.M) { os.Exit(testenv.Main(m)) }

// setting is a column and the way in which its cells are written.
type setting struct {
	typ            pipeline.Type
	format         string
	upper          bool
	layout         pipeline.Layout
	reverse, typed bool
}

func (s setting) parser(t interface{ Fatal(...any) }) *cell.Parser {
	p, err := cell.NewParser(pipeline.Column{Type: s.typ, Format: s.format, Upper: s.upper}, s.layout)
	if err != nil {
		t.Fatal(err)
	}
	p.Reverse = s.reverse
	return p
}

// forms are spellings under one setting. reads maps a value to its spellings,
// and refuses maps part of a problem to the spellings that have it.
type forms struct {
	name string
	setting
	reads, refuses map[string][]string
}

func allForms() []forms {
	return append(append(append([]forms{}, numberForms...), momentForms...), otherForms...)
}

func TestForms(t *testing.T) {
	for _, f := range allForms() {
		t.Run(string(f.typ)+"/"+cmp.Or(f.name, f.format), func(t *testing.T) {
			p := f.parser(t)
			for want, spellings := range f.reads {
				for _, text := range spellings {
					if value, problem := p.Append(nil, text, f.typed); problem != "" {
						t.Errorf("%q %s, want %s", text, problem, want)
					} else if got := string(cell.AppendText(nil, f.typ, value)); got != want {
						t.Errorf("%q reads as %s, want %s", text, got, want)
					}
				}
			}
			for want, spellings := range f.refuses {
				for _, text := range spellings {
					if value, problem := p.Append(nil, text, f.typed); problem == "" {
						t.Errorf("%q reads as %s, want the problem %q", text, cell.AppendText(nil, f.typ, value), want)
					} else if !strings.Contains(string(problem), want) {
						t.Errorf("%q %s, want %q", text, problem, want)
					}
				}
			}
		})
	}
}

func TestFit(t *testing.T) {
	for typ, fits := range map[pipeline.Type]map[cell.Fit][]string{
		pipeline.Decimal: {
			cell.Neutral:   {"12", "1 234", "1e3", "nonsense", "1,2,3"},
			cell.Usual:     {"12.5", "0.125", ".125", "1234.567", "1,234.5", "1,234,567", "1.234e3", "1 234.567", "1,234.567"},
			cell.Reversed:  {"12,5", "0,125", "1234,567", "1.234,5", "1.234.567"},
			cell.Ambiguous: {"1,234", "1.234", "-123.456", "$1,000", "(1.000)"},
		},
		pipeline.Integer: {
			cell.Neutral:   {"12", "12.5", "12,5"},
			cell.Usual:     {"12.0"},
			cell.Ambiguous: {"1,234", "1.234"},
		},
		pipeline.Date: {
			cell.Neutral:   {"2024-01-02", "3/3/2024", "2 Jan 2024", "31/02/2024", "13/13/2024"},
			cell.Usual:     {"1/13/2024"},
			cell.Reversed:  {"13.01.24"},
			cell.Ambiguous: {"1/2/2024", "12-11-10"},
		},
	} {
		for want, texts := range fits {
			for _, reverse := range []bool{false, true} {
				p := setting{typ: typ, reverse: reverse}.parser(t)
				for _, text := range texts {
					if p.Append(nil, text, false); p.Fit != want {
						t.Errorf("%s %q (reverse %t) has the fit %d, want %d", typ, text, reverse, p.Fit, want)
					}
				}
			}
		}
	}
}

func TestCurrencyDescribesTheLastValue(t *testing.T) {
	p := setting{typ: pipeline.Decimal}.parser(t)
	for _, c := range [][2]string{{"$5", "$"}, {"5", ""}, {"5,20 €", "€"}, {"-US$5", "US$"}, {"5.5", ""}} {
		if p.Append(nil, c[0], false); p.Currency != c[1] {
			t.Errorf("%q has the currency %q, want %q", c[0], p.Currency, c[1])
		}
	}
}

func TestTrim(t *testing.T) {
	for text, want := range map[string]string{"": "", " \t": "", "a  b": "a  b", " a\r\n": "a", "\u00a0é\u202f": "é", "à": "à", "\x01a": "\x01a"} {
		if got := cell.Trim(text); got != want {
			t.Errorf("Trim(%q) = %q, want %q", text, got, want)
		}
	}
}
