package mode

import (
	"context"
	"time"

	"github.com/waybill-etl/waybill/internal/delivery"
	"github.com/waybill-etl/waybill/internal/load/changeset"
	"github.com/waybill-etl/waybill/internal/load/timeline"
)

// replayMode loads fixed rejects. Each stands where its reject stood, so it loses to a later row with its key.
type replayMode struct{}

func (replayMode) ComputeChanges(ctx context.Context, in *Input) (*changeset.ChangeSet, error) {
	if !in.Table.Keyed() {
		return &changeset.ChangeSet{Rows: in.buildStagingIdent("")}, nil
	}
	k, err := newKeyedTable(ctx, in, timeline.Options{Complete: in.Table.IsComplete(), IsReplay: true})
	if err != nil {
		return nil, err
	}
	// Rewinding to the end of time gives each stored row its position, and undoes nothing.
	partition := delivery.Partition{From: time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC), Rewinds: true}
	for _, e := range in.Plan.Select((*delivery.Entry).IsCounted) {
		partition.Steps = append(partition.Steps, delivery.Step{AsOf: e.AsOf, Entries: []*delivery.Entry{e}})
	}
	if err := k.applyWithoutHolds(ctx, []delivery.Partition{partition}); err != nil {
		return nil, err
	}
	return k.buildChangeSet(ctx)
}
