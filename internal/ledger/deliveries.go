package ledger

import (
	"cmp"
	"slices"
)

// MaxDeliveries is the most deliveries that a Run lists.
const MaxDeliveries = 1000

// SelectDeliveries returns up to limit deliveries, ordered by ID. It prefers those that did not load,
// then those that removed rows, then those with rejects, and then the newest.
func SelectDeliveries(deliveries []Delivery, limit int) []Delivery {
	rank := func(d Delivery) int {
		return slices.Index([]bool{d.Status != "loaded", d.Counts.Removed > 0, d.Counts.Rejected > 0, true}, true)
	}
	selected := slices.SortedFunc(slices.Values(deliveries), func(a, b Delivery) int { return cmp.Or(rank(a)-rank(b), cmp.Compare(b.ID, a.ID)) })
	selected = selected[:min(len(selected), limit)]
	slices.SortFunc(selected, func(a, b Delivery) int { return cmp.Compare(a.ID, b.ID) })
	return selected
}
