package runclient

import (
	"context"
	"time"

	"go.temporal.io/api/enums/v1"
)

// retryWatcher finds the causes of a run's retries, and returns each once.
type retryWatcher struct {
	*Client
	handle Handle
	// isReported has the full and the redacted form of each cause so far.
	isReported map[string]bool
	// describedAt is when Temporal was last asked.
	describedAt time.Time
}

// describeInterval is longer than pollInterval, since a cluster limits the rate of requests.
const describeInterval = time.Second

// poll prefers PostgreSQL, which has the full messages. Only Temporal knows of timeouts, and of errors while
// PostgreSQL is down. It is asked first, because a worker reports an error to it last.
func (w *retryWatcher) poll(ctx context.Context) (events []RetryEvent) {
	var redactedCauses []string
	if time.Since(w.describedAt) >= describeInterval {
		redactedCauses, w.describedAt = w.listPendingFailures(ctx), time.Now()
	}
	report := func(cause string) {
		if !w.isReported[cause] {
			w.isReported[cause], events = true, append(events, RetryEvent{Cause: cause})
		}
	}
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	stepErrors, _ := w.Store.ListRetriedErrors(ctx, w.handle.Execution)
	for _, stepError := range stepErrors {
		report(stepError.Message)
		w.isReported[stepError.Redacted] = true
	}
	for _, cause := range redactedCauses {
		report(cause)
	}
	return events
}

func (w *retryWatcher) listPendingFailures(ctx context.Context) (causes []string) {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	description, _ := w.Temporal.DescribeWorkflowExecution(ctx, w.handle.Name, w.handle.Execution)
	for _, pending := range description.GetPendingActivities() {
		switch failure := pending.GetLastFailure(); {
		case failure == nil, failure.GetApplicationFailureInfo().GetCategory() == enums.APPLICATION_ERROR_CATEGORY_BENIGN:
		case failure.GetTimeoutFailureInfo().GetTimeoutType() == enums.TIMEOUT_TYPE_HEARTBEAT:
			causes = append(causes, pending.GetActivityType().GetName()+": its worker has ended or does not respond")
		default:
			causes = append(causes, failure.GetMessage())
		}
	}
	return causes
}
