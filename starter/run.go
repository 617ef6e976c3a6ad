package starter

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/waybill-etl/waybill/internal/ledger"
	"github.com/waybill-etl/waybill/internal/store"
	"github.com/waybill-etl/waybill/workflows"
)

func (a *app) newRunCommand() *cobra.Command {
	var flags jobFlags
	var detach bool
	command := &cobra.Command{
		Use:   "run PIPELINE PATH...",
		Short: "Load files, refresh the derived tables and write the report",
		Long: `Run a built-in pipeline or a YAML file. PATH is a file, a directory or a glob,
local or at s3://, sftp:// or https://.

Exit status: 0 done (rejected rows included), 1 failed or refused, 2 invalid
arguments or definition, 3 published with files held.`,
		Example: `  waybill run retail invoices/ --set min_support=0.01
  waybill run cars 'feeds/**/*.csv' --dry-run
  waybill run shop.yaml export.zip --encoding windows-1252 --date-order dmy --json`,
		Args: requireArgs("PIPELINE"),
		RunE: func(command *cobra.Command, args []string) error {
			job, err := a.buildJob(args[0], args[1:], &flags)
			if err == nil {
				err = requirePaths(job)
			}
			switch {
			case err != nil:
				return err
			case detach && a.otherWorkerError != nil:
				return a.otherWorkerError
			case detach:
				return a.startDetached(command.Context(), job)
			}
			return a.runAndPrint(command.Context(), job)
		},
	}
	flags.addJobFlags(command)
	a.addJSONFlag(command)
	command.Flags().BoolVar(&detach, "detach", false, "print the run's ID and return; needs 'waybill up' or a Temporal cluster")
	return command
}

// requireArgs returns a validator that requires at least the named arguments.
func requireArgs(names ...string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		if len(args) < len(names) {
			return fmt.Errorf("%s is missing", names[len(args)])
		}
		return nil
	}
}

func requireExactArgs(names ...string) cobra.PositionalArgs {
	return cobra.MatchAll(requireArgs(names...), cobra.MaximumNArgs(len(names)))
}

// runAndPrint runs a job to completion, and prints its summary.
func (a *app) runAndPrint(ctx context.Context, job store.Job) error {
	ownTaskQueue := workflows.TaskQueue
	if job.DryRun {
		ownTaskQueue = workflows.DryRunTaskQueue
	}
	r, err := a.newRunner(ctx, ownTaskQueue)
	if err != nil {
		return err
	}
	if a.otherWorkerError != nil && !r.temporal.isInProcess() {
		return a.otherWorkerError
	}
	run, err := r.runJob(ctx, job)
	if err != nil {
		return err
	}
	if a.json {
		err = a.printJSON(run)
	} else {
		newPrinter().PrintRun(run)
	}
	r.waitForOtherRuns(ctx)
	return errors.Join(err, getExitError(run))
}

// getExitError returns the error that carries a finished run's exit status, or nil for status 0.
func getExitError(run ledger.Run) error {
	switch {
	case run.Status == ledger.Cancelled:
		return exitError{exitFailed, errors.New(cmp.Or(run.Error, "the run was cancelled"))}
	case run.Status != ledger.Succeeded:
		return exitError{exitFailed, errors.New(run.Error)}
	case len(run.Held) > 0:
		return exitError{status: exitHeld}
	}
	return nil
}

func (a *app) startDetached(ctx context.Context, job store.Job) error {
	temporal, err := a.openTemporal(ctx, attachToUp)
	if err != nil {
		return err
	}
	if temporal.isInProcess() {
		return newUsageError("--detach needs a worker that outlives this command; start 'waybill up' first")
	}
	runs := a.newRunClient(temporal)
	handle, err := runs.StartRun(ctx, job)
	if err != nil {
		return err
	}
	temporal.printRunURL(handle)
	if !temporal.isEmbedded() && runs.LacksWorker(ctx) {
		printNoWorkerNotice()
	}
	if a.json {
		return a.printJSON(struct {
			Run      string        `json:"run"`
			Pipeline string        `json:"pipeline"`
			Status   ledger.Status `json:"status"`
		}{handle.Name, handle.Pipeline, ledger.Running})
	}
	fmt.Println(handle.Name)
	return nil
}
