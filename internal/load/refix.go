package load

import (
	"context"
	"slices"

	"github.com/waybill-etl/waybill/internal/delivery"
	"github.com/waybill-etl/waybill/internal/store"
)

// markRefixed marks as stale the deliveries that may have a row from a fix which the job replaces. Reading them again
// corrects those rows and their history, also where the fix is to a key.
func (p *tablePlanner) markRefixed(ctx context.Context, entries []*delivery.Entry) error {
	if p.job.Review == nil || len(p.job.Review.Fixes) == 0 {
		return nil
	}
	fixes, err := p.store.ListFixes(ctx)
	fixes = slices.DeleteFunc(fixes, func(fix store.StoredFix) bool { return !fix.IsReplaced })
	if err != nil || len(fixes) == 0 {
		return err
	}
	if p.rules.Replaces() {
		if slices.ContainsFunc(entries, func(e *delivery.Entry) bool { return !e.Available }) {
			p.step.AddNote("%s keeps the rows of the replaced fixes until its input is read again, as its bytes are not retained; --full reads it", p.table.Name)
			return nil
		}
		for _, e := range entries {
			p.inbox.Unchanged = append(p.inbox.Unchanged, e.ID)
		}
	}
	for _, e := range entries {
		mayHaveFix := func(fix store.StoredFix) bool {
			return fix.DeliveryID == e.ID || e.Counts.Fixed > 0 && (fix.Sender == nil || *fix.Sender == e.Sender)
		}
		if e.Status == delivery.Loaded && (p.rules.Replaces() || slices.ContainsFunc(fixes, mayHaveFix)) {
			// It has passed the limits before, or was accepted.
			e.Stale, e.Accepted = true, true
		}
	}
	return nil
}
