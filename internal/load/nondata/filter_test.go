package nondata_test

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/waybill-etl/waybill/internal/load/nondata"
	"github.com/waybill-etl/waybill/internal/row"
	"github.com/waybill-etl/waybill/internal/source"
	"github.com/waybill-etl/waybill/internal/source/formats"
	"github.com/waybill-etl/waybill/internal/source/sourcetest"
)

const header = "name,town,qty,amount"

// outcome is what Filter made of a file.
type outcome struct {
	// Filtered has the role of each finding, and DoubtLine is 0 without a doubt.
	Filtered  []nondata.Role
	DoubtLine int
	DataCount int
}

// filterFile reads a file with the columns of header, in which a row is valid if its numbers are. If isCached is set,
// every record that can be is skipped.
func filterFile(input source.Input, trailer string, partBytes int64, isCached bool) (result outcome, report nondata.Report, readCount int, err error) {
	ctx := context.Background()
	shape := sourcetest.Must(formats.Inspect(ctx, input, source.Options{CommentPrefix: "//"}, sourcetest.NewScorer(strings.Split(header, ",")...)))
	parseNumber := func(_ int, cell source.Cell) (float64, bool) {
		number, err := strconv.ParseFloat(string(cell.Text), 64)
		return number, err == nil
	}
	file := nondata.File{Shape: shape, Trailer: trailer, ParseNumber: parseNumber,
		Columns: []nondata.Column{{IsMapped: true}, {IsMapped: true}, {IsMapped: true, IsSummable: true}, {IsMapped: true, IsSummable: true}},
		Judge: func(record *source.Record) row.Verdict {
			if record.Malformed != "" || slices.ContainsFunc(record.Cells[2:], func(cell source.Cell) bool { _, ok := parseNumber(0, cell); return !ok && len(cell.Text) > 0 }) {
				return row.Rejected
			}
			return row.Valid
		},
		Read: func(part source.Part, skip func([]byte, int64) bool, yield func(*source.Record) error) error {
			readCount++
			return formats.Read(ctx, input, shape, part, source.Selection{Columns: sourcetest.SelectAll(shape).Columns, Skip: skip, IncludesNonData: true}, yield)
		}}
	lastLine := int64(0)
	takeLine := func(line int64) {
		if line <= lastLine {
			panic(fmt.Sprintf("line %d follows line %d", line, lastLine))
		}
		lastLine, result.DataCount = line, result.DataCount+1
	}
	skip := func(text []byte, line int64) bool {
		// Only valid records are cached.
		isSkipped := isCached && !strings.Contains(string(text), "qty") && len(strings.Trim(string(text), ",")) > 0
		if isSkipped {
			takeLine(line)
		}
		return isSkipped
	}
	for _, part := range sourcetest.Must(formats.Split(ctx, input, shape, partBytes)) {
		partReport, err := nondata.Filter(file, part, skip, func(record *source.Record) error {
			takeLine(record.Line)
			return nil
		})
		if err != nil {
			return result, report, readCount, err
		}
		report.Merge(partReport)
	}
	for _, finding := range report.Findings {
		result.Filtered = append(result.Filtered, finding.Role)
	}
	_, _ = fmt.Sscanf(report.Doubt, "line %d", &result.DoubtLine)
	return result, report, readCount, nil
}

func buildWorkbook(content string) source.Input {
	var rows strings.Builder
	for i, line := range strings.Split(content, "\n") {
		if line != "" {
			rows.WriteString(sourcetest.BuildTextRow(i+1, strings.Split(line, ",")...))
		}
	}
	return sourcetest.NewInput("a.xlsx", sourcetest.BuildWorkbook(rows.String()))
}

func TestFooters(t *testing.T) {
	const (
		small  = "A,York,1,10\nB,Hull,2,20\n"
		medium = "A,York,2,10.25\nB,Hull,1,4.50\nC,Bath,5,20.00\nD,Ely,3,7.10\nE,Rye,4,1.20\n"
	)
	total, footnote := []nondata.Role{nondata.Total}, []nondata.Role{nondata.Footnote}
	for name, c := range map[string]struct {
		rows     string
		expected outcome
	}{
		"labelled total":               {small + "Total (2 lines),,3,30\n", outcome{Filtered: total, DataCount: 2}},
		"... in another language":      {small + "x,Summe:,3,30\n", outcome{Filtered: total, DataCount: 2}},
		"... of rounded addends":       {medium + "Grand Total,,,43.06\n", outcome{Filtered: total, DataCount: 5}},
		"... that counts the rows":     {small + "TOTAL,,2,\n", outcome{Filtered: total, DataCount: 2}},
		"... below a code like it":     {small + "TOTAL-5,Ely,5,7\nTotal,,8,37\n", outcome{Filtered: total, DataCount: 3}},
		"... that is not the sum":      {medium + "Total,,20,99\n", outcome{DoubtLine: 7, DataCount: 6}},
		"... above an average":         {medium + "Total,,15,43.05\nAverage,all,3,8.61\n", outcome{DoubtLine: 7, DataCount: 7}},
		"subtotals":                    {small + "Subtotal,,3,30\nC,Ely,4,5\nSubtotal,,4,5\n", outcome{DoubtLine: 4, DataCount: 5}},
		"unlabelled total":             {medium + ",,,43.05\n", outcome{Filtered: total, DataCount: 5}},
		"... of mixed signs":           {"A,York,1,100.5\nB,Hull,1,-90.25\nC,Ely,1,2\n,,,12.25\n", outcome{Filtered: total, DataCount: 3}},
		"... that is near the sum":     {medium + ",,,44.05\n", outcome{DoubtLine: 7, DataCount: 6}},
		"unknown label, two sums":      {medium + "All,shops,15,43.05\n", outcome{Filtered: total, DataCount: 5}},
		"unknown label, one sum":       {medium + "All,shops,1,43.05\n", outcome{DoubtLine: 7, DataCount: 6}},
		"small numbers add by chance":  {small + "C,Ely,3,30\n", outcome{DataCount: 3}},
		"... also with blanks":         {small + "C,,3,30\n", outcome{DataCount: 3}},
		"a company called Total":       {medium + "Total,Paris,2,3.5\n", outcome{DataCount: 6}},
		"Total as a category":          {"UK,M,1,10\nUK,F,2,20\nUK,Total,3,30\nFR,M,5,50\nFR,F,6,60\nFR,Total,11,110\n", outcome{DataCount: 6}},
		"a last row with only a name":  {medium + "Acme Trading Ltd,,,\n", outcome{DataCount: 6}},
		"a large last amount":          {medium + "F,Ayr,1,5000\n", outcome{DataCount: 6}},
		"footnote":                     {small + "* excludes returns,,,\n", outcome{Filtered: footnote, DataCount: 2}},
		"... with a comma":             {small + "Source: ONS, 2026\n", outcome{Filtered: footnote, DataCount: 2}},
		"... without a final newline":  {small + "(2 rows)", outcome{Filtered: footnote, DataCount: 2}},
		"... below a blank line":       {small + "\nPrices exclude value added tax.,,,\n", outcome{Filtered: footnote, DataCount: 2}},
		"... or a long name":           {small + "Large steel bolt with a hex head,,,\n", outcome{DoubtLine: 4, DataCount: 3}},
		"total and footnotes":          {small + "Total,,3,30\n\nNotes:,,,\nFigures are provisional until audited.,,,\n", outcome{Filtered: slices.Concat(total, footnote, footnote), DataCount: 2}},
		"repeated header":              {small + "\uFEFFNAME,Town,qty,amount\n" + small, outcome{Filtered: []nondata.Role{nondata.RepeatedHeader}, DataCount: 4}},
		"reordered header":             {small + "town,name,qty,amount\n" + small, outcome{DoubtLine: 4, DataCount: 5}},
		"a value that equals a header": {small + "name,Ely,1,2\n", outcome{DataCount: 3}},
	} {
		content := header + "\n" + c.rows
		for _, input := range []source.Input{sourcetest.NewInput("a.csv", content), buildWorkbook(content)} {
			t.Run(name+" in "+input.Name, func(t *testing.T) {
				actual, _, _, err := filterFile(input, "", math.MaxInt64, true)
				sourcetest.Check(err)
				sourcetest.AssertEqual(t, c.expected, actual)
			})
		}
	}
}

func TestTruncatedRowIsNoFootnote(t *testing.T) {
	_, _, _, err := filterFile(sourcetest.NewInput("a.csv", header+"\nA,York,1,10\nLarge steel bolt with a hex he"), "", math.MaxInt64, false)
	sourcetest.AssertSourceError(t, err, "line 3: the file ends in the middle of a row")
}

// buildRows returns rows with random numbers and some blanks, and the sum of their amounts.
func buildRows(random *rand.Rand, rowCount int) (string, int) {
	var rows strings.Builder
	sum := 0
	for i := range rowCount {
		amount, town := 1+random.IntN(9000), "York"
		if sum += amount; random.IntN(10) == 0 {
			town = ""
		}
		fmt.Fprintf(&rows, "N%d,%s,%d,%d\n", i, town, 1+random.IntN(5), amount)
	}
	return rows.String(), sum
}

func TestResultDependsOnNeitherPartsNorCache(t *testing.T) {
	const rowCount = 30_000
	rows, sum := buildRows(rand.New(rand.NewPCG(1, 1)), rowCount)
	middle := strings.Index(rows, "N15000,")
	for name, c := range map[string]struct {
		rows     string
		expected outcome
	}{
		"unlabelled total":  {rows + fmt.Sprintf(",,,%d\n// end\n", sum), outcome{Filtered: []nondata.Role{nondata.Total}, DataCount: rowCount}},
		"above blank rows":  {rows + fmt.Sprintf("Total,,,%d\n", sum) + strings.Repeat(",,,\n", 100_000), outcome{Filtered: []nondata.Role{nondata.Total}, DataCount: rowCount}},
		"unknown label":     {rows + fmt.Sprintf("All,shops,1,%d\n", sum), outcome{DoubtLine: rowCount + 2, DataCount: rowCount + 1}},
		"a header half way": {rows[:middle] + header + "\n" + rows[middle:], outcome{Filtered: []nondata.Role{nondata.RepeatedHeader}, DataCount: rowCount}},
	} {
		content := header + "\n" + c.rows
		for _, input := range []source.Input{sourcetest.NewInput("a.csv", content), sourcetest.NewInput("a.csv.gz", sourcetest.BuildGzip(content))} {
			for _, partBytes := range []int64{math.MaxInt64, 100_000} {
				for _, isCached := range []bool{false, true} {
					t.Run(fmt.Sprint(name, " ", input.Name, " ", partBytes, " ", isCached), func(t *testing.T) {
						actual, _, _, err := filterFile(input, "", partBytes, isCached)
						sourcetest.Check(err)
						sourcetest.AssertEqual(t, c.expected, actual)
					})
				}
			}
		}
	}
}

func TestOrdinaryFilesAreReadOnceAndWhole(t *testing.T) {
	for seed := range uint64(2000) {
		random := rand.New(rand.NewPCG(seed, 2))
		rowCount := 1 + random.IntN(120)
		rows, _ := buildRows(random, rowCount)
		actual, _, readCount, err := filterFile(sourcetest.NewInput("a.csv", header+"\n"+rows), "", math.MaxInt64, true)
		sourcetest.Check(err)
		if sourcetest.AssertEqual(t, outcome{DataCount: rowCount}, actual); readCount > 1 || t.Failed() {
			t.Fatalf("seed %d: read %d times:\n%s", seed, readCount, rows)
		}
	}
}

func TestTrailer(t *testing.T) {
	const rows, missing = header + "\nA,York,1,10\n// comment\nB,Hull,2,20\n", `its last line is not the trailer "END*{rows} rows" that its layout requires, so it may be incomplete; ask for it again`
	for footer, expected := range map[string]string{
		"END 2 rows":                       "",
		"\"end of file: 002 rows\",,,\n\n": "",
		"Total,,3,30\nEND 2 rows\n// x\n":  "",
		"END 12 rows\n":                    "its trailer at line 5 states 12 rows, but it has 2; ask for it again",
		"":                                 missing,
		"END 2 rows\nC,Ely,3,5\n":          missing,
	} {
		const trailer = "END*{rows} rows"
		result, report, _, err := filterFile(sourcetest.NewInput("a.csv", rows+footer), trailer, math.MaxInt64, true)
		sourcetest.Check(err)
		sourcetest.AssertEqual(t, expected, report.CheckTrailer(trailer, int64(result.DataCount), int64(result.DataCount+2)))
	}
}
