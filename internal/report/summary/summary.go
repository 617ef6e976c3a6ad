// Package summary formats a run's results for both the report and the terminal.
package summary

import (
	"cmp"
	"maps"
	"slices"

	"github.com/dustin/go-humanize/english"

	"github.com/waybill-etl/waybill/internal/delivery"
	"github.com/waybill-etl/waybill/internal/ledger"
)

// Tone is the severity of a verdict.
type Tone string

// The severities.
const (
	Good    Tone = "good"
	Warning Tone = "warning"
	Bad     Tone = "bad"
	Neutral Tone = "neutral"
)

// Verdict is the outcome of a run in a few words, and what it means for the tables.
type Verdict struct {
	Tone           Tone
	Title, Meaning string
}

// SummarizeRun returns the verdict on a run.
func SummarizeRun(run ledger.Run) Verdict {
	const (
		tablesUnchanged = "The tables are as they were before this run."
		derivedStale    = "The loaded tables have this run's rows; the next run redoes the steps that did not finish."
		dryRun          = "Nothing was written to the tables; the counts say what a real run would do."
	)
	switch {
	case run.Status == ledger.Running:
		return Verdict{Neutral, "Running", "The run has not finished yet."}
	case run.Status == ledger.Cancelled && run.Published:
		return Verdict{Warning, "Cancelled after publishing, derived tables stale", derivedStale}
	case run.Status == ledger.Cancelled:
		return Verdict{Neutral, "Cancelled, nothing published", tablesUnchanged}
	case run.Status == ledger.Failed && run.HasFailedOnlyAtOrigins() && run.DryRun:
		return Verdict{Bad, "Dry run, with a failure at an origin", dryRun}
	case run.Status == ledger.Failed && run.HasFailedOnlyAtOrigins():
		return Verdict{Bad, "Published, with a failure at an origin", "The files that could be read are published, and the next run tries the rest again."}
	case run.Status == ledger.Failed && run.Published:
		return Verdict{Bad, "Published, derived tables stale", derivedStale}
	case run.Status == ledger.Failed:
		return Verdict{Bad, "Failed, nothing published", tablesUnchanged}
	}

	verdict, isIdle := Verdict{Good, "Succeeded", "Every row that was read is accounted for."}, isIdle(run)
	switch {
	case isIdle && len(run.Held)+len(run.Pending) > 0:
		verdict.Meaning = "No row was loaded."
	case isIdle:
		verdict.Meaning = "No new file was found, so no row was loaded."
	case len(run.Held) > 0:
		verdict.Meaning = "No row of a held file was loaded. The other changes are published."
	case len(run.Pending) > 0:
		verdict.Meaning = "A pending file loads in a later run. Every row that was read is accounted for."
	}
	if run.DryRun {
		verdict = Verdict{Neutral, "Dry run", dryRun}
	}
	if len(run.Held) > 0 {
		verdict.Tone = Warning
	}
	if highlights := listHighlights(run, isIdle); len(highlights) > 0 {
		verdict.Title += ", with " + english.WordSeries(highlights, "and")
	}
	return verdict
}

// isIdle reports whether a run of a pipeline with tables found nothing to change in them.
func isIdle(run ledger.Run) bool {
	total := SumCounts(run)
	return len(run.Tables) > 0 && total.Read+total.Removed+total.Restored+total.Adopted+total.Unretained == 0 &&
		!slices.ContainsFunc(run.Deliveries, func(d ledger.Delivery) bool { return !delivery.Status(d.Status).IsOpen() })
}

// listHighlights returns what a verdict's title says of a run that succeeded, the most urgent first.
func listHighlights(run ledger.Run, isIdle bool) (highlights []string) {
	add := func(count int64, noun, status string) {
		if count > 0 {
			highlights = append(highlights, FormatCount(count, noun)+" "+status)
		}
	}
	total := SumCounts(run)
	reverted := slices.DeleteFunc(slices.Clone(run.Deliveries), func(d ledger.Delivery) bool { return delivery.Status(d.Status) != delivery.Reverted })
	add(int64(len(run.Held)), "file", "held")
	add(total.Removed, "row", "removed")
	if run.DeliveriesOmitted == 0 {
		add(int64(len(reverted)), "file", "reverted")
	}
	add(int64(len(run.Pending)), "file", "pending")
	add(total.Unretained, "row", "not recomputed")
	if isIdle && len(run.Deliveries) == 0 {
		highlights = append(highlights, "nothing new")
	}
	return highlights
}

// Table is one line of the ledger.
type Table struct {
	Name string
	ledger.Counts
}

// ListTables returns the ledger in definition order, followed by any other tables by name.
func ListTables(run ledger.Run) []Table {
	var tables []Table
	remaining := maps.Clone(run.Tables)
	for _, name := range slices.Concat(run.Order, slices.Sorted(maps.Keys(remaining))) {
		if counts, ok := remaining[name]; ok {
			tables = append(tables, Table{name, counts})
			delete(remaining, name)
		}
	}
	return tables
}

// RowStatus is a row status, such as inserted, with its row count.
type RowStatus struct {
	Name string
	Rows int64
}

// ListRowStatuses returns the statuses whose counts add up to c.Read.
func ListRowStatuses(c ledger.Counts) []RowStatus {
	return []RowStatus{
		{"inserted", c.Inserted}, {"updated", c.Updated}, {"unchanged", c.Unchanged}, {"duplicate", c.Duplicate},
		{"filtered", c.Filtered}, {"rejected", c.Rejected}, {"orphaned", c.Orphaned},
	}
}

// ListNonZeroStatuses returns the statuses that at least one row has.
func (t Table) ListNonZeroStatuses() []RowStatus {
	return slices.DeleteFunc(ListRowStatuses(t.Counts), func(s RowStatus) bool { return s.Rows == 0 })
}

// ListHeadlineStatuses returns the non-zero statuses, and always inserted and rejected.
func (t Table) ListHeadlineStatuses() []RowStatus {
	return slices.DeleteFunc(ListRowStatuses(t.Counts), func(s RowStatus) bool { return s.Rows == 0 && s.Name != "inserted" && s.Name != "rejected" })
}

// FormatExtraCounts describes the counts that are not part of the sum of rows read.
func (t Table) FormatExtraCounts() []string {
	var descriptions []string
	add := func(count int64, noun, status string) {
		if count > 0 {
			descriptions = append(descriptions, FormatCount(count, noun)+" "+status)
		}
	}
	add(t.Removed, "row", "removed")
	add(t.Restored, "row", "restored from earlier deliveries")
	add(t.Fixed, "row", "loaded with a fix")
	add(t.Adopted, "earlier orphan", "adopted")
	add(t.Unretained, "row", "not recomputed, for lack of retained bytes")
	add(int64(t.FilesSkipped), "known file", "skipped")
	return descriptions
}

// SumCounts adds up the counts of all tables.
func SumCounts(run ledger.Run) ledger.Counts {
	var sum ledger.Counts
	for _, c := range run.Tables {
		sum = sum.Add(c)
	}
	return sum
}

// ListLargestCauses returns up to limit causes, by descending row count.
func ListLargestCauses(causes []ledger.Cause, limit int) []ledger.Cause {
	sorted := slices.SortedStableFunc(slices.Values(causes), func(x, y ledger.Cause) int { return cmp.Compare(y.Rows, x.Rows) })
	return sorted[:min(len(sorted), limit)]
}
