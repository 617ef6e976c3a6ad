package starter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/spf13/cobra"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/client"

	"github.com/waybill-etl/waybill/internal/store"
	"github.com/waybill-etl/waybill/supervisor"
	"github.com/waybill-etl/waybill/workflows"
)

var scheduleNamePattern = regexp.MustCompile(`^\w[\w.-]*$`)

func (a *app) newScheduleCreateCommand() *cobra.Command {
	var flags jobFlags
	var timing scheduleTiming
	command := &cobra.Command{
		Use:   "create NAME --cron EXPR|--every DURATION PIPELINE PATH...",
		Short: "Create a schedule, or update the one of that name",
		Long: `Store the definition as it is now, and run it on a schedule. Each firing searches
PATH again. A firing that comes during a run waits for it, and after downtime one
run catches up. To apply a changed YAML file, create the schedule again.`,
		Example: `  waybill schedule create nightly --cron "0 4 * * *" --tz Europe/Paris shop.yaml inbox/
  waybill schedule create feeds --every 6h cars feeds/`,
		Args: requireArgs("NAME", "PIPELINE"),
		RunE: func(command *cobra.Command, args []string) error {
			if !scheduleNamePattern.MatchString(args[0]) || len(args[0]) > 100 {
				return newUsageError("a schedule's name is up to 100 letters, digits, dots, dashes and underscores, which %q is not", args[0])
			}
			if flags.force {
				return newUsageError("--force overrides the limits once, so it is for 'waybill run'; to change them permanently, set limits in the definition")
			}
			job, err := a.buildJob(args[1], args[2:], &flags)
			if err := cmp.Or(err, requirePaths(job), a.otherWorkerError); err != nil {
				return err
			}
			spec, err := timing.buildSpec()
			if err != nil {
				return err
			}
			job.Name, job.Schedule = args[0], timing.String()
			return a.createSchedule(command.Context(), job, timing, spec)
		},
	}
	command.Flags().StringVar(&timing.cron, "cron", "", "fire at the times of this five-field cron `EXPR`")
	command.Flags().DurationVar(&timing.every, "every", 0, "fire at this interval, a `DURATION` such as 30m or 6h")
	command.Flags().StringVar(&timing.zone, "tz", "", "the time `ZONE` of --cron, such as Europe/Paris (default UTC)")
	flags.addJobFlags(command)
	return command
}

func (a *app) createSchedule(ctx context.Context, job store.Job, timing scheduleTiming, spec client.ScheduleSpec) error {
	server, err := a.openTemporal(ctx, attachToUp)
	if err != nil {
		return err
	}
	_, err = workflows.DescribeOwnSchedule(ctx, server.ScheduleClient().GetHandle(ctx, job.Name))
	exists := err == nil
	if errors.Is(err, workflows.ErrForeignSchedule) {
		return newUsageError("cannot create the schedule %s: %v; choose another name", job.Name, err)
	} else if !exists && !supervisor.IsNotFound(err) {
		return err
	}
	options := client.ScheduleOptions{Spec: spec}
	if options.CatchupWindow, err = timing.computeCatchUpWindow(ctx, server, spec); err != nil {
		return err
	}
	// The job must exist before the first firing, and is rolled back if Temporal rejects the schedule.
	previousJob, lookupErr := a.store.GetJob(ctx, job.Name)
	if err := a.store.SaveJob(ctx, job); err != nil {
		return err
	}
	options.ID, options.Overlap = job.Name, enums.SCHEDULE_OVERLAP_POLICY_BUFFER_ONE
	options.Note = workflows.FormatSummary(job) + ", from " + strings.Join(job.Paths, ", ")
	options.Action = &client.ScheduleWorkflowAction{
		// Temporal adds the time of each firing.
		ID:            job.Spec.Name + "-" + job.Name,
		Workflow:      job.Spec.Name,
		Args:          []any{workflows.Input{Job: job.Name}},
		TaskQueue:     workflows.TaskQueue,
		StaticSummary: workflows.FormatSummary(job),
	}
	operation := "created"
	if !exists {
		_, err = server.ScheduleClient().Create(ctx, options)
	} else {
		operation = "updated"
		err = server.ScheduleClient().GetHandle(ctx, job.Name).Update(ctx, client.ScheduleUpdateOptions{
			DoUpdate: func(input client.ScheduleUpdateInput) (*client.ScheduleUpdate, error) {
				input.Description.Schedule.State.Note = options.Note
				return &client.ScheduleUpdate{Schedule: &client.Schedule{Action: options.Action, Spec: &options.Spec, State: input.Description.Schedule.State,
					Policy: &client.SchedulePolicies{Overlap: options.Overlap, CatchupWindow: options.CatchupWindow}}}, nil
			},
		})
	}
	if err != nil {
		rollBack := func() error { return a.store.SaveJob(ctx, previousJob) }
		if lookupErr != nil {
			rollBack = func() error { return a.store.DeleteJob(ctx, job.Name) }
		}
		return errors.Join(fmt.Errorf("cannot create the schedule: %w", err), rollBack())
	}
	// A schedule's clock starts when Temporal first processes it, which must happen before this process exits.
	listed, err := a.describeSchedule(ctx, server, job)
	if err != nil {
		return err
	}
	printNotice("The schedule %s is %s: %s, %s. Next firing: %s.", job.Name, operation, job.Spec.Name, job.Schedule, listed.formatNextFiring())
	warnIfUpIsNotRunning(server)
	return nil
}
