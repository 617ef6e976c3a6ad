package pattern

import (
	"strings"
	"time"

	"github.com/waybill-etl/waybill/internal/format"
)

const minYear, maxYear = 1990, 2199

var (
	monthNames   = strings.Fields("january february march april may june july august september october november december")
	weekdayNames = strings.Fields("monday tuesday wednesday thursday friday saturday sunday")
)

// dateScanner reads the fields of a date and time from text, starting at offset.
type dateScanner struct {
	text                 string
	offset               int
	year, month, day     int
	hour, minute, second int
	nanosecond           int
	zoneOffset           time.Duration
	hasMeridiem, isPM    bool
}

// scanFormat leaves the scanner in an undefined state if it returns false.
func (s *dateScanner) scanFormat(tokens []format.Token) bool {
	for i := range tokens {
		var ok bool
		switch t := &tokens[i]; t.Part {
		case format.Literal:
			ok = s.scanLiteral(t.Text)
		case format.MonthName:
			s.month = s.scanName(monthNames)
			ok = s.month > 0
		case format.Weekday:
			ok = s.scanName(weekdayNames) > 0
		case format.Meridiem:
			s.hasMeridiem, s.isPM = true, s.scanLiteral("pm")
			ok = (s.isPM || s.scanLiteral("am")) && !isLetterAt(s.text, s.offset)
		case format.Zone:
			ok = s.scanZone(true)
		case format.Fraction:
			if ok = isDigitAt(s.text, s.offset); t.Fixed {
				ok = countDigits(s.text[s.offset:]) >= len(t.Text)
				s.scanFraction(len(t.Text))
			} else {
				s.scanFraction(0)
			}
		default:
			ok = s.scanField(t)
		}
		if !ok {
			return false
		}
	}
	return true
}

func (s *dateScanner) scanField(t *format.Token) bool {
	minDigits, maxDigits := 1, 2
	if t.Fixed {
		minDigits = max(2, len(t.Text))
		maxDigits = minDigits
	}
	value, ok := s.scanNumber(minDigits, maxDigits)
	switch t.Part {
	case format.Year:
		s.year = value
		return ok && value >= minYear && value <= maxYear
	case format.ShortYear:
		s.year = minYear + (value+100-minYear%100)%100
	case format.Month:
		s.month = value
	case format.Day:
		s.day = value
		s.skipOrdinalSuffix()
	case format.Minute:
		s.minute = value
	case format.Second:
		s.second = value
	default:
		s.hour = value
	}
	return ok
}

// skipOrdinalSuffix skips the "st" of "1st Nov 2026", where the year is still to come.
func (s *dateScanner) skipOrdinalSuffix() {
	if s.year == 0 && isLetterAt(s.text, s.offset) && !isLetterAt(s.text, s.offset+2) {
		_ = s.scanLiteral("st") || s.scanLiteral("nd") || s.scanLiteral("rd") || s.scanLiteral("th")
	}
}

func (s *dateScanner) scanNumber(minDigits, maxDigits int) (value int, ok bool) {
	start := s.offset
	for ; s.offset-start < maxDigits && isDigitAt(s.text, s.offset); s.offset++ {
		value = 10*value + int(s.text[s.offset]-'0')
	}
	return value, s.offset-start >= minDigits
}

// scanFraction reads up to maxDigits digits, or all if it is 0. It keeps microseconds, as PostgreSQL does.
func (s *dateScanner) scanFraction(maxDigits int) {
	start := s.offset
	for scale := int(time.Second / 10); isDigitAt(s.text, s.offset) && (maxDigits == 0 || s.offset-start < maxDigits); scale /= 10 {
		if scale >= int(time.Microsecond) {
			s.nanosecond += scale * int(s.text[s.offset]-'0')
		}
		s.offset++
	}
}

// scanLiteral ignores the case of ASCII letters.
func (s *dateScanner) scanLiteral(literal string) bool {
	if len(s.text)-s.offset < len(literal) {
		return false
	}
	for i := range len(literal) {
		if actual := s.text[s.offset+i]; actual != literal[i] && (!isLetterAt(literal, i) || actual|0x20 != literal[i]|0x20) {
			return false
		}
	}
	s.offset += len(literal)
	return true
}

// scanName reads a whole word that is one of names or its first three letters,
// or "sept". It returns the name's index plus one, or 0.
func (s *dateScanner) scanName(names []string) int {
	end := s.offset
	for isLetterAt(s.text, end) {
		end++
	}
	word := s.text[s.offset:end]
	if len(word) < 3 {
		return 0
	}
	for i, name := range names {
		isAbbreviation := len(word) == 3 || len(word) == 4 && name == "september"
		if (isAbbreviation || len(word) == len(name)) && s.scanLiteral(name[:len(word)]) {
			return i + 1
		}
	}
	return 0
}

// scanZone reads Z or a UTC offset, and consumes nothing if there is none. Unless
// isRequired, a minus needs minutes that a zone has, since -01 and -0001 are counters.
func (s *dateScanner) scanZone(isRequired bool) bool {
	if !isLetterAt(s.text, s.offset+1) && s.scanLiteral("z") {
		return true
	}
	zone := *s
	isNegative := zone.scanLiteral("-")
	if !isNegative && !zone.scanLiteral("+") {
		return false
	}
	hours, ok := zone.scanNumber(2, 2)
	withMinutes := zone
	_ = withMinutes.scanLiteral(":") || withMinutes.scanLiteral("-") || withMinutes.scanLiteral("_")
	minutes, hasMinutes := withMinutes.scanNumber(2, 2)
	if hasMinutes = hasMinutes && (minutes == 0 || minutes == 30 || minutes == 45); hasMinutes {
		zone = withMinutes
	} else {
		minutes = 0
	}
	if !ok || hours > 14 || isDigitAt(s.text, zone.offset) || isNegative && !hasMinutes && !isRequired {
		return false
	}
	if zone.zoneOffset = time.Duration(60*hours+minutes) * time.Minute; isNegative {
		zone.zoneOffset = -zone.zoneOffset
	}
	*s = zone
	return true
}

func (s *dateScanner) isTimeValid() bool {
	return s.hour < 24 && s.minute < 60 && s.second < 60 && (!s.hasMeridiem || s.hour >= 1 && s.hour <= 12)
}

// buildDate returns what was read since start, or the zero Date if that is not in the calendar.
func (s *dateScanner) buildDate(start int, isOrderDependent bool) Date {
	date := Date{Text: s.text[start:s.offset], DayFirst: s.buildTime(s.month, s.day)}
	if date.MonthFirst = date.DayFirst; isOrderDependent {
		date.MonthFirst = s.buildTime(s.day, s.month)
	}
	if date.DayFirst.IsZero() && date.MonthFirst.IsZero() {
		return Date{}
	}
	return date
}

func (s *dateScanner) buildTime(month, day int) time.Time {
	hour := s.hour
	if s.hasMeridiem {
		if hour %= 12; s.isPM {
			hour += 12
		}
	}
	instant := time.Date(s.year, time.Month(month), day, hour, s.minute, s.second, s.nanosecond, time.UTC)
	if month < 1 || month > 12 || instant.Day() != day {
		return time.Time{}
	}
	return instant.Add(-s.zoneOffset)
}

func isDigitAt(text string, index int) bool {
	return index >= 0 && index < len(text) && text[index]-'0' < 10
}

func isLetterAt(text string, index int) bool {
	return index >= 0 && index < len(text) && (text[index]|0x20)-'a' < 26
}

// countDigits counts the digits at the start of text.
func countDigits(text string) int {
	count := 0
	for isDigitAt(text, count) {
		count++
	}
	return count
}
