package mine

import (
	"math/bits"
	"slices"
)

const (
	wordBits = 64
	// Baskets are dense when the average one has 1/denseShare of the items.
	denseShare = 4
)

// word is a basket as a set of bits, and how many baskets are equal to it.
// The commonest item has the highest bit, so that in sorted words the baskets
// that become equal when the rarest item goes are neighbours.
type word struct{ items, weight uint64 }

// packMasks turns the items of occurrences that assignRanks chose into w.masks. It omits those that have only excluded items.
func (w *worker) packMasks(l *lists, occurrences []span, ids []int32, excluded uint64) {
	n := len(ids)
	for r, id := range ids {
		w.wordItems[n-1-r] = id
	}
	var bit [wordBits + 1]uint64
	for r := range n {
		bit[r+1] = 1 << (n - 1 - r)
	}
	masks, maskCount, counts := slices.Grow(w.masks[:0], len(occurrences))[:len(occurrences)], 0, w.counts
	for _, occurrence := range occurrences {
		var mask uint64
		for _, r := range l.ranks[occurrence.start:occurrence.end] {
			mask |= bit[counts[r]]
		}
		masks[maskCount] = mask
		maskCount += toInt(mask > excluded)
	}
	w.masks = masks[:maskCount]
}

// mineMasks finds the itemsets made of the prefix and the n items of w.masks.
func (w *worker) mineMasks(n int) {
	w.mineWords(w.buildWords(n), ^uint64(0)>>(wordBits-n))
}

// buildWords returns w.masks as words, sorted unless their liveCount items fit a table.
func (w *worker) buildWords(liveCount int) []word {
	if liveCount > tableItems {
		slices.Sort(w.masks)
	}
	w.words = w.words[:0]
	for _, mask := range w.masks {
		w.words = append(w.words, word{mask, 1})
	}
	return w.words
}

// mineWords finds the itemsets made of the prefix and the live items, each of
// which is frequent. It overwrites words.
func (w *worker) mineWords(words []word, live uint64) {
	if len(w.prefix) == w.maxLength {
		return
	}
	for bits.OnesCount64(live) > tableItems && w.err == nil {
		words = mergeWords(words, live)
		item := bits.TrailingZeros64(live)
		live &= live - 1
		w.extendWords(words, item, live)
	}
	if live != 0 && w.err == nil {
		w.mineTable(words, live)
	}
}

// mergeWords drops the items that are not live, and joins neighbours that are then equal.
func mergeWords(words []word, live uint64) []word {
	last, n := word{items: words[0].items & live}, 0
	for _, next := range words {
		items := next.items & live
		differs := toInt(items != last.items)
		n += differs
		last = word{items, next.weight + last.weight&uint64(differs-1)}
		words[n] = last
	}
	return words[:n+1]
}

// extendWords finds the itemsets made of the prefix, the item and live items.
func (w *worker) extendWords(words []word, item int, live uint64) {
	top, prefix, perfect := len(w.words), len(w.prefix), len(w.perfect)
	words, total := w.pushWordsWith(words, item)
	live, inAll := w.selectFrequentBits(words, total, live)
	if w.prefix = append(w.prefix, w.wordItems[item]); w.hasPerfectItems() {
		w.perfect, live = w.appendItems(w.perfect, inAll), live&^inAll
	}
	w.report(total)
	w.mineWords(words, live)
	w.prefix, w.perfect, w.words = w.prefix[:prefix], w.perfect[:perfect], w.words[:top]
}

// pushWordsWith copies the words that have the item to the end of w.words, and returns them and their weight.
func (w *worker) pushWordsWith(words []word, item int) ([]word, int32) {
	top := len(w.words)
	w.words = slices.Grow(w.words, len(words))
	selected, n, total := w.words[top:top+len(words)], 0, uint64(0)
	for _, basket := range words {
		has := basket.items >> (uint(item) % wordBits) & 1
		selected[n] = basket
		n += int(has)
		total += basket.weight & -has
	}
	w.words = w.words[:top+n]
	return selected[:n], int32(total)
}

// selectFrequentBits returns the live items that are frequent in words, and those that are in all of their total weight.
func (w *worker) selectFrequentBits(words []word, total int32, live uint64) (frequent, inAll uint64) {
	for live != 0 {
		shift := bits.TrailingZeros64(live)
		counts := countByte(words, shift)
		for some := uint8(live >> shift); some != 0; some &= some - 1 {
			i := bits.TrailingZeros8(some)
			count := int32(counts[i/2] >> (i % 2 * 32))
			frequent |= uint64(toInt(count >= w.minCount)) << (shift + i)
			inAll |= uint64(toInt(count == total)) << (shift + i)
		}
		live &^= 0xff << shift
	}
	return frequent, inAll
}

// appendItems appends the items of mask to ids.
func (w *worker) appendItems(ids []int32, mask uint64) []int32 {
	for ; mask != 0; mask &= mask - 1 {
		ids = append(ids, w.wordItems[bits.TrailingZeros64(mask)])
	}
	return ids
}

// countByte counts the eight items from bit shift up, two to a word.
func countByte(words []word, shift int) [4]uint64 {
	var a, b, c, d uint64
	for _, basket := range words {
		lanes := &spread[uint8(basket.items>>(uint(shift)%wordBits))]
		a += lanes[0] * basket.weight
		b += lanes[1] * basket.weight
		c += lanes[2] * basket.weight
		d += lanes[3] * basket.weight
	}
	return [4]uint64{a, b, c, d}
}

// spread gives each bit of a byte half a word to itself.
var spread = func() (lanes [256][4]uint64) {
	for b := range lanes {
		for i := range 8 {
			lanes[b][i/2] |= uint64(b>>i&1) << (i % 2 * 32)
		}
	}
	return lanes
}()
