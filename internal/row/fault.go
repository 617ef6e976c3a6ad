package row

import (
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/waybill-etl/waybill/internal/rule"
)

// Fault is one failed column of a record. Its texts are valid UTF-8 without NUL.
type Fault struct {
	Column string `json:"column"`
	// Value is the cell, cut short if it is long.
	Value string `json:"value"`
	// Rule is a clause with no value in it, by which faults can be grouped.
	Rule    string `json:"rule"`
	Message string `json:"message"`
}

// Faults returns every failed column of the last record, in the table's order.
func (d *Decoder) Faults() []Fault {
	if !d.failed {
		return nil
	}
	var faults []Fault
	for _, f := range d.written {
		if f.problem != "" {
			faults = append(faults, Fault{Column: f.column.Name, Value: excerpt(f.text), Rule: f.problem, Message: f.message()})
		}
	}
	return faults
}

func (f *field) message() string {
	value, link := quote(f.text), "which"
	if f.text == "" {
		value = "empty"
	}
	if strings.HasPrefix(f.problem, "must") || strings.HasPrefix(f.problem, rule.IsRequired) {
		link = "but it"
	}
	return f.column.Name + " is " + value + ", " + link + " " + f.problem
}

// excerpt returns a copy of text that is short and that PostgreSQL can store.
func excerpt(text string) string {
	const longest = 120
	if len(text) > longest {
		end := longest
		for end > longest-utf8.UTFMax && !utf8.RuneStart(text[end]) {
			end--
		}
		text = text[:end] + "…"
	}
	return strings.Clone(strings.ReplaceAll(strings.ToValidUTF8(text, "\ufffd"), "\x00", "␀"))
}

// quote shows a sender's text in a message, with control codes escaped.
func quote(text string) string { return strconv.Quote(excerpt(text)) }
