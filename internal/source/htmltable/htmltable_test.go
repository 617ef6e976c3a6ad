package htmltable_test

import (
	"strings"
	"testing"

	"github.com/waybill-etl/waybill/internal/source"
	"github.com/waybill-etl/waybill/internal/source/sourcetest"
)

const header, nut = "<tr><th>id</th><th>name</th><th>qty</th></tr>", "<tr><td>1</td><td>nut</td><td>5</td></tr>"

func buildTable(rows ...string) string { return "<table>" + strings.Join(rows, "") + "</table>" }

var pageCases = map[string]struct {
	content  string
	expected []string
}{
	"text":           {buildTable(header, "<tr><td>007&nbsp;</td><td>\n a <b>&amp;</b>\n b <br> c<script>x</script></td><td>&nbsp;</td></tr>"), []string{"2: 007|a & b\nc|"}},
	"unclosed tags":  {"\uFEFF\n<HTML><TABLE>" + header + "<TR><TD>1<TD/><TD>5<TR><TD>2</BODY>", []string{"2: 1||5", "3: 2||"}},
	"spans":          {buildTable(header, "<tr><td rowspan=2>1<td colspan=2>nut", "<tr><td>bolt<td>6", "<tr><td colspan=2>3<td>7"), []string{"2: 1|nut|", "3: |bolt|6", "4: 3||7"}},
	"layout table":   {buildTable("<tr><td>Stock</td></tr><tr><td>", buildTable(header, nut), "</td></tr><tr><td>Page 1</td></tr>"), []string{"3: 1|nut|5"}},
	"table in cell":  {buildTable(header, "<tr><td>1</td><td>", buildTable("<tr><td>a</td><td>b</td></tr>"), "</td><td>5</td></tr>"), []string{"2: 1|a b|5"}},
	"separate body":  {buildTable(header) + buildTable(nut) + buildTable("<tr><td>Printed<td>by<td>Ann"), []string{"2: 1|nut|5"}},
	"table per page": {buildTable(header, nut) + buildTable(header, nut), []string{"2: 1|nut|5", "3: id|name|qty", "4: 1|nut|5"}},
	"charset":        {`<meta http-equiv=Content-Type content="text/html; charset=windows-1252">` + buildTable(header, "<td>1<td>caf\xE9"), []string{"2: 1|café|"}},
}

func TestRows(t *testing.T) {
	for name, c := range pageCases {
		t.Run(name, func(t *testing.T) {
			sourcetest.Stock.AssertRecords(t, sourcetest.NewInput("a.xls", c.content), c.expected...)
		})
	}
}

func TestEncodingOption(t *testing.T) {
	input := sourcetest.NewInput("a.xls", buildTable(header, "<td>1<td>caf\xE9"))
	sourcetest.Stock.AssertError(t, input, "line 2: the text is not valid utf-8")
	sourcetest.Reader{Options: source.Options{Encoding: "windows-1252"}}.AssertRecords(t, input, "2: 1|café|")
}

func TestInvalidFileErrors(t *testing.T) {
	for content, expected := range map[string]string{
		"<table>" + header + nut:              "the HTML table was cut short",
		"<html><p>Please log in</p></html>":   "without a table",
		"<table></table>":                     "the file is empty",
		strings.Repeat("<table><td>", 30_000): "nested over 16 deep",
		buildTable("<td colspan=99999>a<td>"): "over 16384 columns",
		"MIME-Version: 1.0\n":                 "MHTML",
	} {
		sourcetest.Stock.AssertError(t, sourcetest.NewInput("a.xls", content), expected)
	}
}

func FuzzHTMLTable(f *testing.F) {
	for _, c := range pageCases {
		f.Add(c.content)
	}
	sourcetest.FuzzFile(f, "a.xls")
}
