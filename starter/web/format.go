package web

import (
	"html/template"
	"net/url"
	"path"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/dustin/go-humanize"

	"github.com/waybill-etl/waybill/internal/delivery"
	"github.com/waybill-etl/waybill/internal/ledger"
	"github.com/waybill-etl/waybill/internal/rejects"
	"github.com/waybill-etl/waybill/internal/report/summary"
)

var functions = template.FuncMap{
	"text":       summary.EscapeControlCodes,
	"cell":       formatCell,
	"comma":      humanize.Comma,
	"count":      summary.FormatCount[int64],
	"bytes":      func(count int64) string { return humanize.Bytes(uint64(count)) },
	"base":       func(location string) string { return summary.EscapeControlCodes(path.Base(location)) },
	"date":       summary.FormatDate,
	"instant":    func(t time.Time) string { return t.UTC().Format("2 Jan 2006, 15:04 UTC") },
	"age":        humanize.Time,
	"duration":   summary.FormatDuration,
	"sentence":   formatSentence,
	"hold":       formatHold,
	"segment":    url.PathEscape,
	"scopePath":  formatScopePath,
	"segments":   listSegments,
	"lines":      func(text string) []string { return strings.Split(strings.TrimSpace(text), "\n") },
	"multiline":  func(text string) bool { return strings.ContainsAny(text, "\r\n") },
	"changes":    rejects.FormatChanges,
	"capitalize": capitalize,
	"pair":       func(view, item any) pair { return pair{view, item} },
}

// pair passes two values to a template, which takes one.
type pair struct{ View, Item any }

func capitalize(text string) string {
	first, size := utf8.DecodeRuneInString(text)
	if size == 0 {
		return ""
	}
	return string(unicode.ToUpper(first)) + text[size:]
}

// formatCell makes control codes visible, and shortens a long text.
func formatCell(text string) string {
	const maxRunes = 300
	if utf8.RuneCountInString(text) > maxRunes {
		text = string([]rune(text)[:maxRunes]) + "…"
	}
	return summary.EscapeControlCodes(text)
}

// formatSentence gives an error message a capital letter and a full stop, unless it starts with a file's name.
func formatSentence(message string) string {
	if word, _, _ := strings.Cut(message, " "); !strings.ContainsAny(word, "._") {
		message = capitalize(message)
	}
	return strings.TrimSuffix(message, ".") + "."
}

// commandWording replaces the YAML key and the commands in a hold's message. The console has buttons for those.
var commandWording = strings.NewReplacer(delivery.AcceptHint+" or pass --force", "", delivery.AcceptHint, "", "the hold_if rule", "the rule",
	"run waybill accept or pass --force", "accept it", "run waybill accept", "accept it",
	"run waybill revert", "dismiss it", "waybill revert", "dismiss it")

func formatHold(message string) string {
	return formatSentence(summary.EscapeControlCodes(commandWording.Replace(message)))
}

// formatSenderHold explains a hold to its sender. Only a message about the file's own content is quoted,
// since the others may have server paths or other senders' rows.
func formatSenderHold(hold *delivery.Hold) string {
	switch hold.Reason {
	case delivery.Unreadable, delivery.NoLayout, delivery.Empty, delivery.LostColumns, delivery.TooManyRejects, delivery.TooManyRemovals,
		delivery.AmbiguousDate, delivery.FarFuture, delivery.DatedAhead, delivery.InvalidTrailer, delivery.MissingTimezone:
		message := hold.Message
		if index := strings.LastIndex(message, "; "); index >= 0 && hold.Reason != delivery.Unreadable && hold.Reason != delivery.NoLayout {
			message = message[:index] // the rest is the remedy for an operator
		}
		return formatHold(message)
	case delivery.AmbiguousValues, delivery.ContradictoryValues:
		return "Its dates or numbers can be read in two ways, or are written in more than one way. Write dates as 2026-01-31, and numbers without a thousands separator."
	case delivery.Truncated:
		return "It seems to have been cut short. Upload the whole file."
	case delivery.StillChanging, delivery.MarkerMissing:
		return "It has not arrived completely."
	}
	return "It differs from what was expected, so a person will look at it before it loads."
}

// segment is one part of a ledger's bar. X and Width are percentages.
type segment struct {
	Name     string
	X, Width float64
}

// listSegments gives each row status a share of a bar, and at least a visible one.
func listSegments(counts ledger.Counts) (segments []segment) {
	const minWidth = 0.6
	statuses, x := summary.Table{Counts: counts}.ListNonZeroStatuses(), 0.0
	for _, status := range statuses {
		width := minWidth + (100-minWidth*float64(len(statuses)))*float64(status.Rows)/float64(counts.Accounted())
		segments, x = append(segments, segment{status.Name, x, width}), x+width
	}
	return segments
}
