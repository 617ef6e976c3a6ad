package activities

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/waybill-etl/waybill/internal/dag"
	"github.com/waybill-etl/waybill/internal/derive"
	"github.com/waybill-etl/waybill/internal/export"
	"github.com/waybill-etl/waybill/internal/load"
	"github.com/waybill-etl/waybill/internal/store"
)

// Extract finds the sources of every table and plans their chunks.
func (a *Activities) Extract(ctx context.Context, task store.Task) (Workload, error) {
	extracted, err := runStep[load.Extracted](ctx, a, task)
	return NewWorkload(extracted), err
}

// Fetch hashes, inspects and retains batches of new files.
func (a *Activities) Fetch(ctx context.Context, tasks store.Task) (total load.Fetched, err error) {
	for task := range tasks.SplitChunks() {
		fetched, err := runStep[load.Fetched](ctx, a, task)
		if err != nil {
			return total, err
		}
		total.Files, total.Bytes = total.Files+fetched.Files, total.Bytes+fetched.Bytes
	}
	return total, nil
}

// Validate parses and checks chunks, and stages their rows and rejects.
func (a *Activities) Validate(ctx context.Context, tasks store.Task) (total load.Validated, err error) {
	for task := range tasks.SplitChunks() {
		validated, err := runStep[load.Validated](ctx, a, task)
		if err != nil {
			return total, err
		}
		total.Read, total.Rejected = total.Read+validated.Read, total.Rejected+validated.Rejected
	}
	return total, nil
}

// Reconcile resolves one table's held files, duplicates, removals and orphans.
func (a *Activities) Reconcile(ctx context.Context, task store.Task) (load.Outcome, error) {
	return runStep[load.Outcome](ctx, a, task)
}

// Upsert publishes all loaded tables, their rejects and the ledger in one transaction.
func (a *Activities) Upsert(ctx context.Context, task store.Task) (load.Outcome, error) {
	return runStep[load.Outcome](ctx, a, task)
}

// Archive moves batches of committed files to the job's archive.
func (a *Activities) Archive(ctx context.Context, tasks store.Task) (total load.Archived, err error) {
	for task := range tasks.SplitChunks() {
		archived, err := runStep[load.Archived](ctx, a, task)
		if err != nil {
			return total, err
		}
		total.Files += archived.Files
	}
	return total, nil
}

// Aggregate refreshes one derived table or view.
func (a *Activities) Aggregate(ctx context.Context, task store.Task) (derive.Refreshed, error) {
	return runStep[derive.Refreshed](ctx, a, task)
}

// MineBaskets finds frequent itemsets and association rules.
func (a *Activities) MineBaskets(ctx context.Context, task store.Task) (derive.Mined, error) {
	return runStep[derive.Mined](ctx, a, task)
}

// Export writes the CSV and Parquet files.
func (a *Activities) Export(ctx context.Context, task store.Task) (export.Written, error) {
	return runStep[export.Written](ctx, a, task)
}

// Report writes report.html.
func (a *Activities) Report(ctx context.Context, task store.Task) (export.Reported, error) {
	return runStep[export.Reported](ctx, a, task)
}

// stepFunc does a step's work, and returns its result as JSON.
type stepFunc = func(context.Context, *store.Step) (json.RawMessage, error)

// steps has the work of each activity by its name, by which a child process finds it.
var steps = map[string]struct {
	kind dag.Kind
	work stepFunc
}{
	"Extract":     {dag.Extract, encodeResult(load.Extract)},
	"Fetch":       {dag.Extract, encodeResult(load.Fetch)},
	"Validate":    {dag.Validate, encodeResult(load.Validate)},
	"Reconcile":   {dag.Reconcile, encodeResult(load.Reconcile)},
	"Upsert":      {dag.Upsert, encodeResult(load.Upsert)},
	"Archive":     {dag.Archive, encodeResult(load.Archive)},
	"Aggregate":   {dag.Aggregate, encodeResult(derive.Aggregate)},
	"MineBaskets": {dag.MineBaskets, encodeResult(derive.MineBaskets)},
	"Export":      {dag.Export, encodeResult(export.Export)},
	"Report":      {dag.Report, encodeResult(export.Report)},
}

func encodeResult[Result any](work func(context.Context, *store.Step) (Result, error)) stepFunc {
	return func(ctx context.Context, step *store.Step) (json.RawMessage, error) {
		result, err := work(ctx, step)
		if err != nil {
			return nil, err
		}
		return json.Marshal(result)
	}
}

// runOnce calls work, or returns the step's stored result if it has already committed.
func (i invocation) runOnce(ctx context.Context, s *store.Store, work stepFunc) (json.RawMessage, error) {
	return store.RunStepOnce(ctx, s, store.Attempt{Execution: i.Execution, Kind: steps[i.ActivityName].kind, Task: i.Task, Number: i.Attempt}, work)
}

var errNeedsIsolation = errors.New("the step must be executed in a child process")

// runStep executes the current activity's step, in this process or in a child process.
func runStep[Result any](ctx context.Context, a *Activities, task store.Task) (result Result, err error) {
	call := getInvocation(ctx, task)
	encoded, err := call.runOnce(ctx, a.Store, func(ctx context.Context, step *store.Step) (json.RawMessage, error) {
		if needsIsolation, err := a.needsIsolation(ctx, step); err != nil {
			return nil, err
		} else if needsIsolation {
			return nil, errNeedsIsolation
		}
		return steps[call.ActivityName].work(ctx, step)
	})
	if errors.Is(err, errNeedsIsolation) {
		encoded, err = a.runInChildProcess(ctx, call)
	}
	if err == nil {
		err = json.Unmarshal(encoded, &result)
	}
	return result, err
}
