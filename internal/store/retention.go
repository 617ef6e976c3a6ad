package store

import (
	"context"
	"time"

	"github.com/waybill-etl/waybill/internal/pg"
)

// PruneBytes drops the retained bytes of the deliveries received before a time.
// With keepsNeeded, it keeps those of open deliveries, and of each list that no later one follows in its series
// or for its sender and groups.
func (s TableStore) PruneBytes(ctx context.Context, before time.Time, keepsNeeded bool) error {
	const laterLists = "SELECT FROM waybill.files WHERE " + isOwnRow + " AND status = 'loaded' AND as_of > f.as_of AND details->'groups' IS NOT NULL AND details->'delta' IS NULL"
	count, err := pg.ExecRowCount(ctx, s.Tx, `UPDATE waybill.files f SET blob_id = NULL WHERE `+isOwnRow+` AND blob_id IS NOT NULL AND loaded_at <= $3
		AND NOT ($4 AND (status IN ('held', 'pending')
			OR status = 'loaded' AND replaced_by IS NULL AND details->'groups' IS NOT NULL AND details->'delta' IS NULL
				AND NOT EXISTS (`+laterLists+` AND series = f.series)
				AND (f.details->'dated' IS NULL OR NOT EXISTS (`+laterLists+` AND sender = f.sender AND md5(details->>'groups') = md5(f.details->>'groups')))))`,
		s.bind(before, keepsNeeded)...)
	if count == 0 {
		return err
	}
	return deleteUnusedBlobs(ctx, s.Tx, "run_id NOT IN (SELECT id FROM waybill.runs WHERE finished_at IS NULL)")
}

// PruneRuns deletes the records of the schema's runs that finished before a time, with their reports, actions and uploads,
// and the rejects that were closed before then and have no live fix.
func (s *Step) PruneRuns(ctx context.Context, before time.Time) error {
	_, err := s.Tx.Exec(ctx, `WITH rejects AS (DELETE FROM waybill.rejects WHERE schema_name = $1 AND closed_at < $3 AND (fix IS NULL OR fix_ended_by IS NOT NULL)),
			actions AS (DELETE FROM waybill.actions WHERE schema_name = $1 AND pipeline = $2 AND taken_at < $3),
			uploads AS (DELETE FROM waybill.uploads WHERE schema_name = $1 AND pipeline = $2 AND finished_at < $3 AND blob_id IS NULL)
		DELETE FROM waybill.runs WHERE schema_name = $1 AND pipeline = $2 AND finished_at < $3`, s.Run.Job.Schema, s.Run.Job.Spec.Name, before)
	return err
}
