package document

import (
	"cmp"
	"encoding/json/jsontext"
	"fmt"

	"github.com/waybill-etl/waybill/internal/source"
	"github.com/waybill-etl/waybill/pipeline"
)

// recordReader is the Visitor that converts each element at Shape.RecordPath to a record.
type recordReader struct {
	tree
	shape        source.Shape
	columns      []source.ProjectedColumn
	repeatsNames bool
	yield        func(*source.Record) error
	// columnsByHeader has every header, with the indexes of the projected columns that it fills.
	columnsByHeader map[string][]int

	record source.Record
	// recordDepth is the length of stack at the current record, or 0 outside a record.
	recordDepth int
	// listDepth is the same for the outermost list in the current record, whose items are not visited one by one.
	listDepth   int
	hasChildren bool
	valueCounts []int // by projected column
	recordCount int64
}

func newRecordReader(shape source.Shape, columns []source.ProjectedColumn, repeatsNames bool, yield func(*source.Record) error) *recordReader {
	r := &recordReader{shape: shape, columns: columns, repeatsNames: repeatsNames, yield: yield, columnsByHeader: map[string][]int{}, valueCounts: make([]int, len(columns))}
	r.current, r.record.Cells = &r.top, make([]source.Cell, len(columns))
	for _, header := range shape.Header {
		r.columnsByHeader[header] = nil
	}
	for i, column := range columns {
		if column.Index >= 0 {
			header := shape.Header[column.Index]
			r.columnsByHeader[header] = append(r.columnsByHeader[header], i)
		}
	}
	return r
}

func (r *recordReader) Enter(element Element) (Request, error) {
	isNew, err := r.push(element)
	n := r.current
	switch {
	case err != nil || r.listDepth > 0:
		return Request{}, err
	case r.recordDepth > 0:
		if r.hasChildren = true; isNew {
			n.columns = r.findColumns(n)
		}
		if element.IsList {
			r.listDepth = len(r.stack)
		}
		return Request{Value: len(n.columns) > 0}, nil
	case n.path != r.shape.RecordPath || element.IsList || element.IsAttribute:
		return Request{}, nil
	}
	r.startRecord(element.Line)
	if isNew || element.IsItem {
		n.columns = r.columnsByHeader[n.formatOwnHeader()]
	}
	return Request{Source: true, Value: len(n.columns) > 0}, nil
}

func (r *recordReader) findColumns(n *node) []int {
	if columns, exists := r.columnsByHeader[n.formatHeader(r.shape.RecordPath, true)]; exists {
		return columns
	}
	return r.columnsByHeader[n.formatHeader(r.shape.RecordPath, false)]
}

func (r *recordReader) startRecord(line int64) {
	r.recordDepth, r.hasChildren, r.record.Malformed = len(r.stack), false, ""
	if r.recordCount, r.record.Line = r.recordCount+1, line; r.shape.NumbersRecords {
		r.record.Line = r.recordCount
	}
	clear(r.valueCounts)
	for i, cell := range r.record.Cells {
		r.record.Cells[i] = source.Cell{Text: cell.Text[:0]}
	}
}

func (r *recordReader) Leave(content Content) error {
	depth, n := len(r.stack), r.pop()
	switch {
	case r.recordDepth == 0, r.listDepth > 0 && depth > r.listDepth:
		return nil
	case depth > r.recordDepth:
		r.listDepth = 0
		r.addValue(n, content)
		return nil
	}
	r.recordDepth = 0
	if !r.hasChildren && !content.HasText {
		return nil // blank, like an empty row
	}
	if _, hasHeader := r.columnsByHeader[n.formatOwnHeader()]; hasHeader && content.HasText && n.elements[n.name] == nil {
		r.addValue(n, content)
	} else if !r.hasChildren {
		r.record.Malformed = "the record is a single value, without names"
	}
	r.record.SetRaw(content.Source)
	return r.yield(&r.record)
}

// addValue fills the cells of n. The values of a repeated name become a JSON array.
func (r *recordReader) addValue(n *node, content Content) {
	for _, column := range n.columns {
		cell := &r.record.Cells[column]
		// Only text with inline markup may be joined. <net>1</net><gross>2</gross> is not 12.
		if content.IsJoined && (!content.HasText || cmp.Or(r.columns[column].Type, pipeline.Text) != pipeline.Text) {
			content.Malformed = "it holds several values; map the column to one of them"
		}
		if content.Malformed != "" {
			r.record.Malformed = fmt.Sprintf("the value of %q cannot be read: %s", n.formatHeader(r.shape.RecordPath, false), content.Malformed)
		}
		switch r.valueCounts[column]++; {
		case r.valueCounts[column] == 1:
			cell.Text, cell.Typed = append(cell.Text, content.Value.Text...), content.Value.Typed
			continue
		case !r.repeatsNames:
			r.record.Malformed = cmp.Or(r.record.Malformed, fmt.Sprintf("the key %q is given twice", n.formatHeader(r.shape.RecordPath, false)))
			continue
		case r.valueCounts[column] == 2:
			cell.Text, cell.Typed = appendItem([]byte{'['}, cell.Text), true
		}
		cell.Text[len(cell.Text)-1] = ','
		cell.Text = appendItem(cell.Text, content.Value.Text)
	}
}

// appendItem appends text as the last item of a JSON array, and closes the array.
func appendItem(array, text []byte) []byte {
	array, _ = jsontext.AppendQuote(array, text) // the Walker has validated the encoding
	return append(array, ']')
}
