package document

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/waybill-etl/waybill/internal/source"
)

// These bound the memory of a tree.
const (
	maxPaths     = 4 * source.MaxColumns
	maxPathBytes = 1024
)

// unnamedRootPath is the path of the top-level value of a JSON document.
const unnamedRootPath = "."

// node stands for all elements of a document that have one path. The items of a list share its node.
type node struct {
	name, path  string
	parent      *node
	isAttribute bool
	children    []*node // in order of first appearance
	// These index children by name.
	elements, attributes map[string]*node

	statistics
	// columns are the indexes of the projected columns that it fills.
	columns []int
}

// tree tracks the current element's node, and creates each node on first use.
type tree struct {
	top     node // the parent of the root
	current *node
	// nodes are in order of creation, so a parent precedes its children.
	nodes []*node
	stack []*node
}

func newLimitError(line int64, limit int, items string) error {
	return &source.Error{Line: line, Reason: fmt.Sprintf("the document has over %d %s, which is the limit", limit, items)}
}

// push makes the node of element the current one.
func (t *tree) push(element Element) (isNew bool, err error) {
	parent := t.current
	if t.stack = append(t.stack, parent); element.IsItem {
		return false, nil
	}
	index := &parent.elements
	if element.IsAttribute {
		index = &parent.attributes
	}
	name := bytes.TrimSpace(element.Name)
	if t.current = (*index)[string(name)]; t.current != nil {
		return false, nil
	}
	switch {
	case len(t.nodes) == maxPaths:
		return false, newLimitError(element.Line, maxPaths, "distinct paths")
	case len(parent.path)+len(name) >= maxPathBytes:
		return false, newLimitError(element.Line, maxPathBytes, "bytes in the path of a value")
	case *index == nil:
		*index = map[string]*node{}
	}
	n := &node{name: string(name), parent: parent, isAttribute: element.IsAttribute}
	switch {
	case parent == &t.top && n.name == "":
		n.path = unnamedRootPath
	case parent == &t.top || parent.path == unnamedRootPath:
		n.path = n.name
	default:
		n.path = parent.path + "." + n.name
	}
	t.current, (*index)[n.name], parent.children, t.nodes = n, n, append(parent.children, n), append(t.nodes, n)
	return true, nil
}

// pop returns the current node, and makes the previous one current.
func (t *tree) pop() *node {
	n, last := t.current, len(t.stack)-1
	t.current, t.stack = t.stack[last], t.stack[:last]
	return n
}

// isBelow reports whether n is a descendant of ancestor.
func (n *node) isBelow(ancestor *node) bool {
	return n.parent != nil && (n.parent == ancestor || n.parent.isBelow(ancestor))
}

// formatHeader returns the header of n in a record at recordPath. With isQualified, an attribute's name starts with @.
func (n *node) formatHeader(recordPath string, isQualified bool) string {
	header := n.path
	if recordPath != unnamedRootPath {
		header = strings.TrimPrefix(n.path, recordPath+".")
	}
	if isQualified && n.isAttribute {
		return strings.TrimSuffix(header, n.name) + "@" + n.name
	}
	return header
}

// formatOwnHeader returns the header for the text of a record itself.
func (n *node) formatOwnHeader() string {
	if n.name == "" {
		return "value"
	}
	return n.name
}
