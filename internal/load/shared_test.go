package load_test

import (
	"fmt"
	"maps"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/jackc/pgx/v5"

	"github.com/waybill-etl/waybill/internal/dag"
	"github.com/waybill-etl/waybill/internal/ledger"
	"github.com/waybill-etl/waybill/internal/pg"
	"github.com/waybill-etl/waybill/internal/store"
	"github.com/waybill-etl/waybill/internal/testenv"
)

const (
	dropSchemaSQL  = "DO $$ BEGIN EXECUTE format('DROP SCHEMA %I CASCADE', current_schema); END $$"
	skipTriggerSQL = "CREATE FUNCTION skip() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RETURN NULL; END $$; CREATE TRIGGER skip BEFORE %s FOR EACH ROW EXECUTE FUNCTION skip()"
	// familyTables are a parent p and its child t.
	familyTables = "p: {files: p*, key: k, columns: {k: text, n: integer}}, t: {files: t*, key: k, references: {k: p}, columns: {k: text, n: integer}}"
)

// restoreSchema replaces a schema with a dump of itself, and then runs sql.
func (d driver) restoreSchema(schema, sql string) {
	d.t.Helper()
	url := strings.TrimSuffix(d.Pool.Config().ConnString(), "&synchronous_commit=off")
	dump := exec.Command("sh", "-c", `pg_dump --clean --schema="$1" "$2" > "$3" && psql -qX -v ON_ERROR_STOP=1 -f "$3" "$2"`, "sh", pg.Ident(schema), url, d.t.TempDir()+"/dump.sql")
	if output, err := dump.CombinedOutput(); err != nil {
		d.t.Fatalf("%v: %s", err, output)
	}
	d.execSQL(schema, sql)
}

// beginSession starts a transaction in another session, and rolls it back when the test ends.
func (d driver) beginSession(beginSQL string) pgx.Tx {
	d.t.Helper()
	tx, err := d.Pool.BeginTx(d.t.Context(), pgx.TxOptions{BeginQuery: beginSQL})
	d.must(err)
	d.t.Cleanup(func() { _ = tx.Rollback(d.t.Context()) })
	return tx
}

// loadFiles runs a definition, without its name, on some files in the schema s, and checks the run against expected.
func (d driver) loadFiles(definition string, before hooks, expected scriptStep, files ...string) {
	d.t.Helper()
	inbox := d.t.TempDir()
	d.fillInbox(inbox, files...)
	d.checkStep(0, "s", expected, d.runJobWithHooks(d.buildJob("name: test\n"+definition, "s", inbox), before))
}

func setPipelineName(name string, configure ...func(*store.Job)) func(*store.Job) {
	return func(job *store.Job) {
		job.Spec.Name = name
		for _, apply := range configure {
			apply(job)
		}
	}
}

func TestChangesAfterARestoreAreNotSkipped(t *testing.T) {
	const table, valuesSQL = "t: {key: k, history: false, columns: {k: text, n: integer, m: integer}}", "SELECT concat(k, n, m) FROM t"
	files, scripts := []string{"p: k,n,m a,1,2"}, map[string][]scriptStep{}
	for name, sql := range map[string]string{
		"type altered":     "ALTER TABLE t ALTER n TYPE bigint USING n + 5",
		"column renewed":   "ALTER TABLE t DROP n, ADD n bigint",
		"columns swapped":  "ALTER TABLE t RENAME n TO x; ALTER TABLE t RENAME m TO n; ALTER TABLE t RENAME x TO m",
		"column set aside": "ALTER TABLE t RENAME m TO x; ALTER TABLE t ADD m bigint",
	} {
		scripts[name] = []scriptStep{
			{tables: table, files: files},
			{restores: true, sqlAfterRestore: sql, files: files, expectedNote: "had its loaded columns altered", query: valuesSQL, expected: "a12"},
			{files: files, expectedCounts: &ledger.Counts{Files: 1, FilesSkipped: 1}},
		}
	}
	scripts["a faithful restore reads nothing and keeps hand edits"] = []scriptStep{
		{tables: "t: {key: k, columns: {k: text, n: integer, twice: {type: integer, sql: 2 * n}}}", files: files},
		{tables: "t: {key: k, columns: {k: text, n: decimal, m: integer}}", files: files},
		{sql: "UPDATE t SET n = 9; GRANT SELECT (n) ON t TO PUBLIC", restores: true, files: files, expectedCounts: &ledger.Counts{Files: 1, FilesSkipped: 1}, query: valuesSQL, expected: "a92"},
	}
	runScripts(t, scripts)
}

func TestOtherPeoplesTriggersKeysAndPolicies(t *testing.T) {
	const twoTables = "t: {files: t*, key: k, columns: {k: text, n: integer}}, u: {files: u*, mode: append, columns: {n: integer}}"
	first, second := "2026-03-01: k,n a,1", "2026-03-02: k,n a,2 b,2"
	runScripts(t, map[string][]scriptStep{
		"a trigger skips an update": {
			{tables: keyedTable, files: []string{first}},
			{sql: fmt.Sprintf(skipTriggerSQL, "UPDATE ON t"), files: []string{second}, expectedError: "PostgreSQL wrote 1 rows of 2", query: rowsSQL, expected: "a1"},
		},
		"a trigger skips a delete": {
			{tables: "t: {mode: replace, columns: {k: text, n: integer}}", files: []string{first}},
			{sql: fmt.Sprintf(skipTriggerSQL, "DELETE ON t"), files: []string{second}, expectedError: "PostgreSQL wrote 0 rows of 1", query: rowsSQL, expected: "a1"},
		},
		"a trigger skips an orphan": {
			{tables: familyTables, files: []string{"p: k,n a,1", "t1: k,n a,1"}},
			{sql: fmt.Sprintf(skipTriggerSQL, "INSERT ON t_orphans"), files: []string{"t2: k,n b,1"}, expectedError: "PostgreSQL wrote 0 rows of 1"},
		},
		"an update cascades into a loaded table": {
			{tables: twoTables, files: []string{"t1: k,n a,1", "u: n 1"}},
			{sql: "ALTER TABLE t ADD UNIQUE (n); ALTER TABLE u ADD FOREIGN KEY (n) REFERENCES t (n) ON UPDATE CASCADE", files: []string{"t2: k,n a,2"},
				expectedError: "would change the loaded table", query: "SELECT n FROM u", expected: "1"},
		},
		"a delete cascades within its table": {
			{tables: "t: {key: k, columns: {k: text, parent: text}}", files: []string{"t1: k,parent a,", "t2: k,parent b,a"}},
			{sql: "ALTER TABLE t ADD FOREIGN KEY (parent) REFERENCES t ON DELETE CASCADE", revert: "t1", expectedError: "would delete others", query: "SELECT k FROM t", expected: "a b"},
		},
		"a trigger writes to an audit table by its bare name": {
			{tables: keyedTable, files: []string{first}},
			{sql: `CREATE TABLE audit (k text); CREATE FUNCTION audit() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN INSERT INTO audit VALUES (NEW.k); RETURN NULL; END $$;
				CREATE TRIGGER now AFTER UPDATE ON t FOR EACH ROW EXECUTE FUNCTION audit(); CREATE FUNCTION late() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN INSERT INTO audit VALUES (NEW.k); RETURN NULL; END $$;
				CREATE CONSTRAINT TRIGGER late AFTER INSERT ON t INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION late()`, files: []string{second}, query: "TABLE audit", expected: "a b"},
		},
		"a computed column's function calls another by its bare name": {
			{tables: keyedTable, files: []string{first}},
			{sql: `CREATE FUNCTION increment(bigint) RETURNS bigint IMMUTABLE RETURN $1 + 1;
				CREATE FUNCTION add_two(bigint) RETURNS bigint IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN increment(increment($1)); END'`,
				tables: "t: {key: k, columns: {k: text, n: integer, more: {type: integer, sql: add_two(n)}}}", files: []string{second}},
			{revert: "2026-03-02", query: "SELECT more FROM t", expected: "3"},
		},
		"row-level security is forced on the table": {
			{tables: "t: {mode: replace, columns: {k: text, n: integer}}", files: []string{first}},
			{sql: "ALTER TABLE t ENABLE ROW LEVEL SECURITY; CREATE POLICY insert_only ON t FOR INSERT WITH CHECK (true)", files: []string{second}, query: rowsSQL, expected: "a2 b2"},
			{sql: "ALTER TABLE t FORCE ROW LEVEL SECURITY", files: []string{first}, expectedError: "row-level security on"},
			{sql: "ALTER TABLE t NO FORCE ROW LEVEL SECURITY", files: []string{second}, query: rowsSQL, expected: "a2 b2"},
		},
		"row-level security is forced on a derived table": {
			{tables: keyedTable, settings: "derived: {copied: SELECT k FROM t}", files: []string{first}},
			{sql: "ALTER TABLE copied ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY; CREATE POLICY insert_only ON copied FOR INSERT WITH CHECK (true)", files: []string{second}, expectedError: "row-level security on"},
		},
	})
}

func TestTwoPipelinesInOneSchema(t *testing.T) {
	const otherTable, summarySQL = "u: {key: k, columns: {k: text}}", "SELECT n FROM summary"
	first, second := []string{"2026-03-01: k,n a,1"}, []string{"2026-03-02: k,n b,2"}
	scripts := map[string][]scriptStep{
		"a derived table has one owner": {
			{tables: keyedTable, settings: "derived: {summary: SELECT 1 AS n}", files: first},
			{tables: otherTable, settings: "derived: {summary: SELECT 2 AS n}", files: first, configure: setPipelineName("other"),
				expectedError: "summary belongs to the pipeline test", query: summarySQL + " WHERE to_regclass('u') IS NULL", expected: "1"},
			{files: first, configure: setPipelineName("other", setForce), query: summarySQL, expected: "2"},
			{files: first, configure: setPipelineName("other")},
			{tables: keyedTable, settings: "derived: {summary: SELECT 1 AS n}", files: first, expectedError: "belongs to the pipeline other"},
			{sql: "DROP TABLE summary", files: first, query: summarySQL, expected: "1"},
		},
		"a derived view does not replace a history view": {
			{tables: keyedTable, files: first},
			{tables: otherTable, settings: "derived: {t_history: {view: true, sql: SELECT 2}}", files: first, configure: setPipelineName("other"), expectedError: "t_history belongs to the pipeline test"},
		},
		"both add to a table that removes nothing": {
			{tables: keyedTable, files: first},
			{files: second, configure: setPipelineName("other"), query: rowsSQL, expected: "a1 b2"},
		},
	}
	for name, tables := range map[string][2]string{"both have lists": {listTable, listTable}, "the second has lists": {keyedTable, listTable}} {
		scripts[name] = []scriptStep{
			{tables: tables[0], files: first},
			{tables: tables[1], files: second, configure: setPipelineName("other"), expectedError: "was loaded by the pipeline test", query: rowsSQL, expected: "a1"},
			{files: second, configure: setPipelineName("other", setForce), query: liveRowsSQL, expected: "b2"},
		}
	}
	runScripts(t, scripts)
}

func TestDroppedSchemaReleasesItsRejectsAndBytes(t *testing.T) {
	t.Parallel()
	d := newDriver(t)
	runIn := func(schema string) {
		inbox := t.TempDir()
		d.fillInbox(inbox, "2026-03-01: k,n "+schema+",x"+formatRows(20, 1), "other.txt: fits no table "+schema)
		d.runJob(d.buildJob("name: test\ntables: {"+keyedTable+"}", schema, inbox))
	}
	assertKept := func(description, expected string) {
		t.Helper()
		for _, sql := range []string{"SELECT schema_name FROM waybill.rejects WHERE closed_at IS NULL", "SELECT DISTINCT schema_name FROM waybill.deliveries WHERE retained",
			"SELECT DISTINCT coalesce(schema_name, 'unused') FROM waybill.blob_blocks LEFT JOIN waybill.files USING (blob_id)"} {
			if diff := cmp.Diff(expected, d.queryText("public", sql)); diff != "" {
				t.Errorf("%s, %s (-expected +actual):\n%s", description, sql, diff)
			}
		}
	}
	for _, schema := range []string{"dropped", "renamed", "restored"} {
		runIn(schema)
	}
	assertKept("before the drop", "dropped renamed restored")

	d.execSQL("dropped", dropSchemaSQL+"; ALTER SCHEMA renamed RENAME TO backup")
	d.restoreSchema("restored", "")
	d.must(pgx.BeginFunc(t.Context(), d.Pool, func(tx pgx.Tx) error {
		return store.TableStore{Tx: tx, Schema: "dropped", Name: "t"}.ForEachReject(t.Context(), store.RejectFilter{}, func(r store.Reject) { t.Errorf("reject %d of the dropped schema is open", r.ID) })
	}))
	runIn("unrelated")
	assertKept("after a run in another schema", "renamed restored unrelated")
}

func TestOlderSnapshotSeesTheRowsOfARewrittenTable(t *testing.T) {
	t.Parallel()
	d := newDriver(t)
	d.loadFiles("tables: {"+familyTables+"}", nil, scriptStep{}, "p_2026-03-01: k,n a,0", "p_2026-03-02: k,n a,1 b,1", "t_2026-03-01: k,n a,1 z,1")
	d.execSQL("s", fmt.Sprintf(skipTriggerSQL, "INSERT ON t")+"; ALTER TABLE p ADD id bigint GENERATED ALWAYS AS IDENTITY; CREATE TABLE own (k text REFERENCES p); INSERT INTO own VALUES ('a')")
	const checksSQL = `SELECT concat(tgname, tgenabled) FROM pg_trigger WHERE NOT tgisinternal AND tgrelid IN ('p'::regclass, 't'::regclass)
		UNION ALL SELECT concat(conname, convalidated) FROM pg_constraint WHERE connamespace = 's'::regnamespace`
	checks := d.queryText("s", checksSQL)

	reader := d.beginSession("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT")
	widened := strings.ReplaceAll(familyTables, "n: integer", "n: decimal, twice: {type: decimal, sql: 2 * n}")
	d.loadFiles("tables: {"+widened+"}", nil, scriptStep{query: checksSQL, expected: checks}, "p_2026-03-03: k,n a,1.5 c,3")
	for relation, expected := range map[string][]string{"p": {"a12", "b12"}, "t": {"a12"}, "t_orphans": {"z12"}, "p_history": {"a00", "a12", "b12"}} {
		actual, err := pg.QueryValues[string](t.Context(), reader, "SELECT concat(k, n, twice) FROM s."+relation+" ORDER BY 1")
		d.must(err)
		if diff := cmp.Diff(expected, actual); diff != "" {
			t.Errorf("%s in the older snapshot (-expected +actual):\n%s", relation, diff)
		}
	}
	d.checkStep(0, "s", scriptStep{query: "SELECT concat(k, n) FROM p", expected: "a1.5 b1 c3"}, ledger.Run{Status: ledger.Succeeded})
}

// buildWorkloadScripts returns scripts that update or delete rows in each kind of table that Waybill has.
func buildWorkloadScripts(derivedSQL string) map[string][]scriptStep {
	scripts := map[string][]scriptStep{}
	for variant, columns := range map[string]string{"plain": "k: text, n: integer, tags: list", "computed": "k: text, n: integer, tags: list, twice: {type: integer, sql: n + n}"} {
		settings := fmt.Sprintf("derived: {copied: %q, shown: {view: true, sql: TABLE copied}}", derivedSQL)
		const header = ": tags,k,n "
		filler := strings.ReplaceAll(formatRows(20, 1), " ", " x,")
		first, second, late := "t_2026-03-01"+header+"x,a,1 x,b,1 x,z,1 x,bad,x"+filler, "t_2026-03-03"+header+"y,a,3 y,z,3"+filler, "t_2026-03-02"+header+"x,a,2 x,b,2"+filler
		const copiedSQL = "SELECT concat(k, n) FROM shown WHERE length(k) = 1"
		maps.Copy(scripts, map[string][]scriptStep{
			variant + " lists": {
				{tables: "p: {files: p*, key: k, columns: {k: text}}, t: {files: t*, key: k, complete_for: all, references: {k: p}, columns: {" + columns + "}}", settings: settings, files: []string{"p1: k a b" + strings.ReplaceAll(formatRows(20, 1), ",1", ""), first}},
				{sql: "UPDATE t SET n = 9 WHERE k = 'a'", files: []string{second, "p2: k z"}},
				{files: []string{late}},
				{revert: "t_2026-03-03", query: "SELECT concat(k, n) FROM t_as_of('2026-03-02') WHERE length(k) = 1", expected: "a2 b2"},
			},
			variant + " append": {
				{tables: "t: {mode: append, columns: {" + columns + "}}", settings: settings, files: []string{first, second}},
				{revert: "t_2026-03-01", query: copiedSQL, expected: "a3 z3"},
			},
			variant + " replace": {
				{tables: "t: {mode: replace, columns: {" + columns + "}}", settings: settings, files: []string{first}},
				{files: []string{second}, query: copiedSQL, expected: "a3 z3"},
			},
		})
	}
	return scripts
}

func TestPublicationForAllTables(t *testing.T) {
	t.Parallel()
	url := testenv.Database(t)
	config, err := pgx.ParseConfig(url)
	driver{t: t}.must(err)
	testenv.ExecuteAsSuperuser(t, config.Database, "CREATE PUBLICATION everything FOR ALL TABLES")
	d := connectDriver(t, url)
	const lackingSQL = `SELECT oid::regclass FROM pg_class c WHERE relkind = 'r' AND relnamespace = 'waybill'::regnamespace AND relreplident <> 'f'
		AND NOT EXISTS (SELECT FROM pg_index WHERE indrelid = c.oid AND indisprimary)`
	if lacking := d.queryText("public", lackingSQL); lacking != "" {
		t.Errorf("these tables need a primary key or REPLICA IDENTITY FULL: %s", lacking)
	}
	scripts := buildWorkloadScripts("SELECT k, n FROM t")
	scripts["tables from before replica identities"] = []scriptStep{
		{tables: "t: {mode: replace, columns: {k: text, n: integer}}", settings: "derived: {copied: 'SELECT k, n FROM t'}", files: []string{"a: k,n a,1"}},
		{sql: "ALTER TABLE t REPLICA IDENTITY DEFAULT; ALTER TABLE copied REPLICA IDENTITY DEFAULT", files: []string{"a: k,n b,2"}, query: "SELECT concat(k, n) FROM copied", expected: "b2"},
	}
	d.runScripts(scripts)
}

// overloadsSQL overloads built-in functions and operators in public with ones that match Waybill's arguments better, and fail.
const overloadsSQL = `DO $$ DECLARE signature text; BEGIN
	FOREACH signature IN ARRAY ARRAY['starts_with(name, text)', 'concat_ws(text, text)', 'json_object_agg(name, smallint)', 'json_object_agg(bigint, bigint)', 'unnest(bigint[])',
		'format(text, name)', 'to_json(text[])', 'jsonb_build_object(text, text, text, timestamptz, text, text, text, bigint)', 'pg_relation_size(oid)', 'is_equal(text[], text[])'] LOOP
		EXECUTE format('CREATE FUNCTION public.%s RETURNS boolean LANGUAGE plpgsql AS %L', signature, format('BEGIN RAISE %L USING ERRCODE = ''42501''; END', 'public.' || signature || ' ran'));
	END LOOP;
	CREATE OPERATOR public.= (LEFTARG = text[], RIGHTARG = text[], FUNCTION = public.is_equal);
END $$;
CREATE TABLE public.factors AS SELECT 1 AS factor;
CREATE FUNCTION public.increment(bigint) RETURNS bigint IMMUTABLE RETURN $1 + 1`

func TestPublicSchemaIsOnlyForUsersSQL(t *testing.T) {
	t.Parallel()
	d := newDriver(t)
	d.execSQL("public", overloadsSQL)
	scripts := buildWorkloadScripts("SELECT k, n * factor AS n FROM t, factors")
	scripts["a definition names functions and tables in public"] = []scriptStep{
		{tables: "t: {key: k, columns: {k: text, n: integer, more: {type: integer, sql: increment(n)}}, hold_if: {large: 'SELECT FROM incoming, factors WHERE n > 9 * factor'}}",
			settings: "checks: {scaled: 'SELECT FROM t, factors WHERE factor = 0'}\nderived: {shown: {view: true, sql: SELECT increment(more) FROM t}}", files: []string{"2026-03-01: k,n a,1"}},
		{files: []string{"2026-03-02: k,n a,2"}},
		{revert: "2026-03-02", query: "TABLE shown", expected: "3"},
	}
	scripts["a source has a list"] = []scriptStep{{sql: "CREATE TABLE public.source AS SELECT 'a' AS k, '{x}'::text[] AS tags",
		tables: "t: {key: k, postgres: source, columns: {k: text, tags: list}}", query: "SELECT concat(k, tags) FROM t", expected: "a{x}"}}
	d.runScripts(scripts)

	d.loadFiles("tables: {"+keyedTable+"}", nil, scriptStep{}, "2026-03-01: k,n a,1")
	d.execSQL("s", `CREATE FUNCTION never(timestamptz, timestamptz) RETURNS boolean LANGUAGE sql AS 'SELECT false';
		CREATE OPERATOR <= (LEFTARG = timestamptz, RIGHTARG = timestamptz, FUNCTION = never);
		CREATE FUNCTION jsonb_populate_record(t, jsonb) RETURNS t LANGUAGE sql AS 'SELECT NULL::t'; SET LOCAL search_path = s, pg_catalog;
		UPDATE t SET n = 2; CREATE TABLE seen AS SELECT n FROM t_as_of(now())`)
	if actual := d.queryText("s", "TABLE seen"); actual != "2" {
		t.Errorf("under the caller's search path, the trigger and t_as_of give %q, expected 2", actual)
	}
}

func TestPublicSchemaIsNotSearchedIfEveryRoleCanWriteToIt(t *testing.T) {
	t.Parallel()
	d := newDriver(t)
	testenv.ExecuteAsSuperuser(t, "", "CREATE ROLE other_user LOGIN")
	d.execSQL("public", "CREATE FUNCTION public.upper(varchar) RETURNS text RETURN 'overloaded'")
	const definition, resultSQL = "tables: {" + keyedTable + "}\nderived: {result: 'SELECT upper(k::varchar) FROM t'}", "TABLE result"
	d.loadFiles(definition, nil, scriptStep{query: resultSQL, expected: "overloaded"}, "2026-03-01: k,n a,1")
	d.execSQL("public", "GRANT CREATE ON SCHEMA public TO PUBLIC")
	d.loadFiles(definition, nil, scriptStep{query: resultSQL, expected: "A"}, "2026-03-02: k,n a,1")
}

func TestSourceTable(t *testing.T) {
	t.Parallel()
	d := newDriver(t)
	// That is what "$user" stands for in a role named waybill.
	d.execSQL("public", "CREATE TABLE files AS SELECT generate_series(1, 3) AS id; ALTER ROLE current_user SET search_path = waybill, public")
	const definition, idsSQL = "tables: {t: {key: id, mode: replace, postgres: files, columns: {id: integer}}}", "SELECT id FROM t"
	d.loadFiles(definition, nil, scriptStep{query: idsSQL, expected: "1 2 3"})

	d.execSQL("public", "ALTER TABLE files ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY; CREATE POLICY most ON files USING (id < 3); CREATE VIEW shown AS TABLE files")
	refused := scriptStep{expectedError: "would be affected by row-level security policy", query: idsSQL, expected: "1 2 3"}
	d.loadFiles(definition, nil, refused)
	d.loadFiles(strings.Replace(definition, "files", "shown", 1), nil, refused)
}

func TestNewExtractRecomputesTheRowsThatItHas(t *testing.T) {
	const table = "t: {key: id, postgres: source, columns: {id: integer, n: %s}}"
	runScripts(t, map[string][]scriptStep{"a rule is added": {
		{sql: "CREATE TABLE public.source AS SELECT id, id AS n FROM generate_series(1, 3) id", tables: fmt.Sprintf(table, "integer")},
		{sql: "DELETE FROM public.source WHERE id = 3", tables: fmt.Sprintf(table, "{type: integer, validate: gt=0}"),
			expectedCounts: &ledger.Counts{Files: 1, Read: 2, Unchanged: 2, Unretained: 1}},
	}})
}

// beginDump takes the locks that pg_dump takes on the schemas s and waybill.
func (d driver) beginDump() pgx.Tx {
	d.t.Helper()
	return d.beginSession(`BEGIN ISOLATION LEVEL REPEATABLE READ; SET LOCAL application_name = 'pg_dump'; DO $$ BEGIN EXECUTE (SELECT format('LOCK %s IN ACCESS SHARE MODE',
		string_agg(oid::regclass::text, ', ')) FROM pg_class WHERE relkind = 'r' AND relnamespace::regnamespace::text IN ('s', 'waybill')); END $$`)
}

func TestRunningDumpFailsNoRun(t *testing.T) {
	t.Parallel()
	d := newDriver(t)
	const (
		definition = "tables: {" + appendTable + "}\nderived: {many: {internal: true, sql: 'SELECT k, generate_series(1, 1000) FROM t'}, total: SELECT count(*) FROM many}"
		stagingSQL = `SELECT count(*) FROM pg_tables WHERE tablename ~ '^_waybill_\d'`
	)
	d.loadFiles(definition, nil, scriptStep{}, "2026-03-01: k,n a,1")
	dump := d.beginDump()
	d.loadFiles(definition, nil, scriptStep{query: "TABLE total", expected: "2000"}, "2026-03-02: k,n b,1")
	d.must(dump.Rollback(t.Context()))

	// A dump that starts during the run locks its staging table too.
	d.loadFiles(definition, hooks{dag.Reconcile: func() { dump = d.beginDump() }}, scriptStep{query: stagingSQL, expected: "1"}, "2026-03-03: k,n c,1")

	// A new column has to wait for the dump, which here outlasts the lock timeouts of both attempts.
	go func() {
		defer dump.Rollback(t.Context())
		requests := map[string]bool{}
		for isBlocked := false; len(requests) < 2 || isBlocked; time.Sleep(50 * time.Millisecond) {
			starts, err := pg.QueryValues[string](t.Context(), dump, "SELECT waitstart::text FROM pg_locks WHERE waitstart IS NOT NULL AND pg_backend_pid() = ANY (pg_blocking_pids(pid))")
			if err != nil {
				return
			}
			if isBlocked = len(starts) > 0; isBlocked {
				requests[starts[0]] = true
			}
		}
		time.Sleep(time.Second)
	}()
	d.loadFiles(strings.Replace(definition, "n: integer", "n: integer, m: integer", 1), nil, scriptStep{query: stagingSQL + " UNION ALL TABLE total", expected: "0 4000"}, "2026-03-04: k,n,m d,1,1")
}
