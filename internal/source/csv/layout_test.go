package csv_test

import (
	"strings"
	"testing"

	"github.com/waybill-etl/waybill/internal/source"
	"github.com/waybill-etl/waybill/internal/source/formats"
	"github.com/waybill-etl/waybill/internal/source/sourcetest"
)

func TestRecordsUnderOptions(t *testing.T) {
	const unclosed = "! a quote is opened but not closed"
	escaped, commented := source.Options{Escape: `\`}, source.Options{CommentPrefix: "#"}
	for name, c := range map[string]struct {
		options  source.Options
		content  string
		expected []string
	}{
		"trailing cells omitted": {content: "id,name,qty\n1,a,5\n2,b\n3,c\n4\n5,e", expected: []string{"2: 1|a|5", "3: 2|b|", "4: 3|c|", "5! the row has 1 cell, but the header has 3", "6: 5|e|"}},
		"... in two columns":     {content: "id,name\n1\n2\n3,c\n", expected: []string{"2: 1|", "3: 2|", "4: 3|c"}},
		"a lone short row":       {content: "id,name,qty\n1,a,5\n2,b\n", expected: []string{"2: 1|a|5", "3! the row has 2 cells, but the header has 3"}},
		"formula wrappers":       {content: "=\"id\",name\n=\"007\",=\"\"\n\"=\"\"08\"\"\",=\"a\"&\"b\"\n", expected: []string{"2: 007|", `3: 08|="a"&"b"`}},
		"stray quotes":           {content: "id,name,qty\nk1,\"Big,x\nk2,Small,x\nk3,2\",y\n", expected: []string{"2" + unclosed, "3: k2|Small|x", `4: k3|2"|y`}},
		"... in adjacent rows":   {content: "id,name\n1,\"Big\n2,6\"\n", expected: []string{"2" + unclosed, `3: 2|6"`}},
		"prose with a comma":     {content: "id,name\n1,\"Dear Sir\nThanks, Ann\"\n", expected: []string{"2: 1|Dear Sir\nThanks, Ann"}},
		"undeclared escapes":     {content: "id,name\n1,\"a \\\"b\\\" c\"\n", expected: []string{`2! a quote is escaped with a backslash; set the layout's escape_char to '\'`}},
		"escapes": {escaped, "id,name\n1,\"a \\\"b\\\",\nc\"\n2,x\\,y\n3,C:\\temp\\\\\n4,\"\\\\\"\n5,\"\"\"\"\n6,\"a\\\"\n7,b\n",
			[]string{"2: 1|a \"b\",\nc", "4: 2|x,y", `5: 3|C:\temp\`, `6: 4|\`, `7: 5|"`, "8" + unclosed, "9: 7|b"}},
		"comments":            {commented, "# id,name,\"x\nid,name\n# \"open\n1,#4\n2,\"a\n# b\"\n#", []string{"4: 1|#4", "5: 2|a\n# b"}},
		"a commented header":  {source.Options{CommentPrefix: "#", HeaderLine: 2}, "# x\n#id,name\n1,a\n", []string{"3: 1|a"}},
		"header line":         {source.Options{HeaderLine: 3}, "a,b,c\n\"\nid;name\n1;a\n", []string{"4: 1|a"}},
		"no header":           {source.Options{HasNoHeader: true}, "\uFEFF1;a;1,5\n2;b;7\n", []string{"1: 1|a|1,5", "2: 2|b|7"}},
		"... with bad quotes": {source.Options{HasNoHeader: true, HeaderLine: 2}, "Title\n1,\"a\" b\n2,c\n", []string{"2! text follows a closing quote; a quote inside a quoted cell must be doubled", "3: 2|c"}},
	} {
		t.Run(name, func(t *testing.T) {
			for _, partBytes := range []int64{0, 1, 7} {
				sourcetest.Reader{Options: c.options, PartBytes: partBytes}.AssertRecords(t, sourcetest.NewInput("a.csv", c.content), c.expected...)
			}
		})
	}
}

func TestShortRowsAreJudgedByTheWholeFile(t *testing.T) {
	for shortCount, expected := range map[int]int{2: 2, 29: 29, 40: 0} {
		input := sourcetest.NewInput("a.csv", "id,name,qty\n"+strings.Repeat("1,a,5\n", 300)+strings.Repeat("2,b\n", shortCount))
		malformedCount := 0
		for _, record := range sourcetest.Must(sourcetest.Reader{PartBytes: 100}.ReadAll(input)) {
			if record.Malformed != "" {
				malformedCount++
			}
		}
		if malformedCount != expected {
			t.Errorf("%d of %d short rows are malformed, expected %d", malformedCount, shortCount, expected)
		}
	}
}

func TestRowsWithAnotherSeparatorAreNotPadded(t *testing.T) {
	const cause = "! the row has 1 cell, but the header has 2"
	sourcetest.Reader{Columns: []string{"id", "name"}}.AssertRecords(t, sourcetest.NewInput("a.csv", "id,name\n1;a\n2;b\n"), "2"+cause, "3"+cause)
}

func TestHeaderOfSeveralRows(t *testing.T) {
	input := sourcetest.NewInput("a.csv", "Stock\n\nSKU,Price,,Theft,,,Note\nSKU,Gross,Net,,Rate,,\nA,1,2,3,4,,x\n")
	shape := sourcetest.Must(formats.Inspect(t.Context(), input, source.Options{HeaderRows: 2}, sourcetest.NewScorer("SKU", "Price Net")))
	sourcetest.AssertEqual(t, []string{"SKU", "Price Gross", "Price Net", "Theft", "Theft Rate", "", "Note"}, shape.Header)
	sourcetest.AssertEqual(t, []source.Row{{Line: 1, Cells: []string{"Stock"}}}, shape.Titles)
	sourcetest.AssertEqual(t, []int64{3, 5}, []int64{shape.HeaderLine, shape.Body.Line})
}

func TestLastRecordsAreNeverSkipped(t *testing.T) {
	const rowCount = 100_000
	for name, suffix := range map[string]string{"at the end": "", "above blank rows": strings.Repeat(",,\r\n", 200_000)} {
		input := sourcetest.NewInput("a.csv", "id,name,qty\r\n"+strings.Repeat("1,nut,5\r\n", rowCount)+suffix)
		shape := sourcetest.Must(formats.Inspect(t.Context(), input, source.Options{}, nil))
		selection := sourcetest.SelectAll(shape)
		selection.IncludesNonData, selection.Skip = true, func([]byte, int64) bool { return true }
		var lines []int64
		sourcetest.Check(formats.Read(t.Context(), input, shape, shape.Body, selection, func(record *source.Record) error {
			lines = append(lines, record.Line)
			return nil
		}))
		if len(lines) < 40 || len(lines) > 100 || lines[len(lines)-1] != rowCount+1 {
			t.Errorf("%s: the records that are not skipped are %d", name, lines[:min(len(lines), 100)])
		}
	}
}

// FuzzEscapedFile checks that part boundaries change no record of a file with escapes and comments.
func FuzzEscapedFile(f *testing.F) {
	for _, seed := range []string{"1,\"a\\\"\n\",5\n#\"\n2,b\\,c,6\n", "1,a\n2,b\n\\", "1,\"a\\\\\" ,\\\"\r\n"} {
		f.Add(seed, uint8(3))
	}
	f.Fuzz(func(t *testing.T, rows string, partBytes uint8) {
		file := sourcetest.NewInput("a.csv", "id,name,qty\n"+rows)
		reader := sourcetest.Reader{Columns: sourcetest.Stock.Columns, Options: source.Options{Escape: `\`, CommentPrefix: "#"}}
		whole, err := reader.ReadAll(file)
		reader.PartBytes = int64(partBytes) + 1
		inParts, partsErr := reader.ReadAll(file)
		if (err == nil) != (partsErr == nil) {
			t.Fatalf("whole: %v, in parts: %v", err, partsErr)
		} else if err == nil {
			sourcetest.AssertEqual(t, whole, inParts)
		}
	})
}
