package starter

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"regexp"
	"strings"
	"time"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"google.golang.org/protobuf/types/known/timestamppb"
)

// scheduleTiming is when a schedule fires.
type scheduleTiming struct {
	cron, zone string
	every      time.Duration
}

func (t scheduleTiming) String() string {
	if t.cron == "" {
		return "every " + regexp.MustCompile(`(\D)(0m)?0s$`).ReplaceAllString(t.every.String(), "$1")
	}
	return t.cron + " " + cmp.Or(t.zone, "UTC")
}

// buildSpec checks the flags. Temporal parses the cron expression later.
func (t scheduleTiming) buildSpec() (spec client.ScheduleSpec, err error) {
	switch {
	case (t.cron == "") == (t.every == 0):
		return spec, newUsageError("give either --cron or --every")
	case t.cron == "" && t.zone != "":
		return spec, newUsageError("--tz requires --cron, since an interval has no time of day")
	case t.cron == "" && t.every < time.Second:
		return spec, newUsageError("--every must be at least 1s")
	case t.cron == "":
		return client.ScheduleSpec{Intervals: []client.ScheduleIntervalSpec{{Every: t.every}}}, nil
	}
	zone, err := time.LoadLocation(t.zone)
	switch fields := strings.Fields(t.cron); {
	case err != nil || t.zone == "Local":
		return spec, newUsageError("--tz %q is not a time zone such as Europe/Paris", t.zone)
	case strings.Contains(t.cron, "="):
		return spec, newUsageError("--cron %q: give the time zone with --tz", t.cron)
	case strings.HasPrefix(t.cron, "@"):
	case len(fields) != 5:
		return spec, newUsageError("--cron %q must have five fields: minute, hour, day of the month, month and day of the week", t.cron)
	case !strings.ContainsAny(fields[2]+fields[4], "*?"):
		return spec, newUsageError("--cron %q names both days of the month and of the week, which cron and Temporal read differently; create two schedules", t.cron)
	}
	return client.ScheduleSpec{CronExpressions: []string{t.cron}, TimeZoneName: zone.String()}, nil
}

// computeCatchUpWindow returns the longest gap between firings, so that after any downtime the window contains the last
// firing that was missed, and few others. Temporal lists firings only for a schedule that exists, so this creates a
// paused one for the purpose, and an invalid expression changes no real schedule.
func (t scheduleTiming) computeCatchUpWindow(ctx context.Context, temporal *temporalClient, spec client.ScheduleSpec) (time.Duration, error) {
	if t.cron == "" {
		return t.every, nil
	}
	id := "waybill:cron:" + rand.Text()
	probe, err := temporal.ScheduleClient().Create(ctx, client.ScheduleOptions{ID: id, Spec: spec, Paused: true,
		Action: &client.ScheduleWorkflowAction{Workflow: "none", TaskQueue: id}, Note: "Waybill evaluates a cron expression. This schedule can be deleted."})
	if invalid, ok := errors.AsType[*serviceerror.InvalidArgument](err); ok {
		return 0, newUsageError("--cron %q: %s", t.cron, invalid.Message)
	} else if err != nil {
		return 0, err
	}
	window, err := findLongestGap(ctx, temporal, id)
	if err == nil && window == 0 {
		err = newUsageError("--cron %q never fires", t.cron)
	}
	return window, errors.Join(err, probe.Delete(context.WithoutCancel(ctx)))
}

// findLongestGap returns 0 if the schedule does not fire twice in the years that it examines.
func findLongestGap(ctx context.Context, temporal *temporalClient, scheduleID string) (longestGap time.Duration, err error) {
	// A page has up to 1,000 firings, so the limit still covers a month of firings every minute.
	const maxPages, maxYears = 48, 9
	now := time.Now()
	var previous time.Time
	for page := 0; page < maxPages && previous.Before(now.AddDate(1, 0, 7)); page++ {
		listed, err := temporal.WorkflowService().ListScheduleMatchingTimes(ctx, &workflowservice.ListScheduleMatchingTimesRequest{Namespace: temporal.namespace,
			ScheduleId: scheduleID, StartTime: timestamppb.New(cmp.Or(previous, now)), EndTime: timestamppb.New(now.AddDate(maxYears, 0, 0))})
		if len(listed.GetStartTime()) == 0 {
			return longestGap, err
		}
		for _, firing := range listed.GetStartTime() {
			if !previous.IsZero() {
				longestGap = max(longestGap, firing.AsTime().Sub(previous))
			}
			previous = firing.AsTime()
		}
	}
	return longestGap, nil
}
