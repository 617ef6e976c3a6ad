package e2e

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/waybill-etl/waybill/internal/ledger"
	"github.com/waybill-etl/waybill/internal/load/content"
	"github.com/waybill-etl/waybill/internal/pg"
	"github.com/waybill-etl/waybill/internal/source"
	"github.com/waybill-etl/waybill/internal/source/sourcetest"
)

// faultScenario is a run that can get a fault.
type faultScenario struct {
	name string
	// day selects the inbox's files, and paths are the PATHs of a run.
	day   int
	paths []string
	// isAfterFirstLoad means that day 0 is loaded beforehand.
	isAfterFirstLoad bool
	// revertedFiles, if set, make the run a revert.
	revertedFiles []string
	newestList    string
}

var faultScenarios = []faultScenario{
	{name: "first load", paths: []string{"inbox"}, newestList: "inbox/1/prices_2025-01-05.csv"},
	{name: "update", day: 1, paths: []string{"inbox", "backlog"}, isAfterFirstLoad: true, newestList: "inbox/1/prices_2025-01-06.csv"},
	{name: "revert", paths: []string{"inbox"}, isAfterFirstLoad: true, newestList: "inbox/1/prices_2025-01-05.csv",
		revertedFiles: []string{"inbox/1/prices_2025-01-03.csv", "inbox/1/sales_2025-01-03.csv", "inbox/parents-extra.csv"}},
}

// buildArguments returns the arguments of `waybill run` for a scenario's inputs.
func (h *faultHarness) buildArguments(scenario faultScenario) []string {
	return slices.Concat([]string{"workload.yaml"}, scenario.paths, h.outputFlags)
}

func (h *faultHarness) buildCommand(env *testEnv, scenario faultScenario) []string {
	if scenario.revertedFiles != nil {
		return append([]string{"revert", "--json", "--schema", env.schema, "workload.yaml"}, scenario.revertedFiles...)
	}
	return env.buildRunArgs(h.buildArguments(scenario)...)
}

func (h *faultHarness) prepareScenario(env *testEnv, scenario faultScenario) {
	if scenario.isAfterFirstLoad {
		env.writeWorkload(0)
		h.runScenario(env, faultScenarios[0])
	}
	env.writeWorkload(scenario.day)
}

func (h *faultHarness) runScenario(env *testEnv, scenario faultScenario) ledger.Run {
	return decodeJSON[ledger.Run](env, env.mustRunCommand(h.buildCommand(env, scenario)...))
}

// inputChange rewrites or deletes one input file. The zero value changes nothing.
type inputChange struct {
	path       string
	isDeletion bool
}

func (env *testEnv) applyChange(change inputChange) {
	if change.isDeletion {
		env.requireNoError(os.Remove(env.resolvePath(change.path)))
	} else if change.path != "" {
		env.writeFile(change.path, strings.ReplaceAll(env.readFile(change.path), "some", "SOME"))
	}
}

type baselineKey struct {
	scenario string
	change   inputChange
}

// baseline is the result of a run without faults.
type baseline struct {
	counts   map[string]ledger.Counts
	duration time.Duration
	// afterNextRun follows one more run, on the scenario's unchanged inputs.
	after, afterNextRun databaseState
}

// getBaseline returns the result of a scenario whose inputs had change before the run. It overwrites the inbox.
func (h *faultHarness) getBaseline(scenario faultScenario, change inputChange) baseline {
	key := baselineKey{scenario.name, change}
	if cached, isCached := h.baselines[key]; isCached {
		return cached
	}
	env := h.attached.withSchemaSuffix(fmt.Sprint("baseline_", len(h.baselines)))
	h.prepareScenario(env, scenario)
	env.applyChange(change)
	run := h.runScenario(env, scenario)
	env.assertEqual("the "+scenario.name+" has Fetch activities", strings.Contains(env.getHistoryJSON(run.ID), `"Fetch"`), slices.Contains(scenario.paths, "backlog"))
	result := baseline{counts: run.Tables, duration: run.Finished.Sub(run.Started), after: env.readState()}
	for relation, hash := range result.after.Hashes {
		if hash == missingTable || strings.HasPrefix(hash, "0|") {
			env.t.Fatalf("the baseline of the %s has no rows in %s", scenario.name, relation)
		}
	}
	env.writeWorkload(scenario.day)
	env.runPipeline(h.buildArguments(scenario)...)
	if result.afterNextRun = env.readState(); change.path == "" {
		env.assertEqual("state after a run on known files", result.afterNextRun, result.after)
	}
	env.purgeSchema()
	h.baselines[key] = result
	return result
}

// purgeSchema drops env's schema with its deliveries, so that the disk does not fill and the next run stores its own blobs.
func (env *testEnv) purgeSchema() {
	env.queryRows(fmt.Sprintf(`DELETE FROM waybill.rejects WHERE schema_name = '%[1]s'; DELETE FROM waybill.locations WHERE schema_name = '%[1]s';
		DELETE FROM waybill.files WHERE schema_name = '%[1]s';
		WITH deleted AS (DELETE FROM waybill.blobs b WHERE run_id IN (SELECT id FROM waybill.runs WHERE schema_name = '%[1]s')
			AND NOT EXISTS (SELECT FROM waybill.files WHERE blob_id = b.id) RETURNING id)
		DELETE FROM waybill.blob_blocks WHERE blob_id IN (TABLE deleted);
		DROP SCHEMA %[1]s CASCADE`, env.schema))
}

// databaseState is the content of a schema, without IDs and the times of runs.
type databaseState struct {
	// LoadedSummary aggregates the loaded tables in one snapshot, and DerivedSummary the derived table.
	LoadedSummary, DerivedSummary string
	// Hashes has the row count and hash of each relation.
	Hashes map[string]string
}

const (
	loadedSummarySQL = `SELECT (SELECT (count(*), sum(v), count(removed_at)) FROM parents), (SELECT (count(*), sum(v)) FROM children),
		(SELECT (count(*), sum(v)) FROM orphan_children), (SELECT (count(*), sum(v)) FROM journal),
		(SELECT (count(*), sum(v)) FROM prices_history), (SELECT (count(*), sum(v)) FROM sales)`
	derivedSummarySQL = "SELECT count(*), sum(v * count) FROM totals"
	missingTable      = "no table"
)

// pollQuery returns the formatted row of an aggregate query, missingTable, or "" while the database is unavailable.
func (env *testEnv) pollQuery(sql string) string {
	rows, err := env.executeSQL(sql)
	switch {
	case pg.HasCode(err, pg.UndefinedTable):
		return missingTable
	case err != nil:
		return ""
	}
	return formatRows(rows)
}

// stateExpressions lists what is hashed of each relation, besides its columns and its rows' deliveries.
// The dates of an undated table are the times of its runs.
var stateExpressions = map[string]string{
	"parents": "removed_at IS NULL", "children": "''", "orphan_children": "''", "journal": "''", "prices": "removed_at", "sales": "''",
	"parents_history": "valid_from = d.as_of, valid_to IS NULL", "children_history": "valid_from = d.as_of, valid_to IS NULL", "prices_history": "valid_from, valid_to",
}

func (env *testEnv) readState() databaseState {
	env.t.Helper()
	state := databaseState{LoadedSummary: env.pollQuery(loadedSummarySQL), DerivedSummary: env.pollQuery(derivedSummarySQL), Hashes: map[string]string{}}
	hash := func(relation, expressions, from string) {
		if state.Hashes[relation] = env.pollQuery("SELECT count(*), sum(hashtext(concat_ws(' ', " + expressions + "))) FROM " + from); state.Hashes[relation] == "" {
			env.t.Fatalf("cannot hash %s", relation)
		}
	}
	for relation, expressions := range stateExpressions {
		hash(relation, "r.id, part, v, hashtext(pad), _line, sha256, "+expressions, relation+" r LEFT JOIN waybill.files d ON d.id = _file")
	}
	isOwnRow := " WHERE schema_name = '" + env.schema + "'"
	hash("rejects", "table_name, line, raw, message, closed_as", "waybill.rejects"+isOwnRow)
	// A file that changed while it was read has a delivery without a hash.
	hash("deliveries", `table_name, sender, location, sha256, size, retained, status, CASE WHEN sender <> '' THEN as_of END,
		read, inserted, updated, unchanged, duplicate, filtered, rejected, orphaned, removed`, "waybill.deliveries"+isOwnRow+" AND sha256 IS NOT NULL")
	env.assertRetainedBytesAreIntact()
	return state
}

// assertRetainedBytesAreIntact reads each retained delivery, and compares it with its recorded SHA-256.
func (env *testEnv) assertRetainedBytesAreIntact() {
	env.t.Helper()
	ctx := context.Background()
	conn := sourcetest.Must(pgx.Connect(ctx, env.databaseURL))
	defer conn.Close(ctx)
	tx := sourcetest.Must(conn.Begin(ctx))
	type retained struct {
		BlobID, Size int64
		SHA256       string
	}
	for _, r := range sourcetest.Must(pg.QueryStructs[retained](ctx, tx,
		"SELECT DISTINCT blob_id, (details->>'size')::bigint, sha256 FROM waybill.files WHERE schema_name = $1 AND blob_id IS NOT NULL", env.schema)) {
		sourcetest.Check(content.Ref{BlobID: r.BlobID, Size: r.Size}.WithInput(ctx, pg.Share(tx), func(input source.Input) error {
			hash := sha256.New()
			_, err := io.Copy(hash, io.NewSectionReader(input.Data, 0, input.Size))
			env.assertEqual("SHA-256 of the retained bytes", hex.EncodeToString(hash.Sum(nil)), r.SHA256)
			return err
		}))
	}
}
