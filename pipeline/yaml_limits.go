package pipeline

import (
	"github.com/goccy/go-yaml/token"
)

// maxPathLength limits the nesting of a definition. The YAML parser stores with each node the path of keys and
// indexes that leads to it, so its memory is the product of that length and the number of nodes.
const maxPathLength = 1000

// maxDecodedValues limits what aliases can expand to.
const maxDecodedValues = 500_000

// findExcessiveNesting returns the first token whose path is longer than maxPathLength, or nil.
func findExcessiveNesting(tokens token.Tokens) *token.Token {
	// A level is an open [ or {, or else a key or list item outside of those, which a token at its column or before it closes.
	type level struct{ column, pathLength int }
	const indexLength = len("[100]")
	levels, flowDepth, flowKeyLength := []level{{}}, 0, 0
	for _, t := range tokens {
		isKey := t.NextType() == token.MappingValueType
		switch {
		case t.Type == token.SequenceStartType, t.Type == token.MappingStartType:
			levels = append(levels, level{pathLength: levels[len(levels)-1].pathLength + flowKeyLength + indexLength})
			flowDepth, flowKeyLength = flowDepth+1, 0
		case flowDepth > 0 && (t.Type == token.SequenceEndType || t.Type == token.MappingEndType):
			levels, flowDepth, flowKeyLength = levels[:len(levels)-1], flowDepth-1, 0
		case flowDepth > 0 && t.Type == token.CollectEntryType:
			flowKeyLength = 0
		case !isKey && t.Type != token.SequenceEntryType && t.Type != token.MappingKeyType:
		case flowDepth > 0:
			flowKeyLength += len(t.Value) + indexLength
		default:
			for len(levels) > 1 && levels[len(levels)-1].column >= t.Position.Column {
				levels = levels[:len(levels)-1]
			}
			levels = append(levels, level{t.Position.Column, levels[len(levels)-1].pathLength + len(t.Value) + indexLength})
		}
		if levels[len(levels)-1].pathLength+flowKeyLength > maxPathLength {
			return t
		}
	}
	return nil
}
