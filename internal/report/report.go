// Package report writes a run's report as one self-contained HTML file.
package report

import (
	"embed"
	"fmt"
	"html/template"
	"io"
	"net/url"
	"path/filepath"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/waybill-etl/waybill/internal/ledger"
	"github.com/waybill-etl/waybill/internal/report/summary"
	"github.com/waybill-etl/waybill/pipeline"
)

// maxShownRows is the most rows of any table or list that the report shows.
const maxShownRows = 25

// Section is a part of the report with its query's result, or its error.
type Section struct {
	pipeline.Section
	Result ledger.ResultSet `json:"result"`
	Error  string           `json:"error,omitempty"`
}

//go:embed page.html parts.html style.css
var files embed.FS

// StyleSheet is the report's CSS, on which the web console's builds.
//
//go:embed style.css
var StyleSheet string

var functions = template.FuncMap{
	"text":     summary.EscapeControlCodes,
	"lines":    func(text string) []string { return strings.Split(strings.TrimSpace(text), "\n") },
	"comma":    humanize.Comma,
	"rows":     func(n int64) string { return summary.FormatCount(n, "row") },
	"files":    func(n int) string { return summary.FormatCount(n, "file") },
	"position": summary.FormatPosition,
	"title":    formatHeading,
	"path":     shortenPath,
	"base":     filepath.Base,
	"link":     func(path string) string { return "./" + url.PathEscape(filepath.Base(path)) },
	"raw":      func(record string) string { return truncateText(summary.EscapeControlCodes(record), maxRawWidth) },
}

// page is what the template shows.
type page struct {
	Run        ledger.Run
	Verdict    summary.Verdict
	Duration   string
	Total      summary.Table
	Tables     []summary.Table
	Samples    []table
	Held       excerpt[summary.HeldFile]
	Pending    excerpt[ledger.Held]
	Deliveries table
	Rejects    excerpt[ledger.Cause]
	Orphans    excerpt[ledger.Cause]
	Notes      excerpt[string]
	Timeline   timeline
	Sections   []figure
}

// excerpt is the start of a list, and how many more it has.
type excerpt[T any] struct {
	Shown []T
	More  int64
}

func newExcerpt[T any](list []T) excerpt[T] {
	n := min(len(list), maxShownRows)
	return excerpt[T]{list[:n], int64(len(list) - n)}
}

// Write writes the report of a run. It needs no script and no network.
func Write(w io.Writer, run ledger.Run, sections []Section) error {
	p := page{
		Run:        run,
		Verdict:    summary.SummarizeRun(run),
		Duration:   summary.FormatDuration(run.Started, run.Finished),
		Total:      summary.Table{Counts: summary.SumCounts(run)},
		Tables:     summary.ListTables(run),
		Held:       newExcerpt(summary.ListHeldFiles(run)),
		Pending:    newExcerpt(run.Pending),
		Deliveries: newTable(summary.TabulateDeliveries(run, maxShownRows, filepath.Base), ""),
		Rejects:    newExcerpt(summary.ListLargestCauses(run.Rejects, len(run.Rejects))),
		Orphans:    newExcerpt(summary.ListLargestCauses(run.Orphans, len(run.Orphans))),
		Notes:      newExcerpt(run.Notes),
		Timeline:   newTimeline(run),
	}
	for _, sample := range run.Samples {
		p.Samples = append(p.Samples, newTable(sample, ""))
	}
	for _, section := range sections {
		f, err := newFigure(section)
		if err != nil {
			return fmt.Errorf("draw the report section %q: %w", section.Title, err)
		}
		p.Sections = append(p.Sections, f)
	}
	layout, err := template.New("page.html").Funcs(functions).ParseFS(files, "*")
	if err != nil {
		return err
	}
	return layout.Execute(w, p)
}
