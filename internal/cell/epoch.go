package cell

import (
	"math"
	"strconv"
	"strings"

	"github.com/waybill-etl/waybill/internal/format"
)

// epoch reads a time that is written as a count of units since a day.
type epoch struct {
	day  int64
	unit int64
}

var (
	excel     = epoch{day: -36526, unit: dayMicros}
	excel1904 = epoch{day: -35064, unit: dayMicros}
	epochs    = map[string]epoch{
		format.Excel: excel, format.Excel1904: excel1904,
		format.Unix: {unixEpochDay, secondMicros}, format.UnixMillis: {unixEpochDay, secondMicros / 1000},
	}
)

// read takes a bare number and returns microseconds since 2000.
func (e epoch) read(text string) (int64, Problem) {
	elapsed, ok := e.elapsed(text)
	switch days := elapsed / dayMicros; {
	// Excel counts a 29 February 1900, which never was, as day 60.
	case !ok, e == excel && (days < 1 || days == 60), e == excel1904 && elapsed < 0:
		return 0, noSuchDay
	case e == excel && days < 60:
		elapsed += dayMicros
	}
	return e.day*dayMicros + elapsed, ""
}

// elapsed converts a bare number of units to microseconds.
func (e epoch) elapsed(text string) (int64, bool) {
	s := scanner(text)
	negative := s.takeSign()
	whole, _ := s.number(18)
	if isDigit(s.peek()) || int64(whole) > math.MaxInt64/2/e.unit {
		return 0, false
	}
	micros := int64(whole) * e.unit
	if !s.done() {
		places := string(s[1:])
		// A fraction of a day only approximates its time. Eight places can tell
		// milliseconds apart, which is as fine as a spreadsheet goes.
		step := int64(1)
		if e.unit == dayMicros {
			if step = secondMicros; len(places) > 8 {
				step /= 1000
			}
		}
		places = strings.TrimRight(places[:min(len(places), 18)], "0")
		count, _ := strconv.ParseFloat("0"+places, 64)
		micros += step * int64(math.Round(count/math.Pow10(len(places))*float64(e.unit/step)))
	}
	if negative {
		micros = -micros
	}
	return micros, true
}
