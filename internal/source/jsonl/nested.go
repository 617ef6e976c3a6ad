package jsonl

import (
	"bytes"
	"strings"

	"github.com/waybill-etl/waybill/internal/source"
)

// These limit the paths of nested values, such as price.amount, that can be headers.
const maxPathDepth, maxPathBytes = 16, 1024

// pathCollector collects the paths of the values in nested objects.
type pathCollector struct {
	paths []string
	seen  map[string]bool
	path  []byte
	// members is a buffer for each level of nesting.
	members [maxPathDepth][]member
}

// collectPaths adds the paths in the members of an object at depth, whose own path is c.path.
func (c *pathCollector) collectPaths(p *objectParser, members []member, depth int) {
	prefixLength := len(c.path)
	for _, m := range members {
		isObject := m.value[0] == '{' && depth < maxPathDepth
		if depth == 0 && !isObject || len(c.paths) > source.MaxColumns {
			continue
		}
		key, _ := p.unquote(m.key)
		if c.path = append(c.path[:prefixLength], bytes.TrimSpace(key)...); len(c.path) > maxPathBytes {
			continue
		}
		if depth > 0 && !c.seen[string(c.path)] {
			c.paths = append(c.paths, string(c.path))
			c.seen[c.paths[len(c.paths)-1]] = true
		}
		if isObject {
			c.members[depth], _ = splitObject(c.members[depth][:0], m.value)
			c.path = append(c.path, '.')
			c.collectPaths(p, c.members[depth], depth+1)
		}
	}
	c.path = c.path[:prefixLength]
}

// findNested returns the value at path in the members of an object, and the number of values that have that path.
func (p *objectParser) findNested(members []member, path string, depth int) (value []byte, count int) {
	for _, m := range members {
		key, _ := p.unquote(m.key)
		switch rest, isPrefix := strings.CutPrefix(path, string(bytes.TrimSpace(key))); {
		case isPrefix && rest == "":
			value, count = m.value, count+1
		case isPrefix && rest[0] == '.' && m.value[0] == '{' && depth < maxPathDepth:
			p.nestedMembers[depth], _ = splitObject(p.nestedMembers[depth][:0], m.value)
			if nested, nestedCount := p.findNested(p.nestedMembers[depth], rest[1:], depth+1); nestedCount > 0 {
				value, count = nested, count+nestedCount
			}
		}
	}
	return value, count
}

// resolveNested sets the value at index, whose key is a path, from the nested objects of the line. It returns false if the path is given twice.
func (p *objectParser) resolveNested(index int) (ok bool) {
	count := 1
	if p.values[index] == nil {
		p.values[index], count = p.findNested(p.members, p.keys[index], 0)
	}
	return count <= 1
}
