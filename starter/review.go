package starter

import (
	"context"
	"errors"
	"os"
	"os/user"
	"strconv"

	"github.com/jackc/pgx/v5"
	"github.com/spf13/cobra"

	"github.com/waybill-etl/waybill/internal/review"
	"github.com/waybill-etl/waybill/internal/store"
)

const reviewHelp = `

FILE is a path, and stands for the content last seen there, even if the file is gone.
ID is a number from 'waybill deliveries'. This is a run like any other, with the last
run's parameters and output directory, and it has the exit statuses of 'waybill run'.`

// reviewFlags are the flags of accept and revert.
type reviewFlags struct {
	jobFlags
	reason, runName string
}

func (a *app) newAcceptCommand() *cobra.Command {
	command, flags := a.newReviewCommand(review.Accept)
	command.Use = "accept PIPELINE FILE|ID..."
	command.Short = "Load held, pending or reverted deliveries"
	command.Long = command.Short + "." + reviewHelp
	command.Example = `  waybill accept supply.yaml inbox/acme/stock_2026-11-02.csv --reason "confirmed by phone"
  waybill accept supply.yaml 412 --encoding windows-1252 --dry-run`
	command.Args = requireArgs("PIPELINE", "FILE or ID")
	flags.addReadingFlags(command)
	return command
}

func (a *app) newRevertCommand() *cobra.Command {
	command, flags := a.newReviewCommand(review.Revert)
	command.Use = "revert PIPELINE FILE|ID...|--run RUN"
	command.Short = "Undo loaded deliveries, or dismiss held ones"
	command.Long = `Make the tables as if some deliveries had never come, or dismiss held ones. They stay
reverted although their files remain in the inbox, until 'waybill accept' loads them.` + reviewHelp
	command.Example = `  waybill revert supply.yaml inbox/acme/stock_2026-11-02.csv --reason "prices in cents"
  waybill revert supply.yaml --run supply-20261102-060000-k3vq --dry-run`
	command.Args = func(command *cobra.Command, args []string) error {
		if flags.runName != "" {
			return requireArgs("PIPELINE")(command, args)
		}
		return requireArgs("PIPELINE", "FILE, ID or --run")(command, args)
	}
	command.Flags().StringVar(&flags.runName, "run", "", "revert every delivery that `RUN` loaded")
	return command
}

func (a *app) newReviewCommand(action review.Action) (*cobra.Command, *reviewFlags) {
	flags := &reviewFlags{}
	command := &cobra.Command{RunE: func(command *cobra.Command, args []string) error {
		return a.runReview(command.Context(), args[0], review.Request{Action: action, Targets: args[1:], Actor: getUserName(), Reason: flags.reason}, flags)
	}}
	command.Flags().SortFlags = false
	command.Flags().StringVar(&flags.reason, "reason", "", "record `TEXT` as the reason, with your user name")
	command.Flags().BoolVar(&flags.dryRun, "dry-run", false, "show what would change, and change nothing")
	flags.addSchemaFlag(command)
	a.addJSONFlag(command)
	return command, flags
}

func (a *app) runReview(ctx context.Context, name string, request review.Request, flags *reviewFlags) error {
	job, err := a.getLoadedJob(ctx, name, &flags.jobFlags)
	if err != nil {
		return err
	}
	if flags.runName != "" {
		run, err := a.store.GetRunByName(ctx, flags.runName)
		if errors.Is(err, store.ErrRunNotFound) {
			return newUnknownRunError(flags.runName)
		} else if err != nil {
			return err
		}
		request.Run = &run
	}
	err = a.withRollback(ctx, func(tx pgx.Tx) (err error) {
		job.Review, err = review.Resolve(ctx, tx, job, request)
		return err
	})
	if err != nil {
		return classifyTargetError(err)
	}
	return a.runAndPrint(ctx, job)
}

// classifyTargetError gives the exit status of invalid arguments to an unknown ID, path or run.
func classifyTargetError(err error) error {
	if _, isTargetError := errors.AsType[*review.TargetError](err); isTargetError {
		return exitError{exitUsage, err}
	}
	return err
}

// getUserName returns the name of the OS user, or the UID of one that has no name, as in a container.
func getUserName() string {
	if current, err := user.Current(); err == nil {
		return current.Username
	}
	return "uid " + strconv.Itoa(os.Getuid())
}
