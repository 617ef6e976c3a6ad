package load_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/waybill-etl/waybill/internal/ledger"
	"github.com/waybill-etl/waybill/internal/store"
)

// simulation applies each action to an inbox, a schema and the model, and compares them after each run.
type simulation struct {
	driver
	schema, directory string
	inbox             map[string]inputFile
	// tables has the parent, if any, and then table.
	tables   []*modelTable
	table    *modelTable
	runCount int
	// published has the rows of each keyed table after the last run or edit.
	published map[*modelTable]map[string]modelRow
	// rereadsAll means that the next run reads loaded deliveries again, so that its ledger counts them too.
	rereadsAll bool
	// actions describes the sequence so far, and is printed if the test fails.
	actions []string
}

func newSimulation(d driver, rules modelRules, name string) *simulation {
	s := &simulation{driver: d, schema: name, directory: d.t.TempDir(), inbox: map[string]inputFile{}, table: newModelTable("t", rules),
		published: map[*modelTable]map[string]modelRow{}}
	if rules.hasParent {
		s.table.parent = newModelTable("p", rules.getParentRules())
		s.tables = append(s.tables, s.table.parent)
	}
	s.tables = append(s.tables, s.table)
	s.logAction("%s", rules.buildDefinition())
	d.t.Cleanup(func() {
		if d.t.Failed() {
			d.t.Logf("sequence in schema %s:\n%s", name, strings.Join(s.actions, "\n"))
		}
	})
	return s
}

func (s *simulation) logAction(format string, values ...any) {
	s.actions = append(s.actions, fmt.Sprintf(format, values...))
}

func (s *simulation) writeFile(file inputFile) {
	lines := strings.Fields(file.formatText())[1:]
	s.logAction("write %s (%d records): %s", file.path, len(file.records), strings.Join(lines[:min(len(lines), 14)], " "))
	location := filepath.Join(s.directory, file.path)
	s.must(os.MkdirAll(filepath.Dir(location), 0o755))
	s.must(os.WriteFile(location, []byte(file.formatText()), 0o644))
	s.must(os.Chtimes(location, time.Time{}, time.Unix(1.6e9+int64(file.serial), 0)))
	s.inbox[file.path] = file
}

func (s *simulation) deleteFile(path string) {
	s.logAction("delete %s", path)
	s.must(os.Remove(filepath.Join(s.directory, path)))
	delete(s.inbox, path)
}

// archiveFile moves a file to a directory that is still among the inputs.
func (s *simulation) archiveFile(path string) {
	file := s.inbox[path]
	file.path = filepath.Join(file.sender, "done", strconv.Itoa(file.serial), filepath.Base(path))
	if file.path == path {
		return
	}
	s.logAction("move %s to %s", path, file.path)
	s.must(os.MkdirAll(filepath.Join(s.directory, filepath.Dir(file.path)), 0o755))
	s.must(os.Rename(filepath.Join(s.directory, path), filepath.Join(s.directory, file.path)))
	delete(s.inbox, path)
	s.inbox[file.path] = file
}

func (s *simulation) listPaths() []string { return slices.Sorted(maps.Keys(s.inbox)) }

func (s *simulation) changeRules(hasNote bool, minQuantity int) {
	s.logAction("define note: %t, minimum quantity: %d", hasNote, minQuantity)
	s.rereadsAll = true
	for _, table := range s.tables {
		table.hasNote, table.minQuantity = hasNote, minQuantity
	}
}

// editRow inserts, updates or deletes one row with SQL.
func (s *simulation) editRow(table *modelTable, edit handEdit) {
	key := table.getKey(edit.record)
	edit.nextRun = s.runCount
	condition := fmt.Sprintf("WHERE shop = '%s' AND sku = '%s'", edit.shop, edit.sku)
	sql := fmt.Sprintf("UPDATE %s SET quantity = %d %s", table.name, edit.quantity, condition)
	if _, exists := table.computeRows()[key]; !exists {
		sql = fmt.Sprintf("INSERT INTO %s (shop, sku, quantity) VALUES ('%s', '%s', %d)", table.name, edit.shop, edit.sku, edit.quantity)
		edit.isInsertion = true
	} else if earlier := table.edits[key]; earlier.isInsertion && !edit.isDeletion {
		edit.isInsertion, edit.nextRun = true, earlier.nextRun
	} else if edit.isDeletion {
		sql = fmt.Sprintf("DELETE FROM %s %s", table.name, condition)
	}
	edit.base = table.listNewestRows().rows[key].newest
	s.logAction("%s", sql)
	s.execSQL(s.schema, sql)
	table.edits[key], table.everEdited[key] = edit, true
	s.published[table] = table.computeRows()
}

// emptyTable truncates or drops t, which the next run must notice.
func (s *simulation) emptyTable(sql string) {
	s.logAction("%s", sql)
	s.execSQL(s.schema, sql)
	clear(s.table.edits)
	s.published[s.table], s.rereadsAll = nil, true
}

func (s *simulation) startRun(configure func(*store.Job)) ledger.Run {
	job := s.buildJob(s.table.buildDefinition(), s.schema, s.directory)
	configure(&job)
	run := s.runJob(job)
	s.logAction("RUN %d (full: %t): %s %s", s.runCount, job.Full, run.Status, run.Error)
	for _, held := range run.Held {
		s.logAction("  held %s: %s", filepath.Base(held.File), held.Reason)
	}
	s.runCount++
	return run
}

// loadInbox runs the pipeline on the inbox of an upsert or append table.
func (s *simulation) loadInbox(isFull bool) ledger.Run {
	s.t.Helper()
	number, knownCounts := s.runCount, map[string]int{}
	s.rereadsAll = s.rereadsAll || isFull
	// A held file may be read again.
	countsKnownFiles := !s.rereadsAll && !s.table.hasHeld()
	run := s.checkRun(func(job *store.Job) { job.Full = isFull }, func(table *modelTable) {
		knownCounts[table.name] = table.receiveFiles(number, s.inbox)
		if table.judgeDeliveries(); isFull {
			table.overwriteEdits()
		}
	})
	if counts := run.Tables["t"]; countsKnownFiles && !s.table.hasHeld() {
		s.assertEqual("files and files_skipped", []int{len(s.table.listFiles(s.inbox)), knownCounts["t"]}, []int{counts.Files, counts.FilesSkipped})
	}
	return run
}

// replaceTable runs the pipeline of a replace table, and reports whether it published.
func (s *simulation) replaceTable(isFull bool) bool {
	s.t.Helper()
	next, rowsBefore := *s.table, s.queryRows("t")
	isValid := next.replaceFiles(s.inbox) && 2*next.countRows() >= len(rowsBefore)
	run := s.startRun(func(job *store.Job) { job.Full = isFull })
	if s.assertEqual("success", isValid, run.Status == ledger.Succeeded); !isValid {
		s.assertRows("table t", rowsBefore, s.queryRows("t"))
		return false
	}
	*s.table = next
	s.checkTable(s.table)
	s.checkTotals()
	counts := run.Tables["t"]
	s.assertEqual("inserted - removed", int64(next.countRows()-len(rowsBefore)), counts.Inserted-counts.Removed)
	if s.table.key != "" {
		s.assertEqual("changed rows", computeChanges(s.published[s.table], s.table.computeRows()), ledger.Counts{Inserted: counts.Inserted, Updated: counts.Updated, Removed: counts.Removed})
		s.published[s.table] = s.table.computeRows()
	}
	return true
}

// reviewDelivery reverts or accepts d.
func (s *simulation) reviewDelivery(d *modelDelivery, isRevert bool) ledger.Run {
	s.t.Helper()
	id, err := strconv.ParseInt(s.queryText(s.schema, fmt.Sprintf("SELECT id FROM waybill.deliveries WHERE location = '%s' AND %s = %d",
		filepath.Join(s.directory, d.path), buildRunNumberSQL("received_at"), d.run)), 10, 64)
	s.must(err)
	review := &store.Review{Accept: []int64{id}, Actor: "test"}
	if isRevert {
		review.Accept, review.Revert = nil, review.Accept
	}
	s.logAction("accept %v, revert %v: %s of run %d", review.Accept, review.Revert, d.path, d.run)
	return s.checkRun(func(job *store.Job) { job.Paths, job.Review = nil, review }, func(table *modelTable) {
		if table.name == d.table {
			d.isReverted, d.isAccepted, d.loadedIn = isRevert, !isRevert, s.runCount-1
			table.judgeDeliveries()
		}
	})
}

// checkRun executes a run, applies updateLog to each table of the model, and compares the results.
func (s *simulation) checkRun(configure func(*store.Job), updateLog func(*modelTable)) ledger.Run {
	s.t.Helper()
	run := s.startRun(configure)
	s.assertEqual("status", ledger.Succeeded, run.Status)
	for _, table := range s.tables {
		loadedBefore := table.listLoaded()
		updateLog(table)
		added := slices.DeleteFunc(table.listLoaded(), func(d *modelDelivery) bool { return slices.Contains(loadedBefore, d) })
		for _, d := range added {
			d.loadedIn = s.runCount - 1
		}
		if table.updateEdits(added); table.hasUnspecifiedEdit() {
			s.t.Skipf("the sequence ends at run %d, after which a hand edit may or may not return", s.runCount-1)
		}
		s.checkStatuses(table)
		s.checkTable(table)
		if !s.rereadsAll {
			s.checkLedger(table, loadedBefore, added, run.Tables[table.name])
		}
		s.published[table] = table.computeRows()
	}
	s.rereadsAll = false
	s.checkTotals()
	return run
}

// checkLedger compares the counts of a run that loads added. Only their sums are specified for a late file or a revert.
func (s *simulation) checkLedger(table *modelTable, loadedBefore, added []*modelDelivery, actual ledger.Counts) {
	s.t.Helper()
	loaded := table.listLoaded()
	isInOrder := slices.Equal(loaded, slices.Concat(loadedBefore, added))
	for _, d := range table.deliveries {
		isInOrder = isInOrder && (max(d.run, d.loadedIn) < s.runCount-1 || d.isHeld || d.isReverted || slices.Contains(added, d))
	}
	var expected ledger.Counts
	if table.key != "" {
		expected = computeChanges(s.published[table], table.computeRows())
	}
	if !isInOrder {
		if table.key != "" && table.parent == nil {
			s.assertEqual("written and removed rows of "+table.name, []int64{expected.Inserted + expected.Updated, expected.Removed},
				[]int64{actual.Inserted + actual.Updated + actual.Restored, actual.Removed})
		}
		return
	}
	validCount := int64(0)
	for _, d := range added {
		expected.Read += int64(len(d.records))
		expected.Rejected += int64(countFunc(d.records, table.isRejected))
		validCount += int64(countFunc(d.records, table.isValid))
	}
	expected.Filtered = expected.Read - expected.Rejected - validCount
	s.assertEqual("read, filtered and rejected rows of "+table.name, []int64{expected.Read, expected.Filtered, expected.Rejected}, []int64{actual.Read, actual.Filtered, actual.Rejected})
	if table.key == "" {
		return
	}
	state, orphans := table.computeState()
	isAdded := func(row modelRow) bool { return slices.Contains(added, row.newest) }
	expected.Orphaned = int64(countFunc(slices.Collect(maps.Values(orphans)), isAdded))
	maps.DeleteFunc(state.rows, func(key string, row modelRow) bool { return !isAdded(row) || isAdded(orphans[key]) })
	changes := computeChanges(s.published[table], state.rows)
	expected.Inserted, expected.Updated, expected.Unchanged = changes.Inserted, changes.Updated, int64(len(state.rows))-changes.Inserted-changes.Updated
	expected.Duplicate = validCount - expected.Orphaned - int64(len(state.rows))
	actual.Files, actual.FilesSkipped, actual.Adopted = 0, 0, 0
	if table.parent != nil {
		expected.Restored, expected.Removed = actual.Restored, actual.Removed
	}
	s.assertEqual("ledger of "+table.name, expected, actual)
}

// computeChanges counts the keys that are inserted, updated and removed between two states of a table.
func computeChanges(before, after map[string]modelRow) (counts ledger.Counts) {
	for key, row := range after {
		old, existed := before[key]
		if !existed {
			counts.Inserted++
		} else if old.record != row.record || old.removedAt != 0 && row.removedAt == 0 {
			counts.Updated++
		}
		if old.removedAt == 0 && row.removedAt != 0 {
			counts.Removed++
		}
	}
	for key := range before {
		if _, exists := after[key]; !exists {
			counts.Removed++
		}
	}
	return counts
}

func (s *simulation) assertEqual[Value any](subject string, expected, actual Value) {
	s.t.Helper()
	if diff := cmp.Diff(expected, actual, cmpopts.EquateEmpty()); diff != "" {
		s.t.Fatalf("%s after run %d (-expected +actual):\n%s", subject, s.runCount-1, diff)
	}
}

// assertRows compares the rows of a query with expected, in any order, and prints only those that differ.
func (s *simulation) assertRows(subject string, expected []string, actual []string) {
	s.t.Helper()
	surplus := map[string]int{}
	for _, row := range expected {
		surplus[row]--
	}
	for _, row := range actual {
		surplus[row]++
	}
	var differences []string
	for _, row := range slices.Sorted(maps.Keys(surplus)) {
		if surplus[row] != 0 {
			differences = append(differences, fmt.Sprintf("%+d %s", surplus[row], row))
		}
	}
	if len(differences) > 0 {
		s.t.Fatalf("%s after run %d (-expected +actual):\n%s", subject, s.runCount-1, strings.Join(differences[:min(len(differences), 12)], "\n"))
	}
}

func (s *simulation) checkStatuses(table *modelTable) {
	s.t.Helper()
	var expected []string
	for _, d := range table.deliveries {
		expected = append(expected, fmt.Sprintf("%s of run %d, date %d: %s", d.path, d.run, d.date, table.getStatus(d)))
	}
	s.assertRows("deliveries of "+table.name, expected, s.queryColumn(s.schema, fmt.Sprintf(`SELECT concat(replace(location, '%s/', ''), ' of run ', %s, ', date ', %s, ': ', status)
		FROM waybill.deliveries WHERE schema_name = current_schema AND table_name = '%s'`, s.directory, buildRunNumberSQL("received_at"), buildDateSQL("as_of"), table.name)))
}

// buildRunNumberSQL returns the number of the run that was the latest at a time.
func buildRunNumberSQL(timestamp string) string {
	return "(SELECT count(*) - 1 FROM waybill.runs WHERE schema_name = current_schema AND started_at <= " + timestamp + ")"
}

// buildDateSQL converts a timestamp to the model's date.
func buildDateSQL(timestamp string) string {
	return fmt.Sprintf("CASE WHEN %[1]s IS NULL THEN 0 WHEN %[1]s < '2021-01-01' THEN (%[1]s AT TIME ZONE 'UTC')::date - '2019-12-31' ELSE %[2]d + %[3]s END",
		timestamp, firstRunDate, buildRunNumberSQL(timestamp))
}

// recordSQL formats the row r as record.String does.
const recordSQL = "concat(shop, ',', sku, ',', parent, ',', quantity, ',', to_jsonb(r)->>'note')"

// queryRows returns no rows for a table that does not exist.
func (s *simulation) queryRows(relation string) []string {
	if relation == "t" && s.queryText(s.schema, "SELECT to_regclass('t') IS NULL") == "true" {
		return nil
	}
	return s.queryColumn(s.schema, fmt.Sprintf("SELECT %s || ' removed ' || %s FROM %s r", recordSQL, buildDateSQL("(to_jsonb(r)->>'removed_at')::timestamptz"), relation))
}

func (s *simulation) queryHistory(table string) []string {
	return s.queryColumn(s.schema, fmt.Sprintf("SELECT concat(%s, ' from ', %s, ' to ', %s) FROM %s_history r",
		recordSQL, buildDateSQL("valid_from"), buildDateSQL("valid_to"), table))
}

func formatModelRows(rows map[string]modelRow) (lines []string) {
	for _, row := range rows {
		lines = append(lines, fmt.Sprintf("%s removed %d", row.record, row.removedAt))
	}
	return lines
}

func (s *simulation) checkTable(table *modelTable) {
	s.t.Helper()
	if table.key == "" {
		var expected []string
		for _, row := range table.computeUnkeyedRows() {
			expected = append(expected, row.String()+" removed 0")
		}
		s.assertRows("table "+table.name, expected, s.queryRows(table.name))
		return
	}
	state, orphans := table.computeState()
	s.assertRows("table "+table.name, formatModelRows(state.rows), s.queryRows(table.name))
	if table.parent != nil {
		s.assertRows("orphans", formatModelRows(orphans), s.queryRows("t_orphans"))
	}
	if table.hasHistory {
		s.checkHistory(table, state, orphans)
	}
}

func (s *simulation) checkHistory(table *modelTable, state tableState, orphans map[string]modelRow) {
	s.t.Helper()
	live := maps.Clone(state.rows)
	maps.DeleteFunc(live, func(key string, row modelRow) bool { return row.removedAt != 0 || orphans[key].sku != "" })
	s.assertRows(table.name+"_as_of(now())", formatModelRows(live), s.queryRows(table.name+"_as_of(now())"))
	if table.mode == "replace" {
		return
	}
	isEdited := func(line string) bool {
		values := strings.Split(line, ",")
		return table.everEdited[table.getKey(record{shop: values[0], sku: values[1]})]
	}
	day := 1 + len(s.actions)%12
	var expected, expectedOnDay []string
	for _, versions := range state.versions {
		for _, version := range versions {
			expected = append(expected, fmt.Sprintf("%s from %d to %d", version.record, version.validFrom, version.validTo))
			if version.validFrom <= day && (version.validTo == 0 || day < version.validTo) {
				expectedOnDay = append(expectedOnDay, version.String()+" removed 0")
			}
		}
	}
	s.assertRows(table.name+"_history", slices.DeleteFunc(expected, isEdited), slices.DeleteFunc(s.queryHistory(table.name), isEdited))
	asOf := fmt.Sprintf("%s_as_of('%s UTC')", table.name, formatDay(day))
	s.assertRows(asOf, slices.DeleteFunc(expectedOnDay, isEdited), slices.DeleteFunc(s.queryRows(asOf), isEdited))
}

func (s *simulation) checkTotals() {
	s.t.Helper()
	const sums = "SELECT concat(shop, sum(quantity)) FROM %s GROUP BY shop"
	s.assertRows("totals", s.queryColumn(s.schema, fmt.Sprintf(sums, "t")), s.queryColumn(s.schema, fmt.Sprintf(sums, "totals")))
}
