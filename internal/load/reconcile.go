package load

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/waybill-etl/waybill/internal/delivery"
	"github.com/waybill-etl/waybill/internal/load/changeset"
	"github.com/waybill-etl/waybill/internal/load/manifest"
	"github.com/waybill-etl/waybill/internal/load/mode"
	"github.com/waybill-etl/waybill/internal/load/stage"
	"github.com/waybill-etl/waybill/internal/origin"
	"github.com/waybill-etl/waybill/internal/pg"
	"github.com/waybill-etl/waybill/internal/store"
	"github.com/waybill-etl/waybill/internal/table"
)

// Reconcile decides which of one table's deliveries load, and computes its ChangeSet, without writing to the table.
func Reconcile(ctx context.Context, step *store.Step) (Outcome, error) {
	l, err := findTableLoad(step, step.Table)
	if err == nil {
		err = l.readPlan(ctx)
	}
	var outcome Outcome
	if err == nil {
		outcome, err = l.reconcile(ctx)
	}
	if errors.Is(err, store.ErrNotStaged) || errors.Is(err, manifest.ErrBaseMissing) {
		return Outcome{RestartReason: err.Error()}, nil
	}
	return outcome, err
}

func (l *tableLoad) reconcile(ctx context.Context) (Outcome, error) {
	stager := l.newStager()
	cached, err := stager.TakeCache(ctx, l.header.Cache)
	if err != nil {
		return Outcome{}, err
	}
	chunkResults, err := l.step.Staging().ListChunkResults[[]stage.Result](ctx, l.table.Name)
	if err != nil {
		return Outcome{}, err
	}
	results := stage.MergeResults(slices.Concat(chunkResults...))
	refusals, err := l.step.Staging().GetRefusals(ctx, l.table.Name)
	if err != nil {
		return Outcome{}, err
	}
	isMisread, err := l.judgeResults(results, refusals)
	if err != nil {
		return Outcome{}, err
	}
	if isMisread {
		return Outcome{RestartReason: "the dates or numbers of " + l.table.Name + " turned out to be written the other way"}, l.savePlan(ctx)
	}

	_, diff, err := l.inspectTarget(ctx)
	if err != nil || diff.ListOIDs() != l.header.OIDs {
		return Outcome{RestartReason: l.table.Name + " was replaced while the run was reading its input"}, err
	}
	in := &mode.Input{Table: l.table, Store: l.store, Job: l.job, RunID: l.step.Run.ID, Started: l.step.Run.Started, Stored: diff.Relations, IsFresh: l.header.IsFresh,
		Plan: l.body.Plan, Deliveries: newDeliveryReader(l, stager, cached, results), Results: results, StagingName: l.header.StagingName, ComparesAll: l.header.ComparesAll}
	for _, m := range l.body.Manifests {
		in.Cached = append(in.Cached, m.DeliveryID)
	}
	if l.job.Replay != nil {
		in.Replay = l.job.Replay.Fixes
	}
	for _, reference := range l.table.ListReferences(&l.job.Spec) {
		parent, err := findTableLoad(l.step, reference.Table)
		if err == nil {
			err = parent.readPlan(ctx)
		}
		if err != nil || parent.header.StagingName != "" && parent.body.Changes.Rows == "" {
			return Outcome{RestartReason: reference.Table + " must be read again"}, err
		}
		in.Parents = append(in.Parents, mode.Parent{Reference: reference, Exists: parent.header.OIDs[0] != 0, Changes: &parent.body.Changes})
	}

	if err := l.table.UnpublishStaging(ctx, l.step.Tx, stager.Staging); err != nil {
		return Outcome{}, err
	}
	var changes *changeset.ChangeSet
	err = l.table.WithComputeSearchPath(ctx, l.step.Tx, stager.Staging, func() (err error) {
		changes, err = mode.Select(l.table, l.job.Replay != nil).ComputeChanges(ctx, in)
		return err
	})
	if errors.Is(err, origin.ErrChanged) {
		return Outcome{RestartReason: "a file of " + l.table.Name + " changed while the run was reading it"}, nil
	} else if err != nil {
		return Outcome{}, fmt.Errorf("table %s: %w", l.table.Name, l.table.ExplainComputeError(explainRefusal(err)))
	}
	if err := l.table.RelogStaging(ctx, l.step.Tx, l.header.StagingName); err != nil {
		return Outcome{}, err
	}
	// The staged rows of a first load become the table, and need statistics for queries on any column.
	if !diff.Table.Exists() && l.table.Orphans == "" {
		if err := pg.Exec(ctx, l.step.Tx, table.Analyze(changes.Rows)); err != nil {
			return Outcome{}, err
		}
	}
	if read := l.body.Plan.ListIDs((*delivery.Entry).IsCounted); len(read) == 1 {
		changes.OnlyDelivery = read[0]
	}
	l.body.Changes = *changes
	return Outcome{}, l.savePlan(ctx)
}
