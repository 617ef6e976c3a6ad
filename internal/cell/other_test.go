package cell_test

import "github.com/waybill-etl/waybill/pipeline"

var otherForms = []forms{
	{
		name: "as written", typ: pipeline.Text,
		reads: map[string][]string{
			"NA": {"NA"}, "#N/A": {"#N/A"}, "00501": {"00501"}, "=1+1": {"=1+1"}, "a\r\n\tb": {"a\r\n\tb"}, "東京 ﬁ ²": {"東京 ﬁ ²"},
			"café": {"café", "cafe\u0301"}, "a long way to the café": {"a long way to the cafe\u0301"},
		},
		refuses: map[string][]string{
			"NUL":   {"\x00", "a\x00b", "1234567\x00", "12345678\x00", "é\x00", "a long text with \x00 in the middle"},
			"UTF-8": {"caf\xe9", "\xc3", "\xc3x", "\xc0\x80", "\xed\xa0\x80", "a long way to the caf\xc3"},
		},
	},
	{
		name: "upper", typ: pipeline.Text, upper: true,
		reads: map[string][]string{"`AZ{1": {"`az{1"}, "CAFÉ": {"café", "cafe\u0301"}},
	},
	{
		name: "usual words", typ: pipeline.Boolean,
		reads: map[string][]string{
			"true": {"Yes", "y", "TRUE", "t", "1", "1.0"}, "false": {"NO", "N", "false", "F", "0", "0.0"},
		},
		refuses: map[string][]string{"is not a yes or a no": {"2", "-1", "maybe", "NA", "ye"}},
	},
	{
		name: "own words", typ: pipeline.Boolean, layout: pipeline.Layout{True: []string{"N"}, False: []string{"U", "Y"}},
		reads: map[string][]string{"true": {"n", "yes"}, "false": {"U", "y", "no"}},
	},
	{
		name: "spellings", typ: pipeline.Interval,
		reads: map[string][]string{
			"P0M0DT469S":    {"0 - 00:07:49", "0:07:49", "7m49s", "7 min, 49 secs", "PT7M49S"},
			"P0M3DT14706S":  {"3 days 04:05:06", "3 days, 4:05:06", "3 04:05:06", "P3DT4H5M6S"},
			"P0M0DT90000S":  {"25:00:00"},
			"P0M0DT5400S":   {"1.5 hours", "1h30m"},
			"P0M0DT-1800S":  {"-0:30:00", "-PT30M", "30 minutes ago"},
			"P0M0DT-0.25S":  {"-00:00:00.25", "-250ms"},
			"P14M14DT0S":    {"1 year 2 mons 2 weeks", "P1Y2M2W"},
			"P0M-1DT82800S": {"-1 days +23:00:00"},
		},
		refuses: map[string][]string{
			"is not a duration": {"5", "4:05", "1:60:00", "1.5 months", "-1h30m", "-3 04:05:06", "P", "3 fortnights", "0:00:00.0000001", "9999999999 days"},
		},
	},
	{
		typ: pipeline.Interval, format: "mm:ss",
		reads:   map[string][]string{"P0M0DT245S": {"4:05"}, "P0M0DT-7205S": {"-120:05"}},
		refuses: map[string][]string{"does not have the format mm:ss": {"1:04:05", "4:75"}},
	},
	{
		typ: pipeline.Interval, format: "excel",
		reads: map[string][]string{"P0M0DT129600S": {"1.5", "36:00:00"}},
	},
	{
		name: "commas", typ: pipeline.List,
		reads: map[string][]string{
			`{"a"}`: {"a"}, `{"a","b c"}`: {"a, b c", `["a", "b c"]`}, `{"a","","b"}`: {"a,,b"}, `{}`: {"[]"},
			`{"1.50",NULL,"x,y"}`: {`[1.50, null, "x,y"]`}, `{"18\" \\","NULL"}`: {`18" \,NULL`}, `{"[a","b]"}`: {"[a,b]"},
			`{"é","é"}`: {"é\u00a0,e\u0301"},
		},
		refuses: map[string][]string{
			"is not a list of plain values": {`[[1]]`, `[{"a":1}]`}, "NUL": {"a,\x00", `["\u0000"]`}, "UTF-8": {"a,\xff", "[\"\xff\"]"},
		},
	},
	{
		name: "bars", typ: pipeline.List, upper: true, layout: pipeline.Layout{ListSeparator: "|"},
		reads: map[string][]string{`{"A, B","C"}`: {"a, b|c"}},
	},
	{
		name: "long separator", typ: pipeline.List, layout: pipeline.Layout{ListSeparator: "::"},
		reads: map[string][]string{`{"a:b","c",""}`: {"a:b:: c::"}},
	},
	{
		name: "typed", typ: pipeline.List, typed: true,
		refuses: map[string][]string{"is not a list of plain values": {`{"a":1,"b":2}`}},
	},
}
