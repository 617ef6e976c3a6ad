package load_test

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"

	"github.com/waybill-etl/waybill/internal/dag"
	"github.com/waybill-etl/waybill/internal/derive"
	"github.com/waybill-etl/waybill/internal/fault"
	"github.com/waybill-etl/waybill/internal/ledger"
	"github.com/waybill-etl/waybill/internal/lifecycle"
	"github.com/waybill-etl/waybill/internal/load"
	"github.com/waybill-etl/waybill/internal/origin"
	"github.com/waybill-etl/waybill/internal/pg"
	"github.com/waybill-etl/waybill/internal/store"
	"github.com/waybill-etl/waybill/internal/testenv"
	"github.com/waybill-etl/waybill/migrations"
	"github.com/waybill-etl/waybill/pipeline"
)

func TestMain(m *testing.M) { os.Exit(testenv.Main(m)) }

// driver executes the load's steps in order, as the workflow would, so that the engine is tested without Temporal.
type driver struct {
	*store.Store
	t *testing.T
}

func newDriver(t *testing.T) driver {
	t.Helper()
	return connectDriver(t, testenv.Database(t))
}

func connectDriver(t *testing.T, url string) driver {
	t.Helper()
	pool, err := pg.Connect(t.Context(), url+"&synchronous_commit=off", 4)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(pool.Close)
	d := driver{&store.Store{Pool: pool}, t}
	d.must(migrations.Apply(t.Context(), pool))
	return d
}

func (d driver) must(err error) {
	d.t.Helper()
	if err != nil {
		d.t.Fatal(err)
	}
}

func (d driver) buildJob(definition, schema string, paths ...string) store.Job {
	d.t.Helper()
	spec, err := pipeline.Parse("test.yaml", []byte(definition), nil)
	d.must(err)
	return store.Job{Name: schema, Spec: spec, Schema: schema, Paths: paths, Out: "/nonexistent"}
}

// hooks are called in a run's first round, each before the first step of its kind.
type hooks map[dag.Kind]func()

// runJob loads a job, refreshes its derived tables and returns its summary.
func (d driver) runJob(job store.Job) ledger.Run {
	d.t.Helper()
	return d.runJobWithHooks(job, nil)
}

func (d driver) runJobWithHooks(job store.Job, before hooks) ledger.Run {
	d.t.Helper()
	ctx := d.t.Context()
	d.must(d.SaveJob(ctx, job))
	run, err := d.BeginRun(ctx, job.Name, job.Name, rand.Text())
	d.must(err)
	status, cause, restartReason := ledger.Succeeded, "", "the first round"
	for round := 0; restartReason != "" && err == nil; round++ {
		if round >= 4 && !strings.HasPrefix(restartReason, "PostgreSQL refused") {
			d.t.Fatalf("the run restarted %d times, last because %s", round, restartReason)
		}
		restartReason, err = d.runRound(ctx, run, round, before)
		before = nil
	}
	for _, derived := range job.Spec.Derived {
		if err == nil && !job.DryRun {
			_, err = runStep(ctx, d, run, dag.Aggregate, store.Task{Table: derived.Name}, derive.Aggregate)
		}
	}
	if err != nil {
		failure := fault.AsNonRetryable(err)
		if failure == nil {
			d.t.Fatal(err)
		}
		status, cause = ledger.Failed, failure.Error()
	}
	outcome, err := lifecycle.ApplyOriginFailures(ctx, d.Store, run, lifecycle.RunOutcome{Status: status, Error: cause})
	d.must(err)
	d.must(d.StopRun(ctx, run, outcome.Status, outcome.Error))
	d.must(d.ReleaseRun(ctx, run))
	summary, err := d.GetRunSummary(ctx, run.Execution)
	d.must(err)
	return summary
}

// runStep executes one step, and retries it once if a file changed under it or a lock timed out.
func runStep[Result any](ctx context.Context, d driver, run store.Run, kind dag.Kind, task store.Task, work func(context.Context, *store.Step) (Result, error)) (Result, error) {
	result, err := store.RunStepOnce(ctx, d.Store, store.Attempt{Execution: run.Execution, Kind: kind, Task: task, Number: 1}, work)
	if errors.Is(err, origin.ErrChanged) || pg.HasCode(err, pg.LockNotAvailable) {
		return store.RunStepOnce(ctx, d.Store, store.Attempt{Execution: run.Execution, Kind: kind, Task: task, Number: 2}, work)
	}
	return result, err
}

func (d driver) runRound(ctx context.Context, run store.Run, round int, before hooks) (restartReason string, err error) {
	callHook := func(kind dag.Kind) {
		if hook := before[kind]; hook != nil {
			delete(before, kind)
			hook()
		}
	}
	extracted, err := runStep(ctx, d, run, dag.Extract, store.Task{Round: round}, load.Extract)
	if count := len(extracted.Fetches); count > 0 {
		for chunk := 1; chunk <= count && err == nil; chunk++ {
			_, err = runStep(ctx, d, run, dag.Extract, store.Task{Chunk: chunk, Round: round}, load.Fetch)
		}
		if err == nil {
			extracted, err = runStep(ctx, d, run, dag.Extract, store.Task{Chunk: count + 1, Round: round}, load.Extract)
		}
	}
	if err != nil {
		return "", err
	}
	for _, work := range extracted.Tables {
		callHook(dag.Validate)
		var chunks errgroup.Group
		for i := range work.Chunks {
			chunks.Go(func() error {
				_, err := runStep(ctx, d, run, dag.Validate, store.Task{Table: work.Table, Chunk: i + 1, Round: round}, load.Validate)
				return err
			})
		}
		if err := chunks.Wait(); err != nil {
			return "", err
		}
		if callHook(dag.Reconcile); !work.Idle {
			outcome, err := runStep(ctx, d, run, dag.Reconcile, store.Task{Table: work.Table, Round: round}, load.Reconcile)
			if restartReason = cmp.Or(restartReason, outcome.RestartReason); err != nil {
				return "", err
			}
		}
	}
	if restartReason != "" {
		return restartReason, nil
	}
	callHook(dag.Upsert)
	outcome, err := runStep(ctx, d, run, dag.Upsert, store.Task{Round: round}, load.Upsert)
	for chunk := 1; chunk <= len(extracted.Archives) && err == nil && outcome.RestartReason == ""; chunk++ {
		callHook(dag.Archive)
		_, err = runStep(ctx, d, run, dag.Archive, store.Task{Chunk: chunk, Round: round}, load.Archive)
	}
	return outcome.RestartReason, err
}

// execSQL runs statements with a schema on the search path, as a user would.
func (d driver) execSQL(schema, sql string) {
	d.t.Helper()
	d.must(pgx.BeginFunc(d.t.Context(), d.Pool, func(tx pgx.Tx) error {
		return pg.Exec(d.t.Context(), tx, "SET LOCAL search_path = "+pg.Ident(schema), sql)
	}))
}

// queryColumn returns the single column of a query as sorted text.
func (d driver) queryColumn(schema, sql string) (values []string) {
	d.t.Helper()
	d.must(pgx.BeginFunc(d.t.Context(), d.Pool, func(tx pgx.Tx) (err error) {
		if err = pg.Exec(d.t.Context(), tx, "SET LOCAL search_path = "+pg.Ident(schema)); err == nil {
			values, err = pg.QueryValues[string](d.t.Context(), tx, "SELECT value::text FROM ("+sql+") q (value)")
		}
		return err
	}))
	slices.Sort(values)
	return values
}

// queryText is queryColumn, joined by spaces.
func (d driver) queryText(schema, sql string) string {
	d.t.Helper()
	return strings.Join(d.queryColumn(schema, sql), " ")
}
