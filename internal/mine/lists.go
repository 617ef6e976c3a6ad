package mine

import (
	"cmp"
	"slices"
)

// lists are baskets as ascending lists of ranks, in which 0 is the commonest item.
type lists struct {
	// ids gives the item of each rank.
	ids   []int32
	ranks []int32
	// occurrences has a span of ranks for each rank and each basket with it: the part of the basket before
	// that rank or, for closed and maximal itemsets, all of it. Those of rank r start at offsets[r].
	occurrences []span
	offsets     []int32
}

type span struct{ start, end int32 }

// buildLists ranks the frequent items of the baskets.
func buildLists(b *Baskets, minCount int32, isWhole bool) *lists {
	counts := make([]int32, len(b.names))
	for _, id := range b.items {
		counts[id]++
	}
	l := &lists{offsets: []int32{0}}
	for id, count := range counts {
		if count >= minCount {
			l.ids = append(l.ids, int32(id))
		}
	}
	slices.SortFunc(l.ids, func(x, y int32) int { return cmp.Compare(counts[y], counts[x]) })
	next := slices.Repeat([]int32{-1}, len(counts))
	total := int32(0)
	for _, id := range l.ids {
		next[id] = total
		total += counts[id]
		l.offsets = append(l.offsets, total)
	}

	// Bucketing the baskets by item, and writing them back item by item,
	// sorts every basket without a comparison.
	l.occurrences, l.ranks = make([]span, total), make([]int32, total)
	baskets := make([]span, len(b.ends)+1)
	baskets[len(b.ends)].start = total
	start, filled := int32(0), int32(0)
	for basket, end := range b.ends {
		baskets[basket] = span{filled, filled}
		for _, id := range b.items[start:end] {
			if next[id] >= 0 {
				l.occurrences[next[id]].start = int32(basket)
				next[id]++
				filled++
			}
		}
		start = end
	}
	for r := range l.ids {
		for i := l.offsets[r]; i < l.offsets[r+1]; i++ {
			index := l.occurrences[i].start
			basket := &baskets[index]
			l.ranks[basket.end] = int32(r)
			if l.occurrences[i] = *basket; isWhole {
				l.occurrences[i].end = baskets[index+1].start
			}
			basket.end++
		}
	}
	return l
}

func (w *worker) getLevel(depth int) *lists {
	if depth == len(w.levels) {
		w.levels = append(w.levels, &lists{})
	}
	return w.levels[depth]
}

// extendList finds the itemsets made of the prefix, the item of rank r and commoner items.
func (w *worker) extendList(l *lists, r, depth int) {
	occurrences := l.occurrences[l.offsets[r]:l.offsets[r+1]]
	child := w.getLevel(depth)
	prefix, perfect := len(w.prefix), len(w.perfect)
	w.prefix = append(w.prefix, l.ids[r])

	if len(w.prefix) == w.maxLength {
		w.report(int32(len(occurrences)))
		w.prefix = w.prefix[:prefix]
		return
	}
	kept := w.selectFrequent(l, w.countItems(l, occurrences, r), len(occurrences), child)
	w.report(int32(len(occurrences)))
	n := len(kept)
	isDense := n <= tableItems || n <= wordBits && int(child.offsets[n])*denseShare >= n*len(occurrences)
	switch {
	case n == 0:
	case isDense:
		w.packMasks(l, occurrences, child.ids, 0)
	default:
		w.projectLists(l, occurrences, child, n)
	}
	w.clearCounts(kept)
	if isDense {
		w.mineMasks(n)
	} else {
		for r := n - 1; r >= 0 && w.err == nil; r-- {
			w.extendList(child, r, depth+1)
		}
	}
	w.prefix, w.perfect = w.prefix[:prefix], w.perfect[:perfect]
}

// countItems counts the items of occurrences, whose ranks are all under below, into
// w.counts. It returns the ranks that occur.
func (w *worker) countItems(l *lists, occurrences []span, below int) []int32 {
	counts, touched, n := w.counts, w.touched, 0
	// With this many occurrences, going through every rank costs less than noting which occur.
	if len(occurrences)*4 >= below {
		for _, occurrence := range occurrences {
			for _, r := range l.ranks[occurrence.start:occurrence.end] {
				counts[r]++
			}
		}
		for r, count := range counts[:below] {
			touched[n] = int32(r)
			n += toInt(count != 0)
		}
		return touched[:n]
	}
	for _, occurrence := range occurrences {
		for _, r := range l.ranks[occurrence.start:occurrence.end] {
			count := counts[r]
			counts[r] = count + 1
			touched[n] = r
			n += toInt(count == 0)
		}
	}
	return touched[:n]
}

// selectFrequent notes which of the touched ranks are perfect, being in all of the
// baskets, and returns the other frequent ones. It gives those to child, and
// leaves in w.counts each one's new rank plus one, with 0 for every other item.
func (w *worker) selectFrequent(l *lists, touched []int32, basketCount int, child *lists) []int32 {
	counts := w.counts
	kept := touched[:0]
	for _, r := range touched {
		switch count := counts[r]; {
		case count < w.minCount:
			counts[r] = 0
		case int(count) == basketCount && w.hasPerfectItems():
			counts[r] = 0
			w.perfect = append(w.perfect, l.ids[r])
		default:
			kept = append(kept, r)
		}
	}
	w.assignRanks(l, kept, child)
	return kept
}

// assignRanks sorts kept, and gives those items to child.
func (w *worker) assignRanks(l *lists, kept []int32, child *lists) {
	counts := w.counts
	slices.Sort(kept)
	child.ids, child.offsets = child.ids[:0], append(child.offsets[:0], 0)
	for i, r := range kept {
		child.ids = append(child.ids, l.ids[r])
		child.offsets = append(child.offsets, child.offsets[i]+counts[r])
		counts[r] = int32(i + 1)
	}
}

// projectLists fills child with the items of occurrences that assignRanks chose. Only its first liveCount ranks get occurrences.
func (w *worker) projectLists(l *lists, occurrences []span, child *lists, liveCount int) {
	n := len(child.ids)
	total := int(child.offsets[n])
	ranks := slices.Grow(child.ranks[:0], total+1)[:total+1]
	child.ranks, child.occurrences = ranks, slices.Grow(child.occurrences[:0], total)[:total]
	// Each rank's occurrences are filled from the back, which leaves offsets as it was.
	offsets, counts := child.offsets, w.counts
	copy(offsets[:liveCount], offsets[1:])
	end, wholeMask := 0, -toInt(w.target != Frequent)
	for _, occurrence := range occurrences {
		start := end
		for _, r := range l.ranks[occurrence.start:occurrence.end] {
			ranks[end] = counts[r] - 1
			end += toInt(counts[r] != 0)
		}
		for i := start; i < end && int(ranks[i]) < liveCount; i++ {
			offsets[ranks[i]]--
			child.occurrences[offsets[ranks[i]]] = span{int32(start), int32(i + (end-i)&wholeMask)}
		}
	}
}

// toInt compiles to no branch, which matters where the outcome cannot be predicted.
func toInt(condition bool) int {
	if condition {
		return 1
	}
	return 0
}
