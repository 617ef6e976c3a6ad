package e2e

import (
	"fmt"
	"testing"

	"github.com/waybill-etl/waybill/internal/testenv"
)

// Holding one file makes the next one the first with the refused row, so this takes more than the usual number of rounds.
func TestRefusedRowsInASharedDatabase(t *testing.T) {
	t.Parallel()
	env := newEnvWithDatabase(t)
	testenv.ExecuteAsSuperuser(t, env.queryText("SELECT current_database()"), "CREATE PUBLICATION everything FOR ALL TABLES")
	definition := env.writeFile("p.yaml", `name: shared
tables: {t: {files: "{sender}/*", key: id, columns: {sender: text, id: integer, v: text}}}
derived: {total: SELECT count(*) FROM t}`)
	env.writeFile("inbox/a/2026-03-01.csv", "id,v\n1,a\n")
	env.runPipeline(definition, "inbox")

	env.queryRows("CREATE UNIQUE INDEX ON t (v)")
	const refusedCount = 5
	for day := range refusedCount {
		env.writeFile(fmt.Sprintf("inbox/a/2026-03-1%d.csv", day), fmt.Sprintf("id,v\n1%d,new%[1]d\n7,a\n", day))
	}
	env.writeFile("inbox/b/2026-03-02.csv", "id,v\n8,z\n")
	run := env.runPipelineWithStatus(3, definition, "inbox")
	env.assertEqual("held files", len(run.Held), refusedCount)
	for _, held := range run.Held {
		env.assertContains(held.Cause, "line 3", "Key (v)=(a) already exists")
	}
	env.assertQueryResult("SELECT id, v, count FROM t, total ORDER BY id", "1|a|2 8|z|2")
}
