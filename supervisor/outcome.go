package supervisor

import (
	"errors"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/temporal"

	"github.com/waybill-etl/waybill/internal/ledger"
	"github.com/waybill-etl/waybill/internal/lifecycle"
)

// ClassifyOutcome converts the error of an activity or a workflow to a run's outcome, without Temporal's wrappers.
func ClassifyOutcome(err error) lifecycle.RunOutcome {
	applicationError, isApplicationError := errors.AsType[*temporal.ApplicationError](err)
	activityError, isActivityError := errors.AsType[*temporal.ActivityError](err)
	switch {
	case err == nil:
		return lifecycle.RunOutcome{Status: ledger.Succeeded}
	case temporal.IsCanceledError(err):
		return lifecycle.RunOutcome{Status: ledger.Cancelled}
	case isActivityError && temporal.IsTimeoutError(err):
		return newFailedOutcome("the step " + activityError.ActivityType().GetName() + " timed out on its last attempt")
	case isApplicationError:
		return newFailedOutcome(applicationError.Message())
	}
	return newFailedOutcome(err.Error())
}

func newFailedOutcome(message string) lifecycle.RunOutcome {
	return lifecycle.RunOutcome{Status: ledger.Failed, Error: message}
}

// IsNotFound reports whether err is Temporal's error for an unknown workflow or schedule.
func IsNotFound(err error) bool {
	_, notFound := errors.AsType[*serviceerror.NotFound](err)
	return notFound
}
