package console

import (
	"math"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/jedib0t/go-pretty/v6/text"

	"github.com/waybill-etl/waybill/internal/delivery"
	"github.com/waybill-etl/waybill/internal/ledger"
	"github.com/waybill-etl/waybill/internal/report/summary"
	"github.com/waybill-etl/waybill/internal/store"
)

// PrintDeliveries prints one line for each delivery, and then the reasons of those that have one.
func (p *Printer) PrintDeliveries(rows []store.DeliveryRow) {
	result := ledger.ResultSet{Columns: []ledger.Heading{{Name: "id", Numeric: true}, {Name: "table"}, {Name: "sender"}, {Name: "date"},
		{Name: "status"}, {Name: "read", Numeric: true}, {Name: "rejected", Numeric: true}, {Name: "file"}}}
	var reasons []string
	for _, row := range rows {
		id, file := strconv.FormatInt(row.ID, 10), p.shortenPath(row.Location)
		if row.Sheet != nil {
			file += " [" + *row.Sheet + "]"
		}
		result.Rows = append(result.Rows, []string{id, row.TableName, row.Sender, summary.FormatDate(row.AsOf), string(row.Status),
			formatOptionalCount(row.Read), formatOptionalCount(row.Rejected), file})
		if reason := describeReason(row); reason != "" {
			reasons = append(reasons, id+": "+EscapeText(reason))
		}
	}
	p.PrintResultSet(summary.DropEmptyColumns(result))
	if len(reasons) > 0 {
		p.printLine("")
	}
	for _, reason := range reasons {
		p.printLine(reason)
	}
}

// printRunDeliveries prints the deliveries that a run received or changed.
func (p *Printer) printRunDeliveries(run ledger.Run) {
	if len(run.Deliveries) == 0 {
		return
	}
	result := summary.TabulateDeliveries(run, maxListLines, p.shortenPath)
	omittedCount := int(result.Total) - len(result.Rows)
	result.Total = 0
	p.printHeading(bold, result.Title)
	// A path is of no use once it is wrapped.
	p.printTable(result, gap, math.MaxInt)
	p.printOmittedCount(omittedCount)
}

func (p *Printer) printHeldFiles(files []summary.HeldFile) {
	if len(files) == 0 {
		return
	}
	p.printHeading(toneStyles[summary.Warning], "Held files")
	for _, file := range files[:min(len(files), maxListLines)] {
		line := gap + p.formatPath(file.File)
		if label := file.FormatLabel(); label != "" {
			line += " " + p.applyStyle(faint, "("+EscapeText(label)+")")
		}
		p.printLine(line)
		for line := range strings.SplitSeq(text.WrapSoft(EscapeText(file.Cause), pageWidth-2*len(gap)), "\n") {
			p.printLine(gap + gap + strings.TrimRight(line, " "))
		}
		for _, command := range [][2]string{{"to load it:    ", file.Accept}, {"to dismiss it: ", file.Revert}} {
			if command[1] != "" {
				p.printLine(gap + gap + p.applyStyle(faint, command[0]) + EscapeText(command[1]))
			}
		}
	}
	p.printOmittedCount(len(files) - maxListLines)
}

// describeReason says why a delivery has its status, and who decided that.
func describeReason(row store.DeliveryRow) (reason string) {
	if row.Reason != nil {
		reason = *row.Reason
	}
	verb, isDecided := map[delivery.Status]string{delivery.Loaded: "accepted", delivery.Reverted: "reverted"}[row.Status]
	if !isDecided || row.DecidedBy == nil {
		return reason
	}
	return strings.TrimSuffix(verb+" by "+*row.DecidedBy+" at "+formatTime(*row.DecidedAt)+": "+reason, ": ")
}

func formatOptionalCount(count *int64) string {
	if count == nil {
		return ""
	}
	return humanize.Comma(*count)
}
