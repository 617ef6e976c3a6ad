package load_test

import (
	"strings"
	"testing"
)

const plainDefinition = "name: test\ntables: {t: {key: k, columns: {k: text, n: integer}}}"

// The first record of a file is always parsed, so each of these has the one that matters further down.
func TestCachedRecordsLoadAsIfParsed(t *testing.T) {
	const (
		plain = "t: {key: k, columns: {k: text, n: integer}}"
		dated = "t: {key: k, columns: {k: text, n: date}}"
		money = "t: {key: k, columns: {k: text, n: decimal}}"
		rows  = "SELECT concat(k, n) FROM t"
	)
	runScripts(t, map[string][]scriptStep{
		"the same text under other headers": {
			{tables: plain, files: []string{"1: k,n 0,0 1,2"}},
			{files: []string{"1: n,k 0,0 1,2"}, query: rows, expected: "00 12 21"},
		},
		"a row that lost to a later one comes alone": {
			{tables: plain, files: []string{"1: k,n z,0 a,1 a,2"}},
			{files: []string{"1: k,n z,0 a,1"}, query: rows, expected: "a1 z0"},
			{files: []string{"1: k,n z,0 a,1 a,3"}},
			{files: []string{"1: k,n z,0 a,1"}, query: rows, expected: "a1 z0"},
			{files: []string{"1: k,n z,0 a,4 a,1"}},
			{files: []string{"1: k,n z,0 a,4"}, query: rows, expected: "a4 z0"},
		},
		"a held file comes again mended": {
			{tables: plain, files: []string{"1: k,n z,0", "2: k,n y,0 a,1" + strings.Repeat(" b,x", 11)}, expectedHolds: "2:too_many_rejects", query: rows, expected: "z0"},
			{files: []string{"1: k,n z,0", "2: k,n y,0 a,1"}, query: rows, expected: "a1 y0 z0"},
		},
		"a row that only an outdated list had comes back": {
			{tables: "t: {key: k, complete_for: g, columns: {g: text, k: text, n: integer}}", files: []string{"1: g,k,n g,z,0 g,a,1 g,b,1", "2: g,k,n g,z,0 g,a,1"}},
			{files: []string{"3: g,k,n g,z,0 g,b,1 g,a,1"}, query: rows + " WHERE removed_at IS NULL", expected: "a1 b1 z0"},
		},
		"an unchanged row still proves the date order": {
			{tables: dated, files: []string{"1: k,n z,2024-01-01 a,13/02/2024"}},
			{files: []string{"1: k,n z,2024-01-01 a,13/02/2024 b,01/02/2024"}, query: rows, expected: "a2024-02-13 b2024-02-01 z2024-01-01"},
			{files: []string{"1: k,n z,2024-01-01 a,13/02/2024 c,02/13/2024"}, expectedHolds: "1:contradictory_values"},
			{files: []string{"1: k,n z,2024-01-01 b,01/03/2024"}, query: rows, expected: "a2024-02-13 b2024-03-01 z2024-01-01"},
		},
		"an unchanged row still needs another column's proof": {
			{tables: "t: {key: k, columns: {k: text, n: date, m: date}}", files: []string{"1: k,n,m z,,02/13/2024 a,01/02/2024,"}},
			{files: []string{"1: k,n,m z,,02/13/2024 a,01/02/2024,", "2: k,n,m y,,"}},
			{files: []string{"1: k,n,m z,,13/02/2024 a,01/02/2024,"}, query: rows, expected: "a2024-02-01 y z"},
		},
		"an unchanged row still has its currency": {
			{tables: money, files: []string{"1: k,n z,1 a,$5"}},
			{files: []string{"1: k,n z,1 a,$5 b,€5"}, expectedHolds: "1:contradictory_values"},
		},
		"a table is restored from an older dump": {
			{tables: plain, files: []string{"1: k,n z,0 a,1"}},
			{sql: `DROP TABLE t CASCADE; CREATE TABLE t (k text PRIMARY KEY, n bigint, _hash bigint, _updated_at timestamptz, _file bigint, _line bigint);
				CREATE TRIGGER waybill_edits AFTER INSERT ON t EXECUTE FUNCTION waybill.note_edit('t')`,
				files: []string{"1: k,n z,0 a,1 b,1"}, query: rows, expected: "a1 b1 z0"},
		},
	})
}
