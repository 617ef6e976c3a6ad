package xls_test

import (
	"os"
	"strings"
	"testing"

	"github.com/waybill-etl/waybill/internal/source"
	"github.com/waybill-etl/waybill/internal/source/formats"
	"github.com/waybill-etl/waybill/internal/source/sourcetest"
	"github.com/waybill-etl/waybill/internal/testenv"
)

var (
	buildRecord = sourcetest.BuildBIFFRecord
	header      = sourcetest.BuildLabelRow(1, "id", "name", "qty")
)

// buildCell returns a record for a cell in row 2.
func buildCell(id, columnIndex, style uint16, fields ...any) string {
	return buildRecord(id, append([]any{[]uint16{1, columnIndex, style}}, fields...)...)
}

func buildInput(globals, cells string) source.Input {
	return sourcetest.NewInput("a.xls", sourcetest.BuildCompoundFile("Workbook", sourcetest.BuildBIFFStream(globals, header+cells)))
}

// continuedStrings has "aé€😀" across three records, with the surrogate pair split, and then a rich string whose runs are continued.
var continuedStrings = buildRecord(0xFC, []uint32{2, 2}, []byte("\x05\x00\x00a\xE9")) + buildRecord(0x3C, []byte{1}, []uint16{0x20AC, 0xD83D}) +
	buildRecord(0x3C, []byte{1}, uint16(0xDE00), []byte("\x01\x00\x0C\x01\x00\x02\x00\x00\x00bRU")) + buildRecord(0x3C, []byte("NSph"), sourcetest.EncodeBIFFString("c"))

var cellCases = map[string]struct{ globals, cells, expected string }{
	"numbers":        {"", buildCell(0x203, 0, 0, 0.1+0.2e0) + buildCell(0x27E, 1, 0, int32(-1234<<2|3)) + buildCell(0x27E, 2, 0, uint32(0x3FF80000)), "2: 0.3|-12.34|1.5"},
	"run of numbers": {"", buildCell(0xBD, 1, 0, int32(7<<2|2), uint16(1), int32(45322<<2|2), uint16(2)), "2: |7|2024-01-31"},
	"1904":           {buildRecord(0x22, uint16(1)), buildCell(0x203, 0, 1, 1.0), "2: 1904-01-02||"},
	"mask":           {buildRecord(0x41E, uint16(164), sourcetest.EncodeBIFFString(`000\-00`)) + buildRecord(0xE0, []uint16{0, 164}), buildCell(0x203, 0, 2, 501.0), "2: 005-01||"},
	"flags":          {"", buildCell(0x205, 0, 0, []byte{1, 0}) + buildCell(0x205, 1, 0, []byte{0x2A, 1}), "2: true|#N/A|"},
	"shared strings": {continuedStrings, buildCell(0xFD, 0, 0, uint32(0)) + buildCell(0xFD, 1, 0, uint32(1)) + buildCell(0xFD, 2, 0, uint32(2)), "2: aé€😀|b|c"},
	"formulas": {"", buildCell(6, 0, 0, 0.0) + buildCell(6, 1, 0, uint64(0xFFFF<<48)) + buildRecord(0x4BC) + buildRecord(0x207, sourcetest.EncodeBIFFString("nut")) +
		buildCell(6, 2, 0, uint64(0xFFFF<<48|0x07<<16|2)), "2: 0|nut|#DIV/0!"},
	"uncalculated": {"", buildRecord(0x5E, uint16(0)) + buildCell(6, 2, 0, 0.0), `2! the formula under "qty" has no saved result; open the workbook in a spreadsheet and save it`},
	"chart":        {"", buildCell(0x203, 0, 0, 1.0) + buildRecord(0x809) + buildCell(0x203, 0, 0, 9.0) + buildRecord(0xA) + buildCell(0x203, 2, 0, 5.0), "2: 1||5"},
	"out of order": {"", buildCell(0x203, 2, 0, 4.0) + header + buildCell(0x203, 0, 0, 1.0) + buildCell(0x203, 2, 0, 5.0), "2: 1||5"},
}

func TestCells(t *testing.T) {
	for name, c := range cellCases {
		t.Run(name, func(t *testing.T) { sourcetest.Stock.AssertRecords(t, buildInput(c.globals, c.cells), c.expected) })
	}
}

func TestInvalidFileErrors(t *testing.T) {
	stream := sourcetest.BuildBIFFStream("", header)
	whole := sourcetest.BuildCompoundFile("Workbook", stream)
	buildSheetEntry := func(offset uint32) string { return buildRecord(0x85, offset, []byte("\x00\x00\x01\x00B")) }
	const streamSize = "\x00\x00\x00\x00\x00\x10\x00\x00\x00\x00\x00\x00"
	for name, c := range map[string]struct {
		input    source.Input
		expected string
	}{
		"password":          {buildInput(buildRecord(0x2F), ""), "has a password"},
		"encrypted xlsx":    {sourcetest.NewInput("a.xlsx", sourcetest.BuildCompoundFile("EncryptedPackage", "")), "has a password"},
		"Excel 95":          {sourcetest.NewInput("a.xls", sourcetest.BuildCompoundFile("Book", "")), "Excel 95 or earlier"},
		"no compound file":  {sourcetest.NewInput("a.xls", stream), "Excel 95 or earlier"},
		"Word":              {sourcetest.NewInput("a.xls", sourcetest.BuildCompoundFile("WordDocument", "")), "not a workbook"},
		"truncated":         {sourcetest.NewInput("a.xls", whole[:len(whole)/2]), "cut short"},
		"no end":            {sourcetest.NewInput("a.xls", sourcetest.BuildCompoundFile("Workbook", stream[:len(stream)-4])), "cut short"},
		"oversized stream":  {sourcetest.NewInput("a.xls", strings.Replace(whole, "\x00\x00"+streamSize+"\x00", "\x00\x00"+streamSize[:9]+"\x01\x00\x00\x00", 2)), "cut short"},
		"offset of globals": {buildInput(buildSheetEntry(0), ""), "cut short"},
		"string index":      {buildInput("", buildCell(0xFD, 0, 0, uint32(7))), "row 2 refers to text 7 of 0"},
		"short record":      {buildInput("", buildCell(0x203, 0, 0)), "a record is shorter than its content"},
		"missing result":    {buildInput("", buildCell(6, 0, 0, uint64(0xFFFF<<48))+buildCell(0x203, 1, 0, 1.0)), "the result of a formula in row 2 is missing"},
	} {
		t.Run(name, func(t *testing.T) { sourcetest.Stock.AssertError(t, c.input, c.expected) })
	}
}

// Each pair of fixtures was saved by Excel from one workbook.
func TestRecordsMatchThoseOfXLSX(t *testing.T) {
	readSheets := func(name string) map[string][]string {
		input := sourcetest.NewInput(name, string(sourcetest.Must(os.ReadFile(testenv.Shared(t, "data/formats/xls/"+name)))))
		sheets := map[string][]string{}
		for _, sheet := range sourcetest.Must(formats.ListSheets(t.Context(), input)) {
			for _, record := range sourcetest.Must(sourcetest.Reader{Options: source.Options{Sheet: sheet, HasNoHeader: true}}.ReadAll(input)) {
				sheets[sheet] = append(sheets[sheet], record.String())
			}
		}
		if len(sheets) == 0 {
			t.Errorf("%s has no record", name)
		}
		return sheets
	}
	for _, name := range []string{"blanks", "clippy", "datasets", "datetime-rounding", "type-me", "utf8-sheet-names"} {
		t.Run(name, func(t *testing.T) { sourcetest.AssertEqual(t, readSheets(name+".xlsx"), readSheets(name+".xls")) })
	}
}

// FuzzCompoundFile mutates the container as well as the records.
func FuzzCompoundFile(f *testing.F) {
	f.Add(sourcetest.BuildXLS(header + sourcetest.BuildLabelRow(2, "1")))
	sourcetest.FuzzFile(f, "a.xls")
}

// FuzzRecords checks that any records give rows or a *source.Error.
func FuzzRecords(f *testing.F) {
	for _, c := range cellCases {
		f.Add(c.globals, c.cells)
	}
	f.Fuzz(func(t *testing.T, globals, cells string) {
		if err := sourcetest.Stock.Discard(buildInput(globals, cells)); err != nil {
			sourcetest.AssertSourceError(t, err, "")
		}
	})
}
