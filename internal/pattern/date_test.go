package pattern

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

// parseTime reads "2026-11-01" or "2026-11-01 09:30:00". An empty text is the zero time.
func parseTime(text string) time.Time {
	if text == "" {
		return time.Time{}
	}
	instant, err := time.Parse(time.DateTime[:min(len(text), len(time.DateTime))], text)
	if err != nil {
		panic(err)
	}
	return instant
}

func newDate(text, instant string) Date { return newOrderedDate(text, instant, instant) }

func newOrderedDate(text, dayFirst, monthFirst string) Date {
	return Date{Text: text, DayFirst: parseTime(dayFirst), MonthFirst: parseTime(monthFirst)}
}

// TestDateForms checks that FindDate and {as_of} know the same forms.
func TestDateForms(t *testing.T) {
	var dates []Date
	for instant, texts := range map[string][]string{
		"2026-11-01": {
			"2026-11-01", "2026_11_01", "2026.11.01", "2026 11 01", "20261101", "2026-11-1", "01Nov2026", "1NOV2026", "01-nov-2026",
			"1 November 2026", "1. November 2026", "1st Nov 2026", "Nov 1, 2026", "November 1st, 2026", "Nov_01_2026", "Nov012026", "2026-Nov-01",
		},
		"2026-11-01 09:30:00": {
			"2026-11-01T0930", "2026-11-01t0930", "2026-11-01_093000", "20261101093000", "202611010930", "20261101-093000", "2026-11-01T09-30-00",
			"2026-11-01 09.30.00", "2026-11-01T09:30:00Z", "20261101T093000Z", "2026-11-01_09-30", "2026_11_01_09_30_00", "2026-11-01-09-30-00",
			"2026-11-01 9.30.00 AM", "2026-11-01_09h30", "20261101T103000+0100", "2026-11-01T15:00+05:30", "2026-11-01T04-30-00-0500",
			"20261101T1130+02", "01Nov2026_093000", "Nov 1, 2026 9:30 am",
		},
		"2026-11-01 21:30:00":        {"2026-11-01 9.30 PM"},
		"2026-11-01 00:30:00":        {"2026-11-01 12.30.00 AM"},
		"2026-10-31 23:30:00":        {"2026-11-01T00:30:00+01:00"},
		"2026-11-01 09:30:00.123":    {"20261101093000123", "2026-11-01T09:30:00.123Z"},
		"2026-11-01 09:30:00.123456": {"2026-11-01T09:30:00.123456789Z"},
		"2026-09-05":                 {"5 Sept 2026"},
		"2026-05-05":                 {"05.05.2026"},
		"2028-02-29":                 {"20280229"},
		"1990-01-01":                 {"1990-01-01"},
		"2199-12-31":                 {"21991231"},
	} {
		for _, text := range texts {
			dates = append(dates, newDate(text, instant))
		}
	}
	dates = append(dates,
		newOrderedDate("01.11.2026", "2026-11-01", "2026-01-11"),
		newOrderedDate("1.11.2026", "2026-11-01", "2026-01-11"),
		newOrderedDate("1-11-2026", "2026-11-01", "2026-01-11"),
		newOrderedDate("11_01_2026", "2026-01-11", "2026-11-01"),
		newOrderedDate("01112026", "2026-11-01", "2026-01-11"),
		newOrderedDate("31.10.2026", "2026-10-31", ""),
		newOrderedDate("20122026", "2026-12-20", ""),
		newOrderedDate("10312026", "", "2026-10-31"),
		newOrderedDate("10-31-2026 09.30.00", "", "2026-10-31 09:30:00"),
		newOrderedDate("01_11_2026_09_30_00", "2026-11-01 09:30:00", "2026-01-11 09:30:00"),
	)
	p := mustCompile(t, "stock_{as_of}.csv")
	for _, expected := range dates {
		name := "stock_" + expected.Text + ".csv"
		if diff := cmp.Diff(expected, FindDate(name)); diff != "" {
			t.Errorf("FindDate(%q) (-expected +actual):\n%s", name, diff)
		}
		match, _ := p.MatchFile(name, "")
		if diff := cmp.Diff(expected, match.Date); diff != "" {
			t.Errorf("MatchFile(%q) (-expected +actual):\n%s", name, diff)
		}
	}
}

func TestFindDateInContext(t *testing.T) {
	iso := newDate("2026-11-01", "2026-11-01")
	for path, expected := range map[string]Date{
		"2026-11-01":                           iso,
		"stock2026-11-01.csv.gz":               iso,
		"stock_2026-11-01_2.csv":               iso,
		"stock_2026-11-01_0001.csv":            iso,
		"stock_2026-11-01_0930.csv":            iso,
		"stock_2026-11-01_10_12.csv":           iso,
		"stock_2026-11-01_256000.csv":          iso,
		"stock_2026-11-01 (1).csv":             iso,
		"stock_2026-11-01-corrected.csv":       iso,
		"order_4500012345_2026-11-01_v1.2.csv": iso,
		"m\xfcller_2026-11-01\xff.csv":         iso,
		"date=2026-11-01/part-00001.parquet":   iso,
		"2026-10-31/stock_2026-11-01.csv":      iso,
		"2026-11-01/20261101/x.csv":            iso,
		"01.11.2026_2026-11-01.csv":            iso,
		"stock20261101.csv":                    newDate("20261101", "2026-11-01"),
		"shop_1_2_2026_11_01.csv":              newDate("2026_11_01", "2026-11-01"),
		"shop_12_2026_11_01_2030.csv":          newDate("2026_11_01", "2026-11-01"),
		"acme/2026/11/01/x.csv":                newDate("2026/11/01", "2026-11-01"),
		"year=2026/month=11/day=1/x.csv":       newDate("year=2026/month=11/day=1", "2026-11-01"),
		"x_20261101T093000-0001.csv":           newDate("20261101T093000", "2026-11-01 09:30:00"),
		"x_20261101T093000-02.csv":             newDate("20261101T093000", "2026-11-01 09:30:00"),
		"x_20261101T0930Zurich.csv":            newDate("20261101T0930", "2026-11-01 09:30:00"),
		"2026-11-01_20261101T0930.csv":         newDate("20261101T0930", "2026-11-01 09:30:00"),
		"2026-11-01 01.11.2026 09.30.csv":      newOrderedDate("01.11.2026 09.30", "2026-11-01 09:30:00", ""),
	} {
		if diff := cmp.Diff(expected, FindDate(path)); diff != "" {
			t.Errorf("FindDate(%q) (-expected +actual):\n%s", path, diff)
		}
	}
}

func TestFindDateFindsNone(t *testing.T) {
	for _, path := range []string{
		"", "stock.csv", "stock (1).csv", "day31.csv", "part_0001.csv", "order_12345678.csv", "order_4500012345.csv", "120261101.csv",
		"202611012.csv", "INV-2026-11-0001.csv", "SO-20260042.csv", "order #20261101.csv", "4006381333931.csv",
		"app_v1.2.2026.csv", "app_v10.12.2026.csv", "version 10.12.2026.csv", "tool-2026.1.2.csv", "4.1.2.2026.csv", "1.2.2026.4.csv", "1.2.3.csv",
		"20261101-7f3a-4b2c-9d1e-0a1b2c3d4e5f.csv", "9f86d081a20261101c884c7d659a2feaa0c55ad0.csv",
		"26-11-01.csv", "01.11.26.csv", "261101.csv", "2026-11.csv", "202611.csv", "Nov 2026.csv", "Q1 Nov 2026.csv", "1 Novelty 2026.csv", "Omar 1, 2026.csv",
		"1989-12-31.csv", "2200-01-01.csv", "2026-02-29.csv", "2026-13-01.csv", "31.31.2026.csv", "2026-11_01.csv", "00000000.csv",
		"2026/11/x.csv", "2026/11/01.csv", "shop2026/11/01/x.csv", "2026/11/01x/x.csv",
		"2026-11-01_2026-11-30.csv", "20261101-20261130.csv", "01.11.2026_02.11.2026.csv", "20261101T0900_20261101T1000.csv",
		"2026-11-01/2026-11-02/x.csv", "2026-11-01/2026-11-01_2026-11-02.csv",
	} {
		if date := FindDate(path); date != (Date{}) {
			t.Errorf("FindDate(%q) = %+v, expected no date", path, date)
		}
	}
}

func FuzzFindDate(f *testing.F) {
	for _, path := range []string{"a/2026/11/01/x.csv", "1st Nov 2026 9.30 PM", "20261101T093000.123+01:00", "1_2_2026_11_01\xff"} {
		f.Add(path)
	}
	f.Fuzz(func(t *testing.T, path string) {
		date := FindDate(path)
		if hasTime := !date.DayFirst.IsZero() || !date.MonthFirst.IsZero(); hasTime != (date.Text != "") || !strings.Contains(path, date.Text) {
			t.Errorf("FindDate(%q) = %+v", path, date)
		}
	})
}

func BenchmarkFindDate(b *testing.B) {
	for _, path := range []string{"acme/stock_2026-11-01.csv", "acme/2026/11/01/part-00001.csv", "acme/prices/stock (1).csv"} {
		b.Run(path, func(b *testing.B) {
			for b.Loop() {
				FindDate(path)
			}
		})
	}
}
