package mine

import (
	"cmp"
	"context"
	"errors"
	"math/bits"
	"slices"
)

// subsetCounter counts the baskets of an itemset's subsets that lack one item. Its slices are indexed by name rank.
type subsetCounter struct {
	itemCounts []int32
	// known has the counts of all subsets, or is nil if they are too many. Then the baskets are counted.
	known map[itemsetKey]int32
	// basketLists has the ascending baskets of each item, and bitmaps a bit for each basket if that takes little more room.
	basketLists [][]int32
	bitmaps     [][]uint64
}

func (m miner) newSubsetCounter(ctx context.Context, itemsets []encodedItemset) (*subsetCounter, error) {
	b := m.baskets
	c := &subsetCounter{itemCounts: make([]int32, len(b.names))}
	for _, id := range b.items {
		c.itemCounts[m.nameRanks[id]]++
	}
	subsets, err := itemsets, error(nil)
	if m.Target != Frequent && len(itemsets) > 0 {
		rarest := slices.MinFunc(itemsets, func(a, b encodedItemset) int { return cmp.Compare(a.count, b.count) })
		subsets, err = m.collect(ctx, query{Frequent, rarest.count, cmp.Or(m.MaxLength, unbounded), m.maxKnownSubsets})
	}
	if !errors.Is(err, errLimit) {
		c.known = make(map[itemsetKey]int32, len(subsets))
		for _, s := range subsets {
			c.known[s.key] = s.count
		}
		return c, err
	}
	c.basketLists, c.bitmaps = make([][]int32, len(b.names)), make([][]uint64, len(b.names))
	for item, count := range c.itemCounts {
		if c.basketLists[item] = make([]int32, 0, count); int(count)*wordBits >= b.Len() {
			c.bitmaps[item] = make([]uint64, b.Len()/wordBits+1)
		}
	}
	start := int32(0)
	for basket, end := range b.ends {
		for _, id := range b.items[start:end] {
			item := m.nameRanks[id]
			if c.basketLists[item] = append(c.basketLists[item], int32(basket)); c.bitmaps[item] != nil {
				c.bitmaps[item][basket/wordBits] |= 1 << (basket % wordBits)
			}
		}
		start = end
	}
	return c, nil
}

// countSubsets returns, for each item of s, the count of s without it. An itemset of one item has no such subset.
func (c *subsetCounter) countSubsets(s encodedItemset) []int32 {
	length := s.key.getLength()
	if length == 1 {
		return nil
	}
	counts, items := slices.Repeat([]int32{s.count}, length), make([]int32, length)
	for i := range items {
		items[i] = s.key.getItem(i)
	}
	switch {
	case length == 2:
		counts[0], counts[1] = c.itemCounts[items[1]], c.itemCounts[items[0]]
	case c.known != nil:
		for i := range counts {
			counts[i] = c.known[s.key.removeItem(i)]
		}
	case slices.ContainsFunc(items, func(item int32) bool { return c.bitmaps[item] == nil }):
		c.addFromLists(counts, items)
	default:
		c.addFromBitmaps(counts, items)
	}
	return counts
}

// addFromBitmaps adds to counts[i] the baskets that lack only items[i].
func (c *subsetCounter) addFromBitmaps(counts, items []int32) {
	for block := range c.bitmaps[items[0]] {
		var lackOne, lackTwo uint64
		for _, item := range items {
			lacking := ^c.bitmaps[item][block]
			lackOne, lackTwo = lackOne|lacking, lackTwo|lackOne&lacking
		}
		for i, item := range items {
			counts[i] += int32(bits.OnesCount64(^c.bitmaps[item][block] &^ lackTwo))
		}
	}
}

// addFromLists is like addFromBitmaps. Such a basket has one of the two rarest items.
func (c *subsetCounter) addFromLists(counts, items []int32) {
	byRarity := slices.SortedFunc(slices.Values(items), func(a, b int32) int { return cmp.Compare(c.itemCounts[a], c.itemCounts[b]) })
	for _, basket := range c.basketLists[byRarity[0]] {
		if first := c.findLacking(basket, byRarity[1:]) + 1; first > 0 && c.findLacking(basket, byRarity[first+1:]) < 0 {
			counts[slices.Index(items, byRarity[first])]++
		}
	}
	withoutRarest := &counts[slices.Index(items, byRarity[0])]
	*withoutRarest = 0
	for _, basket := range c.basketLists[byRarity[1]] {
		*withoutRarest += int32(toInt(c.findLacking(basket, byRarity[2:]) < 0))
	}
}

// findLacking returns the index of the first of items that is not in the basket, or -1.
func (c *subsetCounter) findLacking(basket int32, items []int32) int {
	return slices.IndexFunc(items, func(item int32) bool {
		if bitmap := c.bitmaps[item]; bitmap != nil {
			return bitmap[basket/wordBits]>>(basket%wordBits)&1 == 0
		}
		_, found := slices.BinarySearch(c.basketLists[item], basket)
		return !found
	})
}
