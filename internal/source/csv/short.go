package csv

import (
	"bytes"
	"context"
	"errors"

	"github.com/waybill-etl/waybill/internal/source"
	"github.com/waybill-etl/waybill/internal/source/text"
)

// surveyBytes is how much of a file's body findMinCellCount examines.
const surveyBytes = 4 << 20

// findMinCellCount returns the fewest cells that a row may have. That is less than the header's if the file omits
// trailing empty cells: if all of its first rows are short, or two or more and at least a tenth of them.
// The result does not depend on the part that is read.
func findMinCellCount(ctx context.Context, input source.Input, shape source.Shape) (int, error) {
	sample := shape.Body
	sample.End = sample.Start + surveyBytes
	w, err := text.OpenPart(ctx, input, shape, sample)
	if err != nil {
		return 0, err
	}
	defer w.Release()
	s := newScanner(w, shape)
	rowCount, shortCount := 0, 0
	for err = s.scanRecord(); err == nil; err = s.scanRecord() {
		if s.isComment || s.quoteError != noQuoteError || s.isBlankFrom(0) {
			continue
		}
		// A single cell may be a note or a row with another separator, and an unterminated row may be truncated.
		isRow := len(s.cells) > 1 || s.minCells == 2 && !bytes.ContainsAny(s.raw, " ,;|\t")
		if rowCount++; len(s.cells) < s.minCells && isRow && !s.EndedWithoutLineBreak() {
			shortCount++
		} else if len(s.cells) < s.minCells && s.EndedWithoutLineBreak() {
			rowCount--
		}
	}
	// The part that has an invalid record reports it.
	if _, isInvalid := errors.AsType[*source.Error](err); !isInvalid && source.IgnoreEOF(err) != nil {
		return 0, err
	}
	if shortCount > 0 && shortCount == rowCount || shortCount > 1 && shortCount*10 >= rowCount {
		return min(2, s.minCells-1), nil
	}
	return s.minCells, nil
}
