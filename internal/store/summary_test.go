package store_test

import (
	"context"
	"testing"

	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/waybill-etl/waybill/internal/dag"
	"github.com/waybill-etl/waybill/internal/fault"
	"github.com/waybill-etl/waybill/internal/ledger"
	"github.com/waybill-etl/waybill/internal/store"
)

func TestSummaryCombinesTheLastRoundAndTheFirstFailure(t *testing.T) {
	s, ctx := newStore(t), t.Context()
	run := beginRun(t, s, newJob(t, "shop"), "run")
	commitStep := func(kind dag.Kind, task store.Task, summary store.StepSummary) {
		_, err := store.RunStepOnce(ctx, s, store.Attempt{Execution: run.Execution, Kind: kind, Task: task}, func(_ context.Context, step *store.Step) (bool, error) {
			step.Summary = summary
			return true, nil
		})
		requireNoError(t, err)
	}
	counts := map[string]ledger.Counts{"lines": {Read: 2, Inserted: 2}, "orders": {Read: 1, Rejected: 1}}
	held := []ledger.Held{{File: "a.csv", Cause: "it is empty"}}
	commitStep(dag.Extract, store.Task{}, store.StepSummary{Notes: []string{"round 0"}})
	commitStep(dag.Validate, store.Task{Round: 1, Table: "orders", Chunk: 2}, store.StepSummary{Notes: []string{"chunk 2"}})
	commitStep(dag.Validate, store.Task{Round: 1, Table: "orders", Chunk: 1}, store.StepSummary{Notes: []string{"chunk 1"}})
	commitStep(dag.Upsert, store.Task{Round: 1}, store.StepSummary{Tables: counts})
	requireNoError(t, s.RecordFailure(ctx, run.Execution, &fault.Error{Cause: "cause", Detail: "detail", Held: held}))
	requireNoError(t, s.RecordFailure(ctx, run.Execution, fault.NonRetryable("second failure")))
	requireNoError(t, s.StopRun(ctx, run, ledger.Failed, "cause"))
	requireNoError(t, s.RecordFailureReport(ctx, run, "/out/report.html"))

	summary, err := s.GetRunSummary(ctx, run.Execution)
	requireNoError(t, err)
	assertEqual(t, "summary", summary, ledger.Run{
		ID: "run", Pipeline: "shop", Schema: "shop", Job: "shop", Status: ledger.Failed, Error: "cause: detail", Started: run.Started,
		Outputs: []string{"/out/report.html"}, Held: held, Tables: counts, Order: []string{"orders", "lines"}, Notes: []string{"chunk 1", "chunk 2"},
	}, cmpopts.IgnoreFields(ledger.Run{}, "Steps"))
	var finishedSteps []string
	for _, step := range summary.Steps {
		if !step.Finished.IsZero() {
			finishedSteps = append(finishedSteps, step.Name)
		}
	}
	assertEqual(t, "finished steps", finishedSteps, []string{"Validate orders", "Upsert"})
}

func TestListRunSummariesFilters(t *testing.T) {
	s := newStore(t)
	beginRun(t, s, newJob(t, "shop"), "first")
	beginRun(t, s, newJob(t, "other"), "second")
	beginRun(t, s, newJob(t, "shop"), "third")
	for _, test := range []struct {
		filter   store.RunFilter
		expected []string
	}{
		{store.RunFilter{}, []string{"third", "second", "first"}},
		{store.RunFilter{Limit: 2}, []string{"third", "second"}},
		{store.RunFilter{Job: "shop"}, []string{"third", "first"}},
		{store.RunFilter{Name: "second"}, []string{"second"}},
		{store.RunFilter{Execution: "first-execution"}, []string{"first"}},
		{store.RunFilter{Name: "second", Job: "shop"}, nil},
	} {
		runs, err := s.ListRunSummaries(t.Context(), test.filter)
		requireNoError(t, err)
		var names []string
		for _, run := range runs {
			names = append(names, run.ID)
		}
		assertEqual(t, "run names", names, test.expected)
	}
}
