package report

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/mattn/go-runewidth"

	"github.com/waybill-etl/waybill/internal/ledger"
	"github.com/waybill-etl/waybill/internal/report/summary"
)

// The widths past which text is shortened, and past which it may wrap.
const (
	maxRawWidth       = 200
	maxCellWidth      = 600
	maxUnwrappedWidth = 20
)

// table is the start of a result, formatted for reading.
type table struct {
	Title    string
	Headings []cell
	Rows     [][]cell
	// IsTruncated is set if Rows are only the first of Total, all of which are in File.
	IsTruncated bool
	Total       int64
	File        string
}

// cell is a value and its class in the style sheet.
type cell struct{ Text, Class string }

func newTable(result ledger.ResultSet, file string) table {
	t := table{Title: result.Title, Total: max(result.Total, int64(len(result.Rows))), File: file}
	rows := newExcerpt(result.Rows).Shown
	t.IsTruncated, t.Rows = t.Total > int64(len(rows)), make([][]cell, len(rows))
	for i, column := range result.Columns {
		class := "short"
		if summary.IsAmount(column) && (i > 0 || len(rows) == 1 || len(result.Columns) == 1) {
			class = "number"
		}
		if class == "short" && slices.ContainsFunc(rows, func(row []string) bool { return runewidth.StringWidth(row[i]) > maxUnwrappedWidth }) {
			class = "long"
		}
		t.Headings = append(t.Headings, cell{formatHeading(column.Name), class})
		for r, row := range rows {
			t.Rows[r] = append(t.Rows[r], cell{truncateText(summary.EscapeControlCodes(row[i]), maxCellWidth), class})
		}
	}
	return t
}

// Totals says whether the table is a single row of amounts, which reads better as tiles.
func (t table) Totals() bool {
	return t.Total == 1 && len(t.Rows) == 1 && !slices.ContainsFunc(t.Headings, func(c cell) bool { return c.Class != "number" })
}

// Stacked says whether a phone shows each row as a block. Many rows of figures scroll sideways instead, so that they can be compared.
func (t table) Stacked() bool {
	const fewRows = 8
	wordy := slices.ContainsFunc(t.Headings, func(c cell) bool { return c.Class == "long" })
	return len(t.Headings) > 3 && wordy || len(t.Headings) > 4 && len(t.Rows) <= fewRows
}

// formatHeading turns a column's name into words.
func formatHeading(name string) string {
	name = summary.EscapeControlCodes(strings.ReplaceAll(name, "_", " "))
	if name == "" {
		return ""
	}
	first, size := utf8.DecodeRuneInString(name)
	return string(unicode.ToUpper(first)) + name[size:]
}

// shortenPath keeps a file's name and its two parent directories.
func shortenPath(path string) string {
	if parts := strings.Split(path, "/"); len(parts) > 4 {
		path = "…/" + strings.Join(parts[len(parts)-3:], "/")
	}
	return summary.EscapeControlCodes(path)
}

func truncateText(text string, width int) string { return runewidth.Truncate(text, width, "…") }
