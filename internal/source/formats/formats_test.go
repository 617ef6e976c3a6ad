package formats_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/klauspost/compress/zip"
	"github.com/parquet-go/parquet-go"

	"github.com/waybill-etl/waybill/internal/source"
	"github.com/waybill-etl/waybill/internal/source/formats"
	"github.com/waybill-etl/waybill/internal/source/sourcetest"
)

// buildSamples returns the content of a file of each format, by name. Each has rowCount rows of the columns of sourcetest.Stock.
func buildSamples(rowCount int) map[string]string {
	type item struct {
		ID   int    `parquet:"id"`
		Name string `parquet:"name"`
		Qty  int    `parquet:"qty"`
	}
	var labels strings.Builder
	for i := range rowCount {
		labels.WriteString(sourcetest.BuildLabelRow(i+2, "1", "nut", "5"))
	}
	return map[string]string{
		"a.json":     "[" + strings.Repeat(`{"id":1,"name":"nut","qty":5},`, rowCount) + "null]",
		"a.xml":      "<feed>" + strings.Repeat(`<item id="1" name="nut" qty="5"/>`, rowCount) + "</feed>",
		"binary.xls": sourcetest.BuildXLS(sourcetest.BuildLabelRow(1, "id", "name", "qty") + labels.String()),
		"page.xls":   "<table><td>id<td>name<td>qty" + strings.Repeat("<tr><td>1<td>nut<td>5", rowCount) + "</table>",
		"text.xls":   "id\tname\tqty\r\n" + strings.Repeat("1\tnut\t5\r\n", rowCount),
		"a.TSV":      "id\tname\tqty\n" + strings.Repeat("1\tnut\t5\n", rowCount),
		"a.ndjson":   strings.Repeat(`{"id":1,"name":"nut","qty":5}`+"\n", rowCount),
		"a.xlsx":     sourcetest.BuildWorkbook(sourcetest.BuildTextRow(1, "id", "name", "qty") + strings.Repeat(`<row><c><v>1</v></c><c t="s"><v>0</v></c><c><v>5</v></c></row>`, rowCount)),
		"a.parquet":  sourcetest.BuildParquet(slices.Repeat([]item{{1, "nut", 5}}, rowCount), parquet.Compression(&parquet.Lz4Raw)),
	}
}

func TestNameSelectsTheFormat(t *testing.T) {
	type result struct{ IsSupported, IsText bool }
	expected := map[string]result{
		"a.CSV": {true, true}, "in.zip/a.jsonl": {true, true}, "a.csv.GZ": {true, false}, "a.parquet": {true, false},
		"a.xls": {true, true}, "a.xml": {true, false}, "a.zip": {}, "a.pdf.gz": {}, "a.csv/b.pdf": {}, "a.gz": {true, false}, "a.pdf/b": {true, true}, "a.dat": {true, true},
	}
	actual := map[string]result{}
	for name := range expected {
		actual[name] = result{formats.IsSupported(name), sourcetest.Must(formats.IsText(sourcetest.NewInput(name, "id\n")))}
	}
	sourcetest.AssertEqual(t, expected, actual)
	sourcetest.Stock.AssertError(t, sourcetest.NewInput("a.pdf", "x"), "files of this kind cannot be read")
}

func TestWorkbookWithTheOtherExtension(t *testing.T) {
	samples := buildSamples(1)
	sourcetest.Stock.AssertRecords(t, sourcetest.NewInput("a.xls", samples["a.xlsx"]), "2: 1|nut|5")
	sourcetest.Stock.AssertRecords(t, sourcetest.NewInput("a.xlsx", samples["binary.xls"]), "2: 1|nut|5")
}

func TestEveryFormatInGzip(t *testing.T) {
	for name, content := range buildSamples(3) {
		expected := sourcetest.Must(sourcetest.Stock.ReadAll(sourcetest.NewInput(name, content)))
		actual := sourcetest.Must(sourcetest.Stock.ReadAll(sourcetest.NewInput(name+".Gz", sourcetest.BuildGzip(content))))
		sourcetest.AssertEqual(t, expected, actual)
		sourcetest.AssertEqual(t, []string{"1", "nut", "5"}, actual[2].Cells)
	}
	concatenated := sourcetest.BuildGzip("id,name,qty\n") + sourcetest.BuildGzip("1,nut,5\n")
	sourcetest.Stock.AssertRecords(t, sourcetest.NewInput("a.csv.gz", concatenated), "2: 1|nut|5")
}

func TestInvalidGzipErrors(t *testing.T) {
	for name, content := range buildSamples(20_000) {
		compressed := sourcetest.BuildGzip(content)
		sourcetest.Stock.AssertError(t, sourcetest.NewInput(name+".gz", compressed[:len(compressed)-9]), "the gzip file was cut short")
		sourcetest.Stock.AssertError(t, sourcetest.NewInput(name+".gz", content), "the gzip file is damaged")
	}
}

func TestOnlyAFileWithoutContentIsEmpty(t *testing.T) {
	for input, expected := range map[source.Input]bool{
		sourcetest.NewInput("a.parquet", ""):                        true,
		sourcetest.NewInput("a.csv", ",,\n"):                        true,
		sourcetest.NewInput("a.csv.gz", sourcetest.BuildGzip("")):   true,
		sourcetest.NewInput("a.jsonl", "\n"):                        true,
		sourcetest.NewInput("a.xlsx", sourcetest.BuildWorkbook("")): true,
		sourcetest.NewInput("b.jsonl", "[]\n"):                      false,
	} {
		_, err := formats.Inspect(t.Context(), input, source.Options{}, nil)
		if invalid, ok := errors.AsType[*source.Error](err); !ok || invalid.Empty != expected {
			t.Errorf("%s: got %#v, expected a *source.Error with Empty %v", input.Name, err, expected)
		}
	}
}

// failingReader returns err from its read number failAt, counted from 1.
type failingReader struct {
	data      io.ReaderAt
	readCount atomic.Int64
	failAt    int64
	err       error
}

func (r *failingReader) ReadAt(buffer []byte, offset int64) (int, error) {
	if r.readCount.Add(1) == r.failAt {
		return 0, r.err
	}
	return r.data.ReadAt(buffer, offset)
}

func TestIOErrorIsReturnedUnchangedFromEveryRead(t *testing.T) {
	samples := buildSamples(200)
	for name, content := range buildSamples(200) {
		samples[name+".gz"] = sourcetest.BuildGzip(content)
	}
	samples["a.zip"] = sourcetest.BuildZip("a.csv", "id\n")
	reader := sourcetest.Reader{Columns: sourcetest.Stock.Columns, PartBytes: 1000}
	// A lost database connection gives errors that wrap io.EOF or io.ErrUnexpectedEOF.
	for _, cause := range []error{syscall.EIO, io.EOF, io.ErrUnexpectedEOF} {
		for name, content := range samples {
			for failAt := int64(1); ; failAt++ {
				data := &failingReader{data: strings.NewReader(content), failAt: failAt, err: fmt.Errorf("reading a block: %w", cause)}
				_, err := reader.ReadAll(source.Input{Name: name, Data: data, Size: int64(len(content))})
				if data.readCount.Load() < failAt && failAt > 1 {
					break
				}
				if !errors.Is(err, data.err) {
					t.Fatalf("%s, read %d: got %v, expected %v", name, failAt, err, data.err)
				}
			}
		}
	}
}

func TestDataShorterThanSizeIsAnIOError(t *testing.T) {
	input := sourcetest.NewInput("a.csv", "id,name,qty\n1,nut,5\n")
	input.Size += 8
	if _, err := sourcetest.Stock.ReadAll(input); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("got %v, expected io.ErrUnexpectedEOF", err)
	}
}

func TestReadStopsOnYieldErrorAndCancellation(t *testing.T) {
	for name, content := range buildSamples(2) {
		t.Run(name, func(t *testing.T) {
			input := sourcetest.NewInput(name, content)
			shape := sourcetest.Must(formats.Inspect(t.Context(), input, source.Options{}, nil))
			calls, errStop := 0, errors.New("stop")
			stop := func(*source.Record) error { calls++; return errStop }
			if err := formats.Read(t.Context(), input, shape, shape.Body, sourcetest.SelectAll(shape), stop); !errors.Is(err, errStop) || calls != 1 {
				t.Errorf("got %v after %d records", err, calls)
			}
			ctx, cancel := context.WithCancel(t.Context())
			cancel()
			if err := formats.Read(ctx, input, shape, shape.Body, sourcetest.SelectAll(shape), stop); !errors.Is(err, context.Canceled) {
				t.Errorf("got %v after a cancel", err)
			}
		})
	}
}

func pickRandom(random *rand.Rand, choices ...string) string {
	return choices[random.IntN(len(choices))]
}

func generateCSV(random *rand.Rand, rows int) string {
	var b strings.Builder
	b.WriteString("id,name,qty\n")
	for i := range rows {
		name := pickRandom(random, "nut", "café €", `"a,b"`, "\"a\r\nb\"", "\"\n1,b,2\n\"", `"a ""b"""`, `6"`, `"open`, `"a"b`, "a,b", "")
		fmt.Fprintf(&b, "%d,%s,5%s", i, name, pickRandom(random, "\n", "\r\n", "\r", "\n\n", "\n,,\n"))
	}
	return b.String()
}

func generateJSON(random *rand.Rand, rows int) string {
	var b strings.Builder
	for i := range rows + 1 {
		fmt.Fprintf(&b, `{"id":%d}%s`+"\n", i, pickRandom(random, "", "\r", "\n", "}", "\n"+`{"name":"é\n"}`))
	}
	return `{"qty":1}` + "\n" + b.String()
}

func generateParquet(random *rand.Rand, rows int) string {
	type item struct {
		ID   int     `parquet:"id"`
		Name *string `parquet:"name,dict"`
		Qty  []int   `parquet:"qty,list"`
	}
	items := make([]item, rows)
	for i := range items {
		items[i] = item{ID: i, Qty: random.Perm(random.IntN(4))}
		if name := pickRandom(random, "", "nut", "bolt"); name != "" {
			items[i].Name = &name
		}
	}
	return sourcetest.BuildParquet(items, parquet.PageBufferSize(64+rows), parquet.MaxRowsPerRowGroup(int64(rows/3+random.IntN(rows))),
		parquet.DataPageVersion(1+random.IntN(2)))
}

func TestRecordsDoNotDependOnPartBoundaries(t *testing.T) {
	for name, generate := range map[string]func(*rand.Rand, int) string{"a.csv": generateCSV, "a.jsonl": generateJSON, "a.parquet": generateParquet} {
		for seed := range uint64(40) {
			random, rows := rand.New(rand.NewPCG(seed, 0)), 200
			if seed == 0 {
				rows = 40_000 // several buffers
			}
			input := sourcetest.NewInput(name, generate(random, rows))
			whole := sourcetest.Must(sourcetest.Stock.ReadAll(input))
			inParts := sourcetest.Reader{Columns: sourcetest.Stock.Columns, PartBytes: int64(rows/200 + random.IntN(rows))}
			parts := sourcetest.Must(formats.Split(t.Context(), input, sourcetest.Must(formats.Inspect(t.Context(), input, source.Options{}, sourcetest.NewScorer("id"))), inParts.PartBytes))
			if len(parts) < 2 || len(whole) < rows/2 {
				t.Errorf("%s, seed %d: only %d records in %d parts", name, seed, len(whole), len(parts))
			}
			sourcetest.AssertEqual(t, whole, sourcetest.Must(inParts.ReadAll(input)))
		}
	}
}

func TestLimitsAreEnforcedInBoundedMemory(t *testing.T) {
	const tooLong, tooWide, expands = "the row is longer than 16 MB", "over 16384 columns", "expands to over 200 times"
	megabyte := strings.Repeat("x", 1<<20)
	// Concatenated gzip members make a large file cheaply.
	hugeText := strings.Repeat(sourcetest.BuildGzip(megabyte), 100)
	var keys strings.Builder
	for i := range 2 * source.MaxColumns {
		fmt.Fprintf(&keys, "{\"k%d\":1}\n", i)
	}
	for name, c := range map[string]struct{ content, expected string }{
		"row.csv.gz":    {sourcetest.BuildGzip("id,name,qty\n1,") + hugeText, "line 2: " + tooLong},
		"quote.csv.gz":  {sourcetest.BuildGzip("id,name,qty\n1,\"a\n") + hugeText, tooLong},
		"row.jsonl.gz":  {sourcetest.BuildGzip(`{"id":"`) + hugeText, "line 1: " + tooLong},
		"row.xlsx":      {sourcetest.BuildWorkbook(sourcetest.BuildTextRow(1, "id") + sourcetest.BuildTextRow(2, strings.Repeat(megabyte, 9), strings.Repeat(megabyte, 9))), "line 2: " + tooLong},
		"strings.xlsx":  {sourcetest.BuildWorkbook(sourcetest.BuildTextRow(1, "id")+"<row>"+strings.Repeat(`<c t="s"><v>2</v></c>`, 1000)+"</row>", "<si><t>"+strings.Repeat(megabyte, 6)+"</t></si>"), "line 2: " + tooLong},
		"header.csv.gz": {hugeText, "the limit for a header"},
		"wide.csv":      {strings.Repeat("a,", 2*source.MaxColumns) + "\n", tooWide},
		"wide.jsonl":    {keys.String(), tooWide},
		"bomb.jsonl.gz": {strings.Repeat(sourcetest.BuildGzip(megabyte+"\n"), 300), expands},
		"value.json.gz": {sourcetest.BuildGzip(`[{"id":"`) + hugeText, "line 1: " + tooLong},
		"value.xml.gz":  {sourcetest.BuildGzip(`<id>`) + hugeText, "line 1: " + tooLong},
		"cell.xls.gz":   {sourcetest.BuildGzip(`<table><td>`) + hugeText, "line 1: " + tooLong},
		"wide.json":     {keys.String(), tooWide},
		"path.json":     {`{"` + megabyte + `":1}`, "over 1024 bytes in the path"},
		"bomb.xlsx":     {sourcetest.BuildZipWithHeader(zip.FileHeader{Name: "xl/styles.xml", UncompressedSize64: 1 << 40}), expands},
		"metadata.xlsx": {source.ZipSignature + megabyte + megabyte + sourcetest.BuildZipWithHeader(zip.FileHeader{Name: "xl/_rels/workbook.xml.rels", UncompressedSize64: 300 << 20}), "larger than 256 MB"},
	} {
		t.Run(name, func(t *testing.T) {
			input := sourcetest.NewInput(name, c.content)
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			sourcetest.Stock.AssertError(t, input, c.expected)
			runtime.ReadMemStats(&after)
			limit := uint64(5 * source.MaxRecordBytes)
			if name == "value.json.gz" {
				limit *= 2 // the decoder and the source text each hold the value
			}
			if used := after.TotalAlloc - before.TotalAlloc; used > limit {
				t.Errorf("allocated %d MB", used>>20)
			}
		})
	}
}

func TestGzipPastItsLimitIsRefusedBeforeAnyRecordIsRead(t *testing.T) {
	content := sourcetest.BuildGzip("id,name,qty\n") + strings.Repeat(sourcetest.BuildGzip(strings.Repeat("1,nut,5\n", 1<<17)), 260)
	_, err := formats.Inspect(t.Context(), sourcetest.NewInput("a.csv.gz", content), source.Options{}, nil)
	sourcetest.AssertSourceError(t, err, "expands to over 200 times")
}

func TestWorkbookInGzipSharesItsLimit(t *testing.T) {
	// The padding gives the workbook alone a limit of 400 MB.
	workbook := source.ZipSignature + strings.Repeat("x", 2<<20) + sourcetest.BuildZipWithHeader(zip.FileHeader{Name: "a.xml", UncompressedSize64: 300 << 20})
	sourcetest.Stock.AssertError(t, sourcetest.NewInput("a.xlsx.gz", sourcetest.BuildGzip(workbook)), "expands to over 200 times")
}
