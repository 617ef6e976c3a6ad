package runclient_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"go.temporal.io/sdk/temporal"

	"github.com/waybill-etl/waybill/activities"
	"github.com/waybill-etl/waybill/internal/ledger"
	"github.com/waybill-etl/waybill/internal/pg"
	"github.com/waybill-etl/waybill/internal/store"
	"github.com/waybill-etl/waybill/internal/testenv"
	"github.com/waybill-etl/waybill/migrations"
	"github.com/waybill-etl/waybill/pipeline"
	"github.com/waybill-etl/waybill/starter/runclient"
	"github.com/waybill-etl/waybill/supervisor/temporaltest"
	"github.com/waybill-etl/waybill/workers"
)

func TestMain(m *testing.M) {
	if slices.Contains(os.Args, activities.StepCommand) {
		if activities.ServeStep(context.Background()) != nil {
			os.Exit(1)
		}
		return
	}
	os.Exit(testenv.Main(m))
}

// TestClient shares one Temporal server among its subtests. Each has its own database and task queue.
func TestClient(t *testing.T) {
	server := temporaltest.StartServer(t, fmt.Sprint("limit.historyCount.error=", maxHistoryLength))
	for name, test := range map[string]func(*testing.T, harness){
		"successful run":           testSuccessfulRun,
		"failed run":               testFailedRun,
		"events and cancel":        testEventsAndCancel,
		"cancel without worker":    testCancelWithoutWorker,
		"workflow is terminated":   testTerminatedWorkflow,
		"transient error":          testTransientErrorIsShownAndRetried,
		"repeated unknown error":   testRepeatedUnknownErrorIsFinal,
		"statement timeout":        testStatementTimeoutIsFinal,
		"history limit":            testHistoryLimitIsReported,
		"webhook with Retry-After": testWebhookRetryAfter,
		"foreign workflow":         testForeignWorkflowIsNoRun,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
			defer cancel()
			pool, err := pg.Connect(ctx, testenv.Database(t), 8)
			requireNoError(t, err)
			t.Cleanup(pool.Reset)
			requireNoError(t, migrations.Apply(ctx, pool))
			test(t, harness{&runclient.Client{Store: &store.Store{Pool: pool}, Temporal: server, TaskQueue: t.Name()}, t, ctx})
		})
	}
}

type harness struct {
	*runclient.Client
	t   *testing.T
	ctx context.Context
}

func (h harness) startWorker() {
	worker, err := workers.Start(workers.Config{Store: h.Store, Temporal: h.Temporal, TaskQueue: h.TaskQueue, Slots: 4})
	requireNoError(h.t, err)
	h.t.Cleanup(worker.Stop)
}

// newJob returns a job whose publish step sleeps for the given seconds, and fails if they are negative.
func (h harness) newJob(seconds string) store.Job {
	spec, err := pipeline.Parse("test.yaml", []byte(`name: sleep
tables: {sleeps: {mode: replace, columns: {seconds: integer, note: text}}}
checks: {valid: "SELECT FROM sleeps WHERE pg_sleep(seconds)::text <> '' OR seconds < 0"}`), nil)
	requireNoError(h.t, err)
	path := filepath.Join(h.t.TempDir(), "sleeps.csv")
	requireNoError(h.t, os.WriteFile(path, []byte("seconds,note\n"+seconds+",\n"), 0o666))
	return store.Job{Spec: spec, Schema: "test", Paths: []string{path}, Out: h.t.TempDir()}
}

func (h harness) startRun(job store.Job) runclient.Handle {
	handle, err := h.StartRun(h.ctx, job)
	requireNoError(h.t, err)
	return handle
}

func (h harness) waitForRun(handle runclient.Handle) ledger.Run {
	run, err := h.WaitForRun(h.ctx, handle)
	requireNoError(h.t, err)
	return run
}

// followUntil follows the run until the expected event arrives, and then cancels FollowRun's context.
func (h harness) followUntil(handle runclient.Handle, expected runclient.Event) {
	h.t.Helper()
	ctx, cancel := context.WithCancelCause(h.ctx)
	defer cancel(nil)
	errReceived := errors.New("received")
	var lastEvent runclient.Event
	run, err := h.FollowRun(ctx, handle, func(event runclient.Event) {
		if lastEvent = event; cmp.Equal(event, expected) {
			cancel(errReceived)
		}
	})
	if !errors.Is(err, errReceived) {
		h.t.Fatalf("FollowRun returned %+v and %v; the last event was %#v, expected %#v", run, err, lastEvent, expected)
	}
}

var stagedEvent = runclient.ProgressEvent{Tables: []ledger.Progress{{Table: "sleeps", Chunks: 1, ChunksDone: 1, Rows: 1}}}

func testSuccessfulRun(t *testing.T, h harness) {
	h.startWorker()
	job := h.newJob("0")
	handle := h.startRun(job)
	run := h.waitForRun(handle)
	assertEqual(t, "status", run.Status, ledger.Succeeded)
	assertEqual(t, "counts", run.Tables, map[string]ledger.Counts{"sleeps": {Files: 1, Read: 1, Inserted: 1}})
	assertEqual(t, "job name of an equal job", h.waitForRun(h.startRun(job)).Job, run.Job)

	_, err := h.FindUnfinishedRun(h.ctx, handle.Name)
	assertEqual[error](t, "error of FindUnfinishedRun", err, runclient.AlreadyFinishedError{Name: handle.Name, Status: ledger.Succeeded})
	cancelled, err := h.CancelRun(h.ctx, handle)
	requireNoError(t, err)
	assertEqual(t, "summary after a late CancelRun", cancelled, run)
}

func testFailedRun(t *testing.T, h harness) {
	h.startWorker()
	job := h.newJob("-1")
	run := h.waitForRun(h.startRun(job))
	assertEqual(t, "status", run.Status, ledger.Failed)
	assertEqual(t, "outputs", run.Outputs, []string{filepath.Join(job.Out, "report.html")})
}

func testEventsAndCancel(t *testing.T, h harness) {
	h.startWorker()
	first := h.startRun(h.newJob("600"))
	h.followUntil(first, stagedEvent)
	second := h.startRun(h.newJob("0"))
	h.followUntil(second, runclient.BlockedEvent{BlockingRun: first.Name, Schema: "test"})

	// Both runs have continued without a follower.
	found, err := h.FindUnfinishedRun(h.ctx, first.Name)
	requireNoError(t, err)
	assertEqual(t, "handle", found, first)
	cancelled, err := h.CancelRun(h.ctx, found)
	requireNoError(t, err)
	assertEqual(t, "status of the cancelled run", cancelled.Status, ledger.Cancelled)
	assertEqual(t, "status of the blocked run", h.waitForRun(second).Status, ledger.Succeeded)
}

func testCancelWithoutWorker(t *testing.T, h harness) {
	if _, err := h.FindUnfinishedRun(h.ctx, "unknown"); !errors.Is(err, runclient.ErrUnknownRun) {
		t.Errorf("FindUnfinishedRun of an unknown name returned %v", err)
	}
	handle := h.startRun(h.newJob("0"))
	h.followUntil(handle, runclient.NoWorkerEvent{})
	found, err := h.FindUnfinishedRun(h.ctx, handle.Name)
	requireNoError(t, err)
	assertEqual(t, "execution", found.Execution, handle.Execution)
	cancelled, err := h.CancelRun(h.ctx, found)
	requireNoError(t, err)
	assertEqual(t, "status", cancelled.Status, ledger.Cancelled)

	h.startWorker()
	if err := h.Temporal.GetWorkflow(h.ctx, handle.Name, handle.Execution).Get(h.ctx, nil); !temporal.IsCanceledError(err) {
		t.Errorf("the workflow returned %v once a worker started, expected cancellation", err)
	}
}

func testTerminatedWorkflow(t *testing.T, h harness) {
	h.startWorker()
	handle := h.startRun(h.newJob("600"))
	h.followUntil(handle, stagedEvent)
	requireNoError(t, h.Temporal.TerminateWorkflow(h.ctx, handle.Name, handle.Execution, "maintenance"))
	run := h.waitForRun(handle)
	assertEqual(t, "outcome", []string{string(run.Status), run.Error}, []string{"cancelled", "the run was terminated in Temporal: maintenance"})
	unfinishedRuns, err := h.Store.ListUnfinishedRuns(h.ctx)
	requireNoError(t, err)
	assertEqual(t, "unfinished run count", len(unfinishedRuns), 0)
}

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func assertEqual[T any](t *testing.T, description string, actual, expected T) {
	t.Helper()
	if diff := cmp.Diff(expected, actual); diff != "" {
		t.Errorf("%s (-expected +actual):\n%s", description, diff)
	}
}
