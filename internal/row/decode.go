package row

import (
	"encoding/binary"
	"slices"
	"unsafe"

	"github.com/waybill-etl/waybill/internal/cell"
	"github.com/waybill-etl/waybill/internal/rule"
	"github.com/waybill-etl/waybill/internal/source"
	"github.com/waybill-etl/waybill/pipeline"
)

// Verdict is what becomes of a record.
type Verdict int

// The verdicts.
const (
	Valid Verdict = iota
	Filtered
	Rejected
)

const (
	// lengthSize is the size of the length that starts a COPY field.
	lengthSize = 4
	nullLength = 1<<32 - 1
	// maxKeySize stays well under the 2,704 bytes of a B-tree entry.
	maxKeySize = 2000
	keyTooLong = "makes the key longer than 2,000 bytes"
)

// Decode reads one record, whose cells align with the table's Inputs. If it is
// Valid, Decode appends one binary COPY field for each Written column, with no
// field count; equal values give equal bytes. Otherwise dst comes back as it was.
// The cells must stay as they are until Faults has been called.
func (d *Decoder) Decode(dst []byte, cells []source.Cell, line int64) ([]byte, Verdict) {
	d.row, d.failed = d.row[:0], false
	d.parse(d.inputs, cells)
	for i, f := range d.templates {
		d.parse(d.templates[i:i+1], []source.Cell{{Text: d.fill(f), Typed: true}})
	}
	if d.filtered() {
		d.failed = false
		return dst, Filtered
	}
	for _, f := range d.watched {
		if f.text != "" && (f.parser.Fit != cell.Neutral || f.parser.Currency != "" || f.parser.AssumesUTC) {
			f.seen.Note(f.parser, f.text, line)
		}
	}
	for _, f := range d.checked {
		d.check(f)
	}
	d.checkKeySize()
	if d.failed {
		return dst, Rejected
	}
	return d.appendRow(dst), Valid
}

// view shows bytes as a string without copying them. Whatever outlives the
// record is cloned.
func view(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// parse appends the fields' values to the row.
func (d *Decoder) parse(fields []*field, cells []source.Cell) {
	row := d.row
	for i, f := range fields {
		text, isTyped := cell.Trim(view(cells[i].Text)), cells[i].Typed
		if len(f.nulls) > 0 && slices.Contains(f.nulls, text) {
			text = ""
		}
		if f.rewriter != nil && !cells[i].IsCanonical {
			text, isTyped = f.rewriter.rewrite(text, isTyped)
		}
		row = binary.BigEndian.AppendUint32(row, nullLength)
		f.text, f.start, f.problem = text, len(row), ""
		if text != "" {
			var problem cell.Problem
			if row, problem = f.parser.Append(row, text, isTyped); problem == "" {
				binary.BigEndian.PutUint32(row[f.start-lengthSize:], uint32(len(row)-f.start))
			} else {
				row = row[:f.start]
				d.fail(f, string(problem))
			}
		}
		f.end = len(row)
	}
	d.row = row
}

// fill builds a template from the canonical text of its parts. It is blank if one of them is.
func (d *Decoder) fill(f *field) []byte {
	f.built = append(f.built[:0], f.texts[0]...)
	for i, part := range f.parts {
		if part.blank() {
			return nil
		}
		f.built = append(cell.AppendText(f.built, part.column.Type, d.value(part)), f.texts[i+1]...)
	}
	return f.built
}

func (f *field) blank() bool { return f.start == f.end }

func (d *Decoder) value(f *field) []byte { return d.row[f.start:f.end] }

func (d *Decoder) filtered() bool {
	for _, s := range d.skips {
		if slices.Contains(s.texts, s.field.text) || slices.Contains(s.values, view(d.value(s.field))) {
			return true
		}
	}
	return false
}

func (d *Decoder) check(f *field) {
	switch {
	case f.problem != "":
	case f.blank() && f.required:
		// The parts of a required template are required too, and answer for it.
		if f.parts == nil {
			d.fail(f, rule.IsRequired)
		}
	case f.rules == nil, f.passed != nil && f.passed.has(d.value(f)):
	default:
		d.spelt = d.spelt[:0]
		if broken := f.rules.Check(d.forRules(f), d.other); broken != "" {
			d.fail(f, broken)
		} else if f.passed != nil {
			f.passed.add(d.value(f))
		}
	}
}

func (d *Decoder) forRules(f *field) string {
	if f.blank() {
		return ""
	}
	if f.column.Type == pipeline.Text {
		return view(d.value(f))
	}
	start := len(d.spelt)
	d.spelt = cell.AppendForRules(d.spelt, f.column.Type, d.value(f))
	return view(d.spelt[start:])
}

func (d *Decoder) fail(f *field, clause string) { f.problem, d.failed = clause, true }

func (d *Decoder) checkKeySize() {
	if len(d.row) <= maxKeySize || len(d.key) == 0 {
		return
	}
	size, longest := 0, d.key[0]
	for _, f := range d.key {
		if size += f.end - f.start; f.end-f.start > longest.end-longest.start {
			longest = f
		}
	}
	if size > maxKeySize {
		d.fail(longest, keyTooLong)
	}
}

// appendRow copies the fields in the table's order, neighbours in one piece.
func (d *Decoder) appendRow(dst []byte) []byte {
	if len(d.templates) == 0 {
		return append(dst, d.row...)
	}
	from, to := 0, 0
	for _, f := range d.written {
		if f.start-lengthSize != to {
			dst, from = append(dst, d.row[from:to]...), f.start-lengthSize
		}
		to = f.end
	}
	return append(dst, d.row[from:to]...)
}

// Text gives a written column's value in the last record, even a rejected one, as
// text that PostgreSQL casts back to the column's type. It reports false if the
// value is blank or failed.
func (d *Decoder) Text(column string) (string, bool) {
	f := d.byName[column]
	if f == nil || f.blank() || f.problem != "" {
		return "", false
	}
	return string(cell.AppendText(nil, f.column.Type, d.value(f))), true
}
