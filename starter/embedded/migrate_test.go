package embedded

import (
	"database/sql"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/google/go-cmp/cmp"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
)

func executeSQL(t *testing.T, path, statements string) {
	t.Helper()
	requireNoError(t, withDatabase(path, "mode=rw", func(db *sql.DB) error {
		_, err := db.Exec(statements)
		return err
	}))
}

func queryText(t *testing.T, path, query string) (text string) {
	t.Helper()
	requireNoError(t, withDatabase(path, "mode=rw", func(db *sql.DB) error { return db.QueryRow(query).Scan(&text) }))
	return text
}

func assertEqual[T any](t *testing.T, description string, actual, expected T) {
	t.Helper()
	if diff := cmp.Diff(expected, actual); diff != "" {
		t.Errorf("%s (-expected +actual):\n%s", description, diff)
	}
}

func listStoreFiles(t *testing.T, dir string) []string {
	t.Helper()
	names, err := fs.Glob(os.DirFS(dir), "history-*")
	requireNoError(t, err)
	return names
}

func TestSchedulesAndHistoriesSurviveMigrations(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	path := filepath.Join(dir, currentSchema.fileName)
	first := startServerProcess(t, dir)
	_, err := first.ScheduleClient().Create(t.Context(), client.ScheduleOptions{
		ID:     "daily",
		Spec:   client.ScheduleSpec{Intervals: []client.ScheduleIntervalSpec{{Every: 24 * time.Hour}}},
		Action: &client.ScheduleWorkflowAction{ID: "tick", Workflow: countWorkflow, Args: []any{1}, TaskQueue: queue},
	})
	requireNoError(t, err)
	first.startWorkflow(t, "first", countWorkflow, 3)
	first.assertResult(t, "first", 3)
	first.kill()

	// The file of a killed server has a write-ahead log. Here a newer server adds a column without a new version.
	next := editSchema(t, currentSchema.fileName, func(assets fstest.MapFS) {
		assets[schemaDir+"/visibility/schema.sql"].Data = append(assets[schemaDir+"/visibility/schema.sql"].Data,
			"ALTER TABLE executions_visibility ADD COLUMN added TEXT GENERATED ALWAYS AS (upper(workflow_id));"...)
	})
	_, err = openStore(dir, next)
	requireNoError(t, err)
	assertEqual(t, "files", listStoreFiles(t, dir), []string{currentSchema.fileName})
	assertEqual(t, "the added column", queryText(t, path, "SELECT max(added = upper(workflow_id)) FROM executions_visibility"), "1")

	// This is the main schema's version 0.9.
	executeSQL(t, path, "DROP TABLE tasks_v2; DROP TABLE task_queues_v2; DROP TABLE current_chasm_executions; PRAGMA user_version = 0")
	requireNoError(t, os.Rename(path, filepath.Join(dir, "history-0.9-0.1.sqlite")))
	second := startServerProcess(t, dir)
	second.assertResult(t, "first", 3)
	schedule, err := second.ScheduleClient().GetHandle(t.Context(), "daily").Describe(t.Context())
	requireNoError(t, err)
	assertEqual(t, "intervals", schedule.Schedule.Spec.Intervals, []client.ScheduleIntervalSpec{{Every: 24 * time.Hour}})
	waitUntil(t, "the old workflow is listed", func() bool {
		listed, err := second.ListWorkflow(t.Context(), &workflowservice.ListWorkflowExecutionsRequest{Query: `WorkflowId="first"`})
		return err == nil && len(listed.GetExecutions()) == 1
	})
	second.startWorkflow(t, "second", countWorkflow, 2)
	second.assertResult(t, "second", 2)
}

// editSchema returns a copy of the server's schema, as another version of the server might have it.
func editSchema(t *testing.T, fileName string, edit func(fstest.MapFS)) storeSchema {
	assets := fstest.MapFS{}
	requireNoError(t, fs.WalkDir(currentSchema.assets, schemaDir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			assets[path] = &fstest.MapFile{}
			assets[path].Data, err = fs.ReadFile(currentSchema.assets, path)
		}
		return err
	}))
	edit(assets)
	return storeSchema{fileName, assets}
}

func TestMigrationsRunInOrderAndAFailureChangesNothing(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	_, err := openStore(dir, currentSchema)
	requireNoError(t, err)
	buildNextSchema := func(lastMigration string) storeSchema {
		return editSchema(t, "history-1.10-0.1.sqlite", func(assets fstest.MapFS) {
			const create = "CREATE TABLE added (name TEXT);"
			assets[schemaDir+"/temporal/schema.sql"].Data = append(assets[schemaDir+"/temporal/schema.sql"].Data, create...)
			for version, statement := range map[string]string{"v1.9": create, "v1.10": lastMigration} {
				assets[schemaDir+"/temporal/versioned/"+version+"/manifest.json"] = &fstest.MapFile{Data: []byte(`{"SchemaUpdateCqlFiles": ["a.sql"]}`)}
				assets[schemaDir+"/temporal/versioned/"+version+"/a.sql"] = &fstest.MapFile{Data: []byte(statement)}
			}
		})
	}
	if _, err := openStore(dir, buildNextSchema("INSERT INTO missing VALUES (1)")); err == nil || !strings.Contains(err.Error(), "v1.10") {
		t.Errorf("with a failing migration, openStore: %v", err)
	}
	assertEqual(t, "files after the failure", listStoreFiles(t, dir), []string{currentSchema.fileName})

	next := buildNextSchema("INSERT INTO added SELECT name FROM namespaces")
	for range 2 {
		_, err = openStore(dir, next)
		requireNoError(t, err)
		assertEqual(t, "files", listStoreFiles(t, dir), []string{next.fileName})
		assertEqual(t, "migrated rows", queryText(t, filepath.Join(dir, next.fileName), "SELECT group_concat(name) FROM added"), namespace)
	}
}

func TestCurrentStoreIsNotRebuiltAndUnknownColumnsAreRefused(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	path := filepath.Join(dir, currentSchema.fileName)
	var files [2]os.FileInfo
	for i := range files {
		_, err := openStore(dir, currentSchema)
		requireNoError(t, err)
		files[i], err = os.Stat(path)
		requireNoError(t, err)
	}
	assertEqual(t, "the second start keeps the file", os.SameFile(files[0], files[1]), true)

	executeSQL(t, path, "ALTER TABLE namespaces ADD COLUMN added TEXT DEFAULT 'kept'")
	if _, err := openStore(dir, currentSchema); !errors.Is(err, errUnknownSchema) || !strings.Contains(err.Error(), "namespaces.added") {
		t.Errorf("openStore: %v", err)
	}
	assertEqual(t, "the unknown column", queryText(t, path, "SELECT added FROM namespaces"), "kept")
}
