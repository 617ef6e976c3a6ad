package runclient

import (
	"context"
	"errors"
	"fmt"

	"github.com/waybill-etl/waybill/internal/ledger"
	"github.com/waybill-etl/waybill/internal/lifecycle"
	"github.com/waybill-etl/waybill/internal/store"
	"github.com/waybill-etl/waybill/supervisor"
	"github.com/waybill-etl/waybill/workflows"
)

// ErrUnknownRun means that neither PostgreSQL nor Temporal has a run with the given name.
var ErrUnknownRun = errors.New("unknown run")

// AlreadyFinishedError means that the run has finished.
type AlreadyFinishedError struct {
	Name   string
	Status ledger.Status
}

func (e AlreadyFinishedError) Error() string {
	return fmt.Sprintf("run %s has already ended as %s", e.Name, e.Status)
}

// FindUnfinishedRun returns the handle of the run with the given name, or ErrUnknownRun, or an AlreadyFinishedError.
func (c *Client) FindUnfinishedRun(ctx context.Context, name string) (Handle, error) {
	run, err := c.Store.GetRunByName(ctx, name)
	if run.Released {
		return Handle{}, AlreadyFinishedError{Name: name, Status: run.Status}
	}
	if !errors.Is(err, store.ErrRunNotFound) {
		return NewHandle(run), err
	}
	// A run that no worker has begun exists only in Temporal.
	description, err := c.Temporal.DescribeWorkflowExecution(ctx, name, "")
	// A workflow on another task queue is another application's.
	taskQueue := description.GetExecutionConfig().GetTaskQueue().GetName()
	if supervisor.IsNotFound(err) || err == nil && taskQueue != c.TaskQueue && taskQueue != workflows.DryRunTaskQueue {
		return Handle{}, ErrUnknownRun
	}
	info := description.GetWorkflowExecutionInfo()
	return Handle{Name: name, Execution: info.GetExecution().GetRunId(), Pipeline: info.GetType().GetName()}, err
}

// CancelRun cancels the workflow, finalizes the run without waiting for a worker, and returns its summary.
// It completes even if ctx is cancelled. A run that has already finished keeps its status.
func (c *Client) CancelRun(ctx context.Context, handle Handle) (ledger.Run, error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), requestTimeout)
	defer cancel()
	// Temporal may report a closed workflow as not found.
	if err := c.Temporal.CancelWorkflow(ctx, handle.Name, handle.Execution); err != nil && !supervisor.IsNotFound(err) {
		return ledger.Run{}, fmt.Errorf("cannot cancel run %s: %w", handle.Name, err)
	}
	return c.finalizeRun(ctx, handle, lifecycle.RunOutcome{Status: ledger.Cancelled})
}
