package store_test

import (
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/waybill-etl/waybill/internal/pg"
	"github.com/waybill-etl/waybill/internal/store"
	"github.com/waybill-etl/waybill/internal/testenv"
	"github.com/waybill-etl/waybill/migrations"
	"github.com/waybill-etl/waybill/pipeline"
)

func TestMain(m *testing.M) { os.Exit(testenv.Main(m)) }

func newStore(t *testing.T) *store.Store {
	t.Helper()
	return openStore(t, testenv.Database(t))
}

func openStore(t *testing.T, url string) *store.Store {
	t.Helper()
	pool, err := pg.Connect(t.Context(), url, 10)
	requireNoError(t, err)
	t.Cleanup(pool.Close)
	requireNoError(t, migrations.Apply(t.Context(), pool))
	return &store.Store{Pool: pool}
}

// newJob returns a job that is named after its schema, with the tables orders and lines.
func newJob(t *testing.T, schema string) store.Job {
	t.Helper()
	spec, err := pipeline.Parse("test.yaml", []byte("name: shop\ntables:\n  orders: {columns: {id: integer}}\n  lines: {columns: {id: integer}}"), nil)
	requireNoError(t, err)
	return store.Job{Name: schema, Spec: spec, Schema: schema}
}

// beginRun begins a run whose execution is name + "-execution".
func beginRun(t *testing.T, s *store.Store, job store.Job, name string) store.Run {
	t.Helper()
	requireNoError(t, s.SaveJob(t.Context(), job))
	run, err := s.BeginRun(t.Context(), job.Name, name, name+"-execution")
	requireNoError(t, err)
	return run
}

func executeSQL(t *testing.T, s *store.Store, sql string) {
	t.Helper()
	_, err := s.Pool.Exec(t.Context(), sql)
	requireNoError(t, err)
}

func queryValue[T any](t *testing.T, s *store.Store, sql string) (value T) {
	t.Helper()
	requireNoError(t, s.Pool.QueryRow(t.Context(), sql).Scan(&value))
	return value
}

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func assertEqual[T any](t *testing.T, description string, actual, expected T, options ...cmp.Option) {
	t.Helper()
	if diff := cmp.Diff(expected, actual, append(options, cmpopts.IgnoreUnexported(pipeline.Column{}))...); diff != "" {
		t.Errorf("%s (-expected +actual):\n%s", description, diff)
	}
}
