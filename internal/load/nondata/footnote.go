package nondata

import (
	"regexp"
	"slices"
	"strings"

	"github.com/waybill-etl/waybill/internal/row"
)

// footnotePattern matches the usual starts of a note: a reference mark, a keyword, or a row count.
var footnotePattern = regexp.MustCompile(`(?i)^(?:(?:\*+|[†‡¹²³#]|\(\w\)|\[\w\]|\d\))\s*\pL\S*\s+\S|©|` +
	`(?:notes?|nb|sources?|quellen?|hinweise?|anmerkung(?:en)?|fuente|fonte|notas?|bron|remarks?|remarques?|legend|disclaimer)\s*:|` +
	`(?:(?:report )?(?:generated|exported|printed|created|run)(?: on| at| by|:)|[-=*\s]*end of (?:report|file|data|list)|copyright \W*\d)|` +
	`\(?\d+ (?:rows?|records?|lines?)\b)`)

// assessFootnote looks for one run of prose in a record that leaves the usual columns blank, or is invalid.
func (f *filter) assessFootnote(c *candidate, cells []string, followsFooter bool) assessment {
	filled := slices.DeleteFunc(slices.Clone(cells), func(text string) bool { return strings.TrimSpace(text) == "" })
	if len(filled) == 0 {
		return assessment{}
	}
	text := strings.TrimSpace(strings.Join(filled, ","))
	wordCount, hasMarker := len(strings.Fields(text)), footnotePattern.MatchString(text)
	// An unquoted comma splits a sentence into cells that start with a space. In fixed-width text, padding separates fields.
	isOneRun := !slices.ContainsFunc(filled[1:], func(text string) bool { return text[0] != ' ' }) && (len(f.Shape.Fields) == 0 || !strings.Contains(text, "  "))
	if !isOneRun && (!hasMarker || len(filled) > 2) {
		return assessment{}
	}
	isValid := f.Judge(c.Record) == row.Valid
	if isValid && (f.body.rowCount == 0 || f.body.countUnusualBlanks(c) == 0) {
		return assessment{}
	}
	isSetApart := followsFooter || f.body.isAfterGap(c) && !f.body.endsAfterGap
	// Without a marker, text in several cells may be a row of a file that has a space after each separator.
	isPhrase := wordCount > 1 && (len(filled) == 1 && len(f.Shape.Fields) == 0 || wordCount >= 3*len(filled) && c.Malformed != "")
	isSentence := isPhrase && (wordCount >= 6 || wordCount >= 3 && strings.HasSuffix(text, "."))
	switch {
	case hasMarker, isSetApart && (isSentence || isPhrase && !isValid), isSentence && !isValid && !c.IsTruncated:
		return assessment{role: Footnote}
	case isValid && (isSentence || isSetApart && isPhrase):
		return assessment{role: Footnote, isDoubtful: true}
	}
	return assessment{}
}
