package origin

import (
	"cmp"
	"strings"
	"unicode/utf8"
)

// CompareNatural compares names in natural sort order: digit sequences by value,
// and letters case-insensitively. Only identical names compare as equal.
func CompareNatural(a, b string) int {
	start := countCommonBytes(a, b)
	restA, restB := strings.ToLower(a[start:]), strings.ToLower(b[start:])
	for restA != "" && restB != "" {
		digitsA, digitsB := countLeadingDigits(restA), countLeadingDigits(restB)
		order := cmp.Compare(restA[0], restB[0])
		if digitsA > 0 && digitsB > 0 {
			numberA, numberB := strings.TrimLeft(restA[:digitsA], "0"), strings.TrimLeft(restB[:digitsB], "0")
			order = cmp.Or(cmp.Compare(len(numberA), len(numberB)), strings.Compare(numberA, numberB))
		}
		if order != 0 {
			return order
		}
		restA, restB = restA[max(digitsA, 1):], restB[max(digitsB, 1):]
	}
	return cmp.Or(cmp.Compare(len(restA), len(restB)), strings.Compare(a, b))
}

// countCommonBytes returns the length of a common prefix that ends within neither a number nor a character.
func countCommonBytes(a, b string) (count int) {
	for count < min(len(a), len(b)) && a[count] == b[count] {
		count++
	}
	for count > 0 && (a[count-1] >= utf8.RuneSelf || '0' <= a[count-1] && a[count-1] <= '9') {
		count--
	}
	return count
}

func countLeadingDigits(s string) int {
	n := 0
	for n < len(s) && '0' <= s[n] && s[n] <= '9' {
		n++
	}
	return n
}
