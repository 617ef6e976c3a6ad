package store

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/waybill-etl/waybill/internal/pg"
	"github.com/waybill-etl/waybill/pipeline"
)

// ListPublishedSpecs returns the definition that each pipeline last published to the run's schema, the latest first.
// It returns none if no other pipeline than the run's has published there.
func (s *Step) ListPublishedSpecs(ctx context.Context) ([]pipeline.Spec, error) {
	return pg.QueryValues[pipeline.Spec](ctx, s.Tx, `WITH latest AS (SELECT pipeline, max(id) AS id FROM waybill.runs WHERE schema_name = $1 AND published GROUP BY pipeline)
		SELECT definition->'spec' FROM waybill.runs WHERE id IN (SELECT id FROM latest) AND EXISTS (SELECT FROM latest WHERE pipeline <> $2) ORDER BY id DESC`,
		s.Run.Job.Schema, s.Run.Job.Spec.Name)
}

// releaseDroppedSchemas closes the rejects, and releases the retained bytes, of the tables that were dropped with their
// schema. Their log of deliveries stays until their next run, so that a schema which is restored loads no file twice.
func (r Run) releaseDroppedSchemas(ctx context.Context, tx pgx.Tx) error {
	// A schema that was renamed has kept its OID. One of the same name is a new one only once a run has published to it,
	// since a restore changes the OID too.
	releasedCount, err := pg.ExecRowCount(ctx, tx, `WITH dropped AS (
			SELECT schema_name, table_name, n.oid IS NULL AS is_absent FROM waybill.tables t LEFT JOIN pg_namespace n ON nspname = schema_name
			WHERE NOT EXISTS (SELECT FROM pg_class WHERE relnamespace = n.oid AND relname = t.table_name::name)
				AND NOT EXISTS (SELECT FROM pg_namespace WHERE oid = (t.state->>'schema_oid')::oid)
				AND (n.oid IS NULL OR EXISTS (SELECT FROM waybill.tables other WHERE other.schema_name = t.schema_name AND (other.state->>'schema_oid')::oid = n.oid))
				AND NOT EXISTS (SELECT FROM waybill.runs WHERE schema_name = t.schema_name AND finished_at IS NULL AND id <> $1)
			FOR UPDATE OF t SKIP LOCKED
		), logs AS (SELECT schema_name, table_name FROM dropped UNION SELECT schema_name, $2::text FROM dropped WHERE is_absent
		), rejects AS (UPDATE waybill.rejects SET closed_at = now(), closed_as = $3, fix = NULL WHERE (schema_name, table_name) IN (TABLE logs) AND closed_at IS NULL)
		UPDATE waybill.files SET blob_id = NULL WHERE (schema_name, table_name) IN (TABLE logs) AND blob_id IS NOT NULL`, r.ID, NoTable, ClosedAsSchemaDropped)
	if releasedCount == 0 {
		return err
	}
	return deleteUnusedBlobs(ctx, tx, "run_id NOT IN (SELECT id FROM waybill.runs WHERE finished_at IS NULL)")
}
