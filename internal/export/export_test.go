package export

import (
	"context"
	"math/big"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/waybill-etl/waybill/internal/fault"
	"github.com/waybill-etl/waybill/internal/ledger"
	"github.com/waybill-etl/waybill/internal/pg"
	"github.com/waybill-etl/waybill/internal/store"
	"github.com/waybill-etl/waybill/internal/testenv"
	"github.com/waybill-etl/waybill/migrations"
	"github.com/waybill-etl/waybill/pipeline"
)

func TestMain(m *testing.M) { os.Exit(testenv.Main(m)) }

// newStep returns a step of a run of spec in the schema public, after executing setupSQL.
func newStep(t *testing.T, spec pipeline.Spec, setupSQL ...string) *store.Step {
	t.Helper()
	ctx := t.Context()
	pool, err := pg.Connect(ctx, testenv.Database(t), 2)
	requireNoError(t, err)
	t.Cleanup(pool.Close)
	requireNoError(t, migrations.Apply(ctx, pool))
	s := &store.Store{Pool: pool}
	requireNoError(t, s.SaveJob(ctx, store.Job{Name: "job", Spec: spec, Schema: "public", Out: t.TempDir()}))
	run, err := s.BeginRun(ctx, "job", "run", "execution")
	requireNoError(t, err)
	tx, err := pool.Begin(ctx)
	requireNoError(t, err)
	t.Cleanup(func() { _ = tx.Rollback(context.Background()) })
	requireNoError(t, pg.Exec(ctx, tx, append([]string{"SET LOCAL search_path = public"}, setupSQL...)...))
	return &store.Step{Run: run, Tx: tx}
}

func TestExportWritesDerivedTablesAndExplicitExports(t *testing.T) {
	step := newStep(t, pipeline.Spec{
		Derived: []pipeline.Derived{
			{Name: "sorted", SQL: "SELECT 0 AS n, ''::text AS note"},
			{Name: "ordered", SQL: "TABLE sorted", OrderBy: "n DESC"},
			{Name: "replaced", SQL: "TABLE sorted"},
			{Name: "internal", SQL: "TABLE sorted", Internal: true},
		},
		Exports: []pipeline.Export{{File: "replaced.csv", SQL: "SELECT NULL::text AS only_column"}},
	}, `CREATE TABLE sorted (note text, n integer); INSERT INTO sorted VALUES (E'two\nlines', 10), ('=1+1', 9); CREATE TABLE ordered AS TABLE sorted`)
	written, err := Export(t.Context(), step)
	requireNoError(t, err)
	assertEqual(t, "row counts", written, Written{"sorted.csv": 2, "ordered.csv": 2, "replaced.csv": 1})
	directory := step.Run.Job.Out
	assertEqual(t, "files", readDirectory(t, directory), map[string]string{
		"sorted.csv":   "n,note\n9,'=1+1\n10,\"two\nlines\"\n",
		"ordered.csv":  "note,n\n\"two\nlines\",10\n'=1+1,9\n",
		"replaced.csv": "only_column\n\"\"\n",
	})
	assertEqual(t, "outputs", step.Summary.Outputs, []string{directory + "/sorted.csv", directory + "/ordered.csv", directory + "/replaced.csv"})
}

func TestExportIsWrittenAgainOnlyIfItsRowsOrItsFileHaveChanged(t *testing.T) {
	step := newStep(t, pipeline.Spec{Exports: []pipeline.Export{{File: "a.csv", SQL: "TABLE public.source"}}}, "CREATE TABLE public.source AS SELECT 1 AS n")
	path := filepath.Join(step.Run.Job.Out, "a.csv")
	var previous os.FileInfo
	for _, c := range []struct {
		change   func() error
		expected string
		isKept   bool
	}{
		{func() error { return nil }, "n\n1\n", false},
		{func() error { return nil }, "n\n1\n", true},
		{func() error { return os.WriteFile(path, []byte("edited"), 0o644) }, "n\n1\n", false},
		{func() error { return pg.Exec(t.Context(), step.Tx, "INSERT INTO public.source VALUES (2)") }, "n\n1\n2\n", false},
	} {
		requireNoError(t, c.change())
		written, err := Export(t.Context(), step)
		requireNoError(t, err)
		current, err := os.Stat(path)
		requireNoError(t, err)
		assertEqual(t, "content", readDirectory(t, step.Run.Job.Out)["a.csv"], c.expected)
		assertEqual(t, "row count", written["a.csv"], int64(strings.Count(c.expected, "\n")-1))
		assertEqual(t, "whether the file was kept", os.SameFile(previous, current), c.isKept)
		previous = current
	}
}

func TestQueryThatFailsAfterSomeRowsWritesNoFile(t *testing.T) {
	step := newStep(t, pipeline.Spec{Exports: []pipeline.Export{{File: "a.csv", SQL: "SELECT 1 / (3 - n) FROM generate_series(1, 5) n"}}})
	_, err := Export(t.Context(), step)
	assertEqual(t, "error", fault.AsNonRetryable(err), &fault.Error{Cause: "export a.csv: PostgreSQL refused a value", Detail: "division by zero", Redacted: "PostgreSQL refused a value"})
	assertEqual(t, "files", readDirectory(t, step.Run.Job.Out), map[string]string{})
}

func TestParquetPreservesValuesAndColumnOrder(t *testing.T) {
	step := newStep(t, pipeline.Spec{Exports: []pipeline.Export{{File: "a.parquet", SQL: `
		SELECT true AS flag, -7::int2 AS count, 0.5::float4 AS ratio, date '1970-01-03' AS day, timestamp '1970-01-01 00:00:01' AS time,
			-12.345 AS price, 1e38 AS huge, date 'infinity' AS never, NULL::text AS missing, ARRAY['a', 'b'] AS tags`}}})
	_, err := Export(t.Context(), step)
	requireNoError(t, err)
	content := readDirectory(t, step.Run.Job.Out)["a.parquet"]
	file, err := parquet.OpenFile(strings.NewReader(content), int64(len(content)))
	requireNoError(t, err)
	var columns []string
	for _, field := range file.Schema().Fields() {
		columns = append(columns, field.Name()+" "+field.Type().String())
	}
	assertEqual(t, "columns", columns, []string{
		"flag BOOLEAN", "count INT(64,true)", "ratio DOUBLE", "day DATE", "time TIMESTAMP(isAdjustedToUTC=false,unit=MICROS)",
		"price DECIMAL(38,3)", "huge STRING", "never STRING", "missing STRING", "tags LIST",
	})

	rows := make([]parquet.Row, 1)
	if rowCount, err := parquet.NewReader(file).ReadRows(rows); rowCount != 1 {
		t.Fatalf("read %d rows: %v", rowCount, err)
	}
	var values []string
	for _, value := range rows[0] {
		if value.Kind() == parquet.FixedLenByteArray {
			values = append(values, new(big.Int).SetBytes(value.ByteArray()).Text(16))
		} else {
			values = append(values, value.String())
		}
	}
	const unscaledPrice = "ffffffffffffffffffffffffffffcfc7" // -12345 in two's complement
	assertEqual(t, "values", values, []string{"true", "-7", "0.5", "2", "1000000", unscaledPrice, "1" + strings.Repeat("0", 38), "infinity", "<null>", "a", "b"})
}

func TestReportContinuesAfterAFailedSectionAndLimitsFindings(t *testing.T) {
	step := newStep(t, pipeline.Spec{Report: []pipeline.Section{
		{Title: "Broken", SQL: "TABLE nowhere"},
		{Title: "Constant", SQL: "SELECT 7 AS n FROM generate_series(1, 30)", Finding: true},
	}})
	reported, err := Report(t.Context(), step)
	requireNoError(t, err)
	finding := ledger.ResultSet{Title: "Constant", Columns: []ledger.Heading{{Name: "n", Numeric: true}}, Total: 30}
	for range maxFindingRows {
		finding.Rows = append(finding.Rows, []string{"7"})
	}
	assertEqual(t, "result", reported, Reported{Sections: 2})
	assertEqual(t, "summary", step.Summary, store.StepSummary{
		Notes:    []string{`the report section "Broken" failed: relation "nowhere" does not exist`},
		Findings: []ledger.ResultSet{finding},
		Outputs:  []string{filepath.Join(step.Run.Job.Out, "report.html")},
	})
	if html := readDirectory(t, step.Run.Job.Out)["report.html"]; !strings.Contains(html, "Constant") {
		t.Errorf("the report lacks the section after the failed one:\n%s", html)
	}
}
