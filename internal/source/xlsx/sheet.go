package xlsx

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/waybill-etl/waybill/internal/source"
	"github.com/waybill-etl/waybill/internal/source/workbook"
	"github.com/waybill-etl/waybill/internal/source/xmltoken"
)

// maxRowNumber is the last row of an Excel sheet.
const maxRowNumber = 1 << 20

var errStringIndex = errors.New("the index is not in the shared strings")

type cellKind uint8

const (
	numberCell       cellKind = iota
	textCell                  // a formula's text result, or an error value such as #N/A
	inlineStringCell          // text in an <is> element
	sharedStringCell          // an index into the shared strings
	booleanCell
	dateCell
)

// sheetCell is one <c> element.
type sheetCell struct {
	kind                 cellKind
	hasValue, hasFormula bool
	style                int
	start, end           int // the range of its decoded value in sheetReader.values
	// These are the last column number and row of the array formula that it starts.
	arrayEndColumn, arrayEndRow int
}

// sheetReader streams the rows of a worksheet.
type sheetReader struct {
	tokens        *xmltoken.Tokenizer
	book          *book
	placeholders  *placeholderFinder // nil if the workbook does not set fullCalcOnLoad
	inSheetData   bool
	lastFilledRow int64 // the number of the last row with a value or a formula

	// These describe the current row.
	rowNumber int64
	cells     []sheetCell // by column index
	values    []byte
}

// readRow is workbook.Sheet.NextRow.
func (s *sheetReader) readRow(row *workbook.Row) error {
	if err := s.parseNextRow(); err != nil {
		return err
	}
	if s.placeholders != nil {
		if err := s.placeholders.markPlaceholders(s); err != nil {
			return err
		}
	}
	if err := s.resolveSharedStrings(); err != nil {
		return err
	}
	row.Number, row.Cells = s.rowNumber, row.Cells[:0]
	for _, cell := range s.cells {
		row.Cells = append(row.Cells, s.convertCell(cell))
	}
	return nil
}

// parseNextRow parses the next row, or returns io.EOF.
func (s *sheetReader) parseNextRow() error {
	if err := s.findRow(); errors.Is(err, io.EOF) {
		return err
	} else if err != nil {
		return wrapError(err)
	}
	if err := s.parseRow(); err != nil {
		return s.wrapRowError(err)
	}
	return nil
}

func (s *sheetReader) convertCell(cell sheetCell) workbook.Cell {
	converted := workbook.Cell{Value: s.values[cell.start:cell.end], IsUncalculated: cell.hasFormula && !cell.hasValue}
	switch cell.kind {
	case numberCell:
		if converted.Kind = workbook.NumberCell; cell.style < len(s.book.numberFormats) {
			converted.Format = s.book.numberFormats[cell.style]
		}
	case booleanCell:
		converted.Kind = workbook.BooleanCell
	case dateCell:
		converted.Kind = workbook.DateCell
	}
	return converted
}

func (s *sheetReader) wrapRowError(err error) error {
	if errors.Is(err, xmltoken.ErrTooLong) {
		return source.NewRecordTooLongError(s.rowNumber)
	}
	return wrapError(fmt.Errorf("row %d cannot be read: %w", s.rowNumber, err))
}

// findRow reads to the next <row> tag in <sheetData>. Without one it reads to
// the end of the member, which verifies its checksum, and returns io.EOF.
func (s *sheetReader) findRow() error {
	for t := s.tokens; ; {
		t.ResetLimit()
		switch err := t.ReadToken(); {
		case err != nil && s.inSheetData && errors.Is(err, io.EOF):
			return io.ErrUnexpectedEOF
		case err != nil:
			return err
		case string(t.Name) == "sheetData":
			s.inSheetData = t.Kind == xmltoken.StartTag
		case s.inSheetData && t.IsStartOf("row"):
			return nil
		case s.inSheetData && t.IsStartOf("c"):
			return errors.New("a cell is outside any row")
		}
	}
}

// parseRow parses the <row> element that the current token starts.
func (s *sheetReader) parseRow() error {
	t := s.tokens
	s.cells, s.values = s.cells[:0], s.values[:0]
	if err := s.parseRowNumber(); err != nil {
		return err
	}
	for !t.IsEndOf("row") {
		err := t.ReadChildToken()
		switch {
		case err != nil:
		case t.IsStartOf("c"):
			err = s.parseCell()
		case t.IsStartOf("row"), t.Kind == xmltoken.EndTag && !t.IsEndOf("row"):
			err = errors.New("<row> is not closed")
		case t.IsStartOf("v"), t.IsStartOf("is"), t.IsStartOf("f"):
			err = errors.New("a value is outside any cell")
		case t.Kind == xmltoken.StartTag:
			err = t.SkipElement()
		}
		if err != nil {
			return err
		}
	}
	if slices.ContainsFunc(s.cells, func(cell sheetCell) bool { return cell.hasValue || cell.hasFormula }) {
		if s.rowNumber <= s.lastFilledRow {
			return errors.New("the rows are out of order")
		}
		s.lastFilledRow = s.rowNumber
	}
	return nil
}

func (s *sheetReader) parseRowNumber() error {
	s.rowNumber++
	for name, value, rest := xmltoken.CutAttribute(s.tokens.Attributes); name != nil; name, value, rest = xmltoken.CutAttribute(rest) {
		if string(name) == "r" {
			number, err := strconv.ParseInt(string(value), 10, 64)
			if err != nil {
				return err
			}
			s.rowNumber = number
			break
		}
	}
	if s.rowNumber > maxRowNumber {
		return fmt.Errorf("a sheet has at most %d rows", maxRowNumber)
	}
	return nil
}

// parseCell parses the <c> element that the current token starts.
func (s *sheetReader) parseCell() error {
	cell, err := s.addCell()
	if err != nil {
		return err
	}
	t := s.tokens
	cell.start = len(s.values)
	hasValueElement, hasInlineString := false, false
	for !t.IsEndOf("c") {
		switch err = t.ReadChildToken(); {
		case err != nil:
		case t.IsStartOf("v") && !hasInlineString:
			hasValueElement = true
			s.values, err = t.AppendElementText(s.values[:cell.start], "v")
		case t.IsStartOf("is") && (cell.kind == inlineStringCell || len(s.values) == cell.start):
			cell.kind, hasInlineString = inlineStringCell, true
			s.values, err = appendRichText(s.values[:cell.start], t, "is")
		case t.IsStartOf("c"), t.Kind == xmltoken.EndTag && !t.IsEndOf("c"):
			err = errors.New("<c> is not closed")
		case t.Kind <= xmltoken.EmptyTag:
			if t.IsStartOf("f") {
				s.parseFormula(cell)
			}
			err = t.SkipElement()
		}
		if err != nil {
			return err
		}
	}
	isText := cell.kind == textCell || cell.kind == inlineStringCell
	if isText && !hasInlineString {
		s.values = decodeEscapes(s.values, cell.start)
	}
	cell.end = len(s.values)
	// Only a text result of a formula can be empty.
	cell.hasValue = isText && (hasValueElement || hasInlineString) || len(bytes.TrimSpace(s.values[cell.start:])) > 0
	return nil
}

// addCell extends cells to the column of the current <c> tag, and parses its attributes.
func (s *sheetReader) addCell() (*sheetCell, error) {
	var cell sheetCell
	columnNumber := len(s.cells) + 1
	for name, value, rest := xmltoken.CutAttribute(s.tokens.Attributes); name != nil; name, value, rest = xmltoken.CutAttribute(rest) {
		switch string(name) {
		case "r":
			columnNumber = parseColumnNumber(value)
		case "s":
			style, err := strconv.ParseUint(string(value), 10, 31)
			if err != nil {
				return nil, err
			}
			cell.style = int(style)
		case "t":
			cell.kind = parseCellKind(value)
		}
	}
	if columnNumber <= len(s.cells) || columnNumber > source.MaxColumns {
		return nil, errors.New("its cells are out of order")
	}
	s.cells = append(s.cells, make([]sheetCell, columnNumber-len(s.cells))...)
	s.cells[columnNumber-1] = cell
	return &s.cells[columnNumber-1], nil
}

// parseColumnNumber returns 1 for a reference such as A7.
func parseColumnNumber(reference []byte) (number int) {
	for i := 0; i < len(reference) && reference[i] >= 'A' && number <= source.MaxColumns; i++ {
		number = number*26 + int(reference[i]&31)
	}
	return number
}

func parseCellKind(attribute []byte) cellKind {
	switch string(attribute) {
	case "n", "":
		return numberCell
	case "s":
		return sharedStringCell
	case "inlineStr":
		return inlineStringCell
	case "b":
		return booleanCell
	case "d":
		return dateCell
	}
	return textCell
}

// resolveSharedStrings replaces the index in each sharedStringCell of the current row by its text.
func (s *sheetReader) resolveSharedStrings() error {
	for i := range s.cells {
		cell := &s.cells[i]
		if cell.kind != sharedStringCell || !cell.hasValue {
			continue
		}
		index, err := strconv.ParseUint(string(bytes.TrimSpace(s.values[cell.start:cell.end])), 10, 31)
		if err != nil {
			return s.wrapRowError(errStringIndex)
		}
		table := &s.book.sharedStrings
		if err := table.loadThrough(int(index)); err != nil {
			return err
		} else if int(index) >= table.Len() {
			return s.wrapRowError(errStringIndex)
		}
		cell.start = len(s.values)
		if s.values, err = table.AppendString(s.values, int(index)); err != nil {
			return err
		} else if len(s.values) > source.MaxRecordBytes {
			return source.NewRecordTooLongError(s.rowNumber)
		}
		cell.end = len(s.values)
	}
	return nil
}
