package store

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/waybill-etl/waybill/internal/pg"
	"github.com/waybill-etl/waybill/internal/row"
)

// StagedReject is a record that a run rejected, with all that is kept of it.
type StagedReject struct {
	DeliveryID, Line int64
	Hash, Raw        string
	// Cause has no cell values, so that rejects can be grouped by it.
	Cause, Message string
	Faults         []row.Fault
	// Keys has the text of the readable key and group columns.
	Keys   map[string]string
	Record Record
	// FixID is the fix that made the record valid, or 0. Such a record is a reject only if ExpireFixes names it.
	FixID int64
}

// RejectWriter stages the rejects of a run.
type RejectWriter struct {
	runID  int64
	buffer *pg.CopyBuffer
}

// NewRejectWriter returns a RejectWriter whose rows are sent by copier.
func NewRejectWriter(copier *pg.AsyncCopier, runID int64) RejectWriter {
	return RejectWriter{runID, copier.NewBuffer("waybill.staged_rejects (file_id, run_id, line, hash, raw, cause, message, faults, keys, record, fix_id)")}
}

// StagedRejectLineIndex is the index of the line among the fields that a RejectWriter sends.
const StagedRejectLineIndex = 2

// Write stages a reject.
func (w RejectWriter) Write(ctx context.Context, r StagedReject) error {
	// None of the three holds anything that JSON cannot.
	faults, _ := json.Marshal(r.Faults)
	keys, _ := json.Marshal(r.Keys)
	record, _ := json.Marshal(r.Record)
	w.buffer.Rows = w.buffer.Rows.Row(11).Int(r.DeliveryID).Int(w.runID).Int(r.Line).Text(r.Hash).Text(r.Raw).Text(r.Cause).Text(r.Message).
		Bytes(faults).Bytes(keys).Bytes(record)
	if r.FixID == 0 {
		w.buffer.Rows = w.buffer.Rows.Null()
	} else {
		w.buffer.Rows = w.buffer.Rows.Int(r.FixID)
	}
	return w.buffer.SendIfFull(ctx)
}

func buildIsStagedSQL(runID int64, deliveryIDs []int64) string {
	return fmt.Sprintf("run_id = %d AND fix_id IS NULL AND file_id = ANY (%s)", runID, pg.IDArray(deliveryIDs))
}

// RecordPosition is a line of a delivery. By is the delivery that has had some effect on that record.
type RecordPosition struct {
	File int64 `json:"file"`
	Line int64 `json:"line"`
	By   int64 `json:"by,omitempty"`
}

const positionsSQL = "json_to_recordset($3) p (file bigint, line bigint, by bigint)"

// ExpireFixes turns records that were staged with a fix into rejects.
func (s Staging) ExpireFixes(ctx context.Context, positions []RecordPosition) error {
	if len(positions) == 0 {
		return nil
	}
	_, err := s.Tx.Exec(ctx, `UPDATE waybill.staged_rejects SET fix_id = NULL WHERE run_id = $1
		AND (file_id, line) IN (SELECT file, line FROM json_to_recordset($2) p (file bigint, line bigint))`, s.RunID, positions)
	return err
}

// CountRejects returns the number of staged rejects of each of the deliveries that has any.
func (s Staging) CountRejects(ctx context.Context, deliveryIDs []int64) (map[int64]int64, error) {
	return pg.QueryValue[map[int64]int64](ctx, s.Tx, `SELECT json_object_agg(file_id, count)
		FROM (SELECT file_id, count(*) FROM waybill.staged_rejects WHERE `+buildIsStagedSQL(s.RunID, deliveryIDs)+" GROUP BY 1) counts")
}

// LogRejects logs each reject that a run found in some saved deliveries, once. A record is recognised by its hash, and
// the second of two equal lines by being the second. With isKeyed, the same line in another of a sender's files is
// the same reject; otherwise only that in the same series is, unless its delivery no longer counts.
func (s TableStore) LogRejects(ctx context.Context, runID int64, deliveryIDs []int64, isKeyed bool) error {
	const columns, values = "file_id, line, cause, message, faults, keys, record", "s.file_id, s.line, s.cause, s.message, s.faults, s.keys::jsonb, s.record"
	occurrence, isCandidate := "hash, sender", "(closed_at IS NOT NULL OR f.status <> 'loaded' OR f.id = ANY ($3) OR f.id IN (SELECT (details->>'extends')::bigint FROM waybill.files WHERE id = ANY ($3)))"
	if isKeyed {
		occurrence, isCandidate = "hash, file_id", "$3::bigint[] IS NOT NULL"
	}
	// The wide rows are fetched only once their order is known.
	return s.exec(ctx, fmt.Sprintf(`
		WITH sent AS (
			SELECT DISTINCT ON (hash, sender, nth) * FROM (
				SELECT *, row_number() OVER (PARTITION BY %[1]s ORDER BY as_of, file_id, line) AS nth
				FROM (SELECT r.tid, r.hash, file_id, line, f.sender, f.as_of
					FROM (SELECT ctid AS tid, hash COLLATE "C", file_id, line FROM waybill.staged_rejects WHERE %[4]s) r JOIN waybill.files f ON f.id = file_id) narrow) staged
			ORDER BY hash, sender, nth, as_of DESC, file_id DESC
		), logged AS (
			SELECT r.id, r.hash COLLATE "C" AS hash, f.sender,
				CASE WHEN f.status = 'loaded' AND f.kind <> 'migrated' AND f.id <> ALL ($3) THEN f.as_of END AS logged_as_of,
				row_number() OVER (PARTITION BY r.hash COLLATE "C", f.sender ORDER BY closed_at IS NOT NULL, r.id) AS nth
			FROM waybill.rejects r JOIN waybill.files f ON f.id = file_id WHERE r.schema_name = $1 AND r.table_name = $2 AND %[5]s
		), matched AS (
			SELECT logged.id AS logged_as, logged_as_of, sent.* FROM sent LEFT JOIN logged USING (hash, sender, nth)
		), again AS (
			UPDATE waybill.rejects SET (%[2]s, closed_at, closed_as, closed_by) =
				(SELECT %[3]s, CASE WHEN closed_as = $4 THEN closed_at END, CASE WHEN closed_as = $4 THEN closed_as END, NULL::bigint FROM waybill.staged_rejects s WHERE s.ctid = m.tid)
			FROM matched m WHERE id = m.logged_as AND %[6]s AND coalesce(m.logged_as_of <= m.as_of, true)
		)
		INSERT INTO waybill.rejects (schema_name, table_name, hash, raw, %[2]s)
		SELECT $1, $2, s.hash, s.raw, %[3]s FROM (SELECT tid FROM matched WHERE logged_as IS NULL ORDER BY file_id, line) m,
			LATERAL (SELECT * FROM waybill.staged_rejects WHERE ctid = m.tid OFFSET 0) s`,
		occurrence, columns, values, buildIsStagedSQL(runID, deliveryIDs), isCandidate, isOwnRow), deliveryIDs, ClosedAsDismissed)
}

// Closure is why a reject was closed.
type Closure string

// The closures.
const (
	ClosedAsSuperseded    Closure = "superseded"
	ClosedAsNotSent       Closure = "no longer sent"
	ClosedAsReverted      Closure = "reverted"
	ClosedAsSchemaDropped Closure = "schema dropped"
	// A reject that is ClosedAsDismissed stays closed when its record comes again.
	ClosedAsDismissed    Closure = "dismissed"
	ClosedAsFixDismissed Closure = "fix dismissed"
)

// SupersedeRejects closes the open rejects at some positions.
func (s TableStore) SupersedeRejects(ctx context.Context, positions []RecordPosition) error {
	if len(positions) == 0 {
		return nil
	}
	return s.exec(ctx, `UPDATE waybill.rejects r SET closed_at = now(), closed_as = $4, closed_by = p.by FROM `+positionsSQL+`
		WHERE `+isOwnRow+` AND closed_at IS NULL AND (r.file_id, r.line) = (p.file, p.line)`, positions, ClosedAsSuperseded)
}

// CloseRejects closes the open rejects of some deliveries. A reject that LogRejects finds again is reopened.
func (s TableStore) CloseRejects(ctx context.Context, deliveryIDs []int64, closure Closure) error {
	if len(deliveryIDs) == 0 {
		return nil
	}
	return s.exec(ctx, "UPDATE waybill.rejects SET closed_at = now(), closed_as = $4 WHERE "+isOwnRow+" AND closed_at IS NULL AND file_id = ANY ($3)", deliveryIDs, closure)
}

// CloseOverwrittenRejects closes the open rejects of earlier deliveries at the locations of some new ones.
func (s TableStore) CloseOverwrittenRejects(ctx context.Context, deliveryIDs []int64) error {
	if len(deliveryIDs) == 0 {
		return nil
	}
	return s.exec(ctx, `UPDATE waybill.rejects r SET closed_at = now(), closed_as = $4, closed_by = n.id FROM waybill.files o, waybill.files n
		WHERE r.schema_name = $1 AND r.table_name = $2 AND closed_at IS NULL AND o.id = r.file_id AND n.id = ANY ($3) AND n.path = o.path
			AND (o.kind = 'migrated' OR n.series = o.series AND n.as_of > o.as_of)`, deliveryIDs, ClosedAsNotSent)
}

// UndoClosures reopens the rejects, and resumes the fixes, that some revoked deliveries had ended.
func (s TableStore) UndoClosures(ctx context.Context, deliveryIDs []int64) error {
	if len(deliveryIDs) == 0 {
		return nil
	}
	if err := s.exec(ctx, "UPDATE waybill.rejects SET fix_ended_by = NULL WHERE "+isOwnRow+" AND fix_ended_by = ANY ($3)", deliveryIDs); err != nil {
		return err
	}
	return s.exec(ctx, `UPDATE waybill.rejects SET closed_at = NULL, closed_as = NULL, closed_by = NULL WHERE `+isOwnRow+` AND closed_by = ANY ($3)
		AND (SELECT status FROM waybill.files WHERE id = file_id) = 'loaded'`, deliveryIDs)
}
