package sourcetest

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zip"
	"github.com/parquet-go/parquet-go"
)

// BuildGzip compresses content.
func BuildGzip(content string) string {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	Must(w.Write([]byte(content)))
	Check(w.Close())
	return b.String()
}

// BuildZip returns an archive. members alternates names and contents.
func BuildZip(members ...string) string {
	var b bytes.Buffer
	w := zip.NewWriter(&b)
	for pair := range slices.Chunk(members, 2) {
		Must(Must(w.Create(pair[0])).Write([]byte(pair[1])))
	}
	Check(w.Close())
	return b.String()
}

// BuildZipWithHeader is BuildZip with one more member, a stored CSV file of 20 bytes whose header may be false.
func BuildZipWithHeader(header zip.FileHeader, members ...string) string {
	var b bytes.Buffer
	w, others := zip.NewWriter(&b), BuildZip(members...)
	for _, member := range Must(zip.NewReader(strings.NewReader(others), int64(len(others)))).File {
		Check(w.Copy(member))
	}
	const content = "id,name,qty\n1,nut,5\n"
	header.CompressedSize64 = uint64(len(content))
	Must(Must(w.CreateRaw(&header)).Write([]byte(content)))
	Check(w.Close())
	return b.String()
}

// BuildParquet returns a Parquet file of rows.
func BuildParquet[Row any](rows []Row, options ...parquet.WriterOption) string {
	var b bytes.Buffer
	Check(parquet.Write(&b, rows, options...))
	return b.String()
}

// BuildWorkbook returns a workbook whose sheet "Data" has the XML rows. Style 1 is
// a date. The shared strings are "nut", "" and the <si> elements in sharedStrings.
func BuildWorkbook(rows string, sharedStrings ...string) string {
	const main, office = `xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"`, "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
	buildRelationships := func(kind, target string) string {
		return `<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">` +
			`<Relationship Id="r1" Type="` + office + "/" + kind + `" Target="` + target + `"/></Relationships>`
	}
	return BuildZip(
		"_rels/.rels", buildRelationships("officeDocument", "xl/workbook.xml"),
		"xl/_rels/workbook.xml.rels", buildRelationships("worksheet", "worksheets/sheet1.xml"),
		"xl/workbook.xml", `<workbook `+main+` xmlns:r="`+office+`"><sheets><sheet name="Data" sheetId="1" r:id="r1"/></sheets></workbook>`,
		"xl/styles.xml", `<styleSheet `+main+`><cellXfs><xf numFmtId="0"/><xf numFmtId="14"/></cellXfs></styleSheet>`,
		"xl/sharedStrings.xml", `<sst `+main+`><si><t>nut</t></si><si><t/></si>`+strings.Join(sharedStrings, "")+`</sst>`,
		"xl/worksheets/sheet1.xml", `<worksheet `+main+`><sheetData>`+rows+`</sheetData></worksheet>`)
}

// BuildTextRow returns the XML of a row of inline strings.
func BuildTextRow(number int, cells ...string) string {
	var row strings.Builder
	fmt.Fprintf(&row, `<row r="%d">`, number)
	for _, cell := range cells {
		row.WriteString(`<c t="inlineStr"><is><t>` + cell + `</t></is></c>`)
	}
	return row.String() + "</row>"
}
