package activities

import (
	"context"
	"encoding/json"
	"time"

	"go.temporal.io/sdk/activity"

	"github.com/waybill-etl/waybill/internal/dag"
	"github.com/waybill-etl/waybill/internal/fault"
)

// Plan is the part of a run that its workflow needs.
type Plan struct {
	Pipeline string    `json:"pipeline"`
	Schema   string    `json:"schema"`
	Graph    dag.Graph `json:"graph"`
	// BlockingRun is the name of an older run that still owns the schema.
	BlockingRun string `json:"behind,omitempty"`
}

// Begin creates the run from a snapshot of the job.
func (a *Activities) Begin(ctx context.Context, jobName string) (Plan, error) {
	run, err := a.Store.BeginRun(ctx, jobName, activity.GetInfo(ctx).WorkflowExecution.ID, getExecution(ctx))
	if err != nil {
		return Plan{}, err
	}
	graph := run.Job.Graph()
	if err := checkGraphSize(graph); err != nil {
		return Plan{}, err
	}
	owner, err := a.Supervisor.FindSchemaOwner(ctx, run.Execution)
	return Plan{Pipeline: run.Job.Spec.Name, Schema: run.Job.Schema, Graph: graph, BlockingRun: owner.Name}, err
}

// The largest graph whose first round fits in a workflow's history, and in one payload.
const (
	maxGraphSteps = 7000
	maxGraphBytes = 1900 << 10
)

func checkGraphSize(graph dag.Graph) error {
	encoded, err := json.Marshal(graph)
	if stepCount := len(graph.Nodes()); stepCount > maxGraphSteps || len(encoded) > maxGraphBytes {
		return fault.NonRetryable("the pipeline is too large for one Temporal workflow, with %d steps (the limit is %d) in %d bytes (%d); split it into several pipelines",
			stepCount, maxGraphSteps, len(encoded), maxGraphBytes)
	}
	return err
}

// Wait succeeds once the run owns its schema. It polls by being retried, which
// occupies no worker slot and adds no event to the history.
func (a *Activities) Wait(ctx context.Context) error {
	owner, err := a.Supervisor.FindSchemaOwner(ctx, getExecution(ctx))
	if owner.Name == "" || err != nil {
		return err
	}
	return &redactedError{Message: "run " + owner.Name + " owns the schema " + owner.Job.Schema, IsBenign: true,
		RetryDelay: min(time.Duration(activity.GetInfo(ctx).Attempt)*100*time.Millisecond, 2*time.Second)}
}
