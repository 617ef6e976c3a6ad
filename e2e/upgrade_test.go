package e2e

import (
	"compress/gzip"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/waybill-etl/waybill/internal/ledger"
	"github.com/waybill-etl/waybill/internal/pg"
	"github.com/waybill-etl/waybill/internal/store"
	"github.com/waybill-etl/waybill/internal/testenv"
	"github.com/waybill-etl/waybill/migrations"
)

var saveFixtures = flag.Bool("save", false, "write the dump of the latest schema version, and the workflow histories that are missing")

// The inputs of the runs in the schema dumps, and of the run that follows a restore.
const (
	storedDefinition = `name: stored
tables:
  sites: {files: sites*, key: site, columns: {site: text, town: text}}
  stock:
    files: stock*
    key: sku
    complete_for: site
    references: {site: sites}
    rejects_view: stock_log
    columns: {sku: text, site: text, qty: integer}
  moves: {files: moves*, columns: {sku: text, day: date}}
derived:
  totals: SELECT site, sum(qty) AS qty FROM stock WHERE removed_at IS NULL GROUP BY site
`
	storedStock = "sku,site,qty\nA,n,1\nB,n,two\nC,s,3\nD,n,?\n"
)

func (env *testEnv) writeStoredInputs() {
	env.schema = "stored"
	env.writeFile("stored.yaml", storedDefinition)
	env.writeFile("in/sites.csv", "site,town\nn,North\n")
	env.writeFile("in/stock.csv", storedStock+"E,n,5\n")
	env.writeFile("in/moves.csv", "sku,day\nA,31/01/2025\n")
}

// TestStoredSchemasOpen restores the dump of each schema version, migrates it and runs the pipeline again.
func TestStoredSchemasOpen(t *testing.T) {
	t.Parallel()
	if *saveFixtures {
		saveDump(t)
	}
	for version := int64(1); version <= migrations.Latest(); version++ {
		for name, movesMode := range map[string]string{"same definition": "", "switched to append": "mode: append, "} {
			t.Run(fmt.Sprintf("version %d, %s", version, name), func(t *testing.T) {
				t.Parallel()
				env := restoreDump(t, version)
				env.assertMigrationKeepsRecords(version)
				env.assertStoredDocumentsDecode(t)
				env.writeFile("stored.yaml", strings.Replace(storedDefinition, "moves: {", "moves: {"+movesMode, 1))
				env.assertFirstRunChangesNoRow(version)
				env.assertNextDeliveriesLoad()
			})
		}
	}
}

// dumpDirectory replaces the test's directory in a dump.
const dumpDirectory = "/data/"

func getDumpPath(version int64) string { return fmt.Sprintf("testdata/schema-%d.sql", version) }

// restoreDump returns a testEnv with the database and the inbox of a schema version's dump.
func restoreDump(t *testing.T, version int64) *testEnv {
	dump, err := os.ReadFile(getDumpPath(version))
	if err != nil {
		t.Fatalf("%v; run go test ./e2e -run StoredSchemas -save", err)
	}
	env := newEnvWithDatabase(t)
	env.queryRows(strings.ReplaceAll(string(dump), dumpDirectory, env.directory+"/"))
	env.writeStoredInputs()
	return env
}

func (env *testEnv) assertMigrationKeepsRecords(version int64) {
	queries := []string{
		"SELECT id, run_id, table_name, path, loaded_at FROM waybill.files ORDER BY id",
		"SELECT id, file_id, line, raw, message, fix, closed_at, closed_as FROM waybill.rejects ORDER BY id",
		"SELECT * FROM waybill.jobs ORDER BY name",
	}
	before := env.queryEach(queries)
	env.assertContains(env.mustRunCommand("migrate"), fmt.Sprint("version ", migrations.Latest()))
	env.assertEqual("files, rejects and jobs after the migration", env.queryEach(queries), before)
	env.assertContains(env.mustRunCommand("rejects", "stored"), `qty is "?"`)
	fixedRowOrigin := "in/stock.csv:3"
	if version < firstVersionWithDeliveries {
		fixedRowOrigin = "fix.csv:2"
	}
	env.assertContains(env.mustRunCommand("trace", "stored", "B"), "loaded", fixedRowOrigin, "fixed")
}

func (env *testEnv) queryEach(queries []string) (results [][][]string) {
	for _, sql := range queries {
		results = append(results, env.queryRows(sql))
	}
	return results
}

// assertStoredDocumentsDecode checks the JSON of jobs, runs, step summaries and table states.
func (env *testEnv) assertStoredDocumentsDecode(t *testing.T) {
	runs := decodeJSON[map[string][]ledger.Run](env, env.mustRunCommand("runs", "--json"))["runs"]
	firstRun := decodeJSON[ledger.Run](env, env.mustRunCommand("runs", "--json", runs[len(runs)-1].ID))
	env.assertEqual("status", firstRun.Status, ledger.Succeeded)
	env.assertEqual("ledger", firstRun.Tables, map[string]ledger.Counts{
		"sites": {Files: 1, Read: 1, Inserted: 1},
		"stock": {Files: 1, Read: 5, Inserted: 2, Rejected: 2, Orphaned: 1},
		"moves": {Files: 1, Read: 1, Inserted: 1},
	})
	env.assertEqual("orphans", firstRun.Orphans, []ledger.Cause{{Table: "stock", Cause: "its site is not in sites", Rows: 1,
		Examples: []ledger.Example{{File: env.resolvePath("in/stock.csv"), Line: 4, Message: "C: its site is not in sites", Raw: "C,s,3"}}}})
	out := env.resolvePath("waybill-out/stored")
	env.assertEqual("outputs", firstRun.Outputs, []string{out + "/totals.csv", out + "/report.html"})

	// A field that no longer decodes is missing from the encoded value.
	for _, row := range env.queryRows("SELECT definition FROM waybill.jobs UNION SELECT definition FROM waybill.runs") {
		encoded, err := json.Marshal(decodeJSON[store.Job](env, row[0]))
		env.requireNoError(err)
		if env.queryText("SELECT "+pg.Literal(string(encoded))+"::jsonb @> "+pg.Literal(row[0])) != "t" {
			t.Errorf("the job %s decodes to %s", row[0], encoded)
		}
	}
	job := decodeJSON[store.Job](env, env.queryText("SELECT definition FROM waybill.jobs WHERE name = '"+firstRun.Job+"'"))
	env.assertEqual("job", []string{job.Schema, job.File, job.Out, strings.Join(job.Paths, " ")}, []string{"stored", env.resolvePath("stored.yaml"), out, env.resolvePath("in")})
	env.assertEqual("table count", len(job.Spec.Tables), 3)
	for _, table := range job.Spec.Tables {
		state := decodeJSON[store.TableState](env, env.queryText("SELECT state FROM waybill.tables WHERE table_name = '"+table.Name+"'"))
		env.assertEqual("pipeline of "+table.Name, state.Pipeline, "stored")
		env.assertEqual("definition of "+table.Name, state.Definition, &table, cmp.Exporter(func(reflect.Type) bool { return true }))
	}
}

// firstVersionWithDeliveries is the schema version from which bytes and old row versions are stored.
const firstVersionWithDeliveries = 3

func (env *testEnv) assertFirstRunChangesNoRow(version int64) {
	queries := []string{
		"SELECT site, town, _updated_at, _file, _line FROM sites",
		"SELECT sku, site, qty, removed_at, _updated_at, _file, _line FROM stock ORDER BY sku",
		"SELECT sku, site, qty, removed_at, first_seen FROM stock_orphans",
		"SELECT sku, day, _line FROM moves",
		"SELECT id, line, raw, fix, closed_as FROM waybill.rejects ORDER BY id",
		"TABLE totals",
	}
	before := env.queryEach(queries)
	run := env.runPipeline("stored.yaml", "in")
	env.assertEqual("rows after the first run", env.queryEach(queries), before)
	for table, counts := range run.Tables {
		env.assertEqual("rows written to "+table, counts.Inserted+counts.Updated+counts.Removed, 0)
	}

	expectedVersions := "North|f"
	if version >= firstVersionWithDeliveries {
		expectedVersions = "North|t Nord|t North|f"
	}
	env.assertQueryResult("SELECT town, valid_to IS NOT NULL FROM sites_history ORDER BY valid_from", expectedVersions)
	env.assertQueryResult("SELECT sku, qty FROM stock_as_of(now()) ORDER BY 1", "A|1 B|2 E|5")
	id := env.queryText("SELECT max(id) FROM waybill.deliveries WHERE status = 'loaded' AND location LIKE '%/stock.csv'")
	env.assertEqual("retained bytes", env.mustRunCommand("deliveries", "stored", "--get", id), env.readFile("in/stock.csv"))
}

func (env *testEnv) assertNextDeliveriesLoad() {
	env.writeFile("in/sites.csv", "site,town\nn,North\ns,South\n")
	env.writeFile("in/stock.csv", storedStock)
	env.writeFile("in/moves-2.csv", "sku,day\nB,28/02/2025\n")
	env.assertEqual("ledger", env.runPipeline("stored.yaml", "in").Tables, map[string]ledger.Counts{
		"sites": {Files: 1, Read: 2, Inserted: 1, Unchanged: 1},
		"stock": {Files: 1, Read: 4, Inserted: 1, Unchanged: 2, Rejected: 1, Removed: 1, Adopted: 1, Fixed: 1},
		"moves": {Files: 2, FilesSkipped: 1, Read: 1, Inserted: 1},
	})
	env.assertQueryResult("SELECT * FROM totals ORDER BY 1", "n|3 s|3")
	env.assertQueryResult("SELECT sku, day FROM moves ORDER BY 1", "A|2025-01-31 B|2025-02-28")
	env.assertQueryResult("SELECT sku, valid_to IS NOT NULL FROM stock_history ORDER BY 1", "A|f B|f C|f E|t")
	env.assertQueryResult("SELECT count(*) FROM stock_log", "2")
	env.assertNoStagingLeft()
}

// saveDump writes the dump of the latest schema version. It has rejects, a fix, an orphan, old row versions and retained bytes.
func saveDump(t *testing.T) {
	env := newEnvWithDatabase(t)
	env.writeStoredInputs()
	env.runPipeline("stored.yaml", "in")
	env.mustRunCommand("rejects", "stored", "--replay", env.writeFile("fix.csv", strings.Replace(env.mustRunCommand("rejects", "stored", "--csv"), ",two,", ",2,", 1)))
	for _, town := range []string{"Nord", "North"} {
		env.writeFile("in/sites.csv", "site,town\nn,"+town+"\n")
		env.runPipeline("stored.yaml", "in")
	}
	dump := env.waitForStatus(env.launchProgram(testenv.Program(t, "pg_dump"), "--no-owner", "--inserts", env.databaseURL), 0).stdout
	dump = regexp.MustCompile(`(?m)^(--.*|\\.*|SET transaction_timeout.*)?\n`).ReplaceAllString(strings.ReplaceAll(dump, env.directory+"/", dumpDirectory), "")
	env.requireNoError(os.WriteFile(getDumpPath(migrations.Latest()), []byte(dump), 0o644))
}

func TestSchemaOfANewerVersionIsRefusedUntouched(t *testing.T) {
	t.Parallel()
	env := newEnvWithDatabase(t)
	env.mustRunCommand("migrate")
	env.queryRows("INSERT INTO waybill.migrations (version_id, is_applied) VALUES (9999, true)")
	env.assertContains(env.runPipelineWithStatus(1, env.writeSleepPipeline("0")...).Error, "newer Waybill")
	env.assertQueryResult("SELECT (SELECT count(*) FROM waybill.jobs), (SELECT max(version_id) FROM waybill.migrations), to_regnamespace('"+env.schema+"')", "0|9999|")
}

// TestEachPipelineHasASavedHistory checks, or with -save writes, the fixtures of the replay test in package workflows.
func TestEachPipelineHasASavedHistory(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"sales", "cars", "procurement", "retail", "fetch-batches"} {
		path := filepath.Join(testenv.Root(), "workflows", "testdata", name+".json.gz")
		if _, err := os.Stat(path); err == nil {
			continue
		} else if !*saveFixtures {
			t.Fatalf("%v; run go test ./e2e -run SavedHistory -save", err)
		}
		env := newSharedEnv(t)
		args := []string{name, "samples/" + name}
		if env.writeSamples(); name == "fetch-batches" {
			env.writeWorkload(0)
			env.writeBacklog()
			args = []string{"workload.yaml", "inbox", "backlog"}
		}
		history := env.getHistoryJSON(env.runPipeline(args...).ID)
		file, err := os.Create(path)
		env.requireNoError(err)
		compressor := gzip.NewWriter(file)
		_, err = compressor.Write(regexp.MustCompile(`\d+@[\w.-]*@|[\w.-]+:[0-9a-f-]{36}`).ReplaceAll([]byte(history), []byte("worker")))
		env.requireNoError(errors.Join(err, compressor.Close(), file.Close()))
	}
}
