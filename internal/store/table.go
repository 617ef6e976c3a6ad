package store

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/waybill-etl/waybill/internal/ledger"
	"github.com/waybill-etl/waybill/internal/pg"
	"github.com/waybill-etl/waybill/internal/table"
	"github.com/waybill-etl/waybill/pipeline"
)

// TableStore is what the waybill schema has about one table, within a transaction.
type TableStore struct {
	Tx           pgx.Tx
	Schema, Name string
	// replacedFixes are those that the current run replaces.
	replacedFixes []Fix
}

// NoTable is the table name under which the files that fit no table are logged.
const NoTable = ""

// OpenTable returns the TableStore of a loaded table.
func OpenTable(tx pgx.Tx, t table.Table) TableStore {
	return TableStore{Tx: tx, Schema: t.Schema, Name: t.Name}
}

// isOwnRow selects the table's rows in a statement whose first parameters are its schema and name.
const isOwnRow = "schema_name = $1 AND table_name = $2"

func (s TableStore) bind(args ...any) []any { return append([]any{s.Schema, s.Name}, args...) }

func (s TableStore) exec(ctx context.Context, sql string, args ...any) error {
	_, err := s.Tx.Exec(ctx, sql, s.bind(args...)...)
	return err
}

// queryRows scans a query's rows by column name.
func queryRows[Row any](ctx context.Context, tx pgx.Tx, sql string, args ...any) ([]Row, error) {
	rows, _ := tx.Query(ctx, sql, args...) // its error comes back with the rows
	return pgx.CollectRows(rows, pgx.RowToStructByName[Row])
}

// TableState is what a table's last publish left for the next run to compare with.
type TableState struct {
	Pipeline   string          `json:"Pipeline"`
	Definition *pipeline.Table `json:"Definition"`
	Storage    table.Storage   `json:"Storage"`

	SchemaOID     uint32         `json:"schema_oid,omitempty"`
	ColumnNumbers map[string]int `json:"column_numbers,omitempty"`
	// Stamp is also stored with the table, and differs for each publish.
	Stamp string `json:"stamp,omitempty"`
	// Fingerprint identifies the parts of the definition that decide which files the table reads, and how.
	Fingerprint string `json:"fingerprint,omitempty"`
	// IsOutdated means that a replace table has edits which no run with files has overwritten yet.
	IsOutdated bool `json:"is_outdated,omitempty"`
	// HistorySince is the date from which old versions are complete, and is nil while none are stored.
	HistorySince *time.Time `json:"history_since,omitempty"`
	// HistoryView names the view of its history, and HistoryDigest identifies that view's query.
	HistoryView   string `json:"history_view,omitempty"`
	HistoryDigest uint64 `json:"history_digest,omitempty"`
}

// GetState returns the zero TableState for a table that was never published.
func (s TableStore) GetState(ctx context.Context) (TableState, error) {
	state, err := pg.QueryValue[TableState](ctx, s.Tx, "SELECT state FROM waybill.tables WHERE "+isOwnRow, s.bind()...)
	if errors.Is(err, pgx.ErrNoRows) {
		return state, nil
	}
	return state, err
}

// SaveState records a publish, and deletes the edits that it has taken into account.
// hasOnlyGrown means that it added rows of new deliveries, and changed no others.
func (s TableStore) SaveState(ctx context.Context, runID int64, state TableState, hasOnlyGrown bool) error {
	return s.exec(ctx, `WITH edits AS (DELETE FROM waybill.edits WHERE `+isOwnRow+` AND noticed RETURNING 1)
		INSERT INTO waybill.tables AS t (schema_name, table_name, state, revised_in) VALUES ($1, $2, $3, $4)
		ON CONFLICT (schema_name, table_name) DO UPDATE
		SET state = excluded.state, revised_in = CASE WHEN $5 AND NOT EXISTS (TABLE edits) THEN t.revised_in ELSE $4 END`, state, runID, hasOnlyGrown)
}

// Edits says what others have written to a table since its last publish.
type Edits struct {
	Exist     bool `db:"exist"`
	Truncated bool `db:"truncated"`
}

// NoticeEdits marks the edits so far as known to the current run.
func (s TableStore) NoticeEdits(ctx context.Context) (Edits, error) {
	rows, _ := s.Tx.Query(ctx, `WITH e AS (UPDATE waybill.edits SET noticed = true WHERE `+isOwnRow+` RETURNING operation)
		SELECT count(*) > 0 AS exist, count(*) FILTER (WHERE operation = 'TRUNCATE') > 0 AS truncated FROM e`, s.bind()...)
	return pgx.CollectOneRow(rows, pgx.RowToStructByName[Edits])
}

// HasUnnoticedEdits reports whether others have written to the table since NoticeEdits.
func (s TableStore) HasUnnoticedEdits(ctx context.Context) (bool, error) {
	return pg.QueryValue[bool](ctx, s.Tx, "SELECT EXISTS (SELECT FROM waybill.edits WHERE "+isOwnRow+" AND NOT noticed)", s.bind()...)
}

// BuildDeletedKeysSQL returns a query of the keys that were deleted by hand, as the JSON column keys.
func (s TableStore) BuildDeletedKeysSQL() string {
	return "SELECT keys FROM waybill.deleted_keys WHERE " + s.buildIsOwnRowSQL("")
}

func (s TableStore) buildIsOwnRowSQL(prefix string) string {
	return prefix + "schema_name = " + pg.Literal(s.Schema) + " AND " + prefix + "table_name = " + pg.Literal(s.Name)
}

// ForgetDeletedKeys deletes the records of the deleted keys that meet a condition on their JSON column keys.
func (s TableStore) ForgetDeletedKeys(ctx context.Context, condition string) error {
	return s.exec(ctx, "DELETE FROM waybill.deleted_keys WHERE "+isOwnRow+" AND "+condition)
}

// Forget deletes the table's deliveries, rejects and fixes, so that it starts afresh.
func (s TableStore) Forget(ctx context.Context) error {
	err := s.exec(ctx, `WITH locations AS (DELETE FROM waybill.locations WHERE `+isOwnRow+`),
		rejects AS (DELETE FROM waybill.rejects WHERE `+isOwnRow+`),
		reject_counts AS (DELETE FROM waybill.reject_counts WHERE `+isOwnRow+`),
		deleted_keys AS (DELETE FROM waybill.deleted_keys WHERE `+isOwnRow+`),
		rules AS (DELETE FROM waybill.freshness_rules WHERE `+isOwnRow+`),
		listed_groups AS (DELETE FROM waybill.listed_groups WHERE `+isOwnRow+`),
		late_senders AS (DELETE FROM waybill.late_senders WHERE `+isOwnRow+`),
		cached AS (DELETE FROM waybill.cached_manifests WHERE `+isOwnRow+`)
		DELETE FROM waybill.files WHERE `+isOwnRow)
	if err != nil {
		return err
	}
	return deleteUnusedBlobs(ctx, s.Tx, "run_id NOT IN (SELECT id FROM waybill.runs WHERE finished_at IS NULL)")
}

// SaveLedger records a run's counts for the table.
func (s TableStore) SaveLedger(ctx context.Context, runID int64, c ledger.Counts) error {
	_, err := s.Tx.Exec(ctx, `INSERT INTO waybill.ledger (run_id, table_name, files, files_skipped, read, inserted, updated, unchanged,
			duplicate, filtered, rejected, orphaned, removed, adopted, restored, fixed, unretained)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17)`,
		runID, s.Name, c.Files, c.FilesSkipped, c.Read, c.Inserted, c.Updated, c.Unchanged,
		c.Duplicate, c.Filtered, c.Rejected, c.Orphaned, c.Removed, c.Adopted, c.Restored, c.Fixed, c.Unretained)
	return err
}
