package workflows

import (
	"go.temporal.io/sdk/workflow"

	"github.com/waybill-etl/waybill/activities"
)

// Temporal terminates a workflow at 51,200 events, and refuses a 2,001st pending activity.
const (
	maxHistoryLength = 50_000
	// eventsPerActivity counts an activity's own events, and those of the workflow task that follows it.
	eventsPerActivity = 6
	// maxRunningSteps, with activities.MaxChunkActivities, bounds the pending activities of a run.
	maxRunningSteps = 1000
	// maxPendingChunks limits the pending activities of one step.
	maxPendingChunks = 32
)

// hasRoomForRound reports whether the history can take all of the run's steps once more.
func (r *runState) hasRoomForRound(ctx workflow.Context) bool {
	activityCount := len(r.plan.Graph.Nodes()) + 2*activities.MaxChunkActivities
	return workflow.GetInfo(ctx).GetCurrentHistoryLength()+activityCount*eventsPerActivity <= maxHistoryLength
}
