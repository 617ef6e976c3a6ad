package workbook

import (
	"cmp"
	"context"
	"encoding/binary"
	"io"
	"slices"

	"github.com/waybill-etl/waybill/internal/source"
	"github.com/waybill-etl/waybill/internal/source/decompress"
)

// maxSpooledRuns bounds the index of a Spool. A row is one run if its cells are added one after another.
const maxSpooledRuns = 1 << 22

// spooledHeaderBytes is the length of what precedes a value: its column index, format index, length, kind and IsUncalculated.
const spooledHeaderBytes = 2 + 4 + 4 + 1 + 1

// Spool is a Book for the formats whose sheets cannot be found without a full pass, or whose
// cells may come in any order. It stores the cells in bounded memory and a temporary file.
type Spool struct {
	// These are as in Sheet.
	Encoding string
	Date1904 bool
	// Formats are the number formats by style index.
	Formats []*NumberFormat

	sheets   []*SpooledSheet
	data     decompress.Buffer
	budget   decompress.Budget
	runCount int
	entry    []byte
}

// SpooledSheet is one sheet of a Spool.
type SpooledSheet struct {
	SheetEntry
	spool     *Spool
	runs      []cellRun
	byteCount int64
}

// cellRun is a range of Spool.data with cells of one row.
type cellRun struct {
	start             int64
	rowNumber, length uint32
}

// WithSpool calls load to fill a Spool for input, and then use.
func WithSpool(input source.Input, load func(*Spool) error, use func(Book) error) error {
	spool := &Spool{budget: decompress.NewBudget(input.Size)}
	defer spool.data.Close()
	if err := load(spool); err != nil {
		return err
	}
	return use(spool)
}

// AddSheet appends an empty sheet.
func (s *Spool) AddSheet(entry SheetEntry) (*SpooledSheet, error) {
	if len(s.sheets) == MaxSheets {
		return nil, NewLimitError(MaxSheets, "sheets")
	}
	if s.findSheet(entry.Name) != nil {
		return nil, source.Errorf("the workbook has two sheets named %.100q", entry.Name)
	}
	sheet := &SpooledSheet{SheetEntry: entry, spool: s}
	s.sheets = append(s.sheets, sheet)
	return sheet, nil
}

func (s *Spool) findSheet(name string) *SpooledSheet {
	if i := slices.IndexFunc(s.sheets, func(sheet *SpooledSheet) bool { return sheet.Name == name }); i >= 0 {
		return s.sheets[i]
	}
	return nil
}

// AddCell stores cell, whose format is Spool.Formats[style]. It replaces an earlier cell at that position.
func (s *SpooledSheet) AddCell(rowNumber int64, columnIndex, style int, cell Cell) error {
	spool := s.spool
	switch {
	case len(cell.Value) == 0 && !cell.IsUncalculated:
		return nil
	case columnIndex >= source.MaxColumns:
		return NewLimitError(source.MaxColumns, "columns")
	case rowNumber > maxSpooledRuns || spool.runCount == maxSpooledRuns:
		return NewLimitError(maxSpooledRuns, "rows")
	}
	if last := len(s.runs) - 1; last < 0 || int64(s.runs[last].rowNumber) != rowNumber || s.runs[last].start+int64(s.runs[last].length) != spool.data.Size() {
		s.runs, spool.runCount = append(s.runs, cellRun{start: spool.data.Size(), rowNumber: uint32(rowNumber)}), spool.runCount+1
	}
	run, length := &s.runs[len(s.runs)-1], spooledHeaderBytes+len(cell.Value)
	if int(run.length)+length > source.MaxRecordBytes {
		return source.NewRecordTooLongError(rowNumber)
	}
	if err := spool.budget.Consume(length); err != nil {
		return err
	}
	run.length, s.byteCount = run.length+uint32(length), s.byteCount+int64(length)
	entry := binary.LittleEndian.AppendUint16(spool.entry[:0], uint16(columnIndex))
	entry = binary.LittleEndian.AppendUint32(entry, uint32(style))
	entry = append(binary.LittleEndian.AppendUint32(entry, uint32(len(cell.Value))), byte(cell.Kind), 0)
	if cell.IsUncalculated {
		entry[spooledHeaderBytes-1] = 1
	}
	entry = append(entry, cell.Value...)
	spool.entry = entry
	_, err := spool.data.Write(entry)
	return err
}

// ListSheets implements Book.
func (s *Spool) ListSheets(context.Context) (entries []SheetEntry, err error) {
	for _, sheet := range s.sheets {
		entries = append(entries, sheet.SheetEntry)
	}
	return entries, nil
}

// OpenSheet implements Book.
func (s *Spool) OpenSheet(ctx context.Context, name string) (*Sheet, error) {
	sheet := s.findSheet(name)
	if sheet == nil {
		return nil, source.Errorf("the workbook has no sheet %q", name)
	}
	runs := sheet.runs
	slices.SortFunc(runs, func(a, b cellRun) int {
		return cmp.Or(cmp.Compare(a.rowNumber, b.rowNumber), cmp.Compare(a.start, b.start))
	})
	var data []byte
	nextRow := func(row *Row) error {
		if len(runs) == 0 {
			return io.EOF
		}
		row.Number, data = int64(runs[0].rowNumber), data[:0]
		for ; len(runs) > 0 && int64(runs[0].rowNumber) == row.Number; runs = runs[1:] {
			start, length := len(data), int(runs[0].length)
			if start+length > source.MaxRecordBytes {
				return source.NewRecordTooLongError(row.Number)
			}
			data = slices.Grow(data, length)[:start+length]
			if _, err := s.data.ReadAt(data[start:], runs[0].start); err != nil {
				return err
			}
		}
		row.Cells = s.decodeCells(row.Cells[:0], data)
		return ctx.Err()
	}
	return &Sheet{NextRow: nextRow, Bytes: sheet.byteCount, Encoding: s.Encoding, Date1904: s.Date1904}, nil
}

func (s *Spool) decodeCells(cells []Cell, data []byte) []Cell {
	for len(data) > 0 {
		columnIndex, style := int(binary.LittleEndian.Uint16(data)), int(binary.LittleEndian.Uint32(data[2:]))
		end := spooledHeaderBytes + int(binary.LittleEndian.Uint32(data[6:]))
		cell := Cell{Value: data[spooledHeaderBytes:end], Kind: CellKind(data[10]), IsUncalculated: data[11] == 1}
		if style < len(s.Formats) {
			cell.Format = s.Formats[style]
		}
		cells = append(cells, make([]Cell, max(columnIndex+1-len(cells), 0))...)
		cells[columnIndex], data = cell, data[end:]
	}
	return cells
}
