package summary

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/waybill-etl/waybill/internal/ledger"
)

func TestSummarizeRun(t *testing.T) {
	held := []ledger.Held{{}, {}}
	for expected, run := range map[string]ledger.Run{
		"neutral Running":                      {Status: ledger.Running},
		"good Succeeded":                       {Status: ledger.Succeeded, Published: true},
		"warning Succeeded, with 2 files held": {Status: ledger.Succeeded, Published: true, Held: held},
		"good Succeeded, with nothing new":     {Status: ledger.Succeeded, Tables: map[string]ledger.Counts{"t": {Files: 2, FilesSkipped: 2}}},
		"good Succeeded, with 1 file reverted": {Status: ledger.Succeeded, Tables: map[string]ledger.Counts{"t": {}}, Deliveries: []ledger.Delivery{{Status: "reverted"}}},
		"warning Succeeded, with 2 files held, 3 rows removed and 2 files pending": {
			Status: ledger.Succeeded, Held: held, Pending: held, Tables: map[string]ledger.Counts{"t": {Removed: 3}},
		},
		"neutral Dry run":                                          {Status: ledger.Succeeded, DryRun: true},
		"warning Dry run, with 2 files held":                       {Status: ledger.Succeeded, DryRun: true, Held: held},
		"bad Failed, nothing published":                            {Status: ledger.Failed, DryRun: true, Held: held},
		"bad Published, derived tables stale":                      {Status: ledger.Failed, Published: true},
		"neutral Cancelled, nothing published":                     {Status: ledger.Cancelled},
		"warning Cancelled after publishing, derived tables stale": {Status: ledger.Cancelled, Published: true},
	} {
		if verdict := SummarizeRun(run); string(verdict.Tone)+" "+verdict.Title != expected {
			t.Errorf("actual %v, expected %s", verdict, expected)
		}
	}
}

func TestListHeldFilesOffersOnlyCommandsThatApply(t *testing.T) {
	for name, c := range map[string]struct {
		held        ledger.Held
		isPublished bool
		expected    [2]string
	}{
		"a rule":               {ledger.Held{ID: 4, Table: "t", Reason: "hold_if"}, true, [2]string{`waybill accept p 4 --schema 'it'\''s'`, `waybill revert p 4 --schema 'it'\''s'`}},
		"an unreadable file":   {ledger.Held{ID: 4, Table: "t", Reason: "unreadable"}, true, [2]string{"", `waybill revert p 4 --schema 'it'\''s'`}},
		"a rolled back record": {ledger.Held{ID: 4, Table: "t", Reason: "hold_if"}, false, [2]string{}},
	} {
		file := ListHeldFiles(ledger.Run{Pipeline: "p", Schema: "it's", Published: c.isPublished, Held: []ledger.Held{c.held}})[0]
		if diff := cmp.Diff(c.expected, [2]string{file.Accept, file.Revert}); diff != "" {
			t.Errorf("%s (-expected +actual):\n%s", name, diff)
		}
	}
}

func TestTabulateDeliveriesPrefersThoseThatNeedAttention(t *testing.T) {
	run := ledger.Run{DeliveriesOmitted: 10, Deliveries: []ledger.Delivery{
		{ID: 1, Status: "held"}, {ID: 2, Status: "loaded", Counts: ledger.Counts{Removed: 1200}}, {ID: 3, Status: "loaded"}, {ID: 4, Status: "loaded"},
	}}
	expected := ledger.ResultSet{Title: "Deliveries", Total: 14, Columns: []ledger.Heading{{Name: "id", Numeric: true}, {Name: "status"}, {Name: "removed", Numeric: true}},
		Rows: [][]string{{"1", "held", ""}, {"2", "loaded", "1,200"}, {"4", "loaded", ""}}}
	if diff := cmp.Diff(expected, TabulateDeliveries(run, 3, func(path string) string { return path })); diff != "" {
		t.Errorf("(-expected +actual):\n%s", diff)
	}
}

func TestFormatDurationRoundsBeforeChoosingUnit(t *testing.T) {
	start := time.Unix(0, 0)
	for d, expected := range map[time.Duration]string{
		0: "0 ms", 999600 * time.Microsecond: "1.0 s", 59960 * time.Millisecond: "1 min 0 s", 3599800 * time.Millisecond: "1 h 0 min",
	} {
		if actual := FormatDuration(start, start.Add(d)); actual != expected {
			t.Errorf("%v: actual %q, expected %q", d, actual, expected)
		}
	}
}

func TestGroupDigitsPreservesDigits(t *testing.T) {
	for number, expected := range map[string]string{
		"999": "999", "-1000": "-1,000", "12345678901234567890.12345": "12,345,678,901,234,567,890.12345", "00501": "00501", "1e+21": "1e+21", "": "",
	} {
		if actual := GroupDigits(number); actual != expected {
			t.Errorf("actual %q, expected %q", actual, expected)
		}
	}
}

func TestGroupAmountDigitsDoesNotModifyItsArgument(t *testing.T) {
	result := ledger.ResultSet{Columns: []ledger.Heading{{Name: "orders", Numeric: true}, {Name: "zip", Numeric: true}}, Rows: [][]string{{"1200", "90210"}}}
	if diff := cmp.Diff([][]string{{"1,200", "90210"}}, GroupAmountDigits(result).Rows); diff != "" {
		t.Errorf("result (-expected +actual):\n%s", diff)
	}
	if diff := cmp.Diff([][]string{{"1200", "90210"}}, result.Rows); diff != "" {
		t.Errorf("argument (-expected +actual):\n%s", diff)
	}
}
