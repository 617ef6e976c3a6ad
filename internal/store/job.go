// Package store keeps jobs, runs and their checkpoints in the waybill schema.
package store

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/waybill-etl/waybill/internal/delivery"
	"github.com/waybill-etl/waybill/internal/fault"
	"github.com/waybill-etl/waybill/pipeline"
)

// Store is the waybill schema of one database.
type Store struct {
	Pool *pgxpool.Pool
}

// DefaultOutputDirectory contains the default Job.Out of each schema. It is never searched for input.
const DefaultOutputDirectory = "waybill-out"

// Job is a definition with its arguments. Its paths are absolute, or are URLs without credentials.
type Job struct {
	Name   string          `json:"name"`
	Spec   pipeline.Spec   `json:"spec"`
	Values pipeline.Values `json:"values,omitempty"`
	// File is the YAML file that Spec came from, if any.
	File   string   `json:"file,omitempty"`
	Paths  []string `json:"paths,omitempty"`
	Schema string   `json:"schema"`
	Out    string   `json:"out"`
	// Archive has, for each origin, the directory to which its committed files are moved.
	Archive []string `json:"archive,omitempty"`
	// Sources holds a pg.Fingerprint for each source variable that was set where the job was made.
	Sources map[string]string `json:"sources,omitempty"`
	// Schedule describes when the job runs, or is empty if it has no schedule.
	Schedule string `json:"schedule,omitempty"`

	DryRun bool `json:"dry_run,omitempty"`
	Full   bool `json:"full,omitempty"`
	Force  bool `json:"force,omitempty"`

	Reading Reading `json:"reading"`
	// Replay, if set, is loaded in place of Paths.
	Replay *Replay `json:"replay,omitempty"`
	// Review, if set, is carried out in place of loading Paths.
	Review *Review `json:"review,omitempty"`
	// UploadID, if set, identifies the upload whose location is the only one of Paths.
	UploadID int64 `json:"upload_id,omitempty"`
}

// Review is a person's decision about some deliveries or fixes, by their IDs.
type Review struct {
	Accept []int64 `json:"accept,omitempty"`
	Revert []int64 `json:"revert,omitempty"`
	// Fixes replace the live fixes of their rejects.
	Fixes  []Fix  `json:"fixes,omitempty"`
	Actor  string `json:"actor"`
	Reason string `json:"reason,omitempty"`
}

// BuildAction returns what the job asks of a run that started at the given time.
func (j *Job) BuildAction(started time.Time) delivery.Action {
	action := delivery.Action{Full: j.Full}
	if review := j.Review; review != nil {
		action.Accept, action.Revert = review.Accept, review.Revert
		action.Decision = delivery.Decision{Actor: review.Actor, Reason: review.Reason, Time: started}
	}
	return action
}

// Reading holds the flags that control how files are parsed.
type Reading = delivery.Flags

// Replay is a file of fixed rejects.
type Replay struct {
	File  string `json:"file"`
	Fixes []Fix  `json:"fixes"`
}

// Fix is one line of a Replay: new text for the cells of a reject that failed.
type Fix struct {
	Reject int64 `json:"reject"`
	Line   int64 `json:"line"`
	Cells  Cells `json:"cells"`
}

// Cells holds cells by column name.
type Cells map[string]Cell

// Cell is a source.Cell in the form in which it is stored.
type Cell struct {
	Text  string `json:"text"`
	Typed bool   `json:"typed,omitempty"`
}

// SaveJob stores a job, replacing any job with the same name.
func (s *Store) SaveJob(ctx context.Context, job Job) error {
	_, err := s.Pool.Exec(ctx, `INSERT INTO waybill.jobs (name, definition) VALUES ($1, $2)
		ON CONFLICT (name) DO UPDATE SET definition = excluded.definition, saved_at = now()`, job.Name, job)
	return err
}

// GetJob returns the job with the given name.
func (s *Store) GetJob(ctx context.Context, name string) (Job, error) {
	var job Job
	err := s.Pool.QueryRow(ctx, "SELECT definition FROM waybill.jobs WHERE name = $1", name).Scan(&job)
	switch {
	case errors.Is(err, pgx.ErrNoRows):
		return job, fault.NonRetryable("there is no job named %q in this worker's database; check that the worker and the command use the same WAYBILL_DATABASE_URL", name)
	case err == nil && job.Spec.Version > pipeline.Version:
		return job, fault.NonRetryable("the job %q was stored by a newer Waybill; upgrade this one", name)
	}
	return job, err
}

// ListScheduledJobs returns the jobs that have a schedule, ordered by name.
func (s *Store) ListScheduledJobs(ctx context.Context) ([]Job, error) {
	rows, _ := s.Pool.Query(ctx, "SELECT definition FROM waybill.jobs WHERE definition ? 'schedule' ORDER BY name")
	return pgx.CollectRows(rows, pgx.RowTo[Job])
}

// DeleteJob deletes a job. Its runs keep their own copies.
func (s *Store) DeleteJob(ctx context.Context, name string) error {
	_, err := s.Pool.Exec(ctx, "DELETE FROM waybill.jobs WHERE name = $1", name)
	return err
}

// GetLastPublishedJob returns the job of the latest run that published to schema, preferring runs of pipelineName.
func (s *Store) GetLastPublishedJob(ctx context.Context, schema, pipelineName string) (job Job, found bool, err error) {
	err = s.Pool.QueryRow(ctx, `SELECT definition FROM waybill.runs WHERE id = coalesce(
		(SELECT max(id) FROM waybill.runs WHERE schema_name = $1 AND published AND pipeline = $2),
		(SELECT max(id) FROM waybill.runs WHERE schema_name = $1 AND published))`, schema, pipelineName).Scan(&job)
	if errors.Is(err, pgx.ErrNoRows) {
		return job, false, nil
	}
	return job, err == nil, err
}
