package workers

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/client"

	"github.com/waybill-etl/waybill/internal/freshness"
	"github.com/waybill-etl/waybill/supervisor"
	"github.com/waybill-etl/waybill/workflows"
)

// freshnessScheduleID has a colon, which the name of a user's schedule cannot have.
const freshnessScheduleID = "waybill:freshness"

// checkDelay is the time from a deadline to its check. It allows for skew between the clocks of Temporal and PostgreSQL.
const checkDelay = 10 * time.Second

// SyncFreshnessSchedule keeps the schedule of freshness checks consistent with the published rules until ctx ends.
// It is for long-running workers, so that a one-shot command does not wait for Temporal's scheduler.
func (w *Worker) SyncFreshnessSchedule(ctx context.Context) {
	var appliedMinutes []int
	isApplied := false
	sync := func() error {
		rules, err := w.Store.ListFreshnessRules(ctx)
		if err != nil {
			return err
		}
		minutes, err := freshness.ListDeadlineMinutes(rules, time.Now())
		if err != nil || isApplied && slices.Equal(minutes, appliedMinutes) {
			return err
		}
		err = w.applyFreshnessSchedule(ctx, minutes)
		appliedMinutes, isApplied = minutes, err == nil
		return err
	}
	for ticks := time.Tick(5 * time.Second); ; {
		if err := sync(); err != nil && ctx.Err() == nil {
			slog.Warn("cannot synchronize the freshness schedule with Temporal", "error", err)
		}
		select {
		case <-ticks:
		case <-ctx.Done():
			return
		}
	}
}

// applyFreshnessSchedule makes the schedule fire now and then hourly at each of minutes, or deletes it if there are none.
// The check evaluates the deadlines itself, because Temporal reads cron expressions and clock changes differently.
func (w *Worker) applyFreshnessSchedule(ctx context.Context, minutes []int) error {
	handle := w.Temporal.ScheduleClient().GetHandle(ctx, freshnessScheduleID)
	_, err := workflows.DescribeOwnSchedule(ctx, handle)
	exists := err == nil
	switch {
	case len(minutes) == 0 && exists:
		return handle.Delete(ctx)
	case len(minutes) == 0 && (supervisor.IsNotFound(err) || errors.Is(err, workflows.ErrForeignSchedule)):
		return nil
	case !exists && !supervisor.IsNotFound(err):
		return fmt.Errorf("%s: %w", freshnessScheduleID, err)
	}
	var spec client.ScheduleSpec
	for _, minute := range minutes {
		spec.Intervals = append(spec.Intervals, client.ScheduleIntervalSpec{Every: time.Hour, Offset: time.Duration(minute)*time.Minute + checkDelay})
	}
	action := &client.ScheduleWorkflowAction{ID: freshnessScheduleID, Workflow: workflows.FreshnessWorkflowType, TaskQueue: w.TaskQueue,
		WorkflowExecutionTimeout: 10 * time.Minute}
	// Firings that were missed during downtime are dropped, since the next worker to start triggers one.
	policy := client.SchedulePolicies{Overlap: enums.SCHEDULE_OVERLAP_POLICY_BUFFER_ONE, CatchupWindow: time.Minute}
	if !exists {
		_, err = w.Temporal.ScheduleClient().Create(ctx, client.ScheduleOptions{ID: freshnessScheduleID, Spec: spec, Action: action,
			Overlap: policy.Overlap, CatchupWindow: policy.CatchupWindow, Note: "Checks which senders are late. Waybill's workers maintain this schedule."})
	} else {
		err = handle.Update(ctx, client.ScheduleUpdateOptions{DoUpdate: func(input client.ScheduleUpdateInput) (*client.ScheduleUpdate, error) {
			return &client.ScheduleUpdate{Schedule: &client.Schedule{Spec: &spec, Action: action, Policy: &policy, State: input.Description.Schedule.State}}, nil
		}})
	}
	if err != nil {
		return err
	}
	return handle.Trigger(ctx, client.ScheduleTriggerOptions{})
}
