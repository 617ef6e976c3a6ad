package nondata

import (
	"bytes"
	"regexp"
	"strings"
	"unicode/utf8"
)

// label says how clearly a cell announces a total.
type label uint8

const (
	noLabel label = iota
	// partialLabel has the word among others, as in "Total amount" and "Total Energies".
	partialLabel
	// plainLabel is the word alone, as in "Grand total:" and "Total (3 lines)".
	plainLabel
)

const totalWords = "total|totals|totale|totali|totales|totaux|totaal|totalt|totais|subtotal|sum|summe|summen|summa|suma|somme|gesamt|gesamtsumme|" +
	"gesamtergebnis|insgesamt|zwischensumme|endsumme|eindtotaal|razem|celkem|spolu|összesen|yhteensä|toplam|итого|всего|σύνολο|合計|合计|総計|总计|總計|小計|小计|합계"

var (
	plainLabelPattern = regexp.MustCompile(`(?i)^[*\s]*(?:(?:grand|sub|sous|gran|net|report|overall)[ -]?)?(?:` + totalWords +
		`)(?: (?:g[eé]n[eé]ral|geral|complessivo|\d+ \pL+))?\s*(?:\(.*\))?[\s:.*]*$`)
	// labelWords has each of totalWords, and labelPrefixes a bit for the first two bytes of each ASCII one.
	labelWords, labelPrefixes = indexLabelWords()
)

func indexLabelWords() (words map[string]bool, prefixes [32]uint32) {
	words = map[string]bool{}
	for word := range strings.SplitSeq(totalWords, "|") {
		if words[word] = true; word[0] < utf8.RuneSelf {
			prefixes[word[0]&31] |= 1 << (word[1] & 31)
		}
	}
	return words, prefixes
}

// findLabel returns the label of a trimmed cell, by its first and its last word.
func findLabel(text []byte) label {
	const maxLabelBytes = 60
	if len(text) > maxLabelBytes {
		return noLabel
	}
	isPunctuation := func(c byte) bool { return c < '0' || c == ':' }
	start, end := 0, len(text)
	for start < end && isPunctuation(text[start]) {
		start++
	}
	for start < end && isPunctuation(text[end-1]) {
		end--
	}
	firstEnd, lastStart := start, end
	for firstEnd < end && !isPunctuation(text[firstEnd]) {
		firstEnd++
	}
	for lastStart > start && !isPunctuation(text[lastStart-1]) {
		lastStart--
	}
	switch {
	case !isLabelWord(text[start:firstEnd]) && (lastStart == start || !isLabelWord(text[lastStart:end])):
		return noLabel
	case plainLabelPattern.Match(text):
		return plainLabel
	}
	return partialLabel
}

func isLabelWord(word []byte) bool {
	return len(word) > 2 && (word[0] >= utf8.RuneSelf || labelPrefixes[word[0]&31]&(1<<(word[1]&31)) != 0) && labelWords[string(bytes.ToLower(word))]
}
