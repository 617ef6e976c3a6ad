package console

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/waybill-etl/waybill/internal/ledger"
	"github.com/waybill-etl/waybill/internal/origin"
	"github.com/waybill-etl/waybill/internal/report/summary"
)

// The limits on the lists in a run's summary. The report has more.
const (
	maxCauses    = 5
	maxListLines = 10
)

// PrintRun prints a run's summary. The caller prints its error.
func (p *Printer) PrintRun(run ledger.Run) {
	p.printVerdict(run)
	p.printBody(run)
	p.printOutputs(run.Outputs)
}

// PrintRunDetail prints a run's summary with its error, times and steps.
func (p *Printer) PrintRunDetail(run ledger.Run) {
	p.printVerdict(run)
	p.printLine("")
	for _, field := range [][2]string{{"Job", run.Job}, {"Started", formatTime(run.Started)}, {"Finished", formatTime(run.Finished)}, {"Error", run.Error}} {
		if field[1] != "" {
			p.printLine(fmt.Sprintf("%-10s%s", field[0], EscapeText(field[1])))
		}
	}
	p.printBody(run)
	if len(run.Steps) > 0 {
		p.printHeading(bold, "Steps")
		p.printGraph(run.Steps, gap)
	}
	p.printOutputs(run.Outputs)
}

// PrintRuns prints one line for each run.
func (p *Printer) PrintRuns(runs []ledger.Run) {
	result := ledger.ResultSet{Columns: []ledger.Heading{
		{Name: "run"}, {Name: "pipeline"}, {Name: "schema"}, {Name: "started"}, {Name: "took", Numeric: true},
		{Name: "read", Numeric: true}, {Name: "rejected", Numeric: true}, {Name: "outcome"},
	}}
	for _, run := range runs {
		total := summary.SumCounts(run)
		result.Rows = append(result.Rows, []string{
			run.ID, run.Pipeline, run.Schema, formatTime(run.Started), summary.FormatDuration(run.Started, run.Finished),
			humanize.Comma(total.Read), humanize.Comma(total.Rejected), strings.ToLower(summary.SummarizeRun(run).Title),
		})
	}
	p.PrintResultSet(result)
}

func formatTime(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.Format(time.DateTime)
}

func (p *Printer) printVerdict(run ledger.Run) {
	verdict := summary.SummarizeRun(run)
	about := "run " + run.ID + ", schema " + run.Schema
	if duration := summary.FormatDuration(run.Started, run.Finished); duration != "" {
		about += ", " + duration
	}
	title, about, separator := EscapeText(run.Pipeline)+": "+strings.ToLower(verdict.Title), EscapeText("("+about+")"), " "
	if len(title)+len(about) >= pageWidth {
		separator = "\n"
	}
	p.printLine(p.applyStyle(toneStyles[verdict.Tone], title) + separator + p.applyStyle(faint, about))
	if verdict.Tone != summary.Good {
		p.printLine(verdict.Meaning)
	}
}

func (p *Printer) printBody(run ledger.Run) {
	p.printHeldFiles(summary.ListHeldFiles(run))
	p.printLedger(summary.ListTables(run), summary.SumCounts(run))
	p.printRunDeliveries(run)
	if run.ArchivedFiles > 0 {
		p.printLine(gap + p.applyStyle(faint, summary.FormatCount(run.ArchivedFiles, "file")+" archived"))
	}
	var pending, notes []string
	for _, file := range run.Pending {
		pending = append(pending, p.formatPath(file.File)+": "+EscapeText(file.Cause))
	}
	for _, note := range run.Notes {
		notes = append(notes, EscapeText(note))
	}
	p.printList(bold, "Pending files", pending)
	p.printTopCauses("Rejected rows", run.Rejects)
	p.printTopCauses("Orphaned rows", run.Orphans)
	p.printList(bold, "Notes", notes)
	for _, result := range run.Samples {
		p.printExcerpt(result)
	}
	for _, result := range run.Findings {
		p.printExcerpt(summary.GroupAmountDigits(result))
	}
}

func (p *Printer) printExcerpt(result ledger.ResultSet) {
	p.printHeading(bold, result.Title)
	result.Total = max(result.Total, int64(len(result.Rows)))
	result.Rows = result.Rows[:min(len(result.Rows), 2*maxListLines)]
	p.printTable(result, gap, pageWidth)
}

// printLedger omits the statuses that no row has.
func (p *Printer) printLedger(tables []summary.Table, total ledger.Counts) {
	if total == (ledger.Counts{}) {
		return
	}
	result := ledger.ResultSet{Columns: []ledger.Heading{{Name: "table"}, {Name: "files", Numeric: true}, {Name: "read", Numeric: true}}}
	for _, table := range tables {
		result.Rows = append(result.Rows, []string{table.Name, humanize.Comma(int64(table.Files)), humanize.Comma(table.Read)})
	}
	headline := summary.Table{Counts: total}.ListHeadlineStatuses()
	for i, status := range summary.ListRowStatuses(total) {
		if slices.Contains(headline, status) {
			result.Columns = append(result.Columns, ledger.Heading{Name: status.Name, Numeric: true})
			for row, table := range tables {
				result.Rows[row] = append(result.Rows[row], humanize.Comma(summary.ListRowStatuses(table.Counts)[i].Rows))
			}
		}
	}
	if sumWidths(measureColumns(result)) > pageWidth-len(gap) {
		result = buildCompactLedger(tables)
	}
	p.printLine("")
	if total.Files > 0 || total.Read > 0 {
		p.printTable(result, gap, pageWidth)
	}
	for _, table := range tables {
		if extraCounts := table.FormatExtraCounts(); len(extraCounts) > 0 {
			p.printLine(gap + p.applyStyle(faint, EscapeText(table.Name)+": "+strings.Join(extraCounts, ", ")))
		}
	}
}

// buildCompactLedger returns the ledger for numbers that are too wide to have a column each.
func buildCompactLedger(tables []summary.Table) ledger.ResultSet {
	result := ledger.ResultSet{Columns: []ledger.Heading{{Name: "table"}, {Name: "files", Numeric: true}, {Name: "read", Numeric: true}, {Name: "of which"}}}
	for _, table := range tables {
		var terms []string
		for _, status := range table.ListNonZeroStatuses() {
			terms = append(terms, humanize.Comma(status.Rows)+" "+status.Name)
		}
		result.Rows = append(result.Rows, []string{table.Name, humanize.Comma(int64(table.Files)), humanize.Comma(table.Read), strings.Join(terms, ", ")})
	}
	return result
}

func (p *Printer) printList(s style, title string, lines []string) {
	if len(lines) == 0 {
		return
	}
	p.printHeading(s, title)
	for _, line := range lines[:min(len(lines), maxListLines)] {
		p.printLine(gap + line)
	}
	p.printOmittedCount(len(lines) - maxListLines)
}

func (p *Printer) printOmittedCount(n int) {
	if n > 0 {
		p.printLine(gap + p.applyStyle(faint, "… and "+humanize.Comma(int64(n))+" more"))
	}
}

func (p *Printer) printOutputs(paths []string) {
	if len(paths) == 0 {
		return
	}
	p.printLine("")
	report := slices.IndexFunc(paths, func(path string) bool { return filepath.Base(path) == "report.html" })
	if report < 0 {
		p.printLine("Wrote " + summary.FormatCount(len(paths), "file") + " to " + p.formatPath(origin.GetDirectory(paths[0])))
		return
	}
	line := "Report: " + p.applyStyle(bold, p.formatPath(paths[report]))
	if len(paths) > 1 {
		line += " (and " + summary.FormatCount(len(paths)-1, "other file") + " beside it)"
	}
	p.printLine(line)
}
