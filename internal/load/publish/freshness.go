package publish

import (
	"context"
	"slices"

	"github.com/waybill-etl/waybill/internal/delivery"
)

// markFresh makes a delivery count for freshness from now if it loads in this run, or if it is an undated
// one that was sent anew. It compares the run's locations with the recorded ones, and so precedes saveDeliveries.
func (p *publisher) markFresh(ctx context.Context) error {
	locations, byID := slices.Clone(p.Locations), p.Plan.IndexByID()
	for i, location := range locations {
		if e := byID[location.DeliveryID]; e != nil && e.RenewedFrom != 0 {
			locations[i].DeliveryID = e.RenewedFrom
		}
	}
	resentIDs, err := p.store.ListResentDeliveries(ctx, locations)
	if err != nil {
		return err
	}
	p.freshIDs = slices.Concat(resentIDs, p.Plan.ListIDs(func(e *delivery.Entry) bool {
		return e.Status == delivery.Loaded && e.Before.Status != delivery.Loaded && e.Before.Status != delivery.Superseded
	}))
	return p.store.MarkFresh(ctx, p.freshIDs)
}

// copyFreshness keeps an unchanged file of a replace table from counting as new when it is read again under a new ID.
func (p *publisher) copyFreshness(ctx context.Context) error {
	var ids, sourceIDs []int64
	for _, e := range p.Plan.Entries {
		if e.RenewedFrom != 0 {
			ids, sourceIDs = append(ids, e.ID), append(sourceIDs, e.RenewedFrom)
		}
	}
	return p.store.CopyFreshness(ctx, ids, sourceIDs)
}
