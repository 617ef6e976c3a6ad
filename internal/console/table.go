package console

import (
	"math"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/jedib0t/go-pretty/v6/text"

	"github.com/waybill-etl/waybill/internal/ledger"
	"github.com/waybill-etl/waybill/internal/report/summary"
)

const (
	gap = "  "
	// minWrapWidth is the width below which a text column is not narrowed.
	minWrapWidth = 20
)

var tableStyle = table.Style{
	Box:     table.BoxStyle{MiddleHorizontal: "─", MiddleSeparator: gap, MiddleVertical: gap},
	Options: table.Options{SeparateColumns: true, SeparateHeader: true},
}

// PrintResultSet prints a query's result, with every cell whole and on one line.
func (p *Printer) PrintResultSet(result ledger.ResultSet) {
	if result.Title != "" {
		p.printLine(p.applyStyle(bold, EscapeText(result.Title)))
	}
	p.printTable(result, "", math.MaxInt)
}

// printTable wraps text columns if that brings the table, with its indent, within maxWidth.
func (p *Printer) printTable(result ledger.ResultSet, indent string, maxWidth int) {
	writer := table.NewWriter()
	writer.SetStyle(tableStyle)
	writer.SuppressTrailingSpaces()
	var names []string
	var configs []table.ColumnConfig
	for i, width := range fitColumns(result, maxWidth-len(indent)) {
		config := table.ColumnConfig{Number: i + 1, WidthMax: width, WidthMaxEnforcer: text.WrapSoft}
		if result.Columns[i].Numeric {
			config.Align, config.AlignHeader = text.AlignRight, text.AlignRight
		}
		names, configs = append(names, result.Columns[i].Name), append(configs, config)
	}
	writer.SetColumnConfigs(configs)
	writer.AppendHeader(escapeRow(names))
	for _, row := range result.Rows {
		writer.AppendRow(escapeRow(row))
	}
	for line := range strings.SplitSeq(writer.Render(), "\n") {
		if strings.Trim(line, "─ ") == "" {
			line = p.applyStyle(faint, line)
		}
		p.printLine(indent + line)
	}
	switch rowCount := int64(len(result.Rows)); {
	case result.Total > rowCount:
		p.printLine(indent + p.applyStyle(faint, "("+humanize.Comma(rowCount)+" of "+summary.FormatCount(result.Total, "row")+")"))
	case rowCount == 0:
		p.printLine(indent + p.applyStyle(faint, "(no rows)"))
	}
}

func escapeRow(cells []string) table.Row {
	row := make(table.Row, len(cells))
	for i, cell := range cells {
		row[i] = EscapeText(cell)
	}
	return row
}

// measureColumns returns the display width of each column.
func measureColumns(result ledger.ResultSet) []int {
	widths := make([]int, len(result.Columns))
	for i, column := range result.Columns {
		widths[i] = text.StringWidth(EscapeText(column.Name))
		for _, row := range result.Rows {
			widths[i] = max(widths[i], text.StringWidth(EscapeText(row[i])))
		}
	}
	return widths
}

func sumWidths(widths []int) int {
	sum := len(gap) * (len(widths) - 1)
	for _, width := range widths {
		sum += width
	}
	return sum
}

// fitColumns narrows the widest text columns until the table fits in maxWidth.
// If it cannot fit, the columns keep their full widths.
func fitColumns(result ledger.ResultSet, maxWidth int) []int {
	fullWidths := measureColumns(result)
	widths := slices.Clone(fullWidths)
	for sumWidths(widths) > maxWidth {
		widestIndex, widestWidth := -1, minWrapWidth
		for i, width := range widths {
			if !result.Columns[i].Numeric && width > widestWidth {
				widestIndex, widestWidth = i, width
			}
		}
		if widestIndex < 0 {
			return fullWidths
		}
		widths[widestIndex]--
	}
	return widths
}
