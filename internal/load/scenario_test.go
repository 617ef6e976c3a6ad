package load_test

import (
	"strings"
	"testing"

	"github.com/waybill-etl/waybill/internal/dag"
	"github.com/waybill-etl/waybill/internal/ledger"
)

func TestDeliveriesEditsAndDefinitions(t *testing.T) {
	const (
		plain    = "t: {key: k, columns: {k: text, n: integer}}"
		complete = "t: {key: k, complete_for: g, columns: {g: text, k: text, n: integer}}"
		family   = "p: {files: p*, optional: true, key: k, columns: {k: text, n: text}}, c: {files: c*, optional: true, key: k, references: {p: p}, columns: {k: text, p: text}"
		rows     = "SELECT concat(k, n) FROM t"
		live     = rows + " WHERE removed_at IS NULL"
		rejects  = "SELECT concat(raw, ':', closed_as) FROM waybill.rejects WHERE schema_name = current_schema"
	)
	runScripts(t, map[string][]scriptStep{
		"a held part of a list removes nothing": {
			{tables: complete, files: []string{"1: g,k,n g,a,1 g,b,1", "2: g,k,n g,c,1 g,d,1"}},
			{files: []string{"1: g,k,n g,a,1", "2: <html>"}, expectedHolds: "2:no_layout", query: live, expected: "a1 b1 c1 d1"},
			{files: []string{"3: g,k,n g,a,1", "4: g,k,n g,c,x"}, expectedHolds: "4:too_many_rejects", query: live, expected: "a1 b1 c1 d1"},
		},
		"a held edition that a later one outdates spares nothing": {
			{tables: complete, files: []string{"1: g,k,n g,a,1 g,b,1 g,c,1"}},
			{files: []string{"2: g,k,n g,a,1 g,b,1 g,c,1 g,d", "3: g,k,n g,a,1 g,b,1"}, query: live, expected: "a1 b1"},
		},
		"a later valid row supersedes a reject, even if unchanged": {
			{tables: plain, files: []string{"1: k,n a,1 b,1 c,x c,1 b,y"}, query: rejects, expected: "b,y: c,x:superseded"},
			{files: []string{"2: k,n b,1 a,1 a,z"}, query: rejects, expected: "a,z: b,y:superseded c,x:superseded"},
		},
		"a later edition supersedes a reject without a key": {
			{tables: complete, files: []string{"1: g,k,n g,a,1 g,,5", "2: g,k,n g,a,1 g,,6"}, query: rejects, expected: "g,,5:superseded g,,6:"},
		},
		"a row that SQL cannot compute is rejected alone": {
			{tables: `t: {key: k, columns: {k: text, n: integer, found: {type: integer, sql: "6 / n"}}}`, files: []string{"1: k,n a,2 b,0 c,x d,3"},
				query:    "SELECT found::text FROM t UNION ALL SELECT concat(line, message) FROM waybill.rejects WHERE schema_name = current_schema AND raw = 'b,0'",
				expected: "2 3 3found cannot be computed: division by zero"},
		},
		"a new computed column that fails for an earlier row is refused": {
			{tables: plain, files: []string{"1: k,n a,0"}},
			{tables: `t: {key: k, columns: {k: text, n: integer, r: {type: integer, sql: "6 / n"}}}`, files: []string{"2: k,n b,1"}, expectedError: "was loaded, but no longer loads"},
		},
		"a malformed row is no evidence of the date order": {
			{tables: "t: {columns: {k: text, n: date}, layouts: {default: {date_order: mdy}}}", files: []string{"1: k,n a,01/02/2024 b,31/01/2024,x"}, query: rows, expected: "a2024-01-02"},
		},
		"values rewritten by DDL or as a replica are noticed": {
			{tables: plain, files: []string{"1: k,n a,1"}},
			{sql: "DROP VIEW t_history CASCADE; ALTER TABLE t ALTER n TYPE bigint USING n * 100", files: []string{"1: k,n a,1"}, query: rows, expected: "a1"},
			{query: "SELECT DISTINCT tgenabled FROM pg_trigger WHERE tgrelid = 't'::regclass", files: []string{"1: k,n a,1"}, expected: "A"},
		},
		"a key that is spelt anew is refused": {
			{tables: `t: {key: id, columns: {id: {type: text, template: "{k}-{n}"}, k: text, n: integer}}`, files: []string{"1: k,n a,1"}},
			{tables: `t: {key: id, columns: {id: {type: text, template: "{k}_{n}"}, k: text, n: integer}}`, files: []string{"1: k,n a,1"}, expectedError: "a second time"},
		},
		"a column widens under a computed one": {
			{tables: "t: {key: k, columns: {k: text, n: integer, twice: {type: decimal, sql: 2 * n}}}", files: []string{"1: k,n a,1"}},
			{tables: "t: {key: k, columns: {k: text, n: decimal, twice: {type: decimal, sql: 2 * n}}}", files: []string{"1: k,n b,1.5"}, query: "SELECT twice FROM t", expected: "2 3.0"},
		},
		"orphans are not abandoned": {
			{tables: family + "}", files: []string{"p: k,n a,1", "c: k,p x,b"}},
			{tables: family + ", orphans: waiting}", files: []string{"p: k,n b,1"}, expectedError: "c_orphans, which the definition no longer names"},
			{sql: "ALTER TABLE c_orphans RENAME TO waiting", files: []string{"p: k,n b,1"}, query: "SELECT k FROM c", expected: "x"},
		},
		"a foreign key leaves a parent that was renamed": {
			{tables: family + "}", files: []string{"p: k,n a,1", "c: k,p x,a"}},
			{sql: "ALTER TABLE p RENAME TO backup", files: []string{"p: k,n a,1 b,1", "c: k,p y,b"}, query: "SELECT k FROM c", expected: "x y"},
		},
		"dates that turn out day first are read again": {
			{tables: "t: {key: k, columns: {k: text, n: date}}", files: []string{"1: k,n a,01/02/2024"}, expectedHolds: "1:ambiguous_values"},
			{files: []string{"1: k,n a,01/02/2024", "2: k,n b,13/02/2024"}, query: rows, expected: "a2024-02-01 b2024-02-13"},
		},
	})
}

func TestEditDuringARunIsNotMissed(t *testing.T) {
	d, dir := newDriver(t), t.TempDir()
	job := d.buildJob(plainDefinition, "s", dir)
	d.fillInbox(dir, "1: k,n a,1 b,1")
	d.runJob(job)
	d.fillInbox(dir, "1: k,n a,1 b,2")
	run := d.runJobWithHooks(job, hooks{dag.Upsert: func() { d.execSQL("s", "UPDATE t SET n = 9") }})
	if got := d.queryText("s", "SELECT concat(k, n) FROM t"); got != "a1 b2" || run.Tables["t"].Updated != 2 {
		t.Errorf("the table holds %s after %+v", got, run.Tables)
	}
}

func TestAnotherPipelineDoesNotReplaceATableUnasked(t *testing.T) {
	d, dir := newDriver(t), t.TempDir()
	d.fillInbox(dir, "1: k,n a,1")
	d.runJob(d.buildJob("name: one\ntables: {t: {columns: {k: text, n: integer}}}", "s", dir))
	other := d.buildJob("name: two\ntables: {t: {columns: {k: text, n: integer}}}", "s", dir)
	if run := d.runJob(other); !strings.Contains(run.Error, "loaded by the pipeline one") {
		t.Errorf("the run ended as %s %s", run.Status, run.Error)
	}
	if other.Force = true; d.runJob(other).Status != ledger.Succeeded {
		t.Error("--force did not take the table over")
	}
}

func TestWorkThatALaterRunMustDo(t *testing.T) {
	const (
		twoTables = "t: {files: t*, optional: true, mode: replace, columns: {k: text}}, u: {files: u*, key: k, columns: {k: text}}"
		marked    = "t: {ready_marker: '*.done', mode: append, columns: {k: text}}"
	)
	runScripts(t, map[string][]scriptStep{
		"a run without its files does not forget the edits of a replace table": {
			{tables: twoTables, files: []string{"t: k a b", "u: k x"}},
			{sql: "DELETE FROM t WHERE k = 'a'", files: []string{"u: k y"}, query: "TABLE t", expected: "b"},
			{files: []string{"t: k a b", "u: k y"}, query: "TABLE t", expected: "a b"},
		},
		"a file without its marker can be accepted, and is then known": {
			{tables: marked, files: []string{"t: k a"}, expectedHolds: "t:marker_missing"},
			{files: []string{"t: k a b"}, expectedHolds: "t:marker_missing"},
			{accept: "t", query: "TABLE t", expected: "a b"},
			{files: []string{"t: k a b"}, expectedCounts: &ledger.Counts{Files: 1, FilesSkipped: 1}},
		},
	})
}
