// Package spreadsheetml reads workbooks in the XML Spreadsheet 2003 format.
package spreadsheetml

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/waybill-etl/waybill/internal/source"
	"github.com/waybill-etl/waybill/internal/source/text"
	"github.com/waybill-etl/waybill/internal/source/workbook"
	"github.com/waybill-etl/waybill/internal/source/xmltoken"
)

// Format is the source.Format of XML Spreadsheet 2003.
var Format = workbook.Format{WithBook: withBook}

// maxAttributeBytes limits the attributes that are kept in memory, and maxSpan the indexes and spans.
const maxAttributeBytes, maxSpan = 1024, 1 << 30

// bookReader reads a document into a spool. After an error, err has it and the methods do nothing.
type bookReader struct {
	*xmltoken.Parser
	spool  *workbook.Spool
	styles styleTable
	err    error

	// These describe the current sheet.
	sheet        *workbook.SpooledSheet
	columnStyles []int // 0 for none
	rowNumber    int64
	value        []byte
}

func withBook(ctx context.Context, input source.Input, encoding string, use func(workbook.Book) error) error {
	return workbook.WithSpool(input, func(spool *workbook.Spool) error {
		stream, err := text.OpenStream(ctx, input, encoding, xmltoken.EncodingDeclaration)
		if err != nil {
			return err
		}
		b := bookReader{Parser: xmltoken.NewParser(stream), spool: spool}
		for b.readToken() {
			switch {
			case b.Depth() <= 3 && b.IsStartOf("Style"):
				b.readStyle()
			case b.Depth() <= 2 && b.IsStartOf("Worksheet"):
				b.readSheet()
			}
		}
		spool.Encoding, spool.Formats = stream.Encoding, b.styles.ResolveFormats()
		return source.IgnoreEOF(b.err)
	}, use)
}

func (b *bookReader) setError(err error) {
	if b.err == nil {
		b.err = err
	}
}

func (b *bookReader) readToken() bool {
	if b.ResetLimit(); b.err == nil {
		b.err = b.Next()
	}
	return b.err == nil
}

// visitChildren calls visit at the start tag of each child of the current element, and reads to its end.
func (b *bookReader) visitChildren(visit func()) {
	for depth, isOpen := b.Depth(), b.Kind == xmltoken.StartTag; isOpen && b.readToken() && b.Depth() >= depth; {
		if b.Kind == xmltoken.EmptyTag && b.Depth() == depth || b.Kind == xmltoken.StartTag && b.Depth() == depth+1 {
			visit()
		}
	}
}

func (b *bookReader) getAttribute(name string) string {
	value, err := b.GetAttribute(name)
	if len(value) > maxAttributeBytes {
		err = fmt.Errorf("the attribute %s is longer than %d bytes", name, maxAttributeBytes)
	}
	if err != nil {
		b.setError(b.NewSyntaxError(err))
	}
	return value
}

// getNumber returns the value of an attribute, which must be at least minimum, or minimum if it is absent.
func (b *bookReader) getNumber(name string, minimum int) int {
	value := b.FindAttribute(name)
	if value == nil {
		return minimum
	}
	number, err := strconv.Atoi(string(value))
	if err != nil || number < minimum || number > maxSpan {
		b.setError(b.NewSyntaxError(fmt.Errorf("%s is %.20q, and must be a number from %d to %d", name, value, minimum, maxSpan)))
		return minimum
	}
	return number
}

// readText returns all text in the current element, that of rich text elements included.
func (b *bookReader) readText() []byte {
	b.value = b.value[:0]
	for depth, isOpen := b.Depth(), b.Kind == xmltoken.StartTag; isOpen && b.err == nil && b.Depth() >= depth; b.readToken() {
		var err error
		if b.value, err = b.AppendText(b.value); err != nil {
			b.setError(b.NewSyntaxError(err))
		} else if len(b.value) > source.MaxRecordBytes {
			b.setError(source.NewRecordTooLongError(b.rowNumber))
		}
	}
	return b.value
}

func (b *bookReader) readSheet() {
	sheet, err := b.spool.AddSheet(workbook.SheetEntry{Name: b.getAttribute("Name")})
	b.setError(err)
	b.sheet, b.columnStyles, b.rowNumber = sheet, nil, 0
	b.visitChildren(func() {
		isTable, tableStyle := b.IsStartOf("Table"), b.findStyle(0)
		b.visitChildren(func() {
			switch {
			case isTable && b.IsStartOf("Column"):
				b.readColumn()
			case isTable && b.IsStartOf("Row"):
				b.readRow(tableStyle)
			case b.IsStartOf("Visible"):
				sheet.IsHidden = bytes.HasSuffix(bytes.TrimSpace(b.readText()), []byte("Hidden"))
			}
		})
	})
}

func (b *bookReader) readColumn() {
	start := min(b.getNumber("Index", len(b.columnStyles)+1)-1, source.MaxColumns)
	count := min(b.getNumber("Span", 0)+1, source.MaxColumns-start)
	b.columnStyles = append(b.columnStyles, make([]int, start-len(b.columnStyles))...)
	b.columnStyles = append(b.columnStyles, slices.Repeat([]int{b.findStyle(0)}, count)...)
}

func (b *bookReader) readRow(tableStyle int) {
	b.rowNumber = int64(b.getNumber("Index", int(b.rowNumber)+1))
	rowStyle, emptyRowCount, columnIndex := b.findStyle(0), b.getNumber("Span", 0), 0
	b.visitChildren(func() {
		if !b.IsStartOf("Cell") {
			return
		}
		columnIndex = b.getNumber("Index", columnIndex+1) - 1
		style, mergedCount := b.findStyle(rowStyle), b.getNumber("MergeAcross", 0)
		if style == 0 && columnIndex < len(b.columnStyles) {
			style = b.columnStyles[columnIndex]
		}
		if cell := b.readCell(); b.err == nil {
			b.err = b.sheet.AddCell(b.rowNumber, columnIndex, cmp.Or(style, tableStyle), cell)
		}
		columnIndex += 1 + mergedCount
	})
	b.rowNumber += int64(emptyRowCount)
}

func (b *bookReader) readCell() workbook.Cell {
	cell := workbook.Cell{IsUncalculated: len(b.FindAttribute("Formula")) > 0}
	b.visitChildren(func() {
		if !b.IsStartOf("Data") {
			return
		}
		switch string(b.FindAttribute("Type")) {
		case "Number":
			cell.Kind = workbook.NumberCell
		case "Boolean":
			cell.Kind = workbook.BooleanCell
		case "DateTime":
			cell.Kind = workbook.DateCell
		}
		if cell.Value = b.readText(); cell.Kind != workbook.TextCell {
			cell.Value = bytes.TrimSpace(cell.Value)
		}
		cell.IsUncalculated = cell.IsUncalculated && cell.Kind != workbook.TextCell && len(cell.Value) == 0
	})
	if cell.Kind == workbook.DateCell {
		return convertDate(cell)
	}
	return cell
}
