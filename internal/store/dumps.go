package store

import (
	"cmp"
	"context"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/waybill-etl/waybill/internal/pg"
)

// dumpLocksSQL selects the relations of this database that pg_dump has locked. It holds its locks until it ends,
// and they conflict with DROP, TRUNCATE and most forms of ALTER TABLE.
const dumpLocksSQL = `SELECT relation FROM pg_locks JOIN pg_stat_activity USING (pid)
	WHERE application_name = 'pg_dump' AND datname = current_database() AND locktype = 'relation'`

const dumpPollInterval = 500 * time.Millisecond

// waitForDumps handles an attempt's lockError. If pg_dump has locks in the run's schema, which can outlast all retries,
// it returns nil once they are released. Only a first attempt fails instead, so that users are shown the cause.
// It polls, because a queued request for an exclusive lock would block every reader meanwhile.
func (s *Store) waitForDumps(ctx context.Context, run Run, attemptNumber int, lockError error) error {
	for {
		var isLocked bool
		err := s.Pool.QueryRow(ctx, `SELECT EXISTS (SELECT FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
			WHERE nspname = $1 AND c.oid IN (`+dumpLocksSQL+`))`, run.Job.Schema).Scan(&isLocked)
		switch {
		case err != nil || !isLocked:
			return cmp.Or(err, lockError)
		case attemptNumber == 1:
			return &pgconn.PgError{Severity: "ERROR", Code: pg.LockNotAvailable, Message: "pg_dump has locked a table that must be altered, so the next attempt waits until it ends"}
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(dumpPollInterval):
			lockError = nil
		}
	}
}
