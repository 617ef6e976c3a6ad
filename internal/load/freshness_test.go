package load_test

import (
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"

	"github.com/waybill-etl/waybill/internal/freshness"
	"github.com/waybill-etl/waybill/internal/ledger"
	"github.com/waybill-etl/waybill/internal/store"
)

// freshnessTest loads one inbox into the table t, whose deadline is daily.
type freshnessTest struct {
	driver
	inbox, table string
	writeCount   int
}

const dailyDeadline = ", freshness: {deadline: '0 6 * * *'}"

func newFreshnessTest(t *testing.T, table string) *freshnessTest {
	t.Parallel()
	return &freshnessTest{driver: newDriver(t), inbox: t.TempDir(), table: table}
}

// writeFile gives the file a modification time that no earlier one had.
func (f *freshnessTest) writeFile(name, text string) {
	path := filepath.Join(f.inbox, name)
	f.must(os.MkdirAll(filepath.Dir(path), 0o755))
	f.must(os.WriteFile(path, []byte(text), 0o644))
	f.writeCount++
	f.must(os.Chtimes(path, time.Time{}, time.Unix(int64(1e9+f.writeCount), 0)))
}

// runLoad loads the inbox or, if review is set, carries that out.
func (f *freshnessTest) runLoad(review *store.Review) ledger.Run {
	f.t.Helper()
	job := f.buildJob("name: p\ntables:\n  t: {"+f.table+"}", "s", f.inbox)
	if job.Review = review; review != nil {
		job.Paths = nil
	}
	run := f.runJob(job)
	if run.Error != "" {
		f.t.Fatal(run.Error)
	}
	return run
}

// advanceClock moves the recorded times three days into the past.
func (f *freshnessTest) advanceClock() {
	f.execSQL("waybill", "UPDATE files SET fresh_at = fresh_at - interval '3 days'; UPDATE freshness_rules SET since = since - interval '3 days'")
}

func (f *freshnessTest) listStatuses() (statuses []freshness.Status) {
	f.t.Helper()
	f.must(pgx.BeginFunc(f.t.Context(), f.Pool, func(tx pgx.Tx) (err error) {
		statuses, err = store.ListSenderStatuses(f.t.Context(), tx, store.SenderFilter{CountsRejects: true})
		return err
	}))
	return statuses
}

type senderState struct {
	IsLate                 bool
	HeldFiles, OpenRejects int64
}

func (f *freshnessTest) assertSenders(description string, expected map[string]senderState) {
	f.t.Helper()
	actual := map[string]senderState{}
	for _, s := range f.listStatuses() {
		actual[s.Name] = senderState{s.IsLate, s.HeldFiles, s.OpenRejects}
	}
	if diff := cmp.Diff(expected, actual); diff != "" {
		f.t.Errorf("%s (-expected +actual):\n%s", description, diff)
	}
}

var lateSender = senderState{IsLate: true}

func TestFreshnessFollowsHoldsAcceptsAndReverts(t *testing.T) {
	f := newFreshnessTest(t, "files: '{shop}/{as_of}.csv', key: [shop, sku], columns: {shop: text, sku: text, qty: integer}, "+
		"hold_if: {large: 'SELECT sku FROM incoming WHERE qty > 9'}"+dailyDeadline)
	f.writeFile("a/2026-11-01.csv", "sku,qty\nA,1\nB,x\n")
	f.writeFile("b/2026-11-01.csv", "sku,qty\nA,2\n")
	f.runLoad(nil)
	f.assertSenders("first load", map[string]senderState{"a": {OpenRejects: 1}, "b": {}})

	f.advanceClock()
	f.writeFile("a/2026-11-01.csv", "sku,qty\nA,1\nB,x\n")
	f.writeFile("b/2026-11-02.csv", "sku,qty\nA,10\n")
	heldIDs := []int64{f.runLoad(nil).Held[0].ID}
	f.assertSenders("a dated file sent again, and a held one", map[string]senderState{"a": {true, 0, 1}, "b": {true, 1, 0}})
	f.advanceClock()
	f.runLoad(&store.Review{Accept: heldIDs})
	f.assertSenders("accepted", map[string]senderState{"a": {true, 0, 1}, "b": {}})
	f.runLoad(&store.Review{Revert: heldIDs})
	f.assertSenders("reverted", map[string]senderState{"a": {true, 0, 1}, "b": lateSender})
	f.execSQL("public", "DROP SCHEMA s CASCADE")
	f.assertSenders("dropped schema", map[string]senderState{})
}

func TestFreshnessCountsAResentFileButNoMove(t *testing.T) {
	for name, mode := range map[string]string{"upsert": "key: [shop, sku]", "append": "mode: append", "replace": "mode: replace", "keyed replace": "mode: replace, key: [shop, sku]"} {
		t.Run(name, func(t *testing.T) {
			f := newFreshnessTest(t, "files: '{shop}/*.csv', columns: {shop: text, sku: text}, "+mode+dailyDeadline)
			for _, shop := range []string{"resent", "moved", "idle", "grown"} {
				f.writeFile(shop+"/stock.csv", "sku\n"+shop+"\n")
			}
			f.runLoad(nil)
			f.advanceClock()
			f.writeFile("resent/stock.csv", "sku\nresent\n")
			f.writeFile("grown/stock.csv", "sku\ngrown\nmore\n")
			// In a keyed replace table, a file under another name is a new delivery.
			if name != "keyed replace" {
				f.must(os.Rename(filepath.Join(f.inbox, "moved/stock.csv"), filepath.Join(f.inbox, "moved/old.csv")))
			}
			f.runLoad(nil)
			f.assertSenders("second load", map[string]senderState{"resent": {}, "grown": {}, "moved": lateSender, "idle": lateSender})
		})
	}
}

func TestFreshnessCoversGroupsWhereThePathNamesNoSender(t *testing.T) {
	const table = "key: sku, complete_for: [site, bay], columns: {sku: text, site: text, bay: decimal}"
	f := newFreshnessTest(t, table)
	f.writeFile("2026-11-01.csv", "sku,site,bay\nA,x,1.50\nB,y,2\n")
	f.runLoad(nil)
	f.advanceClock()
	f.assertSenders("no freshness", map[string]senderState{"": {}})

	f.table = table + dailyDeadline
	f.runLoad(nil)
	f.assertSenders("new freshness", map[string]senderState{"": {}, "x/1.5": {}, "y/2": {}})
	f.advanceClock()
	f.writeFile("2026-11-02.csv", "sku,site,bay\nA,x,1.5\nC,z,3\n")
	id := f.runLoad(nil).Deliveries[0].ID
	f.assertSenders("second list", map[string]senderState{"": {}, "x/1.5": {}, "y/2": lateSender, "z/3": {}})
	f.runLoad(&store.Review{Revert: []int64{id}})
	f.assertSenders("reverted", map[string]senderState{"": {}, "x/1.5": lateSender, "y/2": lateSender})

	f.table = table + ", freshness: {deadline: '0 7 * * *', ignore: y/2}"
	f.runLoad(nil)
	f.assertSenders("changed freshness", map[string]senderState{"": {}, "x/1.5": lateSender, "y/2": {}})
	f.table = table
	f.runLoad(nil)
	f.assertSenders("removed freshness", map[string]senderState{"": {}})
}

func TestFreshnessCountsHeldFilesThatFitNoTable(t *testing.T) {
	f := newFreshnessTest(t, "key: sku, columns: {sku: text}}\n  u: {key: site, columns: {site: text}")
	f.writeFile("t.csv", "sku\nA\n")
	f.writeFile("u.csv", "site\nx\n")
	f.writeFile("other.csv", "colour\nred\n")
	listHeldCounts := func() (counts map[string]int64) {
		counts = map[string]int64{}
		for _, s := range f.listStatuses() {
			counts[s.Table] = s.HeldFiles
		}
		return counts
	}
	heldID := f.runLoad(nil).Held[0].ID
	if diff := cmp.Diff(map[string]int64{"": 1, "t": 0, "u": 0}, listHeldCounts()); diff != "" {
		t.Errorf("held files (-expected +actual):\n%s", diff)
	}
	f.table = "key: sku, columns: {sku: text}"
	f.runLoad(&store.Review{Revert: []int64{heldID}})
	if diff := cmp.Diff(map[string]int64{"t": 0}, listHeldCounts()); diff != "" {
		t.Errorf("held files after the file is dismissed and a table is removed (-expected +actual):\n%s", diff)
	}
}

func TestFreshnessChangesAreReportedOnce(t *testing.T) {
	f := newFreshnessTest(t, "key: sku, columns: {sku: text}"+dailyDeadline)
	// assertReports makes three concurrent reports, and compares the sums of their late and recovered senders.
	assertReports := func(description string, isReported bool, expected [2]int64) {
		t.Helper()
		var lateCount, recoveredCount atomic.Int64
		var reports errgroup.Group
		for range 3 {
			reports.Go(func() error {
				return f.ReportLateness(t.Context(), func(changes freshness.Changes) (bool, error) {
					lateCount.Add(int64(len(changes.BecameLate)))
					recoveredCount.Add(int64(len(changes.Recovered)))
					return isReported, nil
				})
			})
		}
		f.must(reports.Wait())
		if actual := [2]int64{lateCount.Load(), recoveredCount.Load()}; actual != expected {
			t.Errorf("%s: reported %v late and recovered senders, expected %v", description, actual, expected)
		}
	}
	f.writeFile("a.csv", "sku\nA\n")
	f.runLoad(nil)
	f.advanceClock()
	assertReports("without a webhook", false, [2]int64{3, 0})
	assertReports("late", true, [2]int64{1, 0})
	f.writeFile("a.csv", "sku\nB\n")
	f.runLoad(nil)
	assertReports("recovered", true, [2]int64{0, 1})
	f.advanceClock()
	assertReports("late again", true, [2]int64{1, 0})
}
