package spreadsheetml_test

import (
	"testing"

	"github.com/waybill-etl/waybill/internal/source/sourcetest"
)

const header = `<Row><Cell><Data ss:Type="String">id</Data></Cell><Cell><Data ss:Type="String">name</Data></Cell><Cell><Data ss:Type="String">qty</Data></Cell></Row>`

func buildCell(attributes, dataType, value string) string {
	return `<Cell ` + attributes + `><Data ss:Type="` + dataType + `">` + value + `</Data></Cell>`
}

// buildWorkbook returns a workbook with a hidden sheet, and a visible one whose second column has the style "code".
func buildWorkbook(rows string) string {
	return `<?xml version="1.0"?><?mso-application progid="Excel.Sheet"?>
<Workbook xmlns="urn:schemas-microsoft-com:office:spreadsheet" xmlns:ss="urn:schemas-microsoft-com:office:spreadsheet">
<Styles><Style ss:ID="code"><NumberFormat ss:Format="00000"/></Style><Style ss:ID="bold" ss:Parent="code"/>
<Style ss:ID="fixed"><NumberFormat ss:Format="Fixed"/></Style><Style ss:ID="day"><NumberFormat ss:Format="Short Date"/></Style></Styles>
<Worksheet ss:Name="Old"><Table>` + header + header + `</Table><WorksheetOptions><Visible>SheetHidden</Visible></WorksheetOptions></Worksheet>
<Worksheet ss:Name="Data"><Table><Column ss:Index="2" ss:StyleID="code"/>` + header + rows + `</Table></Worksheet></Workbook>`
}

var rowCases = map[string]struct{ cells, expected string }{
	"types":   {buildCell("", "Number", "0.30000000000000004") + buildCell("", "String", "<B>a</B> &amp;&#10;b") + buildCell("", "Boolean", "1"), "2: 0.3|a &\nb|true"},
	"dates":   {buildCell("", "DateTime", "2024-01-31T00:00:00.000") + buildCell("", "DateTime", "2024-01-31T08:26:00.500") + buildCell("", "DateTime", "1899-12-31T06:00:00.000"), "2: 2024-01-31|2024-01-31T08:26:00.500|06:00:00"},
	"masks":   {buildCell(`ss:StyleID="bold"`, "Number", "501") + buildCell("", "Number", "7") + buildCell("", "Number", "7"), "2: 00501|00007|7"},
	"named":   {buildCell(`ss:StyleID="day"`, "Number", "45322") + buildCell(`ss:StyleID="fixed"`, "Number", "7"), "2: 2024-01-31|7|"},
	"index":   {`<Cell/>` + buildCell(`ss:Index="3"`, "Error", "#N/A"), "2: ||#N/A"},
	"merged":  {buildCell(`ss:MergeAcross="1"`, "Number", "1") + buildCell("", "Number", "5"), "2: 1||5"},
	"comment": {`<Cell><Data ss:Type="Number">1</Data><Comment><ss:Data>note</ss:Data></Comment></Cell><Cell><Comment><Data>note</Data></Comment></Cell>`, "2: 1||"},
	"formula": {buildCell(`ss:Formula="=1"`, "Number", "1") + buildCell(`ss:Formula="=A1"`, "String", "") + `<Cell ss:Formula="=A1"/>`, `2! the formula under "qty" has no saved result; open the workbook in a spreadsheet and save it`},
}

func TestCells(t *testing.T) {
	for name, c := range rowCases {
		t.Run(name, func(t *testing.T) {
			sourcetest.Stock.AssertRecords(t, sourcetest.NewInput("a.xls", buildWorkbook("<Row>"+c.cells+"</Row>")), c.expected)
		})
	}
}

func TestRowNumbersUnderEachExtension(t *testing.T) {
	one := buildCell("", "Number", "1")
	for _, name := range []string{"a.xls", "a.xml"} {
		sourcetest.Stock.AssertRecords(t, sourcetest.NewInput(name, buildWorkbook(`<Row ss:Span="1"/><Row>`+one+`</Row><Row ss:Index="9">`+one+`</Row>`)), "4: 1||", "9: 1||")
	}
}

func TestInvalidFileErrors(t *testing.T) {
	whole := buildWorkbook("")
	for content, expected := range map[string]string{
		whole[:len(whole)-len("</Workbook>")]:                                            "cut short",
		buildWorkbook(`<Row ss:Index="1"/>`):                                             `Index is "1", and must be a number from 2`,
		buildWorkbook("<Row>" + buildCell("", "String", "&") + "</Row>"):                 "an ampersand is not escaped",
		buildWorkbook("<Row>" + buildCell(`ss:Index="99999"`, "Number", "1") + "</Row>"): "over 16384 columns",
	} {
		sourcetest.Stock.AssertError(t, sourcetest.NewInput("a.xls", content), expected)
	}
}

func FuzzXMLSpreadsheet(f *testing.F) {
	for _, c := range rowCases {
		f.Add(buildWorkbook("<Row>" + c.cells + "</Row>"))
	}
	sourcetest.FuzzFile(f, "a.xls")
}
