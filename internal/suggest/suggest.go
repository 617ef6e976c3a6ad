// Package suggest formats the end of an error message about an unknown word.
package suggest

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

// FindNearest returns the candidate that word is most likely a misspelling or a prefix of, or "".
func FindNearest(word string, candidates []string) string {
	word = strings.ToLower(word)
	nearest, minDistance := "", max(2, len(word)/3)+1
	for _, candidate := range candidates {
		lower := strings.ToLower(candidate)
		distance := levenshtein.ComputeDistance(word, lower)
		if len(word) >= 3 && strings.HasPrefix(lower, word) {
			distance = min(distance, 2)
		}
		if distance < minDistance && distance < len(word) {
			nearest, minDistance = candidate, distance
		}
	}
	return nearest
}

// FormatHint returns `; did you mean "total"?`, or "" if no candidate is near word.
func FormatHint(word string, candidates []string) string {
	if nearest := FindNearest(word, candidates); nearest != "" {
		return fmt.Sprintf("; did you mean %q?", nearest)
	}
	return ""
}

// FormatChoices returns the hint if there is one, and otherwise lists the
// choices. It always lists two choices, such as dmy and mdy.
func FormatChoices[Word ~string](word Word, choices []Word) string {
	candidates := make([]string, len(choices))
	for i, choice := range choices {
		candidates[i] = string(choice)
	}
	if hint := FormatHint(string(word), candidates); len(candidates) == 0 || hint != "" && len(candidates) > 2 {
		return hint
	}
	return "; use one of " + strings.Join(candidates, ", ")
}
