package formats_test

import (
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/xuri/excelize/v2"

	"github.com/waybill-etl/waybill/internal/source"
	"github.com/waybill-etl/waybill/internal/source/formats"
	"github.com/waybill-etl/waybill/internal/source/sourcetest"
)

type sale struct {
	Invoice, Code, Description string
	Quantity                   int
	At                         time.Time
	Price                      float64
	Customer                   int
	Country                    string
}

var saleHeader = []string{"Invoice", "Code", "Description", "Quantity", "At", "Price", "Customer", "Country"}

func generateSales(count int) []sale {
	rows := make([]sale, count)
	for i := range rows {
		rows[i] = sale{
			fmt.Sprint(500000 + i/20), fmt.Sprint(20000+i*7%3000, "A"), fmt.Sprint("ENAMEL WATERING CAN NO ", i*7%3000), i % 48,
			time.Unix(1_700_000_000+int64(i/20)*60, 0).UTC(), float64(i*31%2000) / 100, 12000 + i/20%4000, "United Kingdom",
		}
	}
	return rows
}

func formatSales(count int, header, layout string) string {
	var b strings.Builder
	b.WriteString(header)
	for _, s := range generateSales(count) {
		fmt.Fprintf(&b, layout+"\n", s.Invoice, s.Code, s.Description, s.Quantity, s.At.Format(time.DateTime), s.Price, s.Customer, s.Country)
	}
	return b.String()
}

func buildSalesCSV(count int, cell string) string {
	return formatSales(count, strings.Join(saleHeader, ",")+"\n", strings.Repeat(cell+",", 7)+cell)
}

func buildSalesJSON(count int) string {
	return formatSales(count, "", `{"Invoice":%q,"Code":%q,"Description":%q,"Quantity":%v,"At":%q,"Price":%v,"Customer":%v,"Country":%q}`)
}

// formatCells formats each name in saleHeader with layout.
func formatCells(layout string) (cells string) {
	for _, name := range saleHeader {
		cells += fmt.Sprintf(layout, name)
	}
	return cells
}

func buildSalesXLS(count int) string {
	var cells strings.Builder
	for i, line := range strings.Split(buildSalesCSV(count, "%v"), "\n") {
		cells.WriteString(sourcetest.BuildLabelRow(i+1, strings.Split(line, ",")...))
	}
	return sourcetest.BuildXLS(cells.String())
}

func buildSalesWorkbook(count int) string {
	book := excelize.NewFile()
	defer book.Close()
	sourcetest.Check(book.SetSheetRow("Sheet1", "A1", &saleHeader))
	for i, s := range generateSales(count) {
		sourcetest.Check(book.SetSheetRow("Sheet1", fmt.Sprint("A", i+2), &[]any{s.Invoice, s.Code, s.Description, s.Quantity, s.At, s.Price, s.Customer, s.Country}))
	}
	return sourcetest.Must(book.WriteToBuffer()).String()
}

func TestCleanTextIsReadWithoutAllocatingForEachRow(t *testing.T) {
	const rows = 10_000
	for name, content := range map[string]string{"plain.csv": buildSalesCSV(rows, "%v"), "quoted.csv": buildSalesCSV(rows, `"%v"""`), "a.jsonl": buildSalesJSON(rows)} {
		input := sourcetest.NewInput(name, content)
		shape := sourcetest.Must(formats.Inspect(t.Context(), input, source.Options{}, nil))
		allocations := testing.AllocsPerRun(1, func() {
			sourcetest.Must(formats.Split(t.Context(), input, shape, input.Size/2))
			sourcetest.Check(formats.Read(t.Context(), input, shape, shape.Body, sourcetest.SelectAll(shape), func(*source.Record) error { return nil }))
		})
		if allocations > rows/100 {
			t.Errorf("%s: %v allocations for %d rows", name, allocations, rows)
		}
	}
}

func getCPUSeconds() float64 {
	var usage syscall.Rusage
	sourcetest.Check(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano()).Seconds()
}

// BenchmarkFormats reports rates by CPU time, which other work on the machine hardly changes.
func BenchmarkFormats(b *testing.B) {
	for _, c := range []struct {
		name    string
		rows    int
		content func(rows int) string
	}{
		{"plain.csv", 200_000, func(rows int) string { return buildSalesCSV(rows, "%v") }},
		{"quoted.csv", 200_000, func(rows int) string { return buildSalesCSV(rows, `"%v"`) }},
		{"plain.csv.gz", 200_000, func(rows int) string { return sourcetest.BuildGzip(buildSalesCSV(rows, "%v")) }},
		{"plain.jsonl", 200_000, buildSalesJSON},
		{"snappy.parquet", 200_000, func(rows int) string {
			return sourcetest.BuildParquet(generateSales(rows), parquet.Compression(&parquet.Snappy))
		}},
		{"sheet.xlsx", 20_000, buildSalesWorkbook},
		{"array.json", 200_000, func(rows int) string { return "[" + strings.ReplaceAll(buildSalesJSON(rows), "\n", ",\n") + "null]" }},
		{"feed.xml", 200_000, func(rows int) string {
			return formatSales(rows, "<feed>", "<sale>"+formatCells("<%[1]s>%%v</%[1]s>")+"</sale>") + "</feed>"
		}},
		{"page.xls", 200_000, func(rows int) string {
			return formatSales(rows, "<table>"+formatCells("<th>%s</th>"), "<tr>"+strings.Repeat("<td>%v</td>", len(saleHeader))+"</tr>") + "</table>"
		}},
		{"2003.xls", 100_000, func(rows int) string {
			const start, cell = `<Workbook xmlns="urn:schemas-microsoft-com:office:spreadsheet"><Worksheet ss:Name="A"><Table>`, `<Cell><Data ss:Type="String">%v</Data></Cell>`
			return formatSales(rows, start+"<Row>"+formatCells(cell)+"</Row>", "<Row>"+strings.Repeat(cell, len(saleHeader))+"</Row>") + "</Table></Worksheet></Workbook>"
		}},
		{"binary.xls", 65_000, buildSalesXLS},
	} {
		b.Run(c.name, func(b *testing.B) {
			input := sourcetest.NewInput(c.name, c.content(c.rows))
			shape := sourcetest.Must(formats.Inspect(b.Context(), input, source.Options{}, nil))
			measure := func(step string, do func()) {
				b.Run(step, func(b *testing.B) {
					b.ReportAllocs()
					start := getCPUSeconds()
					for b.Loop() {
						do()
					}
					seconds := (getCPUSeconds() - start) / float64(b.N)
					b.ReportMetric(float64(input.Size)/1e6/seconds, "MB/cpu-s")
					b.ReportMetric(seconds*1e9/float64(c.rows), "cpu-ns/row")
				})
			}
			measure("Inspect", func() {
				sourcetest.Must(formats.Inspect(b.Context(), input, source.Options{}, sourcetest.NewScorer(saleHeader...)))
			})
			measure("Split", func() { sourcetest.Must(formats.Split(b.Context(), input, shape, 2<<20)) })
			measure("Read", func() {
				sourcetest.Check(formats.Read(b.Context(), input, shape, shape.Body, sourcetest.SelectAll(shape), func(*source.Record) error { return nil }))
			})
		})
	}
}
