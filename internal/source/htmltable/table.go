package htmltable

import (
	"bytes"
	"fmt"

	"github.com/waybill-etl/waybill/internal/source"
	"github.com/waybill-etl/waybill/internal/source/workbook"
)

// table is an open <table>, with the cells of its current row.
type table struct {
	sheet *workbook.SpooledSheet // nil before its first row with text
	// hasData means that it has had a row with text in several cells.
	hasData  bool
	rowIndex int
	// spanEnds has, by column index, the index of the first row that no earlier cell covers.
	spanEnds []int

	cells      []cell
	text       []byte
	nextColumn int
	isInCell   bool
	// separator is the collapsed white space before the cell's next character, or 0.
	separator byte
}

// cell has the text table.text[start:end].
type cell struct{ columnIndex, start, end int }

func (t *table) startCell(columnSpan, rowSpan int) error {
	t.endCell()
	for t.nextColumn < len(t.spanEnds) && t.spanEnds[t.nextColumn] > t.rowIndex {
		t.nextColumn++
	}
	if t.nextColumn >= source.MaxColumns {
		return workbook.NewLimitError(source.MaxColumns, "columns")
	}
	start, end := t.nextColumn, min(t.nextColumn+columnSpan, source.MaxColumns)
	if rowSpan > 1 {
		t.spanEnds = append(t.spanEnds, make([]int, max(end-len(t.spanEnds), 0))...)
		for i := start; i < end; i++ {
			t.spanEnds[i] = t.rowIndex + rowSpan
		}
	}
	t.cells, t.nextColumn, t.isInCell, t.separator = append(t.cells, cell{start, len(t.text), len(t.text)}), end, true, 0
	return nil
}

func (t *table) endCell() {
	if t.isInCell {
		t.cells[len(t.cells)-1].end, t.isInCell = len(t.text), false
	}
}

// addBreak separates the text before a tag from the text after it. t may be nil.
func (t *table) addBreak(separator byte) {
	if t != nil && t.separator != '\n' {
		t.separator = separator
	}
}

// appendText adds to the current cell, and collapses white space as a browser does.
func (t *table) appendText(text []byte) {
	for _, c := range text {
		if c == ' ' || c == '\t' || c == '\n' || c == '\r' || c == '\f' {
			t.addBreak(' ')
			continue
		}
		if t.separator != 0 {
			t.text = append(t.text, t.separator)
		}
		t.text, t.separator = append(t.text, c), 0
	}
}

// getText also trims non-breaking spaces, with which exports pad their cells.
func (t *table) getText(c cell) []byte { return bytes.TrimSpace(t.text[c.start:c.end]) }

// sheetWriter assigns tables to sheets, and numbers the rows of the page as Excel does.
type sheetWriter struct {
	spool      *workbook.Spool
	rowNumber  int64
	sheetCount int

	// These describe the last sheet.
	sheet           *workbook.SpooledSheet
	firstRow        []byte
	width, rowCount int
}

// writeRow ends the current row of t, if it has one.
func (w *sheetWriter) writeRow(t *table) error {
	if t.endCell(); len(t.cells) == 0 {
		return nil
	}
	w.rowNumber++
	filledCount := 0
	for _, c := range t.cells {
		text := t.getText(c)
		if len(text) == 0 {
			continue
		}
		if filledCount++; t.sheet == nil {
			if err := w.selectSheet(t); err != nil {
				return err
			}
		}
		if err := t.sheet.AddCell(w.rowNumber, c.columnIndex, 0, workbook.Cell{Value: text}); err != nil {
			return err
		}
	}
	if filledCount > 0 && t.sheet == w.sheet {
		w.rowCount++
	}
	t.hasData = t.hasData || filledCount > 1
	t.cells, t.text, t.nextColumn, t.rowIndex = t.cells[:0], t.text[:0], 0, t.rowIndex+1
	return nil
}

// selectSheet starts a sheet for t at its first row with text. t continues the last sheet
// instead if it repeats that sheet's first row, or is the body for a table with only a header.
func (w *sheetWriter) selectSheet(t *table) (err error) {
	var row []byte
	for _, c := range t.cells {
		row = append(append(row, t.getText(c)...), 0)
	}
	if isBody := w.rowCount == 1 && w.width == len(t.cells) && w.width > 1; !isBody && !bytes.Equal(row, w.firstRow) {
		w.sheetCount, w.firstRow, w.width, w.rowCount = w.sheetCount+1, row, len(t.cells), 0
		w.sheet, err = w.spool.AddSheet(workbook.SheetEntry{Name: fmt.Sprintf("Table %d", w.sheetCount)})
	}
	t.sheet = w.sheet
	return err
}
