package load

import (
	"context"
	"errors"
	"fmt"

	"github.com/waybill-etl/waybill/internal/load/publish"
	"github.com/waybill-etl/waybill/internal/pg"
	"github.com/waybill-etl/waybill/internal/store"
)

// Upsert publishes all of a run's tables, with their deliveries, their rejects and the ledger, in the step's one
// transaction. A dry run does the same, and rolls it back.
func Upsert(ctx context.Context, step *store.Step) (Outcome, error) {
	// A worker that freezes must not keep the tables locked.
	if err := pg.Exec(ctx, step.Tx, "SET LOCAL idle_in_transaction_session_timeout = '1min'; SAVEPOINT publish"); err != nil {
		return Outcome{}, err
	}
	var publications []*publish.Publication
	for _, l := range newTableLoads(step) {
		publication, err := l.lockTarget(ctx)
		switch {
		case errors.Is(err, store.ErrNotStaged):
			return Outcome{RestartReason: err.Error()}, nil
		case publication == nil:
			return Outcome{RestartReason: l.table.Name + " was edited while the run was reading its input"}, err
		}
		publications = append(publications, publication)
	}
	unmatched, err := step.Staging().GetPlanBody[unmatchedFiles](ctx, store.NoTable)
	if err != nil {
		return Outcome{}, err
	}
	err = publish.Publish(ctx, step, publications, unmatched)
	if refused, ok := errors.AsType[*publish.RefusedError](err); ok {
		step.Summary = store.StepSummary{}
		if err := pg.Exec(ctx, step.Tx, "ROLLBACK TO publish"); err != nil {
			return Outcome{}, err
		}
		return Outcome{RestartReason: refused.Error(), HasNewHolds: true}, step.Staging().SaveRefusals(ctx, refused.Table, refused.Refusals)
	} else if err != nil {
		return Outcome{}, err
	}
	if step.Run.Job.DryRun {
		return Outcome{}, pg.Exec(ctx, step.Tx, "ROLLBACK TO publish")
	}
	return Outcome{}, step.Run.MarkPublished(ctx, step.Tx)
}

// maxRoundsForEdits keeps a table that is edited all the time from failing every run. After that many rounds,
// an edit during the run is overwritten if the run writes its row.
const maxRoundsForEdits = 2

// lockTarget locks the table against other writers, though not readers. It returns nil if they have outdated
// what the earlier steps found.
func (l *tableLoad) lockTarget(ctx context.Context) (*publish.Publication, error) {
	if err := l.readPlan(ctx); err != nil {
		return nil, err
	}
	state, diff, err := l.inspectTarget(ctx)
	if err != nil || diff.ListOIDs() != l.header.OIDs {
		return nil, err
	}
	if l.header.StagingName != "" {
		for i, ident := range []string{l.table.Ident(), l.table.OrphansIdent()} {
			if l.header.OIDs[i] == 0 {
				continue
			}
			if err := pg.Exec(ctx, l.step.Tx, "LOCK TABLE "+ident+" IN SHARE ROW EXCLUSIVE MODE"); err != nil {
				return nil, fmt.Errorf("table %s is being written by someone else: %w", l.table.Name, err)
			}
		}
		if isEdited, err := l.store.HasUnnoticedEdits(ctx); err != nil || isEdited && l.step.Round < maxRoundsForEdits {
			return nil, err
		}
	}
	if l.header.IsFresh {
		state = store.TableState{}
	}
	return &publish.Publication{Table: l.table, Diff: diff, LastState: state, NextState: l.body.NextState, IsFresh: l.header.IsFresh, IsRedefined: l.body.IsRedefined,
		Plan: l.body.Plan, Records: l.body.Records, Locations: l.body.Locations, Changes: &l.body.Changes}, nil
}
