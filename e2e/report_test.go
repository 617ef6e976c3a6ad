package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
)

// findLayoutErrorsScript reports horizontal overflow of the page, and chart labels that overlap or are clipped.
const findLayoutErrorsScript = `(() => {
	const found = [], page = document.documentElement;
	if (page.scrollWidth > page.clientWidth) found.push("the page overflows horizontally");
	for (const chart of document.querySelectorAll("figure svg")) {
		const card = chart.closest("section").getBoundingClientRect();
		const labels = [...chart.querySelectorAll("text")].map(l => [l.textContent, l.getBoundingClientRect()]).filter(([, box]) => box.width);
		labels.forEach(([text, a], i) => {
			if (a.left < card.left || a.right > card.right) found.push(text + " overflows its card");
			for (const [other, b] of labels.slice(0, i))
				if (a.left < b.right && b.left < a.right && a.top + 2 < b.bottom && b.top + 2 < a.bottom) found.push(text + " overlaps " + other);
		});
	}
	return found;
})()`

// checkReport checks the layout of directory's report at widths of 360 and 1200 pixels, and returns its text at 1200.
func (b *browser) checkReport(directory string) string {
	b.t.Helper()
	address := "file://" + filepath.Join(directory, "report.html")
	b.runActions(chromedp.Navigate(address))
	for _, width := range []int64{360, 1200} {
		b.runActions(chromedp.EmulateViewport(width, 800))
		if layoutErrors := evaluateScript[[]string](b, findLayoutErrorsScript); len(layoutErrors) > 0 {
			b.t.Errorf("%s at %d pixels: %q", address, width, layoutErrors)
		}
	}
	text := b.getText()
	if requests, consoleMessages := b.drainEvents(); len(requests) != 1 || len(consoleMessages) > 0 {
		b.t.Errorf("%s: requests %q, console %q; expected only the page itself", address, requests, consoleMessages)
	}
	return text
}

func TestReportsShowTheirKeyFigures(t *testing.T) {
	b, env := newBrowser(t), newSharedEnv(t)
	env.writeSamples()
	const money = `'FM999,999,990.00'`
	for _, c := range []struct {
		pipeline string
		charts   int
		// figures is a query for texts that the report must contain, in addition to expectedTexts.
		figures       string
		expectedTexts []string
	}{
		{
			"retail", 6, `SELECT 'United Kingdom ' || to_char(sum(total_price), ` + money + `) FROM retail_sales WHERE country = 'United Kingdom' AND total_price > 0`,
			[]string{"Rows read 5,949 Inserted 5,945 Rejected 4", "retail/2025-09.csv:214", "STONEWARE TEAPOT (4101) BRASS TEA STRAINER (4102) 30 96.8 15.3"},
		},
		{
			"sales", 2, `SELECT holiday || ' 2 ' || to_char(avg_sales, ` + money + `) || ' ' || uplift_percent FROM holiday_sales WHERE holiday <> 'none'`,
			[]string{"Rows read 4,160 Inserted 4,157 Rejected 3", "Average weekly sales (USD)", "Before Christmas 61.01"},
		},
		{
			"cars", 2, `SELECT dealership_id || ' ' || count(*) FROM dealer_data GROUP BY dealership_id`,
			[]string{"Dealerships 12 In stock 573 Sold 0", "provider2/dealership2.csv:14 vin is empty"},
		},
		{
			"procurement", 3, `SELECT 'Spend (EUR) ' || to_char(sum(line_total_eur), ` + money + `) FROM order_details WHERE status <> 'Cancelled'`,
			[]string{"Rejected 3 Orphaned 8", "Lines waiting 8", "Mismatched orders 5", "4500100401-1"},
		},
	} {
		env := env.withSchemaSuffix(c.pipeline)
		env.runPipeline("--out", c.pipeline, c.pipeline, "samples/"+c.pipeline)
		text := b.checkReport(env.resolvePath(c.pipeline))
		env.assertContains(text, append(c.expectedTexts, "Succeeded", "Upsert")...)
		figures := env.queryRows(c.figures)
		for _, row := range figures {
			env.assertContains(text, row[0])
		}
		charts := evaluateScript[int](b, `[...document.querySelectorAll("figure svg")].filter(chart => chart.clientHeight > 50).length`)
		if len(figures) == 0 || charts < c.charts {
			t.Errorf("%s has %d figures to find and shows %d charts, expected at least %d", c.pipeline, len(figures), charts, c.charts)
		}
	}
}

func TestReportShowsMarkupInDataAsText(t *testing.T) {
	const markup = "<script>alert(1)</script>"
	b, env := newBrowser(t), newSharedEnv(t)
	lines := "InvoiceNo,StockCode,Description,Quantity,InvoiceDate,UnitPrice,CustomerID,Country\n" +
		"1,1000,@,1,2025-01-02 10:00:00,2.50,7,@\n1,2000,MUG,1,2025-01-02 10:00:00,2.50,7,@\n2,1000,@,@,2025-01-02 11:00:00,2.50,7,Peru\n"
	env.runPipeline("--out", "out", "retail", env.writeFile("lines.csv", strings.ReplaceAll(lines, "@", markup)))
	env.assertContains(b.checkReport(env.resolvePath("out")), markup+" (1000) MUG (2000)", "2,1000,"+markup, markup+" 5.00 100.0%")
	env.assertContains(evaluateScript[string](b, `[...document.querySelectorAll(".wide text")].map(label => label.textContent).join()`), markup)
	if n := evaluateScript[int](b, "document.scripts.length"); n > 0 {
		t.Errorf("the report has %d scripts", n)
	}
}

func TestReportOfAFailedRunShowsTheCause(t *testing.T) {
	b, env := newBrowser(t), newSharedEnv(t)
	env.writeFile("lines.csv", "InvoiceNo,StockCode,Description,Quantity,InvoiceDate,UnitPrice,CustomerID,Country\n1,1000,MUG,1,01/02/2025 10:00,2.50,7,Peru\n")
	env.runPipelineWithStatus(1, "--out", "out", "retail", "lines.csv")
	env.assertContains(b.checkReport(env.resolvePath("out")), "Failed, nothing published", "--date-order")
}
