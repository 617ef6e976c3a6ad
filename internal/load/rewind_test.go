package load_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/waybill-etl/waybill/internal/store"
)

func TestLateFilesAndReviewsOfLists(t *testing.T) {
	const (
		complete = "t: {key: k, complete_for: g, columns: {g: text, k: text, n: integer}}"
		live     = "SELECT concat(k, n) FROM t WHERE removed_at IS NULL"
	)
	north, south := "north: g,k,n g,a,1", "south: g,k,n g,b,1"
	archiveAndSend := func(text string) func(*store.Job) {
		return func(job *store.Job) {
			original := filepath.Join(job.Paths[0], "orders.csv")
			err := errors.Join(os.Rename(original, filepath.Join(job.Paths[0], "archived.csv")),
				os.WriteFile(original, []byte(text), 0o644), os.Chtimes(original, time.Time{}, time.Unix(1e9, 0)))
			if err != nil {
				t.Error(err)
			}
		}
	}
	runScripts(t, map[string][]scriptStep{
		"an accepted part stays a part": {
			{tables: complete, files: []string{north, south}},
			{revert: "south", query: live, expected: "a1"},
			{accept: "south", query: live, expected: "a1 b1"},
		},
		"a part that is accepted after a later list stays a part": {
			{tables: complete, files: []string{north, south}},
			{revert: "south"},
			{files: []string{"north: g,k,n g,a,2", south}},
			{accept: "south", query: live, expected: "a2 b1"},
		},
		"an unreadable part blocks removals after a correction under another name": {
			{tables: complete, files: []string{"north_2026-03-01: g,k,n g,a,1", "south_2026-03-01: g,k,n g,b,1"}},
			{files: []string{"south_2026-03-01-corrected: g,k,n g,b,2"}},
			{files: []string{"north_2026-03-02: g,k,n g,a,2", "south_2026-03-02: x,y 1,2"}, expectedHolds: "south_2026-03-02:no_layout", query: live, expected: "a2 b2"},
		},
		"the earlier version stands for a reverted part": {
			{tables: complete, files: []string{north, south}},
			{files: []string{"north: g,k,n g,a,2", south}},
			{files: []string{"north: g,k,n g,a,2", "south: g,k,n g,b,2"}},
			{revert: "north", query: live, expected: "a1 b2"},
		},
		"so it does for a part of the same run": {
			{tables: complete, files: []string{north, south}},
			{files: []string{"north: g,k,n g,a,2", "south: g,k,n g,b,2"}},
			{revert: "north", query: live, expected: "a1 b2"},
		},
		"a superseded part that is sent again blocks no removal": {
			{tables: complete, files: []string{"2020-01-01: g,k,n g,a,1 g,b,1", "2020-01-02: g,k,n g,a,x", "2020-01-03: g,k,n g,a,1"}},
			{files: []string{"2020-01-02: g,k,n g,a,1"}, query: "SELECT (removed_at AT TIME ZONE 'UTC')::date FROM t WHERE k = 'b'", expected: "2020-01-02"},
		},
		"a list that is read again spares a row inserted by hand": {
			{tables: complete, files: []string{"2020-01-01: g,k,n g,a,1", "2020-01-02: g,k,n g,a,2"}},
			{sql: "INSERT INTO t (g, k, n) VALUES ('g', 'h', 9)", tables: "t: {key: k, complete_for: g, columns: {g: text, k: text, n: {type: integer, validate: gte=0}}}", query: live, expected: "a2 h9"},
			{files: []string{"2020-01-03: g,k,n g,a,3"}, query: live, expected: "a3"},
		},
		"a row that was removed on its first day returns with a revert": {
			{tables: "t: {key: k, complete_for: all, columns: {k: text, n: integer}, layouts: {changes: {files: 'd_*', delta: true, remove_if: {action: [D]}}}}",
				files: []string{"d_2020-01-01: k,n,action a,1, a,1,D", "d_2020-01-02: k,n,action a,2,"}},
			{revert: "d_2020-01-02", query: "SELECT concat(k, n) FROM t WHERE removed_at IS NOT NULL", expected: "a1"},
		},
		"a held version stays held when it is judged again": {
			{tables: "t: {key: k, complete_for: g, limits: {removed: {percent: 50, rows: 0}}, columns: {g: text, k: text, n: integer}}",
				files: []string{"1: g,k,n g,a,1 g,b,1 g,c,1 g,d,1 g,e,1 g,f,1", "2: g,k,n g,a,2 g,b,2 h,z,1"}, expectedHolds: "2:too_many_removals"},
			{files: []string{"3: g,k,n g,a,3 g,b,3 g,c,3 g,d,3 g,e,3 g,f,3"}, expectedHolds: "2:too_many_removals"},
			{tables: "t: {key: k, complete_for: g, limits: {removed: {percent: 51, rows: 0}}, columns: {g: text, k: text, n: integer}}", expectedHolds: "2:too_many_removals"},
		},
		"a held file does not supersede another": {
			{tables: complete, files: []string{"1.csv: g,k,n\n\"g"}, expectedHolds: "1:unreadable"},
			{files: []string{"1: g,k,n g,a,x"}, expectedHolds: "1:unreadable 1:too_many_rejects"},
			{files: []string{"1: g,k,n g,a,x"}, expectedHolds: "1:unreadable 1:too_many_rejects"},
		},
		"a file that repeats an archived one is held": {
			{tables: "t: {mode: append, columns: {k: text}}", files: []string{"orders: k a"}},
			{configure: archiveAndSend("k\na\nb\n"), files: []string{"orders: k a"}, expectedHolds: "orders:repeated_rows", query: "SELECT k FROM t", expected: "a"},
		},
		"a file that is archived and sent anew is a move": {
			{tables: "t: {mode: append, columns: {k: text}}", files: []string{"orders: k a"}},
			{configure: archiveAndSend("k\na\n"), files: []string{"orders: k a"}, query: "SELECT k FROM t", expected: "a"},
		},
	})
}

func TestTableKeepsTheNewestVersionThatHasAParent(t *testing.T) {
	const (
		family = "p: {files: p*, optional: true, key: k, columns: {k: text}}, t: {files: t*, optional: true, key: k, references: {p: p}, history: false, columns: {k: text, p: text}}"
		rows   = "SELECT concat(k, p) FROM t"
	)
	runScripts(t, map[string][]scriptStep{
		"its parent arrives later": {
			{tables: family, files: []string{"t_2020-01-01: k,p x,a", "t_2020-01-02: k,p x,b"}},
			{files: []string{"p: k a"}, query: rows, expected: "xa"},
		},
		"its parent is inserted by hand": {
			{tables: family, files: []string{"t_2020-01-01: k,p x,a", "t_2020-01-02: k,p x,b"}},
			{sql: "INSERT INTO p (k) VALUES ('a')", query: rows, expected: "xa"},
		},
		"it has the orphan's date": {
			{tables: family, files: []string{"p: k a", "t1: k,p x,a", "t2: k,p x,b"}, query: rows, expected: "xa"},
		},
	})
}

func TestClosedRejectsStayClosed(t *testing.T) {
	const open = "SELECT raw FROM waybill.rejects WHERE schema_name = current_schema AND closed_at IS NULL"
	runScripts(t, map[string][]scriptStep{
		"when an overwritten file is read again": {
			{tables: "t: {key: k, columns: {k: text, n: integer}}", files: []string{"1: k,n a,1 b,x"}, query: open, expected: "b,x"},
			{files: []string{"1: k,n a,2"}, query: open},
			{configure: func(job *store.Job) { job.Full = true }, query: open},
		},
		"when one of two deliveries that supersede them is reverted": {
			{tables: "t: {key: k, columns: {k: text, n: integer}}", files: []string{"2020-01-01: k,n a,1 b,x", "2020-01-02: k,n b,2", "2020-01-03: k,n b,3"}},
			{revert: "2020-01-02", query: open},
			{revert: "2020-01-03", query: open, expected: "b,x"},
		},
	})
}
