package pattern

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/bmatcuk/doublestar/v4"
)

// matcher matches tokens against text by backtracking. A method that returns
// false leaves captures and date as it found them.
type matcher struct {
	text     string
	captures []capture
	date     Date
	// failures memoizes the states that did not match, once stepCount shows heavy backtracking.
	failures  map[matchState]bool
	stepCount int
}

// memoizationThreshold is above the number of steps that an ordinary path takes.
const memoizationThreshold = 1000

type matchState struct{ tokenCount, offset int }

type capture struct{ column, value string }

func (m *matcher) buildMatch() Match {
	match := Match{Date: m.date}
	if len(m.captures) > 0 {
		match.Values = make(map[string]string, len(m.captures))
	}
	for _, c := range m.captures {
		match.Values[c.column] = c.value
	}
	return match
}

// matchTokens reports whether tokens match the text from offset to its end.
func (m *matcher) matchTokens(tokens []token, offset int) bool {
	if len(tokens) == 0 {
		return offset == len(m.text)
	}
	if m.stepCount++; m.stepCount < memoizationThreshold || m.dependsOnCaptures(tokens) {
		return m.matchFirstToken(tokens, offset)
	}
	state := matchState{len(tokens), offset}
	if !m.failures[state] && m.matchFirstToken(tokens, offset) {
		return true
	}
	if m.failures == nil {
		m.failures = map[matchState]bool{}
	}
	m.failures[state] = true
	return false
}

// dependsOnCaptures reports whether tokens repeat a placeholder that has a value.
func (m *matcher) dependsOnCaptures(tokens []token) bool {
	return slices.ContainsFunc(tokens, func(t token) bool {
		return t.kind == dateToken && m.date.Text != "" || t.kind == columnToken && m.findCapture(t.text) >= 0
	})
}

func (m *matcher) findCapture(column string) int {
	return slices.IndexFunc(m.captures, func(c capture) bool { return c.column == column })
}

func (m *matcher) matchFirstToken(tokens []token, offset int) bool {
	first, rest, text := &tokens[0], tokens[1:], m.text[offset:]
	switch first.kind {
	case literalToken:
		length, ok := matchPrefix(text, first.text)
		return ok && m.matchTokens(rest, offset+length)
	case characterToken:
		character, length := utf8.DecodeRuneInString(text)
		return length > 0 && character != '/' && m.matchTokens(rest, offset+length)
	case classToken:
		_, length := utf8.DecodeRuneInString(text)
		return length > 0 && doublestar.MatchUnvalidated(first.text, strings.ToLower(text[:length])) && m.matchTokens(rest, offset+length)
	case starToken:
		return m.matchStar(rest, offset)
	case directoriesToken:
		slashIndex := strings.IndexByte(text, '/')
		return m.matchTokens(rest, offset) || slashIndex >= 0 && m.matchTokens(tokens, offset+slashIndex+1)
	case subtreeToken:
		return text == "" || text[0] == '/'
	case columnToken:
		return m.matchColumn(first.text, rest, offset)
	case dateToken:
		return m.matchDate(first, rest, offset)
	default:
		return true
	}
}

// matchStar is greedy if the next placeholder is a column, which so gets its
// shortest value. Otherwise it is lazy, so that {as_of} gets the leftmost date.
func (m *matcher) matchStar(rest []token, offset int) bool {
	segment, _, _ := strings.Cut(m.text[offset:], "/")
	if next := slices.IndexFunc(rest, token.isPlaceholder); next >= 0 && rest[next].kind == columnToken {
		for !m.matchTokens(rest, offset+len(segment)) {
			_, length := utf8.DecodeLastRuneInString(segment)
			if segment = segment[:len(segment)-length]; length == 0 {
				return false
			}
		}
		return true
	}
	for index := range segment {
		if m.matchTokens(rest, offset+index) {
			return true
		}
	}
	return m.matchTokens(rest, offset+len(segment))
}

// matchColumn captures the shortest non-empty value within one segment, or repeats an earlier capture.
func (m *matcher) matchColumn(column string, rest []token, offset int) bool {
	segment, _, _ := strings.Cut(m.text[offset:], "/")
	if index := m.findCapture(column); index >= 0 {
		length, ok := matchPrefix(segment, strings.ToLower(m.captures[index].value))
		return ok && m.matchTokens(rest, offset+length)
	}
	index := len(m.captures)
	m.captures = append(m.captures, capture{column: column})
	for end := 0; end < len(segment); {
		_, length := utf8.DecodeRuneInString(segment[end:])
		end += length
		if m.captures[index].value = segment[:end]; m.matchTokens(rest, offset+end) {
			return true
		}
	}
	m.captures = m.captures[:index]
	return false
}

// matchDate prefers a date with its time of day to the date alone.
func (m *matcher) matchDate(placeholder *token, rest []token, offset int) bool {
	var candidates [2]Date
	if placeholder.dateFormat != nil {
		candidates[0] = scanFormattedDate(m.text, offset, placeholder.dateFormat)
	} else {
		candidates[0], candidates[1] = scanDate(m.text, offset)
	}
	previous := m.date
	for _, candidate := range candidates {
		if candidate.Text == "" {
			continue
		}
		var agrees bool
		if m.date, agrees = mergeDates(previous, candidate); agrees && m.matchTokens(rest, offset+len(candidate.Text)) {
			return true
		}
	}
	m.date = previous
	return false
}

// matchPrefix returns the length of the start of text that equals lowerPrefix when lower-cased.
func matchPrefix(text, lowerPrefix string) (length int, ok bool) {
	for _, expected := range lowerPrefix {
		character, size := utf8.DecodeRuneInString(text[length:])
		if size == 0 || character != expected && unicode.ToLower(character) != expected {
			return 0, false
		}
		length += size
	}
	return length, true
}
