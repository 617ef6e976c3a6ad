package mode

import (
	"context"
	"slices"

	"github.com/waybill-etl/waybill/internal/delivery"
	"github.com/waybill-etl/waybill/internal/load/changeset"
	"github.com/waybill-etl/waybill/internal/load/timeline"
	"github.com/waybill-etl/waybill/internal/pg"
)

// replaceMode leaves exactly the rows of the files given.
type replaceMode struct{}

func (m replaceMode) ComputeChanges(ctx context.Context, in *Input) (changes *changeset.ChangeSet, err error) {
	if in.Table.Keyed() {
		changes, err = m.replaceKeys(ctx, in)
	} else {
		changes, err = m.replaceFiles(ctx, in)
	}
	if err == nil {
		changes.LimitsShrinking = !in.Plan.Rules.Force
	}
	return changes, err
}

// replaceKeys applies all files as one list for the whole table.
func (replaceMode) replaceKeys(ctx context.Context, in *Input) (*changeset.ChangeSet, error) {
	step := delivery.Step{AsOf: in.Started, Entries: in.Plan.Select((*delivery.Entry).IsCounted)}
	k, err := newKeyedTable(ctx, in, timeline.Options{Complete: true, DeletesMissing: true, RewritesAll: in.Plan.RecomputesAll})
	if err != nil {
		return nil, err
	}
	var partitions []delivery.Partition
	if len(step.Entries) > 0 {
		partitions = append(partitions, delivery.Partition{From: in.Started, Steps: []delivery.Step{step}})
	}
	if err := k.applyWithoutHolds(ctx, partitions); err != nil {
		return nil, err
	}
	return k.buildChangeSet(ctx)
}

// replaceFiles keeps the rows of the files that the table has already, and deletes all others.
func (replaceMode) replaceFiles(ctx context.Context, in *Input) (*changeset.ChangeSet, error) {
	changes, rewritten, err := stageWholeDeliveries(ctx, in)
	if err != nil || !in.Stored.Table.Exists() {
		return changes, err
	}
	// Unless a file was read again, the table has no rows of others, and need not be scanned for them.
	if slices.ContainsFunc(in.Plan.Entries, func(e *delivery.Entry) bool { return e.Before.Status == delivery.Loaded && (e.Read || e.IsRevoked()) }) ||
		!slices.ContainsFunc(in.Plan.Entries, func(e *delivery.Entry) bool { return e.Before.Status == delivery.Loaded }) && in.Plan.FileCount > 0 {
		kept := in.Plan.ListIDs(func(e *delivery.Entry) bool {
			return e.Status == delivery.Loaded && !e.IsNew() && !slices.Contains(rewritten, e.ID)
		})
		changes.DeleteWhere = "(t._file IS NULL OR t._file <> ALL (" + pg.IDArray(kept) + "))"
	}
	return changes, nil
}
