package load_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/waybill-etl/waybill/internal/ledger"
)

func TestTableChangedOutsideWaybill(t *testing.T) {
	files, scripts := []string{"2026-03-01: k,n a,1 b,1", "2026-03-02: k,n c,2"}, map[string][]scriptStep{}
	for mode, table := range map[string]string{"upsert": keyedTable, "append": appendTable} {
		for name, sql := range map[string]string{
			"dropped":        "DROP TABLE t CASCADE",
			"truncated":      "TRUNCATE t",
			"emptied":        "DELETE FROM t",
			"column dropped": "ALTER TABLE t DROP n CASCADE",
			"column renewed": "ALTER TABLE t DROP n CASCADE, ADD n bigint",
		} {
			scripts[mode+", "+name] = []scriptStep{
				{tables: table, files: files},
				{sql: sql, files: files, expectedNote: "outside Waybill", query: rowsSQL, expected: "a1 b1 c2"},
				{sql: sql, files: files[1:], expectedError: "--full"},
				{configure: setFull, query: rowsSQL, expected: "a1 b1 c2"},
				{files: files[1:], expectedCounts: &ledger.Counts{Files: 1, FilesSkipped: 1}},
			}
		}
		scripts[mode+", schema dropped"] = []scriptStep{
			{tables: table, files: files},
			{sql: dropSchemaSQL, files: files[1:], expectedLog: "2026-03-02:loaded", query: rowsSQL, expected: "c2"},
		}
		// Like pg_restore, this fires no trigger, and gives back the comments that the dump has.
		scripts[mode+", restored"] = []scriptStep{
			{tables: table, files: files[:1]},
			{sql: `CREATE TABLE dump (LIKE t INCLUDING ALL); INSERT INTO dump TABLE t; CREATE TABLE dump_statements AS
				SELECT pg_get_triggerdef(oid) || format('; COMMENT ON TRIGGER %I ON t IS %L', tgname, obj_description(oid, 'pg_trigger')) AS sql FROM pg_trigger WHERE tgrelid = 't'::regclass`, files: files[1:]},
			{sql: "DROP TABLE t CASCADE; ALTER TABLE dump RENAME TO t; DO $$ BEGIN EXECUTE (SELECT string_agg(sql, ';') FROM dump_statements); END $$", files: files[1:], expectedError: "--full"},
			{files: files, query: rowsSQL, expected: "a1 b1 c2"},
		}
		scripts[mode+", a trigger drops rows"] = []scriptStep{
			{tables: table, files: files[:1]},
			{sql: `CREATE FUNCTION skip() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RETURN NULL; END $$;
				CREATE TRIGGER skip BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION skip()`, files: files, expectedError: "a trigger", expectedLog: "2026-03-01:loaded"},
		}
		scripts[mode+", a column or index of the user's reads nothing"] = []scriptStep{
			{tables: table, files: files},
			{sql: "ALTER TABLE t ADD note text DEFAULT 'x', ADD id serial; CREATE INDEX ON t (n)", expectedCounts: &ledger.Counts{}, query: "SELECT note FROM t", expected: "x x x"},
		}
	}
	scripts["two columns are swapped by renaming"] = []scriptStep{
		{tables: "t: {key: k, columns: {k: text, n: integer, m: integer}}", files: []string{"p: k,n,m a,1,2"}},
		{sql: "ALTER TABLE t RENAME n TO x; ALTER TABLE t RENAME m TO n; ALTER TABLE t RENAME x TO m", files: []string{"p: k,n,m a,1,2"},
			query: rowsSQL + " UNION ALL SELECT concat(k, n) FROM t_history", expected: "a1 a1"},
	}
	scripts["a dropped table without bytes is loaded from the inputs"] = []scriptStep{
		{tables: listTable, settings: "retention: {files: 0}", files: []string{"2026-03-01: k,n a,1 b,1", "2026-03-02: k,n a,2"}},
		{sql: "DROP TABLE t CASCADE", files: []string{"2026-03-01: k,n a,1 b,1", "2026-03-02: k,n a,2"}, query: "SELECT concat(k, n, valid_to IS NULL) FROM t_history", expected: "a1f a2t b1f"},
	}
	scripts["a truncated table regains its history"] = []scriptStep{
		{tables: listTable, files: []string{"2026-03-01: k,n a,1 b,1", "2026-03-02: k,n a,2"}},
		{sql: "TRUNCATE t", configure: setFull, query: "SELECT concat(k, n, valid_to IS NULL) FROM t_history", expected: "a1f a2t b1f"},
	}
	scripts["a renamed table keeps its rows and its views"] = []scriptStep{
		{tables: keyedTable, files: files},
		{sql: "ALTER TABLE t RENAME TO backup", files: files, query: rowsSQL + " UNION ALL SELECT concat(k, n) FROM t_history UNION ALL SELECT count(*)::text FROM backup", expected: "3 a1 a1 b1 b1 c2 c2"},
	}
	scripts["renaming the table keeps a user's view of its history"] = []scriptStep{
		{tables: keyedTable, files: files},
		{sql: "CREATE VIEW own AS TABLE t_history; ALTER TABLE t RENAME TO backup", files: files, query: "SELECT concat(k, n) FROM own", expected: "a1 b1 c2"},
	}
	scripts["a hand edit stays until a new delivery has its key"] = []scriptStep{
		{tables: keyedTable, files: []string{"2026-03-01: k,n a,1 b,1 c,1"}},
		{sql: "UPDATE t SET n = 9; DELETE FROM t WHERE k = 'c'; INSERT INTO t (k, n) VALUES ('z', 9)", files: []string{"2026-03-01: k,n a,1 b,1 c,1", "2026-03-02: k,n a,1"}, query: rowsSQL, expected: "a1 b9 z9"},
		{configure: setFull, query: rowsSQL, expected: "a1 b1 c1 z9"},
	}
	scripts["a publish does not cascade into a loaded table"] = []scriptStep{
		{tables: addSettings(keyedTable, "files: t*") + ", u: {files: u*, mode: append, columns: {k: text}}", files: []string{"t1: k,n a,1", "t2: k,n b,1", "u: k b"}},
		{sql: "ALTER TABLE u ADD FOREIGN KEY (k) REFERENCES t ON DELETE CASCADE", revert: "t2", expectedError: "would change the loaded table", query: "SELECT k FROM u", expected: "b"},
		{revert: "t1", query: rowsSQL, expected: "b1"},
	}
	scripts["a publish does not cascade through a user's table"] = []scriptStep{
		{tables: addSettings(keyedTable, "files: t*") + ", u: {files: u*, mode: append, columns: {k: text}}", files: []string{"t1: k,n a,1", "t2: k,n b,1", "u: k b"}},
		{sql: "CREATE TABLE own (k text PRIMARY KEY REFERENCES t ON DELETE CASCADE); INSERT INTO own VALUES ('b'); ALTER TABLE u ADD FOREIGN KEY (k) REFERENCES own ON DELETE CASCADE",
			revert: "t2", expectedError: "would change the loaded table", query: "SELECT k FROM u", expected: "b"},
	}
	for mode, table := range map[string]string{"upsert": "key: k", "append": "mode: append"} {
		scripts[mode+", a new column is filled from retained files"] = []scriptStep{
			{tables: "t: {" + table + ", columns: {k: text}}", files: files},
			{tables: "t: {" + table + ", columns: {k: text, n: integer}}", query: rowsSQL, expected: "a1 b1 c2"},
			{expectedCounts: &ledger.Counts{}},
		}
	}
	runScripts(t, scripts)
}

func TestDryRunShowsSamplesAndLeavesNothing(t *testing.T) {
	d, inbox := newDriver(t), t.TempDir()
	job := d.buildJob("name: test\ntables: {"+listTable+"}", "s", inbox)
	// takeSnapshot returns the relations of the schema, and the rows of every table but the records of runs.
	takeSnapshot := func() []string {
		return d.queryColumn("s", `SELECT concat(c.oid::regclass, CASE WHEN relkind = 'r' THEN query_to_xml('SELECT t::text FROM ' || c.oid::regclass || ' t ORDER BY 1', false, true, '') END)
			FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE nspname IN ('s', 'waybill') AND relname NOT IN ('jobs', 'runs', 'steps')
			UNION ALL SELECT nspname FROM pg_namespace WHERE nspname = 's'`)
	}
	for _, c := range []struct {
		files           []string
		expectedSamples map[string][][]string
	}{
		{[]string{"2026-03-01: k,n a,1 b,1 c,1"}, map[string][][]string{"Some rows that would be inserted into t": {{"a", "1"}, {"b", "1"}, {"c", "1"}}}},
		{[]string{"2026-03-02: k,n a,1 b,2 d,2 e,x", "2026-03-03: <html>"}, map[string][][]string{
			"Some rows that would be inserted into t": {{"d", "2"}},
			"Some rows that would be updated in t":    {{"b", "n", "1", "2"}},
			"Some rows that would be removed from t":  {{"c", "1"}},
		}},
	} {
		d.fillInbox(inbox, c.files...)
		before, dryJob := takeSnapshot(), job
		dryJob.DryRun = true
		dryRun, samples := d.runJob(dryJob), map[string][][]string{}
		for _, sample := range dryRun.Samples {
			samples[sample.Title] = sample.Rows
		}
		if diff := cmp.Diff(c.expectedSamples, samples); diff != "" {
			t.Errorf("samples of %q (-expected +actual):\n%s", c.files, diff)
		}
		if diff := cmp.Diff(before, takeSnapshot()); diff != "" {
			t.Errorf("the dry run of %q changed the database (-before +after):\n%s", c.files, diff)
		}
		if diff := cmp.Diff(d.runJob(job).Tables, dryRun.Tables); diff != "" {
			t.Errorf("ledger of %q (-run +dry run):\n%s", c.files, diff)
		}
	}
}
