package store

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/waybill-etl/waybill/internal/ledger"
	"github.com/waybill-etl/waybill/internal/pg"
)

// Upload is a file that was received through the console.
type Upload struct {
	ID int64
	Scope
	Sender, Location, SHA256 string
	Size                     int64
	// BlobID is 0 once the bytes have been released.
	BlobID         int64
	TokenID        int64
	Actor, RunName string
	// IsFromSender means that its token has the role sender.
	IsFromSender bool
	// Error is empty unless its run ended without publishing.
	Error      string
	ReceivedAt time.Time
	// FinishedAt is nil while it is queued.
	FinishedAt *time.Time
}

// UploadRunID is the run ID of the blobs of uploads, which no run owns.
const UploadRunID = 0

const selectUploadsSQL = `SELECT id, pipeline, schema_name, sender, location, sha256, size, coalesce(blob_id, 0) AS blob_id, token_id, actor,
	is_from_sender, run_name, error, received_at, finished_at FROM waybill.uploads WHERE `

// InsertUpload queues an upload whose blob tx has stored, and returns its ID. tx then commits durably, whatever the session's setting.
func InsertUpload(ctx context.Context, tx pgx.Tx, u Upload) (int64, error) {
	if err := pg.Exec(ctx, tx, "SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off'"); err != nil {
		return 0, err
	}
	return pg.QueryValue[int64](ctx, tx, `INSERT INTO waybill.uploads (pipeline, schema_name, sender, location, sha256, size, blob_id, token_id, actor, is_from_sender, run_name)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11) RETURNING id`,
		u.Pipeline, u.Schema, u.Sender, u.Location, u.SHA256, u.Size, u.BlobID, u.TokenID, u.Actor, u.IsFromSender, u.RunName)
}

// CountRecentUploads returns the number of a token's uploads in the last hour. It makes other transactions that
// call it for the token wait until tx ends.
func CountRecentUploads(ctx context.Context, tx pgx.Tx, tokenID int64) (int, error) {
	if _, err := tx.Exec(ctx, "SELECT FROM waybill.tokens WHERE id = $1 FOR NO KEY UPDATE", tokenID); err != nil {
		return 0, err
	}
	return pg.QueryValue[int](ctx, tx, "SELECT count(*) FROM waybill.uploads WHERE token_id = $1 AND received_at > now() - interval '1 hour'", tokenID)
}

// UploadQuery selects uploads of one pipeline. Any other zero field matches every upload.
type UploadQuery struct {
	Scope
	ID     int64
	Sender string
	// IsFailed selects those whose run did not publish, and whose bytes can still be loaded.
	IsFailed bool
	Limit    int
}

// ListUploads returns the newest uploads that match query, newest first.
func ListUploads(ctx context.Context, tx pgx.Tx, query UploadQuery) ([]Upload, error) {
	return queryRows[Upload](ctx, tx, selectUploadsSQL+`pipeline = $1 AND schema_name = $2 AND $3::bigint IN (0, id) AND $4 IN ('', sender)
		AND (NOT $5 OR error <> '' AND blob_id IS NOT NULL) ORDER BY id DESC LIMIT $6`, query.Pipeline, query.Schema, query.ID, query.Sender, query.IsFailed, query.Limit)
}

// FindStoredUpload returns the newest upload at a location that still has its bytes, as a list of at most one.
// Unless id is 0, only that upload matches.
func FindStoredUpload(ctx context.Context, tx pgx.Tx, schema, location string, id int64) ([]Upload, error) {
	return queryRows[Upload](ctx, tx, selectUploadsSQL+"schema_name = $1 AND location = $2 AND $3::bigint IN (0, id) AND blob_id IS NOT NULL ORDER BY id DESC LIMIT 1",
		schema, location, id)
}

// ListNextUploads returns the oldest queued upload of each schema.
func (s *Store) ListNextUploads(ctx context.Context) ([]Upload, error) {
	rows, _ := s.Pool.Query(ctx, selectUploadsSQL+"id IN (SELECT min(id) FROM waybill.uploads WHERE finished_at IS NULL GROUP BY schema_name)")
	return pgx.CollectRows(rows, pgx.RowToStructByName[Upload])
}

// FinishUpload records the end of an upload's run, with its error if it did not publish.
func (s *Store) FinishUpload(ctx context.Context, upload Upload, runError string) error {
	return pgx.BeginFunc(ctx, s.Pool, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, "UPDATE waybill.uploads SET finished_at = now(), error = $3 WHERE id = $1 AND run_name = $2 AND finished_at IS NULL",
			upload.ID, upload.RunName, pg.SanitizeText(runError)); err != nil {
			return err
		}
		return ReleaseUploads(ctx, tx, upload.Schema, time.Time{})
	})
}

// RequeueUpload queues a failed upload for the run runName. It reports false if the upload is not failed, or has no bytes.
func RequeueUpload(ctx context.Context, tx pgx.Tx, id int64, runName string) (bool, error) {
	rowCount, err := pg.ExecRowCount(ctx, tx, "UPDATE waybill.uploads SET finished_at = NULL, error = '', run_name = $2 WHERE id = $1 AND error <> '' AND blob_id IS NOT NULL", id, runName)
	return rowCount > 0, err
}

// DiscardUpload releases the bytes of a failed upload. It reports false if the upload is not failed, or has none.
func DiscardUpload(ctx context.Context, tx pgx.Tx, id int64) (bool, error) {
	rowCount, err := pg.ExecRowCount(ctx, tx, "UPDATE waybill.uploads SET blob_id = NULL WHERE id = $1 AND error <> '' AND blob_id IS NOT NULL", id)
	if rowCount == 0 {
		return false, err
	}
	return true, deleteUnusedUploadBlobs(ctx, tx)
}

// ReleaseUploads drops the bytes of a schema's published uploads, unless they are the only copy for an open delivery,
// and those of its uploads that failed before failedBefore.
func ReleaseUploads(ctx context.Context, tx pgx.Tx, schema string, failedBefore time.Time) error {
	rowCount, err := pg.ExecRowCount(ctx, tx, `UPDATE waybill.uploads u SET blob_id = NULL WHERE schema_name = $1 AND blob_id IS NOT NULL AND finished_at IS NOT NULL
		AND (error = '' OR finished_at < $2) AND NOT EXISTS (SELECT FROM waybill.files f
			WHERE (f.schema_name, f.path, f.sha256) = ($1, u.location, u.sha256) AND f.status IN ('held', 'pending') AND f.blob_id IS NULL)`, schema, failedBefore)
	if rowCount == 0 {
		return err
	}
	return deleteUnusedUploadBlobs(ctx, tx)
}

func deleteUnusedUploadBlobs(ctx context.Context, tx pgx.Tx) error {
	return deleteUnusedBlobs(ctx, tx, fmt.Sprint("run_id = ", UploadRunID))
}

// ListUploadDeliveryIDs returns the deliveries that stand for a finished upload: its own, or the known ones with its bytes.
func ListUploadDeliveryIDs(ctx context.Context, tx pgx.Tx, upload Upload) ([]int64, error) {
	return pg.QueryValues[int64](ctx, tx, `WITH equal AS (SELECT id, path, run_id, details->>'sheet' AS sheet FROM waybill.files
			WHERE schema_name = $1 AND sha256 = $2 AND $3 IN ('', sender) AND loaded_at <= $4)
		SELECT id FROM (SELECT DISTINCT ON (sheet) id FROM equal ORDER BY sheet, path = $5 DESC, id DESC) newest ORDER BY id`,
		upload.Schema, upload.SHA256, upload.Sender, upload.FinishedAt, upload.Location)
}

// SaveHeldRejects keeps, with an upload, the first records that its run rejected in some held deliveries. Those are not logged as rejects.
func (s Staging) SaveHeldRejects(ctx context.Context, uploadID int64, heldIDs []int64) error {
	const maxRecords = 1000
	_, err := s.Tx.Exec(ctx, `UPDATE waybill.uploads SET held_rejects = (SELECT json_agg(r) FROM (SELECT line, message, left(raw, 2000) AS raw
		FROM waybill.staged_rejects WHERE `+buildIsStagedSQL(s.RunID, heldIDs)+" ORDER BY file_id, line LIMIT $2) r) WHERE id = $1", uploadID, maxRecords)
	return err
}

// GetHeldRejects returns what SaveHeldRejects has kept.
func GetHeldRejects(ctx context.Context, tx pgx.Tx, uploadID int64) ([]ledger.Example, error) {
	return pg.QueryValue[[]ledger.Example](ctx, tx, "SELECT held_rejects FROM waybill.uploads WHERE id = $1", uploadID)
}
