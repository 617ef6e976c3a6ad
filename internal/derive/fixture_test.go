package derive_test

import (
	"context"
	"crypto/rand"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/waybill-etl/waybill/internal/dag"
	"github.com/waybill-etl/waybill/internal/fault"
	"github.com/waybill-etl/waybill/internal/pg"
	"github.com/waybill-etl/waybill/internal/store"
	"github.com/waybill-etl/waybill/internal/testenv"
	"github.com/waybill-etl/waybill/migrations"
	"github.com/waybill-etl/waybill/pipeline"
)

func TestMain(m *testing.M) { os.Exit(testenv.Main(m)) }

// fixture is a migrated database. Jobs use its schema "public".
type fixture struct {
	t    *testing.T
	pool *pgxpool.Pool
	// user is a session with the role's own search path.
	user *pgx.Conn
}

func newFixture(t *testing.T, statements ...string) fixture {
	t.Helper()
	pool, err := pg.Connect(t.Context(), testenv.Database(t)+"&synchronous_commit=off", 4)
	f := fixture{t: t, pool: pool}
	f.requireNoError(err)
	t.Cleanup(pool.Close)
	f.requireNoError(migrations.Apply(t.Context(), pool))
	f.user, err = pgx.Connect(t.Context(), pool.Config().ConnString())
	f.requireNoError(err)
	t.Cleanup(func() { _ = f.user.Close(context.Background()) })
	f.executeSQL(statements...)
	return f
}

// parseJob returns a job for definition, which omits the name, with its parameters' defaults.
func (f fixture) parseJob(definition string) store.Job {
	f.t.Helper()
	spec, err := pipeline.Parse("test.yaml", []byte("name: test\n"+definition), nil)
	f.requireNoError(err)
	values, err := spec.Values(nil)
	f.requireNoError(err)
	return store.Job{Name: "test", Spec: spec, Values: values, Schema: "public"}
}

// runStep begins a run of definition, and executes work as its step for tableName.
func (f fixture) runStep[Result any](definition string, kind dag.Kind, tableName string, work func(context.Context, *store.Step) (Result, error)) (Result, error) {
	f.t.Helper()
	ctx, s, job := f.t.Context(), &store.Store{Pool: f.pool}, f.parseJob(definition)
	f.requireNoError(s.SaveJob(ctx, job))
	run, err := s.BeginRun(ctx, job.Name, job.Name, rand.Text())
	f.requireNoError(err)
	return store.RunStepOnce(ctx, s, store.Attempt{Execution: run.Execution, Kind: kind, Task: store.Task{Table: tableName}}, work)
}

func (f fixture) executeSQL(statements ...string) {
	f.t.Helper()
	_, err := f.user.Exec(f.t.Context(), strings.Join(statements, ";"))
	f.requireNoError(err)
}

// queryRows returns a query's rows, each in PostgreSQL's text form of a record: (1,a,).
func (f fixture) queryRows(query string) []string {
	f.t.Helper()
	rows, err := f.user.Query(f.t.Context(), "SELECT r::text FROM ("+query+") r", pgx.QueryExecModeExec)
	f.requireNoError(err)
	records, err := pgx.AppendRows([]string(nil), rows, pgx.RowTo[string])
	f.requireNoError(err)
	return records
}

func (f fixture) assertRows(query string, expected ...string) {
	f.t.Helper()
	f.assertEqual(query, f.queryRows(query), expected)
}

func (f fixture) assertEqual[T any](description string, actual, expected T) {
	f.t.Helper()
	if diff := cmp.Diff(expected, actual); diff != "" {
		f.t.Errorf("%s (-expected +actual):\n%s", description, diff)
	}
}

func (f fixture) assertNonRetryable(err error, substring string) {
	f.t.Helper()
	if nonRetryable := fault.AsNonRetryable(err); nonRetryable == nil || !strings.Contains(nonRetryable.Error(), substring) {
		f.t.Errorf("error is %v, expected a non-retryable error that contains %q", err, substring)
	}
}

func (f fixture) requireNoError(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}
