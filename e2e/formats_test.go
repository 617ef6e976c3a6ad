package e2e

import (
	"archive/zip"
	"compress/gzip"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/xuri/excelize/v2"
	"golang.org/x/text/encoding/charmap"

	"github.com/waybill-etl/waybill/internal/ledger"
)

// encoder writes rows, the header first, in one file format.
type encoder func(w io.Writer, rows [][]string) error

func (env *testEnv) writeEncoded(name string, encode encoder, rows [][]string) string {
	env.t.Helper()
	var file strings.Builder
	env.requireNoError(encode(&file, rows))
	return env.writeFile(name, file.String())
}

func newDelimitedEncoder(separator rune, newline string) encoder {
	return func(w io.Writer, rows [][]string) error {
		var text strings.Builder
		out := csv.NewWriter(&text)
		out.Comma = separator
		if err := out.WriteAll(rows); err != nil {
			return err
		}
		_, err := io.WriteString(w, strings.ReplaceAll(text.String(), "\n", newline))
		return err
	}
}

func (f encoder) withPrefix(prefix string) encoder {
	return func(w io.Writer, rows [][]string) error {
		if _, err := io.WriteString(w, prefix); err != nil {
			return err
		}
		return f(w, rows)
	}
}

func (f encoder) withTitleRows() encoder {
	return func(w io.Writer, rows [][]string) error {
		return f(w, slices.Concat([][]string{{"Monthly export"}, {"Printed", "2026-01-05"}, {""}}, rows))
	}
}

func (f encoder) withWindows1252() encoder {
	return func(w io.Writer, rows [][]string) error {
		return f(charmap.Windows1252.NewEncoder().Writer(w), rows)
	}
}

func (f encoder) withGzip() encoder {
	return func(w io.Writer, rows [][]string) error {
		compressor := gzip.NewWriter(w)
		if err := f(compressor, rows); err != nil {
			return err
		}
		return compressor.Close()
	}
}

func (f encoder) withZip(name string) encoder {
	return func(w io.Writer, rows [][]string) error {
		archive := zip.NewWriter(w)
		member, err := archive.Create(name)
		if err != nil {
			return err
		}
		if err := f(member, rows); err != nil {
			return err
		}
		return archive.Close()
	}
}

var plainNumber = regexp.MustCompile(`^-?(0|[1-9]\d*)(\.\d+)?$`)

// parseTypedCell converts a cell to the value that a typed format stores: nil, float64, time.Time or string.
func parseTypedCell(cell string) any {
	if cell == "" {
		return nil
	}
	if number, err := strconv.ParseFloat(cell, 64); err == nil && plainNumber.MatchString(cell) {
		return number
	}
	for _, layout := range []string{time.DateTime, "1/2/2006", "01/02/06", "01/02/06 03:04 PM"} {
		if dateTime, err := time.Parse(layout, cell); err == nil {
			return dateTime
		}
	}
	return cell
}

func encodeWorkbook(w io.Writer, rows [][]string) error {
	book := excelize.NewFile()
	defer book.Close()
	sheet, err := book.NewStreamWriter("Sheet1")
	if err != nil {
		return err
	}
	for i, row := range rows {
		cells := make([]any, len(row))
		for j, cell := range row {
			cells[j] = parseTypedCell(cell)
		}
		if err := sheet.SetRow(fmt.Sprint("A", i+1), cells); err != nil {
			return err
		}
	}
	if err := sheet.Flush(); err != nil {
		return err
	}
	return book.Write(w)
}

func encodeJSONLines(w io.Writer, rows [][]string) error {
	for _, row := range rows[1:] {
		object := map[string]any{}
		for i, cell := range row {
			object[rows[0][i]] = parseTypedCell(cell)
		}
		if err := json.NewEncoder(w).Encode(object); err != nil {
			return err
		}
	}
	return nil
}

// encodeParquet gives a column a type if all its cells have that type, as a data frame does.
func encodeParquet(w io.Writer, rows [][]string) error {
	group, objects := parquet.Group{}, make([]map[string]any, len(rows)-1)
	for i := range objects {
		objects[i] = map[string]any{}
	}
	for column, name := range rows[0] {
		node, value := parquet.String(), func(cell string) any { return cell }
		if allCellsHaveType[float64](rows[1:], column) {
			// Pass a pointer, because the writer encodes a zero value as null.
			node, value = parquet.Leaf(parquet.DoubleType), func(cell string) any { return new(parseTypedCell(cell).(float64)) }
		} else if allCellsHaveType[time.Time](rows[1:], column) {
			node, value = parquet.Timestamp(parquet.Microsecond), parseTypedCell
		}
		group[name] = parquet.Optional(node)
		for i, row := range rows[1:] {
			if row[column] != "" {
				objects[i][name] = value(row[column])
			}
		}
	}
	return parquet.Write(w, objects, parquet.NewSchema("rows", group), parquet.Compression(&parquet.Snappy))
}

func allCellsHaveType[T any](rows [][]string, column int) bool {
	return !slices.ContainsFunc(rows, func(row []string) bool {
		_, is := parseTypedCell(row[column]).(T)
		return !is && row[column] != ""
	})
}

// Column indexes in retailHeader.
const invoiceDateIndex, unitPriceIndex, customerIDIndex = 4, 5, 6

func (env *testEnv) runAndAssertRetail(t *testing.T, args ...string) {
	t.Helper()
	env.assertCounts(env.runPipeline(append([]string{"retail"}, args...)...), "retail_sales", ledger.Counts{Files: 1, Read: retailRowCount, Inserted: retailRowCount})
	env.assertRetailTables(t)
	env.assertQueryResult("SELECT DISTINCT description FROM retail_sales WHERE invoice_no = '539492' AND stock_code = 'gift_0001_40'", "Dotcomgiftshop Gift Voucher £40.00")
}

func TestRetailAsAZippedWindowsExport(t *testing.T) {
	t.Parallel()
	env := newSharedEnv(t)
	rows := env.parseCSV(env.concatenateRetailFiles(t))
	for _, row := range rows[1:] {
		dateTime, err := time.Parse(time.DateTime, row[invoiceDateIndex])
		env.requireNoError(err)
		row[invoiceDateIndex] = dateTime.Format("02/01/2006 15:04")
	}
	file := env.writeEncoded("retail.zip", newDelimitedEncoder('\t', "\r\n").withWindows1252().withZip("Online Retail.txt"), rows)

	firstNonASCIILine := 1 + slices.IndexFunc(rows, func(row []string) bool { return strings.Contains(strings.Join(row, ""), "£") })
	failedRun := env.runPipelineWithStatus(1, "retail", file)
	if failedRun.Published || len(failedRun.Held) != 1 {
		t.Fatalf("got %+v, expected the file held and nothing published", failedRun)
	}
	env.assertContains(failedRun.Held[0].Cause, fmt.Sprintf("line %d:", firstNonASCIILine), "--encoding windows-1252")

	env.runAndAssertRetail(t, file, "--encoding", "windows-1252")
}

func TestRetailWithSemicolonsAndDecimalCommas(t *testing.T) {
	t.Parallel()
	env := newSharedEnv(t)
	rows := env.parseCSV(env.concatenateRetailFiles(t))
	for _, row := range rows[1:] {
		for _, column := range []int{unitPriceIndex, customerIDIndex} {
			row[column] = strings.Replace(row[column], ".", ",", 1)
		}
	}
	env.runAndAssertRetail(t, env.writeEncoded("retail.csv", newDelimitedEncoder(';', "\r\n"), rows))
}

func TestRetailAsOneWorkbook(t *testing.T) {
	t.Parallel()
	env := newSharedEnv(t)
	env.runAndAssertRetail(t, env.writeEncoded("Online Retail.xlsx", encodeWorkbook, env.parseCSV(env.concatenateRetailFiles(t))))
}

func TestSamplesGiveTheSameTablesInEveryFormat(t *testing.T) {
	t.Parallel()
	formats := []struct {
		name, extension string
		encode          encoder
	}{
		{"workbook", ".XLSX", encoder(encodeWorkbook).withTitleRows()},
		{"parquet", ".parquet", encodeParquet},
		{"json", ".jsonl", encodeJSONLines},
		{"gzip", ".tsv.gz", newDelimitedEncoder('\t', "\n").withGzip()},
		{"cr", ".txt", newDelimitedEncoder('|', "\r")},
		{"bom", ".csv", newDelimitedEncoder(',', "\r\n").withPrefix("\ufeff")},
		{"titles", ".csv", newDelimitedEncoder(';', "\r\n").withTitleRows().withPrefix("sep=;\r\n")},
	}
	for _, pipeline := range []string{"retail", "cars", "procurement"} {
		t.Run(pipeline, func(t *testing.T) {
			t.Parallel()
			baselineEnv := newSharedEnv(t)
			baselineEnv.writeSamples()
			directory := baselineEnv.resolvePath("samples/" + pipeline)
			expected := baselineEnv.runPipeline(pipeline, directory).Tables
			for _, f := range formats {
				t.Run(f.name, func(t *testing.T) {
					env := newSharedEnv(t)
					env.convertFiles(directory, f.extension, f.encode)
					env.assertEqual("ledger", env.runPipeline(pipeline, "converted").Tables, expected)
					for table := range expected {
						env.assertQueryResult(buildContentHashSQL(table), baselineEnv.hashContent(table))
					}
				})
			}
		})
	}
}

// convertFiles encodes the CSV files under directory into the directory "converted".
func (env *testEnv) convertFiles(directory, extension string, encode encoder) {
	env.t.Helper()
	env.requireNoError(fs.WalkDir(os.DirFS(directory), ".", func(name string, _ fs.DirEntry, err error) error {
		if stem, isCSV := strings.CutSuffix(name, ".csv"); isCSV {
			env.writeEncoded("converted/"+stem+extension, encode, env.parseCSV(env.readFile(directory+"/"+name)))
		}
		return err
	}))
}
