package publish

import (
	"context"
	"slices"

	"github.com/waybill-etl/waybill/internal/delivery"
	"github.com/waybill-etl/waybill/internal/ledger"
	"github.com/waybill-etl/waybill/internal/load/match"
	"github.com/waybill-etl/waybill/internal/store"
)

// logUnmatched updates the log of the files that fit no table, and lists the held ones in the summary.
// found are those among the run's inputs, and have no ID yet.
func logUnmatched(ctx context.Context, step *store.Step, publications []*Publication, found []delivery.Delivery) error {
	if step.Run.Job.Replay != nil {
		return nil
	}
	log := step.OpenTable(store.NoTable)
	if slices.ContainsFunc(publications, func(p *Publication) bool { return p.IsFresh }) {
		if err := log.Forget(ctx); err != nil {
			return err
		}
	}
	logged, err := log.ListDeliveriesByStatus(ctx, delivery.Held, delivery.Reverted)
	if err != nil || len(logged)+len(found) == 0 {
		return err
	}
	var matched []*delivery.Entry
	for _, p := range publications {
		matched = append(matched, p.Plan.Select(func(e *delivery.Entry) bool { return e.Status != e.Before.Status })...)
	}
	entries := delivery.PlanUnmatched(newUnmatchedEntries(logged, publications), found, matched, step.Run.Job.BuildAction(step.Run.Started), step.Run.Started)

	var changed []delivery.Delivery
	for _, e := range entries {
		if e.ID == 0 {
			ids, err := log.ReserveDeliveryIDs(ctx, 1)
			if err != nil {
				return err
			}
			e.ID = ids[0]
		}
		if e.IsChanged() {
			changed = append(changed, e.Delivery)
		}
		if e.Status != e.Before.Status {
			step.Summary.Deliveries = append(step.Summary.Deliveries, ledger.Delivery{ID: e.ID, Location: e.Location, AsOf: e.AsOf, Status: string(e.Status)})
		}
		if e.Status == delivery.Held {
			step.Summary.Held = append(step.Summary.Held,
				ledger.Held{ID: e.ID, File: e.Location, Cause: e.Hold.Message, Reason: string(e.Hold.Reason), IsRepeated: e.Before.Status == delivery.Held})
		}
	}
	return log.SaveDeliveries(ctx, step.Run.ID, changed)
}

// newUnmatchedEntries returns the entries of logged files. One is Excluded if a table excludes its path and no other may read it.
func newUnmatchedEntries(logged []delivery.Delivery, publications []*Publication) (entries []*delivery.Entry) {
	var matchers []*match.Matcher
	for _, p := range publications {
		matchers = append(matchers, match.New(p.Table.Table))
	}
	for _, d := range logged {
		e, path := delivery.NewEntry(d), match.ParseLocation(d.Details.Root, d.Location)
		e.Excluded = slices.ContainsFunc(matchers, func(m *match.Matcher) bool { return m.IsExcluded(path) }) &&
			!slices.ContainsFunc(matchers, func(m *match.Matcher) bool { return !m.IsExcluded(path) && m.Selects(path) })
		entries = append(entries, e)
	}
	return entries
}
