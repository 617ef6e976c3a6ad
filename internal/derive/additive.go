package derive

import (
	"context"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/zeebo/xxh3"

	"github.com/waybill-etl/waybill/internal/fault"
	"github.com/waybill-etl/waybill/internal/pg"
	"github.com/waybill-etl/waybill/internal/store"
	"github.com/waybill-etl/waybill/internal/table"
	"github.com/waybill-etl/waybill/pipeline"
)

// additive is a derived table whose query may be run on its source's rows a few at a time.
type additive struct {
	pipeline.Derived
	step  *store.Step
	query pg.Query
	ident string
}

// refreshAdditive adds to the table if its source has only gained rows, and otherwise computes it whole.
func refreshAdditive(ctx context.Context, step *store.Step, derived pipeline.Derived) (Refreshed, error) {
	a := additive{derived, step, step.BindQuery(derived.SQL).Selected(), pg.Ident(step.Run.Job.Schema, derived.Name)}
	p, err := a.findAddition(ctx)
	if err != nil {
		return Refreshed{}, err
	}
	var refreshed Refreshed
	if p != nil {
		refreshed, err = a.add(ctx, *p)
	} else {
		refreshed, err = a.computeWhole(ctx)
		p = &store.Addition{WholeRows: refreshed.Rows}
	}
	if err != nil {
		return refreshed, err
	}
	if p.Basis, err = a.basis(ctx); err != nil {
		return refreshed, err
	}
	p.LastRun, p.Rows = step.Run.ID, refreshed.Rows
	return refreshed, step.OpenTable(a.Name).SaveAddition(ctx, *p)
}

// computeWhole also makes good what others have written to the table, and has it notice what they write from now on.
func (a additive) computeWhole(ctx context.Context) (Refreshed, error) {
	if err := a.step.OpenTable(a.Name).DeleteAddition(ctx); err != nil {
		return Refreshed{}, err
	}
	refreshed, err := refresh(ctx, a.step, a.Name, a.query)
	if err != nil {
		return refreshed, err
	}
	return refreshed, pg.Exec(ctx, a.step.Tx, table.NoteEdits("waybill_additive", a.ident, a.Name))
}

// basis changes with the query, with either table, and whenever a row of the source is changed or removed.
func (a additive) basis(ctx context.Context) (string, error) {
	schema := a.step.Run.Job.Schema
	own, err := table.InspectDerived(ctx, a.step.Tx, schema, a.Name)
	if err != nil {
		return "", err
	}
	source, err := a.step.OpenTable(a.AdditiveOver).GetRevision(ctx)
	return fmt.Sprintf("%x", xxh3.HashString128(fmt.Sprintf("%q %v %v %s", a.query, own.Storage, own.Columns, source)).Bytes()), err
}

// findAddition returns nil where the table must be computed whole.
func (a additive) findAddition(ctx context.Context) (*store.Addition, error) {
	tx := a.step.Tx
	basis, err := a.basis(ctx)
	if err != nil || a.step.Run.Job.Full {
		return nil, err
	}
	// Pieces repeat each other's groups, so a table that has doubled is made compact again.
	found, err := a.step.OpenTable(a.Name).GetAddition(ctx)
	if err != nil || found == nil || found.Basis != basis || found.Rows > 2*found.WholeRows {
		return nil, err
	}
	// A query that makes rows from none, as by naming its source with a schema, would count
	// some twice. One that leans on the source's primary key works only on the table itself.
	var rows int64
	err = pgx.BeginFunc(ctx, tx, func(tx pgx.Tx) (err error) {
		rows, err = a.over("false").Within("", "LIMIT 1").Exec(ctx, tx)
		return err
	})
	if rows > 0 || fault.AsNonRetryable(err) != nil {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return found, nil
}

// over is the query with only those rows of its source that meet a condition.
func (a additive) over(condition string) pg.Query {
	columns := "*"
	if strings.Contains(strings.ToLower(a.SQL), "ctid") {
		columns += ", ctid"
	}
	return a.query.Within(fmt.Sprintf("WITH %s AS NOT MATERIALIZED (SELECT %s FROM %s WHERE %s)",
		pg.Ident(a.AdditiveOver), columns, pg.Ident(a.step.Run.Job.Schema, a.AdditiveOver), condition), "")
}

func (a additive) add(ctx context.Context, p store.Addition) (Refreshed, error) {
	tx := a.step.Tx
	gained, err := a.step.OpenTable(a.AdditiveOver).ListLoadedAfter(ctx, p.LastRun)
	if err != nil || len(gained) == 0 {
		return Refreshed{Rows: p.Rows}, err
	}
	own, err := table.Inspect(ctx, tx, a.ident)
	if err != nil {
		return Refreshed{}, err
	}
	columns := own.Names().List()
	rows, err := a.over("_file = ANY ("+pg.IDArray(gained)+")").Within("INSERT INTO "+a.ident+" ("+columns+") SELECT "+columns+" FROM (", ") added").Exec(ctx, tx)
	return Refreshed{Rows: p.Rows + rows, Changed: rows > 0}, err
}
