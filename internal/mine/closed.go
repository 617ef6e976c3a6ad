package mine

import "math/bits"

// mineClosedWords finds the closed itemsets made of the prefix, the included items and at least one live item.
// An item that is neither included nor live is excluded. It overwrites words.
func (w *worker) mineClosedWords(words []word, included, live uint64) {
	if len(w.prefix)+bits.OnesCount64(included) >= w.maxLength {
		return
	}
	for bits.OnesCount64(live) > tableItems && w.err == nil {
		words = intersectWords(words, live)
		top, item := len(w.words), bits.TrailingZeros64(live)
		selected, total := w.pushWordsWith(words, item)
		closure := ^uint64(0)
		for _, basket := range selected {
			closure &= basket.items
		}
		if w.addCount(0); closure&^(included|live) == 0 {
			w.reportMask(closure, total)
			frequent, _ := w.selectFrequentBits(selected, total, live&^closure)
			w.mineClosedWords(selected, closure, frequent)
		}
		w.words, live = w.words[:top], live&(live-1)
	}
	if live != 0 && w.err == nil {
		w.mineClosedTable(words, included, live)
	}
}

// intersectWords joins neighbours that have the same live items. The result has the items that all of them have.
func intersectWords(words []word, live uint64) []word {
	last, n := word{items: words[0].items}, 0
	for _, next := range words {
		differs := toInt((next.items^last.items)&live != 0)
		n += differs
		last = word{next.items & (last.items | -uint64(differs)), next.weight + last.weight&uint64(differs-1)}
		words[n] = last
	}
	return words[:n+1]
}

// mineClosedTable computes the closure of every subset of the few live items.
func (w *worker) mineClosedTable(words []word, included, live uint64) {
	table := w.countSubsets(words, live)
	closures := w.closures[:2*len(table)]
	for subset := range closures {
		closures[subset] = ^included
	}
	for _, basket := range words {
		closures[basket.weight>>32] &= basket.items
	}
	intersectSupersets(closures)
	if w.collects || w.maxLength != unbounded {
		for subset := 1; subset < len(closures); subset++ {
			if count := getSubsetCount(table, subset); count >= w.minCount && isClosure(closures[subset], subset) {
				w.reportMask(included|closures[subset], count)
			}
		}
		return
	}
	closedCount := 0
	for subset := 1; subset < len(closures); subset++ {
		closedCount += toInt(getSubsetCount(table, subset) >= w.minCount) & toInt(isClosure(closures[subset], subset))
	}
	w.addCount(int64(closedCount))
}

// isClosure reports whether the closure of a subset, which contains it, has no other item.
func isClosure(closure uint64, subset int) bool {
	return bits.OnesCount64(closure) == bits.OnesCount(uint(subset))
}

// intersectSupersets is addSupersets for intersections.
func intersectSupersets(table []uint64) {
	step := 1
	for ; step*4 <= len(table); step *= 4 {
		for block := 0; block < len(table); block += step * 4 {
			for i := block; i < block+step; i++ {
				b, c, d := table[i+step], table[i+2*step], table[i+3*step]
				table[i] &= b & c & d
				table[i+step], table[i+2*step] = b&d, c&d
			}
		}
	}
	for i, items := range table[step:] {
		table[i] &= items
	}
}
