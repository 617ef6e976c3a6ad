// Package activities is the thin layer between Temporal and the engine. Each
// activity looks up its run by the workflow execution, so that its input and
// result contain only names and counts.
package activities

import (
	"context"

	"go.temporal.io/sdk/activity"

	"github.com/waybill-etl/waybill/internal/store"
	"github.com/waybill-etl/waybill/supervisor"
)

// Activities has one method for each activity. The worker must also have an Interceptor.
type Activities struct {
	Store      *store.Store
	Supervisor supervisor.Supervisor
	// WebhookURL is notified of runs that fail or hold files, and of late senders, if it is set.
	WebhookURL string
	// NotifiesLoads adds the runs that loaded something.
	NotifiesLoads bool
	// LastRunIDAtStart is the latest run that had begun when this worker started.
	LastRunIDAtStart int64
}

func getExecution(ctx context.Context) string { return activity.GetInfo(ctx).WorkflowExecution.RunID }
