package publish

import (
	"context"
	"fmt"
	"strings"

	"github.com/waybill-etl/waybill/internal/pg"
)

// sampleRowCount is how many rows stand for a failed check or for a kind of change.
const sampleRowCount = 5

// addSamples shows, in a dry run, a few of the rows that would be inserted, updated and removed.
func (p *publisher) addSamples(ctx context.Context) error {
	if !p.job().DryRun || p.Changes.Rows == "" {
		return nil
	}
	t, classified := p.Table, p.buildClassifiedSQL()
	inserts := fmt.Sprintf("SELECT %s %s WHERE c.operation = '%s' ORDER BY s._file, s._line", p.listShownColumns().Of("s"), classified, insertRow)
	var updates string
	removals := []string{"SELECT " + p.listShownColumns().Of("s") + classified + "WHERE c.removes"}
	if t.Keyed() && p.Diff.Table.Exists() {
		columns := t.Content()
		if t.IsComplete() {
			columns = append(columns, t.Bookkeeping.RemovedAt)
		}
		var values []string
		for _, name := range columns {
			values = append(values, fmt.Sprintf("(%s, t.%[2]s::text, s.%[2]s::text)", pg.Literal(name), pg.Ident(name)))
		}
		updates = fmt.Sprintf(`SELECT %s, v."column", left(v.old, 60) AS "old value", left(v.new, 60) AS "new value" %s, LATERAL (VALUES %s) v ("column", old, new)
			WHERE c.operation = '%s' AND v.old IS DISTINCT FROM v.new ORDER BY s._file, s._line`, t.Keys().Of("s"), classified, strings.Join(values, ", "), updateRow)
	}
	if p.Changes.DeleteWhere != "" && p.Diff.Table.Exists() {
		removals = append(removals, "SELECT "+p.listShownColumns().Of("t")+" FROM "+t.Ident()+" t WHERE "+p.Changes.DeleteWhere)
	}
	for _, sample := range [][2]string{{"inserted into", inserts}, {"updated in", updates}, {"removed from", strings.Join(removals, " UNION ALL ")}} {
		if sample[1] == "" {
			continue
		}
		rows, err := pg.Query{SQL: fmt.Sprint(sample[1], " LIMIT ", sampleRowCount)}.FetchResultSet(ctx, p.tx, "Some rows that would be "+sample[0]+" "+t.Name, sampleRowCount)
		if err != nil {
			return err
		}
		if rows.Total > 0 {
			p.step.Summary.Samples = append(p.step.Summary.Samples, rows)
		}
	}
	return nil
}

// listShownColumns returns as many columns as fit a terminal, the key first.
func (p *publisher) listShownColumns() pg.Columns {
	const maxColumns = 6
	columns := p.Table.Identity()
	for _, name := range p.Table.Content() {
		if len(columns) < maxColumns && !columns.Has(name) {
			columns = append(columns, name)
		}
	}
	return columns
}
