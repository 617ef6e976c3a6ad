package publish

import (
	"cmp"
	"context"
	"fmt"

	"github.com/waybill-etl/waybill/internal/fault"
	"github.com/waybill-etl/waybill/internal/ledger"
	"github.com/waybill-etl/waybill/internal/pg"
	"github.com/waybill-etl/waybill/internal/store"
	"github.com/waybill-etl/waybill/internal/table"
	"github.com/waybill-etl/waybill/pipeline"
)

// buildIsLiveSQL returns the condition that the row of alias is not marked as removed.
func (p *publisher) buildIsLiveSQL(alias string) string {
	if !p.Table.IsComplete() {
		return "true"
	}
	return alias + "." + pg.Ident(p.Table.Bookkeeping.RemovedAt) + " IS NULL"
}

// writeOrphans makes the orphan table hold the ChangeSet's orphans, and counts the adopted ones.
func (p *publisher) writeOrphans(ctx context.Context) (err error) {
	t, orphans := p.Table, p.Table.OrphansIdent()
	if t.Orphans != "" && !p.Diff.Orphans.Exists() {
		err = pg.ExecUserSQL(ctx, p.tx, table.Create(orphans, t.OrphanShape()), "ALTER TABLE "+orphans+" ADD PRIMARY KEY ("+t.Keys().List()+")", t.Watch(orphans))
	}
	if p.Changes.Orphans == "" || err != nil {
		return err
	}
	isSameKey := t.Keys().Equal("s", "o")
	p.adoptedCount, err = pg.QueryValue[int64](ctx, p.tx, fmt.Sprintf(`
		WITH freed AS (DELETE FROM %s o WHERE NOT EXISTS (SELECT FROM %s s WHERE %s) RETURNING *)
		SELECT count(*) FROM freed o WHERE EXISTS (SELECT FROM %s s WHERE %[3]s AND %[5]s)`, orphans, p.Changes.Orphans, isSameKey, p.Changes.Rows, p.buildIsLiveSQL("s")))
	if err != nil {
		return err
	}
	columns := append(t.Stored(), pipeline.ReasonColumn)
	err = pg.ExecUserSQL(ctx, p.tx, fmt.Sprintf(`INSERT INTO %s AS o (%[2]s, %[3]s) SELECT %[2]s, %[3]s FROM %[4]s
		ON CONFLICT (%[5]s) DO UPDATE SET %[6]s, %[3]s = CASE WHEN %[7]s THEN excluded.%[3]s ELSE coalesce(excluded.%[3]s, o.%[3]s) END WHERE %[8]s`,
		orphans, columns.List(), pipeline.RawColumn, p.Changes.Orphans, t.Keys().List(), columns.Each("? = excluded.?", ", "),
		t.BuildDiffersSQL(t.Content(), "o", "excluded"), t.BuildDiffersSQL(columns, "o", "excluded")))
	if err != nil || !p.Diff.Orphans.HasUserTriggers {
		return err
	}
	var storedCount, expectedCount int64
	err = p.tx.QueryRow(ctx, fmt.Sprintf("SELECT count(o.%s), count(*) FROM %s s LEFT JOIN %s o ON %s", pg.Ident(t.Key[0]), p.Changes.Orphans, orphans, isSameKey)).Scan(&storedCount, &expectedCount)
	return cmp.Or(err, table.CheckWrittenCount(storedCount, expectedCount))
}

// link adds the foreign keys that the table lacks. Rows that were published without one, or whose parent table
// was dropped, become orphans first.
func (p *publisher) link(ctx context.Context) error {
	t := p.Table
	for _, reference := range p.Diff.Unlinked {
		if p.Diff.Table.Exists() {
			isDangling := reference.Dangling("t", reference.Parent.Ident())
			err := pg.ExecUserSQL(ctx, p.tx, fmt.Sprintf("INSERT INTO %s (%s, %s) SELECT %[2]s, %[4]s FROM %s t WHERE %s ON CONFLICT DO NOTHING",
				t.OrphansIdent(), t.Stored().List(), pipeline.ReasonColumn, pg.Literal(reference.Reason()), t.Ident(), isDangling))
			if err != nil {
				return err
			}
			moved, err := t.DeleteRows(ctx, p.tx, p.Diff.Table, isDangling)
			if pg.HasCode(err, pg.ForeignKeyViolation) {
				return fault.NonRetryable("some earlier rows have no parent in %s, yet other rows refer to them; load those parents before you add the reference", reference.Table)
			} else if err != nil {
				return err
			}
			if p.revisedCount += moved; moved > 0 {
				p.step.AddNote("%s: %d earlier rows moved to %s, as their parents are not in %s", t.Name, moved, t.Orphans, reference.Table)
			}
		}
		if err := pg.Exec(ctx, p.tx, reference.Add(t.Ident())); err != nil {
			return err
		}
	}
	return nil
}

// summarizeOrphans groups all of the table's live orphans by their reason.
func (p *publisher) summarizeOrphans(ctx context.Context) error {
	if p.Table.Orphans == "" {
		return nil
	}
	causes, err := pg.QueryStructs[ledger.Cause](ctx, p.tx, fmt.Sprintf(`
		SELECT $1::text, coalesce(o.reason, ''), max(total), json_agg(json_build_object('file', f.path, 'line', _line, 'raw', left(raw, 500),
			'message', key || ': ' || o.reason) ORDER BY nth)
		FROM (SELECT o.%[1]s AS reason, o.%[2]s AS raw, o._file, o._line, concat_ws(', ', %[3]s) AS key,
			count(*) OVER (PARTITION BY o.%[1]s) AS total, row_number() OVER (PARTITION BY o.%[1]s ORDER BY o._file, o._line) AS nth FROM %[4]s o WHERE %[5]s) o
		%[6]s WHERE nth <= 3 GROUP BY o.reason ORDER BY 3 DESC`,
		pipeline.ReasonColumn, pipeline.RawColumn, p.Table.Keys().Of("o"), p.Table.OrphansIdent(), p.buildIsLiveSQL("o"), store.BuildFileJoinSQL("o")), p.Table.Name)
	p.step.Summary.Orphans = append(p.step.Summary.Orphans, causes...)
	return err
}
