package load_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/waybill-etl/waybill/internal/ledger"
)

const (
	// ageFilesSQL moves the arrival of the schema's files back past the default retention.
	ageFilesSQL = "UPDATE waybill.files SET loaded_at = loaded_at - interval '91 days' WHERE schema_name = current_schema"
	retainedSQL = `SELECT regexp_replace(location, '^.*/|\.csv$', '', 'g')` + ownLogSQL + " AND retained"
)

func TestBytesAreStoredOnceAndPruned(t *testing.T) {
	const blobsSQL = "SELECT concat((SELECT count(*) FROM waybill.blobs), '+', (SELECT count(*) FROM waybill.blob_blocks))"
	runScripts(t, map[string][]scriptStep{
		"equal files": {
			{tables: appendTable, files: []string{"2026-03-01: k,n a,1", "2026-03-02: k,n a,1"}, query: blobsSQL, expected: "1+1"},
			{sql: ageFilesSQL, files: []string{"2026-03-03: k,n a,1", "2026-03-04: k,n a,2"}, query: blobsSQL, expected: "2+2"},
			{revert: "2026-03-03"},
			{accept: "2026-03-03", query: rowsSQL, expected: "a1 a1 a1 a2"},
			{sql: ageFilesSQL, query: blobsSQL, expected: "0+0"},
			{settings: "retention: {files: 0}", files: []string{"2026-03-05: k,n a,3"}, query: blobsSQL, expected: "0+0"},
		},
	})
}

func TestBaseIsPrunedWithItsLastDelta(t *testing.T) {
	const blobsSQL = "SELECT concat(count(*), ' with ', count(base_id), ' deltas') FROM waybill.blobs"
	var lines strings.Builder
	for i := range 3000 {
		fmt.Fprintf(&lines, " key%d,1", i)
	}
	format := func(day, n int) string { return fmt.Sprintf("2026-03-0%d: k,n%s a,%d", day, &lines, n) }
	runScripts(t, map[string][]scriptStep{
		"versions of one file": {
			{tables: keyedTable, files: []string{format(1, 1)}},
			{sql: ageFilesSQL, files: []string{format(2, 2), format(3, 3)}, query: blobsSQL, expected: "3 with 2 deltas"},
			{query: retainedSQL, expected: "2026-03-02 2026-03-03"},
			{revert: "2026-03-03"},
			{accept: "2026-03-03", query: "SELECT n FROM t WHERE k = 'a'", expected: "3"},
			{sql: ageFilesSQL, query: blobsSQL, expected: "0 with 0 deltas"},
		},
	})
}

func TestRetention(t *testing.T) {
	const (
		historySQL = "SELECT concat(k, n) FROM t_history"
		runsSQL    = "SELECT count(*) FROM waybill.runs WHERE schema_name = current_schema"
	)
	mostlyRejected := "p: k,n a,1" + strings.Repeat(" b,x", 11)
	days := []string{"2026-03-01: k,n a,1 b,1", "2026-03-03: k,n a,3", "2026-03-05: k,n a,5"}
	runScripts(t, map[string][]scriptStep{
		"last lists and held files are never pruned": {
			{tables: senderTable, files: []string{"x/x_2026-03-01: k,n a,1", "x/x_2026-03-02: k,n a,2", "y/p_2026-03-01: k,n a,3", "y/q_2026-03-01: k,n b,3", "z/z: <html>"}, expectedHolds: "z:no_layout"},
			{sql: ageFilesSQL, expectedHolds: "z:no_layout", query: retainedSQL, expected: "p_2026-03-01 q_2026-03-01 x_2026-03-02 z"},
		},
		"lists under changing names are pruned": {
			{tables: listTable, files: []string{"first_2026-03-01: k,n a,1", "second_2026-03-02: k,n a,2"}},
			{sql: ageFilesSQL, query: retainedSQL, expected: "second_2026-03-02"},
		},
		"a superseded or reverted file is pruned": {
			{tables: listTable, files: []string{"2026-03-01: k,n a,1", "2026-03-02: k,n a,2"}},
			{revert: "2026-03-02"},
			{sql: ageFilesSQL, query: retainedSQL, expected: "2026-03-01"},
		},
		"an empty file is not the last list": {
			{tables: addSettings(listTable, "allow_empty: true"), files: []string{"2026-03-01: k,n a,1", "2026-03-02: k,n"}},
			{sql: ageFilesSQL, query: retainedSQL, expected: "2026-03-01"},
		},
		"a pruned file is still known and keeps its rows": {
			{tables: keyedTable, files: days},
			{sql: ageFilesSQL, query: retainedSQL, expected: ""},
			{files: days, expectedCounts: &ledger.Counts{Files: 3, FilesSkipped: 3}, query: historySQL, expected: "a1 a3 a5 b1"},
		},
		"retention counts from arrival": {
			{tables: keyedTable, files: []string{"2001-03-01: k,n a,1"}, query: retainedSQL, expected: "2001-03-01"},
			{sql: ageFilesSQL, settings: "retention: {files: forever}", query: retainedSQL, expected: "2001-03-01"},
			{settings: "retention: {files: 100d}", query: retainedSQL, expected: "2001-03-01"},
		},
		"what needs pruned bytes is refused": {
			{tables: keyedTable, files: days},
			{sql: ageFilesSQL},
			{revert: "2026-03-03", expectedError: "not retained"},
			{files: []string{"2026-03-02: k,n a,2 b,2", "2026-03-06: k,n c,6"}, expectedHolds: "2026-03-02:bytes_pruned", expectedCause: "not retained", query: rowsSQL, expected: "a5 b1 c6"},
			{accept: "2026-03-02", expectedError: "not retained", query: historySQL, expected: "a1 a3 a5 b1 c6"},
		},
		"a late file loads once the pruned files are sent again": {
			{tables: keyedTable, settings: "retention: {files: 0}", files: days[1:]},
			{files: days[:1], expectedHolds: "2026-03-01:bytes_pruned"},
			{files: days, query: historySQL, expected: "a1 a3 a5 b1"},
		},
		"the last delivery is reverted without any bytes": {
			{tables: keyedTable, settings: "retention: {files: 0}", files: days},
			{revert: "2026-03-05", query: rowsSQL, expected: "a3 b1"},
			{files: days[:2]},
			{accept: "2026-03-05", expectedError: "not retained"},
		},
		"a pruned appended file is reverted": {
			{tables: appendTable, settings: "retention: {files: 0}", files: days},
			{revert: "2026-03-03", query: rowsSQL, expected: "a1 a5 b1"},
		},
		"a pruned original is not restored": {
			{tables: keyedTable, settings: "retention: {files: 0}", files: []string{"2026-03-01: k,n a,1 b,1"}},
			{files: []string{"2026-03-01: k,n a,2"}, query: rowsSQL, expected: "a2"},
			{revert: "2026-03-01", expectedError: "not retained", query: rowsSQL, expected: "a2"},
		},
		"full counts the unretained rows of an upsert table": {
			{tables: keyedTable, files: days[:1]},
			{sql: ageFilesSQL, files: days[1:2]},
			{sql: "UPDATE t SET n = 9", configure: setFull, expectedCounts: &ledger.Counts{Read: 1, Updated: 1, Unretained: 1}, query: rowsSQL, expected: "a3 b9"},
		},
		"a new column counts the unretained rows of an append table": {
			{tables: "t: {mode: append, columns: {k: text}}", files: days[:1]},
			{sql: ageFilesSQL, files: days[1:2]},
			{tables: appendTable, expectedCounts: &ledger.Counts{Read: 1, Inserted: 1, Removed: 1, Unretained: 2}, query: rowsSQL, expected: "a a3 b"},
		},
		"a grown file adds its new rows without any bytes": {
			{tables: appendTable, settings: "retention: {files: 0}", files: []string{"p: k,n a,1"}},
			{files: []string{"p: k,n a,1 b,1"}, query: rowsSQL, expected: "a1 b1"},
			{files: []string{"p: k,n a,1 b,1"}, configure: setFull, query: rowsSQL, expected: "a1 b1"},
		},
		"a list that replaces an unretained one removes keys": {
			{tables: listTable, settings: "retention: {files: 0}", files: []string{"p1: k,n a,1 b,1 c,1"}},
			{files: []string{"p1: k,n a,1 b,1 c,1", "p2: k,n a,2 b,1"}, query: liveRowsSQL, expected: "a2 b1"},
			{files: []string{"p3: k,n a,3"}, query: liveRowsSQL, expected: "a3"},
		},
		"a held file without bytes loads only from the inbox": {
			{tables: keyedTable, settings: "retention: {files: 0}", files: []string{mostlyRejected}, expectedHolds: "p:too_many_rejects"},
			{accept: "p", query: rowsSQL, expected: "a1"},
		},
		"a held file without bytes is not accepted once overwritten": {
			{tables: keyedTable, settings: "retention: {files: 0}", files: []string{mostlyRejected}, expectedHolds: "p:too_many_rejects"},
			{accept: "p", expectedError: "not retained", prepare: func(inbox string) error {
				return os.WriteFile(filepath.Join(inbox, "p.csv"), []byte("k,n\na,2\n"), 0o644)
			}},
		},
		"old versions are pruned": {
			{tables: keyedTable, settings: "retention: {history: 30d}", files: days, query: historySQL, expected: "a1 a3 a5 b1"},
			{sql: "UPDATE _waybill_history_t SET _updated_at = _updated_at - interval '31 days' WHERE n = 1", query: historySQL, expected: "a3 a5 b1"},
			{revert: "2026-03-05", query: rowsSQL, expected: "a3 b1"},
			{revert: "2026-03-03", query: rowsSQL, expected: "a1 b1"},
		},
		"runs are pruned but not their deliveries or open rejects": {
			{tables: keyedTable, settings: "retention: {runs: 30d}", files: []string{"p: k,n a,1 b,x c,x"}},
			{files: []string{"p: k,n a,1 b,x c,x", "q: k,n c,1"}, query: runsSQL, expected: "2"},
			{sql: `UPDATE waybill.runs SET finished_at = now() - interval '31 days' WHERE schema_name = current_schema;
				UPDATE waybill.rejects SET created_at = now() - interval '31 days', closed_at = closed_at - interval '31 days' WHERE schema_name = current_schema`,
				files: []string{"p: k,n a,1 b,x c,x"}, expectedCounts: &ledger.Counts{Files: 1, FilesSkipped: 1}, expectedLog: "p:loaded q:loaded",
				query: "SELECT raw FROM waybill.rejects WHERE schema_name = current_schema UNION ALL SELECT (" + runsSQL + ")::text", expected: "1 b,x"},
			{revert: "q", query: rowsSQL, expected: "a1"},
		},
	})
}
