package csv

import (
	stdcsv "encoding/csv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/waybill-etl/waybill/internal/source"
	"github.com/waybill-etl/waybill/internal/source/text"
)

// FuzzScanner compares the scanner with encoding/csv on the inputs that the latter accepts.
func FuzzScanner(f *testing.F) {
	for _, seed := range []string{"a,b\n1,2\n", "\"a\nb\",\"\"\"\"\r\n,\n", "a,\"b\n", "12\" x,y", "\"a\"b,c\rd", "0123456,8,abcdefg,\n\n\"\""} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, content string) {
		// encoding/csv drops the CR of a CRLF inside quotes, and ends no line at a lone CR.
		lineBreaks := strings.NewReplacer("\r\n", "\n", "\r", "\n")
		var actual [][]string
		var lines []int64
		hasQuoteError := false
		s := scanner{Window: text.NewWindow([]byte(content)), separator: ','}
		for s.scanRecord() == nil {
			if len(s.raw) == 0 {
				continue
			}
			var cells []string
			for i := range s.cells {
				cells = append(cells, lineBreaks.Replace(string(s.getCell(i))))
			}
			actual, lines, hasQuoteError = append(actual, cells), append(lines, s.firstLine), hasQuoteError || s.quoteError != noQuoteError
		}
		reader := stdcsv.NewReader(strings.NewReader(lineBreaks.Replace(content)))
		reader.FieldsPerRecord = -1
		var expected [][]string
		var expectedLines []int64
		for {
			cells, err := reader.Read()
			if source.IgnoreEOF(err) != nil || len(cells) > source.MaxColumns {
				return
			} else if err != nil {
				break
			}
			line, _ := reader.FieldPos(0)
			expected, expectedLines = append(expected, cells), append(expectedLines, int64(line))
		}
		if diff := cmp.Diff(expected, actual) + cmp.Diff(expectedLines, lines); diff != "" || hasQuoteError {
			t.Fatalf("hasQuoteError is %v (-expected +actual):\n%s", hasQuoteError, diff)
		}
	})
}
