package fixed_test

import (
	"strings"
	"testing"

	"github.com/waybill-etl/waybill/internal/source"
	"github.com/waybill-etl/waybill/internal/source/sourcetest"
)

var fields = []source.Field{{Name: "part", First: 1, Last: 2}, {Name: "name", First: 3, Last: 6}, {Name: "qty", First: 7, Last: 9}}

func TestRecords(t *testing.T) {
	for name, c := range map[string]struct {
		options  source.Options
		content  string
		expected []string
	}{
		"separators and quotes are text": {source.Options{HasNoHeader: true}, "P1\"a,b005filler\r\n\r\nP2nut 007", []string{`1: P1|"a,b|005`, "3: P2|nut |007"}},
		"trimmed lines":                  {source.Options{HasNoHeader: true}, "P1bolt005\nP2nu\nP3", []string{"1: P1|bolt|005", "2: P2|nu|", "3: P3||"}},
		"positions count characters":     {source.Options{HasNoHeader: true}, "\uFEFFP1Größ005\nP2日本\n", []string{"1: P1|Größ|005", "2: P2|日本|"}},
		"... in any encoding":            {source.Options{HasNoHeader: true, Encoding: "windows-1252"}, "P1Gr\xf6\xdf005\n", []string{"1: P1|Größ|005"}},
		"header rows and comments":       {source.Options{HeaderLine: 2, HeaderRows: 2, CommentPrefix: "*"}, "Title\nNoNameQty\n---------\n* note\nP1bolt005\n", []string{"5: P1|bolt|005"}},
	} {
		t.Run(name, func(t *testing.T) {
			c.options.Fields = fields
			for _, partBytes := range []int64{0, 3} {
				sourcetest.Reader{Options: c.options, PartBytes: partBytes}.AssertRecords(t, sourcetest.NewInput("a.txt", c.content), c.expected...)
			}
		})
	}
}

func TestInvalidFileErrors(t *testing.T) {
	reader := sourcetest.Reader{Options: source.Options{Fields: fields, HasNoHeader: true}}
	for expected, content := range map[string]string{
		"line 3: the file ends in the middle of a row": "P1bolt005\nP2nüt 007\nP3pin 01",
		"line 2: the text is not valid utf-8":          "P1bolt005\nP2n\xfct 007\n",
		"line 1: the row is longer than 16 MB":         strings.Repeat("x", source.MaxRecordBytes+1),
		"looks like .gz":                               sourcetest.BuildGzip("P1"),
	} {
		reader.AssertError(t, sourcetest.NewInput("a.txt", content), expected)
	}
}

// FuzzFixedWidthFile checks that fields which cover a line lose none of it, and that part boundaries change no record.
func FuzzFixedWidthFile(f *testing.F) {
	for _, seed := range []string{"P1bolt005\nP2é\r\n\nP3", "\uFEFF日本語\xff", " \t\x1a"} {
		f.Add(seed, uint8(2), uint8(3))
	}
	f.Fuzz(func(t *testing.T, content string, width, partBytes uint8) {
		last := int(width) + 1
		reader := sourcetest.Reader{Options: source.Options{HasNoHeader: true,
			Fields: []source.Field{{Name: "a", First: 1, Last: last}, {Name: "b", First: last + 1, Last: source.MaxRecordBytes}}}}
		file := sourcetest.NewInput("a.txt", content+"\n")
		whole, err := reader.ReadAll(file)
		reader.PartBytes = int64(partBytes) + 1
		inParts, partsErr := reader.ReadAll(file)
		if (err == nil) != (partsErr == nil) {
			t.Fatalf("whole: %v, in parts: %v", err, partsErr)
		} else if err != nil {
			return
		}
		sourcetest.AssertEqual(t, whole, inParts)
		for _, record := range whole {
			sourcetest.AssertEqual(t, record.Raw, strings.Join(record.Cells, ""))
		}
	})
}
