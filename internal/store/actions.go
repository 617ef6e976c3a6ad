package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/waybill-etl/waybill/internal/ledger"
	"github.com/waybill-etl/waybill/internal/pg"
)

// Action is something that a person did through the console. RunName is empty if it started no run.
type Action struct {
	Actor, Description, RunName string
	TakenAt                     time.Time
}

// RecordAction stores an action, with the present time.
func RecordAction(ctx context.Context, tx pgx.Tx, scope Scope, action Action) error {
	_, err := tx.Exec(ctx, "INSERT INTO waybill.actions (pipeline, schema_name, actor, description, run_name) VALUES ($1, $2, $3, $4, $5)",
		scope.Pipeline, scope.Schema, action.Actor, pg.SanitizeText(action.Description), action.RunName)
	return err
}

// ListActions returns a pipeline's latest actions, newest first. Unless runName is empty, only that of this run.
func ListActions(ctx context.Context, tx pgx.Tx, scope Scope, runName string, limit int) ([]Action, error) {
	return queryRows[Action](ctx, tx, `SELECT actor, description, run_name, taken_at FROM waybill.actions
		WHERE pipeline = $1 AND schema_name = $2 AND $3 IN ('', run_name) ORDER BY id DESC LIMIT $4`, scope.Pipeline, scope.Schema, runName, limit)
}

// RunRow is a run with the sums of its ledger, for a list.
type RunRow struct {
	ID                      int64
	Name                    string
	Status                  ledger.Status
	Error                   string
	StartedAt               time.Time
	FinishedAt              *time.Time
	Read, Changed, Rejected int64
	// Description says why it ran. Actor is empty unless it was started through the console or is a review.
	Actor, Description string
}

// RunQuery selects a pipeline's runs other than dry ones, from below BeforeID unless that is 0.
type RunQuery struct {
	Scope
	BeforeID int64
	// ReadsOwnInputs leaves out reviews, replays and uploads.
	ReadsOwnInputs bool
	Limit          int
}

// ListRunRows returns the newest runs that match query, newest first.
func ListRunRows(ctx context.Context, tx pgx.Tx, query RunQuery) ([]RunRow, error) {
	return queryRows[RunRow](ctx, tx, `SELECT id, name, status, coalesce(error, '') AS error, started_at, finished_at, totals.*,
			coalesce(actor, definition->'review'->>'actor', '') AS actor,
			coalesce(description, CASE WHEN definition ? 'schedule' THEN 'on the schedule ' || (definition->>'name') ELSE 'from the command line' END) AS description
		FROM (SELECT * FROM waybill.runs WHERE pipeline = $1 AND schema_name = $2 AND ($3::bigint = 0 OR id < $3) AND NOT definition ? 'dry_run'
			AND (NOT $5 OR `+readsOwnInputs+`) ORDER BY id DESC LIMIT $4) r
		LEFT JOIN LATERAL (SELECT actor, description FROM waybill.actions WHERE run_name = r.name LIMIT 1) action ON true,
		LATERAL (SELECT coalesce(sum(read), 0)::bigint AS read, coalesce(sum(inserted + updated + removed + restored), 0)::bigint AS changed,
			coalesce(sum(rejected), 0)::bigint AS rejected FROM waybill.ledger WHERE run_id = r.id) totals ORDER BY id DESC`,
		query.Pipeline, query.Schema, query.BeforeID, query.Limit, query.ReadsOwnInputs)
}
