package table

import (
	"bytes"
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/waybill-etl/waybill/internal/fault"
	"github.com/waybill-etl/waybill/internal/pg"
)

// freezeBatchBytes bounds the rows that pass through memory at once.
const freezeBatchBytes = 16 << 20

// FreezeIfRewritten keeps a table that ALTER TABLE has rewritten since r was inspected from looking empty to older snapshots.
func (r Relation) FreezeIfRewritten(ctx context.Context, tx pgx.Tx) error {
	if !r.Exists() {
		return nil
	}
	idents, err := pg.QueryValues[string](ctx, tx, "SELECT oid::regclass::text FROM pg_class WHERE oid = $1 AND relfilenode <> $2", r.OID, r.Storage.File)
	if len(idents) == 0 {
		return err
	}
	return freezeRows(ctx, tx, idents[0])
}

// freezeRows makes a table's present rows visible to every snapshot. Only COPY FREEZE into a truncated table can do that:
//  1. It saves the rows in a temporary table.
//  2. It suspends the triggers, and the constraints that forbid TRUNCATE or that the rows need not satisfy.
//  3. It truncates the table and copies the rows back.
func freezeRows(ctx context.Context, tx pgx.Tx, ident string) error {
	const saved = "pg_temp._waybill_saved"
	columns, err := pg.QueryValue[pg.Columns](ctx, tx, `SELECT array_agg(attname::text ORDER BY attnum) FROM pg_attribute
		WHERE attrelid = $1::regclass AND attnum > 0 AND NOT attisdropped AND attgenerated = ''`, ident)
	if err != nil {
		return err
	}
	resume, err := suspendChecks(ctx, tx, ident)
	if err != nil {
		return err
	}
	err = pg.Exec(ctx, tx, fmt.Sprintf(`CREATE TABLE %s AS SELECT %s, sum(octet_length(ROW(%[2]s)::text)) OVER (ROWS UNBOUNDED PRECEDING) / %d AS _waybill_batch FROM ONLY %s;
		CREATE INDEX ON %[1]s (_waybill_batch); TRUNCATE ONLY %[4]s`, saved, columns.List(), freezeBatchBytes, ident))
	if err != nil {
		return err
	}
	batches, err := pg.QueryValues[int64](ctx, tx, "SELECT DISTINCT _waybill_batch FROM "+saved+" ORDER BY 1")
	if err != nil {
		return err
	}
	return pg.WithUserSearchPath(ctx, tx, func() error {
		conn := tx.Conn().PgConn()
		for _, batch := range batches {
			var rows bytes.Buffer
			if _, err := conn.CopyTo(ctx, &rows, fmt.Sprintf("COPY (SELECT %s FROM %s WHERE _waybill_batch = %d::bigint) TO STDOUT", columns.List(), saved, batch)); err != nil {
				return err
			}
			if _, err := conn.CopyFrom(ctx, &rows, fmt.Sprintf("COPY %s (%s) FROM STDIN (FREEZE)", ident, columns.List())); err != nil {
				return err
			}
		}
		return pg.Exec(ctx, tx, append(resume, "DROP TABLE "+saved, Analyze(ident))...)
	})
}

// suspendChecks disables a table's triggers, and drops its unvalidated constraints and the foreign keys that refer to it.
// It returns the statements that undo that.
func suspendChecks(ctx context.Context, tx pgx.Tx, ident string) (resume []string, err error) {
	type check struct {
		Table, Suspend, Resume string
		IsOwned                bool
	}
	checks, err := pg.QueryStructs[check](ctx, tx, `
		SELECT conrelid::regclass::text, format('DROP CONSTRAINT %I', conname),
			format('ADD CONSTRAINT %1$I %2$s; COMMENT ON CONSTRAINT %1$I ON %3$s IS %4$L', conname, pg_get_constraintdef(k.oid), conrelid::regclass, obj_description(k.oid, 'pg_constraint')),
			pg_has_role(relowner, 'USAGE')
		FROM pg_constraint k JOIN pg_class c ON c.oid = conrelid
		WHERE conparentid = 0 AND (confrelid = $1::regclass OR conrelid = $1::regclass AND NOT convalidated)
		UNION ALL SELECT tgrelid::regclass::text, format('DISABLE TRIGGER %I', tgname),
			format('ENABLE %s TRIGGER %I', CASE tgenabled WHEN 'A' THEN 'ALWAYS' WHEN 'R' THEN 'REPLICA' END, tgname), true
		FROM pg_trigger WHERE tgrelid = $1::regclass AND NOT tgisinternal AND tgenabled <> 'D'`, ident)
	if err != nil {
		return nil, err
	}
	for _, c := range checks {
		if !c.IsOwned {
			return nil, fault.NonRetryable("its columns must change, but another role's table %s has a foreign key to it; drop that key, run again and then recreate it", c.Table)
		}
		if err := pg.Exec(ctx, tx, "ALTER TABLE "+c.Table+" "+c.Suspend); err != nil {
			return nil, err
		}
		resume = append(resume, "ALTER TABLE "+c.Table+" "+c.Resume)
	}
	return resume, nil
}
