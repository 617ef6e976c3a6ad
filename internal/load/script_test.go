package load_test

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"

	"github.com/waybill-etl/waybill/internal/dag"
	"github.com/waybill-etl/waybill/internal/ledger"
	"github.com/waybill-etl/waybill/internal/store"
)

// scriptStep is one run, after some SQL by hand.
type scriptStep struct {
	// tables is the definition's tables, and settings its other keys. Each stays as it was if empty.
	sql, tables, settings string
	// restores replaces the schema with a dump of itself, after sql and before sqlAfterRestore.
	restores        bool
	sqlAfterRestore string
	// files are all that the inbox has, each as "name: line line …" or, with an extension, as "name.ext: exact bytes".
	// A file that is as it was is not written again.
	files []string
	// prepare is called before the files are written, and during before the first step of each kind.
	prepare inboxAction
	during  map[dag.Kind]inboxAction
	// configure may change the job. accept and revert name deliveries by their file, as in files.
	configure      func(*store.Job)
	accept, revert string

	// expectedError is part of the run's error, and expectedHolds has "name:reason" for each open delivery.
	expectedError, expectedHolds string
	// expectedCause is part of the cause of the first open delivery, and expectedNote part of a note.
	expectedCause, expectedNote string
	// expectedLog, if set, has "name:status" for each delivery, in the order of their IDs.
	expectedLog string
	// expectedCounts, if set, is the ledger of the table t.
	expectedCounts  *ledger.Counts
	query, expected string
}

// inboxAction changes the files of a script.
type inboxAction func(inbox string) error

// runScripts runs each script in a schema of its own, in parallel with other tests. A test calls it once.
func runScripts(t *testing.T, scripts map[string][]scriptStep) {
	t.Helper()
	t.Parallel()
	newDriver(t).runScripts(scripts)
}

// runScripts runs each script in a schema of its own.
func (d driver) runScripts(scripts map[string][]scriptStep) {
	d.t.Helper()
	for name, steps := range scripts {
		d.t.Run(name, func(t *testing.T) {
			d, inbox, tables, settings := driver{d.Store, t}, t.TempDir(), "", ""
			schema := fmt.Sprintf("%.60s", strings.NewReplacer(" ", "_", ",", "", "'", "").Replace(strings.ToLower(name)))
			for i, step := range steps {
				if step.sql != "" {
					d.execSQL(schema, step.sql)
				}
				if step.restores {
					d.restoreSchema(schema, step.sqlAfterRestore)
				}
				tables, settings = cmp.Or(step.tables, tables), cmp.Or(step.settings, settings)
				job := d.buildJob("name: test\ntables: {"+tables+"}\n"+settings, schema, inbox)
				if step.prepare != nil {
					d.must(step.prepare(inbox))
				}
				if step.accept+step.revert == "" {
					d.fillInbox(inbox, step.files...)
				} else {
					job.Review = &store.Review{Accept: d.findDelivery(schema, step.accept), Revert: d.findDelivery(schema, step.revert), Actor: "test"}
				}
				if step.configure != nil {
					step.configure(&job)
				}
				before := hooks{}
				for kind, action := range step.during {
					before[kind] = func() { d.must(action(inbox)) }
				}
				d.checkStep(i+1, schema, step, d.runJobWithHooks(job, before))
			}
		})
	}
}

func (d driver) checkStep(number int, schema string, step scriptStep, run ledger.Run) {
	d.t.Helper()
	if (run.Status == ledger.Succeeded) != (step.expectedError == "") || !strings.Contains(run.Error, step.expectedError) {
		d.t.Fatalf("run %d ended as %s %q, expected the error %q", number, run.Status, run.Error, step.expectedError)
	}
	var holds []string
	open := slices.Concat(run.Held, run.Pending)
	for _, held := range open {
		holds = append(holds, strings.TrimSuffix(filepath.Base(held.File), ".csv")+":"+held.Reason)
	}
	if actual := strings.Join(holds, " "); step.expectedError == "" && actual != step.expectedHolds {
		d.t.Fatalf("run %d has the holds %q, expected %q: %+v", number, actual, step.expectedHolds, run.Held)
	}
	if step.expectedCause != "" && !strings.Contains(open[0].Cause, step.expectedCause) {
		d.t.Fatalf("run %d gives the cause %q, expected one with %q", number, open[0].Cause, step.expectedCause)
	}
	if !strings.Contains(strings.Join(run.Notes, "\n"), step.expectedNote) {
		d.t.Fatalf("run %d has the notes %q, expected one with %q", number, run.Notes, step.expectedNote)
	}
	const logSQL = `SELECT coalesce(string_agg(regexp_replace(location, '^.*/|\.csv$', '', 'g') || ':' || status, ' ' ORDER BY id), 'empty')
		FROM waybill.deliveries WHERE schema_name = current_schema`
	if step.expectedLog != "" {
		if actual := d.queryText(schema, logSQL); actual != step.expectedLog {
			d.t.Fatalf("after run %d, the log is %q, expected %q", number, actual, step.expectedLog)
		}
	}
	if step.expectedCounts != nil {
		if diff := gocmp.Diff(*step.expectedCounts, run.Tables["t"]); diff != "" {
			d.t.Fatalf("ledger of run %d (-expected +actual):\n%s", number, diff)
		}
	}
	if step.query == "" {
		return
	}
	if actual := d.queryText(schema, step.query); actual != step.expected {
		d.t.Fatalf("after run %d, %s gives %q, expected %q", number, step.query, actual, step.expected)
	}
}

// findDelivery returns the ID of the last delivery of a file, or nil for no name.
func (d driver) findDelivery(schema, name string) []int64 {
	d.t.Helper()
	if name == "" {
		return nil
	}
	id, err := strconv.ParseInt(d.queryText(schema, "SELECT max(id) FROM waybill.deliveries WHERE schema_name = current_schema AND location LIKE '%/"+name+".csv'"), 10, 64)
	d.must(err)
	return []int64{id}
}

var extensionPattern = regexp.MustCompile(`\.[a-z]+$`)

// fillInbox makes a directory hold exactly these files, as in scriptStep.files.
func (d driver) fillInbox(inbox string, files ...string) {
	d.t.Helper()
	kept := map[string]bool{}
	for _, file := range files {
		name, lines, _ := strings.Cut(file, ": ")
		path, text := filepath.Join(inbox, name+".csv"), strings.ReplaceAll(lines, " ", "\n")+"\n"
		if extensionPattern.MatchString(name) {
			path, text = filepath.Join(inbox, name), lines
		}
		kept[path] = true
		if existing, err := os.ReadFile(path); err != nil || string(existing) != text {
			d.must(os.MkdirAll(filepath.Dir(path), 0o755))
			d.must(os.WriteFile(path, []byte(text), 0o644))
		}
	}
	d.must(filepath.WalkDir(inbox, func(path string, entry os.DirEntry, err error) error {
		if err != nil || entry.IsDir() || kept[path] {
			return err
		}
		return os.Remove(path)
	}))
}
