package mine

import (
	"cmp"
	"context"
	"errors"
	"slices"
)

// findTop returns the Top most frequent itemsets.
func (m miner) findTop(ctx context.Context) ([]encodedItemset, error) {
	minCount, err := m.findTopCount(ctx)
	if err != nil {
		return nil, err
	}
	var itemsets []encodedItemset
	if m.Target == Frequent {
		itemsets, err = m.collectShortestTies(ctx, minCount)
	} else {
		itemsets, err = m.collect(ctx, m.buildQuery(minCount))
	}
	slices.SortFunc(itemsets, func(a, b encodedItemset) int { return cmp.Or(cmp.Compare(b.count, a.count), compareKeys(a.key, b.key)) })
	return itemsets[:min(len(itemsets), m.Top)], err
}

// findTopCount returns the highest minimum count that gives Top itemsets, or 1. The number of maximal
// itemsets can fall with the minimum count, so closed ones stand in for them.
func (m miner) findTopCount(ctx context.Context) (int, error) {
	q := m.buildQuery(0)
	if q.limit = int64(m.Top - 1); q.target == Maximal {
		q.target = Closed
	}
	// low gives enough itemsets or is 1, and high does not. While low is 1, each step halves high.
	low, high := 1, m.baskets.Len()+1
	for high-low > 1 {
		q.minCount = int32((low + high) / 2)
		switch _, err := countItemsets(ctx, m.baskets, q); {
		case errors.Is(err, errLimit):
			low = int(q.minCount)
		case err != nil:
			return 0, err
		default:
			high = int(q.minCount)
		}
	}
	return low, nil
}

// collectShortestTies returns the frequent itemsets above minCount, and enough of the shortest
// ones at minCount. One large basket may give too many of those to collect them all.
func (m miner) collectShortestTies(ctx context.Context, minCount int) ([]encodedItemset, error) {
	above, err := m.collect(ctx, m.buildQuery(minCount+1))
	if err != nil {
		return nil, err
	}
	q, previousCount := m.buildQuery(minCount), 0
	for q.maxLength = 1; ; q.maxLength++ {
		itemsets, err := m.collect(ctx, q)
		isExhausted := len(itemsets) == previousCount || q.maxLength == m.MaxLength
		previousCount = len(itemsets)
		ties := slices.DeleteFunc(itemsets, func(s encodedItemset) bool { return int(s.count) > minCount })
		if err != nil || isExhausted || len(above)+len(ties) >= m.Top {
			return append(above, ties...), err
		}
	}
}
