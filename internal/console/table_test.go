package console

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/waybill-etl/waybill/internal/ledger"
)

func TestPrintResultSet(t *testing.T) {
	columns := []ledger.Heading{{Name: "Name"}, {Name: "n", Numeric: true}}
	for name, test := range map[string]struct {
		result   ledger.ResultSet
		expected string
	}{
		"whitespace and empty rows are preserved": {
			ledger.ResultSet{Columns: columns, Rows: [][]string{{" a  b", "10"}, {"", ""}, {"c\td", "2"}}},
			"Name    n\n─────  ──\n a  b  10\n\nc\\td    2\n",
		},
		"no rows":     {ledger.ResultSet{Columns: columns}, "Name  n\n────  ─\n(no rows)\n"},
		"partial set": {ledger.ResultSet{Columns: columns, Rows: [][]string{{"a", "1"}}, Total: 3}, "Name  n\n────  ─\na     1\n(1 of 3 rows)\n"},
	} {
		var output strings.Builder
		New(&output).PrintResultSet(test.result)
		if diff := cmp.Diff(test.expected, output.String()); diff != "" {
			t.Errorf("%s (-expected +actual):\n%s", name, diff)
		}
	}
}
