package mode

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/waybill-etl/waybill/internal/delivery"
	"github.com/waybill-etl/waybill/internal/fault"
	"github.com/waybill-etl/waybill/internal/ledger"
	"github.com/waybill-etl/waybill/internal/pg"
	"github.com/waybill-etl/waybill/internal/store"
	"github.com/waybill-etl/waybill/internal/table"
)

// overlay is the temporary table of the rows that a partition's earlier new deliveries have changed.
const overlay = "_waybill_overlay"

// ruleChecker runs a table's hold_if queries on each new delivery. A query sees the table as it stood just before:
// the stored rows of that date, under the changes of the partition's earlier deliveries in this run. What other
// partitions deliver in this run is left out, so that one sender's file does not decide about another's.
type ruleChecker struct {
	*Input
	passed map[*delivery.Entry]bool
	// missingTables has a common table expression without rows for each other table that does not exist yet.
	missingTables []string
	isPrepared    bool

	// Of the current partition: isLate means that the table has later deliveries, applied are the new ones so far,
	// and unflushed those of their steps that the overlay lacks.
	isLate        bool
	applied       []int64
	unflushed     []delivery.Step
	isOverlayUsed bool
}

func newRuleChecker(in *Input) *ruleChecker {
	return &ruleChecker{Input: in, passed: map[*delivery.Entry]bool{}}
}

// startPartition forgets the deliveries that have been checked.
func (c *ruleChecker) startPartition(ctx context.Context, isLate bool) error {
	c.isLate, c.applied, c.unflushed = isLate, nil, nil
	if !c.isOverlayUsed {
		return nil
	}
	c.isOverlayUsed = false
	return pg.Exec(ctx, c.tx(), "DELETE FROM "+overlay)
}

// checkStep holds the step's new deliveries for which a rule returns rows, and reports whether it held any.
func (c *ruleChecker) checkStep(ctx context.Context, step delivery.Step) (held bool, err error) {
	if len(c.Table.HoldIf) == 0 {
		return false, nil
	}
	// The parts of a list share next to no keys, and take effect together.
	lists := delivery.Step{AsOf: step.AsOf, Parts: step.Parts, Blockers: step.Blockers}
	for _, e := range step.Entries {
		if !e.IsNew() {
			// The stored rows of later dates have this delivery's changes, which override the overlay.
			if lists.Parts = append(slices.Clip(lists.Parts), e); c.Table.Keyed() {
				err = c.startPartition(ctx, c.isLate)
			}
		} else if !c.passed[e] && !e.Accepted && !e.Redelivered {
			err = c.checkDelivery(ctx, e)
		}
		switch {
		case err != nil:
			return false, err
		case e.Hold != nil:
			held = true
		case !e.IsNew():
		case e.IsList():
			lists.Entries = append(lists.Entries, e)
		default:
			c.applied, c.unflushed = append(c.applied, e.ID), append(c.unflushed, delivery.Step{AsOf: step.AsOf, Entries: []*delivery.Entry{e}})
		}
	}
	if lists.Entries != nil {
		c.unflushed = append(c.unflushed, lists)
	}
	return held, nil
}

func (c *ruleChecker) checkDelivery(ctx context.Context, e *delivery.Entry) error {
	if err := cmp.Or(c.prepare(ctx), c.flushOverlay(ctx)); err != nil {
		return err
	}
	relations := append(slices.Clone(c.missingTables), fmt.Sprintf("incoming AS NOT MATERIALIZED (SELECT * FROM %s WHERE _file = %d)", c.buildStagingIdent(""), e.ID),
		pg.Ident(c.Table.Name)+" AS NOT MATERIALIZED ("+c.buildEarlierRowsSQL(e.AsOf)+")")
	for _, rule := range c.Table.HoldIf {
		const maxSampleRows = 3
		var rows ledger.ResultSet
		err := pgx.BeginFunc(ctx, c.tx(), func(tx pgx.Tx) (err error) {
			query := pg.Bind(rule.SQL, c.Job.Spec.Params, c.Job.Values).Selected().Within("WITH "+strings.Join(relations, ", "), "")
			rows, err = query.FetchResultSet(ctx, tx, "", maxSampleRows)
			return err
		})
		switch {
		case pg.HasCode(err, pg.DataException):
			e.SetHold(delivery.NewRuleHold(rule.Name, "fails on its rows ("+pg.SanitizeText(fault.AsNonRetryable(err).Detail)+")"))
		case err != nil:
			return fmt.Errorf("hold_if %s: %w", rule.Name, err)
		case rows.Total > 0:
			e.SetHold(delivery.NewRuleHold(rule.Name, describeRows(rows)))
		}
	}
	c.passed[e] = e.Hold == nil
	return nil
}

func describeRows(rows ledger.ResultSet) string {
	var samples []string
	for _, row := range rows.Rows {
		var values []string
		for i, value := range row {
			values = append(values, fmt.Sprintf("%s %.60s", rows.Columns[i].Name, value))
		}
		samples = append(samples, "("+strings.Join(values, ", ")+")")
	}
	if rows.Total == 1 {
		return "found 1 row: " + samples[0]
	}
	return fmt.Sprintf("found %d rows, first %s", rows.Total, strings.Join(samples, ", "))
}

func (c *ruleChecker) buildFileIndexName() string { return c.StagingName + "_file" }

// prepare lets the queries find one delivery's staged rows quickly.
func (c *ruleChecker) prepare(ctx context.Context) error {
	if c.isPrepared {
		return nil
	}
	c.isPrepared = true
	for _, other := range table.All(&c.Job.Spec, c.Table.Schema) {
		found, err := table.Inspect(ctx, c.tx(), other.Ident())
		if err != nil {
			return err
		}
		if !found.Exists() && other.Name != c.Table.Name {
			c.missingTables = append(c.missingTables, pg.Ident(other.Name)+" AS (SELECT "+buildColumnsSQL(found, other.Shape())+" WHERE false)")
		}
	}
	staging := c.buildStagingIdent("")
	statements := []string{"CREATE INDEX " + pg.Ident(c.buildFileIndexName()) + " ON " + staging + " (_file)", table.Analyze(staging)}
	if c.Table.Keyed() {
		statements = append(statements, fmt.Sprintf("CREATE TEMP TABLE %s (LIKE %s, PRIMARY KEY (%s)) ON COMMIT DROP", overlay, staging, c.Table.Keys().List()))
	}
	return pg.Exec(ctx, c.tx(), statements...)
}

// close drops what prepare added to the staging table, which may become the table.
func (c *ruleChecker) close(ctx context.Context) error {
	if !c.isPrepared {
		return nil
	}
	return pg.Exec(ctx, c.tx(), "DROP INDEX "+pg.Ident(c.Table.Schema, c.buildFileIndexName()))
}

// buildColumnsSQL selects the columns of a shape from the row t of a relation, and NULL for those that it lacks.
func buildColumnsSQL(relation table.Relation, shape []table.Column) string {
	var columns []string
	for _, column := range shape {
		columns = append(columns, storedRelation{Relation: relation}.buildColumnSQL(column.Name, column.Type)+"::"+column.Type+" AS "+pg.Ident(column.Name))
	}
	return strings.Join(columns, ", ")
}

// buildStoredRowsSQL returns a query of the stored rows as they were before a date.
func (c *ruleChecker) buildStoredRowsSQL(asOf time.Time) string {
	t, stored := c.Table, c.Stored
	selected := "SELECT " + buildColumnsSQL(stored.Table, t.Shape())
	if !stored.Table.Exists() {
		return selected + " WHERE false"
	}
	if !c.isLate {
		return selected + " FROM " + t.Ident() + " t"
	}
	date := pg.Literal(asOf.UTC().Format(time.RFC3339Nano)) + "::timestamptz"
	isEarlier := store.BuildFileJoinSQL("t") + "WHERE (f.id IS NULL OR f.kind = 'migrated' OR f.as_of < " + date + ")"
	if !t.Keyed() {
		return selected + " FROM " + t.Ident() + " t" + isEarlier + " OR f.as_of = " + date + " AND f.id <> ALL (" + pg.IDArray(c.Plan.ListIDs((*delivery.Entry).IsRevoked)) + ")"
	}
	if removedAt := "t." + pg.Ident(t.Bookkeeping.RemovedAt); t.IsComplete() {
		selected = strings.Replace(selected, removedAt, fmt.Sprintf("CASE WHEN %s < %s THEN %[1]s END", removedAt, date), 1)
	}
	query := selected + " FROM " + t.Ident() + " t" + isEarlier
	if stored.Versions.Exists() {
		query += fmt.Sprintf(" UNION ALL SELECT %s FROM %s t %s AND t.%s >= %s", buildColumnsSQL(stored.Versions, t.Shape()), t.VersionsIdent(), isEarlier, table.ValidToColumn, date)
	}
	return query
}

// buildEarlierRowsSQL returns a query of the table as it stood before the next delivery, which has that date.
func (c *ruleChecker) buildEarlierRowsSQL(asOf time.Time) string {
	stored := c.buildStoredRowsSQL(asOf)
	switch {
	case c.isOverlayUsed:
		return fmt.Sprintf("SELECT * FROM %s UNION ALL SELECT * FROM (%s) t WHERE NOT EXISTS (SELECT FROM %[1]s o WHERE %[3]s)", overlay, stored, c.Table.Keys().Equal("o", "t"))
	case !c.Table.Keyed() && c.applied != nil:
		return fmt.Sprintf("SELECT * FROM %s WHERE _file = ANY (%s) UNION ALL SELECT * FROM (%s) t", c.buildStagingIdent(""), pg.IDArray(c.applied), stored)
	}
	return stored
}

// flushOverlay applies the unflushed steps of a keyed table to the overlay.
func (c *ruleChecker) flushOverlay(ctx context.Context) error {
	t := c.Table
	var columns pg.Columns
	for _, column := range t.Shape() {
		columns = append(columns, column.Name)
	}
	for _, step := range c.unflushed {
		if !t.Keyed() {
			break
		}
		var ids []int64
		for _, e := range step.Entries {
			ids = append(ids, e.ID)
		}
		earlier, staged := "("+c.buildEarlierRowsSQL(step.AsOf)+") t", "(SELECT * FROM "+c.buildStagingIdent("")+" WHERE _file = ANY ("+pg.IDArray(ids)+")) s"
		isLive, hash := "true", pg.Ident(t.Bookkeeping.Hash)
		if t.IsComplete() {
			isLive = "t." + pg.Ident(t.Bookkeeping.RemovedAt) + " IS NULL"
		}
		changed := fmt.Sprintf("SELECT * FROM (SELECT DISTINCT ON (%s) * FROM %s ORDER BY %[1]s, _file DESC, _line DESC) s WHERE NOT EXISTS (SELECT FROM %[3]s WHERE %[4]s AND t.%[5]s = s.%[5]s AND %[6]s)",
			t.Keys().List(), staged, earlier, t.Keys().Equal("t", "s"), hash, isLive)
		if step.Entries[0].IsList() && len(step.Parts)+len(step.Blockers) == 0 {
			removed := strings.Replace(columns.Of("t"), "t."+pg.Ident(t.Bookkeeping.RemovedAt), pg.Literal(step.AsOf.UTC().Format(time.RFC3339Nano))+"::timestamptz", 1)
			changed += fmt.Sprintf(" UNION ALL SELECT %s FROM %s WHERE %s AND EXISTS (SELECT FROM %s WHERE %s) AND NOT EXISTS (SELECT FROM %[4]s WHERE %[6]s)",
				removed, earlier, isLive, staged, cmp.Or(t.Groups().Equal("s", "t"), "true"), t.Keys().Equal("s", "t"))
		}
		err := pg.Exec(ctx, c.tx(), fmt.Sprintf("INSERT INTO %s %s ON CONFLICT (%s) DO UPDATE SET %s", overlay, changed, t.Keys().List(), columns.Each("? = excluded.?", ", ")),
			table.Analyze(overlay)+" ("+t.Keys().List()+")")
		if c.isOverlayUsed = true; err != nil {
			return err
		}
	}
	c.unflushed = nil
	return nil
}
