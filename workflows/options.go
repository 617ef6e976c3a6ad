package workflows

import (
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/waybill-etl/waybill/activities"
)

// withStepOptions is for ordinary steps. Its retries cover a database outage of about two minutes.
func withStepOptions(ctx workflow.Context, summary string) workflow.Context {
	return withActivityOptions(ctx, summary, 15, 24*time.Hour)
}

// withUnlimitedRetries is for the Wait activity, which is retried until the blocking run finishes.
func withUnlimitedRetries(ctx workflow.Context, summary string) workflow.Context {
	return withActivityOptions(ctx, summary, 0, time.Hour)
}

// withShortTimeout is for an activity that must not delay the end of the run.
func withShortTimeout(ctx workflow.Context, summary string) workflow.Context {
	return withActivityOptions(ctx, summary, 4, 5*time.Second)
}

func withActivityOptions(ctx workflow.Context, summary string, maxAttempts int32, timeout time.Duration) workflow.Context {
	return workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		Summary:             sanitizeMarkdown(summary),
		StartToCloseTimeout: timeout,
		HeartbeatTimeout:    activities.HeartbeatTimeout,
		RetryPolicy:         &temporal.RetryPolicy{InitialInterval: 200 * time.Millisecond, MaximumInterval: 15 * time.Second, MaximumAttempts: maxAttempts},
	})
}
