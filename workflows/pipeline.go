// Package workflows holds the workflow that runs every pipeline. The
// packages below it define the built-in pipelines.
package workflows

import (
	"fmt"

	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/waybill-etl/waybill/activities"
	"github.com/waybill-etl/waybill/internal/ledger"
	"github.com/waybill-etl/waybill/supervisor"
)

const (
	// TaskQueue is the queue that Waybill's workers poll.
	TaskQueue = "waybill"
	// DryRunTaskQueue is the only queue that a dry run polls when it hosts the embedded server.
	// Schedule firings and interrupted runs then stay on TaskQueue until another command polls it.
	DryRunTaskQueue = "waybill-dry-run"
)

// Input names a job that is stored in PostgreSQL, so that no one with access
// to Temporal alone can choose what SQL is run or what files are read.
type Input struct {
	Job string `json:"job"`
}

// maxRounds limits how often a run executes its load steps.
const maxRounds = 4

// maxExtraRounds limits the further rounds that each hold deliveries which PostgreSQL has refused.
const maxExtraRounds = 100

// act is a nil receiver, through which the compiler checks the names of activities.
var act *activities.Activities

// Pipeline runs a job. It is registered for every workflow type, so that the
// type can be the name of the job's pipeline.
func Pipeline(ctx workflow.Context, args converter.EncodedValues) (activities.Result, error) {
	var input Input
	if err := args.Get(&input); err != nil || input.Job == "" {
		return activities.Result{}, newNonRetryableError(`the workflow's input must be {"job": "NAME"}`)
	}
	r := &runState{}
	if err := workflow.SetQueryHandler(ctx, "status", r.queryStatus); err != nil {
		return activities.Result{}, err
	}
	return r.finishRun(ctx, r.executeSteps(ctx, input.Job))
}

func (r *runState) executeSteps(ctx workflow.Context, jobName string) error {
	if err := workflow.ExecuteActivity(withStepOptions(ctx, "job "+jobName), act.Begin, jobName).Get(ctx, &r.plan); err != nil {
		return err
	}
	if r.plan.BlockingRun != "" {
		if err := workflow.ExecuteActivity(withUnlimitedRetries(ctx, "for run "+r.plan.BlockingRun), act.Wait).Get(ctx, nil); err != nil {
			return err
		}
	}
	for {
		r.steps, r.restartReason = map[string]*StepStatus{}, ""
		if err := r.executeGraph(ctx, r.plan.Graph.Load); err != nil {
			return err
		}
		if r.restartReason == "" {
			return r.executeGraph(ctx, r.plan.Graph.Derive)
		}
		if r.round++; r.round == maxRounds+r.extraRounds || !r.hasRoomForRound(ctx) {
			return newNonRetryableError(fmt.Sprintf("the run restarted %d times, last because %s", r.round, r.restartReason))
		}
	}
}

// finishRun runs even if the workflow is cancelled.
func (r *runState) finishRun(ctx workflow.Context, failure error) (activities.Result, error) {
	if failure != nil && ctx.Err() != nil {
		failure = ctx.Err()
	}
	outcome := supervisor.ClassifyOutcome(failure)
	ctx, _ = workflow.NewDisconnectedContext(ctx)
	finished := activities.Finished{RunOutcome: outcome}
	if err := workflow.ExecuteActivity(withStepOptions(ctx, string(outcome.Status)), act.Finish, outcome).Get(ctx, &finished); err != nil && failure == nil {
		finished.RunOutcome = supervisor.ClassifyOutcome(err)
	}
	result := finished.Result
	if !result.DryRun && (result.Status == ledger.Failed || result.HeldFiles > result.RepeatedHeldFiles || finished.NotifiesLoad) {
		if err := workflow.ExecuteActivity(withShortTimeout(ctx, "webhook"), act.Notify, result).Get(ctx, nil); err != nil {
			workflow.GetLogger(ctx).Warn("cannot notify", "error", err)
		}
	}
	if finished.ChecksFreshness {
		if err := workflow.ExecuteActivity(withShortTimeout(ctx, "webhook"), act.CheckFreshness).Get(ctx, nil); err != nil {
			workflow.GetLogger(ctx).Warn("cannot check freshness", "error", err)
		}
	}
	if !result.DryRun && result.HeldFiles > 0 {
		if err := markHeldFiles(ctx, result.HeldFiles); err != nil {
			workflow.GetLogger(ctx).Warn("cannot mark the run's held files", "error", err)
		}
	}

	switch result.Status {
	case ledger.Succeeded:
		return result, nil
	case ledger.Cancelled:
		return result, temporal.NewCanceledError(result)
	default:
		return result, temporal.NewNonRetryableApplicationError(result.Error, activities.NonRetryableErrorType, nil, result)
	}
}

func newNonRetryableError(message string) error {
	return temporal.NewNonRetryableApplicationError(message, activities.NonRetryableErrorType, nil)
}
