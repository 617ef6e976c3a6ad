package pipeline

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
)

// document is a YAML file that is being read, and what is wrong with it so far.
type document struct {
	file     string
	problems Problems
	anchors  []ast.Node
	// places says where each part is written, and garbled which could not be read whole.
	places  map[path]*token.Position
	garbled map[path]bool
	// valueCount is the number of values that have been resolved.
	valueCount int
}

func newDocument(file string) *document {
	return &document{file: file, places: map[path]*token.Position{"": {Line: 1, Column: 1}}, garbled: map[path]bool{}}
}

const quoteHint = `; put a value in quotes if it starts with one of @ * & ! % { [ or holds ": "`

// read returns the text's top mapping, or nil after noting a problem.
func (d *document) read(text []byte) ast.Node {
	text = bytes.ReplaceAll(bytes.TrimPrefix(text, []byte("\uFEFF")), []byte("\r\n"), []byte("\n"))
	for i, line := range bytes.Split(text, []byte("\n")) {
		if !utf8.Valid(line) {
			d.note("", &token.Position{Line: i + 1, Column: 1}, "this line is not UTF-8; save the file as UTF-8")
			return nil
		}
	}
	tokens := lexer.Tokenize(string(text))
	if excessive := findExcessiveNesting(tokens); excessive != nil {
		d.note("", excessive.Position, "this value is nested too deeply, or its keys are too long")
		return nil
	}
	file, err := parser.Parse(tokens, 0, parser.AllowDuplicateMapKey())
	if err != nil {
		place, message := d.places[""], err.Error()
		if syntax, ok := errors.AsType[*yaml.SyntaxError](err); ok && syntax.Token != nil {
			place, message = syntax.Token.Position, syntax.Message
		}
		d.note("", place, "this is not valid YAML ("+message+"); check the indentation, and"+quoteHint[1:])
		return nil
	}
	docs := slices.DeleteFunc(file.Docs, func(doc *ast.DocumentNode) bool {
		return doc.Body == nil || doc.Body.Type() == ast.DirectiveType
	})
	switch {
	case len(docs) > 1:
		d.refuse("", docs[1].Body, "a file holds one definition, but a second starts here")
	case len(docs) == 0 || docs[0].Body.Type() != ast.MappingType:
		d.note("", d.places[""], "a definition is a YAML mapping with keys such as name and tables")
	default:
		d.anchors = ast.Filter(ast.AnchorType, docs[0].Body)
		return docs[0].Body
	}
	return nil
}

// resolve returns the value that an anchor or alias stands for, or nil after noting a problem.
func (d *document) resolve(at path, node ast.Node) ast.Node {
	if d.valueCount++; d.valueCount > maxDecodedValues {
		return nil // parse reports this
	}
	switch n := node.(type) {
	case *ast.AnchorNode:
		return d.resolve(at, n.Value)
	case *ast.AliasNode:
		for _, found := range slices.Backward(d.anchors) {
			anchor := found.(*ast.AnchorNode)
			earlier := anchor.Start.Position.Offset < n.Start.Position.Offset
			if earlier && anchor.Name.String() == n.Value.String() && anchor.Value.Type() != ast.AliasType {
				return anchor.Value
			}
		}
		d.refuse(at, node, "YAML takes %s for an alias; put it in quotes", node)
	case *ast.TagNode:
		d.refuse(at, node, "YAML takes %s for a tag; put the value in quotes", n.Start.Value)
	default:
		return node
	}
	return nil
}

// text returns a scalar as it is written, so that 007, no and NULL stay what they are.
func (d *document) text(at path, node ast.Node) (string, bool) {
	switch n := d.resolve(at, node).(type) {
	case nil:
	case *ast.StringNode:
		return n.Value, true
	case *ast.LiteralNode:
		return n.Value.Value, true
	case *ast.NullNode, *ast.BoolNode, *ast.IntegerNode, *ast.FloatNode, *ast.InfinityNode, *ast.NanNode:
		if isBlank(n) {
			return "", true
		}
		return n.GetToken().Value, true
	case *ast.MergeKeyNode:
		d.refuse(at, node, "<< is not supported; use an alias for the whole value, or extends")
	case *ast.SequenceNode:
		d.refuse(at, node, "takes one value, not a list")
	default:
		d.refuse(at, node, "takes one value, not a mapping%s", quoteHint)
	}
	return "", false
}

func isBlank(node ast.Node) bool { return node.GetToken().Type == token.ImplicitNullType }

// isNull reports whether a value unsets its key. NULL does not, since files have it as a word.
func isNull(node ast.Node) bool {
	return node.Type() == ast.NullType && !isBlank(node) && slices.Contains([]string{"null", "~"}, node.GetToken().Value)
}

// entry is one key of a mapping.
type entry struct {
	key          string
	label, value ast.Node
}

// entries lists a mapping. A blank is an empty one.
func (d *document) entries(at path, node ast.Node) []entry {
	mapping, ok := node.(*ast.MappingNode)
	if !ok {
		if !isBlank(node) {
			d.refuse(at, node, `takes a mapping, with each entry written as "name: value"`)
		}
		return nil
	}
	var entries []entry
	isListed := map[string]bool{}
	for _, pair := range mapping.Values {
		switch key, ok := d.text(at, pair.Key); {
		case !ok:
		case isListed[key]:
			d.refuse(at, pair.Key, "%q is there twice", key)
		default:
			entries, isListed[key] = append(entries, entry{key, pair.Key, pair.Value}), true
		}
	}
	return entries
}

func (d *document) refuse(at path, node ast.Node, format string, args ...any) {
	if mapping, ok := node.(*ast.MappingNode); ok && !mapping.IsFlowStyle && len(mapping.Values) > 0 {
		node = mapping.Values[0].Key
	}
	d.garbled[at] = true
	d.note(at, node.GetToken().Position, strings.TrimSpace(fmt.Sprintf(format, args...)))
}

// locate notes a problem of Build at the nearest part that is written. What is
// missing from a garbled part only follows from a problem that is noted already.
func (d *document) locate(problem Problem) {
	at := path(problem.Path)
	for d.places[at] == nil && !d.garbled[at] {
		at = at.parent()
	}
	if !d.garbled[at] {
		d.note(path(problem.Path), d.places[at], problem.Message)
	}
}

func (d *document) note(at path, place *token.Position, message string) {
	d.problems = append(d.problems, Problem{Path: string(at), Message: message, File: d.file, Line: place.Line, Column: place.Column})
}
