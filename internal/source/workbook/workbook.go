// Package workbook is the base of the formats that have sheets: it selects the sheet
// and its header, and converts rows to records. Each format supplies a Book.
package workbook

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/waybill-etl/waybill/internal/source"
	"github.com/waybill-etl/waybill/internal/source/header"
)

// Format is the source.Format of one kind of workbook.
type Format struct {
	// WithBook opens input and calls use. encoding applies to a text format that declares none.
	WithBook func(ctx context.Context, input source.Input, encoding string, use func(Book) error) error
}

// Inspect implements source.Format. It selects the visible sheet whose header scores highest.
func (f Format) Inspect(ctx context.Context, input source.Input, options source.Options, score func([]string) int) (shape source.Shape, err error) {
	err = f.WithBook(ctx, input, options.Encoding, func(book Book) error {
		shape, err = selectSheet(ctx, book, options, score)
		return err
	})
	return shape, err
}

func selectSheet(ctx context.Context, book Book, options source.Options, score func([]string) int) (source.Shape, error) {
	names, err := listCandidateSheets(ctx, book, options.Sheet)
	if err != nil {
		return source.Shape{}, err
	}
	var best, tied sheetSearch
	headers := map[string][]string{}
	for _, name := range names {
		search, err := searchSheet(ctx, book, name, options, score)
		if err != nil {
			return source.Shape{}, err
		}
		if shape, _ := search.SelectShape(); shape.FirstRow.Line > 0 {
			headers[name] = shape.Header
		}
		switch order := slices.Compare(search.computeRank(), best.computeRank()); {
		case order > 0:
			best, tied = search, sheetSearch{}
		case order == 0:
			tied = search
		}
	}
	// Selecting either sheet would silently drop the rows of the other.
	if tied.hasRows {
		return source.Shape{}, source.Errorf("the sheets %q and %q both have the expected headers; name one with the table's sheet setting, or save each as its own file",
			best.Best.Shape.Sheet, tied.Best.Shape.Sheet)
	}
	shape, err := best.SelectShape()
	if err == nil && options.ListsOtherSheets {
		shape.OtherSheets, err = listOtherSheets(ctx, book, shape.Sheet, headers)
	}
	return shape, err
}

// listOtherSheets returns the sheets other than selectedName that have content or cannot be read, hidden ones included.
func listOtherSheets(ctx context.Context, book Book, selectedName string, headers map[string][]string) (others []source.OtherSheet, err error) {
	isEmpty := func(name string) bool {
		sheet, err := book.OpenSheet(ctx, name)
		return err == nil && errors.Is(sheet.readRow(), io.EOF)
	}
	entries, err := book.ListSheets(ctx)
	for _, entry := range entries {
		if name := entry.Name; name != selectedName && (headers[name] != nil || !isEmpty(name)) {
			others = append(others, source.OtherSheet{Name: name, Header: headers[name]})
		}
	}
	return others, err
}

// sheetSearch is the header search of one sheet.
type sheetSearch struct {
	header.Search
	hasRows bool // below a recognised header
}

// computeRank returns a sort key that is greater for a better match.
func (s *sheetSearch) computeRank() []int {
	switch {
	case s.hasRows:
		return []int{s.Best.Score, 1}
	case s.Best.Score > 0:
		return []int{s.Best.Score, 0}
	}
	return []int{0, s.FallbackRowCount, s.Fallback.FilledCount}
}

func searchSheet(ctx context.Context, book Book, name string, options source.Options, score func([]string) int) (sheetSearch, error) {
	search := sheetSearch{Score: score, Options: options}
	sheet, err := book.OpenSheet(ctx, name)
	if err != nil {
		return search, err
	}
	for !search.IsDone() {
		if err = sheet.readRow(); err != nil {
			break
		}
		var texts [][]byte
		for _, cell := range sheet.formatRow() {
			texts = append(texts, cell.Text)
		}
		search.AddRow(sheet.row.Number, texts, source.Shape{Encoding: sheet.Encoding, Sheet: name, Body: source.Part{Line: sheet.row.Number + 1, Bytes: sheet.Bytes}})
		search.hasRows = search.Best.Score > 0 && sheet.row.Number >= search.Best.Shape.Body.Line
	}
	search.EndPass()
	return search, source.IgnoreEOF(err)
}

// Split implements source.Format. A sheet is one stream, so it is one part.
func (Format) Split(_ context.Context, _ source.Input, shape source.Shape, _ int64) ([]source.Part, error) {
	return []source.Part{shape.Body}, nil
}

// Read implements source.Format.
func (f Format) Read(ctx context.Context, input source.Input, shape source.Shape, part source.Part, selection source.Selection, yield func(*source.Record) error) error {
	return f.WithBook(ctx, input, shape.Encoding, func(book Book) error {
		sheet, err := book.OpenSheet(ctx, shape.Sheet)
		if err != nil {
			return err
		}
		sheet.limitExpansion(input.Size)
		if err := readRecords(sheet, shape, part.Line, selection.Columns, yield); err != nil || sheet.Verify == nil {
			return err
		}
		return sheet.Verify()
	})
}

func readRecords(sheet *Sheet, shape source.Shape, firstRow int64, columns []source.ProjectedColumn, yield func(*source.Record) error) error {
	record := source.Record{Cells: make([]source.Cell, len(columns))}
	record.SetRenderer(func(buffer []byte) []byte {
		cells := sheet.formatRow()
		return source.AppendCSV(buffer, append(cells, make([]source.Cell, max(len(shape.Header)-len(cells), 0))...))
	})
	for {
		if err := sheet.readRow(); err != nil {
			return source.IgnoreEOF(err)
		}
		if sheet.row.Number < firstRow {
			continue
		}
		record.Line, record.Malformed = sheet.row.Number, ""
		if sheet.width > len(shape.Header) {
			record.Malformed = fmt.Sprintf("the row has %d cells, but the header has %d", sheet.width, len(shape.Header))
		}
		for i, column := range columns {
			record.Cells[i] = sheet.formatCell(record.Cells[i].Text[:0], column)
			if sheet.getCell(column.Index).IsUncalculated {
				record.Malformed = fmt.Sprintf("the formula under %q has no saved result; open the workbook in a spreadsheet and save it", shape.Header[column.Index])
			}
		}
		if err := yield(&record); err != nil {
			return err
		}
	}
}

// ListSheets returns the names of a workbook's visible sheets.
func (f Format) ListSheets(ctx context.Context, input source.Input) (names []string, err error) {
	err = f.WithBook(ctx, input, "", func(book Book) error {
		names, err = listCandidateSheets(ctx, book, "")
		return err
	})
	return names, err
}
