package infer

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/waybill-etl/waybill/internal/parallel"
	"github.com/waybill-etl/waybill/pipeline"
)

// reference is a guess that some columns of child hold the key of parent.
type reference struct {
	child, parent *table
	columns       []*column
	affinity      affinity
	// foundCount counts, of the filledCount rows in the child's sample, those that have a parent.
	foundCount, filledCount int
}

// affinity is how strongly a column's name points to a table.
type affinity int

const (
	unrelated affinity = iota
	// containsKey is as in po_number_header for po_number.
	containsKey
	sameAsKey
	// namesParent is as in customer_id for customers.
	namesParent
)

// findReferences finds the references between tables.
func findReferences(ctx context.Context, tables []*table) error {
	var likely []reference
	for _, parent := range tables {
		var guesses []reference
		for _, child := range tables {
			// Tables of one name are the same list from different senders.
			if parent.key != nil && child.suggestName() != parent.suggestName() {
				guesses = append(guesses, guessReferences(child, parent)...)
			}
		}
		if err := parent.countParents(ctx, guesses); err != nil {
			return err
		}
		likely = append(likely, slices.DeleteFunc(guesses, func(r reference) bool { return !r.isLikely() })...)
	}
	slices.SortStableFunc(likely, func(a, b reference) int {
		return cmp.Or(cmp.Compare(b.affinity, a.affinity), cmp.Compare(b.foundCount*a.filledCount, a.foundCount*b.filledCount))
	})
	for _, r := range likely {
		hasBetter := slices.ContainsFunc(r.child.references, func(taken reference) bool {
			return slices.Equal(taken.columns, r.columns) || taken.parent == r.parent && taken.affinity > r.affinity
		})
		if !hasBetter && !r.parent.dependsOn(r.child) {
			r.child.references = append(r.child.references, r)
		}
	}
	alignTypes(tables)
	return nil
}

func guessReferences(child, parent *table) []reference {
	var guesses []reference
	if len(parent.key) > 1 {
		r := reference{child: child, parent: parent, affinity: sameAsKey}
		for _, key := range parent.key {
			index := slices.IndexFunc(child.columns, func(c *column) bool { return c.Name == key.Name && c.canMatch(key) })
			if index < 0 {
				return nil
			}
			r.columns = append(r.columns, child.columns[index])
		}
		return append(guesses, r)
	}
	key := parent.key[0]
	for _, c := range child.columns {
		// Small integers and dates match by chance, and so do the keys of unrelated tables.
		byValues := key.Type == pipeline.Text && c.Type == pipeline.Text && !key.traits.has(isNumber) && !key.traits.has(padded) &&
			!slices.Equal(child.key, []*column{c})
		if affinity := c.rateAffinity(parent); c.first != nil && c.canMatch(key) && key.Type != pipeline.Date && (affinity != unrelated || byValues) {
			guesses = append(guesses, reference{child: child, parent: parent, columns: []*column{c}, affinity: affinity})
		}
	}
	return guesses
}

func (c *column) rateAffinity(parent *table) affinity {
	key := parent.key[0].Name
	switch noun := strings.TrimSuffix(trimNumberWord(c.Name), "_"+key); {
	case namesRowOf(noun, parent.name):
		return namesParent
	case key == "code" || key == "name" || slices.Contains(numberWords, key):
		if noun != c.Name && namesRowOf(lastWord(noun), parent.name) {
			return containsKey
		}
	case c.Name == key:
		return sameAsKey
	case strings.Contains("_"+c.Name+"_", "_"+key+"_"):
		return containsKey
	}
	return unrelated
}

// canBeText holds for text, and for integers that read as text just as they are.
func (c *column) canBeText() bool {
	return c.Type == pipeline.Text || c.Type == pipeline.Integer && !c.traits.has(formatted)
}

func (c *column) canMatch(key *column) bool {
	return c.sample != nil && (c.Type == key.Type || c.canBeText() && key.canBeText())
}

// countParents reads the table's keys, to count the sampled rows of each guess that have a parent.
func (t *table) countParents(ctx context.Context, guesses []reference) error {
	if len(guesses) == 0 {
		return nil
	}
	isFound := map[uint64]*atomic.Bool{}
	for _, r := range guesses {
		for _, hash := range combineSamples(r.columns) {
			if isFound[hash] == nil {
				isFound[hash] = new(atomic.Bool)
			}
		}
	}
	parts := listParts(t.inputs)
	err := parallel.Each(ctx, len(parts), func(ctx context.Context, i int) error {
		return parts[i].readHashes(ctx, t.key, func(hashes []uint64) error {
			if found := isFound[combineHashes(hashes)]; found != nil {
				found.Store(true)
			}
			return nil
		})
	})
	for i := range guesses {
		for _, hash := range combineSamples(guesses[i].columns) {
			if hash == blankHash {
				continue
			}
			if guesses[i].filledCount++; isFound[hash].Load() {
				guesses[i].foundCount++
			}
		}
	}
	return err
}

// isLikely asks for half of the rows to have a parent, and nine in ten where the names do not agree.
func (r reference) isLikely() bool {
	return r.foundCount > 0 && (r.foundCount*10 >= r.filledCount*9 || r.affinity != unrelated && r.foundCount*2 >= r.filledCount)
}

func (t *table) dependsOn(other *table) bool {
	return t == other || slices.ContainsFunc(t.references, func(r reference) bool { return r.parent.dependsOn(other) })
}

// alignTypes gives both ends of each reference one type, and drops those where it cannot.
func alignTypes(tables []*table) {
	for changed := true; changed; {
		changed = false
		for _, t := range tables {
			t.references = slices.DeleteFunc(t.references, func(r reference) bool {
				for i, c := range r.columns {
					if key := r.parent.key[i]; !c.canMatch(key) {
						return true
					} else if c.Type != key.Type {
						c.Type, key.Type, changed = pipeline.Text, pipeline.Text, true
						c.remark = cmp.Or(c.remark, "text, as is the key that it refers to")
						key.remark = cmp.Or(key.remark, "text, as is a column that refers to it")
					}
				}
				return false
			})
		}
	}
}
