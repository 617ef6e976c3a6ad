package document

// statistics describe the elements of one node.
type statistics struct {
	// isRepeated means that it is a list, or occurs twice in one parent.
	isRepeated, isList, hasNestedList bool
	hasText                           bool
	// sharesName marks an attribute of an element that also has a child with its name.
	sharesName bool
	// sharesLine means that two of its elements start on one line.
	sharesLine bool

	// count is the number of its elements, without lists. lastParentCount is its parent's count at the last of them.
	count, lastParentCount int64
	lastLine               int64
}

// outline is the Visitor that collects the statistics of each path.
type outline struct{ tree }

func newOutline() *outline {
	o := &outline{}
	o.current, o.top.count = &o.top, 1
	return o
}

func (o *outline) Enter(element Element) (Request, error) {
	if _, err := o.push(element); err != nil {
		return Request{}, err
	}
	n := o.current
	if element.IsList {
		n.isRepeated, n.isList, n.hasNestedList = true, true, n.hasNestedList || element.IsItem
		return Request{}, nil
	}
	if attribute := n.parent.attributes[n.name]; attribute != nil && attribute != n && attribute.lastParentCount == n.parent.count {
		attribute.sharesName = true
	}
	n.isRepeated = n.isRepeated || n.count > 0 && n.lastParentCount == n.parent.count
	n.sharesLine = n.sharesLine || n.lastLine == element.Line
	n.count, n.lastParentCount, n.lastLine = n.count+1, n.parent.count, element.Line
	return Request{}, nil
}

func (o *outline) Leave(content Content) error {
	n := o.pop()
	n.hasText = n.hasText || content.HasText
	return nil
}

// listHeaders returns the headers of the values in a record of n, and those of the elements that only contain others.
func (n *node) listHeaders() (values, containers []string) {
	if n.hasText && len(n.elements) == 0 {
		values = append(values, n.formatOwnHeader())
	}
	var visit func(parent *node)
	visit = func(parent *node) {
		for _, child := range parent.children {
			header := child.formatHeader(n.path, child.sharesName || parent == n && child.name == n.name)
			switch attribute := parent.attributes[child.name]; {
			case attribute != nil && attribute != child && !attribute.sharesName:
			// Some records give as an attribute what others give as a child, so the two have one header.
			case child.hasText || child.isList || len(child.children) == 0:
				values = append(values, header)
			default:
				containers = append(containers, header)
			}
			if !child.isList {
				visit(child)
			}
		}
	}
	visit(n)
	return values, containers
}

// selectHeader includes the containers only if a column is mapped to one, since they repeat their children's values.
func (n *node) selectHeader(score func([]string) int) []string {
	values, containers := n.listHeaders()
	if all := append(values, containers...); len(containers) > 0 && score(all) > score(values) { //nolint:gocritic // values keeps its length.
		return all
	}
	return values
}
