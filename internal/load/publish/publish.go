// Package publish applies the ChangeSets of a run in one transaction, and accounts for every row.
package publish

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/waybill-etl/waybill/internal/delivery"
	"github.com/waybill-etl/waybill/internal/ledger"
	"github.com/waybill-etl/waybill/internal/load/changeset"
	"github.com/waybill-etl/waybill/internal/pg"
	"github.com/waybill-etl/waybill/internal/store"
	"github.com/waybill-etl/waybill/internal/table"
	"github.com/waybill-etl/waybill/pipeline"
)

// Publication is all that a run has for one table.
type Publication struct {
	Table table.Table
	Diff  table.SchemaDiff
	// LastState is from the table's last publish. NextState has the fields that the earlier steps decide.
	LastState, NextState store.TableState
	// IsFresh means that the table's log is from a schema that has been dropped.
	IsFresh bool
	// IsRedefined means that the definition differs from that of LastState, or that edits have been made good.
	IsRedefined bool

	Plan      *delivery.Plan
	Records   map[int64]delivery.RecordCounts
	Locations []delivery.Location
	Changes   *changeset.ChangeSet
}

// publisher applies one Publication.
type publisher struct {
	*Publication
	step  *store.Step
	tx    pgx.Tx
	store store.TableStore
	// counts has the rows by their credit, as in changeset.CreditColumn.
	counts map[int64]ledger.Counts
	// removedCount is the number of rows that were deleted or marked as removed, and revisedCount that of all
	// other writes than inserts of a new delivery's rows.
	removedCount, revisedCount, adoptedCount int64
	// staleVersions names the table that has the old versions of an earlier table of this name, if there is one.
	staleVersions string
	// freshIDs are the deliveries that count for freshness from this run on.
	freshIDs []int64
}

// Publish applies the publications, which have parents before their children, and runs the pipeline's checks.
// unmatched are the run's inputs that fit no table.
func Publish(ctx context.Context, step *store.Step, publications []*Publication, unmatched []delivery.Delivery) error {
	var publishers []*publisher
	for _, p := range publications {
		publishers = append(publishers, &publisher{Publication: p, step: step, tx: step.Tx, store: step.OpenTable(p.Table.Name), counts: map[int64]ledger.Counts{}})
	}
	step.Summary.Tables = map[string]ledger.Counts{}
	// A parent's rows are deleted only after those of its children have left or changed.
	for _, phase := range []struct {
		apply     func(*publisher, context.Context) error
		isReverse bool
	}{{(*publisher).write, false}, {(*publisher).deleteParentRows, true}, {(*publisher).finish, false}} {
		ordered := slices.Clone(publishers)
		if phase.isReverse {
			slices.Reverse(ordered)
		}
		for _, p := range ordered {
			if err := phase.apply(p, ctx); err != nil {
				return fmt.Errorf("table %s: %w", p.Table.Name, err)
			}
		}
	}
	if err := logUnmatched(ctx, step, publications, unmatched); err != nil {
		return err
	}
	step.Summary.LimitDeliveries()
	if err := runChecks(ctx, step); err != nil {
		return err
	}
	if err := step.SaveFreshnessRules(ctx); err != nil {
		return err
	}
	return prune(ctx, step, publishers)
}

func (p *publisher) job() *store.Job { return &p.step.Run.Job }

func (p *publisher) isParent() bool {
	return slices.ContainsFunc(p.job().Spec.Tables, func(t pipeline.Table) bool {
		return slices.ContainsFunc(t.References, func(r pipeline.Reference) bool { return r.Table == p.Table.Name })
	})
}

func runAll(ctx context.Context, steps ...func(context.Context) error) error {
	for _, step := range steps {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (p *publisher) write(ctx context.Context) error {
	if p.IsFresh {
		if err := p.store.Forget(ctx); err != nil {
			return err
		}
	}
	return runAll(ctx, p.alter, p.addSamples, p.writeRows, p.writeOrphans, p.writeVersions, p.pruneVersions)
}

func (p *publisher) deleteParentRows(ctx context.Context) error {
	if !p.isParent() {
		return nil
	}
	return p.deleteRows(ctx)
}

func (p *publisher) finish(ctx context.Context) error {
	return runAll(ctx, p.refuseShrinking, p.link, p.defineHistory, p.dropStaleVersions, p.balanceLedger, p.markFresh, p.saveDeliveries,
		p.copyFreshness, p.recordGroups, p.logRejects, p.summarizeOrphans, p.saveState)
}

// alter changes the relations to their definition. Waybill's own views step aside only if they are in the way.
func (p *publisher) alter(ctx context.Context) error {
	if len(p.Diff.Alterations) == 0 {
		return nil
	}
	change := func() error { return pg.ExecUserSQL(ctx, p.tx, p.Diff.Alterations...) }
	err := pgx.BeginFunc(ctx, p.tx, func(pgx.Tx) error { return change() })
	if _, isBlocked := pg.Dependents(err); isBlocked {
		if err = p.dropAsOfFunction(ctx); err == nil {
			p.LastState.HistoryDigest = 0
			err = table.WithoutViews(ctx, p.tx, p.Diff.Table.OID, func() error { return table.WithoutViews(ctx, p.tx, p.Diff.Orphans.OID, change) })
		}
	}
	if err != nil {
		return p.Table.ExplainComputeError(err)
	}
	for _, relation := range []table.Relation{p.Diff.Table, p.Diff.Orphans, p.Diff.Versions} {
		if err := relation.FreezeIfRewritten(ctx, p.tx); err != nil {
			return err
		}
	}
	return nil
}

// saveState records this publish, unless it has changed nothing.
func (p *publisher) saveState(ctx context.Context) error {
	last, next := p.LastState, p.NextState
	isIdle := p.Changes.Rows == "" && len(p.Diff.Alterations)+len(p.Diff.Unlinked) == 0
	if isIdle && last.Stamp != "" && last.Storage.OID == p.Diff.Table.OID && last.Fingerprint == next.Fingerprint && last.Pipeline == p.job().Spec.Name &&
		last.HistoryDigest == next.HistoryDigest && last.HistorySince == next.HistorySince && !p.IsRedefined {
		return nil
	}
	next.Pipeline, next.Definition, next.Stamp = p.job().Spec.Name, p.Table.Table, "published by run "+p.step.Run.Name+" "+p.step.Run.Execution
	statements := table.BuildStampSQL(p.Table.Ident(), next.Stamp) + ";"
	if last.Stamp == "" && p.Diff.Table.Exists() {
		// A table from schema version 2 lacks a trigger.
		statements = p.Table.Watch(p.Table.Ident()) + statements
		if p.Diff.Orphans.Exists() {
			statements += p.Table.Watch(p.Table.OrphansIdent())
		}
	}
	if err := pg.Exec(ctx, p.tx, statements); err != nil {
		return err
	}
	published, err := table.Inspect(ctx, p.tx, p.Table.Ident())
	if err != nil {
		return err
	}
	next.Storage, next.ColumnNumbers = published.Storage, published.ColumnNumbers
	return p.store.SaveState(ctx, p.step.Run.ID, next, p.revisedCount+p.removedCount == 0 && len(p.Diff.Alterations) == 0 && !p.Plan.RecomputesAll)
}
