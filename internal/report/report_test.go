package report

import (
	"fmt"
	"html"
	"io"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/waybill-etl/waybill/internal/ledger"
	"github.com/waybill-etl/waybill/pipeline"
)

var (
	start = time.Date(2026, 3, 4, 2, 0, 0, 0, time.UTC)
	tags  = regexp.MustCompile(`(?s)<style>.*</style>|<[^>]*>`)
	kinds = []pipeline.Chart{pipeline.TableChart, pipeline.BarChart, pipeline.LineChart, pipeline.PieChart}
)

func render(t *testing.T, run ledger.Run, sections ...Section) string {
	t.Helper()
	var out strings.Builder
	if err := Write(&out, run, sections); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

// extractText returns the visible text of a page.
func extractText(page string) string {
	return strings.Join(strings.Fields(html.UnescapeString(tags.ReplaceAllString(page, " "))), " ")
}

func assertInOrder(t *testing.T, text string, substrings ...string) {
	t.Helper()
	for _, expected := range substrings {
		_, rest, found := strings.Cut(text, expected)
		if !found {
			t.Fatalf("%q is not in what follows:\n%s", expected, text)
		}
		text = rest
	}
}

// section makes a section from a header and rows with | between their cells. A heading that starts with # is numeric.
func section(chart pipeline.Chart, header string, rows ...string) Section {
	s := Section{Title: "Results", Chart: chart, Unit: "EUR", File: "all rows.csv"}
	for name := range strings.SplitSeq(header, "|") {
		name, numeric := strings.CutPrefix(name, "#")
		s.Result.Columns = append(s.Result.Columns, ledger.Heading{Name: name, Numeric: numeric})
	}
	for _, row := range rows {
		s.Result.Rows = append(s.Result.Rows, strings.Split(row, "|"))
	}
	s.Result.Total = int64(len(rows))
	return s
}

func repeat(n int, row func(i int) string) []string {
	rows := make([]string, n)
	for i := range rows {
		rows[i] = row(i)
	}
	return rows
}

func day(i int) string {
	return start.AddDate(0, 0, i).Format(time.DateOnly) + "|" + strconv.Itoa(i*37%90)
}

func TestReportTellsWhereEveryRowWent(t *testing.T) {
	run := ledger.Run{
		ID: "r1", Pipeline: "orders", Schema: "shop", Status: ledger.Succeeded, Published: true, Started: start, Finished: start.Add(2100 * time.Millisecond),
		Order: []string{"orders", "lines"},
		Tables: map[string]ledger.Counts{
			"lines":  {Files: 2, Read: 1500, Inserted: 1200, Unchanged: 290, Rejected: 3, Orphaned: 7, Adopted: 1},
			"orders": {Files: 1, FilesSkipped: 1, Read: 40, Unchanged: 40},
		},
		Held:              []ledger.Held{{File: "/srv/shop/in/north/c.csv", Table: "lines", ID: 9, Cause: "it is cut short"}},
		Pending:           []ledger.Held{{File: "d.csv", Cause: "it is still being written"}},
		Deliveries:        []ledger.Delivery{{ID: 8, Sender: "north", Location: "/in/b.csv", AsOf: start.Truncate(24 * time.Hour), Status: "loaded", Counts: ledger.Counts{Read: 1500}}},
		DeliveriesOmitted: 1200,
		Rejects: []ledger.Cause{
			{Table: "lines", Cause: "SKU is empty", Rows: 1},
			{Table: "lines", Cause: "Qty is no integer", Rows: 2, Examples: []ledger.Example{{File: "a.csv", Line: 26, Message: `Qty is "six"`, Raw: "7,six"}}},
		},
		Orphans: []ledger.Cause{{Table: "lines", Cause: "its order is unknown", Rows: 7}},
		Notes:   []string{"notes.txt fits no table"},
		Steps: []ledger.Step{
			{Name: "Upsert", Needs: []string{"Validate lines"}, Started: start.Add(time.Second), Finished: start.Add(1250 * time.Millisecond)},
			{Name: "Validate lines", Started: start, Finished: start.Add(time.Second)},
		},
	}
	page := render(t, run, section(pipeline.TableChart, "#year|#store_id|#net_sales", "2025|1001|1234567.50", "2026|1002|-1000"))
	assertInOrder(t, extractText(page),
		"Took 2.1 s", "Succeeded, with 1 file held and 1 file pending", "Rows read 1,540 Inserted 1,200 Unchanged 330 Rejected 3 Orphaned 7",
		"…/in/north/c.csv delivery 9, for lines it is cut short", "waybill accept orders 9 --schema shop", "waybill revert orders 9 --schema shop",
		"orders 40 rows read, 1 file 40 unchanged 1 known file skipped",
		"lines 1,500 rows read, 2 files 1,200 inserted 290 unchanged 3 rejected 7 orphaned 1 earlier orphan adopted",
		"8 north 2026-03-04 loaded 1,500 b.csv 1 of 1,201 are shown", "d.csv it is still being written",
		`Qty is no integer 2 rows of lines a.csv:26 Qty is "six" 7,six`, "SKU is empty",
		"its order is unknown 7 rows", "notes.txt fits no table", "Validate lines 1.0 s Upsert 250 ms",
		"Year Store id Net sales 2025 1001 1,234,567.50 2026 1002 -1,000")
	assertInOrder(t, page, "left:0%;width:80%", "left:80%;width:20%")
}

func TestFailuresAreExplained(t *testing.T) {
	sample := section(pipeline.TableChart, "sku|#ref", "A|12345").Result
	sample.Title = "Rows that fail no_negative_stock"
	run := ledger.Run{Status: ledger.Failed, Error: "a check failed\nfix the rows", Samples: []ledger.ResultSet{sample}}
	assertInOrder(t, extractText(render(t, run)), "Failed, nothing published", "as they were", "a check failed fix the rows", sample.Title, "A 12345")

	broken := Section{Title: "Spend", Chart: pipeline.BarChart, Error: "division by zero"}
	assertInOrder(t, extractText(render(t, ledger.Run{Status: ledger.Failed, Published: true}, broken)), "Published, derived tables stale", "Spend division by zero")
}

func TestLongListsAreCutWithACount(t *testing.T) {
	rows := repeat(40, func(i int) string { return fmt.Sprintf("shop%d|%d", i+1, i) })
	table, bars := section(pipeline.TableChart, "shop|#sales", rows...), section(pipeline.BarChart, "shop|#sales", rows...)
	table.Result.Total = 1200
	page := render(t, ledger.Run{Notes: repeat(30, strconv.Itoa)}, table, bars)
	assertInOrder(t, extractText(page), "And 5 more.", "shop25 24 The first 25 of 1,200 rows. All are in all rows.csv", "Sales (EUR) by shop", "The chart shows the first 25 of 40 rows")
	assertInOrder(t, page, `href="./all%20rows.csv"`)
	if strings.Contains(page, "shop26") {
		t.Error("a row past the cut is shown")
	}
}

func TestDataIsEscapedEverywhere(t *testing.T) {
	const markup = "<xmp a='\"&lt;\x1b\u202e>"
	cause := []ledger.Cause{{Table: markup, Cause: markup, Examples: []ledger.Example{{File: markup, Message: markup, Raw: markup}}}}
	run := ledger.Run{
		ID: markup, Pipeline: markup, Schema: markup, Error: markup, Outputs: []string{markup}, Notes: []string{markup}, Rejects: cause, Orphans: cause,
		Tables: map[string]ledger.Counts{markup: {}}, Held: []ledger.Held{{ID: 1, File: markup, Table: markup, Cause: markup}}, Steps: []ledger.Step{{Name: markup}}, Published: true,
		Pending: []ledger.Held{{File: markup, Table: markup, Cause: markup}}, Deliveries: []ledger.Delivery{{Table: markup, Sender: markup, Location: markup}, {}},
	}
	for _, kind := range kinds {
		for _, rows := range [][]string{{markup + "|1", "b|2"}, {markup + "|1", "2026-01|2", "2026-02|3"}} {
			s := section(kind, markup+"|#"+markup, rows...)
			s.Title, s.Note, s.Unit, s.File = markup, markup, markup, markup
			page := render(t, run, s)
			if strings.Contains(page, "<xmp") || strings.ContainsAny(page, "\x1b\u202e") {
				t.Errorf("%s: data reached the page as markup or control codes", kind)
			}
			assertInOrder(t, extractText(page), `<xmp a='"&lt;\x1b\u202e>`)
			if kind == pipeline.BarChart || kind == pipeline.LineChart {
				assertInOrder(t, strings.Join(labels(page, "wide"), "\n"), `<xmp a='"&lt;`)
			}
		}
	}
}

func BenchmarkWrite(b *testing.B) {
	days := section(pipeline.LineChart, "day|#sales", repeat(365, day)...)
	names := repeat(20, func(i int) string { return fmt.Sprintf("A PRODUCT WITH A LONG NAME, NUMBER %d|%d", i, 2000-i) })
	bars, columns := section(pipeline.BarChart, "item|#sales", names...), section(pipeline.BarChart, "day|#sales", repeat(15, day)...)
	sections := []Section{days, days, columns, columns, bars, bars, bars, section(pipeline.PieChart, "item|#sales", names...)}
	for b.Loop() {
		if err := Write(io.Discard, ledger.Run{}, sections); err != nil {
			b.Fatal(err)
		}
	}
}
