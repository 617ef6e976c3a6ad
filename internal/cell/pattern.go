package cell

import "github.com/waybill-etl/waybill/internal/format"

// scanPattern reads text by a format's tokens. For an interval, its first
// number may have any size.
func scanPattern(text string, tokens []format.Token, interval bool) (civil, bool) {
	var c civil
	if !interval {
		c.day = 1
	}
	s, unbounded := scanner(text), interval
	var meridiem scanner
	for _, token := range tokens {
		var ok bool
		switch token.Part {
		case format.Literal:
			ok = token.Text == " " && s.spaces() || s.takeText(token.Text)
		case format.MonthName:
			ok = s.monthName(&c)
		case format.Weekday:
			ok = s.weekday()
		case format.Zone:
			ok = s.zone(&c)
		case format.Fraction:
			c.fraction, ok = s.fraction()
		case format.Meridiem:
			// It may stand before the hour, so it is applied last.
			meridiem = s
			ok = s.meridiem(&civil{})
		default:
			ok = s.field(&c, token, unbounded)
			if interval && !unbounded {
				ok = ok && (token.Part != format.Minute || c.minute < 60) && (token.Part != format.Second || c.second < 60)
			}
			unbounded = false
		}
		if !ok {
			return c, false
		}
	}
	ok := s.done() && (meridiem.done() || meridiem.meridiem(&c))
	return c, ok
}

func (s *scanner) field(c *civil, token format.Token, unbounded bool) bool {
	least, most := 1, 2
	if token.Fixed {
		least, most = len(token.Text), max(2, len(token.Text))
	} else if unbounded {
		most = 9
	}
	value, width := s.number(most)
	switch token.Part {
	case format.Year:
		c.year = value
	case format.ShortYear:
		c.year = fullYear(value)
	case format.Month:
		c.month = value
	case format.Day:
		c.day = value
	case format.Minute:
		c.minute = value
	case format.Second:
		c.second = value
	default:
		c.hour = value
	}
	// 2024111 could be January 11 or November 1.
	return width >= least && (!token.Fixed || width == most)
}
