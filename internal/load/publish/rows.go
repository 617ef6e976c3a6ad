package publish

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/waybill-etl/waybill/internal/delivery"
	"github.com/waybill-etl/waybill/internal/fault"
	"github.com/waybill-etl/waybill/internal/ledger"
	"github.com/waybill-etl/waybill/internal/load/changeset"
	"github.com/waybill-etl/waybill/internal/pg"
	"github.com/waybill-etl/waybill/internal/table"
	"github.com/waybill-etl/waybill/pipeline"
)

// operation is what a row of the ChangeSet does to the table.
type operation string

const (
	insertRow operation = "insert"
	// updateRow changes a row's values or restores it, and relabelRow changes only its bookkeeping.
	updateRow  operation = "update"
	relabelRow operation = "relabel"
	keepRow    operation = "keep"
)

// buildClassifiedSQL returns the FROM clause that gives each row s of the ChangeSet its stored row t, if there can be one,
// and c with its operation and whether it removes the key. Counts and samples both come from it.
func (p *publisher) buildClassifiedSQL() string {
	t, removes := p.Table, "false"
	if t.IsComplete() && p.Changes.HasCredits {
		removes = "s." + pg.Ident(t.Bookkeeping.RemovedAt) + " IS NOT NULL"
	}
	if !t.Keyed() || !p.Diff.Table.Exists() {
		return fmt.Sprintf(" FROM %s s, LATERAL (SELECT '%s' AS operation, %s AS removes) c ", p.Changes.Rows, insertRow, removes)
	}
	if t.IsComplete() {
		removes += " AND t." + pg.Ident(t.Bookkeeping.RemovedAt) + " IS NULL"
	}
	return fmt.Sprintf(` FROM %s s LEFT JOIN %s t ON %s, LATERAL (SELECT CASE WHEN t.%s IS NULL THEN '%s' WHEN %s THEN '%s' WHEN %s THEN '%s' ELSE '%s' END AS operation,
		%s AS removes) c `, p.Changes.Rows, t.Ident(), t.Keys().Equal("t", "s"), pg.Ident(t.Key[0]), insertRow,
		p.buildIsUpdatedSQL(), updateRow, p.buildIsRelabeledSQL(), relabelRow, keepRow, removes)
}

// listComparedColumns returns the columns that make a row count as changed.
func (p *publisher) listComparedColumns() pg.Columns {
	return slices.DeleteFunc(p.Table.Content(), func(name string) bool {
		return p.Table.Keys().Has(name) || name == pipeline.AsOf && p.Changes.IgnoresAsOf
	})
}

// buildIsUpdatedSQL returns the condition that s changes the values of t, or restores it.
// The columns decide that and not the hash, so hand edits and new definitions cannot mislead it.
func (p *publisher) buildIsUpdatedSQL() string {
	differs := p.Table.BuildDiffersSQL(p.listComparedColumns(), "t", "s")
	if !p.Table.IsComplete() {
		return differs
	}
	return fmt.Sprintf("(%s OR t.%[2]s IS NOT NULL AND s.%[2]s IS NULL)", differs, pg.Ident(p.Table.Bookkeeping.RemovedAt))
}

func (p *publisher) buildIsRelabeledSQL() string {
	columns := pg.Columns{p.Table.Bookkeeping.Hash, pipeline.FileColumn}
	if p.Table.IsComplete() {
		columns = append(columns, p.Table.Bookkeeping.RemovedAt)
	}
	return "(" + p.Table.BuildDiffersSQL(columns, "t", "s") + " OR t._line IS NULL AND s._line IS NOT NULL)"
}

// countOperations adds the ChangeSet's rows to the counts, and returns how many there are of each operation.
func (p *publisher) countOperations(ctx context.Context) (map[operation]int64, error) {
	type class struct {
		Credit    int64
		Operation operation
		Removes   bool
		Count     int64
	}
	classes, err := pg.QueryStructs[class](ctx, p.tx, "SELECT "+p.Changes.BuildCreditSQL()+", c.operation, c.removes, count(*)"+p.buildClassifiedSQL()+"GROUP BY 1, 2, 3")
	totals, byID := map[operation]int64{}, p.Plan.IndexByID()
	for _, c := range classes {
		var counts ledger.Counts
		switch isWritten := c.Operation == insertRow || c.Operation == updateRow; {
		case c.Credit == changeset.Adopted:
		case c.Credit == changeset.Restored:
			if isWritten {
				counts.Restored = c.Count
			}
		case c.Operation == insertRow:
			counts.Inserted = c.Count
		case c.Operation == updateRow:
			counts.Updated = c.Count
		default:
			counts.Unchanged = c.Count
		}
		totals[c.Operation] += c.Count
		if p.counts[c.Credit] = p.counts[c.Credit].Add(counts); c.Removes {
			p.removedCount += c.Count
		}
		if e := byID[c.Credit]; c.Operation != keepRow && (c.Operation != insertRow || e == nil || !e.IsNew() || p.Changes.HasCredits && p.isRewound()) {
			p.revisedCount += c.Count
		}
	}
	return totals, err
}

func (p *publisher) writeRows(ctx context.Context) error {
	if !p.isParent() {
		if err := p.deleteRows(ctx); err != nil {
			return err
		}
	}
	if p.Changes.Rows == "" {
		return nil
	}
	if p.Table.Keyed() && p.Diff.Table.Exists() {
		if err := pg.Exec(ctx, p.tx, table.Analyze(p.Changes.Rows)+" ("+p.Table.Keys().List()+")"); err != nil {
			return err
		}
	}
	totals, err := p.countOperations(ctx)
	if err != nil {
		return err
	}
	if !p.Diff.Table.Exists() {
		return p.promoteStaging(ctx)
	}
	writtenCount, err := p.writeStagedRows(ctx, totals, "true")
	if pg.IsRefusal(err) {
		writtenCount, err = p.writeByDelivery(ctx, totals)
	}
	if err != nil {
		return err
	}
	return table.CheckWrittenCount(writtenCount, totals[updateRow]+totals[relabelRow]+totals[insertRow])
}

// writeStagedRows updates and inserts the ChangeSet's rows s that meet a condition, in a savepoint, and returns how many
// it wrote. totals is the result of countOperations.
func (p *publisher) writeStagedRows(ctx context.Context, totals map[operation]int64, condition string) (int64, error) {
	t, stored := p.Table, p.Diff.Table
	var updatedCount, insertedCount int64
	err := pgx.BeginFunc(ctx, p.tx, func(tx pgx.Tx) (err error) {
		if totals[updateRow]+totals[relabelRow] > 0 {
			set := slices.DeleteFunc(t.Stored(), func(name string) bool { return t.Keys().Has(name) || name == t.Bookkeeping.UpdatedAt })
			updatedCount, err = t.WriteRows(ctx, tx, stored, fmt.Sprintf("UPDATE %s t SET %s, %[3]s = CASE WHEN %[4]s THEN $1 ELSE t.%[3]s END FROM %[5]s s WHERE %[6]s AND (%[4]s OR %[7]s) AND %[8]s",
				t.Ident(), set.Each("? = s.?", ", "), pg.Ident(t.Bookkeeping.UpdatedAt), p.buildIsUpdatedSQL(), p.Changes.Rows, t.Keys().Equal("t", "s"), p.buildIsRelabeledSQL(), condition), p.step.Run.Started)
		}
		if totals[insertRow] > 0 && err == nil {
			if t.Keyed() {
				condition += " AND NOT EXISTS (SELECT FROM " + t.Ident() + " t WHERE " + t.Keys().Equal("t", "s") + ")"
			}
			insertedCount, err = t.WriteRows(ctx, tx, stored, fmt.Sprintf("INSERT INTO %s (%s) SELECT %[2]s FROM %s s WHERE %s", t.Ident(), t.Stored().List(), p.Changes.Rows, condition))
		}
		if err != nil {
			return err
		}
		return p.checkDeferredConstraints(ctx, tx)
	})
	return updatedCount + insertedCount, err
}

// promoteStaging makes the table of its staged rows, so that a first load writes each row once.
func (p *publisher) promoteStaging(ctx context.Context) error {
	t := p.Table
	statements := []string{"ALTER TABLE " + p.Changes.Rows + " RENAME TO " + pg.Ident(t.Name), t.Watch(t.Ident())}
	if p.Changes.HasCredits {
		statements = append(statements, "ALTER TABLE "+t.Ident()+" DROP "+changeset.CreditColumn)
	}
	if t.Keyed() {
		// The index keeps its name where the usual one is too long, or belongs to a table that was renamed.
		constraint := pg.Ident(t.Name + "_pkey")
		if taken, err := table.Inspect(ctx, p.tx, pg.Ident(t.Schema)+"."+constraint); err != nil {
			return err
		} else if taken.Exists() || len(t.Name+"_pkey") > pg.MaxIdentifierBytes {
			constraint = p.Changes.KeyIndex
		}
		statements = append(statements, fmt.Sprintf("ALTER TABLE %s ADD CONSTRAINT %s PRIMARY KEY USING INDEX %s, REPLICA IDENTITY DEFAULT", t.Ident(), constraint, p.Changes.KeyIndex))
	}
	p.Changes.Rows = t.Ident()
	return pg.Exec(ctx, p.tx, statements...)
}

func (p *publisher) deleteRows(ctx context.Context) error {
	if p.Changes.DeleteWhere == "" || !p.Diff.Table.Exists() {
		return nil
	}
	err := pgx.BeginFunc(ctx, p.tx, func(tx pgx.Tx) error {
		count, err := p.Table.DeleteRows(ctx, tx, p.Diff.Table, p.Changes.DeleteWhere)
		p.removedCount += count
		return err
	})
	if pg.IsRefusal(err) {
		return cmp.Or(p.findRefusedCorrections(ctx), err)
	}
	return err
}

// refuseShrinking fails a replace that leaves too few rows.
func (p *publisher) refuseShrinking(ctx context.Context) error {
	if !p.Changes.LimitsShrinking || p.removedCount == 0 {
		return nil
	}
	after, err := pg.QueryValue[int64](ctx, p.tx, "SELECT count(*) FROM "+p.Table.Ident())
	before := after + p.removedCount
	for _, counts := range p.counts {
		before -= counts.Inserted
	}
	if limit := (pipeline.Limit{Percent: p.Table.Limits.Removed.Percent}); err == nil && limit.IsExceeded(before-after, before) {
		return fault.NonRetryable("it would shrink from %d rows to %d, as it holds only the files given; if that is right, pass --force", before, after)
	}
	return err
}

// isRewound reports whether a row that counts for a new delivery may have the _file of an earlier one.
func (p *publisher) isRewound() bool {
	first := slices.IndexFunc(p.Plan.Entries, (*delivery.Entry).IsNew)
	return first >= 0 && slices.ContainsFunc(p.Plan.Entries[first:], func(e *delivery.Entry) bool { return e.Before.Status == delivery.Loaded })
}
