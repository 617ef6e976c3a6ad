package starter

import (
	"context"
	"errors"

	"github.com/spf13/cobra"
	"go.temporal.io/sdk/client"

	"github.com/waybill-etl/waybill/supervisor"
	"github.com/waybill-etl/waybill/workflows"
)

func (a *app) newScheduleCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "schedule",
		Short: "Run a pipeline on a Temporal schedule",
		Example: `  waybill schedule create nightly --cron "0 4 * * *" --tz Europe/Paris cars feeds/
  waybill schedule list
  waybill schedule trigger nightly`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	command.AddCommand(a.newScheduleCreateCommand(), a.newScheduleListCommand(),
		a.newScheduleActionCommand("pause", "Stop a schedule from firing", "is paused", func(ctx context.Context, schedule client.ScheduleHandle) error {
			return schedule.Pause(ctx, client.SchedulePauseOptions{Note: "paused with waybill schedule pause"})
		}),
		a.newScheduleActionCommand("resume", "Let a paused schedule fire again", "fires again", func(ctx context.Context, schedule client.ScheduleHandle) error {
			return schedule.Unpause(ctx, client.ScheduleUnpauseOptions{Note: "resumed with waybill schedule resume"})
		}),
		a.newScheduleActionCommand("trigger", "Fire a schedule now", "is triggered; 'waybill runs' shows the run", func(ctx context.Context, schedule client.ScheduleHandle) error {
			return schedule.Trigger(ctx, client.ScheduleTriggerOptions{})
		}),
		a.newScheduleActionCommand("delete", "Delete a schedule; its tables and runs stay", "is deleted", func(ctx context.Context, schedule client.ScheduleHandle) error {
			return schedule.Delete(ctx)
		}))
	return command
}

func (a *app) newScheduleActionCommand(verb, short, confirmation string, action func(context.Context, client.ScheduleHandle) error) *cobra.Command {
	return &cobra.Command{
		Use:     verb + " NAME",
		Short:   short,
		Example: "  waybill schedule " + verb + " nightly",
		Args:    requireExactArgs("NAME"),
		RunE: func(command *cobra.Command, args []string) error {
			ctx := command.Context()
			temporal, err := a.openTemporal(ctx, attachToUp)
			if err != nil {
				return err
			}
			schedule := temporal.ScheduleClient().GetHandle(ctx, args[0])
			if _, err = workflows.DescribeOwnSchedule(ctx, schedule); err == nil {
				err = action(ctx, schedule)
			}
			if verb == "delete" {
				err = a.deleteScheduledJob(ctx, args[0], err)
			}
			switch {
			case supervisor.IsNotFound(err):
				return newUsageError("there is no schedule named %q; 'waybill schedule list' shows them", args[0])
			case errors.Is(err, workflows.ErrForeignSchedule):
				return newUsageError("cannot %s the schedule %s: %v", verb, args[0], err)
			case err != nil:
				return err
			}
			printNotice("The schedule %s %s.", args[0], confirmation)
			if verb == "resume" || verb == "trigger" {
				warnIfUpIsNotRunning(temporal)
			}
			return nil
		},
	}
}

// deleteScheduledJob follows the deletion of a schedule, which returned scheduleErr.
// It also deletes a job whose schedule Temporal no longer has.
func (a *app) deleteScheduledJob(ctx context.Context, name string, scheduleErr error) error {
	if scheduleErr != nil && !isScheduleMissing(scheduleErr) {
		return scheduleErr
	}
	if job, err := a.store.GetJob(ctx, name); err != nil || job.Schedule == "" {
		return scheduleErr
	}
	return a.store.DeleteJob(ctx, name)
}

func isScheduleMissing(err error) bool {
	return supervisor.IsNotFound(err) || errors.Is(err, workflows.ErrForeignSchedule)
}

func warnIfUpIsNotRunning(temporal *temporalClient) {
	if temporal.isInProcess() {
		printNotice("Schedules need 'waybill up', which is not running.")
	}
}
