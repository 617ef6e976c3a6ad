package cell_test

import (
	"flag"
	"fmt"
	"math/big"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
	"golang.org/x/text/unicode/norm"
	"pgregory.net/rapid"

	"github.com/waybill-etl/waybill/internal/cell"
	"github.com/waybill-etl/waybill/pipeline"
)

// check runs a property from a fixed seed, unless -rapid.seed gives another.
func check(t *testing.T, property func(*rapid.T)) {
	t.Helper()
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		if err := seed.Set("1"); err != nil {
			t.Fatal(err)
		}
	}
	rapid.Check(t, property)
}

func instants(from, to int) *rapid.Generator[time.Time] {
	micros := func(year int) int64 { return time.Date(year, 1, 1, 0, 0, 0, 0, time.UTC).UnixMicro() }
	return rapid.Map(rapid.Int64Range(micros(from), micros(to+1)-1), func(n int64) time.Time { return time.UnixMicro(n).UTC() })
}

func written(layout string) *rapid.Generator[string] {
	return rapid.Map(instants(1, 9999), func(at time.Time) string { return at.Format(layout) })
}

// writings generate valid cells of each type.
var writings = map[pipeline.Type]*rapid.Generator[string]{
	pipeline.Text:        rapid.StringMatching(`[!-~][^\x00]{0,40}[!-~]`),
	pipeline.Integer:     rapid.Map(rapid.Int64(), func(n int64) string { return strconv.FormatInt(n, 10) }),
	pipeline.Decimal:     rapid.StringMatching(`-?[0-9]{1,30}(\.[0-9]{1,30})?(e-?[0-9]{1,2})?`),
	pipeline.Float:       rapid.Map(rapid.Float64(), func(f float64) string { return strconv.FormatFloat(f, 'g', -1, 64) }),
	pipeline.Boolean:     rapid.SampledFrom([]string{"yes", "no"}),
	pipeline.Date:        written(time.DateOnly),
	pipeline.Timestamp:   written("2006-01-02 15:04:05.999999"),
	pipeline.TimestampTZ: written(time.RFC3339Nano),
	pipeline.Interval:    rapid.StringMatching(`-?[0-9]{1,4} mons -?[0-9]{1,4} days -?[0-9]{1,4}:[0-5][0-9]:[0-5][0-9]\.[0-9]{1,6}`),
	pipeline.List:        rapid.StringMatching(`[a-z][a-zé,"\\{} ]{0,30}[a-z]`),
}

func (s setting) read(t *rapid.T, text string) string {
	value, problem := s.parser(t).Append(nil, text, s.typed)
	if problem != "" {
		t.Fatalf("%q %s", text, problem)
	}
	return string(cell.AppendText(nil, s.typ, value))
}

func TestDecimalsAreExact(t *testing.T) {
	check(t, func(t *rapid.T) {
		text := writings[pipeline.Decimal].Draw(t, "text")
		exact, _ := new(big.Rat).SetString(text)
		places, _ := exact.FloatPrec()
		if got, want := (setting{typ: pipeline.Decimal}).read(t, text), exact.FloatString(places); got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
	})
}

func TestAmountsReadAsEachLocaleWritesThem(t *testing.T) {
	decimalComma := map[string]bool{"de": true, "fr": true, "pt-BR": true}
	check(t, func(t *rapid.T) {
		locale := rapid.SampledFrom([]string{"en", "en-IN", "de-CH", "de", "fr", "pt-BR"}).Draw(t, "locale")
		places := rapid.IntRange(0, 4).Draw(t, "places")
		amount, _ := strconv.ParseFloat(fmt.Sprintf("%de-%d", rapid.Int64Range(-1e13, 1e13).Draw(t, "units"), places), 64)
		text := message.NewPrinter(language.MustParse(locale)).Sprintf(fmt.Sprintf("%%.%df", places), amount)
		got := setting{typ: pipeline.Decimal, reverse: decimalComma[locale]}.read(t, text)
		if want := strconv.FormatFloat(amount, 'f', -1, 64); got != want {
			t.Fatalf("%q reads as %s, want %s", text, got, want)
		}
	})
}

func TestTimesReadAsEachLayoutWritesThem(t *testing.T) {
	layouts := []string{
		time.RFC3339, time.RFC1123Z, "2006-01-02 15:04:05-0700", "01/02/06 03:04:05 PM Z07:00", "January 2, 2006 3:04:05pm -07:00",
		"02/01/2006 15:04:05Z07:00", "02.01.06 15:04:05 -0700", "02-Jan-06 15:04:05 -0700",
	}
	check(t, func(t *rapid.T) {
		at, layout := instants(1970, 2067).Draw(t, "at"), rapid.SampledFrom(layouts).Draw(t, "layout")
		text := at.In(time.FixedZone("", 900*rapid.IntRange(-48, 56).Draw(t, "quarters"))).Format(layout)
		got := setting{typ: pipeline.Timestamp, reverse: strings.HasPrefix(layout, "02")}.read(t, text)
		if want := at.Format(time.DateTime); got != want {
			t.Fatalf("%q reads as %s, want %s", text, got, want)
		}
	})
}

func TestTheCalendarIsGregorian(t *testing.T) {
	p := setting{typ: pipeline.Date}.parser(t)
	for _, year := range []int{1, 4, 100, 400, 1582, 1900, 1999, 2000, 2023, 2024, 2100, 9999} {
		for n := range 14 * 33 {
			text := fmt.Sprintf("%04d-%02d-%02d", year, n/33, n%33)
			_, err := time.Parse(time.DateOnly, text)
			value, problem := p.Append(nil, text, false)
			if (err == nil) != (problem == "") || err == nil && string(cell.AppendText(nil, pipeline.Date, value)) != text {
				t.Errorf("%s gives %x, %q; the time package says %v", text, value, problem, err)
			}
		}
	}
}

func TestABadByteIsFoundWhereverItStands(t *testing.T) {
	p := setting{typ: pipeline.Text}.parser(t)
	for size := range 100 {
		for at := range size {
			for _, bad := range []string{"\x00", "\x80", "é\x00"} {
				text := strings.Repeat("x", at) + bad + strings.Repeat("x", size-at-1)
				if _, problem := p.Append(nil, text, false); problem == "" {
					t.Fatalf("%q passes", text)
				}
			}
		}
	}
}

func TestTextChangesOnlyToNFC(t *testing.T) {
	check(t, func(t *rapid.T) {
		text := writings[pipeline.Text].Draw(t, "text")
		if got, want := (setting{typ: pipeline.Text}).read(t, text), norm.NFC.String(text); got != want {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}
