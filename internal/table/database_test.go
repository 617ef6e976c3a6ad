package table_test

import (
	"context"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/jackc/pgx/v5"

	"github.com/waybill-etl/waybill/internal/fault"
	"github.com/waybill-etl/waybill/internal/pg"
	"github.com/waybill-etl/waybill/internal/table"
	"github.com/waybill-etl/waybill/internal/testenv"
	"github.com/waybill-etl/waybill/migrations"
	"github.com/waybill-etl/waybill/pipeline"
)

func TestMain(m *testing.M) { os.Exit(testenv.Main(m)) }

const schema = "public"

// testTransaction is a transaction on a migrated database. It is rolled back when its test ends.
type testTransaction struct {
	pgx.Tx
	t *testing.T
}

// beginTransaction creates a database, and sets waybill.writing as a step does.
func beginTransaction(t *testing.T) testTransaction {
	t.Helper()
	pool, err := pg.Connect(t.Context(), testenv.Database(t), 4)
	requireNoError(t, err)
	t.Cleanup(pool.Close)
	requireNoError(t, migrations.Apply(t.Context(), pool))
	tx, err := pool.Begin(t.Context())
	requireNoError(t, err)
	t.Cleanup(func() { requireNoError(t, tx.Rollback(context.Background())) })
	transaction := testTransaction{tx, t}
	transaction.executeSQL("SET LOCAL waybill.writing = on", "SET LOCAL TimeZone = 'UTC'", "SET LOCAL search_path = "+schema)
	return transaction
}

// runSubtest runs test in a savepoint that is rolled back afterwards.
func (tx testTransaction) runSubtest(name string, test func(*testing.T, testTransaction)) {
	tx.t.Run(name, func(t *testing.T) {
		savepoint, err := tx.Begin(t.Context())
		requireNoError(t, err)
		defer savepoint.Rollback(t.Context())
		test(t, testTransaction{savepoint, t})
	})
}

func (tx testTransaction) executeSQL(statements ...string) {
	tx.t.Helper()
	requireNoError(tx.t, pg.Exec(tx.t.Context(), tx, statements...))
}

// assertRows compares a query's rows, each in PostgreSQL's text form of a record: (1,a,).
func (tx testTransaction) assertRows(query string, expected ...string) {
	tx.t.Helper()
	rows, err := pg.QueryValues[string](tx.t.Context(), tx, "SELECT r::text FROM ("+query+") r")
	requireNoError(tx.t, err)
	assertEqual(tx.t, query, rows, append([]string{}, expected...))
}

func (tx testTransaction) inspectRelation(name string) table.Relation {
	tx.t.Helper()
	relation, err := table.Inspect(tx.t.Context(), tx, pg.Ident(schema, name))
	requireNoError(tx.t, err)
	return relation
}

// createTable creates the loaded table "items", with its triggers.
func (tx testTransaction) createTable(settings string) table.Table {
	tx.t.Helper()
	items := parseTable(tx.t, settings)
	tx.executeSQL(table.Create(items.Ident(), items.Shape()), items.Watch(items.Ident()))
	return items
}

func (tx testTransaction) defineView(name, query string) {
	tx.t.Helper()
	requireNoError(tx.t, table.DefineView(tx.t.Context(), tx, schema, name, query))
}

// parseTable returns the table "items" with settings, the entries of a YAML flow mapping.
func parseTable(t *testing.T, settings string) table.Table {
	t.Helper()
	spec, err := pipeline.Parse("test.yaml", []byte("name: test\ntables: {items: {"+settings+"}}"), nil)
	requireNoError(t, err)
	return table.All(&spec, schema)[0]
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

func assertNonRetryable(t *testing.T, err error, substring string) {
	t.Helper()
	if fault.AsNonRetryable(err) == nil || !strings.Contains(err.Error(), substring) {
		t.Errorf("error is %v, expected a non-retryable error that contains %q", err, substring)
	}
}
