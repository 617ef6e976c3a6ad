package mine

import (
	"context"
	"math/big"
	"slices"

	"github.com/waybill-etl/waybill/internal/parallel"
)

type encodedRule struct {
	antecedent                              itemsetKey
	consequent                              int32
	count, antecedentCount, consequentCount int32
}

// findRules returns the rules of itemsets, which are ordered by length, or errLimit if there are too many.
func (m miner) findRules(ctx context.Context, itemsets []encodedItemset) (rules []encodedRule, err error) {
	const batchSize = 4096
	counter, err := m.newSubsetCounter(ctx, itemsets)
	if err != nil {
		return nil, err
	}
	minCounts := map[int32]int32{}
	kept := ruleTrie{children: map[trieEdge]int32{}, confidences: make([]fraction, len(m.sortedNames))}
	for batch := range slices.Chunk(itemsets, batchSize) {
		antecedentCounts := make([][]int32, len(batch))
		err := parallel.Each(ctx, (len(batch)+63)/64, func(_ context.Context, block int) error {
			for i := block * 64; i < min(len(batch), (block+1)*64); i++ {
				antecedentCounts[i] = counter.countSubsets(batch[i])
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
		for i, s := range batch {
			for index, antecedentCount := range antecedentCounts[i] {
				minCount, isKnown := minCounts[antecedentCount]
				if !isKnown {
					minCount = int32(multiplyCeil(m.MinConfidence, int(antecedentCount)))
					minCounts[antecedentCount] = minCount
				}
				if s.count < minCount {
					continue
				}
				consequent := s.key.getItem(index)
				r := encodedRule{s.key.removeItem(index), consequent, s.count, antecedentCount, counter.itemCounts[consequent]}
				if m.reachesMinLift(r) && (!m.PruneRedundant || kept.addUnlessRedundant(r)) {
					rules = append(rules, r)
				}
			}
			if len(rules) > m.limit {
				return nil, errLimit
			}
		}
	}
	return rules, nil
}

func (m miner) reachesMinLift(r encodedRule) bool {
	if m.MinLift.Sign() == 0 {
		return true
	}
	observed, expected := big.NewInt(int64(r.count)*int64(m.baskets.Len())), big.NewInt(int64(r.antecedentCount)*int64(r.consequentCount))
	return observed.Mul(observed, m.MinLift.Denom()).Cmp(expected.Mul(expected, m.MinLift.Num())) >= 0
}

// ruleTrie has a path for each rule: node number consequent is its root, and the antecedent's items are its edges.
type ruleTrie struct {
	children map[trieEdge]int32
	// confidences has that of the rule that ends at each node, or 0/0.
	confidences []fraction
}

type trieEdge struct{ node, item int32 }

type fraction struct{ numerator, denominator int32 }

// addUnlessRedundant reports whether it has added r. Rules with shorter antecedents must come first.
func (t *ruleTrie) addUnlessRedundant(r encodedRule) bool {
	confidence := fraction{r.count, r.antecedentCount}
	if t.hasAsConfident(r.consequent, r.antecedent, confidence) {
		return false
	}
	node := r.consequent
	for i := range r.antecedent.getLength() {
		edge := trieEdge{node, r.antecedent.getItem(i)}
		if node = t.children[edge]; node == 0 {
			node = int32(len(t.confidences))
			t.children[edge], t.confidences = node, append(t.confidences, fraction{})
		}
	}
	t.confidences[node] = confidence
	return true
}

// hasAsConfident reports whether a rule that continues from node by some of the items has at least that confidence.
func (t *ruleTrie) hasAsConfident(node int32, items itemsetKey, confidence fraction) bool {
	if c := t.confidences[node]; c.denominator > 0 && int64(c.numerator)*int64(confidence.denominator) >= int64(confidence.numerator)*int64(c.denominator) {
		return true
	}
	for ; items != ""; items = items[rankSize:] {
		if child, found := t.children[trieEdge{node, items.getItem(0)}]; found && t.hasAsConfident(child, items[rankSize:], confidence) {
			return true
		}
	}
	return false
}
