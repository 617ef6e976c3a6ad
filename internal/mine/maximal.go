package mine

import (
	"math/bits"
	"slices"
)

// maximalState is for the search of one set of masks. That search ignores the excluded items,
// which would keep equal baskets from merging, and tests each result against them at the end.
type maximalState struct {
	excluded uint64
	// found is a stack of the results so far. Each step pushes those that contain its items.
	found []uint64
	// bitmaps has, for each item, bitmapSize words with a bit for each of the masks. It is built on first use.
	bitmaps    []uint64
	bitmapSize int
}

// startMaximalWords finds the maximal itemsets made of the prefix and live items, of which there is at least one.
func (w *worker) startMaximalWords(words []word, excluded, live uint64) {
	w.maximal = maximalState{excluded: excluded, found: w.maximal.found[:0], bitmaps: w.maximal.bitmaps[:0]}
	w.mineMaximalWords(words, 0, live, 0, len(w.prefix))
}

// mineMaximalWords extends the included items by at least one live item. found[start:] contain the included items.
// length leaves out those that were included for being in all baskets. It overwrites words.
func (w *worker) mineMaximalWords(words []word, included, live uint64, start, length int) {
	m := &w.maximal
	for live != 0 && w.err == nil && !hasSuperset(m.found[start:], live) {
		if bits.OnesCount64(live) <= tableItems {
			w.mineMaximalTable(words, included, live, start)
			return
		}
		w.addCount(0)
		words = mergeWords(words, live)
		item := bits.TrailingZeros64(live)
		live &= live - 1

		top, end := len(w.words), len(m.found)
		inheritedEnd := m.pushFoundWith(start, item)
		selected, total := w.pushWordsWith(words, item)
		frequent, inAll := w.selectFrequentBits(selected, total, live)
		extended := included | 1<<item | inAll
		// An itemset beyond maxLength is not extended, but it still shows that its subsets are not maximal.
		if frequent != inAll && length < w.maxLength {
			w.mineMaximalWords(selected, extended, frequent&^inAll, end, length+1)
		} else if !hasSuperset(m.found[end:], extended) {
			w.addMaximal(extended, total)
		}
		w.words, m.found = w.words[:top], append(m.found[:end], m.found[inheritedEnd:]...)
	}
}

// pushFoundWith appends those of found[start:] that have the item, and returns the new length.
func (m *maximalState) pushFoundWith(start, item int) int {
	end := len(m.found)
	found, n := slices.Grow(m.found, end-start)[:2*end-start], end
	for _, mask := range found[start:end] {
		found[n] = mask
		n += int(mask >> (uint(item) % wordBits) & 1)
	}
	m.found = found[:n]
	return n
}

// hasSuperset searches from the end, since the latest results are the most similar.
func hasSuperset(masks []uint64, items uint64) bool {
	for _, mask := range slices.Backward(masks) {
		if items&^mask == 0 {
			return true
		}
	}
	return false
}

// mineMaximalTable takes the frequent subsets of the few live items that no other live item extends.
func (w *worker) mineMaximalTable(words []word, included, live uint64, start int) {
	table := w.countSubsets(words, live)
	// Both have a bit for each subset.
	var frequent, extensible [1 << tableItems / wordBits]uint64
	for i, pair := range table {
		flags := toInt(int32(pair) >= w.minCount) | toInt(int32(pair>>32) >= w.minCount)<<1
		frequent[i/32] |= uint64(flags) << (uint(i) % 32 * 2)
	}
	// The subsets that lack each of the six items that index within a word.
	lacksItem := [...]uint64{0x5555555555555555, 0x3333333333333333, 0x0f0f0f0f0f0f0f0f, 0x00ff00ff00ff00ff, 0x0000ffff0000ffff, 0x00000000ffffffff}
	extensible[0], extensible[1], extensible[2] = frequent[1]|frequent[2], frequent[3], frequent[3]
	end := len(w.maximal.found)
	for i, subsets := range frequent[:(len(table)+31)/32] {
		for item, lacking := range lacksItem {
			extensible[i] |= subsets >> (1 << item) & lacking
		}
		for rest := subsets &^ extensible[i]; rest != 0; rest &= rest - 1 {
			subset := i*wordBits + bits.TrailingZeros64(rest)
			if mask := scatterBits(subset, live); !hasSuperset(w.maximal.found[start:end], mask) {
				w.addMaximal(included|mask, getSubsetCount(table, subset))
			}
		}
	}
}

// addMaximal takes an itemset that only an excluded item could extend.
func (w *worker) addMaximal(mask uint64, count int32) {
	w.maximal.found = append(w.maximal.found, mask)
	if w.maximal.excluded == 0 || !w.isExtensible(mask) {
		w.reportMask(mask, count)
	}
}

// isExtensible reports whether the items of mask are frequent together with an excluded item.
func (w *worker) isExtensible(mask uint64) bool {
	m := &w.maximal
	if len(m.bitmaps) == 0 {
		m.buildBitmaps(w.masks)
	}
	getBitmap := func(item int) []uint64 { return m.bitmaps[item*m.bitmapSize:][:m.bitmapSize] }
	baskets := getBitmap(wordBits)
	copy(baskets, getBitmap(bits.TrailingZeros64(mask)))
	for mask &= mask - 1; mask != 0; mask &= mask - 1 {
		for i, block := range getBitmap(bits.TrailingZeros64(mask))[:len(baskets)] {
			baskets[i] &= block
		}
	}
	// The item with the highest support has the highest probability of being frequent.
	for item := bits.Len64(m.excluded) - 1; item >= 0; item-- {
		count := 0
		for i, block := range getBitmap(item)[:len(baskets)] {
			count += bits.OnesCount64(block & baskets[i])
		}
		if count >= int(w.minCount) {
			return true
		}
	}
	return false
}

// buildBitmaps transposes masks, and leaves one more bitmap as scratch space.
func (m *maximalState) buildBitmaps(masks []uint64) {
	m.bitmapSize = (len(masks) + wordBits - 1) / wordBits
	m.bitmaps = append(m.bitmaps, make([]uint64, (wordBits+1)*m.bitmapSize)...)
	for i, mask := range masks {
		for ; mask != 0; mask &= mask - 1 {
			m.bitmaps[bits.TrailingZeros64(mask)*m.bitmapSize+i/wordBits] |= 1 << (uint(i) % wordBits)
		}
	}
}
