package load_test

import (
	"testing"

	"github.com/waybill-etl/waybill/internal/source/sourcetest"
)

func TestFileFormats(t *testing.T) {
	const (
		table    = "t: {key: k, columns: {k: text, n: integer}}"
		linesSQL = "SELECT concat(k, n, '@', _line) FROM t"
		manifest = `manifest.json: {"files": [{"url": "p.csv"}], "owners": [{"team": "x"}]}`
	)
	runScripts(t, map[string][]scriptStep{
		"each kind of xls": {{tables: table, files: []string{
			"binary.xls: " + sourcetest.BuildXLS(sourcetest.BuildLabelRow(1, "k", "n")+sourcetest.BuildLabelRow(2, "a", "1")),
			"page.xls: <table><td>k<td>n<tr><td>b<td>2</table><table><td>k<td>n<tr><td>c<td>3</table>",
			"text.xls: k\tn\r\nd\t4\r\n",
		}, query: rowsSQL, expected: "a1 b2 c3 d4"}},
		"text named xls is cut short": {
			{tables: table, files: []string{"p.xls: k\tn\na\t123\n"}},
			{files: []string{"p.xls: k\tn\na\t12"}, expectedHolds: "p.xls:truncated", query: rowsSQL, expected: "a123"},
		},
		"documents": {{tables: table, files: []string{
			`p.json: [{"k": "a", "n": 1}, {"k": "b", "n": 2}]`,
			"q.xml: <feed>\n<row k='c' n='3'/>\n\n<row k='d' n='4'/></feed>",
		}, query: linesSQL, expected: "a1@1 b2@2 c3@2 d4@4"}},
		"an ambiguous document needs a record path": {
			{tables: table, files: []string{`p.json: {"old": [{"k": "a", "n": 1}], "new": [{"k": "a", "n": 2}]}`}, expectedHolds: "p.json:unreadable", expectedCause: "record_path"},
			{tables: addSettings(table, "layouts: {default: {record_path: new}}"), files: []string{`p.json: {"old": [{"k": "a", "n": 1}], "new": [{"k": "a", "n": 2}]}`}, query: rowsSQL, expected: "a2"},
		},
		"an unrelated document is unused": {
			{tables: table, files: []string{"p: k,n a,1", manifest, "meta.xml: <meta><sent>today</sent></meta>"}, expectedNote: "files left unused", query: rowsSQL, expected: "a1"},
			{files: []string{"p: k,n a,1", `q.json: [{"k": "b", "n"`}, expectedHolds: "q.json:unreadable"},
		},
		"a document that a pattern asks for is held": {
			{tables: addSettings(table, "files: '*.{csv,json}'"), files: []string{"p: k,n a,1", manifest}, expectedHolds: "manifest.json:no_layout"},
		},
		"an optional key is absent": {
			{tables: table, files: []string{`p1.jsonl: {"k": "a", "n": 1}`}},
			{files: []string{`p2.jsonl: {"k": "b"}`, `p3.json: [{"k": "c"}]`, "p4.xml: <row k='d'/>"}, query: rowsSQL, expected: "a1 b c d"},
		},
	})
}
