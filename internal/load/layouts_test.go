package load_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/waybill-etl/waybill/internal/ledger"
	"github.com/waybill-etl/waybill/internal/source/sourcetest"
	"github.com/waybill-etl/waybill/internal/store"
	"github.com/waybill-etl/waybill/pipeline"
)

// formatWorkbook returns an entry of scriptStep.files. Each sheet is "name: line line …", with commas between cells.
func formatWorkbook(name string, sheets ...string) string {
	const main, office = `xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"`, "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
	const relationships = `<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">%s</Relationships>`
	const relationship = `<Relationship Id="r%d" Type="` + office + `/%s" Target="%s"/>`
	var members []string
	var entries, targets strings.Builder
	for i, sheet := range sheets {
		title, lines, _ := strings.Cut(sheet, ": ")
		var rows strings.Builder
		for index, line := range strings.Fields(lines) {
			rows.WriteString(sourcetest.BuildTextRow(index+1, strings.Split(line, ",")...))
		}
		path := fmt.Sprintf("sheet%d.xml", i)
		fmt.Fprintf(&entries, `<sheet name="%s" sheetId="%d" r:id="r%[2]d"/>`, title, i)
		fmt.Fprintf(&targets, relationship, i, "worksheet", path)
		members = append(members, "xl/"+path, "<worksheet "+main+"><sheetData>"+rows.String()+"</sheetData></worksheet>")
	}
	return name + ".xlsx: " + sourcetest.BuildZip(append(members,
		"_rels/.rels", fmt.Sprintf(relationships, fmt.Sprintf(relationship, 1, "officeDocument", "xl/workbook.xml")),
		"xl/_rels/workbook.xml.rels", fmt.Sprintf(relationships, targets.String()),
		"xl/workbook.xml", "<workbook "+main+` xmlns:r="`+office+`"><sheets>`+entries.String()+"</sheets></workbook>")...)
}

func addLayout(table, settings string) string {
	return addSettings(table, "layouts: {default: {"+settings+"}}")
}

const (
	wideTable     = "t: {key: k, columns: {k: text, n: integer, g: text}}"
	netTable      = "t: {key: k, columns: {k: text, n: {type: integer, from: Net}}}"
	structureHold = "p:ambiguous_structure"
)

func TestLinesThatAreNotData(t *testing.T) {
	manyRows := "k,n" + formatRows(100, 7)
	runScripts(t, map[string][]scriptStep{
		"titles are reported": {{tables: keyedTable, files: []string{"p: Stock Rows:,1 k,n a,1"}, expectedNote: `p.csv:1-2 "Stock"`, query: rowsSQL, expected: "a1"}},
		"rows under an earlier header": {
			{tables: wideTable, files: []string{"p: k,n a,1 k,n,g b,2,x"}, expectedHolds: structureHold, expectedCause: `line 3 is taken as the header, but line 1 ("k, n") looks like one too`},
			{tables: addLayout(wideTable, "header_line: 3"), expectedNote: `p.csv:1-2 "k,n"`, query: rowsSQL, expected: "b2"},
		},
		"rows under a much narrower header": {{tables: "t: {columns: {k: text, n: text, g: text, x: text}, mode: append}",
			files: []string{"p: k,n 1,1 2,2 3,3 k,n,g,x a,b,c,d", "q: k,n 1,1 k,n,g,x e,f,g,h"}, expectedHolds: structureHold, query: rowsSQL, expected: "ef"}},
		"a header sorted among its rows": {{tables: keyedTable, files: []string{"p: a,1 k,n z,2"}, expectedHolds: structureHold, expectedCause: `line 1 ("a, 1") above it looks like data`}},
		"a repeated header is filtered": {{tables: keyedTable, files: []string{"p: k,n k,n a,1"}, expectedNote: `p.csv:2 "k,n" (repeated header)`,
			expectedCounts: &ledger.Counts{Files: 1, Read: 2, Inserted: 1, Filtered: 1}}},
		"a repeated title and a repeated header of two rows are filtered": {{tables: "t: {key: k, columns: {k: text, n: {type: text, from: P Net}}, layouts: {a: {header_rows: 2}}}",
			files: []string{"p: Stock,, k,P, k,Gross,Net a,1,2 Stock,, k,P, k,Gross,Net b,3,4"}, expectedNote: "3 in all", query: rowsSQL, expected: "a2 b4"}},
		"a trailer alone is an empty file": {{tables: addLayout(keyedTable, "trailer: 'END,{rows}'"), files: []string{"p: k,n END,0"}, expectedHolds: "p:empty", expectedCause: "allow_empty"}},
		"a reordered header holds each file that has it": {{tables: "t: {key: k, columns: {k: text, n: text}}",
			files:         []string{"p1: k,n a,1 n,k 2,b" + formatRows(100, 7), "p2: k,n a,1 n,k 2,b" + formatRows(100, 8)},
			expectedHolds: "p1:ambiguous_structure p2:ambiguous_structure", expectedCause: `line 3 ("n,k") looks like a second header`}},
		"a total is filtered although the other records are cached": {
			{tables: listTable, files: []string{"p: " + manyRows + " Total,700"}, expectedNote: `p.csv:102 "Total,700" (totals row)`,
				expectedCounts: &ledger.Counts{Files: 1, Read: 101, Inserted: 100, Filtered: 1}},
			{files: []string{"p: " + manyRows + " z,5 ,705"}, expectedCounts: &ledger.Counts{Files: 1, Read: 102, Inserted: 1, Unchanged: 100, Filtered: 1}},
			{configure: setFull, query: "SELECT sum(n) FROM t", expected: "705"},
		},
		"a growing file moves its total": {
			{tables: appendTable, files: []string{"p: k,n a,1 b,5 Total,6"}},
			{files: []string{"p: k,n a,1 b,5 c,2 Total,8"}, query: rowsSQL, expected: "a1 b5 c2"},
		},
		"a doubtful total is accepted as data": {
			{tables: keyedTable, files: []string{"p: k,n a,1 b,5 Total,9"}, expectedHolds: structureHold, expectedCause: `line 4 ("Total,9") may be a totals row`},
			{accept: "p", query: rowsSQL, expected: "Total9 a1 b5"},
			{configure: setFull, query: rowsSQL, expected: "Total9 a1 b5"},
		},
		"a doubtful total is skipped": {{tables: addSettings(keyedTable, "skip: {k: Total}"), files: []string{"p: k,n a,1 b,5 Total,9"}, query: rowsSQL, expected: "a1 b5"}},
		"a trailer must be present and true": {{tables: addLayout(keyedTable, "trailer: 'END,{rows}', comment_prefix: '#'"), configure: setForce,
			files: []string{"p: k,n a,1 #x END,1", "q: k,n b,1 END,2", "r: k,n c,1"}, expectedHolds: "q:invalid_trailer r:invalid_trailer",
			expectedCounts: &ledger.Counts{Files: 3, Read: 3, Inserted: 1, Filtered: 2}}},
		"a short row is not taken from the cache": {
			{tables: wideTable, files: []string{"p: k,n,g" + formatRows(100, 7)}},
			{files: []string{"p: k,n,g x,1,y " + strings.Fields(formatRows(100, 7))[0] + strings.ReplaceAll(formatRows(100, 8), ",8", "x,8,y")},
				expectedCounts: &ledger.Counts{Files: 1, Read: 102, Inserted: 101, Rejected: 1}},
		},
	})
}

func TestHeadersKeepTheirMeaning(t *testing.T) {
	runScripts(t, map[string][]scriptStep{
		"a renamed header does not fall back to the column's name": {
			{tables: netTable, files: []string{"p1: k,n,Net a,120,100"}},
			{files: []string{"p2: k,n,Netto a,120,100"}, expectedHolds: "p2:changed_header", expectedCause: `it lacks the header "Net"`, query: rowsSQL, expected: "a100"},
			{tables: strings.Replace(netTable, "Net", "[Net, Netto]", 1), query: rowsSQL, expected: "a100"},
		},
		"two new headers replace one":           {{tables: netTable, files: []string{"p1: k,Net a,100", "p2: k,n,Netto a,120,100"}, expectedHolds: "p2:changed_header", query: rowsSQL, expected: "a100"}},
		"a header may become the column's name": {{tables: netTable, files: []string{"p1: k,Net a,1", "p2: k,n a,2"}, query: rowsSQL, expected: "a2"}},
		"a unit changes": {
			{tables: keyedTable, files: []string{"p1: k,n(€) a,1", "p2: k,n($) a,2"}, expectedHolds: "p2:changed_header", expectedCause: `"n($)" has another unit than "n(€)"`},
			{files: []string{"p3: k,n% a,3"}, expectedHolds: "p2:changed_header p3:changed_header", query: rowsSQL, expected: "a1"},
		},
		"a header twice": {
			{tables: keyedTable, files: []string{"p: k,n,k a,1,a", "q: k,n,n b,1,2"}, expectedHolds: "q:unreadable", expectedCause: `as in {n: "#2"}`, query: rowsSQL, expected: "a1"},
			{tables: addSettings(keyedTable, "layouts: {q: {files: q.csv, headers: {n: '#3'}}}"), query: rowsSQL, expected: "a1 b2"},
		},
		"messages name the sender's header": {
			{tables: netTable, files: []string{"p: k,Net a,x"}, expectedHolds: "p:too_many_rejects", expectedCause: `(header "Net"); none would load, so correct the file or the definition`},
		},
		"a mismatch names the header's line": {{tables: keyedTable, files: []string{"p: Stock k,m a,1"}, expectedHolds: "p:no_layout", expectedCause: `line 2 is taken as the header: "k, m"`}},
		"two header rows": {
			{tables: netTable, files: []string{"p: k,n, ,Gross,Net a,120,100"}, expectedHolds: structureHold, expectedCause: "header_rows"},
			{tables: addLayout(netTable, "header_rows: 2, headers: {n: n Net}"), query: rowsSQL, expected: "a100"},
		},
		"a JSON key is absent or renamed": {
			{tables: wideTable, files: []string{`p1.jsonl: {"k": "a", "n": 1, "g": "x"}`}},
			{files: []string{`p2.jsonl: {"k": "b", "m": 2, "g": "x"}`, `p3.jsonl: {"k": "c"}`}, expectedHolds: "p2.jsonl:lost_columns", query: rowsSQL, expected: "a1 c"},
		},
		"a second sheet that fits less well": {
			{tables: wideTable, files: []string{formatWorkbook("p", "Jan: k,n,g a,1,x", "Feb: k,n b,2")}, expectedHolds: "p.xlsx:ambiguous_structure", expectedCause: `"Jan" and "Feb" both fit`},
			{tables: addSettings(wideTable, "sheet: Jan"), expectedNote: `sheets left unused: "Feb" of`, query: rowsSQL, expected: "a1"},
		},
		"a sheet of another table is in use": {{tables: wideTable + ", u: {key: k, columns: {k: text, n: integer, x: text}}",
			files: []string{formatWorkbook("p", "T: k,n,g a,1,x", "U: k,n,x b,2,y", "Blank: ", "Notes: hello")}, expectedNote: `t: sheets left unused: "Notes" of`, query: rowsSQL, expected: "a1"}},
		"sheet names fill a column": {{tables: addSettings(wideTable, "sheet: 'S{g}'"), files: []string{formatWorkbook("p", "Sx: k,n a,1", "Sy: k,n b,2", "Sheet3: ", "Notes: hello")},
			expectedNote: `sheets left unused: "Notes" of`, query: senderRowsSQL, expected: "xa1 yb2"}},
	})
}

func TestLayoutSettings(t *testing.T) {
	const timesSQL = "SELECT concat(k, extract(hour FROM n AT TIME ZONE 'UTC')) FROM t"
	const timeTable, dateTable = "t: {key: k, columns: {k: text, n: timestamptz}}", "t: {key: k, columns: {k: text, n: date}}"
	const appendedWide = "t: {mode: append, columns: {k: text, n: integer, g: text}}"
	runScripts(t, map[string][]scriptStep{
		"times need a zone": {
			{tables: timeTable, files: []string{"p: k,n a,2026-07-15T12:00", "q: k,n b,2026-07-15T12:00Z"}, configure: setForce, expectedHolds: "p:missing_timezone", expectedCause: "layout's timezone"},
			{tables: addLayout(timeTable, "timezone: Europe/Berlin"), query: timesSQL, expected: "a10 b12"},
		},
		"constants and defaults fill absent columns": {{
			tables: "t: {key: [g, k], columns: {g: text, k: text, n: {type: integer, default: 9}}, layouts: {x: {files: x*, constants: {g: X}}, others: {}}}",
			files:  []string{"x1: k a", "x2: g,k,n own,b,", "y: k,n c,1"}, expectedHolds: "y:no_layout", query: senderRowsSQL, expected: "Xa9 ownb9"}},
		"a path's value is mapped once": {{tables: "t: {files: '{g}/*', key: [g, k], columns: {g: {type: text, map: {x: y, y: x}}, k: text, n: integer}}",
			files: []string{"x/p: k,n a,1"}, query: senderRowsSQL, expected: "ya1"}},
		"a file with a header prefers the layout with one": {{tables: addSettings(keyedTable, "layouts: {bare: {header_rows: 0, headers: {k: '#2', n: '#1'}}, named: {}}"),
			files: []string{"p: 1,a", "q: k,n b,2"}, query: rowsSQL, expected: "a1 b2"}},
		"fixed width with a trailer": {{tables: addLayout(keyedTable, "positions: {k: 1-2, n: 3-5}, trailer: 'T{rows}'"), files: []string{"p.dat: a 001\nb 020\nT0002"},
			query: rowsSQL, expected: "a1 b20"}},
		"a name without an extension needs a pattern": {
			{tables: keyedTable, files: []string{"p: k,n a,1"}},
			{files: []string{"p: k,n a,1", "q.20261101.gz: " + sourcetest.BuildGzip("k,n\nb,2\n")}, expectedNote: "files left unused", query: rowsSQL, expected: "a1"},
			{tables: addSettings(keyedTable, "files: [p*, q*]"), files: []string{"q.20261101.gz: " + sourcetest.BuildGzip("k,n\nb,2\n")}, query: rowsSQL, expected: "a1 b2"},
		},
		"directories fill the columns that a file lacks": {
			{tables: appendedWide, files: []string{"g=x%2F1/p: k,n a,1", "g=y/p: k,n,g b,2,own", "_temporary/0/p: k,n c,3"}, query: senderRowsSQL, expected: "ownb2 x/1a1"},
			{files: []string{"g=x%2F1/p: k,n a,1", "g=z/p: k,n a,1"}, query: senderRowsSQL, expected: "ownb2 x/1a1 za1"},
			{tables: strings.Replace(appendedWide, "g: text", "g: {type: text, upper: true}", 1), query: senderRowsSQL, expected: "OWNb2 X/1a1 Za1"},
		},
		"equal files in two directories replace a table": {{tables: strings.Replace(appendedWide, "append", "replace", 1),
			files: []string{"g=x/p: k,n a,1", "g=y/p: k,n a,1"}, query: senderRowsSQL, expected: "xa1 ya1"}},
		"flags override only a layout without files": {{
			tables:    addSettings(dateTable, "layouts: {x: {files: x*, date_order: dmy, encoding: windows-1252}, others: {date_order: dmy, encoding: windows-1252}}"),
			files:     []string{"x: k,n \xe4,01/02/2026", "y: k,n \xe4,01/02/2026"},
			configure: setReading(store.Reading{DateOrder: pipeline.MonthFirst, Encoding: "windows-1251"}), query: rowsSQL, expected: "ä2026-02-01 д2026-01-02"}},
	})
}
