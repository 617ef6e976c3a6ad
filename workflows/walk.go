package workflows

import (
	"cmp"
	"fmt"
	"slices"

	"go.temporal.io/sdk/workflow"

	"github.com/waybill-etl/waybill/activities"
	"github.com/waybill-etl/waybill/internal/dag"
	"github.com/waybill-etl/waybill/internal/load"
	"github.com/waybill-etl/waybill/internal/store"
)

// runState is the workflow's state.
type runState struct {
	plan  activities.Plan
	work  activities.Workload
	steps map[string]*StepStatus
	// round is the number of restarts so far. A non-empty restartReason requests another.
	round         int
	restartReason string
	// extraRounds is the number of restarts that do not count towards maxRounds.
	extraRounds int
}

// executeGraph starts each step as soon as its dependencies are done, and stops at the first failure.
func (r *runState) executeGraph(ctx workflow.Context, nodes []dag.Node) error {
	stepsCtx, cancel := workflow.WithCancel(ctx)
	defer cancel()
	var failure error
	remainingCount, runningCount := len(nodes), 0
	for _, node := range nodes {
		workflow.Go(stepsCtx, func(ctx workflow.Context) {
			if workflow.Await(ctx, func() bool { return runningCount < maxRunningSteps && !slices.ContainsFunc(node.Needs, r.isPending) }) != nil {
				return
			}
			runningCount++
			r.steps[node.Name()] = &StepStatus{Step: node.Name()}
			r.publishProgress(ctx)
			err := r.executeStep(ctx, node)
			failure = cmp.Or(failure, err)
			r.steps[node.Name()].Done = err == nil
			r.publishProgress(ctx)
			remainingCount--
			runningCount--
		})
	}
	cancelled := workflow.Await(ctx, func() bool { return remainingCount == 0 || failure != nil })
	return cmp.Or(failure, cancelled)
}

func (r *runState) isPending(name string) bool { return r.steps[name] == nil || !r.steps[name].Done }

func (r *runState) executeStep(ctx workflow.Context, node dag.Node) error {
	task := store.Task{Table: node.Subject, Round: r.round}
	var outcome load.Outcome
	var err error
	switch work := r.findWork(node.Subject); node.Kind {
	case dag.Extract:
		err = r.extract(ctx, task, r.steps[node.Name()])
	case dag.Validate:
		err = r.validateChunks(ctx, task, work.Chunks, r.steps[node.Name()])
	case dag.Reconcile:
		if !work.Idle {
			err = workflow.ExecuteActivity(withStepOptions(ctx, task.Table), act.Reconcile, task).Get(ctx, &outcome)
		}
	case dag.Upsert:
		if r.restartReason == "" {
			err = workflow.ExecuteActivity(withStepOptions(ctx, "publish to "+r.plan.Schema), act.Upsert, task).Get(ctx, &outcome)
		}
	case dag.Archive:
		err = r.archive(ctx, task, r.steps[node.Name()])
	case dag.Aggregate:
		err = workflow.ExecuteActivity(withStepOptions(ctx, task.Table), act.Aggregate, task).Get(ctx, nil)
	case dag.MineBaskets:
		err = workflow.ExecuteActivity(withStepOptions(ctx, task.Table), act.MineBaskets, task).Get(ctx, nil)
	case dag.Export:
		err = workflow.ExecuteActivity(withStepOptions(ctx, "files of "+r.plan.Pipeline), act.Export, task).Get(ctx, nil)
	case dag.Report:
		err = workflow.ExecuteActivity(withStepOptions(ctx, "report.html"), act.Report, task).Get(ctx, nil)
	}
	if outcome.HasNewHolds {
		r.extraRounds = min(r.extraRounds+1, maxExtraRounds)
	}
	r.restartReason = cmp.Or(r.restartReason, outcome.RestartReason)
	return err
}

func (r *runState) findWork(table string) load.Work {
	if i := slices.IndexFunc(r.work.Tables, func(w load.Work) bool { return w.Table == table }); i >= 0 {
		return r.work.Tables[i]
	}
	return load.Work{}
}

// extract lists the inputs. If many bytes are new, it has them fetched in batches and then lists the inputs again.
func (r *runState) extract(ctx workflow.Context, task store.Task, status *StepStatus) error {
	for {
		r.work = activities.Workload{}
		err := workflow.ExecuteActivity(withStepOptions(ctx, "sources of "+r.plan.Pipeline), act.Extract, task).Get(ctx, &r.work)
		if err != nil || len(r.work.Fetches) == 0 {
			return err
		}
		if err := r.executeChunks(ctx, task, r.work.Fetches, status, func(ctx workflow.Context, task store.Task, label string) workflow.Future {
			return workflow.ExecuteActivity(withStepOptions(ctx, fmt.Sprintf("batch %d of %d: %s", task.Chunk, status.Chunks, label)), act.Fetch, task)
		}); err != nil {
			return err
		}
		task.Chunk = status.Chunks + 1
	}
}

func (r *runState) validateChunks(ctx workflow.Context, task store.Task, chunks []string, status *StepStatus) error {
	return r.executeChunks(ctx, task, chunks, status, func(ctx workflow.Context, task store.Task, label string) workflow.Future {
		return workflow.ExecuteActivity(withStepOptions(ctx, fmt.Sprintf("%s, chunk %d of %d: %s", task.Table, task.Chunk, status.Chunks, label)), act.Validate, task)
	})
}

// executeChunks starts one activity for each label, and waits for all or for the first failure. Chunks are numbered from 1.
func (r *runState) executeChunks(ctx workflow.Context, task store.Task, labels []string, status *StepStatus, start func(workflow.Context, store.Task, string) workflow.Future) error {
	status.Chunks = cmp.Or(r.work.ChunkCounts[task.Table], len(labels))
	chunksPerActivity := max(r.work.ChunksPerActivity, 1)
	var failure error
	selector := workflow.NewSelector(ctx)
	for startedCount, doneCount := 0, 0; doneCount < len(labels) && failure == nil; doneCount++ {
		for ; startedCount < min(doneCount+maxPendingChunks, len(labels)); startedCount++ {
			task.Chunk = startedCount*chunksPerActivity + 1
			chunkCount := min(chunksPerActivity, status.Chunks-task.Chunk+1)
			if chunksPerActivity > 1 {
				task.LastChunk = task.Chunk + chunkCount - 1
			}
			selector.AddFuture(start(ctx, task, labels[startedCount]), func(future workflow.Future) {
				var validated load.Validated
				failure = future.Get(ctx, &validated)
				status.ChunksDone, status.Rows = status.ChunksDone+chunkCount, status.Rows+validated.Read
			})
		}
		r.publishProgress(ctx)
		selector.Select(ctx)
	}
	return failure
}
