package cell

import (
	"strings"
	"time"
)

// scanPlainISO reads the commonest spellings, 2011-01-03 and 2011-01-03 09:37:05,
// by position. The caller has seen the two hyphens.
func (c *civil) scanPlainISO(text string) bool {
	ok := true
	pair := func(at int) int {
		ok = ok && isDigit(text[at]) && isDigit(text[at+1])
		return int(text[at]-'0')*10 + int(text[at+1]-'0')
	}
	switch {
	case len(text) == len(time.DateTime) && (text[10] == ' ' || text[10] == 'T') && text[13] == ':' && text[16] == ':':
		c.hour, c.minute, c.second = pair(11), pair(14), pair(17)
	case len(text) != len(time.DateOnly):
		return false
	}
	c.year, c.month, c.day = pair(0)*100+pair(2), pair(5), pair(8)
	return ok
}

// scan reads the spellings of a date and time that need no format.
func (c *civil) scan(text string) bool {
	*c = civil{}
	s := scanner(text)
	if !isDigit(s.peek()) && s.weekday() {
		s.gap()
	}
	if !s.date(c) {
		return false
	}
	if s.done() {
		return true
	}
	if comma := s.take(','); !s.spaces() && !comma && !s.take('T') && !s.take('t') && !s.take(':') {
		return false
	}
	if !isDigit(s.peek()) && s.takeText("at") {
		s.spaces()
	}
	ok := s.clock(c)
	if ok && !s.done() {
		s.spaces()
		ok = s.zone(c)
	}
	return ok && s.done()
}

func (s *scanner) date(c *civil) bool {
	first, width := s.number(4)
	switch width {
	case 0: // January 3rd, 2011
		if !s.monthName(c) {
			return false
		}
		s.gap()
		c.day, width = s.number(2)
		s.ordinal()
		return width > 0 && s.gap() && s.year(c)
	case 4: // 2011-01-03, 2011-Jan-03
		c.year = first
		separator := s.separator()
		if c.month, width = s.number(2); separator == 0 || width == 0 && !s.monthName(c) || !s.take(separator) {
			return false
		}
		c.day, width = s.number(2)
		return width > 0
	case 3:
		return false
	}
	numeric := *s // 1/3/2011, 03.01.11, 3. 1. 2011
	separator := numeric.separator()
	numeric.spaces()
	if second, width := numeric.number(2); separator != 0 && width > 0 && numeric.take(separator) {
		numeric.spaces()
		c.month, c.day, c.unordered, *s = first, second, true, numeric
		return s.year(c)
	}
	c.day = first // 3 January 2011, 03-Jan-11, 03JAN2011
	s.ordinal()
	s.gap()
	if !s.monthName(c) {
		return false
	}
	s.gap()
	return s.year(c)
}

// separator consumes what stands between the numbers of a date, or returns 0.
func (s *scanner) separator() byte {
	if b := s.peek(); (b == '-' || b == '/' || b == '.') && s.take(b) {
		return b
	}
	return 0
}

// gap consumes what stands beside a name in a date.
func (s *scanner) gap() bool {
	before := len(*s)
	s.separator()
	s.take(',')
	s.spaces()
	return len(*s) < before
}

func (s *scanner) ordinal() {
	_ = s.takeText("st") || s.takeText("nd") || s.takeText("rd") || s.takeText("th")
}

func (s *scanner) year(c *civil) bool {
	year, width := s.number(4)
	if c.year = year; width == 2 {
		c.year = fullYear(year)
	}
	// In "Jan 3 10:15", 10 is no year.
	return width == 4 || width == 2 && s.peek() != ':'
}

// abbreviates reports whether word is name, or three or more of its first letters.
func abbreviates(word, name string) bool {
	return len(word) >= 3 && len(word) <= len(name) && strings.EqualFold(word, name[:len(word)])
}

func (s *scanner) monthName(c *civil) bool {
	word := s.word()
	for month := time.January; month <= time.December; month++ {
		if abbreviates(word, month.String()) {
			c.month = int(month)
			return true
		}
	}
	return false
}

func (s *scanner) weekday() bool {
	rest := *s
	word := rest.word()
	for day := time.Sunday; day <= time.Saturday; day++ {
		if abbreviates(word, day.String()) {
			*s = rest
			return true
		}
	}
	return false
}

// clock reads 9:37, 09:37:05.25, 9:37 PM or 9 pm.
func (s *scanner) clock(c *civil) bool {
	var width int
	if c.hour, width = s.number(2); width == 0 {
		return false
	}
	hasMinute := s.take(':')
	if hasMinute {
		if c.minute, width = s.number(2); width != 2 {
			return false
		}
	}
	if hasMinute && s.take(':') {
		c.second, width = s.number(2)
		ok := width == 2
		if ok && (s.take('.') || s.take(',')) {
			c.fraction, ok = s.fraction()
		}
		if !ok {
			return false
		}
	}
	s.spaces()
	return !s.done() && s.meridiem(c) || hasMinute
}

// meridiem reads AM or PM, and puts the hour on the 24-hour clock.
func (s *scanner) meridiem(c *civil) bool {
	switch {
	case c.hour > 12:
		return false
	case s.takeText("am") || s.takeText("a.m."):
		c.hour %= 12
	case s.takeText("pm") || s.takeText("p.m."):
		c.hour = c.hour%12 + 12
	default:
		return false
	}
	return true
}

// zone reads Z, UTC, GMT or an offset. Names such as CST mean several zones.
func (s *scanner) zone(c *civil) bool {
	c.zoned = true
	named := s.takeText("Z") || s.takeText("UTC") || s.takeText("GMT")
	if s.peek() != '+' && s.peek() != '-' {
		return named
	}
	negative := s.takeSign()
	hours, width := s.number(2)
	ok := width > 0 && hours <= 15
	c.offset = hours * 3600
	for _, unit := range [...]int{60, 1} {
		if s.take(':') || isDigit(s.peek()) {
			count, width := s.number(2)
			c.offset += count * unit
			ok = ok && width == 2 && count < 60
		}
	}
	if negative {
		c.offset = -c.offset
	}
	// Some programs follow the offset with a name: "+0000 UTC".
	if rest := *s; rest.spaces() && len(rest.word()) >= 3 && rest.done() {
		*s = rest
	}
	return ok
}
