package row_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/waybill-etl/waybill/internal/row"
	"github.com/waybill-etl/waybill/pipeline"
)

func payments(layout pipeline.Layout) *pipeline.Table {
	return &pipeline.Table{Name: "payments", Layouts: []pipeline.Layout{layout}, Columns: []pipeline.Column{
		{Name: "due", Type: pipeline.Date}, {Name: "paid", Type: pipeline.Date},
		{Name: "sum", Type: pipeline.Decimal}, {Name: "units", Type: pipeline.Integer},
		{Name: "any", Type: pipeline.Decimal, Format: "any_currency"},
	}}
}

// collectEvidence decodes records that spaces separate, and passes their evidence through JSON as a run does.
func collectEvidence(t *testing.T, table *pipeline.Table, s row.Settings, file string) (stored row.Evidence) {
	t.Helper()
	d := newDecoder(t, table, s)
	for line, record := range strings.Fields(file) {
		d.Decode(nil, cells(record+"||||"), int64(line+2))
	}
	text, err := json.Marshal(d.TakeEvidence())
	if err == nil {
		err = json.Unmarshal(text, &stored)
	}
	if err != nil {
		t.Fatal(err)
	}
	return stored
}

func TestDecideUsesOwnValuesBeforePeers(t *testing.T) {
	for _, c := range []struct {
		file          string
		peers         []string
		settings      row.Settings
		expected      row.Conventions
		expectedRedo  bool
		expectedError string
	}{
		{file: "2024-01-02|3/3/2024|12|1"},
		{file: "1/2/2024", peers: []string{"1/13/2024"}, expected: row.Conventions{"due": "mdy"}},
		{file: "1/2/2024", peers: []string{"13/1/2024"}, expected: row.Conventions{"due": "dmy"}, expectedRedo: true},
		{file: "1/2/2024", peers: []string{"13/1/2024"}, settings: row.Settings{Assumed: row.Conventions{"due": "dmy"}}, expected: row.Conventions{"due": "dmy"}},
		{file: "1/2/2024", peers: []string{"|13/1/2024"}, expected: row.Conventions{"due": "dmy", "paid": "dmy"}, expectedRedo: true},
		{file: "13/1/2024", expected: row.Conventions{"due": "dmy"}},
		{file: "1/2/2024 1/13/2024", peers: []string{"13/1/2024"}, expected: row.Conventions{"due": "mdy"}},
		{file: "1/2/2024|1/13/2024", peers: []string{"13/1/2024"}, expected: row.Conventions{"due": "mdy", "paid": "mdy"}},
		{file: "1/2/2024|13/1/2024", expected: row.Conventions{"due": "dmy", "paid": "dmy"}, expectedRedo: true},
		{file: "1/13/2024|13/1/2024", expected: row.Conventions{"due": "mdy", "paid": "dmy"}},
		{file: "||1,5|1.234", expected: row.Conventions{"sum": "comma", "units": "comma"}, expectedRedo: true},
		{file: "1/2/2024", settings: row.Settings{DateOrder: pipeline.DayFirst}},
		{file: "3/3/2024 1/2/2024", expectedError: `line 3: cannot tell day from month in due ("1/2/2024", …); set its layout's date_order to dmy or mdy, or pass --date-order`},
		{file: "1/2/2024", peers: []string{"1/13/2024", "13/1/2024"}, expectedError: "cannot tell day from month"},
		{file: "||1,234", expectedError: "set its layout's decimal to comma or dot, or pass --decimal"},
		{file: "1/13/2024 13/1/2024", expectedError: `"1/13/2024" at line 2, which can only be read month first, and "13/1/2024" at line 3`},
	} {
		table := payments(pipeline.Layout{})
		var peers row.Peers
		for _, file := range c.peers {
			peers = peers.AddEvidence(table, collectEvidence(t, table, c.settings, file))
		}
		decided, redo, err := row.Decide(table, "", c.settings, collectEvidence(t, table, c.settings, c.file), peers)
		if c.expectedError != "" {
			if err == nil || !strings.Contains(err.Error(), c.expectedError) {
				t.Errorf("%q: error %v, expected one that contains %q", c.file, err, c.expectedError)
			}
			continue
		}
		if err != nil {
			t.Fatalf("%q: %v", c.file, err)
		}
		if diff := cmp.Diff(c.expected, decided, cmpopts.EquateEmpty()) + cmp.Diff(c.expectedRedo, redo); diff != "" {
			t.Errorf("conventions and redo of %q with peers %q (-expected +actual):\n%s", c.file, c.peers, diff)
		}
	}
}

func TestAValueAgainstTheDeclaredConventionHoldsItsFile(t *testing.T) {
	table := payments(pipeline.Layout{DateOrder: pipeline.MonthFirst})
	for _, c := range []struct {
		file     string
		settings row.Settings
		expected string
	}{
		{file: "1/2/2024 1/13/2024"},
		{file: "31/02/2024"},
		{file: "||||$1 ||||€1"},
		{file: "13/1/2024", settings: row.Settings{DateOrder: pipeline.DayFirst}},
		{file: "1/2/2024 13/1/2024", expected: `due is "13/1/2024" at line 3, which can only be read day first, but its layout's date_order is mdy`},
		{file: "|||12.0", settings: row.Settings{Decimal: pipeline.Comma}, expected: "but --decimal is comma; correct the value or pass --decimal dot"},
		{file: "||$1 ||£2", expected: `sum mixes currencies, with "$1" at line 2 and "£2" at line 3`},
	} {
		actual := row.Contradiction(table, "", c.settings, collectEvidence(t, table, c.settings, c.file))
		if !strings.Contains(actual, c.expected) || c.expected == "" && actual != "" {
			t.Errorf("%s: got %q, expected %q", c.file, actual, c.expected)
		}
	}
}

func TestTheFlagWinsOverTheLayoutWhichWinsOverWhatIsAssumed(t *testing.T) {
	assumed := row.Conventions{"due": "dmy"}
	for _, c := range []struct {
		layout, flag pipeline.DateOrder
		expected     string
	}{{"", "", "2024-02-01"}, {pipeline.MonthFirst, "", "2024-01-02"}, {pipeline.MonthFirst, pipeline.DayFirst, "2024-02-01"}} {
		d := newDecoder(t, payments(pipeline.Layout{DateOrder: c.layout}), row.Settings{DateOrder: c.flag, Assumed: assumed})
		d.Decode(nil, cells("1/2/2024||||"), 1)
		if got, _ := d.Text("due"); got != c.expected {
			t.Errorf("layout %q, flag %q: got %s, expected %s", c.layout, c.flag, got, c.expected)
		}
	}
}
