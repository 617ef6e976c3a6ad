// Package csv reads delimited text with any separator.
package csv

import (
	"bytes"
	"context"
	"fmt"
	"sync"

	"github.com/waybill-etl/waybill/internal/source"
	"github.com/waybill-etl/waybill/internal/source/text"
)

// Format is the source.Format of delimited text.
type Format struct{}

// Split implements source.Format.
func (Format) Split(ctx context.Context, input source.Input, shape source.Shape, partBytes int64) ([]source.Part, error) {
	return text.Split(ctx, input, shape, partBytes, func(w *text.Window) func() error {
		s := newScanner(w, shape)
		s.skip = func([]byte, int64) bool { return true }
		return s.scanRecord
	})
}

// Read implements source.Format.
func (Format) Read(ctx context.Context, input source.Input, shape source.Shape, part source.Part, selection source.Selection, yield func(*source.Record) error) error {
	w, err := text.OpenPart(ctx, input, shape, part)
	if err != nil {
		return err
	}
	defer w.Release()
	s := newScanner(w, shape)
	s.skip = selection.Skip
	if selection.IncludesNonData {
		w.MarkTail()
	}
	getMinCellCount := sync.OnceValues(func() (int, error) { return findMinCellCount(ctx, input, shape) })
	record := source.Record{Cells: make([]source.Cell, len(selection.Columns))}
	for {
		if err := s.scanRecord(); err != nil {
			return source.IgnoreEOF(err)
		}
		if s.quoteError == noQuoteError && s.isBlankFrom(0) || s.isComment && !selection.IncludesNonData {
			continue
		}
		s.fillRecord(&record, selection.Columns)
		record.Line, record.IsInterior, record.IsComment = s.firstLine, s.IsBeforeTail(), s.isComment
		record.IsContextual, record.IsTruncated = false, false
		if record.Malformed != "" && !s.isComment {
			isShort := s.quoteError == noQuoteError && len(s.cells) < s.minCells
			if isShort {
				minCellCount, err := getMinCellCount()
				if err != nil {
					return err
				}
				if len(s.cells) >= minCellCount {
					record.Malformed, record.IsContextual, isShort = "", true, false
				}
			}
			record.IsTruncated = (isShort || s.quoteError == unclosedQuote) && s.EndedWithoutLineBreak()
			if record.IsTruncated && !selection.IncludesNonData {
				return source.NewTruncatedError(s.firstLine)
			}
		}
		for i := range record.Cells {
			if cell := &record.Cells[i]; len(cell.Text) > 2 && cell.Text[0] == '=' {
				cell.Text = unwrapFormula(cell.Text)
			}
		}
		if err := yield(&record); err != nil {
			return err
		}
	}
}

// ReadBytes reads the output of PostgreSQL's COPY TO (FORMAT csv), without a header.
// Record.Line counts records from firstRow, and typed[i] marks the cells of field i
// as Typed. Unlike Read, it also yields records whose cells are all blank.
func ReadBytes(data []byte, firstRow int64, typed []bool, selection source.Selection, yield func(*source.Record) error) error {
	s := scanner{Window: text.NewWindow(data), separator: ','}
	record := source.Record{Cells: make([]source.Cell, len(selection.Columns))}
	for i, column := range selection.Columns {
		record.Cells[i].Typed = uint(column.Index) < uint(len(typed)) && typed[column.Index]
	}
	if selection.Skip != nil {
		s.skip = func(raw []byte, _ int64) bool {
			isSkipped := selection.Skip(raw, record.Line)
			if isSkipped {
				record.Line++
			}
			return isSkipped
		}
	}
	for record.Line = firstRow; ; record.Line++ {
		if err := s.scanRecord(); err != nil {
			return source.IgnoreEOF(err)
		}
		s.fillRecord(&record, selection.Columns)
		if err := yield(&record); err != nil {
			return err
		}
	}
}

// fillRecord sets all fields of record but Line from the current record.
func (s *scanner) fillRecord(record *source.Record, columns []source.ProjectedColumn) {
	record.SetRaw(s.raw)
	record.Malformed = s.describeMalformation()
	cells := record.Cells
	for i := range columns {
		cells[i].Text = s.getCell(columns[i].Index)
	}
}

// describeMalformation returns the value of Record.Malformed for the current record.
func (s *scanner) describeMalformation() string {
	switch {
	case s.quoteError != noQuoteError && s.escape == 0 && bytes.Contains(s.raw, []byte(`\"`)):
		return `a quote is escaped with a backslash; set the layout's escape_char to '\'`
	case s.quoteError == unclosedQuote:
		return "a quote is opened but not closed"
	case s.quoteError == textAfterQuote:
		return "text follows a closing quote; a quote inside a quoted cell must be doubled"
	case !s.hasWrongCellCount():
		return ""
	case len(s.cells) == 1:
		return fmt.Sprintf("the row has 1 cell, but the header has %d", s.width)
	case len(s.cells) > source.MaxColumns:
		return fmt.Sprintf("the row has over %d cells, but the header has %d", source.MaxColumns, s.width)
	}
	return fmt.Sprintf("the row has %d cells, but the header has %d", len(s.cells), s.width)
}
