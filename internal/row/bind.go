package row

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Binding says which layout a file has and where its columns are.
type Binding struct {
	Layout string `json:"layout"`
	// Source gives, for each of the table's inputs, its index in the header, or -1.
	Source []int `json:"source"`
	// Duplicates are further columns with the header of an input. They must have its value in every row.
	Duplicates []Duplicate `json:"duplicates,omitempty"`
}

// Duplicate is an index into the header, and one into the table's inputs.
type Duplicate struct {
	Index int `json:"index"`
	Input int `json:"input"`
}

// UsesHeader reports whether the column at index of the header is read.
func (b Binding) UsesHeader(index int) bool {
	return slices.Contains(b.Source, index) || slices.ContainsFunc(b.Duplicates, func(d Duplicate) bool { return d.Index == index })
}

// Bind picks the layout that fits header: one that finds every column that a row
// needs and over half of its own. Most matches wins, and the earlier on a tie.
func (m *Matcher) Bind(header []string) (Binding, error) { return m.bind(header, false) }

// BindKeys is Bind for a format that omits empty values. A layout that uses all of keys may lack most of its own columns.
func (m *Matcher) BindKeys(keys []string) (Binding, error) { return m.bind(keys, true) }

func (m *Matcher) bind(header []string, hasOptionalKeys bool) (Binding, error) {
	headings, _ := m.headings(header)
	var best, nearest match
	for i := range m.layouts {
		candidate := m.layouts[i].match(headings)
		if i == 0 || candidate.found > nearest.found {
			nearest = candidate
		}
		if candidate.found > best.found && len(candidate.listLacking(hasOptionalKeys && candidate.found >= len(header))) == 0 {
			best = candidate
		}
	}
	if best.layout == nil {
		return Binding{}, m.newMismatchError(nearest, headings)
	}
	binding := Binding{Layout: best.layout.name}
	for i, pick := range best.picks {
		if pick.index < 0 {
			if err := best.checkUnit(i, m.inputs[i].Name, headings); err != nil {
				return Binding{}, err
			}
		}
		for _, index := range pick.ties {
			binding.Duplicates = append(binding.Duplicates, Duplicate{Index: index, Input: i})
		}
		binding.Source = append(binding.Source, pick.index)
	}
	m.bound.Store(headerKey(header), headings)
	return binding, nil
}

// checkUnit returns an error if an unused header differs from that of an input only by its unit.
func (m match) checkUnit(input int, column string, headings []heading) error {
	for _, expected := range m.layout.expected[input] {
		for index, h := range headings {
			if h.loose == expected.loose && h.unit != expected.unit && !m.usesHeader(index) {
				return fmt.Errorf("the header %s has another unit than %s, which %s is read from; if they mean the same, add it to the column's from or its layout's headers",
					quote(h.exact), quote(expected.exact), column)
			}
		}
	}
	return nil
}

// listLacking returns the inputs whose absence keeps a layout from fitting.
func (m match) listLacking(onlyNeeded bool) []int {
	var needed, expected []int
	ownCount, foundCount := 0, 0
	for i, pick := range m.picks {
		if m.layout.own[i] {
			ownCount++
		}
		switch {
		case pick.index < 0 && m.layout.needed[i]:
			needed = append(needed, i)
		case pick.index < 0 && m.layout.own[i]:
			expected = append(expected, i)
		case m.layout.own[i]:
			foundCount++
		}
	}
	if onlyNeeded || foundCount*2 > ownCount {
		return needed
	}
	return append(needed, expected...)
}

func (m *Matcher) newMismatchError(nearest match, headings []heading) error {
	const maxListed = 8
	lacking := nearest.listLacking(false)
	var names []string
	for _, input := range lacking[:min(maxListed, len(lacking))] {
		expected := nearest.layout.expected[input]
		if len(expected) == 0 {
			names = append(names, "one for "+m.inputs[input].Name)
			continue
		}
		names = append(names, strconv.Quote(expected[0].exact)+nearest.suggestHeader(expected[0], headings))
	}
	missing := strings.Join(names, ", ")
	if len(lacking) > maxListed {
		missing += fmt.Sprintf(" and %d more", len(lacking)-maxListed)
	} else if len(lacking) == 0 {
		missing = "all of its columns"
	}
	if len(m.layouts) == 1 {
		return fmt.Errorf("the headers do not fit table %s: they lack %s", m.table, missing)
	}
	return fmt.Errorf("the headers fit no layout of table %s: for the nearest, %s, they lack %s", m.table, nearest.layout.name, missing)
}

// suggestHeader points to an unused header that looks like the expected one.
func (m match) suggestHeader(expected heading, headings []heading) string {
	hint, limit := "", len(expected.loose)/4+2
	for index, h := range headings {
		if m.usesHeader(index) || len(h.loose) > len(expected.loose)+limit {
			continue
		}
		if distance := levenshtein.ComputeDistance(expected.loose, h.loose); distance < min(limit, len(expected.loose)) {
			hint, limit = " (is it "+quote(h.exact)+"?)", distance
		}
	}
	return hint
}
