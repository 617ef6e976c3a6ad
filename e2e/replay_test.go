package e2e

import (
	"encoding/csv"
	"slices"
	"strings"
	"testing"

	"github.com/waybill-etl/waybill/internal/ledger"
)

// writeFixFile exports the rejects, sets cells (by line, then by column), and returns the replay command's arguments.
func (env *testEnv) writeFixFile(cells map[string]map[string]string) []string {
	env.t.Helper()
	sheet := env.parseCSV(env.mustRunCommand("rejects", "stock", "--csv", "--schema", env.schema))
	for _, row := range sheet[1:] {
		for column, text := range cells[row[slices.Index(sheet[0], "_line")]] {
			row[slices.Index(sheet[0], column)] = text
		}
	}
	var saved strings.Builder
	env.requireNoError(csv.NewWriter(&saved).WriteAll(sheet))
	return []string{"rejects", "stock", "--replay", env.writeFile("fix.csv", saved.String()), "--schema", env.schema, "--json"}
}

func TestReplayLoadsOnlyWhatWasFixed(t *testing.T) {
	t.Parallel()
	env := newSharedEnv(t)
	env.writeFile("p.yaml", buildStockDefinition("qty: integer, note: text", ""))
	env.runPipeline("p.yaml", env.writeFile("in.csv", "sku,site,qty,note\nA,007,1,\nB,007,2,red, large\nC,007\nD,007,4,a\x00b\nE,007,x,\n"))
	result := env.runCommandWithStatus(0, env.writeFixFile(map[string]map[string]string{"6": {"qty": "5"}})...)
	env.assertContains(result.stderr, "2 rows without the ok", "1 row whose failed cells are as they were")
	env.assertCounts(decodeJSON[ledger.Run](env, result.stdout), "stock", ledger.Counts{Files: 1, Read: 1, Inserted: 1, Fixed: 1})

	env.mustRunCommand(env.writeFixFile(map[string]map[string]string{"3": {"_fix": "OK", "site": "7", "note": "red, large"}})...)
	for range 2 {
		env.assertQueryResult("SELECT sku, site, qty, note FROM stock WHERE removed_at IS NULL ORDER BY 1", "A|007|1| B|007|2|red, large E|007|5|")
		env.runPipeline("p.yaml", "in.csv")
	}
}

func TestReplayKeepsTheConventionsOfTheReject(t *testing.T) {
	t.Parallel()
	env := newSharedEnv(t)
	env.writeFile("p.yaml", buildStockDefinition("qty: integer, price: decimal, day: date, seen: {type: timestamp, format: unix}, due: {type: date, format: YY.DD.MM}", ""))
	const header = "sku;site;qty;price;day;seen;due\n"
	env.runPipeline("p.yaml", env.writeFile("fr.csv", header+"A;fr;1;;;;\nB;fr;x;1,250;03/04/2025;86400;25.01.02\nC;fr;1;?;?;;\n"), "--decimal", "comma", "--date-order", "dmy")
	env.runPipeline("p.yaml", env.writeFile("us.csv", header+"D;us;1;1,250;03/04/2025;;\n"), "--decimal", "dot", "--date-order", "mdy")

	replay := env.writeFixFile(map[string]map[string]string{"3": {"qty": "2"}, "4": {"price": "2,5", "day": "05/06/2025"}})
	env.assertContains(env.runCommandWithStatus(1, replay...).stderr, "line 3", "can be read in two ways", "--date-order")
	env.mustRunCommand(append(replay, "--date-order", "mdy")...)
	for range 2 {
		env.assertQueryResult("SELECT sku, price, day, seen, due FROM stock WHERE sku > 'A' ORDER BY 1", "B|1.25|2025-04-03|1970-01-02 00:00:00|2025-02-01 C|2.5|2025-05-06|| D|1250|2025-03-04||")
		env.runPipeline("p.yaml", "fr.csv", "--decimal", "comma", "--date-order", "dmy")
	}
}

func TestReplayRefusesTwoFixesForOneRecord(t *testing.T) {
	t.Parallel()
	env := newSharedEnv(t)
	env.runPipeline(env.writeFile("p.yaml", buildStockDefinition("qty: integer", "")), env.writeFile("in.csv", "sku,site,qty\nA,x,1\n,x,5\n,x,5\n"))
	env.assertContains(env.runCommandWithStatus(1, env.writeFixFile(map[string]map[string]string{"3": {"sku": "B"}, "4": {"sku": "C"}})...).stderr, "an identical record has another fix")
	env.mustRunCommand(env.writeFixFile(map[string]map[string]string{"3": {"sku": "B"}})...)
	env.assertContains(env.runCommandWithStatus(1, env.writeFixFile(map[string]map[string]string{"4": {"sku": "C"}})...).stderr, "an identical record has another fix")
}

func TestReplayNeverOverwritesNewerValues(t *testing.T) {
	t.Parallel()
	env := newSharedEnv(t)
	env.writeFile("p.yaml", "name: stock\ntables: {stock: {key: id, columns: {id: integer, qty: integer}}}")
	env.runPipeline("p.yaml", env.writeFile("in.csv", "id,qty\n1,a\n1,b\n2,c\n2,d\n3,e\n3,f\nzz,7\n4,8\n"))
	type cells = map[string]map[string]string
	env.mustRunCommand(env.writeFixFile(cells{"3": {"qty": "12"}, "4": {"qty": "21"}})...)
	env.assertQueryResult("SELECT line FROM waybill.rejects WHERE schema_name = current_schema AND closed_as = 'superseded'", "2")

	replay := env.writeFixFile(cells{"5": {"qty": "22"}, "6": {"qty": "31"}, "7": {"qty": "32"}, "8": {"id": "4"}})
	lines := strings.SplitAfter(env.readFile("fix.csv"), "\n")
	slices.Reverse(lines[1:])
	env.writeFile("fix.csv", strings.Join(lines, ""))
	env.assertCounts(decodeJSON[ledger.Run](env, env.mustRunCommand(replay...)), "stock", ledger.Counts{Files: 1, Read: 4, Inserted: 1, Updated: 1, Duplicate: 2, Fixed: 4})
	for range 2 {
		env.assertQueryResult("SELECT id, qty FROM stock ORDER BY 1", "1|12 2|22 3|32 4|8")
		env.runPipeline("p.yaml", "in.csv")
	}
}

func TestTraceAcceptsKeysInTheirInputFormat(t *testing.T) {
	t.Parallel()
	env := newSharedEnv(t)
	env.runPipeline(env.writeFile("p.yaml", "name: p\ntables: {t: {key: [id, size], columns: {id: integer, size: decimal}}}"), env.writeFile("in.csv", "id,size\n00012,1.50\n13,big\n"))
	env.assertContains(env.mustRunCommand("trace", "p", "--schema", env.schema, "00012", "1.50"), "t (12, 1.5): loaded", "in.csv:2")
	env.assertContains(env.mustRunCommand("trace", "p", "--schema", env.schema, "big"), "t (13, big): rejected")
	env.runCommandWithStatus(1, "trace", "p", "--schema", env.schema, "1.50", "12")
}
