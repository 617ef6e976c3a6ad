package store

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/waybill-etl/waybill/pipeline"
)

// BuildLoadedJob returns a job without inputs that inspects or amends the tables of a schema. It has the parameters
// and the output directory of the last published run, and that run's definition unless spec is set.
func (s *Store) BuildLoadedJob(ctx context.Context, schema, pipelineName string, spec *pipeline.Spec) (job Job, found bool, err error) {
	lastJob, found, err := s.GetLastPublishedJob(ctx, schema, pipelineName)
	if !found || len(lastJob.Spec.Tables) == 0 {
		return Job{}, false, err
	}
	job = Job{Spec: *cmp.Or(spec, &lastJob.Spec), Schema: schema, Out: lastJob.Out}
	maps.DeleteFunc(lastJob.Values, func(name, _ string) bool {
		return !slices.ContainsFunc(job.Spec.Params, func(p pipeline.Param) bool { return p.Name == name })
	})
	job.Values, err = job.Spec.Values(lastJob.Values)
	return job, true, err
}

// readsOwnInputs selects the runs other than reviews, replays and uploads.
const readsOwnInputs = "NOT definition ?| '{review, replay, upload_id}'"

// GetLastInputJob returns the job of a pipeline's latest published run that read its own inputs.
func (s *Store) GetLastInputJob(ctx context.Context, scope Scope) (job Job, found bool, err error) {
	err = s.Pool.QueryRow(ctx, `SELECT definition FROM waybill.runs WHERE schema_name = $1 AND pipeline = $2 AND published
		AND `+readsOwnInputs+` ORDER BY id DESC LIMIT 1`, scope.Schema, scope.Pipeline).Scan(&job)
	if errors.Is(err, pgx.ErrNoRows) {
		return job, false, nil
	}
	return job, err == nil, err
}
