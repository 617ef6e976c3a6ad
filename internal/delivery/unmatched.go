package delivery

import (
	"slices"
	"time"
)

// PlanUnmatched decides about the files that fit no table. logged are the held and reverted ones of earlier runs,
// found those among the run's inputs, and matched the tables' deliveries whose status the run changes.
// The entries of new deliveries have no ID yet.
func PlanUnmatched(logged []*Entry, found []Delivery, matched []*Entry, action Action, now time.Time) []*Entry {
	entries := slices.Clone(logged)
	bySHA256, foundLocations := map[string][]*Entry{}, map[string]bool{}
	for _, e := range logged {
		bySHA256[e.SHA256] = append(bySHA256[e.SHA256], e)
	}
	for _, d := range found {
		foundLocations[d.Location] = true
	}
	for _, d := range found {
		candidates := bySHA256[d.SHA256]
		index := slices.IndexFunc(candidates, func(e *Entry) bool { return e.Location == d.Location })
		if index < 0 {
			index = slices.IndexFunc(candidates, func(e *Entry) bool { return !e.Present && !foundLocations[e.Location] && hasSameFile(&e.Delivery, &d) })
		}
		if index < 0 {
			entries = append(entries, &Entry{Delivery: d, Present: true})
			continue
		}
		known := candidates[index]
		known.Modified = known.Location != d.Location || *known.Hold != *d.Hold
		known.Location, known.Details, known.Hold, known.Present = d.Location, d.Details, d.Hold, true
	}

	for _, e := range entries {
		if e.Status != Held {
			continue
		}
		supersedes := func(other *Entry) bool {
			return other.Location == e.Location && other.Status == Loaded && other.RunID > e.RunID || hasSameFile(&e.Delivery, &other.Delivery)
		}
		if slices.Contains(action.Revert, e.ID) {
			e.Status, e.Decision = Reverted, &action.Decision
		} else if e.Excluded && !e.Present {
			e.Status, e.Decision = Reverted, newExclusionDecision(now)
		} else if index := slices.IndexFunc(matched, supersedes); index >= 0 && !e.Present {
			e.Status, e.ReplacedBy = Superseded, matched[index].ID
		}
	}
	return entries
}

// hasSameFile reports whether two deliveries have the same bytes at one location, or those of a file that was moved.
func hasSameFile(a, b *Delivery) bool {
	return a.SHA256 == b.SHA256 && (a.Location == b.Location || a.Details.ModTime.Equal(b.Details.ModTime))
}
