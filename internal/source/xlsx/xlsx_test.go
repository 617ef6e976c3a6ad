package xlsx_test

import (
	"io"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/zip"
	"github.com/xuri/excelize/v2"
	"golang.org/x/text/encoding/htmlindex"

	"github.com/waybill-etl/waybill/internal/source"
	"github.com/waybill-etl/waybill/internal/source/sourcetest"
	"github.com/waybill-etl/waybill/internal/testenv"
	"github.com/waybill-etl/waybill/pipeline"
)

func buildWithExcelize(fill func(*excelize.File)) source.Input {
	book := excelize.NewFile()
	defer book.Close()
	fill(book)
	return sourcetest.NewInput("a.xlsx", sourcetest.Must(book.WriteToBuffer()).String())
}

func TestSheetRows(t *testing.T) {
	const one = `<c><v>1</v></c>`
	for name, c := range map[string]struct {
		rows     string
		expected []string
	}{
		"short":           {`<row r="4">` + one + `</row>`, []string{"4: 1||"}},
		"gaps":            {`<row r="5"><c r="C5"><v>7</v></c></row><row r="7"/><row r="9">` + one + `</row>`, []string{"5: ||7", "9: 1||"}},
		"unnumbered":      {`<row>` + one + `</row><row/><row><c/>` + one + `</row>`, []string{"4: 1||", "6: |1|"}},
		"blank":           {sourcetest.BuildTextRow(4, " ", "") + `<row r="5"><c t="s"><v>1</v></c></row>` + sourcetest.BuildTextRow(6, "x", "", "", " "), []string{"6: x||"}},
		"kinds":           {`<row><c t="b"><v>1</v></c><c t="s"><v>0</v></c><c t="e"><v>#N/A</v></c></row>`, []string{"4: true|nut|#N/A"}},
		"formulas":        {`<row><c><f>1&lt;2</f><v>3</v></c><c t="str"><f>""</f><v></v></c><c t="d"><v>2024-01-31</v></c></row>`, []string{"4: 3||2024-01-31"}},
		"rich text":       {`<row><c t="inlineStr"><is><r><t>a&amp;</t></r><r><t>b</t></r></is></c></row>`, []string{"4: a&b||"}},
		"CDATA, comments": {`<row><!-- <c> --><c t="str"><v><![CDATA[x:c <c>]]></v></c><c s="1"><v>45322</v></c></row>`, []string{"4: x:c <c>|2024-01-31|"}},
		"indented":        {"\n<row r = '4'>\n <x:c xmlns:x='x' s='1'>\n  <x:v>45322</x:v>\n </x:c>\n</row>\n", []string{"4: 2024-01-31||"}},
		"phonetic run":    {`<row><c t="inlineStr"><is><t>a</t><rPh sb="0" eb="1"><t>b</t></rPh><phoneticPr fontId="1"/></is></c></row>`, []string{"4: a||"}},
		"quoted bracket":  {`<row><c t="str"><f ref="a>b"/><v a=">">x</v></c><extLst><c/></extLst></row>`, []string{"4: x||"}},
		"too many":        {sourcetest.BuildTextRow(4, "1", "a", "b", "5"), []string{"4! the row has 4 cells, but the header has 3"}},
		"uncalculated":    {`<row><c><f>A1</f><v/></c></row>`, []string{`4! the formula under "id" has no saved result; open the workbook in a spreadsheet and save it`}},
	} {
		t.Run(name, func(t *testing.T) {
			sourcetest.Stock.AssertRecords(t, sourcetest.NewInput("a.xlsx", sourcetest.BuildWorkbook(sourcetest.BuildTextRow(1, "Stock")+sourcetest.BuildTextRow(3, "id", "name", "qty")+c.rows)), c.expected...)
		})
	}
}

func TestEmptyStyledRowsAreSkipped(t *testing.T) {
	rows := sourcetest.BuildTextRow(1, "id") + sourcetest.BuildTextRow(2, "1") + strings.Repeat(`<row><c s="1"/></row>`, 1_000_000)
	sourcetest.Stock.AssertRecords(t, sourcetest.NewInput("a.xlsx", sourcetest.BuildWorkbook(rows)), "2: 1||")
}

func TestValueDependsOnNumberFormatAndColumnType(t *testing.T) {
	type stored string // digits that excelize would round if it were given a float
	for _, c := range []struct {
		value        any
		format       string
		declaredType pipeline.Type
		expected     string
		typed        bool
	}{
		{2.55, "0", pipeline.Decimal, "2.55", true},
		{stored("0.30000000000000004"), "General", pipeline.Decimal, "0.3", true},
		{stored("0.30000000000000004"), "General", pipeline.Float, "0.30000000000000004", true},
		{1e-7, "0.00E+00", pipeline.Decimal, "0.0000001", true},
		{-1234.5, `#,##0.00 "days";[Red]\(0\)`, pipeline.Decimal, "-1234.5", true},
		{int64(9007199254740993), "General", pipeline.Integer, "9007199254740993", true},
		{"1.234", "General", pipeline.Decimal, "1.234", false},
		{"00501", "@", pipeline.Text, "00501", false},
		{501, "00000", pipeline.Text, "00501", false},
		{501, "00000", pipeline.Integer, "501", true},
		{1234567, `000\-00\-0000`, pipeline.Text, "001-23-4567", false},
		{45322, "dd/mm/yy", pipeline.Date, "2024-01-31", true},
		{45322, "General", pipeline.Date, "2024-01-31", true},
		{45322, "mmm yyyy", pipeline.Integer, "2024-01-31", true},
		{20240131, "General", pipeline.Date, "20240131", false},
		{40513.35138888889, "m/d/yy h:mm AM/PM", pipeline.Timestamp, "2010-12-01T08:26:00", true},
		{59, "yyyy-mm-dd", pipeline.Date, "1900-02-28", true},
		{60, "yyyy-mm-dd", pipeline.Date, "1900-02-29", true},
		{1.5, "[h]:mm", pipeline.Interval, "36:00:00", true},
		{0.25, "h:mm", pipeline.Text, "6:00:00", true},
		{false, "General", pipeline.Boolean, "false", true},
	} {
		input := buildWithExcelize(func(book *excelize.File) {
			sourcetest.Check(book.SetSheetCol("Sheet1", "A1", &[]any{"value", c.value}))
			if digits, ok := c.value.(stored); ok {
				sourcetest.Check(book.SetCellDefault("Sheet1", "A2", string(digits)))
			}
			sourcetest.Check(book.SetCellStyle("Sheet1", "A2", "A2", sourcetest.Must(book.NewStyle(&excelize.Style{CustomNumFmt: &c.format}))))
		})
		actual := sourcetest.Must(sourcetest.Reader{Columns: []string{"value"}, DeclaredType: c.declaredType}.ReadAll(input))[0]
		if actual.Cells[0] != c.expected || actual.Typed[0] != c.typed {
			t.Errorf("%+v: got %q, typed %v", c, actual.Cells[0], actual.Typed[0])
		}
	}
}

func TestBothEpochs(t *testing.T) {
	for _, date1904 := range []bool{false, true} {
		input := buildWithExcelize(func(book *excelize.File) {
			sourcetest.Check(book.SetWorkbookProps(&excelize.WorkbookPropsOptions{Date1904: &date1904}))
			sourcetest.Check(book.SetSheetCol("Sheet1", "A1", &[]any{"at", time.Date(2024, 2, 29, 23, 59, 59, 0, time.UTC)}))
		})
		sourcetest.Reader{Columns: []string{"at"}, DeclaredType: pipeline.Timestamp}.AssertRecords(t, input, "2: 2024-02-29T23:59:59")
	}
}

func TestTheSheetIsFoundByItsHeadersOrNamed(t *testing.T) {
	buildWithSheets := func(names ...string) source.Input {
		return buildWithExcelize(func(book *excelize.File) {
			sourcetest.Check(book.SetSheetCol("Sheet1", "A1", &[]string{"name", "a cover sheet"}))
			for _, name := range names {
				sourcetest.Must(book.NewSheet(name))
				sourcetest.Check(book.SetSheetRow(name, "B2", &sourcetest.Stock.Columns))
				if name != "Template" {
					sourcetest.Check(book.SetSheetRow(name, "B3", &[]any{1, name, 5}))
				}
				sourcetest.Check(book.SetSheetVisible(name, name != "Hidden"))
			}
			sourcetest.Check(book.AddChartSheet("Chart", &excelize.Chart{Type: excelize.Line}))
		})
	}
	selectSheet := func(sheet string) sourcetest.Reader {
		return sourcetest.Reader{Options: source.Options{Sheet: sheet}, Columns: sourcetest.Stock.Columns}
	}
	sourcetest.Stock.AssertRecords(t, buildWithSheets("Template", "Hidden", "May"), "3: 1|May|5")
	input := buildWithSheets("May", "June", "Hidden")
	sourcetest.Stock.AssertError(t, input, `the sheets "May" and "June" both have the expected headers`)
	selectSheet("june").AssertRecords(t, input, "3: 1|June|5")
	selectSheet("Hidden").AssertRecords(t, input, "3: 1|Hidden|5")
	selectSheet("July").AssertError(t, input, `no sheet "July", only "Sheet1", "May"`)
}

func TestInvalidFileErrors(t *testing.T) {
	header := sourcetest.BuildTextRow(1, "id", "name")
	whole := sourcetest.BuildWorkbook(header)
	for name, c := range map[string]struct{ content, expected string }{
		"binary.xlsb":    {whole, "save it as .xlsx or CSV"},
		"truncated.xlsx": {whole[:len(whole)/2], "cut short"},
		"text.xlsx":      {"id,name\n1,nut\n", "the file is not a workbook"},
		"other.xlsx":     {sourcetest.BuildZip("a.txt", "a"), "the file is not a workbook"},
		"empty.xlsx":     {sourcetest.BuildWorkbook(""), "the file is empty"},
		"order.xlsx":     {sourcetest.BuildWorkbook(header + sourcetest.BuildTextRow(3, "1") + sourcetest.BuildTextRow(2, "2")), "out of order"},
		"entity.xlsx":    {sourcetest.BuildWorkbook(header + sourcetest.BuildTextRow(2, "1", "nuts & bolts")), "row 2 cannot be read"},
		"index.xlsx":     {sourcetest.BuildWorkbook(header + `<row><c t="s"><v>x</v></c></row>`), "row 2 cannot be read"},
		"control.xlsx":   {sourcetest.BuildWorkbook(header + sourcetest.BuildTextRow(2, "a\x01")), "control character U+0001"},
		"utf8.xlsx":      {sourcetest.BuildWorkbook(header + sourcetest.BuildTextRow(2, "caf\xE9")), "not valid UTF-8"},
		"unclosed.xlsx":  {sourcetest.BuildWorkbook(header + `<row><c><v>1</v></row>`), "<c> is not closed"},
		"strings.xlsx":   {sourcetest.BuildWorkbook(header, `<si><t>a</si>`), "the workbook is damaged"},
		"string.xlsx":    {sourcetest.BuildWorkbook(header + `<row><c t="s"><v>2</v></c></row>`), "row 2 cannot be read"},
	} {
		t.Run(name, func(t *testing.T) { sourcetest.Stock.AssertError(t, sourcetest.NewInput(name, c.content), c.expected) })
	}
}

// FuzzWorkbook checks that any sheet XML gives records or a *source.Error.
func FuzzWorkbook(f *testing.F) {
	for _, seed := range []string{`<row r="2"><c r="A2" s="1"><v>45322.5</v></c><c t="s"><v>0</v></c></row>`, `<row><c s="9"><v>1e400</v></c></row>`, sourcetest.BuildTextRow(9, "&")} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, rows string) {
		_, err := sourcetest.Stock.ReadAll(sourcetest.NewInput("a.xlsx", sourcetest.BuildWorkbook(sourcetest.BuildTextRow(1, "id", "name", "qty")+rows)))
		if err != nil {
			sourcetest.AssertSourceError(t, err, "")
		}
	})
}

func TestTextIsDecodedAlikeInEveryCellKind(t *testing.T) {
	for stored, expected := range map[string]string{
		"a_x000D_b":               "a\rb",
		"_x00e9__x20AC_":          "é€",
		"_xD83D__xDE00_!":         "😀!",
		"&#xD83D;&#56832;":        "😀",
		"a_xD83D_b_xDE00_":        "a_xD83D_b_xDE00_",
		"_xD83D__x0041_":          "_xD83D_A",
		"_x005F_x0041_":           "_x0041_",
		"_x_x0041__x00G1__x004":   "_xA_x00G1__x004",
		"&lt;&amp;&#233;&#x41;":   "<&éA",
		"a\r\nb\rc&#13;":          "a\nb\nc\r",
		"a<![CDATA[&amp;<]]>&gt;": "a&amp;<>",
	} {
		row := `<row><c t="s"><v>2</v></c><c t="inlineStr"><is><t>` + stored + `</t></is></c><c t="str"><f>A1</f><v>` + stored + `</v></c></row>`
		content := sourcetest.BuildWorkbook(sourcetest.BuildTextRow(1, "id", "name", "qty")+row, "<si><t>"+stored+"</t></si>")
		sourcetest.Stock.AssertRecords(t, sourcetest.NewInput("a.xlsx", content), "2: "+expected+"|"+expected+"|"+expected)
	}
}

// rewriteMembers returns the archive with each member's content replaced by the result of rewrite.
func rewriteMembers(archive string, rewrite func(content string) string) source.Input {
	var members []string
	for _, member := range sourcetest.Must(zip.NewReader(strings.NewReader(archive), int64(len(archive)))).File {
		members = append(members, member.Name, rewrite(string(sourcetest.Must(io.ReadAll(sourcetest.Must(member.Open()))))))
	}
	return sourcetest.NewInput("a.xlsx", sourcetest.BuildZip(members...))
}

func TestXMLEncodings(t *testing.T) {
	content := sourcetest.BuildWorkbook(sourcetest.BuildTextRow(1, "id", "name")+`<row><c t="s"><v>2</v></c><c t="str"><v>£</v></c></row>`, "<si><t>é</t></si>")
	for encoding, byteOrderMark := range map[string]string{"UTF-8": "\uFEFF", "UTF-16LE": "\uFEFF", "UTF-16BE": "\uFEFF", "ISO-8859-1": ""} {
		sourcetest.Stock.AssertRecords(t, rewriteMembers(content, func(content string) string {
			content = byteOrderMark + `<?xml version="1.0" encoding="` + encoding + `"?>` + content
			return sourcetest.Must(sourcetest.Must(htmlindex.Get(encoding)).NewEncoder().String(content))
		}), "2: é|£|")
	}
}

func TestChecksumsAreVerified(t *testing.T) {
	rows := sourcetest.BuildTextRow(1, "id") + strings.Repeat(`<row><c t="s"><v>0</v></c></row>`, 10_000)
	content := sourcetest.BuildWorkbook(rows, strings.Repeat("<si><t>unused</t></si>", 10_000))
	for _, member := range sourcetest.Must(zip.NewReader(strings.NewReader(content), int64(len(content)))).File {
		if member.Name != "_rels/.rels" { // the only member that is not read
			checksum := string([]byte{byte(member.CRC32), byte(member.CRC32 >> 8), byte(member.CRC32 >> 16), byte(member.CRC32 >> 24)})
			sourcetest.Stock.AssertError(t, sourcetest.NewInput("a.xlsx", strings.ReplaceAll(content, checksum, "XXXX")), "checksum")
		}
	}
}

// The fixtures were saved by Excel. Only text cells are compared, since excelize does not format numbers as Read does.
func TestTextCellsMatchExcelize(t *testing.T) {
	for _, name := range []string{"blanks", "clippy", "datasets", "type-me"} {
		content := string(sourcetest.Must(os.ReadFile(testenv.Shared(t, "data/formats/xls/"+name+".xlsx"))))
		book := sourcetest.Must(excelize.OpenReader(strings.NewReader(content)))
		var expected, actual []string
		for _, sheet := range book.GetSheetList() {
			for _, record := range sourcetest.Must(sourcetest.Reader{Options: source.Options{Sheet: sheet}}.ReadAll(sourcetest.NewInput("a.xlsx", content))) {
				for i, cell := range record.Cells {
					reference := sourcetest.Must(excelize.CoordinatesToCellName(i+1, int(record.Line)))
					if sourcetest.Must(book.GetCellType(sheet, reference)) == excelize.CellTypeSharedString {
						expected, actual = append(expected, sourcetest.Must(book.GetCellValue(sheet, reference))), append(actual, cell)
					}
				}
			}
		}
		if len(actual) == 0 {
			t.Errorf("%s has no text cell", name)
		}
		sourcetest.AssertEqual(t, expected, actual)
	}
}

func TestCodesKeepTheZerosOfTheirMask(t *testing.T) {
	for _, c := range []struct {
		value            float64
		format, expected string
	}{
		{1234567890, `000\.000\.000\-00`, "012.345.678-90"},
		{191000, `00"."000"."000"/"0000"-"00`, "00.000.000/1910-00"},
		{501, `00000;-00000`, "00501"},
		{501, `[$-409]00000_ ;[Red]\(0\);0;@`, "00501"},
		{501, `[<=99999]00000;00000\-0000`, "00501"},
		{5011234, `[<=99999]00000;00000\-0000`, "00501-1234"},
		{612345678, `0#" "##" "##" "##" "##`, "06 12 34 56 78"},
		{7, `"Id-"000`, "Id-007"},
		{12345, `"Id-"000`, "Id-12345"},
		{-501, `00000;-00000`, "-501"},
		{5.5, `000`, "5.5"},
		{5, `00.00`, "5"},
		{5, `00%`, "5"},
		{5, `#,##0" kg"`, "5"},
	} {
		input := buildWithExcelize(func(book *excelize.File) {
			sourcetest.Check(book.SetSheetCol("Sheet1", "A1", &[]any{"code", c.value}))
			sourcetest.Check(book.SetCellStyle("Sheet1", "A2", "A2", sourcetest.Must(book.NewStyle(&excelize.Style{CustomNumFmt: &c.format}))))
		})
		sourcetest.Reader{Columns: []string{"code"}, DeclaredType: pipeline.Text}.AssertRecords(t, input, "2: "+c.expected)
	}
}

func TestPlaceholderResultsOfFormulas(t *testing.T) {
	const zero, five, constant = `<c><f>A1</f><v>0</v></c>`, `<c><f>A1</f><v>5</v></c>`, `<c><v>0</v></c>`
	const rejected = `! the formula under "qty" has no saved result; open the workbook in a spreadsheet and save it`
	for name, c := range map[string]struct {
		calculation string
		cells       []string
		expected    []string
	}{
		"never calculated":      {`fullCalcOnLoad="1"`, []string{zero, constant}, []string{"2" + rejected, "3: 5|0|0"}},
		"calculated":            {`calcId="1"`, []string{zero}, []string{"2: 5|0|0"}},
		"results in its column": {`fullCalcOnLoad="true"`, []string{zero, five}, []string{"2: 5|0|0", "3: 5|0|5"}},
		"array":                 {`fullCalcOnLoad="1"`, []string{`<c><f t="array" ref="C2:C3">A1</f><v>0</v></c>`, constant, constant}, []string{"2" + rejected, "3" + rejected, "4: 5|0|0"}},
	} {
		t.Run(name, func(t *testing.T) {
			rows := sourcetest.BuildTextRow(1, "id", "name", "qty")
			for _, cell := range c.cells {
				rows += "<row>" + five + constant + cell + "</row>"
			}
			sourcetest.Stock.AssertRecords(t, rewriteMembers(sourcetest.BuildWorkbook(rows), func(content string) string {
				return strings.Replace(content, "</sheets>", "</sheets><calcPr "+c.calculation+"/>", 1)
			}), c.expected...)
		})
	}
}

func TestSmallWorkbookWithHugeContentIsRefused(t *testing.T) {
	header := sourcetest.BuildTextRow(1, "id")
	insertAfter := func(tag, inserted string) source.Input {
		return rewriteMembers(sourcetest.BuildWorkbook(header), func(content string) string { return strings.Replace(content, tag, tag+inserted, 1) })
	}
	longRows := sourcetest.BuildWorkbook(header+strings.Repeat(`<row><c t="s"><v>2</v></c></row>`, 300), "<si><t>"+strings.Repeat("x", 1<<20)+"</t></si>")
	for expected, input := range map[string]source.Input{
		"over 1048576 cell styles":  insertAfter("<cellXfs>", strings.Repeat("<xf/>", 1<<20)),
		"is listed twice":           insertAfter("<sheets>", `<sheet name="Copy" id="r1"/>`),
		"expands to over 200 times": sourcetest.NewInput("a.xlsx", longRows),
	} {
		sourcetest.AssertSourceError(t, sourcetest.Stock.Discard(input), expected)
	}
}
