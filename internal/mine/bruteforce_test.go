package mine

import (
	"cmp"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
)

func compareItems(a, b []string) int {
	return cmp.Or(cmp.Compare(len(a), len(b)), slices.Compare(a, b))
}

func joinItems(items []string) string { return strings.Join(items, " ") }

func removeItem(items []string, index int) []string {
	return slices.Delete(slices.Clone(items), index, index+1)
}

// bruteForce has every itemset from some minimum count, found by trying every item on every frequent itemset.
type bruteForce struct {
	basketCount int
	itemsets    []Itemset
	// supersetCounts has the highest count among each itemset's supersets.
	counts, supersetCounts map[string]int
}

func newBruteForce(baskets [][]string, minCount int) bruteForce {
	b := bruteForce{basketCount: len(baskets), counts: map[string]int{}, supersetCounts: map[string]int{}}
	var extend func(prefix, rest []string, baskets [][]string)
	extend = func(prefix, rest []string, baskets [][]string) {
		for i, item := range rest {
			selected := slices.DeleteFunc(slices.Clone(baskets), func(basket []string) bool { return !slices.Contains(basket, item) })
			if len(selected) < minCount {
				continue
			}
			items := append(slices.Clone(prefix), item)
			b.itemsets, b.counts[joinItems(items)] = append(b.itemsets, Itemset{items, len(selected)}), len(selected)
			for j := range items {
				subset := joinItems(removeItem(items, j))
				b.supersetCounts[subset] = max(b.supersetCounts[subset], len(selected))
			}
			extend(items, rest[i+1:], selected)
		}
	}
	extend(nil, slices.Compact(slices.Sorted(slices.Values(slices.Concat(baskets...)))), baskets)
	slices.SortFunc(b.itemsets, func(x, y Itemset) int { return cmp.Or(cmp.Compare(y.Count, x.Count), compareItems(x.Items, y.Items)) })
	return b
}

// listItemsets returns the most frequent first.
func (b bruteForce) listItemsets(target Target, minCount, maxLength int) []Itemset {
	return slices.DeleteFunc(append([]Itemset{}, b.itemsets...), func(s Itemset) bool {
		supersetCount := b.supersetCounts[joinItems(s.Items)]
		return s.Count < minCount || maxLength > 0 && len(s.Items) > maxLength ||
			target == Closed && supersetCount == s.Count || target == Maximal && supersetCount >= minCount
	})
}

// listRanked returns the itemsets whose number decides the support for Top.
func (b bruteForce) listRanked(o Options) []Itemset {
	if o.Target == Maximal {
		return b.listItemsets(Closed, 1, o.MaxLength)
	}
	return b.listItemsets(o.Target, 1, o.MaxLength)
}

func (b bruteForce) mine(o Options, minCount int) ([]Itemset, []Rule) {
	if ranked := b.listRanked(o); o.Top > len(ranked) {
		minCount = 1
	} else if o.Top > 0 {
		minCount = ranked[o.Top-1].Count
	}
	itemsets, rules := b.listItemsets(o.Target, minCount, o.MaxLength), []Rule{}
	itemsets = itemsets[:min(len(itemsets), cmp.Or(o.Top, math.MaxInt))]
	confidences := map[string]*big.Rat{}
	for _, s := range itemsets {
		for i, item := range s.Items {
			r := Rule{removeItem(s.Items, i), item, s.Count, 0, b.counts[item], b.basketCount}
			if r.AntecedentCount = b.counts[joinItems(r.Antecedent)]; len(s.Items) == 1 {
				continue
			}
			confidence, lift := big.NewRat(int64(r.Count), int64(r.AntecedentCount)), big.NewRat(int64(r.Count*r.BasketCount), int64(r.AntecedentCount*r.ConsequentCount))
			if confidence.Cmp(o.MinConfidence) >= 0 && lift.Cmp(o.MinLift) >= 0 {
				rules, confidences[joinItems(r.Antecedent)+">"+item] = append(rules, r), confidence
			}
		}
	}
	rules = slices.DeleteFunc(rules, func(r Rule) bool {
		for subset := 1; o.PruneRedundant && subset < 1<<len(r.Antecedent)-1; subset++ {
			var items []string
			for i, item := range r.Antecedent {
				if subset>>i&1 == 1 {
					items = append(items, item)
				}
			}
			if other := confidences[joinItems(items)+">"+r.Consequent]; other != nil && other.Cmp(big.NewRat(int64(r.Count), int64(r.AntecedentCount))) >= 0 {
				return true
			}
		}
		return false
	})
	slices.SortFunc(itemsets, func(x, y Itemset) int { return compareItems(x.Items, y.Items) })
	slices.SortFunc(rules, func(x, y Rule) int {
		return cmp.Or(compareItems(x.Antecedent, y.Antecedent), cmp.Compare(x.Consequent, y.Consequent))
	})
	return itemsets, rules
}

func TestAgreesWithBruteForce(t *testing.T) {
	// Between them, the shapes reach each form of the search and each change of form.
	shapes := []struct{ seedCount, itemCount, basketCount, percent, minCount int }{
		{100, 6, 12, 50, 1}, {8, 13, 30, 80, 8}, {6, 24, 60, 50, 7}, {3, 20, 200, 55, 25},
		{2, 80, 80, 35, 9}, {3, 130, 120, 6, 2}, {4, 40, 25, 20, 1}, {2, 200, 400, 2, 1},
	}
	for i, shape := range shapes {
		for seed := range shape.seedCount {
			rng := rand.New(rand.NewPCG(uint64(i), uint64(seed)))
			lists := make([][]string, 1+rng.IntN(shape.basketCount/2)+shape.basketCount/2)
			for j := range lists {
				for item := range shape.itemCount {
					// Every fifth item implies the one before, so that some itemsets are not closed at any count.
					isImplied := item%5 == 4 && !slices.Contains(lists[j], fmt.Sprint(item-1))
					if !isImplied && rng.IntN(100) < shape.percent && (shape.minCount > 1 || len(lists[j]) < 7) {
						lists[j] = append(lists[j], fmt.Sprint(item))
					}
				}
			}
			var text strings.Builder
			for _, items := range lists {
				fmt.Fprintln(&text, joinItems(items))
			}
			baskets, reference := parseBaskets(text.String(), 0, 0), newBruteForce(lists, shape.minCount)
			for _, target := range []Target{Frequent, Closed, Maximal} {
				minCount := shape.minCount + rng.IntN(2)
				if count, err := Count(t.Context(), baskets, target, minCount); err != nil || int(count) != len(reference.listItemsets(target, minCount, 0)) {
					t.Fatalf("shape %d, seed %d: counted %d %s itemsets, expected %d (%v)", i, seed, count, target, len(reference.listItemsets(target, minCount, 0)), err)
				}
				// The bits of combination select max_length and top. The options for rules are random.
				for combination := range 4 {
					o := Options{
						Target: target, MinSupport: big.NewRat(int64(minCount), int64(len(lists))), MaxLength: combination & 1 * (1 + rng.IntN(5)),
						MinConfidence: big.NewRat(rng.Int64N(11), 10), MinLift: big.NewRat(rng.Int64N(2)*(8+rng.Int64N(8)), 10), PruneRedundant: rng.IntN(2) == 0,
					}
					// Only with a minimum count of 1 does the reference know that there are fewer itemsets than top.
					if maxTop := len(reference.listRanked(o)) + 3*toInt(shape.minCount == 1); combination&2 != 0 && maxTop > 0 {
						o.Top = 1 + rng.IntN(maxTop)
					}
					expectedItemsets, expectedRules := reference.mine(o, minCount)
					m := newMiner(baskets, o, Limit)
					m.maxKnownSubsets *= rng.Int64N(2)
					itemsets, rules, err := m.mine(t.Context())
					// gocmp.Diff is too slow to call on every equal pair of results.
					if err != nil || !reflect.DeepEqual(itemsets, expectedItemsets) || !reflect.DeepEqual(rules, expectedRules) {
						t.Fatalf("shape %d, seed %d, %+v: error %v; itemsets and rules (-expected +actual):\n%s%s",
							i, seed, o, err, gocmp.Diff(expectedItemsets, itemsets), gocmp.Diff(expectedRules, rules))
					}
				}
			}
		}
	}
}

func TestMeasuresAgreeWithExactArithmetic(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	binomial := func(n, k int) *big.Int { return new(big.Int).Binomial(int64(n), int64(k)) }
	for trial := range 1500 {
		n := 1 + rng.IntN([]int{6, 40, 300}[trial%3])
		r := Rule{BasketCount: n, AntecedentCount: 1 + rng.IntN(n), ConsequentCount: 1 + rng.IntN(n)}
		low, high := max(1, r.AntecedentCount+r.ConsequentCount-n), min(r.AntecedentCount, r.ConsequentCount)
		r.Count = low + rng.IntN(high-low+1)

		tail := new(big.Int)
		for k := r.Count; k <= high; k++ {
			tail.Add(tail, new(big.Int).Mul(binomial(r.ConsequentCount, k), binomial(n-r.ConsequentCount, r.AntecedentCount-k)))
		}
		pValue, _ := new(big.Rat).SetFrac(tail, binomial(n, r.AntecedentCount)).Float64()
		both, antecedent, consequent := float64(r.Count)/float64(n), float64(r.AntecedentCount)/float64(n), float64(r.ConsequentCount)/float64(n)
		conviction := math.Inf(1)
		if both < antecedent {
			conviction = (1 - consequent) / (1 - both/antecedent)
		}
		// Leverage is compared with an offset, since it may be 0.
		expected := []float64{both, both / antecedent, both / antecedent / consequent, 1 + both - antecedent*consequent, conviction, pValue}
		actual := []float64{r.Support(), r.Confidence(), r.Lift(), 1 + r.Leverage(), r.Conviction(), r.PValue()}
		isClose := gocmp.Comparer(func(a, b float64) bool { return a == b || math.Abs(a-b) <= 1e-10*min(a, b) })
		if diff := gocmp.Diff(expected, actual, isClose); diff != "" {
			t.Fatalf("support, confidence, lift, leverage, conviction and p-value of %+v (-expected +actual):\n%s", r, diff)
		}
	}
}
