package infer

import (
	"cmp"
	"slices"
	"strings"
)

// groupInputs assigns each input to a table: one with the same headers in any order or spelling, or else one whose
// files have the same name and whose columns can be paired with its own.
func groupInputs(inputs []*input) (tables []*table) {
	type assignment struct {
		table   *table
		columns []*column
	}
	assignments := map[string]assignment{}
	for _, in := range inputs {
		signature := strings.Join(append(mapSlice(in.fields, func(f *field) string { return f.key }),
			in.path.joinNamedDirectories(), in.path.getSubject(), in.sheet, in.sheetGroup), "\x00")
		found, isKnown := assignments[signature]
		for _, pair := range []func(*table, *input) []*column{(*table).pairEqualHeaders, (*table).pairRelatedHeaders} {
			for _, t := range tables {
				if !isKnown && t.canContain(in) {
					found = assignment{t, pair(t, in)}
					isKnown = found.columns != nil
				}
			}
		}
		if !isKnown {
			found = assignment{&table{}, make([]*column, len(in.fields))}
			tables = append(tables, found.table)
		}
		found.table.addInput(in, found.columns)
		assignments[signature] = found
	}
	return tables
}

// addInput takes columns as the column of each of the input's fields, and creates those that are nil.
func (t *table) addInput(in *input, columns []*column) {
	in.fieldOf = map[*column]*field{}
	for i, f := range in.fields {
		if columns[i] == nil {
			columns[i] = &column{first: f}
			t.columns = append(t.columns, columns[i])
		}
		c := columns[i]
		if !slices.Contains(c.keys, f.key) {
			c.keys = append(c.keys, f.key)
		}
		c.merge(&f.profile)
		in.fieldOf[c] = f
	}
	t.inputs, t.rowCount = append(t.inputs, in), t.rowCount+in.rowCount
}

// canContain keeps apart what one definition cannot read together, and files whose names say that they differ.
func (t *table) canContain(in *input) bool {
	first := t.inputs[0]
	if first.sheetGroup != in.sheetGroup {
		return false
	}
	if first.path.joinNamedDirectories() == in.path.joinNamedDirectories() {
		return !areDifferentEntities(first.path.listSubjectWords(), in.path.listSubjectWords())
	}
	return !areDifferentEntities(splitWords(toSnakeCase(first.path.joinNamedDirectories())), splitWords(toSnakeCase(in.path.joinNamedDirectories())))
}

// pairByHeader returns the column of each field, or nil, and the number of named fields that have one.
func (t *table) pairByHeader(in *input) (columns []*column, pairedCount int) {
	columns = make([]*column, len(in.fields))
	for _, toKey := range []func(string) string{func(key string) string { return key }, translateHeader} {
		byKey := map[string]*column{}
		for _, c := range t.columns {
			for _, key := range c.keys {
				byKey[toKey(key)] = cmp.Or(byKey[toKey(key)], c)
			}
		}
		for i, f := range in.fields {
			if c := byKey[toKey(f.key)]; columns[i] == nil && c != nil && !slices.Contains(columns, c) {
				if columns[i] = c; f.header != "" {
					pairedCount++
				}
			}
		}
	}
	return columns, pairedCount
}

func (in *input) countNamedFields() (count int) {
	for _, f := range in.fields {
		if f.header != "" {
			count++
		}
	}
	return count
}

func (t *table) pairEqualHeaders(in *input) []*column {
	columns, pairedCount := t.pairByHeader(in)
	if pairedCount == 0 || pairedCount != in.countNamedFields() || pairedCount != t.inputs[0].countNamedFields() {
		return nil
	}
	return columns
}

// pairRelatedHeaders is for a file of the same name as one of the table's. Either most of its headers are the table's,
// and the others are further columns; or it has the same kinds of values in the same order, as a translation has.
func (t *table) pairRelatedHeaders(in *input) []*column {
	subject, directories := in.path.getSubject(), in.path.joinNamedDirectories()
	index := slices.IndexFunc(t.inputs, func(other *input) bool {
		isSameSeries := other.path.joinNamedDirectories() == directories
		return other.path.getSubject() == subject && other.sheet == in.sheet && other.Location() != in.Location() &&
			(!isGenericSubject(subject) || isSameSeries && other.path.isDated() && in.path.isDated())
	})
	if index < 0 {
		return nil
	}
	columns, pairedCount := t.pairByHeader(in)
	if pairedCount*2 > max(len(in.fields), len(t.inputs[index].fields)) {
		return columns
	}
	if len(in.fields) != len(t.inputs[index].fields) {
		return nil
	}
	for _, c := range t.columns {
		other := t.inputs[index].fieldOf[c]
		if other == nil {
			continue
		}
		i := slices.Index(t.inputs[index].fields, other)
		switch f := in.fields[i]; {
		case columns[i] == c:
		case slices.Contains(columns, c), columns[i] != nil && f.header != "", !f.resembles(other):
			return nil
		default:
			columns[i] = c
		}
	}
	return columns
}

// resembles reports whether two fields with different headers may be one column.
// "Price ($)" is not "Price (€)", and "Net Price" is not "Price".
func (f *field) resembles(other *field) bool {
	words, otherWords := splitWords(toSnakeCase(f.header)), splitWords(toSnakeCase(other.header))
	if f.header != "" && slices.ContainsFunc(words, func(word string) bool { return slices.Contains(otherWords, word) }) {
		return false
	}
	if isKnownHeader(f.key) && isKnownHeader(other.key) {
		return false
	}
	return f.filledCount == 0 || other.filledCount == 0 || f.findCommonestKind() == other.findCommonestKind()
}
