package mode

import (
	"context"
	"fmt"
	"slices"

	"github.com/waybill-etl/waybill/internal/delivery"
	"github.com/waybill-etl/waybill/internal/load/changeset"
	"github.com/waybill-etl/waybill/internal/load/manifest"
	"github.com/waybill-etl/waybill/internal/load/timeline"
	"github.com/waybill-etl/waybill/internal/pg"
	"github.com/waybill-etl/waybill/internal/table"
)

// purpose is what a row of versionList is for.
type purpose int32

const (
	toWrite purpose = iota
	toDelete
	toClose
	toForget
)

// versionList is the temporary table of the versions that a timeline.Result names, and storedCopies that of their stored rows.
const (
	versionList  = "_waybill_version_list"
	storedCopies = "_waybill_stored_copies"
)

// stageResult gives the hashes and positions in a timeline.Result their values:
//  1. It stages the needed records that are not staged yet.
//  2. It copies the stored rows that are named.
//  3. It makes the tables of closed and obsolete versions and of deleted keys.
//  4. It leaves in the staging table exactly the rows to write.
func (k *keyedTable) stageResult(ctx context.Context, changes *changeset.ChangeSet, result timeline.Result) error {
	if err := k.unstageExcept(ctx, func(id int64) bool { return result.Lines[id] != nil }); err != nil {
		return err
	}
	missing := map[int64]manifest.LineSet{}
	for id, lines := range result.Lines {
		if unstaged := lines.Needed.Without(lines.Staged); unstaged.Len() > 0 {
			missing[id] = unstaged
		}
	}
	if err := k.Deliveries.StageLines(ctx, missing); err != nil {
		return err
	}
	lists := [...][]timeline.Version{toWrite: result.Annotated, toDelete: result.Deleted, toClose: result.Closed, toForget: result.Obsolete}
	all := slices.Concat(lists[:]...)
	if len(all) > 0 {
		if err := k.copyVersionList(ctx, lists[:]); err != nil {
			return err
		}
		if err := k.copyStoredRows(ctx, slices.DeleteFunc(all, func(v timeline.Version) bool { return !v.IsStored }), result.KeysAreStaged); err != nil {
			return err
		}
		if err := pg.WithHashJoins(ctx, k.tx(), func(ctx context.Context) error { return k.stageOldVersions(ctx, changes, result) }); err != nil {
			return err
		}
	}
	return pg.WithHashJoins(ctx, k.tx(), func(ctx context.Context) error {
		if err := k.unstageUnchanged(ctx, result, missing); err != nil || len(result.Annotated) == 0 {
			return err
		}
		return k.annotateRows(ctx, changes, result.Annotated)
	})
}

func (k *keyedTable) copyVersionList(ctx context.Context, lists [][]timeline.Version) error {
	var rows pg.Rows
	number := int64(0)
	for use, list := range lists {
		for _, v := range list {
			number++
			rows = rows.Row(9).Int(number).Int32(int32(use)).Int(v.File).Int(v.Line).Int(v.Relabel.File).Int(v.Relabel.Line).Int(v.Credit)
			if v.IsStored {
				rows = rows.Int(int64(v.Row))
			} else {
				rows = rows.Null()
			}
			if v.ValidTo.IsZero() {
				rows = rows.Null()
			} else {
				rows = rows.Int(pg.Micros(v.ValidTo))
			}
		}
	}
	if err := pg.Exec(ctx, k.tx(), `CREATE TEMP TABLE `+versionList+` (number bigint, purpose integer, file bigint, line bigint,
		new_file bigint, new_line bigint, credit bigint, stored_row bigint, valid_to timestamptz) ON COMMIT DROP`); err != nil {
		return err
	}
	if err := rows.CopyInto(ctx, k.tx(), versionList); err != nil {
		return err
	}
	return pg.Exec(ctx, k.tx(), table.Analyze(versionList))
}

// copyStoredRows fills storedCopies with one row for each stored version in versionList.
func (k *keyedTable) copyStoredRows(ctx context.Context, stored []timeline.Version, keysAreStaged bool) error {
	t := k.Table
	shape := slices.DeleteFunc(t.Shape(), func(c table.Column) bool { return !slices.Contains(t.Copied(), c.Name) })
	shape = append(shape, table.Column{Name: "_waybill_number", Type: "bigint"})
	if err := pg.Exec(ctx, k.tx(), table.Create("pg_temp."+storedCopies, shape)+" ON COMMIT DROP"); err != nil || len(stored) == 0 {
		return err
	}
	// In the order of their keys, neighbours share the index's pages.
	lookup := "(SELECT DISTINCT " + t.Keys().List() + " FROM " + k.buildStagingIdent("") + " ORDER BY " + t.Keys().List() + ") s, "
	missing := int64(len(stored))
	for _, r := range k.listStoredRelations(slices.ContainsFunc(k.partitions, func(p delivery.Partition) bool { return p.Rewinds })) {
		columns := r.Intersect(t.Copied())
		selected := fmt.Sprintf("SELECT %s, %s AS _waybill_row FROM %s t ", columns.Of("t"), k.buildIdentitySQL(), r.ident)
		from := "(" + selected + k.buildPartitionJoinSQL(k.partitions) + k.buildHashFilterSQL(stored) + ")"
		if keysAreStaged {
			from = lookup + "LATERAL (" + selected + "WHERE " + t.Keys().Equal("t", "s") + " OFFSET 0)"
		}
		// An old version can have the values and the _file of a later one, so each is taken from the first that has them.
		isMissing := "true"
		if missing < int64(len(stored)) {
			isMissing = "v.number NOT IN (SELECT _waybill_number FROM " + storedCopies + ")"
		}
		distinct := ""
		if r.isOld {
			distinct = "DISTINCT ON (v.number)"
		}
		count, err := pg.ExecRowCount(ctx, k.tx(), fmt.Sprintf(`INSERT INTO %s (%s, _waybill_number) SELECT %s %s, v.number FROM %s t
			JOIN %s v ON v.stored_row = t._waybill_row AND v.file IN (0, t._file) WHERE %s`, storedCopies, columns.List(), distinct, columns.Of("t"), from, versionList, isMissing))
		if missing -= count; missing == 0 || err != nil {
			return err
		}
	}
	return fmt.Errorf("%d rows were changed by someone else while the run was comparing them", missing)
}

// buildHashFilterSQL returns the WHERE clause that drops most other stored rows t in the scan, before any join.
func (k *keyedTable) buildHashFilterSQL(stored []timeline.Version) string {
	const maxListedHashes = 200_000
	if len(stored) > maxListedHashes {
		return ""
	}
	hashes := make([]int64, len(stored))
	for i, v := range stored {
		hashes[i] = int64(v.Row)
	}
	return fmt.Sprintf("WHERE t.%s = ANY (%s) OR t.%[1]s IS NULL", pg.Ident(k.Table.Bookkeeping.Hash), pg.IDArray(hashes))
}

// buildVersionsSQL returns the FROM clauses that give the versions v of one purpose their rows s: staged ones, and stored ones.
func (k *keyedTable) buildVersionsSQL(use purpose) (staged, stored string) {
	return fmt.Sprintf(" FROM %s s JOIN %s v ON v.purpose = %d AND v.stored_row IS NULL AND (v.file, v.line) = (s._file, s._line)", k.buildStagingIdent(""), versionList, use),
		fmt.Sprintf(" FROM %s s JOIN %s v ON v.purpose = %d AND v.number = s._waybill_number", storedCopies, versionList, use)
}

func (k *keyedTable) stageOldVersions(ctx context.Context, changes *changeset.ChangeSet, result timeline.Result) error {
	t := k.Table
	var statements []string
	if len(result.Closed) > 0 {
		changes.ClosedVersions = k.buildStagingIdent("_closed")
		staged, stored := k.buildVersionsSQL(toClose)
		selected := "SELECT " + t.Copied().Of("s") + ", v.valid_to AS " + table.ValidToColumn
		statement := "CREATE TABLE " + changes.ClosedVersions + " AS " + selected + stored
		if slices.ContainsFunc(result.Closed, func(v timeline.Version) bool { return !v.IsStored }) {
			statement += " UNION ALL " + selected + staged
		}
		statements = append(statements, statement)
	}
	if len(result.Obsolete) > 0 {
		changes.ObsoleteVersions = k.buildStagingIdent("_obsolete")
		_, stored := k.buildVersionsSQL(toForget)
		statements = append(statements, "CREATE TABLE "+changes.ObsoleteVersions+" AS SELECT "+t.Keys().Of("s")+", s._file, v.valid_to AS "+table.ValidToColumn+stored,
			table.Analyze(changes.ObsoleteVersions))
	}
	if len(result.Deleted) > 0 {
		_, stored := k.buildVersionsSQL(toDelete)
		statements = append(statements, k.buildDeleteKeysSQL(changes, "SELECT "+t.Keys().Of("s")+stored))
	}
	return pg.Exec(ctx, k.tx(), statements...)
}

// buildDeleteKeysSQL returns the statements that add the keys from a query to those that the ChangeSet deletes.
func (k *keyedTable) buildDeleteKeysSQL(changes *changeset.ChangeSet, query string) string {
	deleted := k.buildStagingIdent("_deleted")
	statement := "INSERT INTO " + deleted + " " + query
	if changes.DeleteWhere == "" {
		statement = "CREATE TABLE " + deleted + " AS " + query
	}
	changes.DeleteWhere = "EXISTS (SELECT FROM " + deleted + " d WHERE " + k.Table.Keys().Equal("d", "t") + ")"
	return statement + "; " + table.Analyze(deleted)
}

// unstageUnchanged deletes the staged rows that are not to be written. Where those are most, it copies the others instead.
func (k *keyedTable) unstageUnchanged(ctx context.Context, result timeline.Result, restaged map[int64]manifest.LineSet) error {
	var dropped, kept [2][]int64
	collect := func(positions *[2][]int64, id int64, lines manifest.LineSet) {
		for line := range lines.All {
			positions[0], positions[1] = append(positions[0], id), append(positions[1], line)
		}
	}
	droppedCount, keptCount := 0, 0
	for id, lines := range result.Lines {
		droppedCount += lines.Staged.Len() + restaged[id].Len() - lines.Current.Len()
		keptCount += lines.Current.Len()
	}
	const isListed, minCopiedSaving = " WHERE (_file, _line) IN (SELECT * FROM unnest($1::bigint[], $2::bigint[]))", 10_000
	staging := k.buildStagingIdent("")
	if droppedCount == 0 {
		return nil
	}
	if droppedCount < keptCount+minCopiedSaving {
		for id, lines := range result.Lines {
			collect(&dropped, id, lines.Staged.Without(lines.Current))
			collect(&dropped, id, restaged[id].Without(lines.Current))
		}
		_, err := k.tx().Exec(ctx, "DELETE FROM "+staging+isListed, dropped[0], dropped[1])
		return err
	}
	for id, lines := range result.Lines {
		collect(&kept, id, lines.Current)
	}
	copied, columns := k.buildStagingIdent("_kept"), k.Table.Copied().List()
	if err := k.createStaging(ctx, copied, k.Table.Shape()); err != nil {
		return err
	}
	if _, err := k.tx().Exec(ctx, fmt.Sprintf("INSERT INTO %s (%s) SELECT %[2]s FROM %s", copied, columns, staging)+isListed, kept[0], kept[1]); err != nil {
		return err
	}
	return pg.Exec(ctx, k.tx(), "DROP TABLE "+staging, "ALTER TABLE "+copied+" RENAME TO "+pg.Ident(k.StagingName))
}

// annotateRows gives staged rows their credit and removal, and adds the stored rows that are to be written.
func (k *keyedTable) annotateRows(ctx context.Context, changes *changeset.ChangeSet, annotated []timeline.Version) error {
	if err := k.addCredits(ctx, changes); err != nil {
		return err
	}
	t := k.Table
	columns, values := "_file, _line, "+changeset.CreditColumn, "coalesce(nullif(v.new_file, 0), s._file), coalesce(nullif(v.new_line, 0), s._line), v.credit"
	if t.IsComplete() {
		columns, values = columns+", "+pg.Ident(t.Bookkeeping.RemovedAt), values+", v.valid_to"
	}
	if slices.ContainsFunc(annotated, func(v timeline.Version) bool { return !v.IsStored }) {
		err := pg.Exec(ctx, k.tx(), fmt.Sprintf("UPDATE %s s SET (%s) = (%s) FROM %s v WHERE v.purpose = %d AND v.stored_row IS NULL AND (v.file, v.line) = (s._file, s._line)",
			changes.Rows, columns, values, versionList, toWrite))
		if err != nil {
			return err
		}
	}
	_, stored := k.buildVersionsSQL(toWrite)
	copied := append(t.Content(), t.Bookkeeping.Hash, t.Bookkeeping.UpdatedAt)
	return pg.Exec(ctx, k.tx(), fmt.Sprintf("INSERT INTO %s (%s, %s) SELECT %s, %s %s", changes.Rows, copied.List(), columns, copied.Of("s"), values, stored))
}
