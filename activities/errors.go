package activities

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"strings"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"

	"github.com/waybill-etl/waybill/internal/fault"
	"github.com/waybill-etl/waybill/internal/store"
)

// NonRetryableErrorType is the Temporal error type of a non-retryable error.
const NonRetryableErrorType = "Refused"

// maxRepeatCount is the number of attempts with the same error of an unknown kind, after which it is non-retryable.
const maxRepeatCount = 3

// recordTimeout limits the wait for a database that may itself be the cause of the error.
const recordTimeout = 5 * time.Second

// invocation identifies an attempt at an activity, without Temporal's context.
type invocation struct {
	Execution, ActivityID, ActivityName string
	Task                                store.Task
	Attempt                             int
}

func getInvocation(ctx context.Context, task store.Task) invocation {
	info := activity.GetInfo(ctx)
	return invocation{Execution: info.WorkflowExecution.RunID, ActivityID: info.ActivityID, ActivityName: info.ActivityType.Name, Task: task, Attempt: int(info.Attempt)}
}

func (i invocation) formatStep() string {
	return strings.TrimSpace(i.ActivityName + " " + i.Task.Table)
}

// redactedError is an error that Temporal may receive.
type redactedError struct {
	Message        string
	IsNonRetryable bool
	// RetryDelay overrides the retry policy's, if it is set.
	RetryDelay time.Duration
	// IsBenign marks a retry that is part of normal operation.
	IsBenign bool
}

func (e *redactedError) Error() string { return e.Message }

func (e *redactedError) toApplicationError() error {
	errorType, options := "Retried", temporal.ApplicationErrorOptions{NonRetryable: e.IsNonRetryable, NextRetryDelay: e.RetryDelay}
	if e.IsNonRetryable {
		errorType = NonRetryableErrorType
	} else if e.IsBenign {
		errorType, options.Category = "Waiting", temporal.ApplicationErrorCategoryBenign
	}
	return temporal.NewApplicationErrorWithOptions(e.Message, errorType, options)
}

// recordError stores err in PostgreSQL, since it may contain cell values, and returns its redacted form.
func recordError(ctx context.Context, s *store.Store, call invocation, err error) *redactedError {
	if redacted, ok := errors.AsType[*redactedError](err); ok {
		return redacted
	}
	ctx, cancel := context.WithTimeout(ctx, recordTimeout)
	defer cancel()
	prefix := call.formatStep() + ": "
	redacted := &redactedError{Message: prefix + fault.Redact(err)}
	record := func(message string) (int, error) {
		return s.RecordStepError(ctx, call.Execution, store.StepError{ActivityID: call.ActivityID, Message: prefix + message, Redacted: redacted.Message})
	}
	var recordErr error
	failure := fault.AsNonRetryable(err)
	if failure == nil {
		var repeatCount int
		if repeatCount, recordErr = record(err.Error()); repeatCount >= maxRepeatCount && !fault.IsTransient(err) {
			failure = &fault.Error{Cause: err.Error()}
		}
	}
	if redacted.IsNonRetryable = failure != nil; redacted.IsNonRetryable {
		// The run's error is set first, so that no follower takes the step's for the cause of a retry.
		recordErr = s.RecordFailure(ctx, call.Execution, failure)
		_, err := record(failure.Error())
		recordErr = errors.Join(recordErr, err)
	}
	if recordErr != nil {
		slog.WarnContext(ctx, "cannot record a step's error", "step", call.formatStep(), "error", fault.Redact(recordErr))
	}
	return redacted
}

// recoverPanic converts a panic to an error. It must be deferred directly.
func recoverPanic(err *error) {
	if value := recover(); value != nil {
		slog.Error("a step has panicked", "stack", string(debug.Stack()))
		*err = &fault.Error{Cause: "an internal error occurred", Detail: fmt.Sprint("panic: ", value)}
	}
}
