package xlsx

import (
	"bytes"
	"strconv"

	"github.com/waybill-etl/waybill/internal/source"
)

// placeholderFinder recognizes the 0 that some writers store for a formula that they did not calculate.
// Such a workbook sets fullCalcOnLoad. So do some that have results, so a 0 counts as a
// result if another formula in its column has a different one.
type placeholderFinder struct {
	// reopen returns a second reader of the sheet, for the pass that fills hasResults.
	reopen     func() (*sheetReader, error)
	hasResults []bool // by column index
	// arrayEnds has, by column index, the last row of an array formula without a result. Only its first cell has the formula.
	arrayEnds []int64
}

// markPlaceholders clears hasValue in the cells of the current row of sheet that hold a placeholder.
func (f *placeholderFinder) markPlaceholders(sheet *sheetReader) error {
	for i := range sheet.cells {
		cell := &sheet.cells[i]
		isInArray := i < len(f.arrayEnds) && sheet.rowNumber <= f.arrayEnds[i]
		if !cell.hasFormula && !isInArray || !sheet.isZero(cell) {
			continue
		}
		if f.hasResults == nil {
			if err := f.findResults(); err != nil {
				return err
			}
		}
		if f.hasResults[i] {
			continue
		}
		cell.hasFormula, cell.hasValue, cell.end = true, false, cell.start
		for column := i; column < min(cell.arrayEndColumn, source.MaxColumns); column++ {
			f.arrayEnds[column] = int64(cell.arrayEndRow)
		}
	}
	return nil
}

func (f *placeholderFinder) findResults() error {
	f.hasResults, f.arrayEnds = make([]bool, source.MaxColumns), make([]int64, source.MaxColumns)
	sheet, err := f.reopen()
	for err == nil {
		if err = sheet.parseNextRow(); err != nil {
			break
		}
		for i := range sheet.cells {
			cell := &sheet.cells[i]
			f.hasResults[i] = f.hasResults[i] || cell.hasFormula && cell.hasValue && !sheet.isZero(cell)
		}
	}
	return source.IgnoreEOF(err)
}

func (s *sheetReader) isZero(cell *sheetCell) bool {
	return cell.kind == numberCell && string(s.values[cell.start:cell.end]) == "0"
}

// parseFormula reads the attributes of the current <f> tag.
func (s *sheetReader) parseFormula(cell *sheetCell) {
	cell.hasFormula = true
	if s.placeholders == nil || string(s.tokens.FindAttribute("t")) != "array" {
		return
	}
	_, lastCell, _ := bytes.Cut(s.tokens.FindAttribute("ref"), []byte(":"))
	cell.arrayEndColumn = parseColumnNumber(lastCell)
	cell.arrayEndRow, _ = strconv.Atoi(string(bytes.TrimLeftFunc(lastCell, func(r rune) bool { return r >= 'A' })))
}
