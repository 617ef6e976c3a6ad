package pattern

import "strings"

// BuildExamples returns, for each alternative of the pattern, a path with the given values for its columns.
// A wildcard stands for no text, or for "0" where it needs a character, and {as_of} for 2000-01-31.
func (p *Pattern) BuildExamples(values map[string]string) (examples []string) {
	for _, tokens := range p.alternatives {
		var example strings.Builder
		for _, t := range tokens {
			switch t.kind {
			case literalToken:
				example.WriteString(t.text)
			case columnToken:
				example.WriteString(values[t.text])
			case dateToken:
				example.WriteString("2000-01-31")
			case characterToken, classToken:
				example.WriteString("0")
			case subtreeToken:
				example.WriteString("/")
			}
		}
		examples = append(examples, example.String())
	}
	return examples
}
