package cell_test

import (
	"bytes"
	"maps"
	"math/big"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/unicode/norm"

	"github.com/waybill-etl/waybill/internal/cell"
	"github.com/waybill-etl/waybill/pipeline"
)

// fuzz seeds a target with the listed forms of some types, and passes what the parser accepts to verify.
func fuzz(f *testing.F, verify func(t *testing.T, s setting, text string, value []byte), types ...pipeline.Type) {
	for _, forms := range allForms() {
		if at := slices.Index(types, forms.typ); at >= 0 {
			spellings := slices.AppendSeq(slices.Collect(maps.Values(forms.reads)), maps.Values(forms.refuses))
			for _, text := range slices.Sorted(slices.Values(slices.Concat(spellings...))) {
				f.Add(uint8(at), forms.format, text, forms.reverse)
			}
		}
	}
	f.Fuzz(func(t *testing.T, at uint8, format, text string, reverse bool) {
		s := setting{typ: types[int(at)%len(types)], format: format, reverse: reverse}
		p, err := cell.NewParser(pipeline.Column{Type: s.typ, Format: format}, pipeline.Layout{})
		if text = cell.Trim(text); err != nil || text == "" {
			return
		}
		p.Reverse = reverse
		value, problem := p.Append([]byte("kept"), text, false)
		if !bytes.HasPrefix(value, []byte("kept")) {
			t.Fatalf("%q overwrote what came before it", text)
		}
		fit := p.Fit
		p.Reverse = !reverse
		other, otherProblem := p.Append([]byte("kept"), text, false)
		if fit != cell.Ambiguous && (problem != otherProblem || problem == "" && !bytes.Equal(value, other)) {
			t.Fatalf("%q depends on the convention, but is not marked as ambiguous", text)
		}
		if problem == "" {
			verify(t, s, text, value[len("kept"):])
		}
	})
}

// readsBack checks that a value's canonical text gives the same bytes.
func readsBack(t *testing.T, s setting, text string, value []byte) {
	spelt := string(cell.AppendText(nil, s.typ, value))
	if again, problem := (setting{typ: s.typ}).parser(t).Append(nil, spelt, true); problem != "" || !bytes.Equal(again, value) {
		t.Fatalf("%q is %x, but its spelling %q is %x %s", text, value, spelt, again, problem)
	}
}

func FuzzNumber(f *testing.F) {
	plain := regexp.MustCompile(`^[-+]?\d*\.?\d*([eE][-+]?\d{1,3})?$`)
	fuzz(f, func(t *testing.T, s setting, text string, value []byte) {
		readsBack(t, s, text, value)
		if s.typ == pipeline.Float || s.reverse || !plain.MatchString(text) {
			return
		}
		want, _ := new(big.Rat).SetString(text)
		if got, _ := new(big.Rat).SetString(string(cell.AppendText(nil, s.typ, value))); got.Cmp(want) != 0 {
			t.Fatalf("%q reads as %s", text, got)
		}
	}, pipeline.Integer, pipeline.Decimal, pipeline.Float)
}

func FuzzMoment(f *testing.F) {
	fuzz(f, readsBack, pipeline.Date, pipeline.Timestamp, pipeline.TimestampTZ)
}

func FuzzInterval(f *testing.F) { fuzz(f, readsBack, pipeline.Interval) }

func FuzzBoolean(f *testing.F) { fuzz(f, readsBack, pipeline.Boolean) }

func FuzzText(f *testing.F) {
	fuzz(f, func(t *testing.T, _ setting, text string, value []byte) {
		if !storable(value) || string(value) != norm.NFC.String(text) {
			t.Fatalf("%q reads as %q", text, value)
		}
	}, pipeline.Text)
}

func FuzzList(f *testing.F) {
	fuzz(f, func(t *testing.T, _ setting, text string, value []byte) {
		var items []string
		for item := range cell.Items(value) {
			if items = append(items, string(item)); !storable(item) {
				t.Fatalf("%q has the item %q", text, item)
			}
		}
		expected := strings.Split(text, ",")
		for i, item := range expected {
			expected[i] = norm.NFC.String(strings.TrimSpace(item))
		}
		if diff := cmp.Diff(expected, items); text[0] != '[' && diff != "" {
			t.Fatalf("items of %q (-expected +actual):\n%s", text, diff)
		}
	}, pipeline.List)
}

func storable(text []byte) bool { return utf8.Valid(text) && bytes.IndexByte(text, 0) < 0 }
