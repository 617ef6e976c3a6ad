package publish

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/waybill-etl/waybill/internal/delivery"
	"github.com/waybill-etl/waybill/internal/fault"
	"github.com/waybill-etl/waybill/internal/history"
	"github.com/waybill-etl/waybill/internal/pg"
	"github.com/waybill-etl/waybill/internal/table"
)

// writeVersions stores the old versions, in a table that it creates if necessary.
func (p *publisher) writeVersions(ctx context.Context) error {
	t, versions := p.Table, p.Table.VersionsIdent()
	if p.NextState.HistorySince = p.LastState.HistorySince; !t.StoresVersions() {
		p.NextState.HistorySince = nil
		return nil
	}
	var statements []string
	if !p.Diff.Versions.Exists() {
		// The versions of a table that was dropped or renamed go with it, once the history view no longer reads them.
		if stale, err := table.InspectOwn(ctx, p.tx, t.Schema, t.VersionsName()); err != nil {
			return err
		} else if stale.Exists() {
			p.staleVersions = fmt.Sprintf("%sstale_%d", p.step.Run.StagingPrefix(), stale.OID)
			statements = append(statements, "ALTER TABLE "+versions+" RENAME TO "+pg.Ident(p.staleVersions))
		}
		statements = append(statements, fmt.Sprintf("%s; CREATE INDEX ON %s (%s); %s", table.Create(versions, t.VersionShape()), versions, t.Keys().List(), table.Mark(versions)),
			table.BuildFullIdentitySQL(versions))
	}
	if !p.Diff.Versions.Exists() || p.LastState.HistorySince == nil {
		// No delivery that is loaded so far is dated later than that.
		if p.NextState.HistorySince = new(p.step.Run.Started.Add(24 * time.Hour)); p.LastState.Stamp == "" || !p.Diff.Table.Exists() {
			p.NextState.HistorySince = new(delivery.Beginning)
		}
	}
	if p.Changes.ObsoleteVersions != "" && p.Diff.Versions.Exists() {
		statements = append(statements, "DELETE FROM "+versions+" t WHERE "+t.BuildIsObsoleteSQL(p.Changes.ObsoleteVersions))
	}
	if p.Changes.ClosedVersions != "" {
		columns := append(t.Copied(), table.ValidToColumn).List()
		statements = append(statements, fmt.Sprintf("INSERT INTO %s (%s) SELECT %[2]s FROM %s", versions, columns, p.Changes.ClosedVersions))
		if !p.Diff.Versions.Exists() {
			statements = append(statements, table.Analyze(versions))
		}
	}
	return pg.ExecUserSQL(ctx, p.tx, statements...)
}

// defineHistory creates or updates the table's history view and its as-of function, or drops them.
func (p *publisher) defineHistory(ctx context.Context) error {
	t, last := p.Table, p.LastState
	name, conflict := history.ChooseViewName(t, &p.job().Spec)
	existing, err := table.Inspect(ctx, p.tx, pg.Ident(t.Schema, name))
	if err != nil {
		return err
	}
	if existing.Exists() && (!existing.IsOwned() || !existing.View || name != last.HistoryView && last.HistoryView != "" && !p.IsFresh) {
		conflict = t.Schema + "." + name + " exists already"
	}
	if !t.KeepsHistory() || conflict != "" {
		name = ""
	}
	if last.HistoryView != "" && last.HistoryView != name {
		if err := p.dropHistory(ctx); err != nil {
			return err
		}
	}
	if name == "" {
		if t.KeepsHistory() {
			p.step.AddNote("%s has no history view, as %s; set history.name, or history: false", t.Name, conflict)
		}
		return nil
	}

	// A view's columns keep their order, so that a new one does not disturb the views that users have built on it.
	query := history.BuildViewSQL(t, existing.Names())
	p.NextState.HistoryView, p.NextState.HistoryDigest = name, xxh3.HashString(query)
	function, err := history.InspectFunction(ctx, p.tx, t, existing.OID)
	// A view follows a table or a column that is renamed, so its text does not show what it reads.
	isCurrent := last.HistoryDigest == p.NextState.HistoryDigest && !p.Plan.RecomputesAll && p.staleVersions == ""
	if err != nil || existing.Exists() && function != history.FunctionMissing && isCurrent {
		return err
	}
	keepsColumns := !slices.ContainsFunc(existing.Names(), func(column string) bool { return !slices.Contains(history.ListColumns(t), column) })
	if function == history.FunctionOwn && !keepsColumns {
		if err := p.dropAsOfFunction(ctx); err != nil {
			return err
		}
	}
	if err := table.DefineView(ctx, p.tx, t.Schema, name, query); err != nil {
		return err
	}
	if function == history.FunctionForeign {
		p.step.AddNote("%s has no as-of function, as %s is taken or too long", t.Name, history.FormatFunctionName(t))
		return nil
	}
	return pg.Exec(ctx, p.tx, history.BuildFunctionSQL(t, name))
}

func (p *publisher) dropStaleVersions(ctx context.Context) error {
	if p.staleVersions == "" {
		return nil
	}
	return table.ExplainBlocked(pg.Exec(ctx, p.tx, "DROP TABLE "+pg.Ident(p.Table.Schema, p.staleVersions)))
}

// dropAsOfFunction drops Waybill's own function, which depends on the history view.
func (p *publisher) dropAsOfFunction(ctx context.Context) error {
	view, err := table.Inspect(ctx, p.tx, pg.Ident(p.Table.Schema, p.LastState.HistoryView))
	if err != nil || !view.IsOwned() {
		return err
	}
	if function, err := history.InspectFunction(ctx, p.tx, p.Table, view.OID); function != history.FunctionOwn {
		return err
	}
	return table.ExplainBlocked(pg.Exec(ctx, p.tx, "DROP FUNCTION "+pg.Ident(p.Table.Schema, history.FormatFunctionName(p.Table))+" (timestamptz)"))
}

func (p *publisher) dropHistory(ctx context.Context) error {
	ident := pg.Ident(p.Table.Schema, p.LastState.HistoryView)
	view, err := table.Inspect(ctx, p.tx, ident)
	if err != nil || !view.IsOwned() || !view.View {
		return err
	}
	if err := p.dropAsOfFunction(ctx); err != nil {
		return err
	}
	err = pg.Exec(ctx, p.tx, "DROP VIEW "+ident)
	if dependents, isBlocked := pg.Dependents(err); isBlocked {
		return fault.NonRetryable("its history setting drops the view %s, but %s; drop that and run again", p.LastState.HistoryView, dependents)
	}
	return err
}
