package infer

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// maxMisfits is how many values may keep a column from a type and still be
// pointed out. Past that the column is plainly text, and is classified no more.
const maxMisfits = 10

// nullMarkers mean blank among numbers or dates. Among text they are text.
var nullMarkers = [...]string{"NA", "N/A", "n/a", "NULL", "null", "NaN", "nan", "NaT", "None", `\N`, "-"}

// profile is what a column's values show. Merging profiles in any order gives the same one.
type profile struct {
	filledCount int64
	maxBytes    int
	kindCounts  [isText + 1]int64
	traits      traits
	examples    [traitCount]example
	hasMarker   [len(nullMarkers)]bool
	// currencies holds the signs that numbers have, sorted.
	currencies     []string
	unfitLanguages uint16
}

// example is the first value with some trait, and its position.
type example struct {
	text  string
	input *input
	line  int64
}

func (e example) precedes(other example) bool {
	return other.input == nil || cmp.Or(cmp.Compare(e.input.index, other.input.index), cmp.Compare(e.line, other.line)) < 0
}

func (e example) String() string {
	return fmt.Sprintf("%s at %s:%d", quote(e.text), e.input.path.relative, e.line)
}

func quote(text string) string {
	if short := fmt.Sprintf("%.40s", text); short != text {
		text = short + "…"
	}
	return fmt.Sprintf("%q", text)
}

func (p *profile) add(c *classifier, value example, typed bool) {
	p.filledCount, p.maxBytes = p.filledCount+1, max(p.maxBytes, len(value.text))
	if p.kindCounts[isText] > maxMisfits {
		return
	}
	kind, shown := c.classify(value.text, typed)
	if kind == isText {
		if index := slices.Index(nullMarkers[:], value.text); index >= 0 {
			p.hasMarker[index] = true
			return
		}
	}
	p.kindCounts[kind]++
	p.unfitLanguages |= c.unfitLanguages
	if c.currency != "" {
		p.addCurrency(c.currency)
	}
	if added := (shown | kind.set()) &^ p.traits; added != 0 {
		p.traits, value.text = p.traits|added, strings.Clone(value.text)
		for t := range traitCount {
			if added.has(t) {
				p.examples[t] = value
			}
		}
	}
}

func (p *profile) addCurrency(sign string) {
	if index, isKnown := slices.BinarySearch(p.currencies, sign); !isKnown {
		p.currencies = slices.Insert(p.currencies, index, strings.Clone(sign))
	}
}

func (p *profile) merge(other *profile) {
	p.filledCount, p.maxBytes, p.traits = p.filledCount+other.filledCount, max(p.maxBytes, other.maxBytes), p.traits|other.traits
	p.unfitLanguages |= other.unfitLanguages
	for kind, count := range other.kindCounts {
		p.kindCounts[kind] += count
	}
	for t := range traitCount {
		if other.traits.has(t) && other.examples[t].precedes(p.examples[t]) {
			p.examples[t] = other.examples[t]
		}
	}
	for index, isSeen := range other.hasMarker {
		p.hasMarker[index] = p.hasMarker[index] || isSeen
	}
	for _, sign := range other.currencies {
		p.addCurrency(sign)
	}
}

func (p *profile) findCommonestKind() trait {
	return trait(slices.Index(p.kindCounts[:], slices.Max(p.kindCounts[:])))
}

func (p *profile) findFirstExample() example { return p.findFirstExampleExcept(traitCount) }

func (p *profile) findFirstExampleExcept(kind trait) (first example) {
	for other := range isText + 1 {
		if other != kind && p.traits.has(other) && p.examples[other].precedes(first) {
			first = p.examples[other]
		}
	}
	return first
}
