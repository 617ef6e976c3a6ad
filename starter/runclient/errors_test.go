package runclient_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/client"
	"google.golang.org/protobuf/encoding/prototext"

	"github.com/waybill-etl/waybill/internal/ledger"
	"github.com/waybill-etl/waybill/internal/store"
	"github.com/waybill-etl/waybill/pipeline"
	"github.com/waybill-etl/waybill/starter/runclient"
	"github.com/waybill-etl/waybill/workers"
)

// maxHistoryLength is the test server's limit. An ordinary run of these tests stays below it.
const maxHistoryLength = 150

func (h harness) executeSQL(sql string) {
	h.t.Helper()
	_, err := h.Store.Pool.Exec(h.ctx, sql)
	requireNoError(h.t, err)
}

func (h harness) queryText(sql string) (text string) {
	h.t.Helper()
	requireNoError(h.t, h.Store.Pool.QueryRow(h.ctx, sql).Scan(&text))
	return text
}

// runAndListRetries returns a job's run, and the causes of its RetryEvents.
func (h harness) runAndListRetries(job store.Job) (run ledger.Run, causes []string) {
	run, err := h.FollowRun(h.ctx, h.startRun(job), func(event runclient.Event) {
		if retry, ok := event.(runclient.RetryEvent); ok {
			causes = append(causes, retry.Cause)
		}
	})
	requireNoError(h.t, err)
	return run, causes
}

// newRaisingJob returns a job whose first failureCount attempts to publish raise an error with code and a cell value.
func (h harness) newRaisingJob(code string, failureCount int) store.Job {
	h.executeSQL(fmt.Sprintf(`CREATE SEQUENCE public.attempts; CREATE FUNCTION public.raise(value bigint) RETURNS boolean LANGUAGE plpgsql AS $$ BEGIN
		IF nextval('public.attempts') <= %d THEN RAISE 'PRIVATE %%', value USING ERRCODE = '%s'; END IF; RETURN false; END $$`, failureCount, code))
	job := h.newJob("7")
	job.Spec.Checks[0].SQL = "SELECT FROM sleeps WHERE public.raise(seconds)"
	return job
}

func (h harness) assertHistoryIsRedacted(run ledger.Run) {
	for events := h.Temporal.GetWorkflowHistory(h.ctx, run.ID, "", false, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT); events.HasNext(); {
		event, err := events.Next()
		requireNoError(h.t, err)
		if text := prototext.Format(event); strings.Contains(text, "PRIVATE") {
			h.t.Errorf("the history has a cell value:\n%s", text)
		}
	}
}

func testTransientErrorIsShownAndRetried(t *testing.T, h harness) {
	h.startWorker()
	run, causes := h.runAndListRetries(h.newRaisingJob("40001", 3))
	assertEqual(t, "status", run.Status, ledger.Succeeded)
	assertEqual(t, "causes", causes, []string{"Upsert: check valid: ERROR: PRIVATE 7 (SQLSTATE 40001)"})
	h.assertHistoryIsRedacted(run)
}

func testRepeatedUnknownErrorIsFinal(t *testing.T, h harness) {
	h.startWorker()
	run, _ := h.runAndListRetries(h.newRaisingJob("57014", 100))
	assertEqual(t, "error", run.Error, "check valid: ERROR: PRIVATE 7 (SQLSTATE 57014)")
	assertEqual(t, "attempts", h.queryText("SELECT last_value::text FROM public.attempts"), "3")
	h.assertHistoryIsRedacted(run)
}

func testStatementTimeoutIsFinal(t *testing.T, h harness) {
	h.executeSQL(fmt.Sprintf("ALTER ROLE CURRENT_USER IN DATABASE %s SET statement_timeout = '4s'", h.queryText("SELECT current_database()")))
	h.Store.Pool.Reset()
	h.startWorker()
	run, causes := h.runAndListRetries(h.newJob("600"))
	assertEqual(t, "error", run.Error, "check valid: canceling statement due to statement timeout: raise statement_timeout for Waybill's role")
	assertEqual(t, "causes of retries", causes, nil)
}

func testHistoryLimitIsReported(t *testing.T, h harness) {
	h.startWorker()
	job := h.newJob("0")
	for i := range maxHistoryLength {
		job.Spec.Derived = append(job.Spec.Derived, pipeline.Derived{Name: fmt.Sprint("derived_", i), SQL: "SELECT 1 AS one"})
	}
	run := h.waitForRun(h.startRun(job))
	assertEqual(t, "outcome", []string{string(run.Status), run.Error}, []string{"failed", "Temporal terminated the run: Workflow history count exceeds limit."})
}

func testWebhookRetryAfter(t *testing.T, h harness) {
	calls := make(chan time.Time, 10)
	hook := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if calls <- time.Now(); len(calls) == 1 {
			w.Header().Set("Retry-After", "3")
			w.WriteHeader(http.StatusTooManyRequests)
		}
	}))
	defer hook.Close()
	worker, err := workers.Start(workers.Config{Store: h.Store, Temporal: h.Temporal, TaskQueue: h.TaskQueue, Slots: 4, WebhookURL: hook.URL})
	requireNoError(t, err)
	defer worker.Stop()
	h.waitForRun(h.startRun(h.newJob("-1")))
	if len(calls) != 2 {
		t.Fatalf("the webhook was called %d times", len(calls))
	}
	// A slow machine only lengthens the delay.
	if first, second := <-calls, <-calls; second.Sub(first) < 3*time.Second {
		t.Errorf("the second call came after %v", second.Sub(first))
	}
}

func testForeignWorkflowIsNoRun(t *testing.T, h harness) {
	_, err := h.Temporal.ExecuteWorkflow(h.ctx, client.StartWorkflowOptions{ID: "invoice-1", TaskQueue: "billing"}, "Invoice")
	requireNoError(t, err)
	if _, err := h.FindUnfinishedRun(h.ctx, "invoice-1"); !errors.Is(err, runclient.ErrUnknownRun) {
		t.Errorf("FindUnfinishedRun returned %v", err)
	}
}
