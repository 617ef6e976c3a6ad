package match_test

import (
	"testing"

	"github.com/waybill-etl/waybill/internal/delivery"
	"github.com/waybill-etl/waybill/internal/load/match"
	"github.com/waybill-etl/waybill/internal/source/sourcetest"
	"github.com/waybill-etl/waybill/pipeline"
)

func newMatcher(settings string) *match.Matcher {
	definition := "name: test\ntables: {t: {key: k, columns: {g: text, k: {type: text, validate: required}, n: integer}, " + settings + "}}"
	return match.New(&sourcetest.Must(pipeline.Parse("test.yaml", []byte(definition), nil)).Tables[0])
}

func TestFileIsDescribedByItsPathAndHeader(t *testing.T) {
	// The root has a date and an excluded name, of which neither counts.
	const root = "/old/2020-01-01"
	type description struct {
		Sender, Series, Date, Layout string
		Missing                      []string
		Reason                       delivery.Reason
		IsExcluded, IsIgnored        bool
	}
	for _, c := range []struct {
		settings, path, header string
		expected               description
	}{
		{"files: '{g}/p_{as_of}*'", "x/p_2026-03-01.csv", "k,n", description{Sender: "x", Series: "x/p_{}.csv", Date: "2026-03-01", Layout: "default"}},
		{"files: '{g}/*.csv'", "all.zip/x/p.csv", "n,k", description{Sender: "x", Series: "all.zip/x/p.csv", Layout: "default"}},
		{"exclude: old/**", "2026-03-01/p.csv", "g,k,n", description{Series: "{}/p.csv", Date: "2026-03-01", Layout: "default"}},
		{"exclude: old/**", "old/x/p.csv", "", description{IsExcluded: true}},
		{"files: '*.tsv'", "p.csv", "", description{IsIgnored: true}},
		{"layouts: {x: {files: x/*, headers: {k: Key}}}", "x/p.csv", "Key", description{Sender: "x", Series: "x/p.csv", Layout: "x", Missing: []string{"g", "n"}}},
		{"layouts: {x: {files: x/*, headers: {k: Key}}}", "y/p.csv", "g,k,n", description{Series: "y/p.csv", Layout: "(column names)"}},
		{"layouts: {x: {files: x/*, headers: {k: Key}}}", "y/p.csv", "Key", description{Reason: delivery.NoLayout}},
		{"layouts: {a: {headers: {k: Clé}}, b: {encoding: windows-1252, headers: {k: Schlüssel}}}", "p.csv", "Schl\xfcssel", description{Series: "p.csv", Layout: "b", Missing: []string{"g", "n"}}},
		{"complete_for: all, layouts: {a: {delta: true, remove_if: {Action: [D]}}}", "p.csv", "g,k,n", description{Reason: delivery.NoLayout}},
	} {
		t.Run(c.settings+" "+c.path, func(t *testing.T) {
			m, e := newMatcher(c.settings), &delivery.Entry{}
			path := match.ParseLocation(root, root+"/"+c.path)
			actual := description{IsExcluded: m.IsExcluded(path), IsIgnored: !m.Selects(path)}
			if c.header != "" {
				inspection := sourcetest.Must(m.Inspect(t.Context(), sourcetest.NewInput("p.csv", c.header+"\n"), m.MatchPath(path), "", delivery.Flags{}))
				if e.Location = c.path; inspection.Hold != nil {
					actual.Reason = inspection.Hold.Reason
				} else if m.Describe(e, m.MatchPath(path), inspection.Binding.Layout) == nil {
					m.DescribeHeader(e, inspection)
				}
			}
			actual.Sender, actual.Series, actual.Date, actual.Layout, actual.Missing = e.Sender, e.Series, e.Date.Text, e.Details.Layout, e.Details.Missing
			sourcetest.AssertEqual(t, c.expected, actual)
		})
	}
}

func TestFingerprintCoversOnlyWhatAffectsRows(t *testing.T) {
	original := newMatcher("").ComputeTableFingerprint()
	for settings, expectedChange := range map[string]bool{
		"allow_empty: true": false, "history: false": false, "ready_marker: '*.done'": false, "min_file_age: 1m": false,
		"limits: {rejected: {rows: 1}}": false, "freshness: {deadline: '0 6 * * *'}": false, "hold_if: {rule: SELECT 1}": false,
		"complete_for: g": true, "nulls: [NA]": true, "skip: {k: [Total]}": true, "sheet: Data": true, "files: '{g}/*'": true,
		"layouts: {default: {decimal: comma}}": true,
	} {
		if isChanged := newMatcher(settings).ComputeTableFingerprint() != original; isChanged != expectedChange {
			t.Errorf("%s changes the fingerprint: %t, expected %t", settings, isChanged, expectedChange)
		}
	}
}
