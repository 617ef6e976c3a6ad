package row

import (
	"cmp"
	"slices"
	"strings"

	"github.com/waybill-etl/waybill/internal/cell"
	"github.com/waybill-etl/waybill/internal/format"
)

// Evidence holds, by column name, what values have shown about their conventions.
type Evidence map[string]Seen

// Seen holds a column's first value of each kind. A zero Sample is none.
type Seen struct {
	// Usual fits only mdy or dot, and Reversed only dmy or comma.
	Usual     Sample `json:"usual,omitzero"`
	Reversed  Sample `json:"reversed,omitzero"`
	Ambiguous Sample `json:"ambiguous,omitzero"`
	// Zoneless is a timestamptz for which neither the value nor the layout names a zone.
	Zoneless Sample `json:"zoneless,omitzero"`
	// Currencies holds the first value for each of the first two currency signs.
	Currencies []Sample `json:"currencies,omitempty"`
}

// Sample is a value and where it stands.
type Sample struct {
	Value    string `json:"value"`
	Line     int64  `json:"line"`
	Currency string `json:"currency,omitempty"`
}

func (s Sample) found() bool { return s.Value != "" }

// Note records text, which p has just parsed, if it is the first of its kind.
func (s *Seen) Note(p *cell.Parser, text string, line int64) {
	var first *Sample
	switch p.Fit {
	case cell.Usual:
		first = &s.Usual
	case cell.Reversed:
		first = &s.Reversed
	case cell.Ambiguous:
		first = &s.Ambiguous
	}
	if first != nil && !first.found() {
		*first = Sample{Value: excerpt(text), Line: line}
	}
	if p.AssumesUTC && !s.Zoneless.found() {
		s.Zoneless = Sample{Value: excerpt(text), Line: line}
	}
	if p.Currency != "" && s.lacksCurrency(p.Currency) {
		s.Currencies = append(s.Currencies, Sample{Value: excerpt(text), Line: line, Currency: strings.Clone(p.Currency)})
	}
}

func (s *Seen) lacksCurrency(sign string) bool {
	return len(s.Currencies) == 0 || len(s.Currencies) == 1 && s.Currencies[0].Currency != sign
}

func (s Seen) merged(later Seen) Seen {
	s.Usual, s.Reversed, s.Ambiguous = cmp.Or(s.Usual, later.Usual), cmp.Or(s.Reversed, later.Reversed), cmp.Or(s.Ambiguous, later.Ambiguous)
	s.Zoneless = cmp.Or(s.Zoneless, later.Zoneless)
	for _, sample := range later.Currencies {
		if s.lacksCurrency(sample.Currency) {
			s.Currencies = append(slices.Clip(s.Currencies), sample)
		}
	}
	return s
}

// TakeEvidence returns what has been seen since the last call, and forgets it.
func (d *Decoder) TakeEvidence() Evidence {
	evidence := Evidence{}
	for _, f := range d.watched {
		seen := f.seen
		if f.seen = (Seen{}); f.column.Format == format.AnyCurrency {
			seen.Currencies = nil
		}
		if seen.Usual.found() || seen.Reversed.found() || seen.Ambiguous.found() || seen.Zoneless.found() || seen.Currencies != nil {
			evidence[f.column.Name] = seen
		}
	}
	return evidence
}

// HasSeen reports whether the records that once gave some evidence have nothing
// to add to that of the records decoded since TakeEvidence. Beside a value that
// proves a column's convention, an ambiguous one adds nothing.
func (d *Decoder) HasSeen(earlier Evidence) bool {
	for _, f := range d.watched {
		then, now := earlier[f.column.Name], &f.seen
		switch {
		case then.Usual.found() && !now.Usual.found(), then.Reversed.found() && !now.Reversed.found(), then.Zoneless.found() && !now.Zoneless.found(),
			then.Ambiguous.found() && !now.Ambiguous.found() && !then.Usual.found() && !then.Reversed.found(),
			len(then.Currencies) > 0 && now.lacksCurrency(then.Currencies[0].Currency):
			return false
		}
	}
	return true
}

// Merge adds the evidence of later records.
func (e *Evidence) Merge(later Evidence) {
	if *e == nil {
		*e = Evidence{}
	}
	for column, seen := range later {
		(*e)[column] = (*e)[column].merged(seen)
	}
}
