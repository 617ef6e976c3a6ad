package load_test

import (
	"testing"

	"github.com/waybill-etl/waybill/internal/ledger"
)

func TestHoldIf(t *testing.T) {
	define := func(settings, rule string) string {
		return "t: {files: '{g}/p_{as_of}.csv', " + settings + ", columns: {g: text, k: text, n: integer}, hold_if: {rule: '" + rule + "'}}"
	}
	const (
		list  = "key: [g, k], complete_for: g"
		jump  = "SELECT k FROM incoming i JOIN t p USING (g, k) WHERE i.n > 10 * p.n"
		rows  = "SELECT concat(g, k, n) FROM t"
		cause = "SELECT reason FROM waybill.deliveries WHERE schema_name = current_schema AND status = 'held'"
	)
	runScripts(t, map[string][]scriptStep{
		"a rule holds one sender and shows its rows": {
			{tables: define(list, jump), files: []string{"x/p_2026-11-01: k,n a,1 b,1", "y/p_2026-11-01: k,n a,1"}},
			{files: []string{"x/p_2026-11-02: k,n a,100 b,100", "y/p_2026-11-02: k,n a,2"}, expectedHolds: "p_2026-11-02:hold_if", query: rows, expected: "xa1 xb1 ya2"},
			{expectedHolds: "p_2026-11-02:hold_if", query: cause, expected: `the hold_if rule "rule" found 2 rows, first (k a), (k b); if that is right, run waybill accept`},
			{accept: "x/p_2026-11-02", query: rows, expected: "xa100 xb100 ya2"},
		},
		"a correction supersedes a held file without reading it": {
			{tables: define(list, jump), files: []string{"x/p_2026-11-01: k,n a,1"}},
			{files: []string{"x/p_2026-11-02: k,n a,200"}, expectedHolds: "p_2026-11-02:hold_if"},
			{files: []string{"x/p_2026-11-02: k,n a,2"}, expectedCounts: &ledger.Counts{Files: 1, Read: 1, Updated: 1}, query: rows, expected: "xa2",
				expectedLog: "p_2026-11-01:loaded p_2026-11-02:superseded p_2026-11-02:loaded"},
		},
		"a backlog compares each file with the last that loaded": {
			{tables: define("key: [g, k]", jump), files: []string{"x/p_2026-11-01: k,n a,1", "x/p_2026-11-02: k,n a,5", "x/p_2026-11-03: k,n a,500",
				"x/p_2026-11-04: k,n a,400", "x/p_2026-11-05: k,n a,25"}, expectedHolds: "p_2026-11-03:hold_if p_2026-11-04:hold_if", query: rows, expected: "xa25"},
		},
		"a late file is compared with the rows of its date": {
			{tables: define("key: [g, k]", jump), files: []string{"x/p_2026-11-01: k,n a,1", "x/p_2026-11-03: k,n a,9", "x/p_2026-11-05: k,n a,80"}},
			{files: []string{"x/p_2026-11-04: k,n a,20"}},
			{files: []string{"x/p_2026-11-02: k,n a,20"}, expectedHolds: "p_2026-11-02:hold_if"},
		},
		"a rule sees the removals of earlier lists in its run": {
			{tables: define("key: [g, k], complete_for: g", "SELECT k FROM incoming JOIN t USING (g, k) WHERE t.removed_at IS NOT NULL"), files: []string{"x/p_2026-11-01: k,n a,1 b,1"}},
			{files: []string{"x/p_2026-11-02: k,n a,1", "x/p_2026-11-03: k,n a,2 b,1"}, expectedHolds: "p_2026-11-03:hold_if", query: rows + " WHERE removed_at IS NULL", expected: "xa1"},
		},
		"unchanged rows are in incoming": {
			{tables: define(list, "SELECT count(*) FROM incoming HAVING count(*) <> 3"), files: []string{"x/p_2026-11-01: k,n a,1 b,1 c,1", "x/p_2026-11-02: k,n a,1 b,1 c,2"}},
			{files: []string{"x/p_2026-11-03: k,n a,1 b,1 c,3"}, query: rows, expected: "xa1 xb1 xc3"},
		},
		"a rule that fails on a value holds that file alone": {
			{tables: define(list, "SELECT k FROM incoming WHERE 10 / n > 10"), files: []string{"x/p_2026-11-01: k,n a,0", "y/p_2026-11-01: k,n a,1"},
				expectedHolds: "p_2026-11-01:hold_if", query: rows, expected: "ya1"},
		},
		"an append table has the earlier files of the run": {
			{tables: define("mode: append", "SELECT k FROM incoming JOIN t USING (g, k)"), files: []string{"x/p_2026-11-01: k,n a,1"}},
			{files: []string{"x/p_2026-11-02: k,n b,1", "x/p_2026-11-03: k,n b,2", "x/p_2026-11-04: k,n a,2", "x/p_2026-11-05: k,n c,2"},
				expectedHolds: "p_2026-11-03:hold_if p_2026-11-04:hold_if", query: rows, expected: "xa1 xb1 xc2"},
			{files: []string{"x/p_2026-11-01: k,n a,7"}, expectedHolds: "p_2026-11-03:hold_if p_2026-11-04:hold_if", query: rows, expected: "xa7 xb1 xc2"},
		},
	})
}
