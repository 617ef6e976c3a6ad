package store

import (
	"context"
	"fmt"
	"time"
)

// TracedRow is the status of one row, with its source.
type TracedRow struct {
	Table string `json:"table" db:"table"`
	Key   string `json:"key" db:"key"`
	// Status is loaded, removed, orphaned or rejected.
	Status string `json:"fate" db:"status"`
	Reason string `json:"why,omitempty" db:"reason"`
	// Run, File, Line and Delivery are unset for a row that was written by hand.
	Run      string          `json:"run,omitempty" db:"run"`
	File     string          `json:"file,omitempty" db:"file"`
	Line     int64           `json:"line,omitempty" db:"line"`
	Time     *time.Time      `json:"when,omitempty" db:"time"`
	Delivery *TracedDelivery `json:"delivery,omitempty" db:"delivery"`
	// Values is set for a stored row, and Raw for a reject.
	Values RowValues `json:"values,omitempty" db:"values"`
	Raw    string    `json:"raw,omitempty" db:"raw"`

	// FixedReject is the reject at the row's line, if it has a fix.
	FixedReject *FixedReject `json:"-" db:"fixed_reject"`
}

// RowValues has the text of each column by its name, or nil for NULL.
type RowValues map[string]*string

// GetText returns a column's text, or "" for NULL.
func (v RowValues) GetText(column string) string {
	if text := v[column]; text != nil {
		return *text
	}
	return ""
}

// TracedDelivery is the delivery that a row came in.
type TracedDelivery struct {
	ID     int64     `json:"id"`
	Sender string    `json:"sender,omitempty"`
	AsOf   time.Time `json:"as_of"`
	Status string    `json:"status"`
}

// FixedReject is a reject with its fix. EndedBy is the delivery that ended the fix, or 0.
type FixedReject struct {
	ID      int64  `json:"id"`
	Record  Record `json:"record"`
	Fix     Cells  `json:"fix"`
	EndedBy int64  `json:"ended_by"`
}

// TraceRows adds their deliveries and fixes to the first rows of a query of (key, status, reason, file, line, time, values, raw).
func (s TableStore) TraceRows(ctx context.Context, query string, limit int) ([]TracedRow, error) {
	return queryRows[TracedRow](ctx, s.Tx, fmt.Sprintf(`
		SELECT $2::text AS table, key, found.status, coalesce(reason, '') AS reason, coalesce(runs.name, '') AS run, coalesce(path, '') AS file,
			coalesce(line, 0) AS line, coalesce(changed_at, loaded_at) AS time, row_values AS values, coalesce(raw, '') AS raw,
			CASE WHEN f.id IS NOT NULL THEN json_build_object('id', f.id, 'sender', sender, 'as_of', as_of, 'status', f.status) END AS delivery,
			(SELECT json_build_object('id', id, 'record', record, 'fix', fix, 'ended_by', fix_ended_by) FROM waybill.rejects r
				WHERE `+isOwnRow+` AND fix IS NOT NULL AND (r.file_id, r.line) = (found.file_id, found.line) LIMIT 1) AS fixed_reject
		FROM (%s LIMIT %d) found (key, status, reason, file_id, line, changed_at, row_values, raw)
		LEFT JOIN waybill.files f ON f.id = file_id AND line IS NOT NULL LEFT JOIN waybill.runs ON runs.id = run_id ORDER BY file_id, line`, query, limit), s.bind()...)
}
