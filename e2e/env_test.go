package e2e

import (
	"context"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/waybill-etl/waybill/internal/ledger"
	"github.com/waybill-etl/waybill/internal/sample"
	"github.com/waybill-etl/waybill/internal/testenv"
)

// testTimeout limits each wait for a process or a condition.
const testTimeout = 3 * time.Minute

// testReporter is the subset of testing.T that a property test also implements.
type testReporter interface {
	Helper()
	Cleanup(func())
	Errorf(format string, args ...any)
	Fatal(args ...any)
	Fatalf(format string, args ...any)
}

// testEnv runs the waybill binary with one working directory, environment and schema.
type testEnv struct {
	t                         testReporter
	binary, directory, schema string
	variables                 []string
	// databaseURL is set if the test can connect directly. uiURL, uiToken and temporalConfig are those of `waybill up`.
	databaseURL, uiURL, uiToken, temporalConfig string
	// consoleLink is the login link that `waybill up` printed.
	consoleLink string
	// temporalAddress is that of an external server.
	temporalAddress string
}

var envCount atomic.Int64

// newStandaloneEnv returns a testEnv with a new home directory and no running server.
func newStandaloneEnv(t *testing.T) *testEnv {
	t.Helper()
	directory := t.TempDir()
	return &testEnv{t: t, binary: getBinary(t), directory: directory, schema: fmt.Sprintf("env_%d", envCount.Add(1)), variables: []string{"WAYBILL_HOME=" + filepath.Join(directory, ".home")}}
}

// newEnvWithDatabase returns a standalone testEnv on an external database, whose role is not a superuser.
func newEnvWithDatabase(t *testing.T) *testEnv {
	t.Helper()
	env := newStandaloneEnv(t)
	env.databaseURL = testenv.Database(t)
	return env.withVariables("WAYBILL_DATABASE_URL=" + env.databaseURL)
}

// withVariables returns a copy of env with additional environment variables.
func (env *testEnv) withVariables(variables ...string) *testEnv {
	other := *env
	other.variables = slices.Concat(env.variables, variables)
	return &other
}

// withSchemaSuffix returns a copy of env that uses the schema SCHEMA_suffix.
func (env *testEnv) withSchemaSuffix(suffix string) *testEnv {
	other := *env
	other.schema += "_" + suffix
	return &other
}

func (env *testEnv) buildEnvironment() []string {
	isWaybillSetting := func(v string) bool { return strings.HasPrefix(v, "WAYBILL_") || strings.HasPrefix(v, "TEMPORAL_") }
	return append(slices.DeleteFunc(os.Environ(), isWaybillSetting), env.variables...)
}

// runCommand runs waybill until it exits, with any status.
func (env *testEnv) runCommand(args ...string) processResult {
	env.t.Helper()
	return env.waitForExit(env.launchCommand(args...))
}

// runCommandWithStatus runs waybill and requires the given exit status.
func (env *testEnv) runCommandWithStatus(status int, args ...string) processResult {
	env.t.Helper()
	return env.waitForStatus(env.launchCommand(args...), status)
}

// mustRunCommand runs waybill, requires exit status 0 and returns its standard output.
func (env *testEnv) mustRunCommand(args ...string) string {
	env.t.Helper()
	return env.runCommandWithStatus(0, args...).stdout
}

func (env *testEnv) buildRunArgs(args ...string) []string {
	return slices.Concat([]string{"run", "--json", "--schema", env.schema}, args)
}

// runPipeline runs a pipeline in env's schema and requires exit status 0.
func (env *testEnv) runPipeline(args ...string) ledger.Run {
	env.t.Helper()
	return env.runPipelineWithStatus(0, args...)
}

// runPipelineWithStatus is runPipeline with another expected exit status.
func (env *testEnv) runPipelineWithStatus(status int, args ...string) ledger.Run {
	env.t.Helper()
	return decodeJSON[ledger.Run](env, env.runCommandWithStatus(status, env.buildRunArgs(args...)...).stdout)
}

// waitForRun waits for a background `waybill run --json`, requires the given exit status and returns the printed run.
func (env *testEnv) waitForRun(p *process, status int) ledger.Run {
	env.t.Helper()
	return decodeJSON[ledger.Run](env, env.waitForStatus(p, status).stdout)
}

func decodeJSON[T any](env *testEnv, text string) T {
	env.t.Helper()
	var value T
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		env.t.Fatalf("%v in %q", err, text)
	}
	return value
}

// executeSQL runs statements in env's schema, and returns the last one's rows with NULL as "".
func (env *testEnv) executeSQL(sql string) ([][]string, error) {
	ctx := context.Background()
	conn, err := pgconn.Connect(ctx, env.databaseURL)
	if err != nil {
		return nil, err
	}
	defer conn.Close(ctx)
	results, err := conn.Exec(ctx, "SET TimeZone = 'UTC'; SET search_path = "+env.schema+", public; "+sql).ReadAll()
	if err != nil {
		return nil, err
	}
	var rows [][]string
	for _, row := range results[len(results)-1].Rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = string(cell)
		}
		rows = append(rows, cells)
	}
	return rows, nil
}

func (env *testEnv) queryRows(sql string) [][]string {
	env.t.Helper()
	if env.databaseURL == "" {
		return env.parseCSV(env.mustRunCommand("sql", "--csv", "--schema", env.schema, sql))[1:]
	}
	rows, err := env.executeSQL(sql)
	if err != nil {
		env.t.Fatalf("%s: %v", sql, err)
	}
	return rows
}

// queryText returns a query's result as formatRows formats it.
func (env *testEnv) queryText(sql string) string {
	env.t.Helper()
	return formatRows(env.queryRows(sql))
}

// formatRows joins cells with | and rows with a space.
func formatRows(rows [][]string) string {
	var lines []string
	for _, row := range rows {
		lines = append(lines, strings.Join(row, "|"))
	}
	return strings.Join(lines, " ")
}

// assertEqual reports the difference between two values, labelled with description.
func (env *testEnv) assertEqual[T any](description string, actual, expected T, options ...cmp.Option) {
	env.t.Helper()
	if diff := cmp.Diff(expected, actual, options...); diff != "" {
		env.t.Errorf("%s (-expected +actual):\n%s", description, diff)
	}
}

// assertQueryResult compares the queryText of sql with expected.
func (env *testEnv) assertQueryResult(sql, expected string) {
	env.t.Helper()
	env.assertEqual(sql, env.queryText(sql), expected)
}

// assertCounts compares the ledger counts of table with expected.
func (env *testEnv) assertCounts(run ledger.Run, table string, expected ledger.Counts) {
	env.t.Helper()
	env.assertEqual("ledger of "+table, run.Tables[table], expected)
}

// assertContains asserts that text contains each substring. It is for messages and
// rendered output; compare structured values with assertEqual.
func (env *testEnv) assertContains(text string, substrings ...string) {
	env.t.Helper()
	for _, substring := range substrings {
		if !strings.Contains(text, substring) {
			env.t.Errorf("%q is not in:\n%s", substring, text)
		}
	}
}

func (env *testEnv) waitUntil(description string, condition func() bool) {
	env.t.Helper()
	for deadline := time.Now().Add(testTimeout); !condition(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			env.t.Fatalf("timed out waiting until %s", description)
		}
	}
}

func (env *testEnv) resolvePath(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(env.directory, name)
}

func (env *testEnv) requireNoError(err error) {
	env.t.Helper()
	if err != nil {
		env.t.Fatal(err)
	}
}

// writeFile writes a file atomically in env's directory, and returns name.
func (env *testEnv) writeFile(name, text string) string {
	env.t.Helper()
	path := env.resolvePath(name)
	env.requireNoError(os.MkdirAll(filepath.Dir(path), 0o755))
	env.requireNoError(os.WriteFile(path+".part", []byte(text), 0o644))
	env.requireNoError(os.Rename(path+".part", path))
	return name
}

func (env *testEnv) readFile(name string) string {
	env.t.Helper()
	text, err := os.ReadFile(env.resolvePath(name))
	env.requireNoError(err)
	return string(text)
}

func (env *testEnv) parseCSV(text string) [][]string {
	env.t.Helper()
	rows, err := csv.NewReader(strings.NewReader(text)).ReadAll()
	env.requireNoError(err)
	return rows
}

// writeSamples writes the demo's inputs to the directory "samples".
func (env *testEnv) writeSamples() {
	env.t.Helper()
	env.requireNoError(sample.Write(env.resolvePath("samples")))
}
