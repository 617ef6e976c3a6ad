package load_test

import (
	"testing"

	"github.com/waybill-etl/waybill/internal/ledger"
	"github.com/waybill-etl/waybill/internal/store"
	"github.com/waybill-etl/waybill/pipeline"
)

func TestConventionsAndReadingFlags(t *testing.T) {
	const (
		dates       = "t: {key: k, columns: {k: text, n: date}}"
		senderDates = "t: {files: '{g}/*', key: [g, k], columns: {g: text, k: text, n: date}}"
	)
	dayFirst, monthFirst := setReading(store.Reading{DateOrder: pipeline.DayFirst}), setReading(store.Reading{DateOrder: pipeline.MonthFirst})
	runScripts(t, map[string][]scriptStep{
		"a sender's date order decides only its own files": {
			{tables: senderDates, files: []string{"x/p: k,n a,13/02/2026", "y/p: k,n a,02/13/2026", "z/q: k,n a,01/02/2026"}, expectedHolds: "q:ambiguous_values", expectedCause: "layout's date_order"},
			{files: []string{"x/other: k,n b,01/02/2026", "y/other: k,n b,01/02/2026"}, expectedHolds: "q:ambiguous_values",
				query: senderRowsSQL + " WHERE k = 'b'", expected: "xb2026-02-01 yb2026-01-02"},
		},
		"without senders a path's digits alone may differ": {
			{tables: "t: {key: k, columns: {k: text, n: decimal}}", files: []string{`north_1: k,n a,"1,5"`}},
			{files: []string{"north_2: k,n b,1.234", "south_2: k,n c,1.234"}, expectedHolds: "south_2:ambiguous_values", query: rowsSQL, expected: "a1.5 b1234"},
		},
		"a held file loads once its layout declares the order": {
			{tables: senderDates, files: []string{"x/p: k,n a,01/02/2026", "y/q: k,n a,02/13/2026"}, expectedHolds: "p:ambiguous_values"},
			{tables: addSettings(senderDates, "layouts: {x: {files: x/*, date_order: dmy}}"), expectedCounts: &ledger.Counts{Read: 1, Inserted: 1},
				query: senderRowsSQL, expected: "xa2026-02-01 ya2026-02-13"},
		},
		"a flag applies to held files but not to those read without it": {
			{tables: senderDates, files: []string{"x/p: k,n a,01/02/2026", "y/q: k,n a,02/13/2026 b,01/02/2026"}, expectedHolds: "p:ambiguous_values"},
			{files: []string{"y/q: k,n a,02/13/2026 b,01/02/2026"}, configure: dayFirst, query: senderRowsSQL, expected: "xa2026-02-01 ya2026-02-13 yb2026-01-02"},
			{configure: setFull, query: senderRowsSQL, expected: "xa2026-02-01 ya2026-02-13 yb2026-01-02"},
		},
		"another value of a flag applies to the inputs alone": {
			{tables: dates, files: []string{"p: k,n a,01/02/2026", "q: k,n b,01/02/2026"}, configure: dayFirst},
			{files: []string{"p: k,n a,01/02/2026"}, expectedCounts: &ledger.Counts{Files: 1, FilesSkipped: 1}},
			{files: []string{"p: k,n a,01/02/2026"}, configure: dayFirst, expectedCounts: &ledger.Counts{Files: 1, FilesSkipped: 1}},
			{files: []string{"p: k,n a,01/02/2026"}, configure: monthFirst, query: rowsSQL, expected: "a2026-01-02 b2026-02-01"},
		},
		"another value of a flag replaces appended rows": {
			{tables: "t: {mode: append, columns: {k: text, n: decimal}}", files: []string{"p: k,n a,1.234"}, configure: setReading(store.Reading{Decimal: pipeline.Comma}), query: rowsSQL, expected: "a1234"},
			{files: []string{"p: k,n a,1.234"}, configure: setReading(store.Reading{Decimal: pipeline.Dot}), query: rowsSQL, expected: "a1.234"},
		},
		"an encoding is never detected": {
			{tables: keyedTable, files: []string{"p: k,n \xe4,1", "q: k,n é,1"}, expectedHolds: "p:unreadable", expectedCause: "layout's encoding", query: rowsSQL, expected: "é1"},
			{files: []string{"p: k,n \xe4,1", "q: k,n é,1"}, configure: setReading(store.Reading{Encoding: "windows-1252"}), query: rowsSQL, expected: "ä1 é1"},
			{files: []string{"p: k,n \xe4,1", "q: k,n é,1"}, configure: setReading(store.Reading{Encoding: "windows-1251"}), query: rowsSQL, expected: "é1 д1"},
		},
		"a flag does not override another sender's declared order": {
			{tables: addSettings(senderDates, "layouts: {x: {files: x/*, date_order: dmy}}"), files: []string{"x/p: k,n a,01/02/2026"}},
			{files: []string{"x/p: k,n a,01/02/2026", "y/p: k,n b,01/02/2026"}, configure: monthFirst, query: senderRowsSQL, expected: "xa2026-02-01 yb2026-01-02"},
		},
	})
}
