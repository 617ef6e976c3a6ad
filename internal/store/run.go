package store

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/waybill-etl/waybill/internal/fault"
	"github.com/waybill-etl/waybill/internal/ledger"
	"github.com/waybill-etl/waybill/internal/pg"
)

// Run is a snapshot of a job for one workflow execution.
type Run struct {
	ID int64 `db:"id"`
	// Name is the workflow ID, which users see.
	Name string `db:"name"`
	// Execution is Temporal's run ID, by which activities look up the run.
	Execution string        `db:"execution"`
	Job       Job           `db:"definition"`
	Status    ledger.Status `db:"status"`
	Started   time.Time     `db:"started_at"`
	// Released is true once the run no longer owns or waits for its schema.
	Released bool `db:"released"`
	// HeartbeatAge is the time since a worker last found the run's workflow open.
	HeartbeatAge time.Duration `db:"heartbeat_age"`
}

// ErrRunNotFound means that the workflow has not begun a run in this database.
var ErrRunNotFound = fault.NonRetryable("this workflow has no run in the database; start a new one")

// lockRunsSQL makes the runs of the schema $1 commit in the order of their IDs.
const lockRunsSQL = "SELECT pg_advisory_xact_lock(hashtext('waybill runs'), hashtext($1))"

// BeginRun creates the execution's run from a snapshot of the job. It is idempotent.
func (s *Store) BeginRun(ctx context.Context, jobName, runName, execution string) (Run, error) {
	if run, err := s.GetRun(ctx, execution); !errors.Is(err, ErrRunNotFound) {
		return run, err
	}
	job, err := s.GetJob(ctx, jobName)
	if err != nil {
		return Run{}, err
	}
	batch := &pgx.Batch{}
	batch.Queue(lockRunsSQL, job.Schema)
	batch.Queue(`INSERT INTO waybill.runs (name, execution, pipeline, schema_name, definition)
		VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING`, runName, execution, job.Spec.Name, job.Schema, job)
	if err := s.Pool.SendBatch(ctx, batch).Close(); err != nil {
		return Run{}, err
	}
	return s.GetRun(ctx, execution)
}

const selectRunsSQL = `SELECT id, name, execution, definition, status, started_at,
	finished_at IS NOT NULL AS released, now() - seen_at AS heartbeat_age FROM waybill.runs run `

// GetRun returns the run of a workflow execution, or ErrRunNotFound.
func (s *Store) GetRun(ctx context.Context, execution string) (Run, error) {
	rows, _ := s.Pool.Query(ctx, selectRunsSQL+"WHERE execution = $1", execution)
	return collectRun(rows)
}

// GetRunByName returns the latest run with the given workflow ID, or ErrRunNotFound.
func (s *Store) GetRunByName(ctx context.Context, name string) (Run, error) {
	rows, _ := s.Pool.Query(ctx, selectRunsSQL+"WHERE name = $1 ORDER BY id DESC LIMIT 1", name)
	return collectRun(rows)
}

func collectRun(rows pgx.Rows) (Run, error) {
	run, err := pgx.CollectOneRow(rows, pgx.RowToStructByName[Run])
	if errors.Is(err, pgx.ErrNoRows) {
		return run, ErrRunNotFound
	}
	return run, err
}

// ListUnfinishedRuns returns the runs that own or wait for a schema, oldest first.
func (s *Store) ListUnfinishedRuns(ctx context.Context) ([]Run, error) {
	rows, _ := s.Pool.Query(ctx, selectRunsSQL+"WHERE finished_at IS NULL ORDER BY id")
	return pgx.CollectRows(rows, pgx.RowToStructByName[Run])
}

// ListBlockingRuns returns the unfinished runs that precede the execution's run in its schema, oldest first.
func (s *Store) ListBlockingRuns(ctx context.Context, execution string) ([]Run, error) {
	rows, _ := s.Pool.Query(ctx, selectRunsSQL+`WHERE finished_at IS NULL AND EXISTS (
		SELECT FROM waybill.runs blocked WHERE blocked.execution = $1 AND blocked.schema_name = run.schema_name AND blocked.id > run.id
	) ORDER BY id`, execution)
	return pgx.CollectRows(rows, pgx.RowToStructByName[Run])
}

// RecordHeartbeat resets the run's HeartbeatAge, unless its row is locked.
func (s *Store) RecordHeartbeat(ctx context.Context, execution string) error {
	_, err := s.Pool.Exec(ctx, `UPDATE waybill.runs SET seen_at = now()
		WHERE id = (SELECT id FROM waybill.runs WHERE execution = $1 FOR NO KEY UPDATE SKIP LOCKED)`, execution)
	return err
}

// RecordFailure stores a run's first non-retryable error in full. Temporal receives only its redacted form.
func (s *Store) RecordFailure(ctx context.Context, execution string, failure *fault.Error) error {
	_, err := s.Pool.Exec(ctx, `UPDATE waybill.runs SET error = $2, failure = $3
		WHERE execution = $1 AND status = 'running' AND error IS NULL`,
		execution, pg.SanitizeText(failure.Error()), StepSummary{Held: failure.Held, Samples: failure.Samples})
	return err
}

// StopRun sets the final status, so that no further step can start, and terminates the sessions
// of the steps in progress. Only the first call sets the status. A redacted message is replaced with its full text.
func (s *Store) StopRun(ctx context.Context, run Run, status ledger.Status, message string) error {
	batch := &pgx.Batch{}
	queueTermination(batch, run.formatSessionPrefix(), "~")
	batch.Queue(`UPDATE waybill.runs SET status = $2, error = coalesce(CASE WHEN $2 = 'failed' THEN error END,
			(SELECT message FROM waybill.step_errors WHERE run_id = $1 AND redacted = $3 ORDER BY failed_at DESC LIMIT 1), nullif($3, ''))
		WHERE id = $1 AND status = 'running'`, run.ID, status, pg.SanitizeText(message))
	if err := s.Pool.SendBatch(ctx, batch).Close(); err != nil {
		return err
	}
	// A step may have started just before the status was committed.
	batch = &pgx.Batch{}
	queueTermination(batch, run.formatSessionPrefix(), "~")
	return s.Pool.SendBatch(ctx, batch).Close()
}

// ReleaseRun drops a stopped run's staging data and releases its schema to the next run.
// It also drops a schema that the run created but never published to.
func (s *Store) ReleaseRun(ctx context.Context, run Run) error {
	return pgx.BeginFunc(ctx, s.Pool, func(tx pgx.Tx) error {
		// A worker that freezes here must not block its retry, which no step's lock timeout limits.
		if err := pg.Exec(ctx, tx, "SET LOCAL idle_in_transaction_session_timeout = '30s'"); err != nil {
			return err
		}
		schemaUnused, err := pg.QueryValue[bool](ctx, tx, `SELECT made_schema AND NOT published AND finished_at IS NULL
			FROM waybill.runs WHERE id = $1 FOR UPDATE`, run.ID)
		if err != nil {
			return err
		}
		if err := run.DropStaging(ctx, tx); err != nil {
			return err
		}
		if schemaUnused {
			if _, err := pg.TryExec(ctx, tx, "DROP SCHEMA IF EXISTS "+pg.Ident(run.Job.Schema), pg.HasDependents); err != nil {
				return err
			}
		}
		_, err = tx.Exec(ctx, "UPDATE waybill.runs SET finished_at = clock_timestamp() WHERE id = $1 AND finished_at IS NULL", run.ID)
		return err
	})
}
