package starter

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/waybill-etl/waybill/internal/console"
	"github.com/waybill-etl/waybill/internal/ledger"
	"github.com/waybill-etl/waybill/internal/store"
	"github.com/waybill-etl/waybill/starter/runclient"
	"github.com/waybill-etl/waybill/workers"
	"github.com/waybill-etl/waybill/workflows"
)

// runner executes jobs for a command and renders the run client's events.
// If this process owns the embedded server, it also hosts the worker.
type runner struct {
	*app
	temporal *temporalClient
	runs     *runclient.Client
}

// newRunner connects to Temporal. If this process hosts the embedded server, its worker polls ownTaskQueue.
func (a *app) newRunner(ctx context.Context, ownTaskQueue string) (*runner, error) {
	r := &runner{app: a}
	return r, r.openClient(ctx, ownTaskQueue)
}

func (a *app) newRunClient(temporal *temporalClient) *runclient.Client {
	return &runclient.Client{Store: a.store, Temporal: temporal.Client, TaskQueue: workflows.TaskQueue}
}

func (r *runner) openClient(ctx context.Context, ownTaskQueue string) error {
	temporal, err := r.openTemporal(ctx, attachToUp)
	if err != nil {
		return err
	}
	if r.temporal, r.runs = temporal, r.newRunClient(temporal); temporal.isInProcess() {
		r.runs.TaskQueue = ownTaskQueue
		_, err = r.startWorker(ctx, temporal, workers.Config{TaskQueue: ownTaskQueue, Slots: workers.GetDefaultSlots()})
	}
	return err
}

var errServerStopped = errors.New("the process that hosts the embedded Temporal server has stopped")

// runJob starts a run and follows it until it has finished. If ctx ends first, it cancels the run.
func (r *runner) runJob(ctx context.Context, job store.Job) (ledger.Run, error) {
	if r.runs.TaskQueue == workflows.DryRunTaskQueue {
		if err := r.requireUnownedSchema(ctx, job.Schema); err != nil {
			return ledger.Run{}, err
		}
	}
	handle, err := r.runs.StartRun(ctx, job)
	if err != nil {
		return ledger.Run{}, err
	}
	r.temporal.printRunURL(handle)
	run, err := r.followRun(ctx, handle)
	for errors.Is(err, errServerStopped) {
		printNotice("waybill up has stopped, so this command continues the run.")
		if err := r.openClient(ctx, r.runs.TaskQueue); err != nil {
			return ledger.Run{}, err
		}
		run, err = r.followRun(ctx, handle)
	}
	if err != nil && ctx.Err() != nil {
		printNotice("Cancelling run %s.", handle.Name)
		return r.cancelRun(ctx, handle)
	}
	return run, err
}

// requireUnownedSchema fails if an interrupted run owns schema, since a dry run would wait for it indefinitely.
func (r *runner) requireUnownedSchema(ctx context.Context, schema string) error {
	openRuns, err := r.newSupervisor(r.temporal).SyncUnfinishedRuns(ctx)
	for _, run := range openRuns {
		if run.Job.Schema == schema {
			return fmt.Errorf("the interrupted run %s owns the schema %s, and a dry run does not resume it; resume it with 'waybill up' or a run without --dry-run, or stop it with 'waybill cancel %[1]s'", run.Name, schema)
		}
	}
	return err
}

func (r *runner) followRun(ctx context.Context, handle runclient.Handle) (ledger.Run, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	if r.temporal.isEmbedded() && !r.temporal.isInProcess() {
		pid := r.temporal.service.PID
		go func() { cancel(r.watchServerProcess(ctx, pid)) }()
	}
	progress := console.NewProgress(os.Stderr)
	defer progress.Done()
	return r.runs.FollowRun(ctx, handle, func(event runclient.Event) {
		switch event := event.(type) {
		case runclient.ProgressEvent:
			progress.Update(event.Tables)
		case runclient.BlockedEvent:
			printNotice("Waiting for run %s, which owns the schema %s.", event.BlockingRun, event.Schema)
		case runclient.RetryEvent:
			progress.Done() // the bars would overwrite the notice, and the next update draws them again
			printNotice("Retrying %s", event.Cause)
		case runclient.NoWorkerEvent:
			printNoWorkerNotice()
		}
	})
}

func printNoWorkerNotice() {
	printNotice("No worker has picked up the run. It waits for one: start 'waybill worker' with the same Temporal and database settings.")
}

// watchServerProcess returns errServerStopped once process pid no longer hosts the embedded server, or the error of ctx.
func (a *app) watchServerProcess(ctx context.Context, pid int) error {
	for sleep(ctx, 200*time.Millisecond) == nil {
		if service, announced := a.home.Announced(); !announced || service.PID != pid {
			return errServerStopped
		}
	}
	return ctx.Err()
}

func (r *runner) cancelRun(ctx context.Context, handle runclient.Handle) (ledger.Run, error) {
	run, err := r.runs.CancelRun(ctx, handle)
	if err != nil || !r.temporal.isInProcess() {
		return run, err
	}
	// This process is the only worker, so it waits briefly for the workflow to close.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 3*time.Second)
	defer cancel()
	if closedRun, err := r.runs.WaitForRun(ctx, handle); err == nil {
		return closedRun, nil
	}
	return run, nil
}

// waitForOtherRuns waits for the other runs that this process's worker executes, such as resumed ones.
func (r *runner) waitForOtherRuns(ctx context.Context) {
	if !r.temporal.isInProcess() {
		return
	}
	// The next command resumes any run that cannot be looked up now.
	otherRuns, _ := r.newSupervisor(r.temporal).SyncUnfinishedRuns(ctx)
	for _, other := range otherRuns {
		if other.TaskQueue != r.runs.TaskQueue {
			continue
		}
		printNotice("Waiting for run %s to finish. If you interrupt, the next run or up resumes it.", other.Name)
		if run, _ := r.runs.WaitForRun(ctx, runclient.NewHandle(other.Run)); run.Status == ledger.Succeeded {
			printNotice("Run %s has succeeded.", other.Name)
		} else if ctx.Err() == nil {
			printNotice("Run %s has not succeeded; see: waybill runs %[1]s", other.Name)
		}
	}
}
