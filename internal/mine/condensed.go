package mine

import "slices"

// Closed and maximal itemsets are condensed forms of the frequent ones. A branch extends its prefix by commoner items
// only, but it keeps the rarer frequent ones too, the excluded items: a prefix is not closed if one of those is in all
// its baskets, and not maximal if one is frequent. So no branch needs the results of another, and none is stored.

// extendCondensed finds the closed or maximal itemsets made of the prefix, the item of rank r and commoner items.
func (w *worker) extendCondensed(l *lists, r, depth int) {
	occurrences := l.occurrences[l.offsets[r]:l.offsets[r+1]]
	prefix, count := len(w.prefix), int32(len(occurrences))
	defer func() { w.prefix = w.prefix[:prefix] }()
	w.addCount(0)

	counts, touched := w.counts, w.countItems(l, occurrences, len(l.ids))
	kept, liveCount, isDominated := touched[:0], 0, false
	for _, other := range touched {
		switch {
		case counts[other] < w.minCount:
			counts[other] = 0
		case counts[other] == count:
			counts[other] = 0
			w.prefix, isDominated = append(w.prefix, l.ids[other]), isDominated || int(other) > r
		default:
			kept = append(kept, other)
			liveCount += toInt(int(other) < r)
		}
	}
	isPruned := isDominated || len(w.prefix) > w.maxLength
	if !isPruned && (w.target == Closed || len(kept) == 0) {
		w.report(count)
	}
	if isPruned || liveCount == 0 || len(w.prefix) == w.maxLength {
		w.clearCounts(kept)
		return
	}

	child, n := w.getLevel(depth), len(kept)
	w.assignRanks(l, kept, child)
	if n <= wordBits {
		excluded := uint64(1)<<(n-liveCount) - 1
		w.packMasks(l, occurrences, child.ids, excluded)
		w.clearCounts(kept)
		live := ^uint64(0) >> (wordBits - n) &^ excluded
		if words := w.buildWords(liveCount); w.target == Closed {
			w.mineClosedWords(words, 0, live)
		} else {
			w.startMaximalWords(words, excluded, live)
		}
		return
	}
	w.projectLists(l, occurrences, child, liveCount)
	w.clearCounts(kept)
	if w.target == Maximal && w.tryAllItems(child, liveCount) {
		return
	}
	for r := liveCount - 1; r >= 0 && w.err == nil; r-- {
		w.extendCondensed(child, r, depth+1)
	}
}

func (w *worker) clearCounts(ranks []int32) {
	for _, r := range ranks {
		w.counts[r] = 0
	}
}

// tryAllItems reports whether the first liveCount ranks are frequent together. Then they form the only
// itemset of the branch that can be maximal, and it records that unless an excluded item extends it.
func (w *worker) tryAllItems(l *lists, liveCount int) bool {
	last := int32(liveCount - 1)
	var excludedParts []span
	for _, basket := range l.occurrences[l.offsets[last]:l.offsets[last+1]] {
		if basket.start+last < basket.end && l.ranks[basket.start+last] == last {
			excludedParts = append(excludedParts, span{basket.start + last + 1, basket.end})
		}
	}
	if len(excludedParts) < int(w.minCount) {
		return false
	}
	touched := w.countItems(l, excludedParts, len(l.ids))
	isExtensible := slices.ContainsFunc(touched, func(r int32) bool { return w.counts[r] >= w.minCount })
	w.clearCounts(touched)
	if w.prefix = append(w.prefix, l.ids[:liveCount]...); !isExtensible {
		w.reportMask(0, int32(len(excludedParts)))
	}
	return true
}
