package load_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/waybill-etl/waybill/internal/dag"
	"github.com/waybill-etl/waybill/internal/ledger"
	"github.com/waybill-etl/waybill/internal/store"
)

// corruptBytesSQL makes reading any retained file of the schema fail.
const corruptBytesSQL = "UPDATE waybill.blob_blocks SET data = 'corrupt' WHERE blob_id IN (SELECT blob_id FROM waybill.files WHERE schema_name = current_schema)"

// overwriteKeepingTime writes a file and restores its modification time.
func overwriteKeepingTime(name, text string) inboxAction {
	return func(inbox string) error {
		info, err := os.Stat(filepath.Join(inbox, name))
		if err != nil {
			return err
		}
		return errors.Join(writeFile(name, text)(inbox), os.Chtimes(filepath.Join(inbox, name), time.Time{}, info.ModTime()))
	}
}

func TestKnownFiles(t *testing.T) {
	skipped := &ledger.Counts{Files: 1, FilesSkipped: 1}
	runScripts(t, map[string][]scriptStep{
		"an overwrite that keeps size and time is noticed": {
			{tables: keyedTable, files: []string{"p: k,n a,1"}},
			{files: []string{"p: k,n a,1"}, expectedCounts: skipped},
			{prepare: overwriteKeepingTime("p.csv", "k,n\na,2\n"), files: []string{"p: k,n a,2"}, expectedLog: "p:loaded p:loaded", query: rowsSQL, expected: "a2"},
		},
		"earlier bytes at an undated location are the next delivery": {
			{tables: keyedTable, files: []string{"p: k,n a,1"}},
			{files: []string{"p: k,n a,2"}},
			{files: []string{"p: k,n a,1"}, expectedLog: "p:loaded p:loaded p:loaded", query: rowsSQL, expected: "a1"},
		},
		"a dated file that is sent again or moved is known": {
			{tables: keyedTable, files: []string{"2026-03-01: k,n a,1"}},
			{files: []string{"2026-03-02: k,n a,2"}},
			{files: []string{"again_2026-03-01: k,n a,1"}, expectedCounts: skipped},
			{prepare: moveFile("again_2026-03-01.csv", "old.csv"), files: []string{"old: k,n a,1"}, expectedCounts: skipped,
				expectedLog: "2026-03-01:loaded 2026-03-02:loaded", query: rowsSQL, expected: "a2"},
		},
		"a file that is moved to another sender's directory is known": {
			{tables: senderTable, files: []string{"x/p: k,n a,1"}},
			{prepare: moveFile("x/p.csv", "archive/p.csv"), files: []string{"archive/p: k,n a,1"}, expectedCounts: skipped},
			{files: []string{"archive/p: k,n a,1"}, configure: setFull, query: senderRowsSQL, expected: "xa1"},
		},
		"an emptied inbox succeeds": {
			{tables: listTable, files: []string{"p: k,n a,1"}},
			{expectedCounts: &ledger.Counts{}},
			{configure: func(job *store.Job) { job.Paths[0] += "/*.csv" }, expectedCounts: &ledger.Counts{}, query: liveRowsSQL, expected: "a1"},
		},
		"a reverted file stays so in the inbox": {
			{tables: keyedTable, files: []string{"2026-03-01: k,n a,1", "2026-03-02: k,n a,2"}},
			{revert: "2026-03-02"},
			{files: []string{"2026-03-01: k,n a,1", "2026-03-02: k,n a,2"}, configure: setFull, expectedLog: "2026-03-01:loaded 2026-03-02:reverted", query: rowsSQL, expected: "a1"},
		},
		"a correction is within the removal limit": {
			{tables: keyedTable, files: []string{"2026-03-01: k,n" + formatRows(30, 1)}},
			{files: []string{"2026-03-01: k,n k00,2"}, expectedHolds: "2026-03-01:too_many_removals", expectedLog: "2026-03-01:loaded 2026-03-01:held", query: "SELECT sum(n) FROM t", expected: "30"},
			{accept: "2026-03-01", expectedLog: "2026-03-01:superseded 2026-03-01:loaded", query: rowsSQL, expected: "k002"},
			{revert: "2026-03-01", expectedLog: "2026-03-01:loaded 2026-03-01:reverted", query: "SELECT sum(n) FROM t", expected: "30"},
		},
		"a half upload is superseded by the bytes that were loaded": {
			{tables: keyedTable, files: []string{"2026-03-01: k,n a,1234"}},
			{files: []string{"2026-03-01.csv: k,n\na,12"}, expectedHolds: "2026-03-01:truncated"},
			{files: []string{"2026-03-01: k,n a,1234"}, expectedCounts: skipped, expectedLog: "2026-03-01:loaded 2026-03-01:superseded"},
		},
		"a revert as a dry run changes nothing": {
			{tables: keyedTable, files: []string{"2026-03-01: k,n a,1", "2026-03-02: k,n a,2 b,2"}},
			{revert: "2026-03-02", configure: setDryRun, expectedCounts: &ledger.Counts{Removed: 1, Restored: 1},
				expectedLog: "2026-03-01:loaded 2026-03-02:loaded", query: rowsSQL, expected: "a2 b2"},
		},
		"a held file that is moved stays one delivery": {
			{tables: keyedTable, files: []string{"p: k,n a,1", "q: <html>"}, expectedHolds: "q:no_layout"},
			{prepare: moveFile("q.csv", "old/q.csv"), files: []string{"old/q: <html>"}, expectedHolds: "q:no_layout", expectedLog: "p:loaded q:held"},
		},
		"a reverted appended file grows": {
			{tables: appendTable, files: []string{"p: k,n a,1"}},
			{files: []string{"p: k,n a,1 b,1"}},
			{files: []string{"p: k,n a,1 b,1 c,1"}},
			{revert: "p", query: rowsSQL, expected: "a1 b1"},
			{files: []string{"p: k,n a,1 b,1 c,1 d,1"}, query: rowsSQL, expected: "a1 b1 c1 d1"},
		},
		"an appended file whose last line was incomplete is held": {
			{tables: appendTable, files: []string{"p.csv: k,n\na,1\nb,12"}},
			{files: []string{"p: k,n a,1 b,1234"}, expectedHolds: "p:overwritten", query: rowsSQL, expected: "a1 b12"},
		},
		"a delta removes only by remove_if": {
			{tables: addSettings(listTable, "layouts: {full: {}, changes: {files: delta*, delta: true, remove_if: {Action: [D]}}}"), files: []string{"2026-03-01: k,n a,1 b,1 c,1"}},
			{files: []string{"delta_2026-03-02: k,n,Action a,2,U b,,D"}, expectedCounts: &ledger.Counts{Files: 1, Read: 2, Updated: 1, Filtered: 1, Removed: 1}, query: liveRowsSQL, expected: "a2 c1"},
		},
	})
}

// Equal bytes are stored once for all schemas, so each of these scripts has values of its own.
func TestKnownFilesAreNotReadAgain(t *testing.T) {
	runScripts(t, map[string][]scriptStep{
		"an ordinary night": {
			{tables: senderTable, files: []string{"x/2026-03-01: k,n a,10 b,10", "x/2026-03-02: k,n a,11 b,10", "y/2026-03-02: k,n a,12"}},
			{sql: corruptBytesSQL, files: []string{"x/2026-03-03: k,n a,13", "z/2026-03-01: k,n a,14"}, query: senderRowsSQL + " WHERE removed_at IS NULL", expected: "xa13 ya12 za14"},
		},
		"a late file reads neither earlier files nor other senders": {
			{tables: senderTable, files: []string{"x/2026-03-01: k,n a,20", "y/2026-03-03: k,n a,21"}},
			{sql: corruptBytesSQL, files: []string{"x/2026-03-03: k,n a,22"}},
			{files: []string{"x/2026-03-02: k,n a,23"}, query: "SELECT concat(g, n) FROM t_history", expected: "x20 x22 x23 y21"},
		},
		"a change of definition that affects no row": {
			{tables: keyedTable, files: []string{"p: k,n a,30"}},
			{sql: corruptBytesSQL, tables: addSettings(keyedTable, "allow_empty: true, exclude: old/**, limits: {removed: {percent: 10}}, history: {name: log}, freshness: {deadline: '0 6 * * *'}"),
				settings: "derived: {total: SELECT sum(n) FROM t}\nretention: {files: 30d}", expectedCounts: &ledger.Counts{}, query: "TABLE total", expected: "30"},
		},
		"a change of another sender's layout": {
			{tables: senderTable, files: []string{"x/p: k,n a,40"}},
			{sql: corruptBytesSQL, files: []string{"y/p: k,n,m a,41,42"}},
			{tables: addSettings(senderTable, "layouts: {y: {files: y/*, headers: {k: k, n: m}}}"), expectedCounts: &ledger.Counts{Read: 1, Updated: 1}, query: senderRowsSQL, expected: "xa40 ya42"},
		},
	})
}

func TestPendingFiles(t *testing.T) {
	formatDay := func(daysAhead int) string { return time.Now().UTC().AddDate(0, 0, daysAhead).Format(time.DateOnly) }
	tomorrow, nextWeek := formatDay(1), formatDay(7)
	marked := addSettings(listTable, "ready_marker: '*.done'")
	runScripts(t, map[string][]scriptStep{
		"a file waits for its ready marker": {
			{tables: marked, files: []string{"p: k,n a,1"}, expectedHolds: "p:marker_missing", expectedLog: "p:pending"},
			{files: []string{"p: k,n a,1 b,1"}, expectedHolds: "p:marker_missing", expectedLog: "p:pending"},
			{files: []string{"p: k,n a,1 b,1", "p.done: "}, expectedLog: "p:loaded", query: liveRowsSQL, expected: "a1 b1"},
			{files: []string{"p: k,n a,1 b,1"}, expectedCounts: &ledger.Counts{Files: 1, FilesSkipped: 1}},
			{files: []string{"p: k,n a,2", "p.csv.done: "}, query: liveRowsSQL, expected: "a2"},
		},
		"a pending file that is deleted is forgotten": {
			{tables: marked, files: []string{"p: k,n a,1"}, expectedHolds: "p:marker_missing"},
			{expectedLog: "empty"},
		},
		"a pending part keeps its list from removing rows": {
			{tables: marked, files: []string{"p_2026-03-01: k,n a,1 b,1", "q_2026-03-01: k,n c,1 d,1", "p_2026-03-01.done: ", "q_2026-03-01.done: "}},
			{files: []string{"p_2026-03-02: k,n a,2", "q_2026-03-02: k,n c,2", "p_2026-03-02.done: "}, expectedHolds: "q_2026-03-02:marker_missing", query: liveRowsSQL, expected: "a2 b1 c1 d1"},
			{files: []string{"q_2026-03-02: k,n c,2", "q_2026-03-02.done: "}, query: liveRowsSQL, expected: "a2 c2"},
		},
		"a file without its marker can be accepted": {
			{tables: marked, files: []string{"p: k,n a,1"}, expectedHolds: "p:marker_missing"},
			{accept: "p", expectedLog: "p:loaded", query: rowsSQL, expected: "a1"},
		},
		"a file without its marker can be dismissed": {
			{tables: marked, files: []string{"p: k,n a,1"}, expectedHolds: "p:marker_missing"},
			{revert: "p", expectedLog: "p:reverted"},
			{files: []string{"p: k,n a,1"}, expectedLog: "p:reverted"},
		},
		"a pending overwrite that is undone is forgotten": {
			{tables: marked, files: []string{"p: k,n a,1", "p.done: "}},
			{files: []string{"p: k,n a,2"}, expectedHolds: "p:marker_missing", query: liveRowsSQL, expected: "a1"},
			{files: []string{"p: k,n a,1"}, expectedLog: "p:loaded", query: liveRowsSQL, expected: "a1"},
		},
		"a file dated over a day ahead is pending": {
			{tables: keyedTable, files: []string{tomorrow + ": k,n a,1", nextWeek + ": k,n a,2"}, expectedHolds: nextWeek + ":dated_ahead", query: rowsSQL, expected: "a1"},
			{expectedHolds: nextWeek + ":dated_ahead", expectedLog: tomorrow + ":loaded " + nextWeek + ":pending"},
			{accept: nextWeek, query: rowsSQL, expected: "a2"},
		},
		"a pending file that is corrected loads once": {
			{tables: appendTable, files: []string{nextWeek + ": k,n a,1"}, expectedHolds: nextWeek + ":dated_ahead"},
			{files: []string{nextWeek + ": k,n a,2"}, expectedHolds: nextWeek + ":dated_ahead " + nextWeek + ":dated_ahead"},
			{accept: nextWeek, expectedLog: nextWeek + ":superseded " + nextWeek + ":loaded", query: rowsSQL, expected: "a2"},
		},
	})
}

func TestRunWaitsForMinFileAgeOnce(t *testing.T) {
	d, inbox := newDriver(t), t.TempDir()
	job := d.buildJob("name: test\ntables: {"+addSettings(keyedTable, "min_file_age: 1s")+"}", "s", inbox)
	d.fillInbox(inbox, "p: k,n a,1", "q: k,n b,1")
	ctx, stopWriting := context.WithCancel(t.Context())
	writeErr := make(chan error)
	go func() {
		var err error
		for ; ctx.Err() == nil && err == nil; time.Sleep(10 * time.Millisecond) {
			err = os.Chtimes(filepath.Join(inbox, "q.csv"), time.Time{}, time.Now())
		}
		writeErr <- err
	}()
	run := d.runJob(job)
	stopWriting()
	d.must(<-writeErr)
	d.checkStep(1, "s", scriptStep{expectedHolds: "q:still_changing", query: rowsSQL, expected: "a1"}, run)
	d.checkStep(2, "s", scriptStep{expectedLog: "p:loaded q:loaded", query: rowsSQL, expected: "a1 b1"}, d.runJob(job))
}

func TestFileChangesBetweenSteps(t *testing.T) {
	const noRetention = "retention: {files: 0}"
	files, scripts := []string{"p: k,n a,1", "q: k,n b,1"}, map[string][]scriptStep{}
	overwrite, move, remove := writeFile("q.csv", "k,n\nb,1\nc,1\n"), moveFile("q.csv", "done/q.csv"), removeFile("q.csv")
	grown, moved := []string{"p: k,n a,1", "q: k,n b,1 c,1"}, []string{"p: k,n a,1", "done/q: k,n b,1"}
	for name, c := range map[string]struct {
		settings                    string
		kind                        dag.Kind
		action                      inboxAction
		expectedHolds, expectedRows string
		nextFiles                   []string
		expectedNextRows            string
	}{
		"overwritten before Validate":              {"", dag.Validate, overwrite, "q:still_changing", "a1", grown, "a1 b1 c1"},
		"overwritten before Upsert":                {"", dag.Upsert, overwrite, "", "a1 b1", grown, "a1 b1 c1"},
		"moved before Validate":                    {"", dag.Validate, move, "", "a1 b1", moved, "a1 b1"},
		"deleted before Validate":                  {"", dag.Validate, remove, "", "a1 b1", files[:1], "a1 b1"},
		"unretained, overwritten before Validate":  {noRetention, dag.Validate, overwrite, "q:still_changing", "a1", grown, "a1 b1 c1"},
		"unretained, overwritten before Reconcile": {noRetention, dag.Reconcile, overwrite, "q:still_changing", "a1", grown, "a1 b1 c1"},
		"unretained, moved before Validate":        {noRetention, dag.Validate, move, "q:still_changing", "a1", moved, "a1 b1"},
		"unretained, deleted before Validate":      {noRetention, dag.Validate, remove, "q:still_changing", "a1", files[:1], "a1"},
		"unretained, deleted before Reconcile":     {noRetention, dag.Reconcile, remove, "", "a1 b1", files[:1], "a1 b1"},
	} {
		for mode, table := range map[string]string{"upsert": keyedTable, "append": appendTable} {
			scripts[mode+", "+name] = []scriptStep{
				{tables: table, settings: c.settings, files: files, during: map[dag.Kind]inboxAction{c.kind: c.action}, expectedHolds: c.expectedHolds, query: rowsSQL, expected: c.expectedRows},
				{files: c.nextFiles, query: rowsSQL, expected: c.expectedNextRows},
			}
		}
	}
	runScripts(t, scripts)
}
