package mine

import "math"

// Rule says that baskets with the Antecedent, sorted bytewise, tend to have the
// Consequent. Count is how many have both, of BasketCount in all.
type Rule struct {
	Antecedent                                           []string
	Consequent                                           string
	Count, AntecedentCount, ConsequentCount, BasketCount int
}

// Support is the share of the baskets that have both sides.
func (r Rule) Support() float64 { return float64(r.Count) / float64(r.BasketCount) }

// Confidence is the share of the antecedent's baskets that have the consequent.
func (r Rule) Confidence() float64 { return float64(r.Count) / float64(r.AntecedentCount) }

// Lift is Support divided by what it would be if the sides were independent.
func (r Rule) Lift() float64 {
	return float64(r.Count*r.BasketCount) / float64(r.AntecedentCount*r.ConsequentCount)
}

// Leverage is Support minus what it would be if the sides were independent.
func (r Rule) Leverage() float64 {
	return float64(r.Count*r.BasketCount-r.AntecedentCount*r.ConsequentCount) / float64(r.BasketCount*r.BasketCount)
}

// Conviction is how many times more often the rule would fail if the sides were independent. It is infinite for a rule that never fails.
func (r Rule) Conviction() float64 {
	if r.Count == r.AntecedentCount {
		return math.Inf(1)
	}
	return float64((r.BasketCount-r.ConsequentCount)*r.AntecedentCount) / float64((r.AntecedentCount-r.Count)*r.BasketCount)
}

// PValue is the one-sided p-value of Fisher's exact test: the probability that independent sides share Count baskets or more.
func (r Rule) PValue() float64 {
	n, a, c := r.BasketCount, r.AntecedentCount, r.ConsequentCount
	if r.Count*n > a*c {
		return sumHypergeometricTail(r.Count, a, c, n)
	}
	// Below the mean, the complement is the tail whose terms fall.
	return 1 - sumHypergeometricTail(a-r.Count+1, a, n-c, n)
}

// sumHypergeometricTail returns the probability that subsets of sizes a and c of n elements share k or more, for k above the mean.
func sumHypergeometricTail(k, a, c, n int) float64 {
	if k > min(a, c) {
		return 0
	}
	logFirst := logBinomial(c, k) + logBinomial(n-c, a-k) - logBinomial(n, a)
	sum := 0.0
	for term := 1.0; sum+term != sum; k++ {
		sum += term
		term *= float64((a-k)*(c-k)) / float64((k+1)*(n-a-c+k+1))
	}
	return min(math.Exp(logFirst+math.Log(sum)), 1)
}

func logBinomial(n, k int) float64 {
	logFactorial := func(n int) float64 {
		value, _ := math.Lgamma(float64(n + 1))
		return value
	}
	return logFactorial(n) - logFactorial(k) - logFactorial(n-k)
}
