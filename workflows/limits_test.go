package workflows

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/waybill-etl/waybill/activities"
	"github.com/waybill-etl/waybill/internal/dag"
	"github.com/waybill-etl/waybill/internal/lifecycle"
	"github.com/waybill-etl/waybill/internal/load"
	"github.com/waybill-etl/waybill/internal/store"
	"github.com/waybill-etl/waybill/pipeline"
	"github.com/waybill-etl/waybill/supervisor/temporaltest"
)

// fakeEngine has the activities of a run with any number of tables and chunks, and counts how often each chunk is executed.
type fakeEngine struct {
	tableCount, chunkCount, fetchCount int
	mutex                              sync.Mutex
	executionCounts                    map[store.Task]int
}

func (e *fakeEngine) Begin(context.Context, string) (activities.Plan, error) {
	var spec pipeline.Spec
	for i := range e.tableCount {
		spec.Tables = append(spec.Tables, pipeline.Table{Name: fmt.Sprint("table_", i)})
	}
	return activities.Plan{Graph: dag.Graph{Load: dag.Of(&spec).Load}}, nil
}

func (e *fakeEngine) Extract(_ context.Context, task store.Task) (activities.Workload, error) {
	const label = "a file whose name is long enough for 40,000 of them to exceed a payload.csv"
	var extracted load.Extracted
	if task.Chunk <= e.fetchCount && e.fetchCount > 0 {
		extracted.Fetches = slices.Repeat([]string{label}, e.fetchCount)
	} else {
		for i := range e.tableCount {
			extracted.Tables = append(extracted.Tables, load.Work{Table: fmt.Sprint("table_", i), Chunks: slices.Repeat([]string{label}, e.chunkCount), Idle: true})
		}
	}
	return activities.NewWorkload(extracted), nil
}

func (e *fakeEngine) Validate(_ context.Context, tasks store.Task) error {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	for task := range tasks.SplitChunks() {
		e.executionCounts[task]++
	}
	return nil
}

func (e *fakeEngine) Fetch(ctx context.Context, tasks store.Task) error {
	return e.Validate(ctx, tasks)
}

func (e *fakeEngine) Upsert(context.Context, store.Task) error { return nil }

func (e *fakeEngine) Finish(_ context.Context, outcome lifecycle.RunOutcome) (activities.Finished, error) {
	return activities.Finished{RunOutcome: outcome}, nil
}

func TestHistoryAndPendingActivitiesAreBounded(t *testing.T) {
	server := temporaltest.StartServer(t)
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	startRun := func(t *testing.T, register func(worker.Worker)) client.WorkflowRun {
		w := worker.New(server, t.Name(), worker.Options{DeadlockDetectionTimeout: time.Minute, MaxConcurrentActivityExecutionSize: 32})
		w.RegisterDynamicWorkflow(Pipeline, workflow.DynamicRegisterOptions{})
		register(w)
		requireNoError(t, w.Start())
		t.Cleanup(w.Stop)
		run, err := server.ExecuteWorkflow(ctx, client.StartWorkflowOptions{TaskQueue: t.Name()}, "test", Input{Job: "job"})
		requireNoError(t, err)
		return run
	}

	t.Run("many chunks", func(t *testing.T) {
		engine := &fakeEngine{tableCount: 3, chunkCount: 20_001, fetchCount: 1999, executionCounts: map[store.Task]int{}}
		run := startRun(t, func(w worker.Worker) { w.RegisterActivity(engine) })
		requireNoError(t, run.Get(ctx, nil))
		expected := map[store.Task]int{}
		for table, chunkCount := range map[string]int{"": engine.fetchCount, "table_0": engine.chunkCount, "table_1": engine.chunkCount, "table_2": engine.chunkCount} {
			for i := range chunkCount {
				expected[store.Task{Table: table, Chunk: i + 1}] = 1
			}
		}
		if !cmp.Equal(expected, engine.executionCounts) {
			t.Errorf("%d chunks were executed, expected each of %d once", len(engine.executionCounts), len(expected))
		}
		description, err := server.DescribeWorkflowExecution(ctx, run.GetID(), "")
		requireNoError(t, err)
		if length := description.GetWorkflowExecutionInfo().GetHistoryLength(); length > (2*activities.MaxChunkActivities+10)*eventsPerActivity {
			t.Errorf("the history has %d events", length)
		}
	})

	t.Run("many tables", func(t *testing.T) {
		engine := &fakeEngine{tableCount: 2100, chunkCount: 1}
		isValidating := make(chan struct{})
		signalStart := sync.OnceFunc(func() { close(isValidating) })
		run := startRun(t, func(w worker.Worker) {
			w.RegisterActivity(engine.Begin)
			w.RegisterActivity(engine.Extract)
			w.RegisterActivityWithOptions(func(ctx context.Context, _ store.Task) error {
				signalStart()
				<-activity.GetWorkerStopChannel(ctx)
				return nil
			}, activity.RegisterOptions{Name: "Validate"})
		})
		select {
		case <-isValidating:
		case <-ctx.Done():
			t.Fatal("no Validate activity has started")
		}
		description, err := server.DescribeWorkflowExecution(ctx, run.GetID(), "")
		requireNoError(t, err)
		if pendingCount := len(description.GetPendingActivities()); pendingCount != maxRunningSteps {
			t.Errorf("%d activities are pending, expected %d", pendingCount, maxRunningSteps)
		}
		requireNoError(t, server.TerminateWorkflow(ctx, run.GetID(), "", "the test is done"))
	})
}

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
