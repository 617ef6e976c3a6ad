package load_test

import (
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/waybill-etl/waybill/internal/ledger"
)

// Each ambiguous case is held, and each remedy that its message names resolves it.
func TestAmbiguousCasesAndTheirRemedies(t *testing.T) {
	scripts := map[string][]scriptStep{}
	addCase := func(name string, steps []scriptStep, remedies map[string][]scriptStep) {
		for remedy, rest := range remedies {
			scripts[name+", "+remedy] = slices.Concat(steps, rest)
		}
	}

	addCase("a lower number", []scriptStep{
		{tables: keyedTable, files: []string{"day31: k,n a,31"}},
		{files: []string{"day2: k,n z,2", "day1: k,n a,1 b,1"}, expectedHolds: "day1:out_of_order", expectedCause: "file_order", query: rowsSQL, expected: "a31 z2"},
	}, map[string][]scriptStep{
		"file_order name": {
			{tables: addSettings(keyedTable, "file_order: name"), query: rowsSQL, expected: "a31 b1 z2"},
			{files: []string{"day3: k,n a,3 b,3"}, query: rowsSQL, expected: "a31 b3 z2"},
		},
		"file_order arrival": {
			{tables: addSettings(keyedTable, "file_order: arrival"), query: rowsSQL, expected: "a1 b1 z2"},
			{files: []string{"day0: k,n a,0"}, query: rowsSQL, expected: "a0 b1 z2"},
		},
	})

	withCopy := []string{"p: k,n a,2", "backup: k,n a,1"}
	addCase("a copy under a new name", []scriptStep{
		{tables: keyedTable, files: []string{"p: k,n a,1"}},
		{files: withCopy[:1]},
		{files: withCopy, expectedHolds: "backup:copy", expectedCause: "exclude", query: rowsSQL, expected: "a2"},
	}, map[string][]scriptStep{
		"exclude": {{tables: addSettings(keyedTable, "exclude: backup*"), files: withCopy, query: rowsSQL, expected: "a2"}},
		"accept":  {{accept: "backup", query: rowsSQL, expected: "a1"}},
		"revert":  {{revert: "backup"}, {files: withCopy, query: rowsSQL, expected: "a2"}},
	})

	archived := []string{"x/2026-03-01: k,n a,1", "archive/2026-03-01: k,n a,1"}
	addCase("a copy under a new sender", []scriptStep{
		{tables: senderTable, files: archived[:1]},
		{files: archived, expectedHolds: "2026-03-01:copy", query: senderRowsSQL, expected: "xa1"},
	}, map[string][]scriptStep{
		"exclude": {{tables: addSettings(senderTable, "exclude: archive/**"), files: archived, query: senderRowsSQL, expected: "xa1"}},
		"accept":  {{accept: "archive/2026-03-01", query: senderRowsSQL, expected: "archivea1 xa1"}},
		"revert, and the next copy": {
			{revert: "archive/2026-03-01"},
			{files: []string{"x/2026-03-02: k,n a,2"}},
			{files: []string{"x/2026-03-02: k,n a,2", "archive/2026-03-02: k,n a,2"}, expectedHolds: "2026-03-02:copy", query: senderRowsSQL, expected: "xa2"},
		},
	})

	// Only a declared format finds the dates in these names.
	const datedPattern = "files: 'p{as_of:YYMMDD}.csv'"
	overlapping := []string{"p260301: k,n a,1 b,1 c,1", "p260302: k,n c,2 d,2 e,2"}
	addCase("undated lists share many keys", []scriptStep{
		{tables: listTable, files: overlapping[:1]},
		{files: overlapping, expectedHolds: "p260302:partial_overlap", expectedCause: "{as_of}", query: liveRowsSQL, expected: "a1 b1 c1"},
	}, map[string][]scriptStep{
		"as_of":  {{tables: addSettings(listTable, datedPattern), files: overlapping, query: liveRowsSQL, expected: "c2 d2 e2"}},
		"accept": {{accept: "p260302", query: liveRowsSQL, expected: "a1 b1 c2 d2 e2"}},
		"revert": {{revert: "p260302", query: liveRowsSQL, expected: "a1 b1 c1"}},
	})
	addCase("lists of one date share many keys", []scriptStep{
		{tables: listTable, files: []string{"p_2026-03-01: k,n a,1 b,1 c,1"}},
		{files: []string{"q_2026-03-01: k,n c,2 d,2 e,2"}, expectedHolds: "q_2026-03-01:partial_overlap"},
	}, map[string][]scriptStep{
		"accept":           {{accept: "q_2026-03-01", query: liveRowsSQL, expected: "a1 b1 c2 d2 e2"}},
		"revert the other": {{revert: "p_2026-03-01", query: liveRowsSQL, expected: "c2 d2 e2"}},
		"a later list":     {{files: []string{"p_2026-03-02: k,n a,3"}, expectedLog: "p_2026-03-01:loaded q_2026-03-01:superseded p_2026-03-02:loaded", query: liveRowsSQL, expected: "a3"}},
	})

	addCase("a list shares no key", []scriptStep{
		{tables: listTable, files: []string{"p260301: k,n a,1"}},
		{files: []string{"p260302: k,n b,2"}, expectedHolds: "p260302:disjoint_list", expectedCause: "{as_of}", query: liveRowsSQL, expected: "a1"},
	}, map[string][]scriptStep{
		"as_of":  {{tables: addSettings(listTable, datedPattern), query: liveRowsSQL, expected: "b2"}},
		"accept": {{accept: "p260302", query: liveRowsSQL, expected: "b2"}},
	})

	const shops = "t: {mode: append, columns: {g: text, k: text, n: integer}}"
	repeating := []string{"x/p260301: k,n a,1 b,1 c,1", "y/p260302: k,n a,1 b,1 d,1"}
	addCase("appended rows repeat", []scriptStep{
		{tables: shops, files: repeating, expectedHolds: "p260302:repeated_rows", query: rowsSQL, expected: "a1 b1 c1"},
	}, map[string][]scriptStep{
		"a placeholder": {{tables: addSettings(shops, "files: '{g}/*'"), files: repeating, query: senderRowsSQL, expected: "xa1 xb1 xc1 ya1 yb1 yd1"}},
		"as_of":         {{tables: addSettings(shops, datedPattern), files: repeating, query: rowsSQL, expected: "a1 a1 b1 b1 c1 d1"}},
		"accept":        {{accept: "p260302", query: rowsSQL, expected: "a1 a1 b1 b1 c1 d1"}},
		"revert":        {{revert: "p260302"}, {files: repeating, query: rowsSQL, expected: "a1 b1 c1"}},
	})

	addCase("an appended file is written anew", []scriptStep{
		{tables: appendTable, files: []string{"p: k,n a,1"}},
		{files: []string{"p: k,n a,1 a,1"}, query: rowsSQL, expected: "a1 a1"},
		{files: []string{"p: k,n b,2"}, expectedHolds: "p:overwritten", expectedCause: "on_overwrite", query: rowsSQL, expected: "a1 a1"},
	}, map[string][]scriptStep{
		"on_overwrite append": {
			{tables: addSettings(appendTable, "on_overwrite: append"), files: []string{"p: k,n b,2"}, query: rowsSQL, expected: "a1 a1 b2"},
			{files: []string{"p: k,n b,2 c,3"}, query: rowsSQL, expected: "a1 a1 b2 c3"},
		},
		"on_overwrite replace": {
			{tables: addSettings(appendTable, "on_overwrite: replace"), files: []string{"p: k,n b,2"}, query: rowsSQL, expected: "b2"},
			{revert: "p", query: rowsSQL, expected: "a1 a1"},
		},
	})

	future := time.Now().UTC().AddDate(2, 0, 0).Format(time.DateOnly)
	addCase("dated over a year ahead", []scriptStep{
		{tables: listTable, files: []string{"2026-03-01: k,n a,1", future + ": k,n a,2"}, expectedHolds: future + ":far_future", query: rowsSQL, expected: "a1"},
	}, map[string][]scriptStep{
		"accept": {{accept: future, query: rowsSQL, expected: "a2"}},
		"revert": {{revert: future}, {files: []string{future + ": k,n a,2"}, query: rowsSQL, expected: "a1"}},
	})

	addCase("a value is cut short", []scriptStep{
		{tables: keyedTable, files: []string{"2026-03-01: k,n a,1 b,1234"}},
		{files: []string{"2026-03-02.csv: k,n\na,2\nb,12"}, expectedHolds: "2026-03-02:truncated", query: rowsSQL, expected: "a1 b1234"},
	}, map[string][]scriptStep{
		"the whole file": {{files: []string{"2026-03-02: k,n a,2 b,1235"}, expectedLog: "2026-03-01:loaded 2026-03-02:superseded 2026-03-02:loaded", query: rowsSQL, expected: "a2 b1235"}},
		"accept":         {{accept: "2026-03-02", query: rowsSQL, expected: "a2 b12"}},
	})

	addCase("an empty file", []scriptStep{
		{tables: listTable, files: []string{"2026-03-01: k,n a,1"}},
		{files: []string{"2026-03-02: k,n", "2026-03-03.csv: "}, expectedHolds: "2026-03-02:empty 2026-03-03:empty", expectedCause: "allow_empty: true"},
	}, map[string][]scriptStep{
		"allow_empty": {
			{tables: addSettings(listTable, "allow_empty: true"), expectedLog: "2026-03-01:loaded 2026-03-02:loaded 2026-03-03:loaded", query: liveRowsSQL, expected: "a1"},
			{files: []string{"2026-03-04: k,n", "2026-03-05.csv: "}, expectedCounts: &ledger.Counts{Files: 2}},
			{configure: setFull, query: liveRowsSQL, expected: "a1"},
		},
	})

	maps.Copy(scripts, map[string][]scriptStep{
		"a list is cut short": {
			{tables: listTable, files: []string{"p: k,n a,1 b,1 c,1"}},
			{files: []string{"p.csv: k,n\na,1\nb,1"}, expectedHolds: "p:truncated", query: liveRowsSQL, expected: "a1 b1 c1"},
		},
		"a file that has grown to the middle of a line is held until the line ends": {
			{tables: appendTable, files: []string{"p: k,n a,1"}},
			{files: []string{"p.csv: k,n\na,1\nb,12"}, expectedHolds: "p:truncated", query: rowsSQL, expected: "a1"},
			{files: []string{"p: k,n a,1 b,1234"}, query: rowsSQL, expected: "a1 b1234"},
		},
		"a missing newline that shortens nothing is not held": {
			{tables: listTable, files: []string{"p: k,n a,1 b,1234"}},
			{files: []string{"p.csv: k,n\na,2\nb,99"}, query: liveRowsSQL, expected: "a2 b99"},
		},
		"empty files under new undated names are no copies": {
			{tables: addSettings(appendTable, "allow_empty: true"), files: []string{"p1: k,n a,1", "p2: k,n"}},
			{files: []string{"p2: k,n", "p3: k,n"}, query: rowsSQL, expected: "a1"},
		},
		"an empty overwrite changes nothing": {
			{tables: addSettings(listTable, "allow_empty: true"), files: []string{"p: k,n a,1 b,1"}},
			{files: []string{"p: k,n"}, query: liveRowsSQL, expected: "a1 b1"},
			{files: []string{"p: k,n a,2"}, query: liveRowsSQL, expected: "a2"},
		},
	})
	runScripts(t, scripts)
}
