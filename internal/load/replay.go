package load

import (
	"context"
	"maps"
	"path/filepath"
	"slices"

	"github.com/waybill-etl/waybill/internal/delivery"
	"github.com/waybill-etl/waybill/internal/fault"
	"github.com/waybill-etl/waybill/internal/load/match"
	"github.com/waybill-etl/waybill/internal/load/stage"
	"github.com/waybill-etl/waybill/internal/rejects"
	"github.com/waybill-etl/waybill/internal/row"
	"github.com/waybill-etl/waybill/internal/store"
	"github.com/waybill-etl/waybill/pipeline"
)

// planReplay makes one chunk of the table's fixed rejects. Each is read as a record of the delivery that it came in.
func (p *tablePlanner) planReplay(ctx context.Context) error {
	fixes, inputs := map[int64]store.Fix{}, p.table.Inputs()
	for _, fix := range p.job.Replay.Fixes {
		fixes[fix.Reject] = fix
	}
	records, layouts := map[int64][]stage.FixedRecord{}, map[int64]string{}
	err := p.store.ForEachReject(ctx, store.RejectFilter{IDs: slices.Collect(maps.Keys(fixes))}, func(reject store.Reject) {
		if fix, found := fixes[reject.ID]; found {
			layouts[reject.DeliveryID] = reject.Record.Layout
			records[reject.DeliveryID] = append(records[reject.DeliveryID],
				stage.FixedRecord{RejectID: reject.ID, Line: reject.Line, Cells: rejects.ApplyFix(reject.Record, inputs, fix.Cells), Raw: reject.Raw})
		}
	})
	if err != nil {
		return err
	}
	if p.damage != "" {
		return fault.NonRetryable("%s.%s %s outside Waybill; run the pipeline with --full first", p.table.Schema, p.table.Name, p.damage)
	}
	// A replay reads no delivery again, so the next run must still do that for a changed definition.
	p.body.Plan, p.body.NextState.Fingerprint = &delivery.Plan{Rules: p.rules}, p.state.Fingerprint
	if p.rules.Replaces() {
		p.postponeReplacement()
	}
	deliveries, err := p.store.ListDeliveriesByID(ctx, slices.Collect(maps.Keys(records)))
	if err != nil || len(deliveries) == 0 {
		return err
	}
	var chunk stage.Chunk
	for _, d := range deliveries {
		e, layout := delivery.NewEntry(d), layouts[d.ID]
		if layout != row.OwnNames && !slices.ContainsFunc(p.table.Layouts, func(l pipeline.Layout) bool { return l.Name == layout }) {
			return fault.NonRetryable("rejects of %s were read in the layout %s, which its definition no longer has", p.table.Name, layout)
		}
		e.Read, e.Details.Flags = true, p.job.Reading
		reading := p.matcher.BuildReading(e, match.Inspection{Binding: row.Binding{Layout: layout}}, nil)
		reading.RemovalMarkers = nil
		p.body.Plan.Entries = append(p.body.Plan.Entries, e)
		chunk.Pieces = append(chunk.Pieces, stage.Piece{DeliveryID: e.ID, Reading: reading, Fixes: records[e.ID]})
	}
	p.body.Plan.FileCount = 1
	p.body.Plan.Sort()
	return p.addChunk(ctx, filepath.Base(p.job.Replay.File), chunk)
}
