package row

import (
	"fmt"
	"maps"
	"slices"

	"github.com/waybill-etl/waybill/internal/format"
	"github.com/waybill-etl/waybill/pipeline"
)

// Contradiction returns the sentence with which a file is held, or "". A file is
// held if a value fits only the opposite of a declared convention, or if a
// column has two currency signs.
func Contradiction(t *pipeline.Table, layout string, s Settings, e Evidence) string {
	l, _ := findLayout(t, layout)
	for _, column := range t.Inputs() {
		topic, seen := topicOf(column), e[column.Name]
		if topic == nil {
			continue
		}
		if err := seen.mixedCurrencies(s.formatColumn(column)); err != nil {
			return err.Error()
		}
		declared, against := s.declared(topic, l), seen.Reversed
		if declared.reversed() {
			against = seen.Usual
		}
		if declared == "" || !against.found() {
			continue
		}
		other := topic.opposite(declared)
		origin, remedy := "its layout's "+topic.setting, "that setting"
		if s.flag(topic) != "" && (len(l.Files) == 0 || Settings{}.declared(topic, l) == "") {
			origin, remedy = topic.flag, fmt.Sprintf("pass %s %s", topic.flag, other)
		} else if len(l.Files) == 0 {
			remedy += fmt.Sprintf(", or pass %s %s", topic.flag, other)
		}
		return fmt.Sprintf("%s is %s, which can only be read %s, but %s is %s; correct the value or %s",
			s.formatColumn(column), against, manners[other], origin, declared, remedy)
	}
	return ""
}

// DescribeMissingZone returns the sentence with which a file that has a timestamptz without a zone is held, or "".
func DescribeMissingZone(t *pipeline.Table, s Settings, e Evidence) string {
	for _, column := range t.Columns {
		if sample := e[column.Name].Zoneless; sample.found() {
			return fmt.Sprintf("%s is %s, which names no time zone; set its layout's timezone, as in `timezone: UTC`, or use the type timestamp", s.formatColumn(column), sample)
		}
	}
	return ""
}

// Peers holds, by column name, the conventions that the other files of a file's sender have shown.
type Peers map[string][]Convention

func (p Peers) add(column string, convention Convention) Peers {
	if slices.Contains(p[column], convention) {
		return p
	}
	added := Peers{}
	maps.Copy(added, p)
	added[column] = append(slices.Clip(p[column]), convention)
	return added
}

// AddConventions returns p with the conventions that were decided for a file.
func (p Peers) AddConventions(conventions Conventions) Peers {
	for column, convention := range conventions {
		p = p.add(column, convention)
	}
	return p
}

// AddEvidence returns p with the conventions that a file's values prove.
func (p Peers) AddEvidence(t *pipeline.Table, evidence Evidence) Peers {
	for name, seen := range evidence {
		column, _ := t.Column(name)
		if topic := topicOf(column); topic != nil {
			if proven, _ := seen.proof(name, topic); proven != "" {
				p = p.add(name, proven)
			}
		}
	}
	return p
}

// Override returns p with only the given convention for each column that has one.
func (p Peers) Override(conventions Conventions) Peers {
	overridden := Peers{}
	maps.Copy(overridden, p)
	for column, convention := range conventions {
		overridden[column] = []Convention{convention}
	}
	return overridden
}

// Assume returns the conventions on which the peers agree.
func (p Peers) Assume() Conventions {
	assumed := Conventions{}
	for column, conventions := range p {
		assumed[column] = findAgreed(conventions)
	}
	return assumed
}

// findAgreed returns the convention that all are equal to, or "".
func findAgreed(conventions []Convention) Convention {
	if len(conventions) == 0 || slices.ContainsFunc(conventions, func(c Convention) bool { return c != conventions[0] }) {
		return ""
	}
	return conventions[0]
}

// Decide settles the undeclared conventions of one file. A column goes by the first of these that has any: its own
// values, the file's other date (or number) columns, its peers' same column, and their other ones. redo says that an
// ambiguous value was read otherwise, so the file must be decoded again with decided as Assumed.
// The error wraps ErrAmbiguous if more evidence could settle it.
func Decide(t *pipeline.Table, layout string, s Settings, evidence Evidence, peers Peers) (decided Conventions, redo bool, err error) {
	l, _ := findLayout(t, layout)
	decided = Conventions{}
	own, others := map[*topic][]Convention{}, map[*topic][]Convention{}
	var open []pipeline.Column
	for _, column := range t.Inputs() {
		topic := topicOf(column)
		if topic == nil || s.declared(topic, l) != "" {
			continue
		}
		proven, err := evidence[column.Name].proof(s.formatColumn(column), topic)
		if err != nil {
			return nil, false, err
		}
		if proven != "" {
			decided[column.Name], own[topic] = proven, append(own[topic], proven)
		}
		open, others[topic] = append(open, column), append(others[topic], peers[column.Name]...)
	}
	for _, column := range open {
		topic, sample := topicOf(column), evidence[column.Name].Ambiguous
		inherited := findAgreed(peers[column.Name])
		switch {
		case decided[column.Name] != "":
		case !sample.found():
			if inherited != "" {
				decided[column.Name] = inherited
			}
		case findAgreed(own[topic]) != "":
			decided[column.Name] = own[topic][0]
		case inherited != "":
			decided[column.Name] = inherited
		case len(own[topic]) == 0 && findAgreed(others[topic]) != "":
			decided[column.Name] = others[topic][0]
		default:
			first, second := min(topic.usual, topic.reversed), max(topic.usual, topic.reversed)
			return nil, false, &ambiguityError{fmt.Sprintf("line %d: cannot tell %s in %s (%s, …); set its layout's %s to %s or %s, or pass %s",
				sample.Line, topic.question, s.formatColumn(column), quote(sample.Value), topic.setting, first, second, topic.flag)}
		}
		redo = redo || sample.found() && decided[column.Name] != s.reading(column, l)
	}
	return decided, redo, nil
}

type ambiguityError struct{ message string }

func (e *ambiguityError) Error() string { return e.message }
func (e *ambiguityError) Unwrap() error { return ErrAmbiguous }

// ListReversed returns the columns whose ambiguous values are read day first, or with a decimal comma.
func ListReversed(t *pipeline.Table, layout string, s Settings) (names []string) {
	l, _ := findLayout(t, layout)
	for _, column := range t.Inputs() {
		if s.reading(column, l).reversed() {
			names = append(names, column.Name)
		}
	}
	return names
}

// proof returns the convention that a column's own values prove, or "".
func (s Seen) proof(label string, t *topic) (Convention, error) {
	switch {
	case s.Usual.found() && s.Reversed.found():
		return "", fmt.Errorf("%s has %s, which can only be read %s, and %s, which can only be read %s; correct one of them",
			label, s.Usual, manners[t.usual], s.Reversed, manners[t.reversed])
	case s.Usual.found():
		return t.usual, nil
	case s.Reversed.found():
		return t.reversed, nil
	}
	return "", nil
}

// mixedCurrencies keeps dollars and euros from being summed as if they were one.
func (s Seen) mixedCurrencies(label string) error {
	if len(s.Currencies) < 2 {
		return nil
	}
	return fmt.Errorf("%s mixes currencies, with %s and %s; if another column tells them apart, give this one `format: %s`",
		label, s.Currencies[0], s.Currencies[1], format.AnyCurrency)
}

// String shows the sample in a message.
func (s Sample) String() string {
	return fmt.Sprintf("%s at line %d", quote(s.Value), s.Line)
}
