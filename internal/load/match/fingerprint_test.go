package match

import (
	"testing"

	"github.com/waybill-etl/waybill/pipeline"
)

// A stored fingerprint that changes makes every retained delivery stale.
func TestFingerprintOfUnchangedDefinitionIsStable(t *testing.T) {
	table := &pipeline.Table{Name: "t", Key: []string{"id"},
		Columns: []pipeline.Column{{Name: "id", Type: pipeline.Date, From: []string{"ID"}, Format: "excel", Nulls: []string{"-"}}, {Name: "label", Type: pipeline.Text, Template: "{id}"}},
		Layouts: []pipeline.Layout{{Name: "a", Files: []string{"a/*"}, Encoding: "utf-8", Delta: true, Headers: map[string]string{"id": "No"}, ListSeparator: ";", DateOrder: "dmy", Decimal: "dot"}}}
	const expected = "c6af375b0022e5bf6315562b2c4e4b50"
	if actual := New(table).ComputeTableFingerprint(); actual != expected {
		t.Errorf("fingerprint is %s, expected %s", actual, expected)
	}
	table.Layouts[0].HeaderRows = new(0)
	if New(table).ComputeTableFingerprint() == expected {
		t.Error("header_rows: 0 leaves the fingerprint unchanged")
	}
}
