package load_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/waybill-etl/waybill/internal/ledger"
	"github.com/waybill-etl/waybill/internal/testenv"
)

func TestRefusedRowHoldsItsDelivery(t *testing.T) {
	scripts := map[string][]scriptStep{}
	first := []string{"a: k,n a,1 b,2"}
	arrivals := []string{first[0], "b: k,n c,3 d,1 e,5", "c: k,n f,6"}
	for mode, table := range map[string]string{"upsert": keyedTable, "append": appendTable} {
		for name, c := range map[string]struct{ sql, cause string }{
			"unique index":        {"CREATE UNIQUE INDEX own ON t (n)", `duplicate key value violates unique constraint "own"; Key (n)=(1) already exists`},
			"deferred constraint": {"ALTER TABLE t ADD UNIQUE (n) DEFERRABLE INITIALLY DEFERRED", "duplicate key value"},
			"check":               {"ALTER TABLE t ADD CHECK (k <> 'd')", "new row for relation"},
			"foreign key":         {"CREATE TABLE own AS SELECT unnest('{a,b,c,e,f}'::text[]) AS k; ALTER TABLE own ADD PRIMARY KEY (k); ALTER TABLE t ADD FOREIGN KEY (k) REFERENCES own", "insert or update"},
			"trigger": {`CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'not %', NEW.k; END $$;
				CREATE TRIGGER refuse BEFORE INSERT ON t FOR EACH ROW WHEN (NEW.k = 'd') EXECUTE FUNCTION refuse()`, "not d"},
		} {
			scripts[mode+", "+name] = []scriptStep{
				{tables: table, files: first},
				{sql: c.sql, files: arrivals, expectedHolds: "b:refused_row", expectedCause: "line 3: " + c.cause, query: rowsSQL, expected: "a1 b2 f6",
					expectedCounts: &ledger.Counts{Files: 3, FilesSkipped: 1, Read: 1, Inserted: 1}},
			}
		}
	}
	const uniqueSQL = "CREATE UNIQUE INDEX own ON t (n)"
	scripts["it is accepted once the index is gone"] = []scriptStep{
		{tables: keyedTable, files: first},
		{sql: uniqueSQL, files: arrivals, configure: setDryRun, expectedHolds: "b:refused_row", query: rowsSQL, expected: "a1 b2"},
		{files: arrivals, expectedHolds: "b:refused_row"},
		{accept: "b", expectedHolds: "b:refused_row"},
		{sql: "DROP INDEX own", accept: "b", query: rowsSQL, expected: "a1 b2 c3 d1 e5 f6"},
	}
	scripts["a value that a later delivery releases is no conflict"] = []scriptStep{
		{tables: keyedTable, files: first},
		{sql: uniqueSQL, files: []string{"b: k,n c,1", "c: k,n a,7", "d: k,n d,2"}, expectedHolds: "d:refused_row", query: rowsSQL, expected: "a7 b2 c1"},
	}
	scripts["a correction would delete a row that a foreign key refers to"] = []scriptStep{
		{tables: keyedTable, files: []string{"2026-03-01: k,n a,1 b,1 c,1"}},
		{sql: "CREATE TABLE own (k text REFERENCES t); INSERT INTO own VALUES ('c')", files: []string{"2026-03-01: k,n a,2 b,2", "2026-03-02: k,n d,3"},
			expectedHolds: "2026-03-01:refused_row", expectedCause: "Key (k)=(c) is still referenced", query: rowsSQL, expected: "a1 b1 c1 d3"},
		{sql: "DELETE FROM own", accept: "2026-03-01", query: rowsSQL, expected: "a2 b2 d3"},
	}
	var backlog, holds []string
	for day := 2; day < 8; day++ {
		backlog, holds = append(backlog, fmt.Sprintf("2026-03-0%d: k,n a,1 b,2 c,1", day)), append(holds, fmt.Sprintf("2026-03-0%d:refused_row", day))
	}
	scripts["each list of a backlog has the row"] = []scriptStep{
		{tables: listTable, files: []string{"2026-03-01: k,n a,1 b,2"}},
		{sql: uniqueSQL, files: backlog, expectedHolds: strings.Join(holds, " "), query: liveRowsSQL, expected: "a1 b2"},
	}
	scripts["a replace table fails with the file and line"] = []scriptStep{
		{tables: "t: {mode: replace, columns: {k: text, n: integer}}", files: first},
		{sql: uniqueSQL, files: arrivals, expectedError: "b.csv:3: PostgreSQL refuses the row: duplicate key", query: rowsSQL, expected: "a1 b2"},
	}
	scripts["a revert fails with the file and line of the row that it restores"] = []scriptStep{
		{tables: keyedTable, files: []string{"2026-03-01: k,n a,1", "2026-03-02: k,n a,2", "2026-03-03: k,n b,1"}},
		{sql: uniqueSQL, revert: "2026-03-02", expectedError: "2026-03-01.csv:2: PostgreSQL refuses the row", query: rowsSQL, expected: "a2 b1"},
	}

	// Values of under 24 bytes cannot be moved out of line, and 400 of them exceed a page.
	var columns, header string
	for i := range 400 {
		columns, header = columns+fmt.Sprintf(", c%d: text", i), header+fmt.Sprintf(",c%d", i)
	}
	narrow, wide := strings.Repeat(",x", 400), strings.Repeat(","+strings.Repeat("x", 22), 400)
	scripts["a row is too big"] = []scriptStep{{tables: "t: {key: k, columns: {k: text" + columns + "}}",
		files:         []string{"a: k" + header + " a" + narrow + " b" + wide + " c" + narrow, "b: k" + header + " d" + narrow},
		expectedHolds: "a:refused_row", expectedCause: "line 3: row is too big", query: "SELECT k FROM t", expected: "d"}}
	runScripts(t, scripts)
}

func TestCharacterThatTheDatabaseLacksHoldsItsDelivery(t *testing.T) {
	t.Parallel()
	const table = "t: {key: k, columns: {k: text, n: decimal}}"
	holdsSecondFile := func(tables, lines, cause string) []scriptStep {
		return []scriptStep{{tables: tables, files: []string{"a: k,n é,1", "b: " + lines, "c: k,n z,3"},
			expectedHolds: "b:refused_row", expectedCause: cause, query: rowsSQL, expected: "z3 é1"}}
	}
	const cause = "line 3: character with byte sequence 0xe2 0x82 0xac"
	connectDriver(t, testenv.DatabaseWithOptions(t, "TEMPLATE template0 ENCODING 'LATIN1' LOCALE 'C'")).runScripts(map[string][]scriptStep{
		"in a row":               holdsSecondFile(table, "k,n b,1 €,2 c,3", cause),
		"in a reject":            holdsSecondFile(table, "k,n b,1 c,x€x d,3", cause),
		"with a computed column": holdsSecondFile("t: {key: k, columns: {k: text, n: decimal, q: {type: decimal, sql: 1 / n}}}", "k,n b,0 €,2 c,3", cause),
		"in a header":            append(holdsSecondFile(table, "k,n,€ b,1,1", "its header has a character"), scriptStep{accept: "b", expectedHolds: "b:refused_row"}),
		"in a name":              {{tables: table, files: []string{"a: k,n a,1", "€: k,n b,2", "€.pdf: x"}, expectedHolds: `\u20ac:refused_row`, expectedNote: `\u20ac.pdf`, query: rowsSQL, expected: "a1"}},
		"in a currency sign":     {{tables: table, files: []string{"a: k,n a,€1", "b: k,n b,€2"}, query: rowsSQL, expected: "a1 b2"}},
		"in an unread cell of an orphan": {{tables: "p: {files: p*, key: k, columns: {k: text}}, t: {files: t*, key: k, references: {k: p}, columns: {k: text}}",
			files: []string{"p: k a", "t: k,note a,x b,€"}, query: "SELECT raw_record FROM t_orphans", expected: `b,\u20ac`}},
	})
}
