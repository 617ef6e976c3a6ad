package activities

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/jackc/pgx/v5"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/interceptor"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/testsuite"
	"go.temporal.io/sdk/worker"

	"github.com/waybill-etl/waybill/internal/dag"
	"github.com/waybill-etl/waybill/internal/ledger"
	"github.com/waybill-etl/waybill/internal/lifecycle"
	"github.com/waybill-etl/waybill/internal/load"
	"github.com/waybill-etl/waybill/internal/pg"
	"github.com/waybill-etl/waybill/internal/store"
	"github.com/waybill-etl/waybill/internal/testenv"
	"github.com/waybill-etl/waybill/migrations"
	"github.com/waybill-etl/waybill/pipeline"
	"github.com/waybill-etl/waybill/supervisor"
)

func TestMain(m *testing.M) {
	slog.SetDefault(slog.New(slog.DiscardHandler))
	os.Exit(testenv.Main(m))
}

// beginRun returns an environment whose activities belong to a run that loads text.
func beginRun(t *testing.T, text string) (*testsuite.TestActivityEnvironment, *Activities) {
	pool, err := pg.Connect(t.Context(), testenv.Database(t), 4)
	requireNoError(t, err)
	t.Cleanup(pool.Close)
	requireNoError(t, migrations.Apply(t.Context(), pool))
	s := &store.Store{Pool: pool}
	spec, err := pipeline.Parse("test.yaml", []byte("name: test\ntables: {notes: {mode: replace, columns: {id: integer, note: text}}}"), nil)
	requireNoError(t, err)
	path := filepath.Join(t.TempDir(), "notes.csv")
	requireNoError(t, os.WriteFile(path, []byte(text), 0o666))
	requireNoError(t, s.SaveJob(t.Context(), store.Job{Name: "job", Spec: spec, Schema: "test", Paths: []string{path}, Out: t.TempDir()}))

	var suite testsuite.WorkflowTestSuite
	suite.SetLogger(log.NewStructuredLogger(slog.Default()))
	env, a := suite.NewTestActivityEnvironment(), &Activities{Store: s, Supervisor: supervisor.Supervisor{Store: s}}
	env.SetWorkerOptions(worker.Options{Interceptors: []interceptor.WorkerInterceptor{&Interceptor{Store: s}}})
	env.RegisterActivity(a)
	_, err = env.ExecuteActivity(a.Begin, "job")
	requireNoError(t, err)
	return env, a
}

func executeActivity[Result any](t *testing.T, env *testsuite.TestActivityEnvironment, name string, task store.Task) (result Result) {
	t.Helper()
	encoded, err := env.ExecuteActivity(name, task)
	requireNoError(t, err)
	requireNoError(t, encoded.Get(&result))
	return result
}

func TestValidateCheckpointsEachChunkOfARange(t *testing.T) {
	t.Parallel()
	const rowCount = 7000
	env, a := beginRun(t, "id,note\n"+strings.Repeat("1,"+strings.Repeat("x", 1000)+"\n", rowCount))
	chunkCount := len(executeActivity[Workload](t, env, "Extract", store.Task{}).Tables[0].Chunks)
	if chunkCount < 3 {
		t.Fatalf("the file has only %d chunks", chunkCount)
	}
	// An earlier attempt has finished one chunk.
	executeActivity[load.Validated](t, env, "Validate", store.Task{Table: "notes", Chunk: 2})
	validated := executeActivity[load.Validated](t, env, "Validate", store.Task{Table: "notes", Chunk: 1, LastChunk: chunkCount})
	assertEqual(t, "result", validated, load.Validated{Read: rowCount})
	var checkpointCount int
	requireNoError(t, a.Store.Pool.QueryRow(t.Context(), "SELECT count(*) FROM waybill.steps WHERE name = 'Validate notes'").Scan(&checkpointCount))
	assertEqual(t, "checkpoints", checkpointCount, chunkCount)
}

func TestPanicValueReachesOnlyPostgreSQL(t *testing.T) {
	t.Parallel()
	env, a := beginRun(t, "")
	env.RegisterActivityWithOptions(func(context.Context, store.Task) error { panic("a cell value") }, activity.RegisterOptions{Name: "Faulty"})
	_, err := env.ExecuteActivity("Faulty", store.Task{Table: "notes"})
	failure, ok := errors.AsType[*temporal.ApplicationError](err)
	if !ok || !failure.NonRetryable() || failure.Unwrap() != nil {
		t.Fatalf("the activity returned %v", err)
	}
	assertEqual(t, "Temporal's message", failure.Message(), "Faulty notes: an internal error occurred")
	rows, _ := a.Store.Pool.Query(t.Context(), "SELECT error FROM waybill.runs")
	stored, err := pgx.CollectRows(rows, pgx.RowTo[string])
	requireNoError(t, err)
	assertEqual(t, "the run's error", stored, []string{"an internal error occurred: panic: a cell value"})
}

func TestOriginsAnswerReachesOnlyPostgreSQL(t *testing.T) {
	t.Parallel()
	env, a := beginRun(t, "")
	_, err := a.Store.Pool.Exec(t.Context(), `WITH run AS (UPDATE waybill.runs SET definition = definition || '{"archive": ["/archive"]}' RETURNING id)
		INSERT INTO waybill.steps (run_id, round, name, chunk, attempt, result, account) SELECT id, 0, 'Archive', 1, 1, '{}', $1 FROM run`,
		store.StepSummary{OriginFailures: []ledger.OriginFailure{{Location: "a.csv", Operation: ledger.Archive, Cause: "an answer"}}})
	requireNoError(t, err)
	encoded, err := env.ExecuteActivity(a.Finish, lifecycle.RunOutcome{Status: ledger.Succeeded})
	requireNoError(t, err)
	var finished Finished
	requireNoError(t, encoded.Get(&finished))
	assertEqual(t, "result", finished.RunOutcome, lifecycle.RunOutcome{Status: ledger.Failed, Error: "an input could not be listed, downloaded or archived"})
	var stored string
	requireNoError(t, a.Store.Pool.QueryRow(t.Context(), "SELECT error FROM waybill.runs").Scan(&stored))
	assertEqual(t, "the run's error", stored, "cannot archive a.csv: an answer")
}

func TestGraphThatCannotFitInAHistoryIsRefused(t *testing.T) {
	longNames := make([]string, 40_000)
	for i := range longNames {
		longNames[i] = fmt.Sprintf("%063d", i)
	}
	assertEqual(t, "refusals", []bool{
		checkGraphSize(dag.Graph{Load: make([]dag.Node, maxGraphSteps)}) != nil,
		checkGraphSize(dag.Graph{Load: make([]dag.Node, maxGraphSteps+1)}) != nil,
		checkGraphSize(dag.Graph{Derive: []dag.Node{{Needs: longNames}}}) != nil,
	}, []bool{false, true, true})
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
