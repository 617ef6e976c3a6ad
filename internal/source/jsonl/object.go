package jsonl

import (
	"bytes"
	"encoding/json"
	"encoding/json/jsontext"
	"fmt"

	"github.com/waybill-etl/waybill/internal/source"
)

const invalidJSON = "the line is not valid JSON"

// objectParser parses one line at a time, and holds its values as JSON text in the order of keys.
type objectParser struct {
	keys       []string
	keyIndexes map[string]int
	values     [][]byte
	members    []member
	unescaped  []byte
	// nestedMembers is a buffer for each level of nesting.
	nestedMembers [maxPathDepth][]member
}

func newObjectParser(keys []string) *objectParser {
	p := &objectParser{keys: keys, keyIndexes: map[string]int{}, values: make([][]byte, len(keys))}
	for i, key := range keys {
		p.keyIndexes[key] = i
	}
	return p
}

// findKey returns the index of a quoted key. It tries expectedIndex first, since most lines have the same key order.
func (p *objectParser) findKey(quoted []byte, expectedIndex int) (index int, key []byte, found bool) {
	if key = quoted[1 : len(quoted)-1]; expectedIndex < len(p.keys) && p.keys[expectedIndex] == string(key) && bytes.IndexByte(key, '\\') < 0 {
		return expectedIndex, key, true
	}
	key, _ = p.unquote(quoted)
	key = bytes.TrimSpace(key)
	index, found = p.keyIndexes[string(key)]
	return index, key, found
}

// collectKeys adds the new keys of line, if it is an object.
func (p *objectParser) collectKeys(line []byte) {
	if !p.splitLine(line) {
		p.members = p.members[:0]
		return
	}
	expectedIndex := 0
	for _, member := range p.members {
		index, key, found := p.findKey(member.key, expectedIndex)
		if len(p.keys) > source.MaxColumns {
			return
		}
		if !found {
			index = len(p.keys)
			p.keys = append(p.keys, string(key))
			p.keyIndexes[p.keys[index]] = index
		}
		expectedIndex = index + 1
	}
}

func (p *objectParser) splitLine(line []byte) (ok bool) {
	p.unescaped = p.unescaped[:0]
	p.members, ok = splitObject(p.members[:0], line)
	return ok
}

// parseLine stores the values of line, and returns the value for Record.Malformed.
func (p *objectParser) parseLine(line []byte) (malformed string) {
	clear(p.values)
	if !p.splitLine(line) {
		if json.Valid(line) {
			return "the line is not a JSON object"
		}
		return invalidJSON
	}
	expectedIndex := 0
	for _, member := range p.members {
		index, key, found := p.findKey(member.key, expectedIndex)
		switch {
		case !found:
			malformed = fmt.Sprintf("the key %q was not there when the file was inspected", key)
		case p.values[index] != nil:
			malformed = fmt.Sprintf("the key %q is given twice", key)
		default:
			p.values[index], expectedIndex = member.value, index+1
		}
	}
	return malformed
}

// fillCell sets cell to the value at index. It returns false for a string with an unpaired surrogate.
func (p *objectParser) fillCell(index int, cell *source.Cell) (ok bool) {
	switch value := p.values[index]; {
	case value == nil || value[0] == 'n':
	case value[0] == '"':
		cell.Text, ok = p.unquote(value)
		return ok
	default:
		cell.Text, cell.Typed = value, true
	}
	return true
}

// unquote decodes a valid JSON string. It returns false if the string has an unpaired surrogate.
func (p *objectParser) unquote(quoted []byte) (text []byte, ok bool) {
	text = quoted[1 : len(quoted)-1]
	if bytes.IndexByte(text, '\\') < 0 {
		return text, true
	}
	start := len(p.unescaped)
	var err error
	p.unescaped, err = jsontext.AppendUnquote(p.unescaped, quoted)
	return p.unescaped[start:], err == nil
}
