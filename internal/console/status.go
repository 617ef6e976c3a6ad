package console

import (
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/waybill-etl/waybill/internal/freshness"
	"github.com/waybill-etl/waybill/internal/ledger"
	"github.com/waybill-etl/waybill/internal/report/summary"
	"github.com/waybill-etl/waybill/internal/store"
)

// PrintStatuses prints a verdict, and then one line for each sender.
func (p *Printer) PrintStatuses(statuses []freshness.Status) {
	result := ledger.ResultSet{Columns: []ledger.Heading{{Name: "table"}, {Name: "sender"}, {Name: "status"}, {Name: "last delivery"}, {Name: "due"},
		{Name: "held", Numeric: true}, {Name: "pending", Numeric: true}, {Name: "open rejects", Numeric: true}}}
	var lateCount, heldCount int64
	for _, s := range statuses {
		table, lastDelivery := s.Schema+"."+s.Table, "never"
		if s.Table == store.NoTable {
			table, lastDelivery = s.Schema+" (fits no table)", ""
		} else if s.LastDelivery != nil {
			lastDelivery = formatTime(s.LastDelivery.LoadedAt.Local())
		}
		if heldCount += s.HeldFiles; s.IsLate {
			lateCount++
		}
		result.Rows = append(result.Rows, []string{table, s.Name, describeStatus(s), lastDelivery, formatTime(s.Due.Local()),
			formatNonZero(s.HeldFiles), formatNonZero(s.PendingFiles), formatNonZero(s.OpenRejects)})
	}
	verdict, tone := "No sender is late, and no file is held.", summary.Good
	if slices.ContainsFunc(statuses, freshness.Status.NeedsAttention) {
		verdict, tone = summary.FormatCount(lateCount, "late sender")+", "+summary.FormatCount(heldCount, "held file")+".", summary.Warning
	}
	p.printLine(p.applyStyle(toneStyles[tone], verdict))
	p.printLine("")
	p.PrintResultSet(summary.DropEmptyColumns(result))
}

func describeStatus(s freshness.Status) string {
	var words []string
	if s.IsLate {
		words = append(words, "late")
	}
	if s.HeldFiles > 0 {
		words = append(words, "held")
	}
	if words == nil {
		return "ok"
	}
	return strings.Join(words, ", ")
}

func formatNonZero(count int64) string {
	if count == 0 {
		return ""
	}
	return humanize.Comma(count)
}
