package summary

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/waybill-etl/waybill/internal/delivery"
	"github.com/waybill-etl/waybill/internal/ledger"
)

// TabulateDeliveries returns up to limit of a run's deliveries. formatPath shortens their locations.
// The columns that no delivery has a value for are left out.
func TabulateDeliveries(run ledger.Run, limit int, formatPath func(string) string) ledger.ResultSet {
	result := ledger.ResultSet{Title: "Deliveries", Total: int64(len(run.Deliveries) + run.DeliveriesOmitted), Columns: []ledger.Heading{
		{Name: "id", Numeric: true}, {Name: "table"}, {Name: "sender"}, {Name: "date"}, {Name: "status"},
		{Name: "read", Numeric: true}, {Name: "changed", Numeric: true}, {Name: "removed", Numeric: true}, {Name: "rejected", Numeric: true}, {Name: "file"},
	}}
	hasSeveralTables := slices.ContainsFunc(run.Deliveries, func(d ledger.Delivery) bool { return d.Table != run.Deliveries[0].Table })
	for _, d := range ledger.SelectDeliveries(run.Deliveries, limit) {
		var id, table, date string
		// A dry run's IDs are rolled back.
		if !run.DryRun {
			id = strconv.FormatInt(d.ID, 10)
		}
		if hasSeveralTables {
			table = d.Table
		}
		// An undated file has the time of its run.
		if !d.AsOf.Equal(run.Started) {
			date = FormatDate(d.AsOf)
		}
		result.Rows = append(result.Rows, []string{id, table, d.Sender, date, d.Status, formatNonZero(d.Counts.Read),
			formatNonZero(d.Counts.Inserted + d.Counts.Updated), formatNonZero(d.Counts.Removed), formatNonZero(d.Counts.Rejected), formatPath(d.Location)})
	}
	return DropEmptyColumns(result)
}

func formatNonZero(count int64) string {
	if count == 0 {
		return ""
	}
	return humanize.Comma(count)
}

// HeldFile is a held file, with the commands that resolve it.
type HeldFile struct {
	ledger.Held
	// Accept and Revert are empty where they do not apply.
	Accept, Revert string
}

// FormatLabel names the file's delivery and table, and says if an earlier run has reported it.
func (f HeldFile) FormatLabel() string {
	var parts []string
	if f.ID != 0 {
		parts = append(parts, fmt.Sprint("delivery ", f.ID))
	}
	if f.Table != "" {
		parts = append(parts, "for "+f.Table)
	}
	if f.IsRepeated {
		parts = append(parts, "held since an earlier run")
	}
	return strings.Join(parts, ", ")
}

// unacceptableReasons are the holds that accept alone does not lift.
var unacceptableReasons = []delivery.Reason{delivery.Unreadable, delivery.NoLayout, delivery.AmbiguousValues, delivery.ContradictoryValues, delivery.BytesPruned,
	delivery.InvalidTrailer, delivery.MissingTimezone}

// IsAcceptable reports whether accept can lift a hold with the given reason.
func IsAcceptable(reason delivery.Reason) bool { return !slices.Contains(unacceptableReasons, reason) }

// ListHeldFiles returns a run's held files, with those that an earlier run has reported last.
func ListHeldFiles(run ledger.Run) []HeldFile {
	var newlyHeld, repeated []HeldFile
	for _, held := range run.Held {
		file := HeldFile{Held: held}
		switch {
		case !run.Published && !held.IsRepeated:
			// Its record was rolled back.
			file.ID = 0
		case held.ID != 0:
			if file.Revert = formatCommand(run, "revert", held.ID); held.Table != "" && IsAcceptable(delivery.Reason(held.Reason)) {
				file.Accept, file.Cause = formatCommand(run, "accept", held.ID), strings.TrimSuffix(held.Cause, delivery.AcceptHint)
			}
		}
		if held.IsRepeated {
			repeated = append(repeated, file)
		} else {
			newlyHeld = append(newlyHeld, file)
		}
	}
	return slices.Concat(newlyHeld, repeated)
}

func formatCommand(run ledger.Run, name string, id int64) string {
	return fmt.Sprintf("waybill %s %s %d%s", name, QuoteArgument(run.Pipeline), id, FormatSchemaFlag(run.Pipeline, run.Schema))
}

// FormatSchemaFlag returns " --schema SCHEMA", or "" for a pipeline's default schema.
func FormatSchemaFlag(pipelineName, schema string) string {
	if schema == pipelineName {
		return ""
	}
	return " --schema " + QuoteArgument(schema)
}

var plainArgumentPattern = regexp.MustCompile(`^[\w./-]+$`)

// QuoteArgument quotes text for a POSIX shell, unless that is not needed.
func QuoteArgument(text string) string {
	if plainArgumentPattern.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
