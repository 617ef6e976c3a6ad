package mine

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/big"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/waybill-etl/waybill/internal/testenv"
)

func parseBaskets(text string, minSize, maxSize int) *Baskets {
	var b Baskets
	for line := range bytes.Lines([]byte(text)) {
		b.Add(bytes.Fields(line), minSize, maxSize)
	}
	return &b
}

func newOptions(target Target, minSupport, minConfidence *big.Rat) Options {
	return Options{Target: target, MinSupport: minSupport, MinConfidence: minConfidence, MinLift: new(big.Rat)}
}

// listItems returns count items, in bytewise order.
func listItems(count int) (items []string) {
	for item := range count {
		items = append(items, fmt.Sprintf("%03d", item))
	}
	return items
}

func TestAddBoundsDistinctItems(t *testing.T) {
	b := parseBaskets("a a a\na b a\na b c d\nb c c d\n", 2, 3)
	itemsets, _, err := Mine(t.Context(), b, newOptions(Frequent, big.NewRat(1, 1), big.NewRat(1, 1)))
	if err != nil || b.Len() != 2 {
		t.Fatalf("%d baskets and error %v, expected 2 and nil", b.Len(), err)
	}
	if diff := cmp.Diff([]Itemset{{[]string{"b"}, 2}}, itemsets); diff != "" {
		t.Errorf("itemsets (-expected +actual):\n%s", diff)
	}
}

func TestThresholdsAreExact(t *testing.T) {
	// In floating point, 0.28 × 25 is just over 7.
	b := parseBaskets(strings.Repeat("a b\n", 7)+strings.Repeat("a\n", 18), 0, 0)
	options := newOptions(Frequent, big.NewRat(28, 100), big.NewRat(28, 100))
	options.MinLift = big.NewRat(1, 1)
	itemsets, rules, err := Mine(t.Context(), b, options)
	if err != nil || len(itemsets) != 3 {
		t.Fatalf("itemsets %v and error %v, expected 3 itemsets", itemsets, err)
	}
	if diff := cmp.Diff([]Rule{{[]string{"a"}, "b", 7, 25, 7, 25}, {[]string{"b"}, "a", 7, 7, 25, 25}}, rules); diff != "" {
		t.Errorf("rules (-expected +actual):\n%s", diff)
	}
}

func TestNoBaskets(t *testing.T) {
	for _, target := range []Target{Frequent, Closed, Maximal} {
		options := newOptions(target, new(big.Rat), new(big.Rat))
		for options.Top = range 2 {
			if itemsets, rules, err := Mine(t.Context(), &Baskets{}, options); len(itemsets)+len(rules) != 0 || err != nil {
				t.Errorf("%+v gave %v, %v and error %v", options, itemsets, rules, err)
			}
		}
	}
}

func TestFewResultsAmongCountlessFrequentItemsets(t *testing.T) {
	items := listItems(200)
	identical := strings.Repeat(joinItems(items)+"\n", 3) + "000 001\n"
	// Each item is missing from one basket, so every subset is closed.
	eachMissingOnce := strings.Repeat(joinItems(items)+"\n", 3)
	for i := range items {
		eachMissingOnce += joinItems(removeItem(items, i)) + "\n"
	}
	for name, test := range map[string]struct {
		baskets  string
		target   Target
		top      int
		expected []Itemset
	}{
		"closed":                   {identical, Closed, 0, []Itemset{{items[:2], 4}, {items, 3}}},
		"maximal":                  {identical, Maximal, 0, []Itemset{{items, 3}}},
		"maximal among all closed": {eachMissingOnce, Maximal, 0, []Itemset{{items, 3}}},
		"top":                      {identical, Frequent, 4, []Itemset{{items[:1], 4}, {items[1:2], 4}, {items[2:3], 3}, {items[:2], 4}}},
	} {
		options := newOptions(test.target, big.NewRat(1, 1000), big.NewRat(1, 1))
		options.Top = test.top
		itemsets, _, err := Mine(t.Context(), parseBaskets(test.baskets, 0, 0), options)
		if diff := cmp.Diff(test.expected, itemsets); diff != "" || err != nil {
			t.Errorf("%s: error %v; itemsets (-expected +actual):\n%s", name, err, diff)
		}
	}
}

func TestTooManyResults(t *testing.T) {
	largeBasket := joinItems(listItems(200)) + "\n"
	for name, test := range map[string]struct {
		baskets    string
		limit, top int
		expected   string
	}{
		"itemsets": {
			strings.Repeat(largeBasket, 3) + strings.Repeat("a b\n", 97), Limit, 0,
			"more than 1,000,000 itemsets or rules; raise min_support to 0.04 or more, or set target to closed or maximal",
		},
		"rules":           {strings.Repeat("a b c d\n", 3) + strings.Repeat("a b\n", 7), 20, 0, "raise min_support to 0.4 or more"},
		"no support fits": {largeBasket, Limit, 0, "at any min_support"},
		"top":             {"a b c d\n", 20, 15, "lower top"},
	} {
		m := newMiner(parseBaskets(test.baskets, 0, 0), newOptions(Frequent, big.NewRat(1, 1000), new(big.Rat)), test.limit)
		m.Top = test.top
		_, _, err := m.mine(t.Context())
		tooMany, ok := errors.AsType[*TooManyError](err)
		if !ok || !strings.Contains(err.Error(), test.expected) {
			t.Fatalf("%s: error %v, expected %q", name, err, test.expected)
		}
		if m.MinSupport = tooMany.Suggested; m.MinSupport != nil {
			if _, _, err := m.mine(t.Context()); err != nil {
				t.Errorf("%s: the suggestion does not fit: %v", name, err)
			}
		}
	}
	if _, err := Count(t.Context(), parseBaskets(largeBasket, 0, 0), Frequent, 1); err == nil {
		t.Error("a count past 64 bits gave no error")
	}
}

func TestCancel(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for _, target := range []Target{Frequent, Closed, Maximal} {
		if _, err := Count(ctx, loadBaskets(t, "chess.dat"), target, 1); !errors.Is(err, context.Canceled) {
			t.Errorf("%s: error %v, expected a cancellation", target, err)
		}
	}
}

// fimi holds the counts of Borgelt's miners on data sets of the FIMI repository.
var fimi = []struct {
	file     string
	minCount int
	counts   map[Target]int64
}{
	{"retail.dat", 9, map[Target]int64{Frequent: 240_852, Closed: 189_077, Maximal: 75_200}},
	{"T10I4D100K.dat", 10, map[Target]int64{Frequent: 411_365, Closed: 283_397, Maximal: 127_264}},
	{"chess.dat", 1279, map[Target]int64{Frequent: 6_439_702, Closed: 1_361_157, Maximal: 38_050}},
}

func loadBaskets(t testing.TB, file string) *Baskets {
	text, err := os.ReadFile(testenv.Shared(t, "data/baskets/"+file))
	if err != nil {
		t.Fatal(err)
	}
	return parseBaskets(string(text), 0, 0)
}

func TestKnownCounts(t *testing.T) {
	for _, data := range fimi {
		baskets := loadBaskets(t, data.file)
		for target, expected := range data.counts {
			if count, err := Count(t.Context(), baskets, target, data.minCount); count != expected || err != nil {
				t.Errorf("%s: counted %d %s itemsets, expected %d (%v)", data.file, count, target, expected, err)
			}
		}
	}
}

func runOnFIMI(b *testing.B, run func(b *testing.B, baskets *Baskets, target Target, minCount int) error) {
	for _, data := range fimi {
		for _, target := range []Target{Frequent, Closed, Maximal} {
			b.Run(data.file+"/"+string(target), func(b *testing.B) {
				baskets := loadBaskets(b, data.file)
				for b.Loop() {
					if err := run(b, baskets, target, data.minCount); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}

func BenchmarkCount(b *testing.B) {
	runOnFIMI(b, func(b *testing.B, baskets *Baskets, target Target, minCount int) error {
		_, err := Count(b.Context(), baskets, target, minCount)
		return err
	})
}

// BenchmarkMine builds the results, or for chess.dat the TooManyError.
func BenchmarkMine(b *testing.B) {
	runOnFIMI(b, func(b *testing.B, baskets *Baskets, target Target, minCount int) error {
		_, _, err := Mine(b.Context(), baskets, newOptions(target, big.NewRat(int64(minCount), int64(baskets.Len())), big.NewRat(8, 10)))
		if _, isTooMany := errors.AsType[*TooManyError](err); isTooMany {
			return nil
		}
		return err
	})
}
