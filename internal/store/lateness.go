package store

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/waybill-etl/waybill/internal/freshness"
	"github.com/waybill-etl/waybill/internal/pg"
)

// ListFreshnessRules returns the published rules of all tables.
func (s *Store) ListFreshnessRules(ctx context.Context) ([]freshness.Rule, error) {
	rows, _ := s.Pool.Query(ctx, "SELECT "+ruleJSONSQL+" FROM waybill.freshness_rules r WHERE "+schemaExistsSQL)
	return pgx.CollectRows(rows, pgx.RowTo[freshness.Rule])
}

// ReportLateness calls report with the changes since the last ones that were reported, and records them if it returns true.
// Concurrent calls are serialized, so that each change is reported once.
func (s *Store) ReportLateness(ctx context.Context, report func(freshness.Changes) (isReported bool, err error)) error {
	// A report that was sent just before ctx ended must still be recorded.
	recordCtx := context.WithoutCancel(ctx)
	tx, err := s.Pool.Begin(ctx)
	if err != nil {
		return err
	}
	defer tx.Rollback(recordCtx)
	// A worker that freezes must not keep the lock.
	if err := pg.Exec(ctx, tx, "SET LOCAL idle_in_transaction_session_timeout = '1min'; SELECT pg_advisory_xact_lock(hashtext('waybill lateness'), 0)"); err != nil {
		return err
	}
	lateBefore, err := queryRows[freshness.Key](ctx, tx, `SELECT schema_name AS schema, table_name AS "table", sender FROM waybill.late_senders`)
	if err != nil {
		return err
	}
	statuses, err := ListSenderStatuses(ctx, tx, SenderFilter{})
	if err != nil {
		return err
	}
	changes := freshness.FindChanges(lateBefore, statuses)
	if isReported, err := report(changes); err != nil || !isReported || len(changes.BecameLate) == 0 && len(changes.AllLate) == len(lateBefore) {
		return err
	}
	if _, err := tx.Exec(recordCtx, `WITH deleted AS (DELETE FROM waybill.late_senders)
		INSERT INTO waybill.late_senders SELECT * FROM json_to_recordset($1) late (schema text, "table" text, sender text)`, changes.AllLate); err != nil {
		return err
	}
	return tx.Commit(recordCtx)
}
