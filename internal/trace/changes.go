package trace

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/waybill-etl/waybill/internal/delivery"
	"github.com/waybill-etl/waybill/internal/pg"
	"github.com/waybill-etl/waybill/internal/row"
	"github.com/waybill-etl/waybill/internal/store"
	"github.com/waybill-etl/waybill/internal/table"
	"github.com/waybill-etl/waybill/pipeline"
)

// Change is what a delivery did to one row.
type Change struct {
	Key string
	// Line is 0 for a removed row.
	Line int64
	// Old is nil for an inserted row, or if the table has no history. New is nil for a removed row.
	Old, New store.RowValues
}

// ListChangedColumns returns those of some columns whose old and new values differ.
func (c Change) ListChangedColumns(columns []string) []string {
	return slices.DeleteFunc(slices.Clone(columns), func(name string) bool { return c.Old.GetText(name) == c.New.GetText(name) })
}

// VersionChange is a version, and how it differs from the one before it.
type VersionChange struct {
	Version
	Change Change
}

// ListVersionChanges returns the row's versions, newest first.
func (r Row) ListVersionChanges() (changes []VersionChange) {
	var previous store.RowValues
	for _, version := range r.Versions {
		changes, previous = append(changes, VersionChange{version, Change{Old: previous, New: version.Values}}), version.Values
	}
	slices.Reverse(changes)
	return changes
}

// Changes are the first changes of each kind that a delivery made.
type Changes struct {
	// Columns are those outside the key, in the table's order.
	Columns                    []string
	Updated, Inserted, Removed []Change
	// HasHistory is false if old values are unknown. Inserted then has the stored rows that the delivery last wrote.
	HasHistory bool
}

// ListChanges returns up to limit rows of each kind that a loaded delivery has updated, inserted and removed.
func ListChanges(ctx context.Context, tx pgx.Tx, t table.Table, d delivery.Delivery, limit int) (changes Changes, err error) {
	s, err := newSearch(ctx, tx, t, nil)
	if err != nil || !s.hasTable {
		return changes, err
	}
	changes.Columns, changes.HasHistory = slices.DeleteFunc(slices.Clone(s.columns), s.key.Has), s.historyIdent != ""
	list := func(line, oldValues, newValues, relation, condition, order string) ([]Change, error) {
		return pg.QueryStructs[Change](ctx, tx, fmt.Sprintf(`SELECT concat_ws(', ', %s), coalesce(%s, 0)::bigint, %s, %s
			FROM (SELECT * FROM %s t WHERE %s ORDER BY %s LIMIT %d) t ORDER BY %[7]s`, s.key.Of("t"), line, oldValues, newValues, relation, condition, order, limit))
	}
	const noValues = "NULL::json"
	isOwn := s.buildPlaceholdersSQL(d)
	isWritten := fmt.Sprintf("%s AND t._file = %d", isOwn, d.ID)
	if !changes.HasHistory {
		changes.Inserted, err = list("t._line", noValues, s.buildValuesSQL(), t.Ident(), isWritten, "t._line")
		return changes, err
	}
	// OFFSET 0 keeps each subquery an index lookup of one key.
	fromPrevious := fmt.Sprintf("FROM %s previous WHERE %s AND previous.valid_to = t.valid_from OFFSET 0", s.historyIdent, s.key.Equal("previous", "t"))
	oldValues := "(SELECT " + s.buildValuesSQL() + " FROM (SELECT * " + fromPrevious + ") t LIMIT 1)"
	if changes.Updated, err = list("t._line", oldValues, s.buildValuesSQL(), s.historyIdent, isWritten+" AND EXISTS (SELECT "+fromPrevious+")", "t._line"); err != nil {
		return changes, err
	}
	changes.Inserted, err = list("t._line", noValues, s.buildValuesSQL(), s.historyIdent, isWritten+" AND NOT EXISTS (SELECT "+fromPrevious+")", "t._line")
	if err != nil || d.Counts.Removed == 0 {
		return changes, err
	}
	isRemoved := fmt.Sprintf("%s AND t.valid_to = %s AND NOT EXISTS (SELECT FROM %s next WHERE %s AND next.valid_from = t.valid_to OFFSET 0)",
		isOwn, pg.Literal(d.AsOf.UTC().Format("2006-01-02 15:04:05.999999Z")), s.historyIdent, s.key.Equal("next", "t"))
	isListed, err := s.buildGroupsSQL(ctx, tx, d, isOwn)
	if err != nil {
		return changes, err
	}
	changes.Removed, err = list("NULL", s.buildValuesSQL(), noValues, s.historyIdent, isRemoved+" AND "+isListed, s.key.Of("t"))
	return changes, err
}

// buildPlaceholdersSQL returns the condition that the row t has the values of a delivery's placeholders.
func (s search) buildPlaceholdersSQL(d delivery.Delivery) string {
	conditions := []string{"true"}
	for _, name := range slices.Sorted(maps.Keys(d.Details.Values)) {
		if s.Identity().Has(name) {
			conditions = append(conditions, "t."+pg.Ident(name)+" = "+pg.Literal(d.Details.Values[name]))
		}
	}
	return strings.Join(conditions, " AND ")
}

// buildGroupsSQL returns the condition that the row t, which meets isOwn, is in one of a delivery's complete_for groups.
func (s search) buildGroupsSQL(ctx context.Context, tx pgx.Tx, d delivery.Delivery, isOwn string) (string, error) {
	columns := s.Groups()
	if len(columns) == 0 || d.Details.Groups.Len() == 0 {
		return "true", nil
	}
	var values []string
	for _, name := range columns {
		value := "t." + pg.Ident(name)
		if column, _ := s.Column(name); column.Type == pipeline.Decimal {
			value = "trim_scale(" + value + ")"
		}
		values = append(values, value)
	}
	valueList := strings.Join(values, ", ")
	hasher, hashes, names := row.NewKeyHasher(s.Table.Table, columns), slices.Collect(d.Details.Groups.All), []string{"NULL"}
	result := pg.Query{SQL: fmt.Sprintf("SELECT %s, ROW(%[1]s)::text FROM (SELECT DISTINCT %s FROM %s t WHERE %s) t", valueList, columns.List(), s.Ident(), isOwn)}.
		StartAs(ctx, tx, pgx.BinaryFormatCode)
	for result.NextRow() {
		hash, _ := hasher.Hash(result.Values()[:len(columns)])
		if _, found := slices.BinarySearch(hashes, hash); found {
			names = append(names, pg.Literal(string(result.Values()[len(columns)])))
		}
	}
	_, err := result.Close()
	return "ROW(" + valueList + ")::text IN (" + strings.Join(names, ", ") + ")", err
}
