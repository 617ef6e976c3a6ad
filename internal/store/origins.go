package store

import (
	"context"
	"encoding/json"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/waybill-etl/waybill/internal/delivery"
	"github.com/waybill-etl/waybill/internal/ledger"
	"github.com/waybill-etl/waybill/internal/pg"
)

// maxOriginFailures is the number of failures that one step lists.
const maxOriginFailures = 100

// AddOriginFailures lists failures in the summary, up to maxOriginFailures.
func (s *StepSummary) AddOriginFailures(failures []ledger.OriginFailure) {
	s.OriginFailures = append(s.OriginFailures, failures[:min(len(failures), maxOriginFailures)]...)
}

// SetDownloadSizes gives the fetch batches from firstBatch on the number of bytes that each downloads.
func (s Staging) SetDownloadSizes(ctx context.Context, firstBatch int, sizes []int64) error {
	_, err := s.Tx.Exec(ctx, `UPDATE waybill.staged_fetches SET total_bytes = size FROM unnest($3::bigint[]) WITH ORDINALITY s (size, number)
		WHERE run_id = $1 AND batch = $2 + number - 1`, s.RunID, firstBatch, sizes)
	return err
}

// RecordDownloadProgress commits, apart from the step's transaction, how many bytes of a fetch batch have arrived.
func (s *Step) RecordDownloadProgress(ctx context.Context, batch int, byteCount int64) error {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	_, err := s.pool.Exec(ctx, `UPDATE waybill.staged_fetches SET done_bytes = $3 WHERE (run_id, batch) IN
		(SELECT run_id, batch FROM waybill.staged_fetches WHERE run_id = $1 AND batch = $2 FOR NO KEY UPDATE SKIP LOCKED)`, s.Run.ID, batch, byteCount)
	return err
}

// ListCachedDownloads returns the entries of the download cache of the run's schema.
func (s *Step) ListCachedDownloads[Entry any](ctx context.Context) ([]Entry, error) {
	return pg.QueryValues[Entry](ctx, s.Tx, "SELECT entry FROM waybill.cached_downloads WHERE schema_name = $1", s.Run.Job.Schema)
}

// UpdateCachedDownloads stores entries by their location, and deletes those of the obsolete locations.
func (s *Step) UpdateCachedDownloads[Entry any](ctx context.Context, entries map[string]Entry, obsolete []string) error {
	if len(entries)+len(obsolete) == 0 {
		return nil
	}
	locations, documents := make([]string, 0, len(entries)), make([]string, 0, len(entries))
	for location, entry := range entries {
		document, err := json.Marshal(entry)
		if err != nil {
			return err
		}
		locations, documents = append(locations, location), append(documents, string(document))
	}
	_, err := s.Tx.Exec(ctx, `WITH deleted AS (DELETE FROM waybill.cached_downloads WHERE schema_name = $1 AND location = ANY ($4))
		INSERT INTO waybill.cached_downloads (schema_name, location, entry) SELECT $1, location, entry::json FROM unnest($2::text[], $3::text[]) e (location, entry)
		ON CONFLICT (schema_name, location) DO UPDATE SET entry = excluded.entry`, s.Run.Job.Schema, locations, documents, obsolete)
	return err
}

// ListGroupsFrom returns the groups of the last loaded delivery of each series at or below one of the locations.
// A delivery that is no list has an empty set.
func (s TableStore) ListGroupsFrom(ctx context.Context, locations []string) ([]delivery.HashSet, error) {
	return pg.QueryValues[delivery.HashSet](ctx, s.Tx, `SELECT DISTINCT ON (series) decode(coalesce(details->>'groups', ''), 'base64') FROM waybill.files
		WHERE `+isOwnRow+` AND status = 'loaded' AND replaced_by IS NULL AND path || '/' ^@ ANY (ARRAY(SELECT rtrim(l, '/') || '/' FROM unnest($3::text[]) l))
		ORDER BY series, as_of DESC, id DESC`, s.bind(locations)...)
}

// ListOpenLocations returns the status of each of a schema's locations that has a held or pending delivery.
func ListOpenLocations(ctx context.Context, tx pgx.Tx, schema string) (map[string]delivery.Status, error) {
	return pg.QueryValue[map[string]delivery.Status](ctx, tx, `SELECT coalesce(jsonb_object_agg(path, status ORDER BY status), '{}')
		FROM waybill.files WHERE schema_name = $1 AND status IN ('held', 'pending')`, schema)
}

// SaveArchiveBatches replaces the run's batches of files to archive, which are numbered from 1.
func (s Staging) SaveArchiveBatches[Batch any](ctx context.Context, batches []Batch) error {
	_, err := s.Tx.Exec(ctx, "DELETE FROM waybill.staged_archives WHERE run_id = $1", s.RunID)
	for i := 0; i < len(batches) && err == nil; i++ {
		_, err = s.Tx.Exec(ctx, "INSERT INTO waybill.staged_archives (run_id, batch, files) VALUES ($1, $2, $3)", s.RunID, i+1, batches[i])
	}
	return err
}

// GetArchiveBatch returns one of the batches that SaveArchiveBatches stored.
func (s Staging) GetArchiveBatch[Batch any](ctx context.Context, batch int) (Batch, error) {
	return s.get[Batch](ctx, "SELECT files FROM waybill.staged_archives WHERE run_id = $1 AND batch = $2", batch)
}
