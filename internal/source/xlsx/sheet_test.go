package xlsx

import (
	"bytes"
	"encoding/xml"
	"errors"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"github.com/waybill-etl/waybill/internal/source"
	"github.com/waybill-etl/waybill/internal/source/workbook"
	"github.com/waybill-etl/waybill/internal/source/xmltoken"
)

// decodedCell is a cell with a value or a formula.
type decodedCell struct {
	Kind       cellKind
	Style      int
	HasFormula bool
	Value      string
}

// FuzzSheetReader compares the cells of a row with those from encoding/xml, on the inputs that both accept.
func FuzzSheetReader(f *testing.F) {
	for _, seed := range []string{
		`<c r="B1" s="2" t="str"><v>a &gt; b&#10;_x0041_</v></c><c t='b'><v>1</v></c>`, "<c t=\"e\"><v>a\r\nb</v></c>",
		`<c s = "1"><f>A1</f></c><!-- <c> --><c><v><![CDATA[<c>]]>1<!-- -->2</v></c>`, `<c r="`, `<c><f a=">"/><?x <c> ?></c>`,
		`<c t="inlineStr"><is><r><rPr><b/></rPr><t>a</t></r><r><t> é</t></r><rPh><t>b</t></rPh></is></c>`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, cells string) {
		row := "<row>" + cells + "</row>"
		sheet := sheetReader{tokens: xmltoken.New(strings.NewReader("<sheetData>" + row + "</sheetData>")), book: &book{}}
		err := sheet.readRow(&workbook.Row{})
		if _, isInvalid := errors.AsType[*source.Error](err); isInvalid {
			return
		} else if source.IgnoreEOF(err) != nil {
			t.Fatal(err)
		}
		expected, ok := decodeWithEncodingXML(row)
		if !ok {
			return
		}
		var actual []decodedCell
		for _, cell := range sheet.cells {
			if value := string(sheet.values[cell.start:cell.end]); value != "" || cell.hasFormula {
				actual = append(actual, decodedCell{cell.kind, cell.style, cell.hasFormula, value})
			}
		}
		if diff := cmp.Diff(expected, actual); diff != "" {
			t.Errorf("(-expected +actual):\n%s", diff)
		}
	})
}

// decodeWithEncodingXML returns ok only for one well-formed row whose cells follow the schema.
func decodeWithEncodingXML(row string) (cells []decodedCell, ok bool) {
	type richText struct {
		Text []string `xml:"t"`
		Runs []struct {
			Text []string `xml:"t"`
			Runs []string `xml:"r"`
		} `xml:"r"`
	}
	var document struct {
		Cells []struct {
			Kind     string     `xml:"t,attr"`
			Style    int        `xml:"s,attr"`
			Values   []string   `xml:"v"`
			Formulas []string   `xml:"f"`
			Inline   []richText `xml:"is"`
		} `xml:"c"`
	}
	// The two parsers differ on namespace prefixes of attributes, on references in attributes, on declarations and on surrogates.
	decoder := xml.NewDecoder(strings.NewReader(row))
	if decoder.Decode(&document) != nil || decoder.InputOffset() != int64(len(row)) || unsupportedSyntax.MatchString(row) {
		return nil, false
	}
	for _, cell := range document.Cells {
		kind, texts := parseCellKind([]byte(cell.Kind)), cell.Values
		if len(cell.Values)+len(cell.Inline) > 1 || len(cell.Inline) == 1 && kind != inlineStringCell {
			return nil, false
		}
		for _, inline := range cell.Inline {
			texts = inline.Text
			for _, run := range inline.Runs {
				if texts = append(texts, run.Text...); len(inline.Text) > 0 || len(run.Runs) > 0 {
					return nil, false
				}
			}
		}
		value := []byte(strings.Join(texts, ""))
		if bytes.ContainsRune(value, utf8.RuneError) {
			return nil, false
		}
		if kind == textCell || kind == inlineStringCell {
			value = decodeEscapes(value, 0)
		}
		if len(value) > 0 || len(cell.Formulas) > 0 {
			cells = append(cells, decodedCell{kind, cell.Style, len(cell.Formulas) > 0, string(value)})
		}
	}
	return cells, true
}

var unsupportedSyntax = regexp.MustCompile(`:[st]\s*=|=\s*("[^"]*|'[^']*)&|<![^-\[]`)
