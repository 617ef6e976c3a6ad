package source

import (
	"bytes"
	"slices"

	"github.com/waybill-etl/waybill/pipeline"
)

// Cell is one value as its source stores it. An empty Text is a blank.
type Cell struct {
	Text []byte `json:"text"`
	// Typed marks a value that its format stores as other than text, so no
	// sender's convention applies: a number has a dot and no grouping, a date or
	// time is ISO 8601, a boolean is true or false, and a list is a JSON array.
	Typed bool `json:"typed,omitempty"`
	// IsCanonical marks a value to which its column's map and strip have been applied, or do not apply.
	IsCanonical bool `json:"is_canonical,omitempty"`
}

// ProjectedColumn is one column to read.
type ProjectedColumn struct {
	// Index is an index into Shape.Header, or -1 for a column that is always blank.
	Index int
	// Type is the column's declared type, which determines how an Excel number is
	// read. If it is empty, the cell's number format does.
	Type pipeline.Type
}

// Selection says which columns and records of a part to read.
type Selection struct {
	Columns []ProjectedColumn
	// Skip, if set, receives a record's text before it is split into cells, and
	// returns true to omit the record. It is called only for single-line records of a text format.
	Skip func(text []byte, line int64) bool
	// IncludesNonData is for a caller that tells comments and footers from data. A text format then also yields
	// comments and a truncated last record, and calls Skip only for records that have IsInterior.
	IncludesNonData bool
}

// Record is one row of a source. It is valid only during the call that it is
// passed to, and the callee must not modify it.
type Record struct {
	// Line is the physical line where it starts, its sheet row, or its Parquet row from 1.
	Line int64
	// Cells are aligned with Selection.Columns, and are not trimmed.
	Cells []Cell
	// Malformed is the reason why the record is malformed, in which case Cells are a best effort.
	Malformed string
	// IsInterior means that the record is known not to be among the last of its file.
	IsInterior bool
	// IsComment and IsTruncated occur only with Selection.IncludesNonData. The file ends inside a truncated record.
	IsComment, IsTruncated bool
	// IsContextual means that the same text may give another result in another file, and so must not be cached.
	IsContextual bool

	raw    []byte
	render func(buffer []byte) []byte
}

// NewRecord returns a record with the source text raw.
func NewRecord(line int64, cells []Cell, raw []byte) *Record {
	return &Record{Line: line, Cells: cells, raw: raw}
}

// Clone returns a copy that stays valid after the call that r is passed to.
func (r *Record) Clone() *Record {
	clone := *r
	clone.raw, clone.render, clone.IsContextual = bytes.Clone(r.Raw()), nil, r.Text() == nil
	clone.Cells = slices.Clone(r.Cells)
	for i := range clone.Cells {
		clone.Cells[i].Text = bytes.Clone(r.Cells[i].Text)
	}
	return &clone
}

// SetRaw sets the source text. It is for text formats.
func (r *Record) SetRaw(raw []byte) { r.raw = raw }

// SetRenderer sets the function that appends the result of Raw to buffer. It is
// for binary formats, whose records have no source text.
func (r *Record) SetRenderer(render func(buffer []byte) []byte) { r.render = render }

// Raw returns the record's text without its line break. For a workbook that is
// the row as CSV, and for Parquet the projected cells as CSV.
func (r *Record) Raw() []byte {
	if r.render != nil {
		r.raw = r.render(r.raw[:0])
	}
	return r.raw
}

// Text is like Raw, but returns nil if no text identifies the record: for a binary format, or with IsContextual.
func (r *Record) Text() []byte {
	if r.render != nil || r.IsContextual {
		return nil
	}
	return r.raw
}

// AppendCSV appends cells to line as one CSV record without a line break.
func AppendCSV(line []byte, cells []Cell) []byte {
	for i, cell := range cells {
		if i > 0 {
			line = append(line, ',')
		}
		if !bytes.ContainsAny(cell.Text, "\",\r\n") {
			line = append(line, cell.Text...)
			continue
		}
		line = append(line, '"')
		line = append(line, bytes.ReplaceAll(cell.Text, []byte(`"`), []byte(`""`))...)
		line = append(line, '"')
	}
	return line
}
