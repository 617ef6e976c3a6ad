package load_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/xuri/excelize/v2"

	"github.com/waybill-etl/waybill/internal/ledger"
	"github.com/waybill-etl/waybill/internal/source/sourcetest"
	"github.com/waybill-etl/waybill/internal/store"
)

// buildWorkbook returns a workbook with the header "k,n" and the row "a,VALUE" on each sheet.
func buildWorkbook(valuesBySheet map[string]int) string {
	workbook := excelize.NewFile()
	defer workbook.Close()
	for sheet, value := range valuesBySheet {
		sourcetest.Must(workbook.NewSheet(sheet))
		sourcetest.Check(workbook.SetSheetRow(sheet, "A1", &[]string{"k", "n"}))
		sourcetest.Check(workbook.SetCellStr(sheet, "A2", "a"))
		sourcetest.Check(workbook.SetCellInt(sheet, "B2", int64(value)))
	}
	return sourcetest.Must(workbook.WriteToBuffer()).String()
}

func TestPlaceholders(t *testing.T) {
	const (
		sheets      = "t: {sheet: 'Shop {g}', key: [g, k], columns: {g: text, k: text, n: integer}}"
		datedRows   = "SELECT concat(k, n, '@', as_of) FROM t"
		datedFields = "columns: {as_of: date, k: text, n: integer}}"
	)
	runScripts(t, map[string][]scriptStep{
		"a placeholder is validated like a cell": {
			{tables: "t: {files: '{g}/*', key: [g, k], columns: {g: {type: integer, validate: lt=100}, k: text, n: integer}}",
				files: []string{"07/p: k,n a,1", "100/q: k,n a,2", "x/r: k,n a,3"}, expectedHolds: "q:too_many_rejects r:no_layout", query: senderRowsSQL, expected: "7a1"},
		},
		"the sender is the placeholders other than the date": {
			{tables: "t: {files: '{g}/{h}_{as_of}.{csv,tsv}', key: [g, h, k], columns: {g: {type: text, upper: true}, h: text, k: text, n: integer}}",
				files: []string{"x/u_2026-03-01: k,n a,1", "x/v_2026-03-01.tsv: k\tn\na\t1\n", "x/other: k,n a,1"}, expectedNote: "other.csv", query: sendersSQL, expected: "[X/u] [X/v]"},
		},
		"the sender is otherwise the layout with files": {
			{tables: addSettings(keyedTable, "layouts: {x: {files: x/*}, rest: {}}"), files: []string{"x/p: k,n a,1", "y/p: k,n b,1"}, query: sendersSQL, expected: "[] [x]"},
		},
		"each sheet with a placeholder is a delivery": {
			{tables: sheets, files: []string{"p.xlsx: " + buildWorkbook(map[string]int{"Shop x": 1, "Shop y": 2, "Totals": 3})}, query: senderRowsSQL, expected: "xa1 ya2"},
			{files: []string{"p.xlsx: " + buildWorkbook(map[string]int{"Shop x": 1, "Shop y": 4, "Shop z": 5})}, query: senderRowsSQL, expected: "xa1 ya4 za5"},
			{configure: setFull, query: senderRowsSQL, expected: "xa1 ya4 za5"},
		},
		"sheets are ordered by their dates": {
			{tables: addSettings(keyedTable, "sheet: '{as_of:DD.MM.YYYY}'"), files: []string{"p.xlsx: " + buildWorkbook(map[string]int{"28.02.2026": 1, "01.03.2026": 2})},
				query: rowsSQL + " UNION ALL " + datesSQL, expected: "2026-02-28 2026-03-01 a2"},
		},
		"a corrected workbook leaves the sender of a missing sheet alone": {
			{tables: sheets, files: []string{"2026-03-01.xlsx: " + buildWorkbook(map[string]int{"Shop x": 1, "Shop y": 2})}},
			{files: []string{"2026-03-01.xlsx: " + buildWorkbook(map[string]int{"Shop x": 3})}, query: senderRowsSQL, expected: "xa3 ya2"},
		},
		"a whole workbook supersedes its half upload": {
			{tables: sheets, files: []string{"p.xlsx: PK\x03\x04"}, expectedHolds: "p.xlsx:unreadable"},
			{files: []string{"p.xlsx: " + buildWorkbook(map[string]int{"Shop x": 1})}, expectedLog: "p.xlsx:superseded p.xlsx:loaded"},
			{files: []string{"p.xlsx: PK\x03\x04\x14"}, expectedHolds: "p.xlsx:unreadable"},
			{files: []string{"p.xlsx: " + buildWorkbook(map[string]int{"Shop x": 1})}, expectedLog: "p.xlsx:superseded p.xlsx:loaded p.xlsx:superseded"},
		},
		"a declared format settles day and month": {
			{tables: addSettings(keyedTable, "files: 'p_{as_of:DD.MM.YYYY}.csv'"), files: []string{"p_02.03.2026: k,n a,1", "p_01.04.2026: k,n a,2"},
				query: rowsSQL + " UNION ALL " + datesSQL, expected: "2026-03-02 2026-04-01 a2"},
		},
		"a date may have a time": {
			{tables: addSettings(keyedTable, "files: '*_{as_of}.csv'"), files: []string{"z_2026-03-01T08-00-00: k,n a,1", "b_2026-03-01T17-30-00: k,n a,2"},
				query: "SELECT concat(n, '@', (valid_from AT TIME ZONE 'UTC')::time) FROM t_history", expected: "1@08:00:00 2@17:30:00"},
		},
		"a date comes from a directory below the PATH": {
			{tables: keyedTable, files: []string{"2026-03-02/p: k,n a,2", "old/2026-03-01/p: k,n a,1"}, query: rowsSQL + " UNION ALL " + datesSQL, expected: "2026-03-01 2026-03-02 a2"},
		},
		"an earlier name settles an ambiguous one": {
			{tables: keyedTable, files: []string{"p_30.11.2026: k,n a,1"}},
			{files: []string{"p_01.12.2026: k,n a,2"}, query: rowsSQL + " UNION ALL " + datesSQL, expected: "2026-11-30 2026-12-01 a2"},
		},
		"an ambiguous name is held until a later one settles it": {
			{tables: senderTable, files: []string{"x/p_01-02-2026: k,n a,1", "y/q_13-02-2026: k,n a,1"}, expectedHolds: "p_01-02-2026:ambiguous_date", expectedCause: "{as_of:DD.MM.YYYY}"},
			{files: []string{"x/p_01-13-2026: k,n a,2"}, query: datesSQL, expected: "2026-01-02 2026-01-13 2026-02-13"},
		},
		"an ambiguous name is held until its format is declared": {
			{tables: keyedTable, files: []string{"p_01-02-2026: k,n a,1"}, expectedHolds: "p_01-02-2026:ambiguous_date"},
			{tables: addSettings(keyedTable, "files: 'p_{as_of:DD-MM-YYYY}.csv'"), files: []string{"p_01-02-2026: k,n a,1"}, query: rowsSQL + " UNION ALL " + datesSQL, expected: "2026-02-01 a1"},
		},
		"as_of outside the key does not change a row": {
			{tables: "t: {key: k, " + datedFields, files: []string{"2026-03-01: k,n a,1 b,1"}},
			{files: []string{"2026-03-02: k,n a,1 b,2"}, expectedCounts: &ledger.Counts{Files: 1, Read: 2, Updated: 1, Unchanged: 1}, query: datedRows, expected: "a1@2026-03-01 b2@2026-03-02"},
			{configure: setFull, query: datedRows, expected: "a1@2026-03-01 b2@2026-03-02"},
		},
		"as_of in the key gives a row for each date": {
			{tables: "t: {key: [as_of, k], " + datedFields, files: []string{"2026-03-01: k,n a,1 b,1"}},
			{files: []string{"2026-03-02: k,n a,1 b,1"}, expectedCounts: &ledger.Counts{Files: 1, Read: 2, Inserted: 2},
				query: datedRows, expected: "a1@2026-03-01 a1@2026-03-02 b1@2026-03-01 b1@2026-03-02"},
		},
		"as_of dates appended rows": {
			{tables: "t: {mode: append, " + datedFields, files: []string{"2026-03-01: k,n a,1", "2026-03-02: k,n a,1"}, query: datedRows, expected: "a1@2026-03-01 a1@2026-03-02"},
		},
	})
}

func TestFileSelection(t *testing.T) {
	const layouts = "layouts: {x: {files: x/*, encoding: windows-1252, headers: {k: Schlüssel, n: Zahl}}}"
	runScripts(t, map[string][]scriptStep{
		"excluded files are not counted": {
			{tables: addSettings(keyedTable, "exclude: ['archive/**', '*_draft.csv']"), files: []string{"p: k,n a,1", "archive/x/p: k,n b,1", "p_draft: k,n c,1"},
				expectedCounts: &ledger.Counts{Files: 1, Read: 1, Inserted: 1}, query: rowsSQL, expected: "a1"},
		},
		"a layout with files is for those files alone": {
			{tables: addSettings(keyedTable, layouts), files: []string{"x/p: Schl\xfcssel,Zahl \xe4,1", "y/p: k,n é,2", "y/q: Schlüssel,Zahl c,3", "x/r: k,n d,4"},
				expectedHolds: "r:no_layout q:no_layout", query: rowsSQL, expected: "ä1 é2"},
		},
		"zip members and gzip files are deliveries": {
			{tables: keyedTable, files: []string{"all.zip: " + sourcetest.BuildZip("2026-03-02.csv", "k,n\na,2\n", "2026-03-01.csv", "k,n\na,1\nb,1\n"),
				"2026-03-03.csv.gz: " + sourcetest.BuildGzip("k,n\nb,3\n")}, expectedLog: "2026-03-01:loaded 2026-03-02:loaded 2026-03-03.csv.gz:loaded", query: rowsSQL, expected: "a2 b3"},
			{files: []string{"all.zip: " + sourcetest.BuildZip("2026-03-02.csv", "k,n\na,2\n", "2026-03-04.csv", "k,n\nc,4\n", "2026-03-05.csv", "<html>\n")},
				expectedHolds: "2026-03-05:no_layout", expectedCounts: &ledger.Counts{Files: 3, FilesSkipped: 1, Read: 1, Inserted: 1}},
			{configure: setFull, expectedHolds: "2026-03-05:no_layout", query: rowsSQL, expected: "a2 b3 c4"},
		},
		"a moved archive is known": {
			{tables: appendTable, files: []string{"all.zip: " + sourcetest.BuildZip("p.csv", "k,n\na,1\n", "q.csv", "k,n\nb,1\n")}},
			{prepare: moveFile("all.zip", "done/all.zip"), files: []string{"done/all.zip: " + sourcetest.BuildZip("p.csv", "k,n\na,1\n", "q.csv", "k,n\nb,1\n")},
				expectedCounts: &ledger.Counts{Files: 2, FilesSkipped: 2}},
		},
		"a copy of a member of an archive that is still there is no move": {
			{tables: appendTable, files: []string{"all.zip: " + sourcetest.BuildZip("p.csv", "k,n\na,1\n")}},
			{files: []string{"all.zip: " + sourcetest.BuildZip("p.csv", "k,n\na,1\n"), "q: k,n a,1"}, expectedHolds: "q:copy", query: rowsSQL, expected: "a1"},
		},
		"corrupt files stop no other": {
			{tables: keyedTable, files: []string{"p: k,n a,1", "q.zip: PK\x03\x04", "r.csv.gz: " + sourcetest.BuildGzip("k,n\nb,1\n")[:20], "s.xlsx: text"},
				expectedHolds: "q.zip:unreadable r.csv.gz:unreadable s.xlsx:unreadable", query: rowsSQL, expected: "a1"},
			{files: []string{"p: k,n a,1", "q.zip: " + sourcetest.BuildZip("q.csv", "k,n\nc,1\n"), "r.csv.gz: " + sourcetest.BuildGzip("k,n\nb,1\n")},
				expectedHolds: "s.xlsx:unreadable", query: rowsSQL, expected: "a1 b1 c1"},
		},
		"an archive that is sent again supersedes its half upload": {
			{tables: keyedTable, files: []string{"p.zip: " + sourcetest.BuildZip("p.csv", "k,n\na,1\n")}},
			{files: []string{"p.zip: PK\x03\x04"}, expectedHolds: "p.zip:unreadable"},
			{files: []string{"p.zip: " + sourcetest.BuildZip("p.csv", "k,n\na,1\n")}, expectedLog: "p:loaded p.zip:superseded"},
		},
		"a file is known under another PATH": {
			{tables: appendTable, files: []string{"2026-03-01/p: k,n a,1"}},
			{files: []string{"2026-03-01/p: k,n a,1"}, configure: func(job *store.Job) { job.Paths[0] += "/2026-03-01/p.csv" }, expectedCounts: &ledger.Counts{Files: 1, FilesSkipped: 1}},
			{configure: setFull, query: rowsSQL + " UNION ALL " + datesSQL, expected: "2026-03-01 a1"},
		},
		"a new table reads a file that another has loaded": {
			{tables: addSettings(keyedTable, "files: p*"), files: []string{"p: k,n a,1"}},
			{tables: addSettings(keyedTable, "files: p*") + ", u: {files: p*, mode: append, columns: {k: text, n: integer}}", files: []string{"p: k,n a,1"},
				expectedCounts: &ledger.Counts{Files: 1, FilesSkipped: 1}, query: "SELECT k FROM u", expected: "a"},
		},
		"a name that is not UTF-8 loads once": {
			{tables: appendTable, files: []string{"M\xe4rz: k,n a,1", "M\xf6rz: k,n b,1", "p: k,n c,1"}, query: rowsSQL, expected: "a1 b1 c1"},
			{files: []string{"M\xe4rz: k,n a,1", "M\xf6rz: k,n b,1", "p: k,n c,1"}, expectedCounts: &ledger.Counts{Files: 3, FilesSkipped: 3}},
			{configure: setFull, query: rowsSQL, expected: "a1 b1 c1"},
		},
		"a sender whose name is not UTF-8 stops no other": {
			{tables: senderTable, files: []string{"M\xfcller/p: k,n a,1", "x/q: k,n a,1"}, expectedHolds: "p:no_layout", query: senderRowsSQL, expected: "xa1"},
		},
		"a table whose new files are all held keeps its rows": {
			{tables: addSettings(listTable, "files: t*") + ", u: {files: u*, key: k, columns: {k: text, n: integer}}", files: []string{"t: k,n a,1", "u: k,n b,1"}},
			{files: []string{"t: <html>", "u: k,n b,2"}, expectedHolds: "t:no_layout", query: liveRowsSQL + " UNION ALL SELECT concat(k, n) FROM u", expected: "a1 b2"},
		},
		"a held first file stops no other table": {
			{tables: addSettings(keyedTable, "files: t*") + ", u: {files: u*, key: k, columns: {k: text, n: integer}}", files: []string{"t: <html>", "u: k,n b,1"},
				expectedHolds: "t:no_layout", query: rowsSQL + " UNION ALL SELECT concat(k, n) FROM u", expected: "b1"},
		},
		"a replace table is all or nothing": {
			{tables: "t: {mode: replace, columns: {k: text, n: integer}}", files: []string{"p: k,n a,1", "q: k,n b,1"}},
			{files: []string{"p: k,n a,2", "q: <html>"}, expectedError: "q.csv", query: rowsSQL, expected: "a1 b1"},
			{files: []string{"p: k,n a,2 c,2"}, query: rowsSQL, expected: "a2 c2"},
		},
		"a table without key or mode drops no file unasked": {
			{tables: "t: {columns: {k: text, n: integer}}", files: []string{"p: k,n a,1", "q: k,n b,1"}},
			{files: []string{"q: k,n b,1", "r: k,n c,1"}, expectedError: "mode: append", query: rowsSQL, expected: "a1 b1"},
			{files: []string{"q: k,n b,1", "r: k,n c,1"}, configure: setForce, query: rowsSQL, expected: "b1 c1"},
			{tables: appendTable, files: []string{"s: k,n d,1"}, query: rowsSQL, expected: "b1 c1 d1"},
		},
	})
}

func TestFileWithoutReadPermissionStopsNoOther(t *testing.T) {
	if os.Geteuid() == 0 {
		t.Skip("root can read every file")
	}
	d, inbox := newDriver(t), t.TempDir()
	job := d.buildJob(plainDefinition, "s", inbox)
	d.fillInbox(inbox, "p: k,n a,1", "q: k,n b,1")
	d.must(os.Chmod(filepath.Join(inbox, "p.csv"), 0))
	d.checkStep(1, "s", scriptStep{expectedHolds: "p:unreadable", expectedCause: "permission", query: rowsSQL, expected: "b1"}, d.runJob(job))
	d.checkStep(2, "s", scriptStep{expectedHolds: "p:unreadable", expectedLog: "p:held q:loaded"}, d.runJob(job))
	d.must(os.Chmod(filepath.Join(inbox, "p.csv"), 0o644))
	d.checkStep(3, "s", scriptStep{expectedLog: "p:superseded q:loaded p:loaded", query: rowsSQL, expected: "a1 b1"}, d.runJob(job))
}
