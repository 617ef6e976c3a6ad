package workflows

import (
	"context"
	"errors"

	"go.temporal.io/api/common/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"
)

// ErrForeignSchedule means that a schedule is not Waybill's. Schedule IDs are unique in a namespace, not in a task queue.
var ErrForeignSchedule = errors.New("another application in this Temporal namespace has a schedule of that name")

// DescribeOwnSchedule describes a schedule, or returns ErrForeignSchedule. Call it before any change to a schedule.
func DescribeOwnSchedule(ctx context.Context, schedule client.ScheduleHandle) (*client.ScheduleDescription, error) {
	description, err := schedule.Describe(ctx)
	if err == nil && !isOwnAction(schedule.GetID(), description.Schedule.Action) {
		return nil, ErrForeignSchedule
	}
	return description, err
}

// isOwnAction reports whether action checks freshness, or runs the job that has the schedule's name.
func isOwnAction(scheduleID string, action client.ScheduleAction) bool {
	start, ok := action.(*client.ScheduleWorkflowAction)
	if !ok || start.TaskQueue != TaskQueue {
		return false
	}
	if len(start.Args) != 1 {
		return start.Workflow == FreshnessWorkflowType
	}
	var input Input
	payload, ok := start.Args[0].(*common.Payload)
	return ok && converter.GetDefaultDataConverter().FromPayload(payload, &input) == nil && input.Job == scheduleID
}
