// Package workers builds and runs a Temporal worker.
package workers

import (
	"context"
	"log/slog"
	"runtime"
	"time"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/interceptor"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/waybill-etl/waybill/activities"
	"github.com/waybill-etl/waybill/internal/store"
	"github.com/waybill-etl/waybill/supervisor"
	"github.com/waybill-etl/waybill/workflows"
)

// GetDefaultSlots returns the default number of concurrent steps. A step waits for
// PostgreSQL about half of its time, so there are two for each core.
func GetDefaultSlots() int { return min(max(2*runtime.GOMAXPROCS(0), 4), 16) }

// GetPoolSize returns the database connections that a worker needs: one per slot, and two for background queries.
func GetPoolSize(slots int) int { return slots + 2 }

// Config configures a worker.
type Config struct {
	Store      *store.Store
	Temporal   client.Client
	TaskQueue  string
	Slots      int
	WebhookURL string
	// NotifiesLoads also calls the webhook after each run that loaded something.
	NotifiesLoads bool
	// DrainTimeout is how long Stop waits for the steps in progress.
	DrainTimeout time.Duration
}

// Worker executes the steps of runs, and finalizes the runs whose workflows were closed externally.
type Worker struct {
	Config
	temporal worker.Worker
	metrics  *metrics
	stop     context.CancelFunc
	// FatalErrors receives the error after which the worker has stopped polling, such as a deleted namespace.
	FatalErrors chan error
}

// Start starts a worker. The program must call activities.ServeStep if its argument is activities.StepCommand.
func Start(config Config) (*Worker, error) {
	lastRunID, err := config.Store.GetLastRunID(context.Background())
	if err != nil {
		return nil, err
	}
	w := &Worker{Config: config, metrics: newMetrics(), FatalErrors: make(chan error, 1)}
	w.metrics.registry.MustRegister(&senderCollector{store: config.Store})
	w.temporal = worker.New(config.Temporal, config.TaskQueue, worker.Options{
		MaxConcurrentActivityExecutionSize: config.Slots,
		WorkerStopTimeout:                  config.DrainTimeout,
		// Cancellation reaches a step only in a heartbeat response.
		MaxHeartbeatThrottleInterval: time.Second,
		// This is how long a crashed worker delays a workflow that it had cached.
		StickyScheduleToStartTimeout: 2 * time.Second,
		// CPU contention must not be reported as a workflow deadlock.
		DeadlockDetectionTimeout: 8 * time.Second,
		OnFatalError:             func(err error) { w.FatalErrors <- err }, // called at most once
		Interceptors:             []interceptor.WorkerInterceptor{&observer{metrics: w.metrics}, &activities.Interceptor{Store: config.Store}},
	})
	w.temporal.RegisterDynamicWorkflow(workflows.Pipeline, workflow.DynamicRegisterOptions{})
	w.temporal.RegisterWorkflowWithOptions(workflows.HeldFiles, workflow.RegisterOptions{Name: workflows.HeldFilesWorkflowType})
	w.temporal.RegisterWorkflowWithOptions(workflows.Freshness, workflow.RegisterOptions{Name: workflows.FreshnessWorkflowType})
	runSupervisor := supervisor.Supervisor{Store: config.Store, Temporal: config.Temporal}
	w.temporal.RegisterActivity(&activities.Activities{Store: config.Store, Supervisor: runSupervisor, WebhookURL: config.WebhookURL, NotifiesLoads: config.NotifiesLoads,
		LastRunIDAtStart: lastRunID})
	if err := w.temporal.Start(); err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(context.Background())
	w.stop = stop
	go superviseRuns(ctx, runSupervisor)
	return w, nil
}

// Stop stops polling and waits for the steps in progress. Temporal retries those that exceed DrainTimeout.
func (w *Worker) Stop() {
	w.stop()
	w.temporal.Stop()
}

func superviseRuns(ctx context.Context, runSupervisor supervisor.Supervisor) {
	for ticks := time.Tick(5 * time.Second); ; {
		select {
		case <-ticks:
			if _, err := runSupervisor.SyncUnfinishedRuns(ctx); err != nil && ctx.Err() == nil {
				slog.Warn("cannot synchronize the unfinished runs with Temporal", "error", err)
			}
		case <-ctx.Done():
			return
		}
	}
}
