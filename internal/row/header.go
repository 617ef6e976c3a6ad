package row

import (
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// heading is a header in three forms, each more forgiving than the last.
type heading struct {
	exact string
	// folded ignores case, spacing, underscores and Unicode form.
	folded string
	// loose also ignores punctuation.
	loose string
	// unit has the symbols that loose drops but that change the meaning of the values, such as € and %.
	unit string
}

// How closely two headings with the same loose form agree.
const (
	exactly = iota
	folded
	loosely
)

func newHeading(text string) heading {
	h := heading{exact: strings.TrimSpace(text)}
	h.folded = strings.Map(func(r rune) rune {
		if r == '_' || unicode.IsSpace(r) || r > unicode.MaxASCII && unicode.Is(unicode.Cf, r) {
			return -1
		}
		return unicode.ToLower(r)
	}, norm.NFKC.String(h.exact))
	h.loose = strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsNumber(r) || unicode.IsMark(r) {
			return r
		}
		return -1
	}, h.folded)
	if h.loose == "" || isColumnNumber(h) {
		h.loose = h.folded // such as "#" and "#3"
	}
	for _, r := range h.folded {
		if r == '%' || r == '$' || r > unicode.MaxASCII && (r == '‰' || unicode.Is(unicode.Sc, r)) {
			h.unit += string(r)
		}
	}
	return h
}

func (h heading) closeness(other heading) int {
	switch {
	case h.exact == other.exact:
		return exactly
	case h.folded == other.folded:
		return folded
	}
	return loosely
}

// Loose returns the form of a header in which case, spacing and punctuation do not count.
func Loose(header string) string { return newHeading(header).loose }

// IsSameHeader reports whether two headers have the same loose form and unit.
func IsSameHeader(a, b string) bool {
	first, second := newHeading(a), newHeading(b)
	return first.loose == second.loose && first.unit == second.unit
}

// HaveConflictingUnits reports whether two headers have different currency signs, or only one has a percent sign.
func HaveConflictingUnits(a, b string) bool {
	first, second := newHeading(a).unit, newHeading(b).unit
	return first != second && (first != "" && second != "" || strings.ContainsAny(first+second, "%‰"))
}

// FormatHeaderSuffix returns text such as ` (header "Preis")` for a message about a column, or "" if header is its name.
func FormatHeaderSuffix(column, header string) string {
	if header == "" || Loose(header) == Loose(column) || isColumnNumber(newHeading(header)) {
		return ""
	}
	return " (header " + quote(header) + ")"
}
