package mode

import (
	"context"
	"fmt"
	"strings"

	"github.com/waybill-etl/waybill/internal/delivery"
	"github.com/waybill-etl/waybill/internal/ledger"
	"github.com/waybill-etl/waybill/internal/load/changeset"
	"github.com/waybill-etl/waybill/internal/load/manifest"
	"github.com/waybill-etl/waybill/internal/pg"
	"github.com/waybill-etl/waybill/internal/store"
	"github.com/waybill-etl/waybill/internal/table"
	"github.com/waybill-etl/waybill/pipeline"
)

// routeOrphans decides which current rows have their parents after this run:
//  1. It stages the earlier orphans, and the rows whose parent is being deleted.
//  2. It moves every staged row without a parent to changes.Orphans.
//  3. For each of those keys, the table keeps the newest version that has its parents, if there is one.
func (k *keyedTable) routeOrphans(ctx context.Context, changes *changeset.ChangeSet) error {
	t := k.Table
	if t.Orphans == "" {
		return nil
	}
	changes.Orphans = k.buildStagingIdent("_orphans")
	if err := k.createStaging(ctx, changes.Orphans, t.OrphanShape()); err != nil {
		return err
	}
	if err := k.stageEarlierRows(ctx, changes); err != nil {
		return err
	}
	if err := pg.Exec(ctx, k.tx(), table.Analyze(changes.Rows)); err != nil {
		return err
	}
	orphanCount := int64(0)
	for _, parent := range k.Parents {
		counts, err := pg.QueryValue[map[int64]int64](ctx, k.tx(), fmt.Sprintf(`
			WITH s AS (DELETE FROM %s s WHERE %s RETURNING *), kept AS (INSERT INTO %s (%[4]s, %[5]s) SELECT %[4]s, $1::text FROM s)
			SELECT json_object_agg(credit, count) FROM (SELECT %[6]s AS credit, count(*) FROM s GROUP BY 1) counts`,
			changes.Rows, parent.buildDanglingSQL("s"), changes.Orphans, t.Stored().List(), pipeline.ReasonColumn, changes.BuildCreditSQL()), parent.Reason())
		if err != nil {
			return err
		}
		for credit, count := range counts {
			if orphanCount += count; credit > 0 {
				changes.AddCounts(credit, ledger.Counts{Orphaned: count})
			}
		}
	}
	if orphanCount == 0 {
		return nil
	}
	if err := k.addRawRecords(ctx, changes); err != nil {
		return err
	}
	return k.stageStandIns(ctx, changes)
}

// buildDanglingSQL returns the condition that the row of alias has no parent once the parent's changes are applied.
func (p Parent) buildDanglingSQL(alias string) string {
	var parents []string
	if p.Changes.Rows != "" {
		parents = append(parents, p.Changes.Rows)
	}
	if p.Exists && p.Changes.DeleteWhere != "" {
		parents = append(parents, "(SELECT * FROM "+p.Parent.Ident()+" t WHERE NOT "+p.Changes.DeleteWhere+")")
	} else if p.Exists {
		parents = append(parents, p.Parent.Ident())
	}
	return p.Dangling(alias, parents...)
}

// stageEarlierRows stages the stored rows that may change sides, unless the ChangeSet has their keys already.
func (k *keyedTable) stageEarlierRows(ctx context.Context, changes *changeset.ChangeSet) error {
	var losesParent []string
	for _, parent := range k.Parents {
		if parent.Changes.DeleteWhere != "" && k.Stored.Table.HasColumns(parent.Columns) {
			losesParent = append(losesParent, parent.buildDanglingSQL("t"))
		}
	}
	for _, r := range k.listStoredRelations(false) {
		credit, condition := changeset.Adopted, "true"
		if !r.isOrphans {
			if credit, condition = changeset.Restored, "("+strings.Join(losesParent, " OR ")+")"; losesParent == nil {
				continue
			}
		}
		if changes.DeleteWhere != "" {
			condition += " AND NOT " + changes.DeleteWhere
		}
		if err := k.addCredits(ctx, changes); err != nil {
			return err
		}
		columns := r.Intersect(k.Table.Stored())
		err := pg.Exec(ctx, k.tx(), table.Analyze(changes.Rows)+" ("+k.Table.Keys().List()+")",
			fmt.Sprintf("INSERT INTO %s (%s, %s) SELECT %s, %d FROM %s t WHERE %s AND NOT %s",
				changes.Rows, columns.List(), changeset.CreditColumn, columns.Of("t"), credit, r.ident, condition, k.buildIsStagedSQL(k.Table.Keys())))
		if err != nil {
			return err
		}
	}
	return nil
}

// stageStandIns stages, for each orphan's key, the newest other version that has its parents, and deletes the key if none has.
func (k *keyedTable) stageStandIns(ctx context.Context, changes *changeset.ChangeSet) error {
	t := k.Table
	var candidates []string
	addCandidates := func(ident string, has func(name string) bool, validTo, condition string) {
		var columns []string
		for _, column := range t.Shape() {
			if value := "t." + pg.Ident(column.Name); t.Copied().Has(column.Name) {
				if !has(column.Name) {
					value = "NULL"
				}
				columns = append(columns, value+"::"+column.Type+" AS "+pg.Ident(column.Name))
			}
		}
		candidates = append(candidates, fmt.Sprintf("SELECT %s, %s AS _waybill_end, %d AS _waybill_rank FROM %s t WHERE %s AND EXISTS (SELECT FROM %s o WHERE %s)",
			strings.Join(columns, ", "), validTo, len(candidates), ident, condition, changes.Orphans, t.Keys().Equal("o", "t")))
	}
	if changes.ClosedVersions != "" {
		addCandidates(changes.ClosedVersions, t.Copied().Has, "t."+table.ValidToColumn, "true")
	}
	for _, r := range k.listStoredRelations(true) {
		condition := "coalesce(t._file <> ALL (" + pg.IDArray(k.Plan.ListIDs((*delivery.Entry).IsRevoked)) + "), true)"
		validTo := "t." + table.ValidToColumn
		if !r.isOld {
			// The table's row comes first if it was edited by hand. Otherwise it counts only where its old version is not stored.
			validTo = "CASE WHEN t._line IS NULL THEN timestamptz 'infinity' ELSE '-infinity' END"
			condition += " AND (t._line IS NULL OR t._file <> ALL (" + pg.IDArray(k.Plan.ListIDs((*delivery.Entry).IsCounted)) + "))"
		} else if changes.ObsoleteVersions != "" {
			condition += " AND NOT " + t.BuildIsObsoleteSQL(changes.ObsoleteVersions)
		}
		if !r.isOrphans {
			addCandidates(r.ident, func(name string) bool { return r.HasColumns([]string{name}) }, validTo, condition)
		}
	}
	if len(candidates) == 0 {
		return nil
	}
	hasParents, columns, values := "true", t.Copied().List(), t.Copied().Of("c")
	for _, parent := range k.Parents {
		hasParents += " AND NOT (" + parent.buildDanglingSQL("c") + ")"
	}
	if t.IsComplete() {
		columns, values = columns+", "+pg.Ident(t.Bookkeeping.RemovedAt), values+", o."+pg.Ident(t.Bookkeeping.RemovedAt)
	}
	if err := k.addCredits(ctx, changes); err != nil {
		return err
	}
	statements := []string{table.Analyze(changes.Orphans), fmt.Sprintf(`INSERT INTO %s (%s, %s) SELECT DISTINCT ON (%s) %s, %d
		FROM (%s) c JOIN %s o ON %s %s WHERE %s ORDER BY %[4]s, c._waybill_end DESC, f.as_of DESC, c._file DESC, c._waybill_rank`,
		changes.Rows, columns, changeset.CreditColumn, t.Keys().Of("c"), values, changeset.Restored,
		strings.Join(candidates, " UNION ALL "), changes.Orphans, t.Keys().Equal("o", "c"), store.BuildFileJoinSQL("c"), hasParents)}
	if err := pg.Exec(ctx, k.tx(), statements...); err != nil || !k.Stored.Table.Exists() {
		return err
	}
	leaving := fmt.Sprintf("SELECT %s FROM %s t WHERE EXISTS (SELECT FROM %s o WHERE %s) AND NOT %s",
		t.Keys().Of("t"), t.Ident(), changes.Orphans, t.Keys().Equal("o", "t"), k.buildIsStagedSQL(t.Keys()))
	if exists, err := pg.QueryValue[bool](ctx, k.tx(), "SELECT EXISTS ("+leaving+")"); !exists {
		return err
	}
	return pg.Exec(ctx, k.tx(), k.buildDeleteKeysSQL(changes, leaving))
}

// addRawRecords reads the new orphans' records again for their text, which is far cheaper than staging
// the text of every row that might become one.
func (k *keyedTable) addRawRecords(ctx context.Context, changes *changeset.ChangeSet) error {
	const raw = "_waybill_raw_records"
	available := k.Plan.ListIDs(func(e *delivery.Entry) bool { return e.Read && e.Status == delivery.Loaded })
	found, err := pg.QueryValue[map[int64][]int64](ctx, k.tx(), `SELECT json_object_agg(_file, lines)
		FROM (SELECT _file, array_agg(_line) AS lines FROM `+changes.Orphans+` WHERE _file = ANY ($1) AND _line IS NOT NULL GROUP BY 1) files`, available)
	if len(found) == 0 {
		return err
	}
	lines := map[int64]manifest.LineSet{}
	for id, numbers := range found {
		var set manifest.LineSet
		for _, line := range numbers {
			set.Add(line)
		}
		lines[id] = set
	}
	if err := pg.Exec(ctx, k.tx(), "CREATE TEMP TABLE "+raw+" (file bigint, line bigint, raw text) ON COMMIT DROP"); err != nil {
		return err
	}
	if err := k.Deliveries.CopyRawRecords(ctx, lines, raw); err != nil {
		return err
	}
	return pg.WithHashJoins(ctx, k.tx(), func(ctx context.Context) error {
		return pg.Exec(ctx, k.tx(), fmt.Sprintf("UPDATE %s o SET %s = r.raw FROM %s r WHERE (r.file, r.line) = (o._file, o._line)", changes.Orphans, pipeline.RawColumn, raw))
	})
}
