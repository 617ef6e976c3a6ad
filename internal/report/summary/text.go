package summary

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/dustin/go-humanize"

	"github.com/waybill-etl/waybill/internal/ledger"
)

// EscapeControlCodes replaces with Go escapes the characters that could move a cursor or
// reorder the surrounding text: control codes, bidi controls and invalid UTF-8.
func EscapeControlCodes(text string) string {
	if utf8.ValidString(text) && !strings.ContainsFunc(text, IsControlCode) {
		return text
	}
	var out strings.Builder
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		character := text[:size]
		if IsControlCode(r) || r == utf8.RuneError && size == 1 {
			character = strings.Trim(strconv.QuoteToASCII(character), `"`)
		}
		out.WriteString(character)
		text = text[size:]
	}
	return out.String()
}

// IsControlCode reports whether r could move a cursor or reorder the surrounding text.
func IsControlCode(r rune) bool {
	return unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// FormatCount formats a number and its noun, as in "1 file" and "1,200 rows".
func FormatCount[N int | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return humanize.Comma(int64(n)) + " " + noun
}

// FormatDuration formats the time from start to finish, or "" if either is unknown.
func FormatDuration(start, finish time.Time) string {
	if start.IsZero() || finish.IsZero() {
		return ""
	}
	d := finish.Sub(start).Round(time.Millisecond)
	if d < time.Second {
		return fmt.Sprintf("%d ms", d.Milliseconds())
	}
	if d = d.Round(time.Second / 10); d < time.Minute {
		return fmt.Sprintf("%.1f s", d.Seconds())
	}
	if d = d.Round(time.Second); d < time.Hour {
		return fmt.Sprintf("%d min %d s", d/time.Minute, d%time.Minute/time.Second)
	}
	return fmt.Sprintf("%d h %d min", d/time.Hour, d%time.Hour/time.Minute)
}

// FormatPosition returns the example's position as file:line.
func FormatPosition(example ledger.Example) string {
	if example.Line == 0 {
		return example.File
	}
	return fmt.Sprintf("%s:%d", example.File, example.Line)
}

// FormatDate formats a delivery's date in UTC, with its time unless that is midnight.
func FormatDate(date time.Time) string {
	return strings.TrimSuffix(date.UTC().Format("2006-01-02 15:04Z"), " 00:00Z")
}

// DropEmptyColumns returns result without the columns in which every cell is empty.
func DropEmptyColumns(result ledger.ResultSet) ledger.ResultSet {
	compact := ledger.ResultSet{Title: result.Title, Total: result.Total, Rows: make([][]string, len(result.Rows))}
	for column, heading := range result.Columns {
		if slices.ContainsFunc(result.Rows, func(row []string) bool { return row[column] != "" }) {
			compact.Columns = append(compact.Columns, heading)
			for i, row := range result.Rows {
				compact.Rows[i] = append(compact.Rows[i], row[column])
			}
		}
	}
	return compact
}
