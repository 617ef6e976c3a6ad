package xls

import (
	"cmp"
	"fmt"
	"math"
	"strconv"

	"github.com/waybill-etl/waybill/internal/source/workbook"
)

var errorValues = map[int]string{0x00: "#NULL!", 0x07: "#DIV/0!", 0x0F: "#VALUE!", 0x17: "#REF!", 0x1D: "#NAME?", 0x24: "#NUM!", 0x2A: "#N/A", 0x2B: "#GETTING_DATA"}

// sheetReader reads the cells of one worksheet.
type sheetReader struct {
	*bookReader
	sheet *workbook.SpooledSheet
	// isUncalculated means that the sheet was saved before its formulas were calculated.
	isUncalculated bool
	// These describe the last cell that was read.
	rowIndex, columnIndex, style int
	// expectsString means that the last cell is a formula whose text result is in a later record.
	expectsString bool
	value         []byte
}

// readSheet reads from the sheet's BOF record to its EOF record.
func (s *sheetReader) readSheet() (err error) {
	// An embedded chart has a BOF, cell records and an EOF of its own.
	for depth := 1; depth > 0 && err == nil && s.readRecord(); {
		switch {
		case s.id == bofRecord:
			depth++
		case s.id == eofRecord:
			depth--
		case depth == 1:
			err = s.readCells()
		}
	}
	return err
}

// readCells stores the cells of the current record, if it has any.
func (s *sheetReader) readCells() (err error) {
	switch s.id {
	case uncalcedRecord:
		s.isUncalculated = true
	case stringRecord:
		if s.expectsString {
			s.expectsString = false
			return s.addCell(workbook.Cell{Value: s.readString(s.readUint16())})
		}
	case labelRecord, rStringRecord:
		s.readPosition()
		return s.addCell(workbook.Cell{Value: s.readString(s.readUint16())})
	case labelSSTRecord:
		s.readPosition()
		return s.addSharedString(s.readUint32())
	case numberRecord:
		s.readPosition()
		return s.addNumber(math.Float64frombits(s.readInteger(8)))
	case rkRecord, mulRKRecord:
		// MULRK has a style and a number for each further column, and ends in the index of the last.
		const rkBytes, styleBytes = 4, 2
		s.readPosition()
		for err = s.addNumber(decodeRK(s.readUint32())); err == nil && len(s.unread) >= styleBytes+rkBytes; {
			s.columnIndex, s.style = s.columnIndex+1, s.readUint16()
			err = s.addNumber(decodeRK(s.readUint32()))
		}
	case boolErrRecord:
		s.readPosition()
		value := s.readUint8()
		return s.addBooleanOrError(value, s.readUint8() != 0)
	case formulaRecord:
		s.readPosition()
		return s.addFormulaResult(s.readInteger(8))
	}
	return err
}

func (s *sheetReader) readPosition() {
	if s.expectsString {
		s.err = fmt.Errorf("the result of a formula in row %d is missing", s.rowIndex+1)
	}
	s.rowIndex, s.columnIndex, s.style = s.readUint16(), s.readUint16(), s.readUint16()
}

func (s *sheetReader) addCell(cell workbook.Cell) error {
	return s.sheet.AddCell(int64(s.rowIndex)+1, s.columnIndex, s.style, cell)
}

func (s *sheetReader) addSharedString(index int) (err error) {
	if index >= s.sharedStrings.Len() {
		return newCorruptError("row %d refers to text %d of %d", s.rowIndex+1, index, s.sharedStrings.Len())
	}
	if s.value, err = s.sharedStrings.AppendString(s.value[:0], index); err != nil {
		return err
	}
	return s.addCell(workbook.Cell{Value: s.value})
}

func (s *sheetReader) addNumber(n float64) error {
	format := byte('f')
	if math.Abs(n) >= 1e15 {
		format = 'e'
	}
	s.value = strconv.AppendFloat(s.value[:0], n, format, -1, 64)
	return s.addCell(workbook.Cell{Kind: workbook.NumberCell, Value: s.value})
}

func (s *sheetReader) addBooleanOrError(value int, isError bool) error {
	if isError {
		return s.addCell(workbook.Cell{Value: []byte(cmp.Or(errorValues[value], "#ERROR"))})
	}
	return s.addCell(workbook.Cell{Kind: workbook.BooleanCell, Value: strconv.AppendInt(s.value[:0], int64(min(value, 1)), 10)})
}

// addFormulaResult decodes a FormulaValue: a float or, if its two high bytes are FF, a type in byte 0 and a value in byte 2.
func (s *sheetReader) addFormulaResult(result uint64) error {
	const stringType, booleanType, errorType = 0, 1, 2
	resultType, value := byte(result), int(byte(result>>16))
	switch {
	case result == 0 && s.isUncalculated:
		return s.addCell(workbook.Cell{IsUncalculated: true})
	case result>>48 != 0xFFFF:
		return s.addNumber(math.Float64frombits(result))
	case resultType == stringType:
		s.expectsString = true
	case resultType == booleanType || resultType == errorType:
		return s.addBooleanOrError(value, resultType == errorType)
	}
	return nil
}

// decodeRK decodes 30 bits of an integer or of a float, and a flag that divides it by 100.
func decodeRK(rk int) float64 {
	const hundredthsFlag, integerFlag = 1, 2
	n := math.Float64frombits(uint64(rk&^3) << 32)
	if rk&integerFlag != 0 {
		n = float64(int32(rk) >> 2)
	}
	if rk&hundredthsFlag != 0 {
		return n / 100
	}
	return n
}
