package infer

import (
	"cmp"
	"slices"
)

// maxKeyColumns bounds how many columns are tried in pairs.
const maxKeyColumns = 8

// listKeyCandidates goes by names and positions, since in a small file a price or a
// surname is unique by chance. The likeliest come first.
func (t *table) listKeyCandidates() [][]*column {
	var candidates [][]*column
	var parts []*column
	for i, c := range t.columns[len(t.placeholders):] {
		// A column without a header among others with one is a data frame's row index.
		isRowIndex := c.first.header == "" && t.inputs[0].countNamedFields() > 0
		if c.sample == nil || isRowIndex || i > 1 && !c.namesKeyPart() {
			continue
		}
		if i == 0 || namesIdentity(c.Name) {
			candidates = append(candidates, []*column{c})
		}
		parts = append(parts, c)
	}
	parts = parts[:min(len(parts), maxKeyColumns)]
	for i, second := range parts {
		for _, first := range parts[:i] {
			switch {
			case endsIn(first.Name, lineWords) && second.namesKeyPart():
				candidates = append(candidates, []*column{second, first})
			case second.namesKeyPart() && (!t.isOwnID(first) || endsIn(second.Name, lineWords)):
				candidates = append(candidates, []*column{first, second})
			}
		}
	}
	if len(parts) > 2 && !t.isOwnID(parts[0]) {
		candidates = append(candidates, parts[:3])
	}
	slices.SortStableFunc(candidates, func(a, b []*column) int { return cmp.Compare(t.rankKey(a), t.rankKey(b)) })
	return candidates
}

func (c *column) namesKeyPart() bool { return namesIdentity(c.Name) || namesPart(c.Name) }

// isOwnID holds for a column that is meant to be unique. Where it repeats, to
// add a column that happens to differ would only hide the fault.
func (t *table) isOwnID(c *column) bool {
	return c.Name == "id" || namesIdentity(c.Name) && namesRowOf(trimNumberWord(c.Name), t.name)
}

// rankKey puts first a key that is named after the table. Single columns follow
// from the left, among them a parent with its line number, and then the rest.
func (t *table) rankKey(key []*column) int {
	first, last := key[0], key[len(key)-1]
	switch {
	case len(key) == 1 && t.isOwnID(first):
		return -1
	case len(key) == 1, len(key) == 2 && namesIdentity(first.Name) && endsIn(last.Name, lineWords):
		return max(slices.Index(t.columns, first), slices.Index(t.columns, last))
	}
	return len(t.columns)
}
