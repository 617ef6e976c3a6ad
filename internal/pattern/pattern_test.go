package pattern

import (
	"strings"
	"testing"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
)

func mustCompile(t testing.TB, text string) *Pattern {
	t.Helper()
	p, err := Compile(text)
	if err != nil {
		t.Fatalf("Compile(%q): %v", text, err)
	}
	return p
}

type values = map[string]string

func TestMatchFile(t *testing.T) {
	iso := newDate("2026-11-01", "2026-11-01")
	for _, test := range []struct {
		pattern, path, member string
		// expected is nil if the pattern must not match.
		expected *Match
	}{
		{"orders*.csv", "/in/a/ORDERS_1.CSV", "", &Match{}},
		{"orders*.csv", "/in/orders/1.csv", "", nil},
		{"*.{csv,xlsx}", "/in/a.xlsx", "", &Match{}},
		{"*.{csv,xlsx}", "/in/a.xls", "", nil},
		{"/in/*.csv", "/in/a.csv", "", &Match{}},
		{"/in/*.csv", "/data/in/a.csv", "", nil},
		{"archive/**", "/in/archive/2026/a.csv", "", &Match{}},
		{"archive/**", "/in/archived/a.csv", "", nil},
		{`\{a\}\[[!a-c]\].csv`, "/in/{a}[D].csv", "", &Match{}},
		{"größe?.csv", "/in/GRÖßE\xff.csv", "", &Match{}},
		{"a.csv", "/in/a.csv.GZ", "", &Match{}},
		{"*.gz", "/in/a.csv.gz", "", &Match{}},
		{"in/a.csv", "/in/batch.zip", "a.csv", &Match{}},
		{"batch.zip/a.csv", "/in/batch.zip", "a.csv", &Match{}},
		{"batch*", "/in/batch.zip", "a.csv", &Match{}},
		{"batch*.csv", "/in/batch.zip", "a.csv", nil},
		{"batch*.csv", "/in/batch.zip", "", &Match{}},

		{"{supplier}/stock_{as_of}*", "/in/Acme/STOCK_2026-11-01 (1).csv", "", &Match{values{"supplier": "Acme"}, iso}},
		{"{supplier}/stock_{as_of}.csv", "/in/acme/batch.zip", "stock_2026-11-01.csv", &Match{values{"supplier": "acme"}, iso}},
		{"{supplier}/stock_{as_of}.csv", "/in/acme/stock_2026-11-01.zip", "", &Match{values{"supplier": "acme"}, iso}},
		{"{supplier}/stock_{as_of}.csv", "/in/acme/stock_latest.csv", "", nil},
		{"{supplier}/stock.csv", "/stock.csv", "", nil},
		{"{supplier}/*.csv", "/in/M\xfcller İ/a.csv", "", &Match{Values: values{"supplier": "M\xfcller İ"}}},
		{"in/{supplier}/**/*.csv", "/in/acme/2026/11/a.csv", "", &Match{Values: values{"supplier": "acme"}}},
		{"{shop}_*.csv", "/in/a_b_c.csv", "", &Match{Values: values{"shop": "a"}}},
		{"*_{shop}.csv", "/in/a_b_c.csv", "", &Match{Values: values{"shop": "c"}}},
		{"a_{shop}", "/in/a_b.gz", "", &Match{Values: values{"shop": "b"}}},
		{"a_{shop}.csv", "/in/a_.csv", "", nil},
		{"{shop}_{as_of}.csv", "/in/north_2_2026-11-01.csv", "", &Match{values{"shop": "north_2"}, iso}},
		{"{shop}/{shop}_*.csv", "/in/North_1/NORTH_1_a.csv", "", &Match{Values: values{"shop": "North_1"}}},
		{"{shop}/{shop}_*.csv", "/in/north/south_a.csv", "", nil},
		{"{{shop}_a,b_{shop}}.csv", "/in/b_x.csv", "", &Match{Values: values{"shop": "x"}}},

		{"{as_of}_{store}.csv", "/in/2026-11-01_123456.csv", "", &Match{values{"store": "123456"}, iso}},
		{"{as_of}*", "/in/2026-11-01_123456.csv", "", &Match{Date: newDate("2026-11-01_123456", "2026-11-01 12:34:56")}},
		{"{as_of}*", "/in/2026-11-011.csv", "", nil},
		{"{as_of}.csv", "/in/2026-11-01_0001.csv", "", nil},
		{"*{as_of}*", "/in/2026-11-01_2026-11-30.csv", "", &Match{Date: iso}},
		{"{as_of}/*.csv", "/in/2026/11/01/a.csv", "", &Match{Date: newDate("2026/11/01", "2026-11-01")}},
		{"{as_of}/{as_of}.csv", "/in/2026-11-01/01.11.2026.csv", "", &Match{Date: iso}},
		{"{as_of}/{as_of}.csv", "/in/2026-11-01/2026-11-02.csv", "", nil},

		{"{as_of:DD.MM.YYYY}.csv", "/in/01.11.2026.csv", "", &Match{Date: newDate("01.11.2026", "2026-11-01")}},
		{"{as_of:DD.MM.YYYY}.csv", "/in/10.31.2026.csv", "", nil},
		{"*{as_of:DD.MM.YYYY}.csv", "/in/41.10.2026.csv", "", nil},
		{"{as_of:YYMMDD}.csv", "/in/261101.csv", "", &Match{Date: newDate("261101", "2026-11-01")}},
		{"{as_of:YYMMDD}.csv", "/in/991101.csv", "", &Match{Date: newDate("991101", "1999-11-01")}},
		{"{as_of:YYYY-MM}.csv", "/in/2026-11.csv", "", &Match{Date: newDate("2026-11", "2026-11-01")}},
		{"{as_of:YYYY/MM}/*", "/in/2026/11/a.csv", "", &Match{Date: newDate("2026/11", "2026-11-01")}},
		{"{as_of:YYYY年M月D日}.csv", "/in/2026年11月1日.csv", "", &Match{Date: newDate("2026年11月1日", "2026-11-01")}},
		{"{as_of:ddd MMM D, YYYY}.csv", "/in/Sun Nov 1, 2026.csv", "", &Match{Date: newDate("Sun Nov 1, 2026", "2026-11-01")}},
		{"{as_of:YYYYMMDD_HHmm}.csv", "/in/20261101_0930.csv", "", &Match{Date: newDate("20261101_0930", "2026-11-01 09:30:00")}},
		{"{as_of:YYYYMMDD_HHmm}.csv", "/in/20261101_2530.csv", "", nil},
		{"{as_of:YYYYMMDD hhAZ}.csv", "/in/20261101 04PM-05.csv", "", &Match{Date: newDate("20261101 04PM-05", "2026-11-01 21:00:00")}},
		{"{store}{as_of:YYYYMMDD}.csv", "/in/1220261101.csv", "", &Match{values{"store": "12"}, newDate("20261101", "2026-11-01")}},
	} {
		var actual *Match
		if match, ok := mustCompile(t, test.pattern).MatchFile(test.path, test.member); ok {
			actual = &match
		}
		if diff := cmp.Diff(test.expected, actual); diff != "" {
			t.Errorf("%q on %q, member %q (-expected +actual):\n%s", test.pattern, test.path, test.member, diff)
		}
	}
}

// Without memoization these matches would take about 10^13 steps.
func TestBacktrackingTerminates(t *testing.T) {
	name := strings.Repeat("a_", 120)
	for _, text := range []string{"*_*_*_*_*_*_*_*_*_*.csv", "{a}_{b}_{c}_{d}_{e}_{f}_{g}_{h}_{i}_{j}.csv"} {
		p := mustCompile(t, text)
		for extension, expected := range map[string]bool{"b.csv": true, "b.txt": false} {
			if _, actual := p.MatchFile(name+extension, ""); actual != expected {
				t.Errorf("%q on a name that ends in %s: matched is %v, expected %v", text, extension, actual, expected)
			}
		}
	}
}

func TestRepeatedPlaceholderSurvivesMemoization(t *testing.T) {
	shop := strings.Repeat("a_", 60) + "b"
	match, _ := mustCompile(t, "{shop}_*-{shop}.csv").MatchText(shop + "_x-" + shop + ".csv")
	if diff := cmp.Diff(Match{Values: values{"shop": shop}}, match); diff != "" {
		t.Errorf("(-expected +actual):\n%s", diff)
	}
}

func TestMatchTextMatchesTheWholeText(t *testing.T) {
	p := mustCompile(t, "Sales {region}")
	match, _ := p.MatchText("SALES North East")
	if diff := cmp.Diff(Match{Values: values{"region": "North East"}}, match); diff != "" {
		t.Errorf("(-expected +actual):\n%s", diff)
	}
	for _, text := range []string{"Old Sales North", "a/Sales North", "Sales "} {
		if _, ok := p.MatchText(text); ok {
			t.Errorf("%q matched", text)
		}
	}
}

func TestListColumnsAndHasDate(t *testing.T) {
	type placeholders struct {
		Columns []string
		HasDate bool
	}
	for text, expected := range map[string]placeholders{
		"*.{csv,xlsx}":                        {},
		`\{shop\}[{]a}`:                       {},
		"{as_of:MMM D, YYYY}":                 {HasDate: true},
		"{shop}/{as_of}_{Shop area}_{shop}.*": {[]string{"shop", "Shop area"}, true},
	} {
		p := mustCompile(t, text)
		if diff := cmp.Diff(expected, placeholders{p.ListColumns(), p.HasDate()}); diff != "" {
			t.Errorf("%q (-expected +actual):\n%s", text, diff)
		}
	}
}

func TestCompileErrors(t *testing.T) {
	for text, expected := range map[string]string{
		"":                          "the pattern is empty",
		"[a":                        `a [ is not closed; write \[ for the character`,
		"{a,{b}":                    `a { is not closed; write \{ for the character`,
		`a\`:                        `the final \ escapes nothing`,
		"{shop:YYYY}":               "{shop:YYYY} has a format, which only {as_of} takes",
		"{as_of:}":                  "the format is empty; write {as_of} or {as_of:DD.MM.YYYY}",
		"{as_of:DD.MM}":             `format "DD.MM" needs one year, as YYYY or YY`,
		"{as_of:unix}":              `format "unix" has the unknown token "u"; spell it as in YYYY-MM-DD HH:mm:ss with other letters in [brackets]`,
		"{{shop},all}.csv":          `the alternatives "{shop}.csv" and "all.csv" have different placeholders`,
		strings.Repeat("{a,b}", 13): "the pattern has more than 4096 alternatives",
	} {
		if _, err := Compile(text); err == nil || err.Error() != expected {
			t.Errorf("Compile(%q) returned the error %v, expected %s", text, err, expected)
		}
	}
}

// TestGlobsAgreeWithDoublestar compares patterns without placeholders with a reference implementation.
func TestGlobsAgreeWithDoublestar(t *testing.T) {
	joinSamples := func(samples ...string) *rapid.Generator[string] {
		return rapid.Map(rapid.SliceOfN(rapid.SampledFrom(samples), 1, 3), func(parts []string) string { return strings.Join(parts, "") })
	}
	patternSegment := rapid.OneOf(rapid.Just("**"), joinSamples("a", "B", "É", "*a", "b*.", "?", "[a-b]", "[]a]", `\*`, "{a,b.}", "{a,{b,É}?}", "}", ","),
		rapid.SampledFrom([]string{"a**b", "[!a/]", "{a/b,b}", "{a,}b"}))
	pathSegment := joinSamples("a", "A", "b", "é", ".", "*", "]", "}", "\xff")
	rapid.Check(t, func(r *rapid.T) {
		text := strings.Join(rapid.SliceOfN(patternSegment, 1, 3).Draw(r, "pattern"), "/")
		text = strings.ReplaceAll(strings.ReplaceAll(text, "**/**", "**"), "**/**", "**")
		p := mustCompile(t, text)
		for _, segments := range rapid.SliceOfN(rapid.SliceOfN(pathSegment, 1, 4), 30, 30).Draw(r, "paths") {
			path := "/" + strings.Join(segments, "/")
			expected := doublestar.MatchUnvalidated("**/"+strings.ToLower(text), strings.ToLower(path))
			if _, actual := p.MatchFile(path, ""); actual != expected {
				r.Fatalf("%q on %q: matched is %v, expected %v", text, path, actual, expected)
			}
		}
	})
}

func FuzzMatchFile(f *testing.F) {
	f.Add("{shop}/**/[a-z]?*_{as_of}.{csv,xlsx}", "/in/north/ab_2026-11-01T0930.csv")
	f.Add("{as_of:DD MMM YY hh.mm.ss.SSS A Z}", "01 Nov 26 09.30.00.123 PM +01")
	f.Fuzz(func(t *testing.T, text, path string) {
		p, err := Compile(text)
		if err != nil || len(text) > 60 || len(path) > 60 {
			return
		}
		if match, ok := p.MatchFile(path, ""); ok && (len(match.Values) != len(p.ListColumns()) || p.HasDate() != (match.Date.Text != "")) {
			t.Errorf("%q on %q left a placeholder unfilled: %+v", text, path, match)
		}
	})
}

func BenchmarkMatchFile(b *testing.B) {
	for _, text := range []string{"{supplier}/stock_{as_of}*", "{supplier}/orders_{as_of}.csv", "*.{csv,xlsx}", "*lines*.{csv,xlsx}", "archive/**"} {
		p := mustCompile(b, text)
		b.Run(text, func(b *testing.B) {
			for b.Loop() {
				p.MatchFile("/srv/sftp/partners/inbox/acme/stock_2026-11-01.csv", "")
			}
		})
	}
}
