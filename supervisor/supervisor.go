// Package supervisor keeps the runs in PostgreSQL consistent with their workflows in Temporal.
// A workflow that is terminated, or lost with its server, cannot release its schema by itself.
package supervisor

import (
	"context"
	"errors"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/client"

	"github.com/waybill-etl/waybill/internal/ledger"
	"github.com/waybill-etl/waybill/internal/lifecycle"
	"github.com/waybill-etl/waybill/internal/store"
)

// abandonTimeout is the heartbeat age at which a run that is unknown to this Temporal server is finalized.
const abandonTimeout = 30 * time.Second

// Supervisor finalizes the unfinished runs whose workflows are no longer open.
type Supervisor struct {
	Store    *store.Store
	Temporal client.Client
}

// OpenRun is an unfinished run whose workflow is open on this Temporal server.
type OpenRun struct {
	store.Run
	TaskQueue string
}

// workflowState is the state of an unfinished run's workflow.
type workflowState struct {
	open bool
	// taskQueue is empty unless the workflow is open on this server. Another server may share the database.
	taskQueue string
}

// SyncUnfinishedRuns finalizes the runs whose workflows have closed, and returns those that are open on this server.
func (s Supervisor) SyncUnfinishedRuns(ctx context.Context) ([]OpenRun, error) {
	runs, err := s.Store.ListUnfinishedRuns(ctx)
	var openRuns []OpenRun
	for _, run := range runs {
		state, syncErr := s.syncRun(ctx, run)
		if err = errors.Join(err, syncErr); state.taskQueue != "" {
			openRuns = append(openRuns, OpenRun{Run: run, TaskQueue: state.taskQueue})
		}
	}
	return openRuns, err
}

// FindSchemaOwner returns the oldest run that still blocks the execution's run, or the zero Run
// if there is none. It finalizes the blocking runs whose workflows have closed.
func (s Supervisor) FindSchemaOwner(ctx context.Context, execution string) (store.Run, error) {
	blockingRuns, err := s.Store.ListBlockingRuns(ctx, execution)
	for _, run := range blockingRuns {
		if state, err := s.syncRun(ctx, run); state.open || err != nil {
			return run, err
		}
	}
	return store.Run{}, err
}

// TerminateRun closes the run's workflow without a worker, and finalizes the run as cancelled.
func (s Supervisor) TerminateRun(ctx context.Context, run store.Run, reason string) error {
	if err := s.Temporal.TerminateWorkflow(ctx, run.Name, run.Execution, reason); err != nil {
		return err
	}
	_, err := lifecycle.FinalizeRun(ctx, s.Store, run, lifecycle.RunOutcome{Status: ledger.Cancelled, Error: reason})
	return err
}

// syncRun records a heartbeat if the run's workflow is open, and finalizes the run if it is closed.
func (s Supervisor) syncRun(ctx context.Context, run store.Run) (workflowState, error) {
	description, err := s.Temporal.DescribeWorkflowExecution(ctx, run.Name, run.Execution)
	var outcome lifecycle.RunOutcome
	switch status := description.GetWorkflowExecutionInfo().GetStatus(); {
	case IsNotFound(err) && run.HeartbeatAge < abandonTimeout:
		return workflowState{open: true}, nil
	case IsNotFound(err):
		outcome = newFailedOutcome("it was interrupted, and no worker resumed it")
	case err != nil:
		return workflowState{}, err
	case status == enums.WORKFLOW_EXECUTION_STATUS_RUNNING, status == enums.WORKFLOW_EXECUTION_STATUS_PAUSED:
		return workflowState{open: true, taskQueue: description.GetExecutionConfig().GetTaskQueue().GetName()}, s.Store.RecordHeartbeat(ctx, run.Execution)
	case status == enums.WORKFLOW_EXECUTION_STATUS_TERMINATED:
		if outcome, err = GetTerminationOutcome(ctx, s.Temporal, run.Name, run.Execution); err != nil {
			return workflowState{}, err
		}
	case status == enums.WORKFLOW_EXECUTION_STATUS_CANCELED:
		outcome = lifecycle.RunOutcome{Status: ledger.Cancelled}
	default:
		outcome = newFailedOutcome("its workflow closed without recording an outcome")
	}
	_, err = lifecycle.FinalizeRun(ctx, s.Store, run, outcome)
	return workflowState{}, err
}
