// Package postgres extracts a table of a PostgreSQL database as CSV, in one snapshot.
package postgres

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"

	"github.com/waybill-etl/waybill/internal/pg"
)

// ErrNoTable means that the database has no table of the given name.
var ErrNoTable = errors.New("no such table")

// Column is a column of the source table.
type Column struct {
	Name string
	// Expression selects it, and Typed says that its values are other than text.
	Expression string
	Typed      bool
}

// Table is a source table within a read-only transaction.
type Table struct {
	tx    pgx.Tx
	ident string
	// Size is in bytes, and is 0 for a view or a partitioned table.
	Size    int64
	Columns []Column
}

// selectSearchPathSQL makes the role's own search path the one for its table. It leaves out the waybill schema,
// which "$user" stands for in a role of that name.
const selectSearchPathSQL = `SET LOCAL search_path TO DEFAULT;
	SELECT pg_catalog.set_config('` + pg.UserSearchPathSetting + `', pg_catalog.current_schemas(false)::pg_catalog.text, true);
	` + pg.PinSearchPathSQL + `;
	SELECT set_config('` + pg.UserSearchPathSetting + `', string_agg(quote_ident(name), ', ' ORDER BY position), true)
	FROM unnest(current_setting('` + pg.UserSearchPathSetting + `')::text[]) WITH ORDINALITY path (name, position) WHERE name <> 'waybill'`

// Open finds the table of a name, which may be qualified.
func Open(ctx context.Context, tx pgx.Tx, name string) (*Table, error) {
	// A scan that joined another midway would give the same rows in another order. With row_security off, a policy
	// raises an error where it would have filtered rows.
	if err := pg.Exec(ctx, tx, "SET LOCAL lock_timeout = '5s'; SET LOCAL synchronize_seqscans = off; SET LOCAL row_security = off", selectSearchPathSQL); err != nil {
		return nil, err
	}
	var oid *uint32
	err := pg.WithUserSearchPath(ctx, tx, func() error {
		return tx.QueryRow(ctx, "SELECT pg_catalog.to_regclass($1)::pg_catalog.oid", name).Scan(&oid)
	})
	if oid == nil || err != nil {
		return nil, cmp.Or(err, ErrNoTable)
	}
	t := &Table{tx: tx}
	if err := tx.QueryRow(ctx, "SELECT $1::oid::regclass::text, pg_relation_size($1::oid)", oid).Scan(&t.ident, &t.Size); err != nil {
		return nil, err
	}
	t.Columns, err = pg.QueryStructs[Column](ctx, tx, `
		SELECT attname::text, format(CASE WHEN typcategory = 'A' THEN 'pg_catalog.to_json(%I)' WHEN typcategory = 'B' THEN '%I::text'
			WHEN typname = 'money' THEN '%I::numeric' ELSE '%I' END, attname), typcategory NOT IN ('S', 'E')
		FROM pg_attribute JOIN pg_type ON pg_type.oid = atttypid
		WHERE attrelid = $1::regclass AND attnum > 0 AND NOT attisdropped ORDER BY attnum`, t.ident)
	return t, err
}

// Extract passes the rows of some columns to save, as CSV in parts of about partBytes, and returns their SHA-256.
// It saves one part while the next arrives. Rows are numbered from 1.
func (t *Table) Extract(ctx context.Context, columns []Column, partBytes int64, save func(firstRow int64, data []byte) error) (string, error) {
	var expressions []string
	for _, column := range columns {
		expressions = append(expressions, column.Expression)
	}
	hash := sha256.New()
	fmt.Fprintln(hash, columns)
	splitter := &rowSplitter{partBytes: partBytes, nextRow: 1, save: func(firstRow int64, data []byte) error {
		hash.Write(data)
		return save(firstRow, data)
	}}
	// A view can call functions that depend on the role's search path.
	err := pg.WithUserSearchPath(ctx, t.tx, func() error {
		_, err := t.tx.Conn().PgConn().CopyTo(ctx, splitter, fmt.Sprintf("COPY (SELECT %s FROM %s) TO STDOUT (FORMAT csv)", strings.Join(expressions, ", "), t.ident))
		return err
	})
	if err == nil {
		err = splitter.flush()
	}
	err = cmp.Or(splitter.saving.Wait(), err)
	return hex.EncodeToString(hash.Sum(nil)), err
}

// rowSplitter cuts the output of COPY, which comes a row to a write, into parts.
type rowSplitter struct {
	partBytes         int64
	save              func(firstRow int64, data []byte) error
	saving            errgroup.Group
	data, spare       []byte
	nextRow, rowCount int64
}

func (s *rowSplitter) Write(row []byte) (int, error) {
	s.data = append(s.data, row...)
	if s.rowCount++; int64(len(s.data)) < s.partBytes {
		return len(row), nil
	}
	return len(row), s.flush()
}

func (s *rowSplitter) flush() error {
	if err := s.saving.Wait(); err != nil || s.rowCount == 0 {
		return err
	}
	firstRow, data := s.nextRow, s.data
	s.saving.Go(func() error { return s.save(firstRow, data) })
	s.data, s.spare, s.nextRow, s.rowCount = s.spare[:0], data, s.nextRow+s.rowCount, 0
	return nil
}
