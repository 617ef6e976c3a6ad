// Package migrations holds the SQL that creates and upgrades the waybill schema.
package migrations

import (
	"context"
	"embed"
	"fmt"
	"io/fs"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"

	"github.com/waybill-etl/waybill/internal/pg"
)

//go:embed *.sql
var files embed.FS

const versionTable = "waybill.migrations"

// Latest is the version of the schema that this release writes.
func Latest() int64 {
	names, _ := fs.Glob(files, "*.sql") // the pattern is valid
	return int64(len(names))
}

// Apply brings the schema up to Latest, and refuses one from a newer release.
// Any number of processes may call it at once.
func Apply(ctx context.Context, pool *pgxpool.Pool) error {
	if current, err := isCurrent(ctx, pool); current || err != nil {
		return err
	}
	// The lock must cover CREATE SCHEMA too, which goose's own does not.
	conn, err := pgx.ConnectConfig(ctx, pool.Config().ConnConfig)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	if _, err := conn.Exec(ctx, pg.PinSearchPathSQL+`; SELECT pg_advisory_lock(hashtext('waybill migrations'));
		DO $$ BEGIN IF to_regnamespace('waybill') IS NULL THEN CREATE SCHEMA waybill; END IF; END $$`); err != nil {
		return fmt.Errorf("cannot create the waybill schema: %w", err)
	}

	db := stdlib.OpenDB(*pool.Config().ConnConfig, stdlib.OptionAfterConnect(pool.Config().AfterConnect))
	defer db.Close()
	provider, err := goose.NewProvider(goose.DialectPostgres, db, files,
		goose.WithTableName(versionTable), goose.WithDisableGlobalRegistry(true))
	if err != nil {
		return err
	}
	if _, err := provider.Up(ctx); err != nil {
		return fmt.Errorf("cannot migrate the waybill schema: %w", err)
	}
	return nil
}

func isCurrent(ctx context.Context, pool *pgxpool.Pool) (bool, error) {
	var exists bool
	if err := pool.QueryRow(ctx, "SELECT to_regclass($1) IS NOT NULL", versionTable).Scan(&exists); err != nil || !exists {
		return false, err
	}
	var version int64
	if err := pool.QueryRow(ctx, "SELECT coalesce(max(version_id), 0) FROM "+versionTable).Scan(&version); err != nil {
		return false, err
	}
	if version > Latest() {
		return false, fmt.Errorf("the waybill schema is at version %d, from a newer Waybill; this one knows version %d, so upgrade it", version, Latest())
	}
	return version == Latest(), nil
}
