// Package row maps a file's headers to a table's columns, and turns its records
// into checked rows in PostgreSQL's binary COPY format.
package row

import (
	"slices"
	"strings"
	"sync"

	"github.com/waybill-etl/waybill/pipeline"
)

// Matcher finds a table's columns among headers. It is safe for concurrent use.
type Matcher struct {
	table   string
	inputs  []pipeline.Column
	layouts []layoutHeaders
	// known holds the loose form of every header that some layout expects.
	known map[string]bool
	// bound keeps the headings of each header that has fitted, since many files share one.
	bound sync.Map
}

// layoutHeaders is what one layout calls the inputs.
type layoutHeaders struct {
	name string
	// expected lists each input's headers, the preferred first.
	expected [][]heading
	// own marks the inputs that the layout is expected to bring, and needed those without which no row could load.
	own, needed []bool
	// acceptsAnyUnit marks the inputs that have no header but their name, which cannot state a unit.
	acceptsAnyUnit []bool
	byLoose        map[string][]alias
	// numbered has the column number of each input that has one, and otherwise 0.
	numbered []int
}

// alias is expected[input][rank].
type alias struct{ input, rank int }

// NewMatcher prepares to match headers against the layouts of t. A file needs no header for the optional columns.
func NewMatcher(t *pipeline.Table, optional ...string) *Matcher {
	m := &Matcher{table: t.Name, inputs: t.Inputs(), known: map[string]bool{}}
	required, count := requiredColumns(t), len(m.inputs)
	for _, layout := range layoutsOf(t) {
		l := layoutHeaders{name: layout.Name, expected: make([][]heading, count), byLoose: map[string][]alias{}, numbered: make([]int, count)}
		for i, column := range m.inputs {
			_, isConstant := layout.Constants[column.Name]
			isOptional := isConstant || layout.OverrideColumn(column).Default != "" || slices.Contains(optional, column.Name)
			// Without the column whose blanks are skipped, every row would be.
			skipsBlanks := slices.ContainsFunc(t.Skip, func(s pipeline.Skip) bool { return s.Column == column.Name && len(s.Values) == 0 })
			l.needed = append(l.needed, (required[column.Name] || skipsBlanks) && !isOptional)
			l.own = append(l.own, ExpectsColumn(layout, column.Name) && !isOptional)

			names := ListDeclaredHeaders(layout, column)
			l.acceptsAnyUnit = append(l.acceptsAnyUnit, len(names) == 0)
			if _, isMapped := layout.Headers[column.Name]; !isMapped {
				names = append(names, column.Name)
			}
			for _, name := range names {
				if h := newHeading(name); h.loose != "" {
					l.byLoose[h.loose] = append(l.byLoose[h.loose], alias{i, len(l.expected[i])})
					l.expected[i] = append(l.expected[i], h)
					m.known[h.loose] = true
				}
				if number, isNumber := pipeline.ParseColumnNumber(name); isNumber && l.numbered[i] == 0 {
					l.numbered[i] = number
				}
			}
		}
		m.layouts = append(m.layouts, l)
	}
	return m
}

// ListDeclaredHeaders returns the headers that the definition gives a column in a layout, without the column's name.
func ListDeclaredHeaders(layout pipeline.Layout, column pipeline.Column) []string {
	if header, isMapped := layout.Headers[column.Name]; isMapped {
		return []string{header}
	}
	if len(layout.Positions) > 0 {
		return nil
	}
	return slices.Clone(column.From)
}

// ExpectsColumn reports whether a layout names a column, or names none and so is for all.
func ExpectsColumn(layout pipeline.Layout, name string) bool {
	return len(layout.Headers)+len(layout.Positions) == 0 || layout.Headers[name]+layout.Positions[name] != ""
}

func layoutsOf(t *pipeline.Table) []pipeline.Layout {
	if len(t.Layouts) == 0 {
		return []pipeline.Layout{{}}
	}
	return t.Layouts
}

// Score says how many of the table's inputs the best layout finds by name in header.
func (m *Matcher) Score(header []string) int {
	best := 0
	if headings, some := m.headings(header); some {
		for i := range m.layouts {
			best = max(best, m.layouts[i].matchNames(headings).found)
		}
	}
	return best
}

// IsKnown reports whether some layout expects a header, apart from its unit.
func (m *Matcher) IsKnown(header string) bool { return m.known[Loose(header)] }

// FindMaxColumnNumber returns the highest N among the headers "#N" of all layouts, or 0.
func (m *Matcher) FindMaxColumnNumber() (number int) {
	for _, layout := range m.layouts {
		number = max(number, slices.Max(layout.numbered))
	}
	return number
}

// headings also reports whether any of them is known.
func (m *Matcher) headings(header []string) (headings []heading, some bool) {
	if kept, ok := m.bound.Load(headerKey(header)); ok {
		return kept.([]heading), true
	}
	headings = make([]heading, len(header))
	for i, text := range header {
		headings[i] = newHeading(text)
		some = some || m.known[headings[i].loose]
	}
	return headings, some
}

func headerKey(header []string) string { return strings.Join(header, "\xff") }

// match is what a layout finds in a header.
type match struct {
	layout *layoutHeaders
	picks  []pick
	found  int
}

// pick is the header chosen for an input. index is -1 where there is none, and ties are the others that are as good.
type pick struct {
	index, rank, closeness int
	ties                   []int
}

func (m match) usesHeader(index int) bool {
	return slices.ContainsFunc(m.picks, func(p pick) bool { return p.index == index || slices.Contains(p.ties, index) })
}

func (l *layoutHeaders) matchNames(headings []heading) match {
	m := match{layout: l, picks: slices.Repeat([]pick{{index: -1}}, len(l.expected))}
	for index, h := range headings {
		claims := l.byLoose[h.loose]
		for _, claim := range claims {
			expected := l.expected[claim.input][claim.rank]
			closeness := h.closeness(expected)
			if closeness == loosely && (h.unit != expected.unit && !l.acceptsAnyUnit[claim.input] || l.contested(claim, claims)) {
				continue
			}
			// A loose match yields to any closer one. Otherwise the order of From decides.
			current := &m.picks[claim.input]
			order := slices.Compare(
				[]int{closeness / loosely, claim.rank, closeness},
				[]int{current.closeness / loosely, current.rank, current.closeness})
			if current.index < 0 {
				m.found++
			}
			if current.index < 0 || order < 0 {
				*current = pick{index: index, rank: claim.rank, closeness: closeness}
			} else if order == 0 {
				current.ties = append(current.ties, index)
			}
		}
	}
	return m
}

// match is matchNames with the numbered inputs. Of equal headers, a name takes those that no number does.
func (l *layoutHeaders) match(headings []heading) match {
	m := l.matchNames(headings)
	isNumbered := func(index int) bool { return slices.Contains(l.numbered, index+1) }
	for i, number := range l.numbered {
		current := &m.picks[i]
		switch {
		case number > 0 && number <= len(headings) && (current.index < 0 || headings[current.index].loose != l.expected[i][0].loose && isColumnNumber(l.expected[i][0])):
			if current.index < 0 {
				m.found++
			}
			*current = pick{index: number - 1}
		case len(current.ties) > 0:
			if free := slices.DeleteFunc(append([]int{current.index}, current.ties...), isNumbered); len(free) > 0 {
				current.index, current.ties = free[0], free[1:]
			}
		}
	}
	return m
}

func isColumnNumber(h heading) bool {
	_, ok := pipeline.ParseColumnNumber(h.exact)
	return ok
}

// contested reports whether only punctuation tells this claim from another
// input's, as with "Price" and "Price %". Then punctuation must not be ignored.
func (l *layoutHeaders) contested(claim alias, claims []alias) bool {
	return slices.ContainsFunc(claims, func(other alias) bool {
		return other.input != claim.input && l.expected[other.input][other.rank].folded != l.expected[claim.input][claim.rank].folded
	})
}
