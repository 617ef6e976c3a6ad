package mine

import (
	"context"
	"errors"
	"math"
	"math/bits"
	"runtime"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// The search is depth first. Each step adds an item to a prefix and keeps of
// the baskets that have it only the commoner items that are still frequent.
// What is left takes the cheapest of three forms: lists of items while it is
// sparse (lists.go), one machine word a basket once it is dense (words.go), and
// a table of every subset for the last few items (table.go). The searches for
// closed and maximal itemsets use the same forms (condensed.go).

// errLimit ends a search that has found more itemsets than its limit.
var errLimit = errors.New("too many frequent itemsets to count; raise the minimum count")

// unbounded is the maxLength of a search for itemsets of any length.
const unbounded = math.MaxInt

// query says which itemsets to find.
type query struct {
	target    Target
	minCount  int32
	maxLength int
	limit     int64
}

// hasPerfectItems reports whether the search for frequent itemsets sets aside the items that are in all baskets of a prefix.
func (q *query) hasPerfectItems() bool { return q.maxLength == unbounded }

// search is what the workers of one search share.
type search struct {
	query
	// collects says whether itemsets are built, or only counted. nameRanks is needed to build them.
	collects  bool
	nameRanks []int32
	total     atomic.Int64
}

// worker searches the branches that one goroutine takes.
type worker struct {
	*search
	ctx context.Context
	err error
	// prefix is the itemset being extended. Every basket that has it also has
	// the perfect items, so any subset of those can join it without a search.
	prefix, perfect []int32
	// pendingCount counts the itemsets that are not yet in the total.
	pendingCount int64
	stepCount    int
	itemsets     []encodedItemset

	// Scratch space, kept so that the search does not allocate.
	counts, touched []int32
	levels          []*lists
	masks           []uint64
	words           []word
	wordItems       [wordBits]int32
	table           [1 << tableItems / 2]uint64
	closures        [1 << tableItems]uint64
	maximal         maximalState
}

// run searches on all cores and returns the itemsets, if it collects them.
func (s *search) run(ctx context.Context, b *Baskets) ([]encodedItemset, error) {
	root := buildLists(b, s.minCount, s.target != Frequent)
	group, ctx := errgroup.WithContext(ctx)
	workers := make([]*worker, runtime.GOMAXPROCS(0))
	var takenCount atomic.Int64
	for i := range workers {
		w := &worker{search: s, ctx: ctx, counts: make([]int32, len(root.ids)), touched: make([]int32, len(root.ids)+1)}
		workers[i] = w
		extend := w.extendList
		if s.target != Frequent {
			extend = w.extendCondensed
		}
		group.Go(func() error {
			for w.err == nil {
				rank := len(root.ids) - int(takenCount.Add(1))
				if rank < 0 {
					break
				}
				extend(root, rank, 0)
			}
			w.flush()
			return w.err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	var itemsets []encodedItemset
	for _, w := range workers {
		itemsets = append(itemsets, w.itemsets...)
	}
	return itemsets, nil
}

// report records the prefix, alone and with each subset of the perfect items.
func (w *worker) report(count int32) {
	w.addCount(1)
	if w.collects {
		w.collect(count)
	}
}

// reportMask records the prefix with the items of mask, unless that exceeds maxLength.
func (w *worker) reportMask(mask uint64, count int32) {
	length := len(w.prefix)
	if length+bits.OnesCount64(mask) > w.maxLength {
		return
	}
	if w.collects {
		w.prefix = w.appendItems(w.prefix, mask)
	}
	w.report(count)
	w.prefix = w.prefix[:length]
}

// addCount counts n prefixes that share the present perfect items. A search calls it with 0 to notice a cancellation.
func (w *worker) addCount(n int64) {
	if n > (w.limit-w.pendingCount)>>len(w.perfect) {
		w.err = errLimit
		return
	}
	w.pendingCount += n << len(w.perfect)
	if w.stepCount++; w.stepCount%256 == 0 {
		w.flush()
	}
}

// flush shares the worker's count, and sets its error if it must stop.
func (w *worker) flush() {
	total := w.total.Add(w.pendingCount)
	w.pendingCount = 0
	switch {
	case w.err != nil:
	case total < 0 || total > w.limit:
		w.err = errLimit
	default:
		w.err = w.ctx.Err()
	}
}

// Count counts the itemsets of a target that are in at least minCount baskets, without building them.
func Count(ctx context.Context, b *Baskets, target Target, minCount int) (int64, error) {
	return countItemsets(ctx, b, query{target, int32(min(max(minCount, 1), math.MaxInt32)), unbounded, math.MaxInt64})
}

func countItemsets(ctx context.Context, b *Baskets, q query) (int64, error) {
	s := search{query: q}
	if _, err := s.run(ctx, b); err != nil {
		return 0, err
	}
	return s.total.Load(), nil
}
