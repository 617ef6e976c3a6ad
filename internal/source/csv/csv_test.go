package csv_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/waybill-etl/waybill/internal/source"
	"github.com/waybill-etl/waybill/internal/source/csv"
	"github.com/waybill-etl/waybill/internal/source/formats"
	"github.com/waybill-etl/waybill/internal/source/sourcetest"
	"github.com/waybill-etl/waybill/internal/source/text"
	"github.com/waybill-etl/waybill/internal/testenv"
)

func TestWidthIsTheMostCommonCellCount(t *testing.T) {
	content := "id,name,qty\n" + strings.Repeat("1,a,5\n", 40) + strings.Repeat("1,a,5,\n", 60)
	if shape := sourcetest.Must(formats.Inspect(t.Context(), sourcetest.NewInput("a.csv", content), source.Options{}, sourcetest.NewScorer("id"))); shape.Width != 4 {
		t.Errorf("the width is %d, expected 4", shape.Width)
	}
}

func TestEveryDialectGivesTheSameCells(t *testing.T) {
	for name, content := range map[string]string{
		"comma":                "id,name,qty\n1,nut,5\n2,bolt,7\n",
		"semicolon":            "id;name;qty\n1;nut;5\n2;bolt;7\n",
		"tab":                  "id\tname\tqty\n1\tnut\t5\n2\tbolt\t7\n",
		"pipe":                 "id|name|qty\n1|nut|5\n2|bolt|7\n",
		"sep line":             "sep=^\r\nid^name^qty\r\n1^nut^5\r\n2^bolt^7\r\n",
		"quoted sep line":      "\uFEFF\"sep=;\"\nid;name;qty\n1;nut;5\n2;bolt;7\n",
		"BOM before a quote":   "\uFEFF\"id\",name,qty\n1,nut,5\n2,bolt,7\n",
		"CRLF":                 "id,name,qty\r\n1,nut,5\r\n2,bolt,7\r\n",
		"CR":                   "id,name,qty\r1,nut,5\r2,bolt,7\r",
		"mixed line ends":      "id,name,qty\r1,nut,5\r\r\n2,bolt,7\n",
		"no final newline":     "id,name,qty\n1,nut,5\n2,bolt,7",
		"Ctrl-Z":               "id,name,qty\r\n1,nut,5\r\n2,bolt,7\r\n\x1A",
		"all quoted":           "\"id\",\"name\",\"qty\"\n\"1\",\"nut\",\"5\"\n\"2\",\"bolt\",\"7\"",
		"spaces":               "id, name, \"qty\"\n1, \"nut\" , 5\n2, bolt, \"7\"\n",
		"title":                "Stock report\n\nid,name,qty\n1,nut,5\n2,bolt,7\n",
		"padded title":         "Stock report,,\nExported:,2024-01-31,\n,,\nid,name,qty\n1,nut,5\n2,bolt,7\n",
		"title with commas":    "Stock, by name, for Leeds\nid;name;qty\n1;nut;5\n2;bolt;7\n",
		"title with a quote":   "\"Stock report\nid,name,qty\n1,nut,5\n2,bolt,7\n",
		"empty rows":           "\n\nid,name,qty\n\n1,nut,5\n  \n2,bolt,7\n\n\n",
		"bare separators":      "id,name,qty\n,,\n1,nut,5\n\"\",\"\",\"\"\n,,,,,\n2,bolt,7\n,",
		"empty last column":    "id,name,qty,\n1,nut,5,\n2,bolt,7,\n",
		"... in the header":    "id,name,qty,,\n1,nut,5\n2,bolt,7",
		"... in the rows":      "id,name,qty\n1,nut,5,\n2,bolt,7,\n",
		"unnamed first column": ",id,name,qty\n0,1,nut,5\n1,2,bolt,7\n",
		"other order":          "qty;note;name;id\n5;a,b,c,d,e;nut;1\n7;f,g,h,i,j;bolt;2\n",
	} {
		t.Run(name, func(t *testing.T) {
			input := sourcetest.NewInput("stock.csv", content)
			records := sourcetest.Must(sourcetest.Stock.ReadAll(input))
			var actual []string
			for _, r := range records {
				actual = append(actual, strings.ReplaceAll(strings.Join(r.Cells, "|"), " ", "")+r.Malformed)
			}
			sourcetest.AssertEqual(t, []string{"1|nut|5", "2|bolt|7"}, actual)
			// Without a score function, the same header is selected.
			if shape, err := formats.Inspect(t.Context(), input, source.Options{}, nil); err != nil || sourcetest.NewScorer(sourcetest.Stock.Columns...)(shape.Header) != 3 {
				t.Errorf("the plausible header is %q, %v", shape.Header, err)
			}
		})
	}
}

func TestMalformedRecordDoesNotAffectOthers(t *testing.T) {
	const unclosed, afterQuote = "! a quote is opened but not closed", "! text follows a closing quote; a quote inside a quoted cell must be doubled"
	for name, c := range map[string]struct {
		rows     string
		expected []string
	}{
		"inch mark":         {"1,12\" frame,5\n2,6\",7\n", []string{`2: 1|12" frame|5`, `3: 2|6"|7`}},
		"doubled quotes":    {"1,\"a \"\"b\"\", c\",\"\"\"\"\n", []string{`2: 1|a "b", c|"`}},
		"quoted newlines":   {"1,\"a\r\n\nb\",5\n2,c,7\n", []string{"2: 1|a\r\n\nb|5", "5: 2|c|7"}},
		"unclosed":          {"1,\"a,5\n2,b,6\n3,c,7\n", []string{"2" + unclosed, "3: 2|b|6", "4: 3|c|7"}},
		"unclosed, last":    {"1,a,5\n2,\"b,6\n", []string{"2: 1|a|5", "3" + unclosed}},
		"unclosed twice":    {"1,\"a,5\n2,b,6\n3,\"c,7\n4,d,8", []string{"2" + unclosed, "3: 2|b|6", "4" + unclosed, "5: 4|d|8"}},
		"before a quoted":   {"1,\"a,5\n2,\"b,c\",6\n", []string{"2" + unclosed, "3: 2|b,c|6"}},
		"before two lines":  {"1,\"a,5\n2,\"b\nc\",6\n3,d,7\n", []string{"2" + unclosed, "3: 2|b\nc|6", "5: 3|d|7"}},
		"before an inch":    {"1,\"a,5\n2,b,6\n3,c,7\n4,d,8\n5,6\",9\n", []string{"2" + unclosed, "3: 2|b|6", "4: 3|c|7", "5: 4|d|8", `6: 5|6"|9`}},
		"text after quote":  {"1,\"a\" b,5\n2,c,6\n", []string{"2" + afterQuote, "3: 2|c|6"}},
		"too many":          {"1,a,b,5\n2,c,6\n", []string{"2! the row has 4 cells, but the header has 3", "3: 2|c|6"}},
		"a blank too many":  {"1,a,b,\n2,c,\n", []string{"2! the row has 4 cells, but the header has 3", "3: 2|c|"}},
		"too many, padded":  {"1,a,5,\n2,b,c,,\n3,d,7,\n", []string{"2: 1|a|5", "3! the row has 5 cells, but the header has 3", "4: 3|d|7"}},
		"too few":           {"1,a\nTotal\n2,c,6\n", []string{"2! the row has 2 cells, but the header has 3", "3! the row has 1 cell, but the header has 3", "4: 2|c|6"}},
		"NUL is passed on":  {"1,a\x00,5\n", []string{"2: 1|a\x00|5"}},
		"only a header row": {"", nil},
	} {
		t.Run(name, func(t *testing.T) {
			sourcetest.Stock.AssertRecords(t, sourcetest.NewInput("a.csv", "id,name,qty\n"+c.rows), c.expected...)
		})
	}
}

func TestFirstQuoteAfterTheFirstBuffer(t *testing.T) {
	const rows = 50_000
	input := sourcetest.NewInput("a.csv", "id,name,qty\n"+strings.Repeat("1,nut,5\n", rows)+"2,\"a,\nb\",7\n")
	records := sourcetest.Must(sourcetest.Stock.ReadAll(input))
	last := sourcetest.Record{Line: rows + 2, Cells: []string{"2", "a,\nb", "7"}, Typed: make([]bool, 3), Raw: "2,\"a,\nb\",7"}
	sourcetest.AssertEqual(t, []sourcetest.Record{last}, records[rows:])
}

func TestInvalidFileErrors(t *testing.T) {
	for name, c := range map[string]struct{ content, expected string }{
		"empty":               {"", "the file is empty"},
		"only a BOM":          {"\uFEFF", "the file is empty"},
		"only separators":     {"\n,,\n \n", "the file is empty"},
		"truncated row":       {"id,name,qty\n1,nut,5\n2,bo", "line 3: the file ends in the middle of a row"},
		"truncated quote":     {"id,name,qty\n1,nut,5\n2,bolt,\"7", "line 3: the file ends in the middle of a row"},
		"truncated character": {"id,name,qty\n1,nut,5\n2,bolt,\xE2\x82", "line 3: the file ends in the middle of a row"},
		"renamed workbook":    {sourcetest.BuildWorkbook(sourcetest.BuildTextRow(1, "id")), "looks like .xlsx or .zip"},
		"renamed gzip":        {sourcetest.BuildGzip("id\n1\n"), "looks like .gz"},
		"malformed header":    {"\"id,name,qty\n", "each has a stray quote"},
	} {
		t.Run(name, func(t *testing.T) {
			sourcetest.Stock.AssertError(t, sourcetest.NewInput("a.csv", c.content), c.expected)
		})
	}
}

func TestLargeRecordsWithinTheLimits(t *testing.T) {
	long := strings.Repeat("é\n", 1<<20)
	sourcetest.Stock.AssertRecords(t, sourcetest.NewInput("a.csv", "id,name,qty\n1,\""+long+"\",5\n"), "2: 1|"+long+"|5")
	sourcetest.Stock.AssertRecords(t, sourcetest.NewInput("a.csv", "id,name,qty\n"+strings.Repeat("1,", 1<<20)+"\n2,b,7\n"),
		"2! the row has over 16384 cells, but the header has 3", "3: 2|b|7")
}

func TestUnclosedQuoteBeforeMaxRecordBytesOfRows(t *testing.T) {
	row := "2," + strings.Repeat("x", 1<<16) + ",7\n"
	rows := source.MaxRecordBytes/len(row) + 10
	records := sourcetest.Must(sourcetest.Stock.ReadAll(sourcetest.NewInput("a.csv", "id,name,qty\n1,\"a,5\n"+strings.Repeat(row, rows))))
	if len(records) != 1+rows || records[0].Raw != `1,"a,5` || records[0].Malformed == "" || records[1].Malformed != "" {
		t.Errorf("got %d records of %d, starting with %.50q", len(records), 1+rows, records[0].Raw)
	}
}

func TestRecordsDoNotDependOnBufferBoundaries(t *testing.T) {
	const rows = "2,\"€\"\"\r\n\",7\r\n3,\"a,8\r4,b,9\r\n"
	for shift := range len(rows) + 1 {
		padding := strings.Repeat("x", text.BufferBytes-len("1,,5\n")-shift)
		sourcetest.Stock.AssertRecords(t, sourcetest.NewInput("a.csv", "id,name,qty\n1,"+padding+",5\n"+rows),
			"2: 1|"+padding+"|5", "3: 2|€\"\r\n|7", "5! a quote is opened but not closed", "6: 4|b|9")
	}
}

func TestStrayQuotesDoNotAffectAdjacentRecords(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 1))
		pickRandom := func(choices ...string) string { return choices[random.IntN(len(choices))] }
		content, isWellFormed := "a,b,c,d,e,f,g,h\n", map[string]bool{}
		const rows = 20
		for i := range rows {
			cells := []string{fmt.Sprint(i), "b", "c", "d", "e", "f", "g", "h"}
			stray := random.IntN(4) == 0
			cell := pickRandom("x", "x", `6"`, `6" x`, `"x"`, `""`, `"x,y"`, "\"x\ny\"", `"x ""y"""`)
			if stray {
				cell = pickRandom(`"x`, `"x"y`, `"x"y"`, `"x""`)
			}
			cells[1+random.IntN(7)] = cell
			row := strings.Join(cells, ",")
			content, isWellFormed[row] = content+row+"\n", !stray
		}
		records := sourcetest.Must(sourcetest.Reader{Columns: []string{"a"}}.ReadAll(sourcetest.NewInput("a.csv", content)))
		wrong := slices.IndexFunc(records, func(r sourcetest.Record) bool {
			expected, known := isWellFormed[r.Raw]
			return !known || expected != (r.Malformed == "")
		})
		if wrong >= 0 {
			t.Errorf("seed %d: %q is read as %q", seed, records[wrong].Raw, records[wrong])
		} else if len(records) != rows {
			t.Errorf("seed %d: got %d records", seed, len(records))
		}
	}
}

func TestCSVSpectrum(t *testing.T) {
	directory := testenv.Shared(t, "data/formats/csv-spectrum")
	for _, entry := range sourcetest.Must(os.ReadDir(filepath.Join(directory, "csvs"))) {
		t.Run(entry.Name(), func(t *testing.T) {
			var expected, actual []map[string]string
			sourcetest.Check(json.Unmarshal(sourcetest.Must(os.ReadFile(filepath.Join(directory, "json", strings.TrimSuffix(entry.Name(), "csv")+"json"))), &expected))
			input := sourcetest.NewInput(entry.Name(), string(sourcetest.Must(os.ReadFile(filepath.Join(directory, "csvs", entry.Name())))))
			header := sourcetest.Must(formats.Inspect(t.Context(), input, source.Options{}, nil)).Header
			for _, r := range sourcetest.Must(sourcetest.Reader{}.ReadAll(input)) {
				row := map[string]string{}
				for i, name := range header {
					row[name] = r.Cells[i] + r.Malformed
				}
				actual = append(actual, row)
			}
			sourcetest.AssertEqual(t, expected, actual)
		})
	}
}

// FuzzDelimitedFile checks that no text below a header is lost, and that part boundaries change no record.
func FuzzDelimitedFile(f *testing.F) {
	for _, seed := range []string{"1,a,5\n2,b,6\n", "1,\"a,5\n2,\"b\nc\",6\r3,6\",7\r\n", ",,\n1,a,5,\n\"", "1, \"a\" ,5\n\xFF"} {
		f.Add(seed, uint8(3))
	}
	f.Fuzz(func(t *testing.T, rows string, partBytes uint8) {
		file := sourcetest.NewInput("a.csv", "id,name,qty\n"+rows)
		whole, err := sourcetest.Stock.ReadAll(file)
		inParts, partsErr := sourcetest.Reader{Columns: sourcetest.Stock.Columns, PartBytes: int64(partBytes) + 1}.ReadAll(file)
		if (err == nil) != (partsErr == nil) {
			t.Fatalf("whole: %v, in parts: %v", err, partsErr)
		} else if err != nil {
			return
		}
		sourcetest.AssertEqual(t, whole, inParts)
		var kept strings.Builder
		for _, r := range whole {
			kept.WriteString(r.Raw)
		}
		content := strings.NewReplacer(",", "", `"`, "", " ", "", "\t", "", "\x1A", "", "\r", "", "\n", "")
		if content.Replace(kept.String()) != content.Replace(rows) {
			t.Fatalf("the records hold only %q", kept.String())
		}
	})
}

func TestReadBytesKeepsBlankRecords(t *testing.T) {
	var actual []sourcetest.Record
	selection := source.Selection{
		Columns: []source.ProjectedColumn{{Index: 1}, {Index: -1}, {Index: 0}},
		Skip:    func(raw []byte, line int64) bool { return string(raw) == "skip,me" && line == 12 },
	}
	sourcetest.Check(csv.ReadBytes([]byte("1,\"a\nb\"\n,\nskip,me\n3,\"\"\"\"\n"), 10, []bool{true, false}, selection, func(record *source.Record) error {
		actual = append(actual, sourcetest.CopyRecord(record))
		return nil
	}))
	typed := []bool{false, false, true}
	sourcetest.AssertEqual(t, []sourcetest.Record{
		{Line: 10, Cells: []string{"a\nb", "", "1"}, Typed: typed, Raw: "1,\"a\nb\""},
		{Line: 11, Cells: []string{"", "", ""}, Typed: typed, Raw: ","},
		{Line: 13, Cells: []string{`"`, "", "3"}, Typed: typed, Raw: `3,""""`},
	}, actual)
}
