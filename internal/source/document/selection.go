package document

import (
	"fmt"
	"slices"
	"strings"

	"github.com/waybill-etl/waybill/internal/source"
)

// selectRecords returns the node whose elements are the records. requestedPath may omit a named root.
func (o *outline) selectRecords(requestedPath string, hasNamedRoot bool, score func([]string) int) (*node, error) {
	if len(o.nodes) == 0 {
		return nil, source.NewEmptyError()
	}
	scope := o.nodes[0]
	if requestedPath != "" {
		var err error
		if scope, err = o.findPath(requestedPath, hasNamedRoot); err != nil {
			return nil, err
		}
	}
	records, err := scope, error(nil)
	// A path to a wrapper, such as <lines>, stands for the records in it.
	if requestedPath == "" || !scope.isRepeated {
		if records, err = o.selectByScore(scope, score); records == nil && err == nil {
			records, err = selectByStructure(scope)
		}
	}
	switch {
	case err != nil:
		return nil, err
	case len(records.children) == 0 && records.hasNestedList:
		return nil, source.Errorf("the records are arrays, which have no names; write each as an object")
	case len(records.children) == 0 && !records.hasText:
		return nil, newNoRecordsError()
	}
	return records, nil
}

func newNoRecordsError() error {
	return &source.Error{Reason: "the document has no records", Empty: true}
}

func (o *outline) findPath(path string, hasNamedRoot bool) (*node, error) {
	paths := []string{path}
	if hasNamedRoot {
		paths = append(paths, o.nodes[0].path+"."+path)
	}
	for _, path := range paths {
		if i := slices.IndexFunc(o.nodes, func(n *node) bool { return n.path == path && !n.isAttribute }); i >= 0 {
			return o.nodes[i], nil
		}
	}
	for _, n := range o.nodes {
		isEmpty := len(n.elements) == 0 && !n.hasText && !n.isAttribute
		if isEmpty && (n.path == unnamedRootPath || slices.ContainsFunc(paths, func(path string) bool { return strings.HasPrefix(path, n.path+".") })) {
			return nil, newNoRecordsError()
		}
	}
	if lists := listRecordLists(o.nodes[0]); len(lists) > 0 {
		return nil, source.Errorf("the document has nothing at the record_path %q; it has records at %s", path, formatPaths(lists))
	}
	return nil, source.Errorf("the document has nothing at the record_path %q", path)
}

// selectByScore returns the node in scope whose header scores highest, or nil if none scores.
func (o *outline) selectByScore(scope *node, score func([]string) int) (*node, error) {
	var best *node
	scores := map[*node]int{}
	for _, n := range o.nodes {
		if n != scope && !n.isBelow(scope) || len(n.children) == 0 && !n.isRepeated {
			continue
		}
		values, containers := n.listHeaders()
		if scores[n] = score(append(values, containers...)); scores[n] > scores[best] || best != nil && scores[n] == scores[best] && n.isRepeated && !best.isRepeated {
			best = n
		}
	}
	if best == nil {
		return nil, nil
	}
	for _, other := range o.nodes {
		if other != best && scores[other] > 0 && isAmbiguous(best, other, scores[best], scores[other]) {
			return nil, &source.Error{Reason: describeAmbiguity([]*node{best, other})}
		}
	}
	return best, nil
}

// isAmbiguous reports whether other could hold the records instead of best, or more of them.
func isAmbiguous(best, other *node, bestScore, otherScore int) bool {
	switch {
	case best.isBelow(other):
		return other.isRepeated
	case other.isBelow(best):
		return otherScore == bestScore && len(other.children) > 0 && other.isRepeated == best.isRepeated
	}
	// The other records may lack some optional keys.
	return otherScore == bestScore || 2*otherScore > bestScore && (other.isRepeated || other.name == best.name)
}

// selectByStructure returns the one repeated element in scope or, if there is none, the innermost element that holds all values.
func selectByStructure(scope *node) (*node, error) {
	switch lists := listRecordLists(scope); {
	case len(lists) == 1:
		return lists[0], nil
	case len(lists) > 1:
		err := &source.Error{Reason: describeAmbiguity(lists), Unrecognized: true}
		for _, list := range lists {
			err.RecordPaths = append(err.RecordPaths, list.path)
		}
		return nil, err
	}
	for len(scope.elements) == 1 {
		child := scope.children[slices.IndexFunc(scope.children, func(child *node) bool { return !child.isAttribute })]
		if child.hasText && len(child.children) == 0 && !child.isRepeated {
			break
		}
		scope = child
	}
	if i := slices.IndexFunc(scope.children, func(child *node) bool { return child.isList && child.count == 0 }); i >= 0 && !scope.isRepeated {
		return scope.children[i], nil
	}
	return scope, nil
}

// listRecordLists returns the outermost repeated nodes in scope that have named values.
func listRecordLists(scope *node) (lists []*node) {
	if scope.isRepeated && len(scope.children) > 0 {
		return []*node{scope}
	}
	for _, child := range scope.children {
		lists = append(lists, listRecordLists(child)...)
	}
	return lists
}

func describeAmbiguity(candidates []*node) string {
	return fmt.Sprintf("the records could be at %s; name one with its layout's record_path", formatPaths(candidates))
}

func formatPaths(nodes []*node) string {
	const maxListed = 8
	var quoted []string
	for _, n := range nodes[:min(len(nodes), maxListed)] {
		quoted = append(quoted, fmt.Sprintf("%q", n.path))
	}
	return strings.Join(quoted, " or ")
}
