package workbook

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/waybill-etl/waybill/internal/source"
	"github.com/waybill-etl/waybill/internal/source/decompress"
)

// CellKind is the type in which a cell stores its value.
type CellKind uint8

// The kinds of cells.
const (
	TextCell    CellKind = iota // also an error value such as #N/A
	NumberCell                  // in decimal digits
	BooleanCell                 // 0 or 1
	DateCell                    // in ISO 8601
)

// Cell is one cell of a Row. The zero value is blank.
type Cell struct {
	Value []byte
	// Format is that of a NumberCell, or nil.
	Format *NumberFormat
	Kind   CellKind
	// IsUncalculated marks a formula without a saved result.
	IsUncalculated bool
}

// Row is one row of a Sheet.
type Row struct {
	// Number counts from 1, and increases.
	Number int64
	// Cells are indexed by column.
	Cells []Cell
}

// Sheet streams the rows of one sheet.
type Sheet struct {
	// NextRow overwrites row with the next one, which may be blank, or returns io.EOF.
	NextRow func(row *Row) error
	// Verify, if set, checks what the rows depend on. It is called after the last row.
	Verify func() error
	// Bytes is the value for source.Part.Bytes.
	Bytes int64
	// Encoding is the value for source.Shape.Encoding.
	Encoding string
	// Date1904 means that serial dates count from 1904.
	Date1904 bool

	row   Row
	width int // the number of cells in row up to the last that is not blank
}

// readRow reads the next row that has a non-blank value or an uncalculated formula, or returns io.EOF.
func (s *Sheet) readRow() error {
	for {
		if err := s.NextRow(&s.row); err != nil {
			return err
		}
		for s.width = len(s.row.Cells); s.width > 0 && len(bytes.TrimSpace(s.row.Cells[s.width-1].Value)) == 0; {
			s.width--
		}
		if s.width > 0 || slices.ContainsFunc(s.row.Cells, func(cell Cell) bool { return cell.IsUncalculated }) {
			return nil
		}
	}
}

// limitExpansion makes NextRow fail once long rows exceed the expansion limit of a file of fileSize bytes.
func (s *Sheet) limitExpansion(fileSize int64) {
	nextRow, budget := s.NextRow, decompress.NewBudget(fileSize)
	s.NextRow = func(row *Row) error {
		if err := nextRow(row); err != nil {
			return err
		}
		byteCount := 0
		for i := range row.Cells {
			byteCount += len(row.Cells[i].Value)
		}
		return budget.ConsumeRow(byteCount)
	}
}

// getCell returns a blank cell if index is out of range.
func (s *Sheet) getCell(index int) Cell {
	if uint(index) < uint(len(s.row.Cells)) {
		return s.row.Cells[index]
	}
	return Cell{}
}

var generalFormat NumberFormat

// formatCell appends one cell of the current row to buffer.
func (s *Sheet) formatCell(buffer []byte, column source.ProjectedColumn) source.Cell {
	cell := s.getCell(column.Index)
	switch {
	case len(cell.Value) == 0 || column.Index >= s.width:
		return source.Cell{Text: buffer}
	case cell.Kind == NumberCell:
		return cmp.Or(cell.Format, &generalFormat).formatCell(buffer, cell.Value, column.Type, s.Date1904)
	case cell.Kind == BooleanCell && string(cell.Value) == "0":
		cell.Value = []byte("false")
	case cell.Kind == BooleanCell && string(cell.Value) == "1":
		cell.Value = []byte("true")
	}
	return source.Cell{Text: append(buffer, cell.Value...), Typed: cell.Kind != TextCell}
}

// formatRow returns all cells of the current row, formatted without a declared type.
func (s *Sheet) formatRow() []source.Cell {
	cells := make([]source.Cell, s.width)
	for i := range cells {
		cells[i] = s.formatCell(nil, source.ProjectedColumn{Index: i})
	}
	return cells
}
