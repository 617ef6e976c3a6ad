// Package format compiles a column's format, such as "DD.MM.YYYY HH:mm" or
// "excel". It imports nothing of this module, so a definition can be checked
// when it loads.
package format

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// The formats that are a name and not a pattern.
const (
	// Excel and Excel1904 read a spreadsheet's serial numbers.
	Excel     = "excel"
	Excel1904 = "excel1904"
	// Unix and UnixMillis read seconds and milliseconds since 1970.
	Unix       = "unix"
	UnixMillis = "unix_ms"
	// Microseconds allows finer times to be rounded to what PostgreSQL holds.
	Microseconds = "microseconds"
	// AnyCurrency allows different currency signs in one column.
	AnyCurrency = "any_currency"
	// Percent reads 8% as 0.08.
	Percent = "percent"
)

var named = map[string][]string{
	"date":        {Excel, Excel1904, Unix, UnixMillis},
	"timestamp":   {Excel, Excel1904, Unix, UnixMillis, Microseconds},
	"timestamptz": {Excel, Excel1904, Unix, UnixMillis, Microseconds},
	"interval":    {Excel},
	"integer":     {AnyCurrency},
	"decimal":     {AnyCurrency, Percent},
	"float":       {AnyCurrency, Percent},
}

// Probe says whether format is usable on a column of that type.
func Probe(format, typ string) error {
	_, err := Compile(format, typ)
	return err
}

// Compile returns the tokens of a pattern, and none for a named or empty format.
func Compile(format, typ string) ([]Token, error) {
	if format == "" || slices.Contains(named[typ], format) {
		return nil, nil
	}
	check := checkMoment
	switch typ {
	case "date", "timestamp", "timestamptz":
	case "interval":
		check = checkInterval
	case "integer", "decimal", "float":
		return nil, fmt.Errorf("a column of type %s takes only the format %s", typ, strings.Join(named[typ], " or "))
	default:
		return nil, fmt.Errorf("a column of type %s takes no format", typ)
	}
	tokens, err := Tokenize(format)
	if err != nil {
		return nil, fmt.Errorf("format %q %w, or use one of %s", format, err, strings.Join(named[typ], ", "))
	}
	var count counts
	for _, token := range tokens {
		if count[token.Part]++; token.Part != Literal && count[token.Part] > 1 {
			return nil, fmt.Errorf("format %q has %s twice; MM is the month and mm the minute", format, token.Text)
		}
	}
	if err := check(count); err != nil {
		return nil, fmt.Errorf("format %q %w", format, err)
	}
	return tokens, nil
}

type counts [parts]int

func checkMoment(n counts) error {
	switch {
	case n[Year]+n[ShortYear] != 1:
		return errors.New("needs one year, as YYYY or YY")
	case n[Month]+n[MonthName] != 1:
		return errors.New("needs one month, as MM or MMM (mm is the minute)")
	case n[Hour12] != n[Meridiem] || n[Hour]+n[Hour12] > 1:
		return errors.New("needs HH for a 24-hour clock, or hh with A for AM and PM")
	case n[Minute] > n[Hour]+n[Hour12] || n[Second] > n[Minute] || n[Fraction] > n[Second]:
		return errors.New("leaves out a part of the time; write it as HH:mm:ss.SSS")
	}
	return nil
}

func checkInterval(n counts) error {
	others := n[Year] + n[ShortYear] + n[Month] + n[MonthName] + n[Weekday] + n[Hour12] + n[Meridiem] + n[Zone]
	if others > 0 || n[Day]+n[Hour]+n[Minute]+n[Second] == 0 || n[Fraction] > n[Second] {
		return errors.New("must spell an interval with D, HH, mm, ss and SSS")
	}
	return nil
}
