package console

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/waybill-etl/waybill/internal/ledger"
	"github.com/waybill-etl/waybill/internal/rejects"
	"github.com/waybill-etl/waybill/internal/report/summary"
	"github.com/waybill-etl/waybill/internal/store"
	"github.com/waybill-etl/waybill/internal/trace"
)

// PrintTrace prints each row's status, source, values, fix and versions.
func (p *Printer) PrintTrace(rows []trace.Row) {
	for i, row := range rows {
		if i > 0 {
			p.printLine("")
		}
		line := p.applyStyle(bold, EscapeText(fmt.Sprintf("%s (%s): %s", row.Table, row.Key, row.Status)))
		if row.Time != nil {
			line += " " + formatTime(row.Time.Local())
		}
		if row.Reason != "" {
			line += ": " + EscapeText(row.Reason)
		}
		p.printLine(line)
		if d := row.Delivery; d != nil {
			p.printField("delivery", strings.TrimSuffix(fmt.Sprintf("%d from %s", d.ID, d.Sender), " from ")+", dated "+summary.FormatDate(d.AsOf)+", "+d.Status)
			p.printField("from", strings.TrimSuffix(fmt.Sprintf("%s:%d, read by run %s", p.shortenPath(row.File), row.Line, row.Run), ", read by run "))
		}
		p.printField("record", row.Raw)
		p.printField("fix", describeFix(row.Fix))
		p.printValues(row)
		p.printVersions(row)
	}
}

func (p *Printer) printField(name, value string) {
	if value != "" {
		p.printLine(gap + p.applyStyle(faint, fmt.Sprintf("%-10s", name)) + EscapeText(value))
	}
}

func describeFix(fix *trace.Fix) string {
	switch {
	case fix == nil:
		return ""
	case fix.EndedBy != 0:
		return fmt.Sprintf("%s (fix %d, ended by delivery %d)", rejects.FormatChanges(fix.Changes), fix.ID, fix.EndedBy)
	}
	return fmt.Sprintf("%s (fix %d)", rejects.FormatChanges(fix.Changes), fix.ID)
}

func (p *Printer) printValues(row trace.Row) {
	label, width := "values", 0
	for _, column := range row.Columns {
		width = max(width, len(column))
	}
	for _, column := range row.Columns {
		if _, exists := row.Values[column]; exists {
			p.printField(label, strings.TrimRight(fmt.Sprintf("%-*s  %s", width, column, formatValue(row.Values, column)), " "))
			label = ""
		}
	}
}

func formatValue(values store.RowValues, column string) string {
	if value := values[column]; value != nil {
		return *value
	}
	return ""
}

// printVersions prints a key's versions, with the columns in which they differ.
func (p *Printer) printVersions(row trace.Row) {
	if len(row.Versions) == 0 {
		return
	}
	changedColumns := slices.DeleteFunc(slices.Clone(row.Columns), func(column string) bool {
		return !slices.ContainsFunc(row.Versions, func(v trace.Version) bool {
			return formatValue(v.Values, column) != formatValue(row.Versions[0].Values, column)
		})
	})
	result := ledger.ResultSet{Total: row.VersionCount, Columns: []ledger.Heading{{Name: "valid from"}, {Name: "valid to"}, {Name: "delivery", Numeric: true}}}
	for _, column := range changedColumns {
		result.Columns = append(result.Columns, ledger.Heading{Name: column})
	}
	for _, version := range row.Versions {
		cells := []string{summary.FormatDate(version.ValidFrom), "", "by hand"}
		if version.ValidTo != nil {
			cells[1] = summary.FormatDate(*version.ValidTo)
		}
		if version.Line != 0 {
			cells[2] = fmt.Sprint(version.DeliveryID)
		}
		for _, column := range changedColumns {
			cells = append(cells, formatValue(version.Values, column))
		}
		result.Rows = append(result.Rows, cells)
	}
	p.printLine(gap + p.applyStyle(faint, "versions"))
	p.printTable(result, gap+gap, math.MaxInt)
}
