package store

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/waybill-etl/waybill/internal/pg"
)

// StepError is the latest error of one of a run's activities.
type StepError struct {
	ActivityID string `db:"activity_id"`
	// Message may contain cell values. Redacted is what Temporal receives.
	Message  string `db:"message"`
	Redacted string `db:"redacted"`
}

// RecordStepError stores an error, and returns how many attempts in a row have had its Message.
// The count is 0 if the execution has no run.
func (s *Store) RecordStepError(ctx context.Context, execution string, e StepError) (repeatCount int, err error) {
	err = s.Pool.QueryRow(ctx, `WITH recorded AS (
			INSERT INTO waybill.step_errors AS stored (run_id, activity_id, message, redacted) SELECT id, $2, $3, $4 FROM waybill.runs WHERE execution = $1
			ON CONFLICT (run_id, activity_id) DO UPDATE SET message = excluded.message, redacted = excluded.redacted, failed_at = now(),
				repeat_count = CASE WHEN stored.message = excluded.message THEN stored.repeat_count + 1 ELSE 1 END
			RETURNING repeat_count
		) SELECT coalesce((TABLE recorded), 0)`, execution, e.ActivityID, pg.SanitizeText(e.Message), pg.SanitizeText(e.Redacted)).Scan(&repeatCount)
	return repeatCount, err
}

// ListRetriedErrors returns the latest errors of a run's activities, or none once the run has failed or ended.
func (s *Store) ListRetriedErrors(ctx context.Context, execution string) ([]StepError, error) {
	rows, _ := s.Pool.Query(ctx, `SELECT activity_id, message, redacted FROM waybill.step_errors
		WHERE run_id = (SELECT id FROM waybill.runs WHERE execution = $1 AND status = 'running' AND error IS NULL) ORDER BY failed_at`, execution)
	return pgx.CollectRows(rows, pgx.RowToStructByName[StepError])
}

// RecordCrash records that a step of the run has ended the process that executed it.
func (s *Store) RecordCrash(ctx context.Context, execution string) error {
	_, err := s.Pool.Exec(ctx, "UPDATE waybill.runs SET has_crashed = true WHERE execution = $1", execution)
	return err
}

// FollowsCrash reports whether a run on the step's schema has crashed since the last one that succeeded.
func (s *Step) FollowsCrash(ctx context.Context) (bool, error) {
	return pg.QueryValue[bool](ctx, s.Tx, `SELECT coalesce((SELECT has_crashed FROM waybill.runs
		WHERE schema_name = $1 AND (has_crashed OR status = 'succeeded' AND published) ORDER BY id DESC LIMIT 1), false)`, s.Run.Job.Schema)
}

// GetLastRunID returns the ID of the latest run, or 0.
func (s *Store) GetLastRunID(ctx context.Context) (id int64, err error) {
	err = s.Pool.QueryRow(ctx, "SELECT coalesce(max(id), 0) FROM waybill.runs").Scan(&id)
	return id, err
}
