package format_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/waybill-etl/waybill/internal/format"
)

func TestCompile(t *testing.T) {
	got, err := format.Compile("YYYYMMDD[at]H.mm", "timestamp")
	want := []format.Token{
		{Part: format.Year, Text: "YYYY", Fixed: true}, {Part: format.Month, Text: "MM", Fixed: true}, {Part: format.Day, Text: "DD", Fixed: true},
		{Text: "at"}, {Part: format.Hour, Text: "H"}, {Text: "."}, {Part: format.Minute, Text: "mm"},
	}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, %v", got, err)
	}
}

// probes give a type, a format and part of its refusal, if it has one.
var probes = [][3]string{
	{"text", "", ""},
	{"date", "excel1904", ""},
	{"timestamptz", "YYYY-MM-DDTHH:mm:ss.SSSZ", ""},
	{"date", "YYYY年M月D日", ""},
	{"interval", "D [days] HH:mm", ""},
	{"decimal", "any_currency", ""},
	{"text", "YYYY", "takes no format"},
	{"decimal", "0.00", "takes only the format any_currency or percent"},
	{"integer", "percent", "takes only the format any_currency"},
	{"date", "microseconds", "unknown token"},
	{"date", "%Y-%m-%d", "spell it as in YYYY-MM-DD"},
	{"date", "2006-01-02", "needs one year"},
	{"date", "YYYY-mm-DD", "mm is the minute"},
	{"timestamp", "YYYY-MM-DD HH:MM", "has MM twice"},
	{"timestamp", "YYYY-MM-DD hh:mm", "hh with A"},
	{"timestamp", "YYYY-MM-DD HH:ss", "leaves out a part"},
	{"date", "YYYY-MM [x", "without a ]"},
	{"interval", "MM DD", "must spell an interval"},
}

func TestProbe(t *testing.T) {
	for _, c := range probes {
		if err := format.Probe(c[1], c[0]); (err == nil) != (c[2] == "") || err != nil && !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%s %q: got %v, want %q", c[0], c[1], err, c[2])
		}
	}
}

func FuzzCompile(f *testing.F) {
	for _, c := range probes {
		f.Add(c[1], c[0])
	}
	f.Fuzz(func(t *testing.T, pattern, typ string) {
		tokens, _ := format.Compile(pattern, typ)
		var spelt strings.Builder
		for _, token := range tokens {
			spelt.WriteString(token.Text)
		}
		if bare := strings.NewReplacer("[", "", "]", "").Replace; tokens != nil && bare(spelt.String()) != bare(pattern) {
			t.Fatalf("%q has the tokens %v", pattern, tokens)
		}
	})
}
