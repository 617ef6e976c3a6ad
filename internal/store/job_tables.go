package store

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// PipelineTables is the name of a pipeline, with those of its tables.
type PipelineTables struct {
	Pipeline string
	Tables   []string
}

// ListActivePipelines returns the pipelines that have a schedule, or have been started in the last 90 days.
func (s *Store) ListActivePipelines(ctx context.Context) ([]PipelineTables, error) {
	rows, _ := s.Pool.Query(ctx, `SELECT definition->'spec'->>'name', array_remove(array_agg(DISTINCT t->>'name'), NULL)
		FROM waybill.jobs LEFT JOIN jsonb_path_query(definition, '$.spec.tables[*]') t ON true
		WHERE saved_at > now() - interval '90 days' OR definition ? 'schedule' GROUP BY 1`)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[PipelineTables])
}
