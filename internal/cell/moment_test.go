package cell_test

import "github.com/waybill-etl/waybill/pipeline"

var momentForms = []forms{
	{
		name: "month first", typ: pipeline.Date,
		reads: map[string][]string{
			"2011-01-03": {
				"2011-01-03", "2011/1/3", "2011.01.03", "2011-Jan-03", "1/3/2011", "01-03-11", "1. 3. 2011", "3 January 2011", "03-Jan-11",
				"03JAN2011", "3rd Jan 2011", "Jan 3, 2011", "Jan. 3 2011", "Monday, January 3rd, 2011",
				"2011-01-03 00:00:00", "2011-01-03T00:00:00+09:00", "1/3/2011 12:00 AM",
			},
			"2011-01-13": {"1/13/2011", "13/1/2011"},
			"2024-02-29": {"2024-02-29"}, "2000-02-29": {"2000-02-29"},
			"1969-09-01": {"1 Sept 69"}, "2068-01-01": {"1/1/68"},
			"0001-01-01": {"0001-01-01"}, "9999-12-31": {"9999-12-31"},
		},
		refuses: map[string][]string{
			"is not a day of the calendar": {
				"31 February 2024", "31/02/2024", "2023-02-29", "1900-02-29", "2024-04-31", "2024-13-01", "2024-00-10", "0000-00-00", "0000-12-31", "13/13/2024",
			},
			"has a time of day": {"2011-01-03 08:26", "2011-01-03T00:00:00.000001"},
			"is a number":       {"40546", "20110103", "40546.5"},
			"is not a date":     {"#N/A", "today", "2011-01", "1/3", "1/3/201", "1/3-2011", "Jan 3 10:15", "3 Ja 2011", "2011-01-03x", "2011-01-032"},
		},
	},
	{
		name: "day first", typ: pipeline.Date, reverse: true,
		reads: map[string][]string{"2011-03-01": {"1/3/2011", "01.03.11", "2011-03-01", "2011/03/01", "Mar 1 2011"}},
	},
	{
		name: "spellings", typ: pipeline.Timestamp,
		reads: map[string][]string{
			"2019-05-24 21:37:00": {
				"2019-05-24T21:37", "2019-05-24 21:37:00", "2019-05-24t21:37:00z", "2019-05-24 21:37:00.000000000", "05/24/19 09:37 PM",
				"24.05.2019 21:37", "5/24/2019, 9:37:00\u202fpm", "May 24, 2019 at 9:37 p.m.", "24MAY2019:21:37:00",
				"2019-05-24T23:37:00+02:00", "2019-05-25 03:07:00+0530", "2019-05-24 16:37:00-05", "Fri, 24 May 2019 21:37:00 GMT",
				"2019-05-24 21:37:00 +0000 UTC",
			},
			"2019-05-24 00:00:00":        {"2019-05-24", "5/24/2019 12 AM"},
			"2019-05-24 12:05:00":        {"5/24/2019 12:05 PM"},
			"2019-05-24 01:02:03.25":     {"2019-05-24 01:02:03.25", "2019-05-24T01:02:03,250"},
			"1969-12-31 23:59:59.999999": {"1969-12-31 23:59:59.999999"},
		},
		refuses: map[string][]string{
			"is not a time of day":         {"2019-05-24 24:00:00", "2019-05-24 10:60", "2019-05-24 10:00:60"},
			"is not a day of the calendar": {"2019-02-31 10:00:00", "9999-12-31 23:00:00-05"},
			"is finer than a microsecond":  {"2019-05-24 10:00:00.1234567"},
			"is not a date and time": {
				"10:15", "2019-05-24 10", "2019-05-24 13:00 PM", "2019-05-24 10:00 CST", "2019-05-24 10:5", "2019-05-24 10:00+25", "2019-05-24 1x:00:00",
			},
		},
	},
	{
		name: "zones", typ: pipeline.TimestampTZ,
		reads: map[string][]string{"2024-03-31 01:30:00Z": {"2024-03-31T03:30:00+02:00", "2024-03-31 01:30"}},
	},
	{
		typ: pipeline.Timestamp, format: "microseconds",
		reads: map[string][]string{
			"2019-05-24 10:00:00.123457": {"2019-05-24 10:00:00.1234567"}, "2020-01-01 00:00:00": {"2019-12-31 23:59:59.9999999"},
		},
	},
	{
		typ: pipeline.Timestamp, format: "excel",
		reads: map[string][]string{
			"1900-01-01 00:00:00": {"1"}, "1900-02-28 00:00:00": {"59"}, "1900-03-01 00:00:00": {"61"},
			"2010-12-01 08:26:00": {"40513.351388888892", "40513.35139", "40513,351389", "2010-12-01 08:26"},
		},
		refuses: map[string][]string{"is not a day of the calendar": {"0", "60", "-1", "20110103", "99999999999999999999"}},
	},
	{
		typ: pipeline.Date, format: "excel1904",
		reads:   map[string][]string{"1904-01-01": {"0"}, "2010-12-01": {"39051"}},
		refuses: map[string][]string{"has a time of day": {"39051.5"}},
	},
	{
		typ: pipeline.TimestampTZ, format: "unix",
		reads:   map[string][]string{"2001-09-09 01:46:40.5Z": {"1000000000.5"}, "1969-12-31 23:59:59Z": {"-1"}},
		refuses: map[string][]string{"is not a day of the calendar": {"1000000000000"}},
	},
	{
		typ: pipeline.TimestampTZ, format: "unix_ms",
		reads: map[string][]string{"2001-09-09 01:46:40.123Z": {"1000000000123"}},
	},
	{
		typ: pipeline.Date, format: "YYYYMMDD",
		reads:   map[string][]string{"2024-01-11": {"20240111", "2024-01-11"}},
		refuses: map[string][]string{"does not have the format YYYYMMDD": {"2024111", "202401111", "1/11/2024"}, "calendar": {"20240231"}},
	},
	{
		typ: pipeline.Date, format: "YY-MM-DD", reverse: true,
		reads: map[string][]string{"2024-01-02": {"24-01-02", "24-1-2"}},
	},
	{
		typ: pipeline.Date, format: "MMM YYYY",
		reads: map[string][]string{"2024-03-01": {"Mar 2024", "march  2024"}},
	},
	{
		name: "typed", typ: pipeline.Date, format: "YYYY-DD-MM", typed: true,
		reads: map[string][]string{"2024-01-02": {"2024-01-02"}},
	},
	{
		typ: pipeline.TimestampTZ, format: "ddd D.M.YYYY A h[h]mm Z",
		reads: map[string][]string{"2024-02-01 14:05:00Z": {"Thu 1.2.2024 PM 3h05 +01:00"}},
	},
}
