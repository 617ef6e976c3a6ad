package supervisor

import (
	"context"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/client"

	"github.com/waybill-etl/waybill/internal/ledger"
	"github.com/waybill-etl/waybill/internal/lifecycle"
)

// serverIdentity is the identity with which Temporal terminates a workflow that exceeds one of its limits.
const serverIdentity = "history-service"

// GetTerminationOutcome returns the outcome of a terminated workflow, with the reason that its history records.
// A run that the server terminated has failed, and one that a person terminated is cancelled.
func GetTerminationOutcome(ctx context.Context, temporal client.Client, name, execution string) (lifecycle.RunOutcome, error) {
	events := temporal.GetWorkflowHistory(ctx, name, execution, false, enums.HISTORY_EVENT_FILTER_TYPE_CLOSE_EVENT)
	outcome := lifecycle.RunOutcome{Status: ledger.Cancelled, Error: "the run was terminated in Temporal"}
	if !events.HasNext() {
		return outcome, nil
	}
	event, err := events.Next()
	termination := event.GetWorkflowExecutionTerminatedEventAttributes()
	if termination.GetIdentity() == serverIdentity {
		outcome = newFailedOutcome("Temporal terminated the run")
	}
	if reason := termination.GetReason(); reason != "" {
		outcome.Error += ": " + reason
	}
	return outcome, err
}
