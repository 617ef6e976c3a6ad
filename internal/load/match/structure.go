package match

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/waybill-etl/waybill/internal/row"
	"github.com/waybill-etl/waybill/internal/source"
	"github.com/waybill-etl/waybill/internal/source/header"
	"github.com/waybill-etl/waybill/pipeline"
)

// describeTitles returns the lines of the titles and the start of the first, as in `1-3 "Stock report"`, or "".
func describeTitles(titles []source.Row) string {
	if len(titles) == 0 {
		return ""
	}
	lines := strconv.FormatInt(titles[0].Line, 10)
	if len(titles) > 1 {
		lines += fmt.Sprintf("-%d", titles[len(titles)-1].Line)
	}
	return lines + " " + formatCells(titles[0].Cells)
}

// formatCells quotes the start of a row.
func formatCells(cells []string) string {
	const maxCharacters = 80
	text := []rune(strings.Join(slices.DeleteFunc(slices.Clone(cells), func(cell string) bool { return cell == "" }), ", "))
	if len(text) > maxCharacters {
		text = append(text[:maxCharacters], '…')
	}
	return strconv.Quote(string(text))
}

// explainHeaderChoice continues the message for a header that does not fit.
func explainHeaderChoice(matcher *row.Matcher, shape source.Shape, score int) string {
	if shape.HeaderLine == 0 {
		return ""
	}
	text := fmt.Sprintf("; line %d%s is taken as the header: %s", shape.HeaderLine, formatSheetSuffix(shape.Sheet), formatCells(shape.Header))
	own := source.Row{Cells: shape.Header}
	pairs := [][]source.Row{{own, shape.FirstRow}}
	if count := len(shape.Titles); count > 0 {
		pairs = append(pairs, []source.Row{shape.Titles[count-1], own})
	}
	if slices.ContainsFunc(pairs, func(rows []source.Row) bool { return matcher.Score(header.Join(rows)) > score }) {
		text += "; if the header has two rows, set the layout's header_rows to 2"
	}
	return text
}

func formatSheetSuffix(sheet string) string {
	if sheet == "" {
		return ""
	}
	return fmt.Sprintf(" of the sheet %q", sheet)
}

// findStructureDoubt returns the value of Inspection.Doubt for the rows around a header that fits.
func (m *Matcher) findStructureDoubt(matcher *row.Matcher, inspection Inspection) string {
	shape, layout := inspection.Shape, row.GetLayout(m.table, inspection.Binding.Layout)
	if shape.HeaderLine == 0 {
		return ""
	}
	if layout.HeaderRows == nil && m.continuesHeader(matcher, inspection) {
		return fmt.Sprintf("line %d (%s) looks like a second row of the header at line %d; set the layout's header_rows to 2, which joins them; if the line is data",
			shape.FirstRow.Line, formatCells(shape.FirstRow.Cells), shape.HeaderLine)
	}
	if layout.HeaderLine > 0 {
		return ""
	}
	const remedy = "put each table in a file of its own, or set the layout's header_line; if those lines are only titles"
	validCount := 0
	for i, title := range shape.Titles {
		isLast := i == len(shape.Titles)-1
		hasRowsBelow := func(count int) bool {
			return i+count < len(shape.Titles) && shape.Titles[i+count].Line == title.Line+int64(count)
		}
		// A preamble may have a few of the names above one row of values.
		if score := matcher.Score(title.Cells); score > 1 && hasRowsBelow(3) || score*2 > inspection.Score && (score > 1 || len(title.Cells) == 1) && hasRowsBelow(1) {
			return fmt.Sprintf("line %d is taken as the header, but line %d (%s) looks like one too, and has rows below it; %s", shape.HeaderLine, title.Line, formatCells(title.Cells), remedy)
		}
		if !m.resemblesData(inspection, title.Cells) {
			continue
		}
		if validCount++; validCount > 2 || isLast && title.Line == shape.HeaderLine-1 {
			return fmt.Sprintf("line %d is taken as the header, but line %d (%s) above it looks like data; %s", shape.HeaderLine, title.Line, formatCells(title.Cells), remedy)
		}
	}
	return ""
}

// continuesHeader reports whether the first row has only words, fills a gap in the header, and has a known name or is invalid.
func (m *Matcher) continuesHeader(matcher *row.Matcher, inspection Inspection) bool {
	upper, lower := inspection.Shape.Header, inspection.Shape.FirstRow.Cells
	fillsGap := false
	for i, cell := range lower {
		if cell != "" && !strings.ContainsFunc(cell, unicode.IsLetter) {
			return false
		}
		fillsGap = fillsGap || i > 0 && cell != "" && lower[i-1] != "" && (i >= len(upper) || upper[i] == "")
	}
	if !fillsGap {
		return false
	}
	joined := header.Join([]source.Row{{Cells: upper}, {Cells: lower}})
	hasKnownName := slices.ContainsFunc(slices.Concat(lower, joined), func(name string) bool { return matcher.IsKnown(name) && !slices.Contains(upper, name) })
	_, faults := m.decodeRow(inspection, lower)
	return hasKnownName || len(faults) > 0
}

// resemblesData reports whether a row above the header is valid, fills most columns, and has a value that is not text.
func (m *Matcher) resemblesData(inspection Inspection, cells []string) bool {
	filledCount := len(slices.DeleteFunc(slices.Clone(cells), func(cell string) bool { return cell == "" }))
	if filledCount < 2 || filledCount*2 <= len(inspection.Shape.Header) || strings.HasSuffix(cells[0], ":") {
		return false
	}
	hasTypedValue, faults := m.decodeRow(inspection, cells)
	return hasTypedValue && len(faults) == 0
}

// decodeRow reads cells as a record. It returns the faults of the columns that the file has, and whether one is filled and not text.
func (m *Matcher) decodeRow(inspection Inspection, cells []string) (hasTypedValue bool, faults []row.Fault) {
	decoder, err := row.NewDecoder(m.table, inspection.Binding.Layout, row.Settings{})
	if err != nil {
		return false, nil // Validate reports it
	}
	var record []source.Cell
	isMapped := map[string]bool{}
	for i, column := range m.table.Inputs() {
		index, text := inspection.Binding.Source[i], ""
		if isMapped[column.Name] = index >= 0; index >= 0 && index < len(cells) {
			text = cells[index]
		}
		record = append(record, source.Cell{Text: []byte(text)})
		hasTypedValue = hasTypedValue || text != "" && column.Type != pipeline.Text && column.Type != pipeline.List
	}
	decoder.Decode(nil, record, 0)
	return hasTypedValue, slices.DeleteFunc(decoder.Faults(), func(fault row.Fault) bool { return !isMapped[fault.Column] })
}
