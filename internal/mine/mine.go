// Package mine finds frequent, closed or maximal itemsets in baskets, and their association rules.
package mine

import (
	"cmp"
	"context"
	"errors"
	"math/big"
	"slices"
)

// Limit is the most itemsets, and the most rules, that Mine returns.
const Limit = 1_000_000

// Target says which of the frequent itemsets are results.
type Target string

const (
	// Frequent is all of them.
	Frequent Target = "frequent"
	// Closed is those without a superset of the same count.
	Closed Target = "closed"
	// Maximal is those without a frequent superset.
	Maximal Target = "maximal"
)

// Options are the settings of Mine. All thresholds are exact and inclusive.
type Options struct {
	Target Target
	// MinSupport is the share of the baskets, from 0 to 1, that an itemset must be in. It must be in one at least.
	MinSupport *big.Rat
	// Top, unless it is 0, replaces MinSupport by the support of the Top-th most frequent itemset (for Maximal,
	// closed itemset), and limits the result to the Top most frequent. Of equally frequent ones, the first in order are kept.
	Top int
	// MaxLength, unless it is 0, leaves out longer itemsets. They still count as supersets.
	MaxLength              int
	MinConfidence, MinLift *big.Rat
	// PruneRedundant leaves out a rule if another has its consequent, a subset of its antecedent and at least its confidence.
	PruneRedundant bool
}

// Itemset is a set of items, sorted bytewise, and how many baskets have them all.
type Itemset struct {
	Items []string
	Count int
}

// Mine returns itemsets, and the rules that split one of them into an antecedent and one consequent. Results are
// ordered by length, then by items. If there would be more than Limit of either, the error is a *TooManyError.
func Mine(ctx context.Context, b *Baskets, options Options) ([]Itemset, []Rule, error) {
	return newMiner(b, options, Limit).mine(ctx)
}

type miner struct {
	Options
	baskets *Baskets
	limit   int
	// maxKnownSubsets bounds the frequent itemsets that are stored to find the rules of closed or maximal ones.
	maxKnownSubsets int64
	// nameRanks gives each item's index in sortedNames.
	sortedNames []string
	nameRanks   []int32
}

func newMiner(b *Baskets, options Options, limit int) miner {
	m := miner{options, b, limit, Limit, slices.Sorted(slices.Values(b.names)), make([]int32, len(b.names))}
	for rank, name := range m.sortedNames {
		m.nameRanks[b.ids[name]] = int32(rank)
	}
	return m
}

func (m miner) mine(ctx context.Context) ([]Itemset, []Rule, error) {
	encodedItemsets, encodedRules, err := m.find(ctx)
	if errors.Is(err, errLimit) {
		err = m.buildLimitError(ctx)
	}
	if err != nil {
		return nil, nil, err
	}
	itemsets := make([]Itemset, len(encodedItemsets))
	for i, s := range encodedItemsets {
		itemsets[i] = Itemset{s.key.listNames(m.sortedNames), int(s.count)}
	}
	slices.SortFunc(encodedRules, func(a, b encodedRule) int {
		return cmp.Or(compareKeys(a.antecedent, b.antecedent), cmp.Compare(a.consequent, b.consequent))
	})
	rules := make([]Rule, len(encodedRules))
	for i, r := range encodedRules {
		rules[i] = Rule{r.antecedent.listNames(m.sortedNames), m.sortedNames[r.consequent], int(r.count), int(r.antecedentCount), int(r.consequentCount), m.baskets.Len()}
	}
	return itemsets, rules, nil
}

func (m miner) find(ctx context.Context) (itemsets []encodedItemset, rules []encodedRule, err error) {
	if m.Top > 0 {
		itemsets, err = m.findTop(ctx)
	} else {
		itemsets, err = m.collect(ctx, m.buildQuery(m.computeMinCount(m.MinSupport)))
	}
	if err != nil {
		return nil, nil, err
	}
	slices.SortFunc(itemsets, func(a, b encodedItemset) int { return compareKeys(a.key, b.key) })
	rules, err = m.findRules(ctx, itemsets)
	return itemsets, rules, err
}

func (m miner) buildQuery(minCount int) query {
	return query{m.Target, int32(minCount), cmp.Or(m.MaxLength, unbounded), int64(m.limit)}
}

// collect counts before it builds, so that a support that is far too low costs no memory.
func (m miner) collect(ctx context.Context, q query) ([]encodedItemset, error) {
	if _, err := countItemsets(ctx, m.baskets, q); err != nil {
		return nil, err
	}
	s := search{query: q, collects: true, nameRanks: m.nameRanks}
	return s.run(ctx, m.baskets)
}

func (m miner) computeMinCount(support *big.Rat) int {
	return max(multiplyCeil(support, m.baskets.Len()), 1)
}

// multiplyCeil returns the smallest count that is at least the given share of n.
func multiplyCeil(share *big.Rat, n int) int {
	product := new(big.Int).Mul(share.Num(), big.NewInt(int64(-n)))
	return int(-product.Div(product, share.Denom()).Int64())
}
