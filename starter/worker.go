package starter

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/waybill-etl/waybill/activities"
	"github.com/waybill-etl/waybill/workers"
	"github.com/waybill-etl/waybill/workflows"
)

// serviceFlags are the flags of the long-running commands.
type serviceFlags struct {
	listen       string
	drainTimeout time.Duration
	verbose      bool
}

func (a *app) addServiceFlags(command *cobra.Command, f *serviceFlags) {
	flags := command.Flags()
	flags.IntVar(&a.slots, "slots", workers.GetDefaultSlots(), "execute `N` steps concurrently, on at most N+2 database connections")
	flags.StringVar(&f.listen, "listen", "", "serve /healthz and /metrics at `HOST:PORT`")
	flags.DurationVar(&f.drainTimeout, "drain", 20*time.Second, "how long the steps in progress may continue after a signal")
	flags.BoolVar(&f.verbose, "verbose", false, "log every step")
	command.PreRunE = func(*cobra.Command, []string) error {
		level := slog.LevelInfo
		if f.verbose {
			level = slog.LevelDebug
		}
		slog.SetDefault(slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: level})))
		if a.slots < 1 {
			return newUsageError("--slots must be at least 1")
		}
		return nil
	}
}

func (a *app) newWorkerCommand() *cobra.Command {
	var flags serviceFlags
	command := &cobra.Command{
		Use:   "worker",
		Short: "Execute the steps of runs from a Temporal cluster",
		Long: `Join the cluster that TEMPORAL_ADDRESS names. TEMPORAL_NAMESPACE, TEMPORAL_API_KEY
and the TEMPORAL_TLS_* variables work as they do for Temporal's own tools. Every
worker must see the input files under the same paths.`,
		Example: "  TEMPORAL_ADDRESS=temporal:7233 WAYBILL_DATABASE_URL=postgres://etl@db/warehouse waybill worker --listen :9090",
		Args:    requireExactArgs(),
		RunE: func(command *cobra.Command, _ []string) error {
			if !usesExternalTemporal() {
				return newUsageError("a worker joins a Temporal cluster, so set TEMPORAL_ADDRESS; on one machine, use 'waybill up'")
			}
			temporal, err := a.openTemporal(command.Context(), attachToNone)
			if err != nil {
				return err
			}
			return a.runWorker(command.Context(), temporal, flags, func() error {
				slog.Info("worker is ready", "task_queue", workflows.TaskQueue, "slots", a.slots, "version", getVersion())
				return nil
			})
		},
	}
	a.addServiceFlags(command, &flags)
	return command
}

// newStepCommand is what a worker executes in a child process. The worker decides when the step ends, so signals do not cancel it.
func newStepCommand() *cobra.Command {
	return &cobra.Command{Use: activities.StepCommand, Hidden: true, RunE: func(command *cobra.Command, _ []string) error {
		return activities.ServeStep(context.WithoutCancel(command.Context()))
	}}
}

// runWorker runs a worker until ctx ends.
func (a *app) runWorker(ctx context.Context, temporal *temporalClient, flags serviceFlags, onReady func() error) error {
	worker, err := a.startWorker(ctx, temporal, workers.Config{TaskQueue: workflows.TaskQueue, Slots: a.slots, DrainTimeout: flags.drainTimeout})
	if err != nil {
		return err
	}
	go worker.SyncFreshnessSchedule(ctx)
	if flags.listen != "" {
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", flags.listen)
		if err != nil {
			return fmt.Errorf("--listen: %w", err)
		}
		server := &http.Server{Handler: worker.Handler(), ReadHeaderTimeout: 10 * time.Second}
		go func() { _ = server.Serve(listener) }() // it ends with the process
	}
	if err := onReady(); err != nil {
		return err
	}
	select {
	case err := <-worker.FatalErrors:
		return fmt.Errorf("the worker cannot poll Temporal: %w", err)
	case <-ctx.Done():
		slog.Info("stopping once the steps in progress are done; signal again to stop at once")
		return nil
	}
}

// startWorker starts a worker that runs until the process exits. It adds the connections and the webhook to config.
func (a *app) startWorker(ctx context.Context, temporal *temporalClient, config workers.Config) (*workers.Worker, error) {
	onLoad := cmp.Or(os.Getenv("WAYBILL_WEBHOOK_ON_LOAD"), "false")
	var err error
	if config.NotifiesLoads, err = strconv.ParseBool(onLoad); err != nil {
		return nil, newUsageError("WAYBILL_WEBHOOK_ON_LOAD must be true or false, not %q", onLoad)
	}
	if temporal.isInProcess() {
		if err := a.recoverInterruptedRuns(ctx, temporal, config.TaskQueue); err != nil {
			return nil, err
		}
	}
	config.Store, config.Temporal, config.WebhookURL = a.store, temporal.Client, os.Getenv("WAYBILL_WEBHOOK_URL")
	worker, err := workers.Start(config)
	if err != nil {
		return nil, fmt.Errorf("cannot start the worker: %w", err)
	}
	if a.cluster != nil {
		a.startClusterWatchdog(ctx)
	}
	a.onClose(worker.Stop)
	return worker, nil
}

// recoverInterruptedRuns handles the runs that the embedded server's previous host left open. It terminates
// those on DryRunTaskQueue, which no process follows any more, and announces those that taskQueue's worker will resume.
func (a *app) recoverInterruptedRuns(ctx context.Context, temporal *temporalClient, taskQueue string) error {
	runSupervisor := a.newSupervisor(temporal)
	openRuns, err := runSupervisor.SyncUnfinishedRuns(ctx)
	if err != nil {
		return err
	}
	for _, run := range openRuns {
		switch run.TaskQueue {
		case workflows.DryRunTaskQueue:
			if err := runSupervisor.TerminateRun(ctx, run.Run, "the command that started this dry run was killed"); err != nil {
				return err
			}
			printNotice("Dry run %s was interrupted, and is now cancelled.", run.Name)
		case taskQueue:
			printNotice("Run %s was interrupted, and now resumes.", run.Name)
		}
	}
	return nil
}

func (a *app) startClusterWatchdog(ctx context.Context) {
	ctx, stop := context.WithCancel(context.WithoutCancel(ctx))
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		for sleep(ctx, time.Second) == nil {
			if err := a.cluster.Ensure(ctx); err != nil && ctx.Err() == nil {
				slog.Error("cannot restart the private PostgreSQL", "error", err)
			}
		}
	}()
	a.onClose(func() { stop(); <-stopped })
}
