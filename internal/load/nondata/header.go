package nondata

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"slices"
	"strings"

	"github.com/waybill-etl/waybill/internal/row"
	"github.com/waybill-etl/waybill/internal/source"
)

// byteOrderMark starts each of several concatenated files.
const byteOrderMark = "\uFEFF"

// headerDetector finds the records that are a header. Its first test costs a few nanoseconds.
type headerDetector struct {
	// probes are the indexes of the cells that mayMatch tests.
	probes []int
	// signatures has a bit for the length, first byte and last byte of each name, and names has them in lower case.
	// It is false for a title.
	signatures *[1024]uint64
	names      map[string]bool
}

func newHeaderDetector(file File) headerDetector {
	const maxProbes = 2
	d := headerDetector{signatures: new([1024]uint64), names: map[string]bool{}}
	for i, column := range file.Columns {
		if column.IsMapped && len(d.probes) < maxProbes {
			d.probes = append(d.probes, i)
		}
	}
	addNames := func(names []string, isHeader bool) {
		for _, name := range names {
			if name != "" {
				word, bit := computeSignature([]byte(name))
				d.signatures[word] |= bit
				d.names[strings.ToLower(name)] = isHeader
			}
		}
	}
	for _, cells := range file.Shape.RepeatableRows {
		addNames(cells, len(trimBlankCells(cells)) > 1)
	}
	addNames(slices.Concat(file.Shape.Header, file.KnownHeaders), true)
	return d
}

// computeSignature ignores the case of ASCII letters.
func computeSignature(name []byte) (word int, bit uint64) {
	return int(name[0]&31)<<5 | int(name[len(name)-1]&31), 1 << (len(name) & 63)
}

// mayMatch reports whether one of the record's first mapped cells is the name of a column, or a title beside a blank.
func (d *headerDetector) mayMatch(record *source.Record) bool {
	for _, index := range d.probes {
		text := record.Cells[index].Text
		if len(text) > 0 && (text[0] == ' ' || text[0] == byteOrderMark[0] || text[len(text)-1] == ' ') {
			text = bytes.Trim(text, ` "`+byteOrderMark)
		}
		if len(text) == 0 {
			continue
		}
		if word, bit := computeSignature(text); d.signatures[word]&bit == 0 {
			continue
		}
		isHeader, found := d.names[string(bytes.ToLower(text))]
		if isHeader || found && slices.ContainsFunc(d.probes, func(other int) bool { return len(record.Cells[other].Text) == 0 }) {
			return true
		}
	}
	return false
}

// takeHeader filters a record that repeats the header or a title, and reports whether it did. Another header is a doubt.
func (f *filter) takeHeader(record *source.Record) bool {
	cells, header := splitRecord(f.Shape, record), trimBlankCells(f.Shape.Header)
	isRepeated := func(original []string) bool {
		return slices.EqualFunc(cells, trimBlankCells(original), row.IsSameHeader)
	}
	if f.Shape.HeaderLine > 0 && (isRepeated(header) || slices.ContainsFunc(f.Shape.RepeatableRows, isRepeated)) {
		f.addFinding(RepeatedHeader, record)
		return true
	}
	names := map[string]bool{}
	for _, cell := range cells {
		if name := strings.ToLower(strings.TrimSpace(cell)); f.headers.names[name] {
			names[name] = true
		}
	}
	switch {
	case len(names) < 2 || len(names)*2 <= min(len(cells), len(header)):
	case f.Shape.HeaderLine == 0:
		f.addDoubt(record, "looks like a header, but the layout has none; set its header_rows or header_line; if the line is data")
	default:
		f.addDoubt(record, "looks like a second header with other columns, so the rows below it would be misread; put each table in a file of its own; if the line is data")
	}
	return false
}

// splitRecord returns all cells of a record up to the last filled one, unmapped cells included. They are not trimmed.
func splitRecord(shape source.Shape, record *source.Record) []string {
	text := strings.TrimPrefix(string(record.Raw()), byteOrderMark)
	if len(shape.Fields) > 0 {
		return []string{text}
	}
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma, reader.LazyQuotes = rune(cmp.Or(shape.Separator, ",")[0]), true
	cells, err := reader.Read()
	if err != nil {
		return []string{text}
	}
	return trimBlankCells(cells)
}

func trimBlankCells(cells []string) []string {
	for len(cells) > 0 && strings.TrimSpace(cells[len(cells)-1]) == "" {
		cells = cells[:len(cells)-1]
	}
	return cells
}
