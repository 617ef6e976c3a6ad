package pipeline

import (
	"cmp"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/waybill-etl/waybill/internal/suggest"
)

// maxTop is the most itemsets that the miner returns.
const maxTop = 1_000_000

// checkThresholds checks the miner's settings with their parameters resolved.
func (s *Spec) checkThresholds(values Values, problems *Problems) {
	for i, baskets := range s.Baskets {
		check := func(key, setting, expected string, isValid func(string) bool) {
			at, value := path("baskets").index(i).to(key), values.Resolve(setting)
			name, isParam := strings.CutPrefix(value, "@")
			switch _, isDeclared := s.param(name); {
			case isValid(value):
			case value == "":
				problems.add(at, "is missing; give %s", expected)
			case !isParam || value != setting:
				problems.add(at, "%q is not %s", value, expected)
			case !isDeclared:
				problems.add(at, "there is no parameter %q%s", name, suggest.FormatHint(name, s.paramNames()))
			}
		}
		minSize, _ := parseCount(values.Resolve(baskets.MinSize))
		top, isTopKnown := parseCount(values.Resolve(baskets.Top))
		check("min_support", baskets.MinSupport, "a share above 0 and up to 1, such as 0.01", func(text string) bool {
			number, ok := parseShare(text)
			return ok && number.Sign() > 0 || text == "" && (top > 0 || !isTopKnown)
		})
		check("min_confidence", baskets.MinConfidence, "a share from 0 to 1, such as 0.8", func(text string) bool {
			_, ok := parseShare(text)
			return ok
		})
		check("min_size", baskets.MinSize, "a number of items, or 0 for any", isCount)
		check("max_size", baskets.MaxSize, "a number of items from min_size up, or 0 for any", func(text string) bool {
			maxSize, ok := parseCount(text)
			return ok && (maxSize == 0 || maxSize >= minSize)
		})
		check("target", baskets.Target, "frequent, closed or maximal", func(text string) bool {
			return slices.Contains([]string{"", "frequent", "closed", "maximal"}, text)
		})
		check("top", baskets.Top, "a number of itemsets up to 1000000, or 0 to use min_support", func(string) bool { return isTopKnown && top <= maxTop })
		check("max_length", baskets.MaxLength, "a number of items, or 0 for any", isCount)
		check("min_lift", baskets.MinLift, "a number from 0 up, such as 1.5", func(text string) bool {
			number, ok := exactNumber(cmp.Or(text, "0"))
			return ok && number.Sign() >= 0
		})
		check("prune_redundant", baskets.PruneRedundant, "true or false", func(text string) bool {
			return slices.Contains([]string{"", "true", "false"}, text)
		})
		// With a parameter, --set chooses between the two.
		if top > 0 && baskets.MinSupport != "" && !strings.HasPrefix(baskets.Top, "@") {
			problems.add(path("baskets").index(i).to("top"), "replaces min_support; remove one of them")
		}
	}
}

func parseShare(text string) (*big.Rat, bool) {
	number, ok := exactNumber(text)
	return number, ok && number.Sign() >= 0 && number.Cmp(big.NewRat(1, 1)) <= 0
}

func parseCount(text string) (int, bool) {
	count, err := strconv.Atoi(cmp.Or(text, "0"))
	return count, err == nil && count >= 0
}

func isCount(text string) bool {
	_, ok := parseCount(text)
	return ok
}
