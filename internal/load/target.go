package load

import (
	"context"
	"slices"

	"github.com/waybill-etl/waybill/internal/delivery"
	"github.com/waybill-etl/waybill/internal/pg"
	"github.com/waybill-etl/waybill/pipeline"
)

// findDamage says what was done to the table outside Waybill, if its rows are no longer those of its deliveries.
func (p *tablePlanner) findDamage(ctx context.Context) (string, error) {
	state, target := p.state, p.diff.Table
	switch {
	case state.Definition == nil || p.header.IsFresh:
		return "", nil
	case !target.Exists():
		return "was dropped", nil
	case state.Stamp != "" && target.Stamp != state.Stamp:
		return "was restored from a dump of another time", nil
	case state.Definition.Orphans != "" && state.Definition.Orphans == p.table.Orphans && !p.diff.Orphans.Exists():
		return "has lost its orphan table", nil
	case target.Rewritten || slices.ContainsFunc(state.Definition.Written(), func(c pipeline.Column) bool {
		return p.table.Content().Has(c.Name) && target.HasReplacedColumn(c.Name, state.Storage, state.ColumnNumbers)
	}):
		return "had its loaded columns altered", nil
	case !p.edits.Exist:
		return "", nil
	}
	if hasRows, err := pg.QueryValue[bool](ctx, p.step.Tx, "SELECT EXISTS (TABLE "+p.table.Ident()+")"); hasRows && !p.edits.Truncated || err != nil {
		return "", err
	}
	return "was emptied", nil
}

// mayMoveOrphans reports whether rows may move into or out of the orphan table although the table has no new delivery.
func (p *tablePlanner) mayMoveOrphans(ctx context.Context, earlier []*tablePlanner) (bool, error) {
	if p.table.Orphans == "" || !p.diff.Orphans.Exists() {
		return false, nil
	}
	references, condition := p.table.ListReferences(&p.job.Spec), "true"
	for _, reference := range references {
		parent := earlier[slices.IndexFunc(earlier, func(other *tablePlanner) bool { return other.table.Name == reference.Table })]
		switch {
		case parent.mayDeleteRows():
			return true, nil
		case parent.header.StagingName == "" && !parent.edits.Exist && len(p.diff.Alterations)+len(p.diff.Unlinked) == 0:
			condition += " AND NOT (" + reference.Dangling("o", reference.Parent.Ident()) + ")"
		}
	}
	return pg.QueryValue[bool](ctx, p.step.Tx, "SELECT EXISTS (SELECT FROM "+p.table.OrphansIdent()+" o WHERE "+condition+")")
}

// mayDeleteRows reports whether the plan of a parent table can delete some of its rows.
func (p *tablePlanner) mayDeleteRows() bool {
	if p.header.StagingName == "" || !p.diff.Table.Exists() {
		return false
	}
	entries := p.body.Plan.Entries
	first := slices.IndexFunc(entries, func(e *delivery.Entry) bool { return e.Read || e.IsRevoked() })
	return p.table.Orphans != "" || first >= 0 && slices.ContainsFunc(entries, func(e *delivery.Entry) bool {
		return e.Before.Status == delivery.Loaded && !e.AsOf.Before(entries[first].AsOf)
	})
}
