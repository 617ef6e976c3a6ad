package row

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/waybill-etl/waybill/internal/cell"
	"github.com/waybill-etl/waybill/pipeline"
)

// rewriter applies a column's map, strip and default to a cell.
type rewriter struct {
	// replacements has the column's map, by the result of foldValue.
	replacements map[string]string
	// units are in descending order of length.
	units        []string
	defaultValue string
	// isTyped says whether a value from the definition is parsed as source.Cell.Typed.
	isTyped bool
}

// newRewriter returns nil for a column that has none of those settings.
func newRewriter(column pipeline.Column) *rewriter {
	if len(column.Map)+len(column.Strip) == 0 && column.Default == "" {
		return nil
	}
	r := &rewriter{replacements: map[string]string{}, units: markers(column.Strip), defaultValue: cell.Trim(column.Default), isTyped: column.Type != pipeline.List}
	for value, replacement := range column.Map {
		r.replacements[foldValue(cell.Trim(value))] = cell.Trim(replacement)
	}
	slices.SortFunc(r.units, func(a, b string) int { return len(b) - len(a) })
	return r
}

func foldValue(text string) string { return strings.ToLower(norm.NFC.String(text)) }

// rewrite returns the value to parse for a trimmed cell, and whether it is typed.
func (r *rewriter) rewrite(text string, isTyped bool) (string, bool) {
	if replacement, isMapped := r.findReplacement(text); isMapped {
		text, isTyped = replacement, r.isTyped
	} else if !isTyped {
		text = r.stripUnit(text)
	}
	if text == "" {
		return r.defaultValue, r.isTyped
	}
	return text, isTyped
}

func (r *rewriter) findReplacement(text string) (replacement string, found bool) {
	if len(r.replacements) > 0 {
		replacement, found = r.replacements[foldValue(text)]
	}
	return replacement, found
}

// stripUnit removes one unit from either end of text, unless it is part of a longer word or is all of text.
func (r *rewriter) stripUnit(text string) string {
	for _, unit := range r.units {
		restLength := len(text) - len(unit)
		if restLength <= 0 {
			continue
		}
		if strings.EqualFold(text[restLength:], unit) && !splitsWord(text, restLength) {
			return cell.Trim(text[:restLength])
		}
		if strings.EqualFold(text[:len(unit)], unit) && !splitsWord(text, len(unit)) {
			return cell.Trim(text[len(unit):])
		}
	}
	return text
}

// splitsWord reports whether text has a letter on both sides of index.
func splitsWord(text string, index int) bool {
	before, _ := utf8.DecodeLastRuneInString(text[:index])
	after, _ := utf8.DecodeRuneInString(text[index:])
	return unicode.IsLetter(before) && unicode.IsLetter(after)
}
