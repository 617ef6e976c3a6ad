// Package runclient starts, follows and cancels runs. It prints nothing: progress and notices
// reach the caller as typed events, so that a terminal and a web page can both render them.
package runclient

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/zeebo/xxh3"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/client"

	"github.com/waybill-etl/waybill/internal/store"
	"github.com/waybill-etl/waybill/workflows"
)

// requestTimeout limits the requests that continue after the caller's context is cancelled.
const requestTimeout = 30 * time.Second

// Client is safe for concurrent use.
type Client struct {
	Store    *store.Store
	Temporal client.Client
	// TaskQueue is the queue on which StartRun starts workflows.
	TaskQueue string
}

// Handle identifies a run. It is valid before a worker has recorded the run in PostgreSQL.
type Handle struct {
	// Name is the workflow ID, and Execution is Temporal's run ID.
	Name, Execution  string
	Pipeline, Schema string
}

// NewHandle returns the handle of a recorded run.
func NewHandle(run store.Run) Handle {
	return Handle{Name: run.Name, Execution: run.Execution, Pipeline: run.Job.Spec.Name, Schema: run.Job.Schema}
}

// StartRun stores the job under a name derived from its content, and starts its workflow.
// Equal jobs therefore share one row, and different jobs never overwrite each other.
func (c *Client) StartRun(ctx context.Context, job store.Job) (Handle, error) {
	encodedJob, err := json.Marshal(job)
	if err != nil {
		return Handle{}, err
	}
	job.Name = fmt.Sprintf("%s-%012x", job.Spec.Name, xxh3.Hash(encodedJob)>>16)
	if err := c.Store.SaveJob(ctx, job); err != nil {
		return Handle{}, err
	}
	return c.StartStoredJob(ctx, job, NewRunName(job.Spec.Name))
}

// NewRunName returns a unique name for a run of a pipeline.
func NewRunName(pipelineName string) string {
	return fmt.Sprintf("%s-%s-%s", pipelineName, time.Now().UTC().Format("20060102-150405"), strings.ToLower(rand.Text()[:4]))
}

// StartStoredJob starts the run runName of a job that is stored under its Name. If that run has been started
// before, it returns its handle.
func (c *Client) StartStoredJob(ctx context.Context, job store.Job, runName string) (Handle, error) {
	// Cancelling the request would leave it unknown whether the workflow has started.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), requestTimeout)
	defer cancel()
	workflow, err := c.Temporal.ExecuteWorkflow(ctx, client.StartWorkflowOptions{
		ID:                    runName,
		WorkflowIDReusePolicy: enums.WORKFLOW_ID_REUSE_POLICY_REJECT_DUPLICATE,
		TaskQueue:             c.TaskQueue,
		StaticSummary:         workflows.FormatSummary(job),
		EnableEagerStart:      true,
	}, job.Spec.Name, workflows.Input{Job: job.Name})
	if err != nil {
		return Handle{}, fmt.Errorf("cannot start the run: %w", err)
	}
	return Handle{Name: workflow.GetID(), Execution: workflow.GetRunID(), Pipeline: job.Spec.Name, Schema: job.Schema}, nil
}
