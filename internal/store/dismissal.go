package store

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/waybill-etl/waybill/internal/pg"
)

// Dismissal lists the IDs of the open rejects that were closed, and of the live fixes that were ended.
type Dismissal struct {
	Rejects []int64 `json:"dismissed_rejects"`
	Fixes   []int64 `json:"dismissed_fixes"`
}

// DismissRejects closes the open rejects and ends the live fixes that have the given IDs, all or none. A fix ends together
// with those of its sender's identical records. The rows that it gave stay, and its record is a reject if it comes again.
func (s *Store) DismissRejects(ctx context.Context, schema string, ids []int64) (dismissal Dismissal, err error) {
	err = pgx.BeginFunc(ctx, s.Pool, func(tx pgx.Tx) error {
		if err := lockIdleSchema(ctx, tx, schema); err != nil {
			return err
		}
		dismissal.Rejects, err = pg.QueryValues[int64](ctx, tx, `WITH closed AS (UPDATE waybill.rejects SET closed_at = now(), closed_as = $3
			WHERE schema_name = $1 AND id = ANY ($2) AND closed_at IS NULL RETURNING id) SELECT id FROM closed ORDER BY id`, schema, ids, ClosedAsDismissed)
		if err != nil {
			return err
		}
		// The cached manifests have the fixed records as valid rows.
		dismissal.Fixes, err = pg.QueryValues[int64](ctx, tx, `WITH ended AS (
				UPDATE waybill.rejects r SET fix = NULL, fix_key = NULL, closed_at = now(), closed_as = $3, closed_by = NULL
				WHERE schema_name = $1 AND `+isLiveFix+` AND EXISTS (SELECT FROM waybill.rejects given WHERE given.id = ANY ($2)
					AND (given.schema_name, given.table_name, given.hash) = (r.schema_name, r.table_name, r.hash) AND given.sender IS NOT DISTINCT FROM r.sender
					AND given.fix IS NOT NULL AND given.fix_ended_by IS NULL) RETURNING id, table_name
			), cached AS (
				DELETE FROM waybill.cached_manifests WHERE schema_name = $1 AND table_name IN (SELECT table_name FROM ended)
			)
			SELECT id FROM ended ORDER BY id`, schema, ids, ClosedAsFixDismissed)
		for _, id := range ids {
			if err == nil && !slices.Contains(dismissal.Rejects, id) && !slices.Contains(dismissal.Fixes, id) {
				return fmt.Errorf("%d is neither an open reject nor a live fix of %s, so nothing was dismissed", id, schema)
			}
		}
		return err
	})
	return dismissal, err
}

// lockIdleSchema keeps runs of a schema from beginning until tx ends. It fails if one is unfinished.
func lockIdleSchema(ctx context.Context, tx pgx.Tx, schema string) error {
	if _, err := tx.Exec(ctx, lockRunsSQL, schema); err != nil {
		return err
	}
	names, err := pg.QueryValues[string](ctx, tx, "SELECT name FROM waybill.runs WHERE schema_name = $1 AND finished_at IS NULL ORDER BY id", schema)
	if len(names) > 0 {
		return fmt.Errorf("run %s owns the schema %s; try again once it has finished", names[0], schema)
	}
	return err
}
