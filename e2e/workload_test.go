package e2e

import (
	"fmt"
	"os"
	"strings"
	"time"
)

// workloadDefinition has a table for each load mode. Each undated input spans several chunks.
const workloadDefinition = `name: workload
tables:
  parents: {files: parents*, key: id, complete_for: part, columns: {id: integer, part: integer, v: integer, pad: text}}
  children: {files: children*, key: id, references: {part: parents}, orphans: orphan_children, columns: {id: integer, part: integer, v: integer, pad: text}}
  journal: {files: journal*, columns: {id: integer, part: integer, v: integer, pad: text}}
  prices: {files: "{part}/prices_{as_of}.csv", key: [part, id], complete_for: part, columns: {id: integer, part: integer, v: integer, pad: text}}
  sales: {files: "{part}/sales_{as_of}.csv", mode: append, columns: {id: integer, part: integer, v: integer, pad: text}}
derived:
  totals: SELECT v, count(*) FROM children GROUP BY v
`

const workloadRowCount = 30_000

// writeWorkload writes one day's files to the directory "inbox". Each has invalid rows and duplicate
// keys. From day 0 to day 1, rows are updated, removed and inserted, and orphans are adopted; and each
// dated table gets a late file, a correction and a new file.
func (env *testEnv) writeWorkload(day int) {
	env.t.Helper()
	env.writeFile("workload.yaml", workloadDefinition)
	env.requireNoError(os.RemoveAll(env.resolvePath("inbox")))
	pad := strings.Repeat("some text ", 16)
	writeInput := func(name string, day int, part func(id int) int) {
		var text strings.Builder
		text.WriteString("id,part,v,pad\n")
		for id := range workloadRowCount {
			switch {
			case id%100 == 50+day:
			case id%1000 == 7+day:
				fmt.Fprintf(&text, "%d,%d,bad,\n", id, part(id))
			case id%1000 == 9:
				fmt.Fprintf(&text, "%d,%d,-1,\n", workloadRowCount-id-10, part(workloadRowCount-id-10))
			default:
				fmt.Fprintf(&text, "%d,%d,%d,%s\n", id, part(id), id%7+day*max(3-id%10, 0), pad)
			}
		}
		env.writeFile("inbox/"+name, text.String())
	}
	writeInput("parents.csv", day, func(id int) int { return id % 10 })
	writeInput("children.csv", day, func(id int) int { return id/2 + id%100/99*workloadRowCount })
	writeInput("journal.csv", day, func(int) int { return 0 })
	env.writeFile("inbox/journal-old.csv", "id,part,v,pad\n1,1,1,\n")
	env.writeFile("inbox/parents-extra.csv", fmt.Sprintf("id,part,v,pad\n%d,10,1,\n", workloadRowCount+49))

	env.writeDatedInputs(1, 1)
	env.writeDatedInputs(3, 3+10*day)
	env.writeDatedInputs(5, 5)
	if day == 1 {
		env.writeDatedInputs(2, 2)
		env.writeDatedInputs(6, 6)
	}
}

// writeDatedInputs writes the prices and the sales of one day of January 2025. Each revision omits, rejects and changes other rows.
func (env *testEnv) writeDatedInputs(dayOfMonth, revision int) {
	env.t.Helper()
	var text strings.Builder
	text.WriteString("id,v,pad\n")
	for id := range 2000 {
		switch {
		case id%100 == revision:
		case id%500 == 20+revision:
			fmt.Fprintf(&text, "%d,bad,\n", id)
		default:
			fmt.Fprintf(&text, "%d,%d,some text\n", id, id%7+revision*max(2-id%10, 0))
		}
	}
	for _, table := range []string{"prices", "sales"} {
		env.writeFile(fmt.Sprintf("inbox/1/%s_2025-01-%02d.csv", table, dayOfMonth), text.String())
	}
}

// backlogFileCount is more than one fetch batch holds, so that a run executes the Fetch activity.
const backlogFileCount = 2001

// writeBacklog writes backlogFileCount dated files of one row each to the directory "backlog".
func (env *testEnv) writeBacklog() {
	env.t.Helper()
	for i := range backlogFileCount {
		date := time.Date(2024, time.January, 1+i/20, 0, 0, 0, 0, time.UTC)
		env.writeFile(fmt.Sprintf("backlog/%d/sales_%s.csv", 2+i%20, date.Format(time.DateOnly)), fmt.Sprintf("id,v,pad\n%d,1,\n", i))
	}
}

// sleepDefinition is a pipeline whose publish step sleeps for the number of seconds in its one row.
const sleepDefinition = `name: sleep
tables: {sleeps: {mode: replace, columns: {seconds: decimal, note: text}}}
checks: {sleep: "SELECT FROM sleeps WHERE pg_sleep(seconds)::text <> ''"}
`

func (env *testEnv) writeSleepPipeline(seconds string) []string {
	return []string{env.writeFile("sleep.yaml", sleepDefinition), env.writeFile("sleep"+seconds+".csv", "seconds,note\n"+seconds+",\n")}
}

// waitUntilSleeping waits until a run of sleepDefinition is in its publish transaction.
func (env *testEnv) waitUntilSleeping() {
	env.t.Helper()
	env.waitUntil("the run is publishing", func() bool {
		rows, _ := env.executeSQL(`SELECT FROM pg_stat_activity, waybill.runs r WHERE wait_event = 'PgSleep' AND datname = current_database()
			AND schema_name = '` + env.schema + `' AND starts_with(application_name, 'waybill run ' || r.id || ' ')`)
		return len(rows) > 0
	})
}
