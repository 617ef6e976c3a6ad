package mine

import (
	"context"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"sort"

	"github.com/dustin/go-humanize"
)

// TooManyError says that the options give more than Limit itemsets or rules.
type TooManyError struct {
	Limit   int
	Options Options
	// Suggested is a round min_support that fits, or nil if none does or Options has a Top.
	Suggested *big.Rat
}

func (e *TooManyError) Error() string {
	limit, alternatives := humanize.Comma(int64(e.Limit)), "set max_length or top"
	if e.Options.Target == Frequent {
		alternatives = "set target to closed or maximal, or " + alternatives
	}
	switch {
	case e.Options.Top > 0:
		return fmt.Sprintf("top %d gives more than %s equally frequent itemsets, or rules; lower top, or set max_length", e.Options.Top, limit)
	case e.Suggested == nil:
		return fmt.Sprintf("these baskets give more than %s itemsets or rules at any min_support; leave out the largest baskets, or the items that all of them have; or %s", limit, alternatives)
	}
	decimals, _ := e.Suggested.FloatPrec()
	return fmt.Sprintf("this min_support gives more than %s itemsets or rules; raise min_support to %s or more, or %s", limit, e.Suggested.FloatString(decimals), alternatives)
}

// buildLimitError searches for a support that fits: first by counting itemsets,
// which is cheap, and from there up by finding their rules too.
func (m miner) buildLimitError(ctx context.Context) error {
	tooMany := &TooManyError{Limit: m.limit, Options: m.Options}
	if m.Top > 0 {
		return tooMany
	}
	supports := m.listHigherSupports()
	first := sort.Search(len(supports), func(i int) bool {
		_, err := countItemsets(ctx, m.baskets, m.buildQuery(m.computeMinCount(supports[i])))
		return !errors.Is(err, errLimit)
	})
	for _, m.MinSupport = range supports[first:] {
		switch _, _, err := m.find(ctx); {
		case err == nil:
			tooMany.Suggested = m.MinSupport
			return tooMany
		case !errors.Is(err, errLimit):
			return err
		}
	}
	return tooMany
}

// listHigherSupports lists, ascending, supports of one significant digit that each
// require more baskets than the one before, starting above MinSupport.
func (m miner) listHigherSupports() []*big.Rat {
	supports := []*big.Rat{big.NewRat(1, 1)}
	for scale := int64(10); scale < 10*int64(m.baskets.Len()); scale *= 10 {
		for digit := int64(9); digit > 0; digit-- {
			supports = append(supports, big.NewRat(digit, scale))
		}
	}
	supports = slices.CompactFunc(supports, func(a, b *big.Rat) bool { return m.computeMinCount(a) == m.computeMinCount(b) })
	supports = slices.DeleteFunc(supports, func(s *big.Rat) bool { return m.computeMinCount(s) <= m.computeMinCount(m.MinSupport) })
	slices.Reverse(supports)
	return supports
}
