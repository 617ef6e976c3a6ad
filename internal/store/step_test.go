package store_test

import (
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"golang.org/x/sync/errgroup"

	"github.com/waybill-etl/waybill/internal/dag"
	"github.com/waybill-etl/waybill/internal/fault"
	"github.com/waybill-etl/waybill/internal/ledger"
	"github.com/waybill-etl/waybill/internal/pg"
	"github.com/waybill-etl/waybill/internal/store"
	"github.com/waybill-etl/waybill/internal/testenv"
)

// stepHarness executes steps whose work is to insert their attempt number into the table effects.
type stepHarness struct {
	t     *testing.T
	store *store.Store
	run   store.Run
}

func newStepHarness(t *testing.T) stepHarness { return openStepHarness(t, newStore(t)) }

func openStepHarness(t *testing.T, s *store.Store) stepHarness {
	executeSQL(t, s, "CREATE TABLE public.effects (attempt integer)")
	return stepHarness{t, s, beginRun(t, s, newJob(t, "shop"), "run")}
}

// runAttempt returns the number of the attempt that committed. It calls beforeCommit after the insert.
func (h stepHarness) runAttempt(task store.Task, number int, beforeCommit func() error) (int, error) {
	attempt := store.Attempt{Execution: h.run.Execution, Kind: dag.Validate, Task: task, Number: number}
	return store.RunStepOnce(h.t.Context(), h.store, attempt, func(ctx context.Context, step *store.Step) (int, error) {
		if _, err := step.Tx.Exec(ctx, "INSERT INTO public.effects VALUES ($1)", step.Attempt); err != nil || beforeCommit == nil {
			return step.Attempt, err
		}
		return step.Attempt, beforeCommit()
	})
}

// suspendAttempt leaves an attempt's transaction open, as a suspended worker would. resume returns its error.
func (h stepHarness) suspendAttempt(task store.Task, number int) (resume func() error) {
	suspended, resumed, result := make(chan struct{}), make(chan struct{}), make(chan error, 1)
	go func() {
		_, err := h.runAttempt(task, number, func() error {
			close(suspended)
			select {
			case <-resumed:
			case <-h.t.Context().Done():
			}
			return nil
		})
		result <- err
	}()
	select {
	case <-suspended:
	case err := <-result:
		h.t.Fatalf("attempt %d returned %v before its work", number, err)
	}
	return func() error { close(resumed); return <-result }
}

func (h stepHarness) assertEffects(expected ...int) {
	h.t.Helper()
	assertEqual(h.t, "committed attempts", queryValue[[]int](h.t, h.store, "SELECT array_agg(attempt ORDER BY attempt) FROM public.effects"), expected)
}

func TestFailedAttemptRollsBackAndCommittedAttemptIsNotRepeated(t *testing.T) {
	h, failure := newStepHarness(t), errors.New("failure")
	if _, err := h.runAttempt(store.Task{}, 1, func() error { return failure }); !errors.Is(err, failure) {
		t.Errorf("attempt 1 returned %v", err)
	}
	for _, number := range []int{2, 3} {
		result, err := h.runAttempt(store.Task{}, number, nil)
		requireNoError(t, err)
		assertEqual(t, "result", result, 2)
	}
	h.assertEffects(2)
}

func TestTasksDifferByTableChunkAndRound(t *testing.T) {
	h := newStepHarness(t)
	resume := h.suspendAttempt(store.Task{}, 1)
	for i, task := range []store.Task{{Table: "orders"}, {Chunk: 1}, {Round: 1}} {
		_, err := h.runAttempt(task, i+2, nil)
		requireNoError(t, err)
	}
	requireNoError(t, resume())
	h.assertEffects(1, 2, 3, 4)
}

func TestLaterAttemptTerminatesASuspendedAttempt(t *testing.T) {
	h := newStepHarness(t)
	resume := h.suspendAttempt(store.Task{}, 9)
	_, err := h.runAttempt(store.Task{}, 10, nil)
	requireNoError(t, err)
	if resume() == nil {
		t.Error("attempt 9 committed after attempt 10")
	}
	h.assertEffects(10)
}

func TestSuspendedAttemptIsTerminatedUnderSetRole(t *testing.T) {
	url := testenv.Database(t)
	config, err := pgconn.ParseConfig(url)
	requireNoError(t, err)
	owner := config.User + "_owner"
	testenv.ExecuteAsSuperuser(t, "", "CREATE ROLE "+owner+" ROLE "+config.User, "ALTER DATABASE "+config.Database+" OWNER TO "+owner, "ALTER ROLE "+config.User+" SET role = "+owner)
	h := openStepHarness(t, openStore(t, url))

	resume := h.suspendAttempt(store.Task{}, 1)
	role, err := store.RunStepOnce(t.Context(), h.store, store.Attempt{Execution: h.run.Execution, Kind: dag.Validate, Number: 2}, func(ctx context.Context, step *store.Step) (string, error) {
		return pg.QueryValue[string](ctx, step.Tx, "SELECT current_user::text")
	})
	requireNoError(t, err)
	assertEqual(t, "role of attempt 2", role, owner)
	if resume() == nil {
		t.Error("attempt 1 committed after attempt 2")
	}

	resume = h.suspendAttempt(store.Task{Chunk: 1}, 1)
	requireNoError(t, h.store.StopRun(t.Context(), h.run, ledger.Cancelled, ""))
	if resume() == nil {
		t.Error("a step committed after StopRun")
	}
}

func TestSessionKeepsTheRolesTuning(t *testing.T) {
	url := testenv.Database(t)
	const settingsSQL = "SELECT ARRAY[current_setting('work_mem'), current_setting('maintenance_work_mem')]"
	s := openStore(t, url)
	assertEqual(t, "default settings", queryValue[[]string](t, s, settingsSQL), []string{"128MB", "512MB"})
	executeSQL(t, s, "ALTER ROLE current_user SET work_mem = '5MB'")
	assertEqual(t, "the role's settings", queryValue[[]string](t, openStore(t, url), settingsSQL), []string{"5MB", "512MB"})
}

func TestConcurrentAttemptsCommitOnce(t *testing.T) {
	h := newStepHarness(t)
	var attempts errgroup.Group
	results := make([]int, 8)
	for i := range results {
		attempts.Go(func() (err error) {
			results[i], err = h.runAttempt(store.Task{}, 1, nil)
			return err
		})
	}
	requireNoError(t, attempts.Wait())
	assertEqual(t, "results", results, slices.Repeat([]int{1}, len(results)))
	h.assertEffects(1)
}

func TestStopRunTerminatesStepsAndRejectsNewOnes(t *testing.T) {
	h := newStepHarness(t)
	_, err := h.runAttempt(store.Task{Chunk: 1}, 1, nil)
	requireNoError(t, err)
	resume := h.suspendAttempt(store.Task{Chunk: 2}, 2)
	requireNoError(t, h.store.StopRun(t.Context(), h.run, ledger.Cancelled, ""))
	if resume() == nil {
		t.Error("a step committed after StopRun")
	}
	_, err = h.runAttempt(store.Task{Chunk: 3}, 3, nil)
	assertEqual(t, "error of a new step", fault.AsNonRetryable(err), fault.NonRetryable("the run has ended as cancelled"))
	result, err := h.runAttempt(store.Task{Chunk: 1}, 4, nil)
	requireNoError(t, err)
	assertEqual(t, "result of the committed step", result, 1)
	h.assertEffects(1)
}
