package store

import (
	"context"
	"encoding/json"
	"time"
)

// StoredFix is the fix of a reject, which is applied whenever the same record comes again.
type StoredFix struct {
	// ID is that of its reject, and Hash that of the raw record.
	ID   int64  `db:"id"`
	Hash string `db:"hash"`
	// Sender is nil for a fix that applies to every sender.
	Sender *string `db:"sender"`
	// Cells stays JSON, which is compact, until the fix is needed.
	Cells json.RawMessage `db:"fix"`
	// Key is the hash of the fixed row's key, or 0 if that is not known.
	Key int64 `db:"key"`
	// DeliveryID is that of its reject. IsReplaced means that Cells are from the current run's Review.
	DeliveryID int64 `db:"file_id"`
	IsReplaced bool  `db:"is_replaced"`
	// Since is the date of its reject. EndedBy is the delivery that ended it, or 0, and EndedAt the date of that.
	Since   time.Time  `db:"since"`
	EndedBy int64      `db:"ended_by"`
	EndedAt *time.Time `db:"ended_at"`
}

// ListFixes returns the table's fixes, the latest last, as the current run leaves them.
func (s TableStore) ListFixes(ctx context.Context) ([]StoredFix, error) {
	return queryRows[StoredFix](ctx, s.Tx, `SELECT r.id, r.hash, r.sender, r.file_id, coalesce(given.cells, r.fix) AS fix, given.reject IS NOT NULL AS is_replaced,
			CASE WHEN given.reject IS NULL THEN coalesce(r.fix_key, 0) ELSE 0 END AS key, f.as_of AS since,
			coalesce(e.id, 0) AS ended_by, e.as_of AS ended_at
		FROM waybill.rejects r JOIN waybill.files f ON f.id = r.file_id LEFT JOIN waybill.files e ON e.id = r.fix_ended_by
			LEFT JOIN jsonb_to_recordset($3) given (reject bigint, cells jsonb) ON given.reject = r.id
		WHERE r.schema_name = $1 AND r.table_name = $2 AND r.fix IS NOT NULL ORDER BY r.fix_ended_by IS NULL, r.closed_at, r.id`, s.bind(s.replacedFixes)...)
}

// SaveReplacedFixes stores the fixes of the current run's Review.
func (s TableStore) SaveReplacedFixes(ctx context.Context) error {
	if len(s.replacedFixes) == 0 {
		return nil
	}
	return s.exec(ctx, `UPDATE waybill.rejects r SET fix = given.cells, fix_key = NULL FROM jsonb_to_recordset($3) given (reject bigint, cells jsonb)
		WHERE r.id = given.reject AND `+isOwnRow+" AND r.fix IS NOT NULL", s.replacedFixes)
}

// SaveFixes closes the rejects of the fixes that a run did not reject again, and keeps those fixes.
func (s TableStore) SaveFixes(ctx context.Context, runID int64, fixes []Fix) error {
	return s.exec(ctx, `UPDATE waybill.rejects r SET fix = given.cells, fix_ended_by = NULL, closed_at = now(), closed_as = 'fixed',
			sender = (SELECT sender FROM waybill.files WHERE id = file_id AND kind <> 'migrated')
		FROM jsonb_to_recordset($4) given (reject bigint, cells jsonb)
		WHERE r.id = given.reject AND `+isOwnRow+` AND closed_at IS NULL
			AND NOT EXISTS (SELECT FROM waybill.staged_rejects s WHERE s.run_id = $3 AND (s.file_id, s.line) = (r.file_id, r.line))`, runID, fixes)
}

// FixUpdate is what a run has learnt about a fix.
type FixUpdate struct {
	ID      int64 `json:"id"`
	Key     int64 `json:"key,omitempty"`
	EndedBy int64 `json:"ended_by,omitempty"`
}

// UpdateFixes stores the keys and the ends of some fixes.
func (s TableStore) UpdateFixes(ctx context.Context, updates []FixUpdate) error {
	if len(updates) == 0 {
		return nil
	}
	return s.exec(ctx, `UPDATE waybill.rejects r SET fix_key = u.key, fix_ended_by = u.ended_by
		FROM json_to_recordset($3) u (id bigint, key bigint, ended_by bigint) WHERE r.id = u.id AND `+isOwnRow, updates)
}
