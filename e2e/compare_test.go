package e2e

import (
	"math"
	"slices"
	"strconv"
	"strings"
)

// assertTableMatchesCSV compares actual, whose first row is the header, with a CSV file. The file
// may omit columns, and joins array elements with spaces. Numbers are compared to 7 decimals.
func (env *testEnv) assertTableMatchesCSV(actual [][]string, expectedPath string, inOrder bool) {
	env.t.Helper()
	expected := env.parseCSV(env.readFile(expectedPath))
	normalizeRows := func(rows [][]string) (lines []string) {
		for _, row := range rows[1:] {
			var cells []string
			for _, name := range expected[0] {
				i := slices.IndexFunc(rows[0], func(header string) bool { return strings.EqualFold(header, name) })
				if i < 0 {
					env.t.Fatalf("%s: no column %s among %v", expectedPath, name, rows[0])
				}
				cells = append(cells, normalizeCell(row[i]))
			}
			lines = append(lines, strings.Join(cells, "|"))
		}
		if !inOrder {
			slices.Sort(lines)
		}
		return lines
	}
	actualLines, expectedLines := normalizeRows(actual), normalizeRows(expected)
	for i := range min(len(actualLines), len(expectedLines)) {
		if actualLines[i] != expectedLines[i] {
			env.t.Fatalf("%s: row %d is %s, expected %s", expectedPath, i+1, actualLines[i], expectedLines[i])
		}
	}
	if len(actualLines) != len(expectedLines) {
		env.t.Errorf("%s: %d rows, expected %d", expectedPath, len(actualLines), len(expectedLines))
	}
}

func normalizeCell(cell string) string {
	if strings.HasPrefix(cell, "{") {
		cell = strings.NewReplacer("{", "", "}", "", ",", " ", `"`, "").Replace(cell)
	}
	if number, err := strconv.ParseFloat(cell, 64); err == nil {
		return strconv.FormatFloat(math.Round(number*1e7)/1e7, 'f', -1, 64)
	}
	return cell
}

// readTable returns a table's header and rows.
func (env *testEnv) readTable(name string) [][]string {
	env.t.Helper()
	return env.parseCSV(env.mustRunCommand("sql", "--csv", "--schema", env.schema, "TABLE "+name))
}

// hashContent hashes a table's rows, excluding the timestamp and provenance columns.
func (env *testEnv) hashContent(table string) string {
	env.t.Helper()
	return env.queryText(buildContentHashSQL(table))
}

func buildContentHashSQL(table string) string {
	return `SELECT count(*), sum(hashtextextended(concat(j - '{_file,_line,_updated_at,updated_at,removed_at,first_seen,created_at,valid_from,valid_to,_waybill_valid_to}'::text[],
		j->>'removed_at' IS NULL, j->>'valid_to' IS NULL), 0)) FROM (SELECT to_jsonb(r) FROM ` + table + ` r OFFSET 0) rows (j)`
}

// assertSameTables asserts that two schemas have the same tables with the same content.
func (env *testEnv) assertSameTables(other *testEnv) {
	env.t.Helper()
	const listTablesSQL = "SELECT table_name FROM information_schema.tables WHERE table_schema = current_schema ORDER BY 1"
	if env.assertQueryResult(listTablesSQL, other.queryText(listTablesSQL)); len(env.queryRows(listTablesSQL)) == 0 {
		env.t.Errorf("%s has no tables", env.schema)
	}
	for _, table := range env.queryRows(listTablesSQL) {
		if actual, expected := other.hashContent(table[0]), env.hashContent(table[0]); actual != expected {
			env.t.Errorf("%s.%s differs from that of %s: %s against %s", other.schema, table[0], env.schema, actual, expected)
		}
	}
}

// hashRowVersions returns a hash that changes whenever a row of table is written.
func (env *testEnv) hashRowVersions(table string) string {
	env.t.Helper()
	return env.queryText("SELECT count(*), sum(hashtext(xmin::text || ctid::text)) FROM " + table)
}
