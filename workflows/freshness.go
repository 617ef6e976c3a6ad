package workflows

import (
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/waybill-etl/waybill/activities"
)

// FreshnessWorkflowType is the type under which Freshness is registered. No pipeline has this name.
const FreshnessWorkflowType = "Freshness check"

// Freshness reports the senders of all pipelines that have become late or have recovered.
// If its retries do not outlast an outage of the webhook, the next check reports the same changes.
func Freshness(ctx workflow.Context) (lateness activities.Lateness, err error) {
	err = workflow.ExecuteActivity(withActivityOptions(ctx, "all pipelines", 15, 30*time.Second), act.CheckFreshness).Get(ctx, &lateness)
	return lateness, err
}
