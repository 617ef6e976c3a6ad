package store_test

import (
	"errors"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/jackc/pgx/v5"

	"github.com/waybill-etl/waybill/internal/ledger"
	"github.com/waybill-etl/waybill/internal/store"
)

func TestBeginRunIsIdempotentAndSnapshotsTheJob(t *testing.T) {
	s, job := newStore(t), newJob(t, "shop")
	first := beginRun(t, s, job, "run")
	assertEqual(t, "job", first.Job, job)
	job.Force = true
	assertEqual(t, "run after a second BeginRun", beginRun(t, s, job, "run"), first, cmpopts.IgnoreFields(store.Run{}, "HeartbeatAge"))
	if _, err := s.GetRun(t.Context(), "unknown"); !errors.Is(err, store.ErrRunNotFound) {
		t.Errorf("GetRun of an unknown execution returned %v", err)
	}
}

func TestRunsOfOneSchemaBlockInOrder(t *testing.T) {
	s, ctx := newStore(t), t.Context()
	getNames := func(runs []store.Run, err error) (names []string) {
		requireNoError(t, err)
		for _, run := range runs {
			names = append(names, run.Name)
		}
		return names
	}
	first := beginRun(t, s, newJob(t, "shop"), "first")
	beginRun(t, s, newJob(t, "other"), "other")
	beginRun(t, s, newJob(t, "shop"), "second")
	third := beginRun(t, s, newJob(t, "shop"), "third")
	assertEqual(t, "runs that block the first", getNames(s.ListBlockingRuns(ctx, first.Execution)), nil)

	requireNoError(t, s.StopRun(ctx, first, ledger.Succeeded, ""))
	assertEqual(t, "runs that block the third after StopRun", getNames(s.ListBlockingRuns(ctx, third.Execution)), []string{"first", "second"})
	requireNoError(t, s.ReleaseRun(ctx, first))
	assertEqual(t, "runs that block the third after ReleaseRun", getNames(s.ListBlockingRuns(ctx, third.Execution)), []string{"second"})
	assertEqual(t, "unfinished runs", getNames(s.ListUnfinishedRuns(ctx)), []string{"other", "second", "third"})
}

func TestStopRunKeepsTheFirstStatus(t *testing.T) {
	s := newStore(t)
	run := beginRun(t, s, newJob(t, "shop"), "run")
	requireNoError(t, s.StopRun(t.Context(), run, ledger.Cancelled, "terminated"))
	requireNoError(t, s.StopRun(t.Context(), run, ledger.Failed, "too late"))
	summary, err := s.GetRunSummary(t.Context(), run.Execution)
	requireNoError(t, err)
	assertEqual(t, "status", summary.Status, ledger.Cancelled)
	assertEqual(t, "error", summary.Error, "terminated")
}

func TestReleaseRunDropsOnlyAnUnpublishedSchemaThatItCreated(t *testing.T) {
	s, ctx := newStore(t), t.Context()
	executeSQL(t, s, "CREATE SCHEMA s_existing")
	for _, schema := range []string{"s_existing", "s_published", "s_unpublished"} {
		run := beginRun(t, s, newJob(t, schema), schema)
		requireNoError(t, pgx.BeginFunc(ctx, s.Pool, func(tx pgx.Tx) error { _, err := run.CreateSchema(ctx, tx); return err }))
		executeSQL(t, s, "UPDATE waybill.runs SET published = true WHERE name = 's_published'")
		requireNoError(t, s.ReleaseRun(ctx, run))
	}
	schemas := queryValue[[]string](t, s, "SELECT array_agg(nspname::text ORDER BY nspname) FROM pg_namespace WHERE starts_with(nspname, 's_')")
	assertEqual(t, "remaining schemas", schemas, []string{"s_existing", "s_published"})
}

func TestRecordHeartbeatResetsTheHeartbeatAge(t *testing.T) {
	s := newStore(t)
	execution := beginRun(t, s, newJob(t, "shop"), "run").Execution
	getAge := func() time.Duration {
		run, err := s.GetRun(t.Context(), execution)
		requireNoError(t, err)
		return run.HeartbeatAge.Truncate(time.Hour)
	}
	executeSQL(t, s, "UPDATE waybill.runs SET seen_at = now() - interval '50 hours'")
	assertEqual(t, "age before the heartbeat", getAge(), 50*time.Hour)
	requireNoError(t, s.RecordHeartbeat(t.Context(), execution))
	assertEqual(t, "age after the heartbeat", getAge(), 0)
}

func TestReleaseRunLimitsHowLongAFrozenWorkerHoldsItsLock(t *testing.T) {
	s := newStore(t)
	run := beginRun(t, s, newJob(t, "shop"), "run")
	_, err := s.Pool.Exec(t.Context(), `ALTER TABLE waybill.runs
		ADD CHECK (finished_at IS NULL OR current_setting('idle_in_transaction_session_timeout') <> '0')`)
	requireNoError(t, err)
	requireNoError(t, s.ReleaseRun(t.Context(), run))
}

func TestStopRunReplacesARedactedErrorWithItsFullText(t *testing.T) {
	s := newStore(t)
	run := beginRun(t, s, newJob(t, "shop"), "run")
	var repeatCounts []int
	for _, message := range []string{"first", "first", "second"} {
		repeatCount, err := s.RecordStepError(t.Context(), run.Execution, store.StepError{ActivityID: "5", Message: message, Redacted: "redacted"})
		requireNoError(t, err)
		repeatCounts = append(repeatCounts, repeatCount)
	}
	assertEqual(t, "repeat counts", repeatCounts, []int{1, 2, 1})
	requireNoError(t, s.StopRun(t.Context(), run, ledger.Failed, "redacted"))
	summary, err := s.GetRunSummary(t.Context(), run.Execution)
	requireNoError(t, err)
	assertEqual(t, "error", summary.Error, "second")
}
