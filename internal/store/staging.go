package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/waybill-etl/waybill/internal/pg"
)

// Staging is what one step of a run leaves for the next, within a transaction. The documents are stored as JSON.
type Staging struct {
	Tx    pgx.Tx
	RunID int64
}

// Staging returns the staging of the step's run.
func (s *Step) Staging() Staging { return Staging{s.Tx, s.Run.ID} }

// OpenTable returns the TableStore of a table in the run's schema.
func (s *Step) OpenTable(name string) TableStore {
	opened := TableStore{Tx: s.Tx, Schema: s.Run.Job.Schema, Name: name}
	if review := s.Run.Job.Review; review != nil {
		opened.replacedFixes = review.Fixes
	}
	return opened
}

// ErrNotStaged means that a document is missing, because the schema was migrated while the run was under way.
var ErrNotStaged = errors.New("what the run had staged is gone")

func (s Staging) get[Document any](ctx context.Context, sql string, args ...any) (Document, error) {
	document, err := pg.QueryValue[Document](ctx, s.Tx, sql, append([]any{s.RunID}, args...)...)
	if errors.Is(err, pgx.ErrNoRows) {
		err = ErrNotStaged
	}
	return document, err
}

// SaveFetch stores the request of a fetch batch.
func (s Staging) SaveFetch[Request any](ctx context.Context, batch int, request Request) error {
	_, err := s.Tx.Exec(ctx, "INSERT INTO waybill.staged_fetches (run_id, batch, request) VALUES ($1, $2, $3)", s.RunID, batch, request)
	return err
}

// GetFetch returns the request of a fetch batch.
func (s Staging) GetFetch[Request any](ctx context.Context, batch int) (Request, error) {
	return s.get[Request](ctx, "SELECT request FROM waybill.staged_fetches WHERE run_id = $1 AND batch = $2", batch)
}

// SaveFetchResult stores the result of a fetch batch.
func (s Staging) SaveFetchResult[Result any](ctx context.Context, batch int, result Result) error {
	_, err := s.Tx.Exec(ctx, "UPDATE waybill.staged_fetches SET result = $3 WHERE run_id = $1 AND batch = $2", s.RunID, batch, result)
	return err
}

// ListFetchResults returns the results of the batches that have one, in order.
func (s Staging) ListFetchResults[Result any](ctx context.Context) ([]Result, error) {
	return pg.QueryValues[Result](ctx, s.Tx, "SELECT result FROM waybill.staged_fetches WHERE run_id = $1 AND result IS NOT NULL ORDER BY batch", s.RunID)
}

// SavePlan stores a table's plan in two documents: a short header, and a body that grows with the deliveries.
func (s Staging) SavePlan[Header, Body any](ctx context.Context, table string, header Header, body Body) error {
	_, err := s.Tx.Exec(ctx, `INSERT INTO waybill.staged_deliveries (run_id, table_name, plan, files) VALUES ($1, $2, $3, $4)
		ON CONFLICT (run_id, table_name) DO UPDATE SET plan = excluded.plan, files = excluded.files`, s.RunID, table, header, body)
	return err
}

// GetPlanHeader returns the header that SavePlan stored.
func (s Staging) GetPlanHeader[Header any](ctx context.Context, table string) (Header, error) {
	return s.get[Header](ctx, "SELECT plan FROM waybill.staged_deliveries WHERE run_id = $1 AND table_name = $2", table)
}

// GetPlanBody returns the body that SavePlan stored.
func (s Staging) GetPlanBody[Body any](ctx context.Context, table string) (Body, error) {
	return s.get[Body](ctx, "SELECT files FROM waybill.staged_deliveries WHERE run_id = $1 AND table_name = $2", table)
}

// Chunk is the work of one Validate.
type Chunk[Piece any] struct {
	Number int     `db:"chunk"`
	Pieces []Piece `db:"pieces"`
	// Data holds the records of a source that is not a file.
	Data []byte `db:"data"`
}

// SaveChunk stores a chunk of a table.
func (s Staging) SaveChunk[Piece any](ctx context.Context, table string, chunk Chunk[Piece]) error {
	pieces, err := json.Marshal(chunk.Pieces)
	if err != nil {
		return err
	}
	row := make(pg.Rows, 0, len(pieces)+len(chunk.Data)+128).Row(5).Int(s.RunID).Text(table).Int32(int32(chunk.Number)).Bytes(pieces).Bytes(chunk.Data)
	return row.CopyInto(ctx, s.Tx, "waybill.staged_chunks (run_id, table_name, chunk, pieces, data)")
}

// GetChunk returns a chunk by its number.
func (s Staging) GetChunk[Piece any](ctx context.Context, table string, number int) (Chunk[Piece], error) {
	chunks, err := queryRows[Chunk[Piece]](ctx, s.Tx, "SELECT chunk, pieces, data FROM waybill.staged_chunks WHERE (run_id, table_name, chunk) = ($1, $2, $3)",
		s.RunID, table, number)
	if len(chunks) == 0 {
		return Chunk[Piece]{}, errors.Join(err, ErrNotStaged)
	}
	return chunks[0], nil
}

// DeleteChunks deletes all of a table's chunks.
func (s Staging) DeleteChunks(ctx context.Context, table string) error {
	_, err := s.Tx.Exec(ctx, "DELETE FROM waybill.staged_chunks WHERE run_id = $1 AND table_name = $2", s.RunID, table)
	return err
}

// SaveChunkResult stores what reading a chunk found.
func (s Staging) SaveChunkResult[Result any](ctx context.Context, table string, number int, rowCount int64, result Result) error {
	_, err := s.Tx.Exec(ctx, "UPDATE waybill.staged_chunks SET rows = $4, tallies = $5 WHERE (run_id, table_name, chunk) = ($1, $2, $3)",
		s.RunID, table, number, rowCount, result)
	return err
}

// ListChunkResults returns the results of a table's chunks, in order.
func (s Staging) ListChunkResults[Result any](ctx context.Context, table string) ([]Result, error) {
	return pg.QueryValues[Result](ctx, s.Tx, "SELECT tallies FROM waybill.staged_chunks WHERE run_id = $1 AND table_name = $2 ORDER BY chunk", s.RunID, table)
}

// CreateSchema creates the run's schema if there is none, and returns its OID. It looks first,
// because CREATE SCHEMA IF NOT EXISTS needs the privilege to create one even so.
func (r Run) CreateSchema(ctx context.Context, tx pgx.Tx) (uint32, error) {
	oid, err := pg.QueryValue[uint32](ctx, tx, "SELECT coalesce(to_regnamespace($1)::oid, 0)", pg.Ident(r.Job.Schema))
	if oid != 0 || err != nil {
		return oid, err
	}
	if err := pg.Exec(ctx, tx, "CREATE SCHEMA "+pg.Ident(r.Job.Schema), fmt.Sprintf("UPDATE waybill.runs SET made_schema = true WHERE id = %d", r.ID)); err != nil {
		return 0, err
	}
	return r.CreateSchema(ctx, tx)
}

// MarkPublished records that the run's tables are committed.
func (r Run) MarkPublished(ctx context.Context, tx pgx.Tx) error {
	_, err := tx.Exec(ctx, "UPDATE waybill.runs SET published = true WHERE id = $1", r.ID)
	return err
}

// StagingPrefix starts the name of each table that the run stages in its schema.
func (r Run) StagingPrefix() string { return fmt.Sprintf("_waybill_%d_", r.ID) }

// DropStagedRows deletes all that the run has staged, except its plans and what it has fetched.
// It leaves a table that pg_dump has locked to a later run in the schema.
func (r Run) DropStagedRows(ctx context.Context, tx pgx.Tx) error {
	tables, err := pg.QueryValues[string](ctx, tx, `SELECT relname::text FROM pg_class WHERE relnamespace = to_regnamespace($1) AND relkind = 'r' AND relname ~ '^_waybill_\d+_'
		AND NOT EXISTS (SELECT FROM waybill.runs WHERE finished_at IS NULL AND id <> $2 AND starts_with(relname, '_waybill_' || id || '_'))
		AND oid NOT IN (`+dumpLocksSQL+`)`, pg.Ident(r.Job.Schema), r.ID)
	if err != nil {
		return err
	}
	var statements strings.Builder
	for _, name := range tables {
		statements.WriteString("DROP TABLE IF EXISTS " + pg.Ident(r.Job.Schema, name) + ";")
	}
	err = pg.Exec(ctx, tx, statements.String()+fmt.Sprintf(`DELETE FROM waybill.staged_chunks WHERE run_id = %[1]d;
		DELETE FROM waybill.staged_rejects WHERE run_id = %[1]d`, r.ID))
	if err != nil {
		return err
	}
	return r.deleteUnusedManifests(ctx, tx)
}

// DropStaging deletes all that the run has staged, and the cached manifests of tables that no longer exist.
func (r Run) DropStaging(ctx context.Context, tx pgx.Tx) error {
	err := pg.Exec(ctx, tx, fmt.Sprintf(`DELETE FROM waybill.staged_deliveries WHERE run_id = %[1]d;
		DELETE FROM waybill.staged_fetches WHERE run_id = %[1]d;
		DELETE FROM waybill.staged_archives WHERE run_id = %[1]d;
		DELETE FROM waybill.staged_refusals WHERE run_id = %[1]d;
		DELETE FROM waybill.cached_manifests WHERE (schema_name, table_name) IN (WITH dropped AS MATERIALIZED (SELECT schema_name, table_name FROM waybill.tables t
			WHERE NOT EXISTS (SELECT FROM pg_tables WHERE (schemaname, tablename) = (t.schema_name::name, t.table_name::name)) FOR UPDATE SKIP LOCKED) TABLE dropped)`, r.ID))
	if err == nil {
		err = r.releaseDroppedSchemas(ctx, tx)
	}
	if err != nil {
		return err
	}
	if err := r.DropStagedRows(ctx, tx); err != nil {
		return err
	}
	return deleteUnusedBlobs(ctx, tx, fmt.Sprint("run_id = ", r.ID))
}
