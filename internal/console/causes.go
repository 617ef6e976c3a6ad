package console

import (
	"fmt"

	"github.com/mattn/go-runewidth"

	"github.com/waybill-etl/waybill/internal/ledger"
	"github.com/waybill-etl/waybill/internal/rejects"
	"github.com/waybill-etl/waybill/internal/report/summary"
)

// PrintCauses prints groups of rejected rows, each with all of its examples.
func (p *Printer) PrintCauses(causes []ledger.Cause) {
	if len(causes) == 0 {
		p.printLine("No rejected rows.")
	}
	for i, cause := range causes {
		if i > 0 {
			p.printLine("")
		}
		p.printLine(p.applyStyle(bold, formatCause(cause)))
		for _, example := range cause.Examples {
			line := gap + p.formatExample(example)
			if example.ID != 0 {
				line += " " + p.applyStyle(faint, fmt.Sprintf("(reject %d)", example.ID))
			}
			p.printLine(line)
			if example.Raw != "" {
				line := runewidth.Truncate(EscapeText(example.Raw), pageWidth-2*len(gap), " …")
				p.printLine(gap + gap + p.applyStyle(faint, line))
			}
		}
		p.printOmittedCount(int(cause.Rows) - len(cause.Examples))
	}
}

// PrintFixes prints one line for each fix.
func (p *Printer) PrintFixes(fixes []rejects.LiveFix) {
	result := ledger.ResultSet{Columns: []ledger.Heading{{Name: "id", Numeric: true}, {Name: "table"}, {Name: "sender"}, {Name: "fix"}, {Name: "record"}, {Name: "file"}}}
	for _, fix := range fixes {
		result.Rows = append(result.Rows, []string{fmt.Sprint(fix.ID), fix.Table, fix.Sender, rejects.FormatChanges(fix.Changes),
			runewidth.Truncate(fix.Raw, 2*minWrapWidth, "…"), fmt.Sprintf("%s:%d", p.shortenPath(fix.File), fix.Line)})
	}
	p.PrintResultSet(summary.DropEmptyColumns(result))
}

// printTopCauses prints the largest groups, each with one example.
func (p *Printer) printTopCauses(title string, causes []ledger.Cause) {
	if len(causes) == 0 {
		return
	}
	p.printHeading(bold, title)
	for _, cause := range summary.ListLargestCauses(causes, maxCauses) {
		// For a single row, the example's message includes the cause.
		if cause.Rows == 1 && len(cause.Examples) == 1 {
			p.printLine(gap + p.formatExample(cause.Examples[0]))
			continue
		}
		p.printLine(gap + formatCause(cause))
		if len(cause.Examples) > 0 {
			p.printLine(gap + gap + p.applyStyle(faint, p.formatExample(cause.Examples[0])))
		}
	}
	if rest := len(causes) - maxCauses; rest > 0 {
		p.printLine(gap + p.applyStyle(faint, "… and "+summary.FormatCount(rest, "more cause")))
	}
}

func formatCause(cause ledger.Cause) string {
	return EscapeText(summary.FormatCount(cause.Rows, "row") + " of " + cause.Table + ": " + cause.Cause)
}

func (p *Printer) formatExample(example ledger.Example) string {
	example.File = p.formatPath(example.File)
	return summary.FormatPosition(example) + ": " + EscapeText(example.Message)
}
