package table

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/waybill-etl/waybill/internal/fault"
	"github.com/waybill-etl/waybill/internal/pg"
	"github.com/waybill-etl/waybill/pipeline"
)

// WriteRows runs an INSERT, UPDATE or DELETE on the table, which stands as stored, and returns the number of rows written.
// It fails if that changes another loaded table or deletes further rows, through any chain of foreign keys and triggers.
func (t Table) WriteRows(ctx context.Context, tx pgx.Tx, stored Relation, statement string, args ...any) (int64, error) {
	countWrites := func() (map[string]int64, error) {
		if !stored.HasUserTriggers {
			return nil, nil
		}
		return pg.QueryValue[map[string]int64](ctx, tx, `SELECT json_object_agg(CASE tgrelid WHEN $2 THEN '' ELSE tgrelid::regclass::text END, pg_stat_get_xact_tuples_deleted(tgrelid)
				+ CASE tgrelid WHEN $2 THEN 0 ELSE pg_stat_get_xact_tuples_updated(tgrelid) + pg_stat_get_xact_tuples_inserted(tgrelid) END)
			FROM pg_trigger WHERE tgname = $1 AND tgnargs > 0`, marker, stored.OID)
	}
	before, err := countWrites()
	if err != nil {
		return 0, err
	}
	var tag pgconn.CommandTag
	err = pg.WithUserSearchPath(ctx, tx, func() (err error) {
		tag, err = tx.Exec(ctx, statement, args...)
		return err
	})
	if err != nil {
		return 0, err
	}
	after, err := countWrites()
	for _, name := range slices.Sorted(maps.Keys(after)) {
		switch count := after[name] - before[name]; {
		case name != "" && count > 0:
			return 0, fault.NonRetryable("writing its rows would change the loaded table %s through a foreign key or a trigger; remove that key's ON DELETE or ON UPDATE action, or that trigger", name)
		case count > 0 && (!tag.Delete() || count > tag.RowsAffected()):
			return 0, fault.NonRetryable("writing its rows would delete others of them through a foreign key or a trigger; remove that key's ON DELETE action, or that trigger")
		}
	}
	return tag.RowsAffected(), err
}

// DeleteRows deletes the table's rows t that meet a condition with WriteRows, and fails if any of them stays.
func (t Table) DeleteRows(ctx context.Context, tx pgx.Tx, stored Relation, condition string) (int64, error) {
	rowCount, err := t.WriteRows(ctx, tx, stored, "DELETE FROM "+t.Ident()+" t WHERE "+condition)
	if err != nil || !stored.HasUserTriggers {
		return rowCount, err
	}
	keptCount, err := pg.QueryValue[int64](ctx, tx, "SELECT count(*) FROM "+t.Ident()+" t WHERE "+condition)
	if err != nil {
		return 0, err
	}
	return rowCount, CheckWrittenCount(rowCount, rowCount+keptCount)
}

// CheckWrittenCount fails unless PostgreSQL wrote the expected number of rows.
func CheckWrittenCount(written, expected int64) error {
	if written == expected {
		return nil
	}
	return fault.NonRetryable("the ledger does not balance: PostgreSQL wrote %d rows of %d; a trigger or rule on the table has skipped the others", written, expected)
}

// BuildDiffersSQL returns the condition that one of the columns differs between two aliases. It compares a list as
// text, because an operator for text[] on the user's search path would take precedence over the built-in one.
func (t Table) BuildDiffersSQL(columns pg.Columns, left, right string) string {
	var condition strings.Builder
	condition.WriteString("(false")
	for _, name := range columns {
		value := pg.Ident(name)
		if column, _ := t.Column(name); column.Type == pipeline.List {
			value += "::text"
		}
		condition.WriteString(" OR " + left + "." + value + " IS DISTINCT FROM " + right + "." + value)
	}
	return condition.String() + ")"
}

// WithComputeSearchPath runs work, which writes to a relation of the table's shape, under the user's search path if a
// computed column calls a function whose body depends on its caller's path.
func (t Table) WithComputeSearchPath(ctx context.Context, tx pgx.Tx, ident string, work func() error) error {
	if !t.HasComputedColumns() {
		return work()
	}
	// PostgreSQL 14 records the dependency for the column, and later versions for its expression.
	callsUserFunction, err := pg.QueryValue[bool](ctx, tx, `SELECT EXISTS (SELECT FROM pg_attrdef a
		JOIN pg_depend ON (classid, objid) IN (('pg_attrdef'::regclass, a.oid), ('pg_class'::regclass, adrelid)) AND refclassid = 'pg_proc'::regclass
		JOIN pg_proc p ON p.oid = refobjid JOIN pg_language l ON l.oid = prolang
		WHERE adrelid = to_regclass($1) AND lanname NOT IN ('c', 'internal') AND prosqlbody IS NULL
			AND NOT EXISTS (SELECT FROM unnest(proconfig) setting WHERE starts_with(setting, 'search_path=')))`, ident)
	switch {
	case err != nil:
		return err
	case callsUserFunction:
		return pg.WithUserSearchPath(ctx, tx, work)
	}
	return work()
}
