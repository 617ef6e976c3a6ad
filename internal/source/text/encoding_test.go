package text_test

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding/htmlindex"

	"github.com/waybill-etl/waybill/internal/source"
	"github.com/waybill-etl/waybill/internal/source/sourcetest"
	"github.com/waybill-etl/waybill/internal/source/text"
)

func encodeText(name, content string) string {
	return sourcetest.Must(sourcetest.Must(htmlindex.Get(name)).NewEncoder().String(content))
}

func TestEncodings(t *testing.T) {
	const table = "id\tname\tqty\r\n1\tcafé €\t5\r\n"
	for name, c := range map[string]struct{ content, flag string }{
		"UTF-8":                    {table, ""},
		"UTF-16LE by its BOM":      {encodeText("utf-16le", "\uFEFF"+table), ""},
		"UTF-16BE by its BOM":      {encodeText("utf-16be", "\uFEFF"+table), ""},
		"UTF-16LE by the flag":     {encodeText("utf-16le", table), "UTF-16LE"},
		"Windows-1252 by the flag": {encodeText("windows-1252", table), "cp1252"},
		"Latin-9 by the flag":      {encodeText("iso-8859-15", table), "iso-8859-15"},
		"a BOM overrides the flag": {"\uFEFF" + table, "windows-1252"},
	} {
		t.Run(name, func(t *testing.T) {
			r := sourcetest.Reader{Options: source.Options{Encoding: c.flag}, Columns: sourcetest.Stock.Columns, PartBytes: 1}
			r.AssertRecords(t, sourcetest.NewInput("a.txt", c.content), "2: 1|café €|5")
			r.AssertRecords(t, sourcetest.NewInput("a.txt.gz", sourcetest.BuildGzip(c.content)), "2: 1|café €|5")
		})
	}
}

func TestEncodingErrorNamesTheLineAndTheFlag(t *testing.T) {
	const header, advice = "id,name,qty\n", ": the text is not valid utf-8; set its layout's encoding, or pass it as in --encoding windows-1252"
	for name, c := range map[string]struct{ content, flag, expected string }{
		"in the header":         {"id,name,qty,caf\xE9\n1,a,5,x\n", "", "line 1" + advice},
		"in a row":              {header + "1,a,5\n2,\xA3,7\n", "", "line 3" + advice},
		"in a second line":      {header + "1,\"a\n\xA3\",5\n", "", "line 3" + advice},
		"as the last byte":      {header + "1,a,caf\xE9", "", "line 2" + advice},
		"past the first buffer": {header + strings.Repeat("1,é,5\n", 100_000) + "2,\xA3,7\n", "", "line 100002" + advice},
		"UTF-16 without a BOM":  {encodeText("utf-16le", header+"1,a,5\n"), "", "pass --encoding utf-16le"},
		"half a surrogate pair": {encodeText("utf-16le", "\uFEFF"+header+"1,a,") + "\x00\xD8\n\x00", "", "line 2: the text is not valid utf-16le"},
		"not Shift JIS":         {header + "1,\x81 ,5\n", "shift_jis", "line 2: the text is not valid shift_jis"},
	} {
		t.Run(name, func(t *testing.T) {
			for _, partBytes := range []int64{0, 100_000} {
				r := sourcetest.Reader{Options: source.Options{Encoding: c.flag}, Columns: sourcetest.Stock.Columns, PartBytes: partBytes}
				r.AssertError(t, sourcetest.NewInput("a.csv", c.content), c.expected)
			}
		})
	}
}

func TestCheckEncoding(t *testing.T) {
	for name, known := range map[string]bool{"": true, "latin1": true, "UTF8": true, "ansi": false, "iso-2022-kr": false} {
		if err := text.CheckEncoding(name); (err == nil) != known {
			t.Errorf("%q: %v", name, err)
		}
	}
}
