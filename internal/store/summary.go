package store

import (
	"cmp"
	"context"
	"maps"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/waybill-etl/waybill/internal/dag"
	"github.com/waybill-etl/waybill/internal/ledger"
)

// RunFilter selects runs. A zero field matches every run.
type RunFilter struct {
	Name, Execution, Job string
	Limit                int
}

// ListRunSummaries returns the summaries of the runs that match filter, newest first.
func (s *Store) ListRunSummaries(ctx context.Context, filter RunFilter) (runs []ledger.Run, err error) {
	err = pgx.BeginFunc(ctx, s.Pool, func(tx pgx.Tx) error {
		runs, err = listRunSummaries(ctx, tx, filter)
		return err
	})
	return runs, err
}

// GetRunSummary returns the summary of a workflow execution's run, or ErrRunNotFound.
func (s *Store) GetRunSummary(ctx context.Context, execution string) (ledger.Run, error) {
	return getFirstSummary(s.ListRunSummaries(ctx, RunFilter{Execution: execution}))
}

// GetRunSummary returns the summary of the step's run, read in the step's transaction.
func (s *Step) GetRunSummary(ctx context.Context) (ledger.Run, error) {
	return getFirstSummary(listRunSummaries(ctx, s.Tx, RunFilter{Execution: s.Run.Execution}))
}

func getFirstSummary(runs []ledger.Run, err error) (ledger.Run, error) {
	if len(runs) == 0 {
		return ledger.Run{}, cmp.Or(err, error(ErrRunNotFound))
	}
	return runs[0], err
}

func listRunSummaries(ctx context.Context, tx pgx.Tx, filter RunFilter) ([]ledger.Run, error) {
	type runRow struct {
		ID         int64
		Name       string
		Job        Job
		Status     ledger.Status
		Published  bool
		Error      pgtype.Text
		Failure    StepSummary
		StartedAt  time.Time
		FinishedAt pgtype.Timestamptz
	}
	rows, _ := tx.Query(ctx, `
		SELECT id, name, definition - 'replay' AS job, status, published, error, coalesce(failure, '{}') AS failure, started_at, finished_at
		FROM waybill.runs
		WHERE ($1 = '' OR name = $1) AND ($2 = '' OR execution = $2) AND ($3 = '' OR definition->>'name' = $3)
		ORDER BY id DESC LIMIT nullif($4, 0)`, filter.Name, filter.Execution, filter.Job, filter.Limit)
	runRows, err := pgx.CollectRows(rows, pgx.RowToStructByName[runRow])
	if err != nil {
		return nil, err
	}
	runs := make([]ledger.Run, len(runRows))
	for i, row := range runRows {
		run := &runs[i]
		*run = ledger.Run{
			ID: row.Name, Pipeline: row.Job.Spec.Name, Schema: row.Job.Schema, Job: row.Job.Name, DryRun: row.Job.DryRun,
			Status: row.Status, Published: row.Published, Error: row.Error.String, Started: row.StartedAt, Finished: row.FinishedAt.Time,
			Outputs: []string{}, Held: []ledger.Held{}, Tables: map[string]ledger.Counts{},
		}
		if err := addSteps(ctx, tx, row.ID, row.Job, run); err != nil {
			return nil, err
		}
		row.Failure.addTo(run)
		for _, table := range row.Job.Spec.Tables {
			if _, ok := run.Tables[table.Name]; ok {
				run.Order = append(run.Order, table.Name)
			}
		}
	}
	return runs, nil
}

// addSteps adds the times and summaries of the steps of the run's last round.
func addSteps(ctx context.Context, tx pgx.Tx, runID int64, job Job, run *ledger.Run) error {
	type stepRow struct {
		Name                  string
		StartedAt, FinishedAt time.Time
		Summaries             []StepSummary
	}
	rows, _ := tx.Query(ctx, `
		SELECT name, min(started_at) AS started_at, max(finished_at) AS finished_at, jsonb_agg(account ORDER BY chunk) AS summaries
		FROM waybill.steps WHERE run_id = $1 AND round = (SELECT max(round) FROM waybill.steps WHERE run_id = $1) GROUP BY name`, runID)
	steps, err := pgx.CollectRows(rows, pgx.RowToStructByName[stepRow])
	if err != nil {
		return err
	}
	stepsByName := map[string]stepRow{}
	for _, step := range steps {
		stepsByName[step.Name] = step
	}
	for _, node := range job.Graph().Nodes() {
		step := stepsByName[node.Name()]
		run.Steps = append(run.Steps, ledger.Step{Name: node.Name(), Needs: node.Needs, Started: step.StartedAt, Finished: step.FinishedAt})
		for _, summary := range step.Summaries {
			summary.addTo(run)
		}
	}
	return nil
}

// Graph returns the DAG of the steps that a run of the job executes.
func (j *Job) Graph() dag.Graph {
	graph := dag.Of(&j.Spec)
	if j.DryRun {
		graph.Derive = nil
	} else if len(j.Archive) > 0 {
		graph.AddArchive()
	}
	return graph
}

func (s StepSummary) addTo(run *ledger.Run) {
	maps.Copy(run.Tables, s.Tables)
	run.Held = append(run.Held, s.Held...)
	run.Pending = append(run.Pending, s.Pending...)
	run.Deliveries = append(run.Deliveries, s.Deliveries...)
	run.DeliveriesOmitted += s.DeliveriesOmitted
	run.Notes = append(run.Notes, s.Notes...)
	run.Rejects = append(run.Rejects, s.Rejects...)
	run.Orphans = append(run.Orphans, s.Orphans...)
	run.Samples = append(run.Samples, s.Samples...)
	run.Findings = append(run.Findings, s.Findings...)
	run.Outputs = append(run.Outputs, s.Outputs...)
	run.OriginFailures = append(run.OriginFailures, s.OriginFailures...)
	run.ArchivedFiles += s.ArchivedFiles
}

// RecordFailureReport adds the path of a report that was written after the run stopped to its outputs.
func (s *Store) RecordFailureReport(ctx context.Context, run Run, path string) error {
	_, err := s.Pool.Exec(ctx, `UPDATE waybill.runs SET failure = coalesce(failure, '{}') || $2 WHERE id = $1`,
		run.ID, StepSummary{Outputs: []string{path}})
	return err
}

// GetProgress returns the chunk and row counts of each table that the execution's run is loading, after its downloads.
func (s *Store) GetProgress(ctx context.Context, execution string) ([]ledger.Progress, error) {
	rows, _ := s.Pool.Query(ctx, `SELECT table_name AS "table", count(*) AS chunks, count(rows) AS chunks_done, coalesce(sum(rows), 0) AS rows,
			0::bigint AS bytes, 0::bigint AS bytes_done
		FROM waybill.staged_chunks WHERE run_id = (SELECT id FROM waybill.runs WHERE execution = $1)
		GROUP BY 1
		UNION ALL SELECT '(download)', count(*), count(result), 0, sum(total_bytes)::bigint,
			sum(CASE WHEN result IS NULL THEN least(done_bytes, total_bytes) ELSE total_bytes END)::bigint
		FROM waybill.staged_fetches WHERE run_id = (SELECT id FROM waybill.runs WHERE execution = $1) AND total_bytes > 0 HAVING count(*) > 0
		ORDER BY bytes DESC, 1`, execution)
	return pgx.CollectRows(rows, pgx.RowToStructByName[ledger.Progress])
}
