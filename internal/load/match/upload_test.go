package match

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/waybill-etl/waybill/pipeline"
)

func parseUploadTable(t *testing.T, settings string) *Matcher {
	t.Helper()
	spec, err := pipeline.Parse("test.yaml", []byte(`name: test
tables:
  t: {columns: {shop: text, branch: integer, code: {type: text, upper: true}, sku: text, id: {type: text, template: "{shop}-{sku}"}}, `+settings+"}"), nil)
	if err != nil {
		t.Fatal(err)
	}
	return New(&spec.Tables[0])
}

func TestCheckIsolationNamesTheCause(t *testing.T) {
	const layoutCause = "its sender is a layout, so a file could overwrite another sender's rows; give each layout its own constant " +
		"for a column of the key and of complete_for, or put a placeholder for that column in files"
	for _, c := range []struct{ settings, sender, expected string }{
		{`files: "{shop}/*.csv", key: [shop, sku]`, "a", ""},
		{`files: "{shop}/{branch}.csv", key: [shop, branch, sku], complete_for: [shop, branch]`, "a/1", ""},
		{`files: "{shop}/*.csv", key: [shop, branch, sku], complete_for: [shop, branch]`, "a", ""},
		{`key: [shop, sku], complete_for: shop`, "a", ""},
		{`mode: append, layouts: {a: {files: "a/*"}}`, "a", ""},
		{`files: "{shop}/*.csv", key: [sku]`, "a", "its key lacks the sender's column shop, so a file could overwrite another sender's rows"},
		{`files: "{shop}/*.csv", key: [id]`, "a", "its key lacks the sender's column shop, so a file could overwrite another sender's rows"},
		{`key: [sku], complete_for: shop`, "a", "its key lacks the sender's column shop, so a file could overwrite another sender's rows"},
		{`files: "{shop}/*.csv", key: [shop, sku], complete_for: all`, "a", "its complete_for lacks the sender's column shop, so a file would remove other senders' rows"},
		{`files: "{shop}/*.csv", key: [shop, sku], complete_for: branch`, "a", "its complete_for lacks the sender's column shop, so a file would remove other senders' rows"},
		{`key: [shop, sku], layouts: {a: {files: "a/*"}}`, "a", layoutCause},
		{`key: [shop, sku], layouts: {a: {files: "a/*", constants: {shop: x}}, b: {files: "b/*", constants: {shop: y}}}`, "a", ""},
		{`key: [shop, sku], layouts: {a: {files: "a/*", constants: {shop: x}}, b: {files: "b/*", constants: {shop: x}}}`, "a", layoutCause},
		{`key: [shop, sku], layouts: {a: {files: "a/*", constants: {shop: x}}, b: {files: "b/*"}}`, "a", layoutCause},
		{`key: [shop, sku], complete_for: all, layouts: {a: {files: "a/*", constants: {shop: x}}}`, "a", layoutCause},
		{`key: [shop, sku]`, "a", `nothing in it identifies the sender "a"; name the sender's column with a placeholder in files, or in complete_for`},
		{`files: "{shop}/*.csv", mode: replace`, "a", "it holds only the files of its last run, so an upload would drop all other rows; give it a key, or mode: append"},
		{`files: "{shop}/{branch}.csv", key: [shop, branch]`, "a", "it needs a sender, written as SHOP/BRANCH"},
		{`files: ["{shop}/*.csv", "{code}.txt"], key: [shop, code]`, "a", "its files patterns have different placeholders, so a sender's name does not say which columns it fills"},
		{`files: "{code}/*.csv", key: [code, sku]`, "a", `it stores the code "a" as "A"; name the sender so`},
		{`files: "{branch}/*.csv", key: [branch, sku]`, "a", `the sender gives branch the value "a", which is not a whole number`},
		{`key: [id], complete_for: id`, "a", "the sender's column id is computed from cells"},
	} {
		var actual string
		if err := parseUploadTable(t, c.settings).CheckIsolation(c.sender); err != nil {
			actual = err.Error()
		}
		if diff := cmp.Diff(c.expected, actual); diff != "" {
			t.Errorf("%s (-expected +actual):\n%s", c.settings, diff)
		}
	}
}

func TestUploadGetsTheLayoutAndDateOfItsSendersFiles(t *testing.T) {
	m := parseUploadTable(t, `files: "stock_{shop}_{as_of:DD.MM.YYYY}*", key: [shop, sku], complete_for: shop, layouts: {changes: {files: "*_delta.csv", delta: true}, bauer: {files: "stock_bauer_*"}, other: {}}`)
	type result struct{ Shop, Layout, Date string }
	for _, c := range []struct {
		sender, name string
		expected     result
	}{
		{"bauer", "stock_bauer_02.01.2026.csv", result{"bauer", "bauer", "02.01.2026"}},
		{"bauer", "list.csv", result{"bauer", "bauer", ""}},
		{"acme", "stock_bauer_02.01.2026.csv", result{"acme", "other", "02.01.2026"}},
		{"acme", "2026-01-02_delta.csv", result{"acme", "changes", "2026-01-02"}},
		{"a/b.zip", "list.csv", result{"a/b.zip", "other", ""}},
	} {
		location := UploadPath{"t", c.sender, c.name}.String()
		pm := m.MatchPath(ParseLocation("", location))
		if diff := cmp.Diff(c.expected, result{pm.Values["shop"], pm.Layouts[0].Name, pm.Date.Text}); diff != "" {
			t.Errorf("%s (-expected +actual):\n%s", location, diff)
		}
	}
}
