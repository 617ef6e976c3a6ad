package runclient

import (
	"context"
	"errors"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/temporal"

	"github.com/waybill-etl/waybill/internal/ledger"
	"github.com/waybill-etl/waybill/internal/lifecycle"
	"github.com/waybill-etl/waybill/internal/store"
	"github.com/waybill-etl/waybill/supervisor"
)

const (
	pollInterval     = 200 * time.Millisecond
	workerCheckDelay = 3 * time.Second
)

// FollowRun waits until the run has finished and returns its summary; a failed run is not an error.
// It calls onEvent on the calling goroutine, and tolerates restarts of Temporal and PostgreSQL.
// If ctx ends first, it returns the context's cause and the run continues.
func (c *Client) FollowRun(ctx context.Context, handle Handle, onEvent func(Event)) (ledger.Run, error) {
	outcomes := make(chan lifecycle.RunOutcome, 1)
	go c.awaitOutcome(ctx, handle, outcomes)
	polls, workerCheck := time.Tick(pollInterval), time.After(workerCheckDelay)
	var lastBlocked BlockedEvent
	retries := retryWatcher{Client: c, handle: handle, isReported: map[string]bool{}, describedAt: time.Now()}
	for {
		select {
		case outcome := <-outcomes:
			return c.finalizeRun(context.WithoutCancel(ctx), handle, outcome)
		case <-ctx.Done():
			return ledger.Run{}, context.Cause(ctx)
		case <-workerCheck:
			if c.LacksWorker(ctx) {
				onEvent(NoWorkerEvent{})
			}
		case <-polls:
			for _, event := range retries.poll(ctx) {
				onEvent(event)
			}
			switch event := c.pollRun(ctx, handle).(type) {
			case ProgressEvent:
				onEvent(event)
			case BlockedEvent:
				if event != lastBlocked {
					lastBlocked = event
					onEvent(event)
				}
			}
		}
	}
}

// WaitForRun is FollowRun without events.
func (c *Client) WaitForRun(ctx context.Context, handle Handle) (ledger.Run, error) {
	return c.FollowRun(ctx, handle, func(Event) {})
}

// LacksWorker reports whether Temporal confirms that no worker polls the task queue.
func (c *Client) LacksWorker(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	queue, err := c.Temporal.DescribeTaskQueue(ctx, c.TaskQueue, enums.TASK_QUEUE_TYPE_WORKFLOW)
	return err == nil && len(queue.GetPollers()) == 0
}

// awaitOutcome sends the workflow's outcome once it has closed. It retries transport errors until ctx ends.
func (c *Client) awaitOutcome(ctx context.Context, handle Handle, outcomes chan<- lifecycle.RunOutcome) {
	for {
		err := c.Temporal.GetWorkflow(ctx, handle.Name, handle.Execution).Get(ctx, nil)
		outcome := supervisor.ClassifyOutcome(err)
		if temporal.IsTerminatedError(err) {
			outcome, err = supervisor.GetTerminationOutcome(ctx, c.Temporal, handle.Name, handle.Execution)
		}
		if _, failed := errors.AsType[*temporal.WorkflowExecutionError](err); err == nil || failed || supervisor.IsNotFound(err) {
			outcomes <- outcome
			return
		}
		select {
		case <-time.After(time.Second):
		case <-ctx.Done():
			return
		}
	}
}

// pollRun returns nil if there is nothing to report. It ignores database errors, since the run may outlast an outage.
func (c *Client) pollRun(ctx context.Context, handle Handle) Event {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	if tables, _ := c.Store.GetProgress(ctx, handle.Execution); len(tables) > 0 {
		return ProgressEvent{Tables: tables}
	}
	if blockingRuns, _ := c.Store.ListBlockingRuns(ctx, handle.Execution); len(blockingRuns) > 0 {
		return BlockedEvent{BlockingRun: blockingRuns[0].Name, Schema: handle.Schema}
	}
	return nil
}

// finalizeRun returns the run's summary, after finalizing the run if its workflow has not done so.
func (c *Client) finalizeRun(ctx context.Context, handle Handle, outcome lifecycle.RunOutcome) (ledger.Run, error) {
	run, err := c.getRunWithRetries(ctx, handle.Execution)
	switch {
	case errors.Is(err, store.ErrRunNotFound):
		return ledger.Run{ID: handle.Name, Pipeline: handle.Pipeline, Schema: handle.Schema, Status: outcome.Status, Error: outcome.Error,
			Outputs: []string{}, Held: []ledger.Held{}, Tables: map[string]ledger.Counts{}}, nil
	case err != nil:
		return ledger.Run{}, err
	case !run.Released:
		if _, err := lifecycle.FinalizeRun(ctx, c.Store, run, outcome); err != nil {
			return ledger.Run{}, err
		}
	}
	return c.Store.GetRunSummary(ctx, handle.Execution)
}

// getRunWithRetries retries for 5 s, since PostgreSQL may restart just as the workflow closes.
func (c *Client) getRunWithRetries(ctx context.Context, execution string) (store.Run, error) {
	const maxRetries, retryDelay = 20, 250 * time.Millisecond
	for retryCount := 0; ; retryCount++ {
		run, err := c.Store.GetRun(ctx, execution)
		if err == nil || errors.Is(err, store.ErrRunNotFound) || retryCount == maxRetries || ctx.Err() != nil {
			return run, err
		}
		time.Sleep(retryDelay)
	}
}
