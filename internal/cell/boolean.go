package cell

import "strings"

const notBoolean Problem = "is not a yes or a no"

// 1.0 and 0.0 are what a data frame makes of a flag column with gaps.
var (
	yesWords = []string{"true", "yes", "y", "1", "t", "1.0"}
	noWords  = []string{"false", "no", "n", "0", "f", "0.0"}
)

func (p *Parser) appendBoolean(dst []byte, text string, _ bool) ([]byte, Problem) {
	switch {
	case isAmong(text, p.yes):
		return append(dst, 1), ""
	case isAmong(text, p.no), isAmong(text, noWords):
		return append(dst, 0), ""
	case isAmong(text, yesWords):
		return append(dst, 1), ""
	}
	return dst, notBoolean
}

func isAmong(text string, words []string) bool {
	for _, word := range words {
		if len(text) == len(word) && strings.EqualFold(text, word) {
			return true
		}
	}
	return false
}
