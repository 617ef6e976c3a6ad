package publish

import (
	"context"
	"slices"

	"github.com/waybill-etl/waybill/internal/delivery"
	"github.com/waybill-etl/waybill/internal/fault"
	"github.com/waybill-etl/waybill/internal/ledger"
	"github.com/waybill-etl/waybill/internal/load/changeset"
	"github.com/waybill-etl/waybill/internal/pg"
)

// listLogged returns the IDs of the deliveries whose rejects from this run are logged.
func (p *publisher) listLogged() []int64 {
	return p.Plan.ListIDs(func(e *delivery.Entry) bool { return e.Read && e.Status == delivery.Loaded })
}

// balanceLedger accounts for each delivery that was read. Its reader counted the records, and the timeline and
// PostgreSQL where they went.
func (p *publisher) balanceLedger(ctx context.Context) (err error) {
	var rejected map[int64]int64
	if logged := p.listLogged(); len(logged) > 0 {
		if rejected, err = p.step.Staging().CountRejects(ctx, logged); err != nil {
			return err
		}
	}
	total := ledger.Counts{Files: p.Plan.FileCount, FilesSkipped: p.Plan.SkippedCount, Restored: p.counts[changeset.Restored].Restored}
	for _, e := range p.Plan.Entries {
		counts := ledger.Counts{Read: e.Counts.Read}
		if e.IsCounted() {
			records := p.Records[e.ID]
			counts = p.counts[e.ID].Add(p.Changes.Counts[e.ID]).Add(ledger.Counts{Read: records.Read, Filtered: records.Filtered, Rejected: rejected[e.ID]})
			if e.Status == delivery.Superseded {
				counts.Duplicate = records.Read - records.Filtered
			}
			if counts.Read != counts.Accounted() {
				return fault.NonRetryable("the ledger does not balance: %d rows were read from delivery %d, but %d are accounted for (%+v)", counts.Read, e.ID, counts.Accounted(), counts)
			}
			if total, p.counts[e.ID] = total.Add(counts), counts; e.Before.Status != delivery.Loaded || e.Counts.Read == 0 {
				e.Counts = counts
			}
		}
		total = total.Add(ledger.Counts{Read: counts.Read * e.CopyCount, Duplicate: counts.Read * e.CopyCount})
	}
	total.Removed, total.Adopted = p.removedCount, p.adoptedCount
	if unretained := p.Plan.ListIDs(func(e *delivery.Entry) bool { return e.Unretained }); len(unretained) > 0 {
		if total.Unretained, err = pg.QueryValue[int64](ctx, p.tx, "SELECT count(*) FROM "+p.Table.Ident()+" WHERE _file = ANY ($1)", unretained); err != nil {
			return err
		}
		// No extract is retained, so a row that a new one leaves unchanged has the _file of an unretained one.
		confirmedCount := p.Changes.ConfirmedCount
		for _, id := range p.Plan.ListIDs(func(e *delivery.Entry) bool { return e.IsCounted() && e.Kind == delivery.Extract }) {
			confirmedCount = max(confirmedCount, p.counts[id].Unchanged)
		}
		total.Unretained = max(total.Unretained-confirmedCount, 0)
	}
	p.step.Summary.Tables[p.Table.Name] = total
	return p.store.SaveLedger(ctx, p.step.Run.ID, total)
}

// saveDeliveries writes the log, and lists this run's deliveries and all open ones in the summary.
func (p *publisher) saveDeliveries(ctx context.Context) error {
	var changed []delivery.Delivery
	summary := &p.step.Summary
	for _, e := range p.Plan.Select(func(e *delivery.Entry) bool { return !e.Vanished }) {
		if e.IsChanged() && p.job().Replay == nil {
			changed = append(changed, e.Delivery)
		}
		if e.Status != e.Before.Status && (e.RenewedFrom == 0 && e.Status != delivery.Superseded || !p.Plan.Rules.Replaces()) {
			listed := ledger.Delivery{ID: e.ID, Table: p.Table.Name, Sender: e.Sender, Location: e.Location, AsOf: e.AsOf, Status: string(e.Status)}
			if e.IsCounted() {
				listed.Counts = p.counts[e.ID]
			}
			summary.Deliveries = append(summary.Deliveries, listed)
		}
		if !e.Status.IsOpen() {
			continue
		}
		open := ledger.Held{ID: e.ID, File: e.Location, Table: p.Table.Name, Cause: e.Hold.Message, Reason: string(e.Hold.Reason), IsRepeated: e.Status == e.Before.Status}
		if e.Status == delivery.Held {
			summary.Held = append(summary.Held, open)
		} else {
			summary.Pending = append(summary.Pending, open)
		}
	}
	if err := p.store.DeleteDeliveries(ctx, p.Plan.ListIDs(func(e *delivery.Entry) bool { return e.Vanished })); err != nil {
		return err
	}
	if err := p.store.SaveDeliveries(ctx, p.step.Run.ID, changed); err != nil {
		return err
	}
	isDatedRedelivery := func(e *delivery.Entry) bool { return e.Redelivered && e.IsNew() && e.Details.Dated }
	if err := p.store.DateMigratedDeliveries(ctx, p.Plan.ListIDs(isDatedRedelivery)); err != nil {
		return err
	}
	byID := p.Plan.IndexByID()
	// A file that is not ready leaves the record of its location as it was.
	locations := slices.DeleteFunc(p.Locations, func(l delivery.Location) bool { return byID[l.DeliveryID] != nil && byID[l.DeliveryID].IsProvisional() })
	if err := p.store.SaveLocations(ctx, locations); err != nil {
		return err
	}
	return p.store.UpdateManifestCache(ctx, p.Changes.DroppedManifests, p.Changes.CachedManifests)
}
