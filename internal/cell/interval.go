package cell

import (
	"encoding/binary"
	"math"
	"strings"

	"github.com/waybill-etl/waybill/internal/format"
)

const notInterval Problem = "is not a duration such as 4:05:06, 3 days 04:05:06 or P3DT4H (a format such as mm:ss reads others)"

// span is an interval. Months and days have no fixed length, so they stand apart.
type span struct{ months, days, micros int64 }

const (
	minuteMicros = 60 * secondMicros
	hourMicros   = 60 * minuteMicros
	// maxMicros, some 70,000 years, leaves room to add without overflow.
	maxMicros = math.MaxInt64 / 4
)

var (
	units = map[string]span{
		"year": {months: 12}, "yr": {months: 12}, "y": {months: 12}, "month": {months: 1}, "mon": {months: 1},
		"week": {days: 7}, "w": {days: 7}, "day": {days: 1}, "d": {days: 1},
		"hour": {micros: hourMicros}, "hr": {micros: hourMicros}, "h": {micros: hourMicros},
		"minute": {micros: minuteMicros}, "min": {micros: minuteMicros}, "m": {micros: minuteMicros},
		"second": {micros: secondMicros}, "sec": {micros: secondMicros}, "s": {micros: secondMicros},
		"ms": {micros: secondMicros / 1000},
	}
	isoDateUnits = map[byte]span{'Y': units["y"], 'M': units["mon"], 'W': units["w"], 'D': units["d"]}
	isoTimeUnits = map[byte]span{'H': units["h"], 'M': units["m"], 'S': units["s"]}
)

func (p *Parser) appendInterval(dst []byte, text string, typed bool) ([]byte, Problem) {
	v, ok := p.spanByFormat(text)
	if !ok && (p.tokens == nil || typed) {
		v, ok = scanSpan(text)
	}
	switch {
	case !ok && p.tokens != nil:
		return dst, p.unlikeFormat()
	case !ok || !v.inRange():
		return dst, notInterval
	}
	dst = binary.BigEndian.AppendUint64(dst, uint64(v.micros))
	dst = binary.BigEndian.AppendUint32(dst, uint32(v.days))
	return binary.BigEndian.AppendUint32(dst, uint32(v.months)), ""
}

func (p *Parser) spanByFormat(text string) (span, bool) {
	if p.format == format.Excel && isBareNumber(text) {
		micros, ok := excel.elapsed(text)
		return span{micros: micros}, ok
	}
	if p.tokens == nil {
		return span{}, false
	}
	unsigned, negative := strings.CutPrefix(text, "-")
	c, ok := scanPattern(unsigned, p.tokens, true)
	seconds := int64(c.hour)*3600 + int64(c.minute)*60 + int64(c.second)
	return span{days: int64(c.day), micros: seconds*secondMicros + int64(c.micros)}.negated(negative), ok && !c.finer
}

func (v span) negated(negative bool) span {
	if negative {
		return span{-v.months, -v.days, -v.micros}
	}
	return v
}

func (v span) inRange() bool {
	return max(v.months, -v.months, v.days, -v.days) <= math.MaxInt32 && max(v.micros, -v.micros) <= maxMicros
}

// amount is a count of some unit, to six decimal places.
type amount struct {
	negative          bool
	whole, millionths int64
}

func (s *scanner) amount() (amount, bool) {
	a := amount{negative: s.takeSign()}
	whole, width := s.number(13)
	a.whole = int64(whole)
	if !s.take('.') {
		return a, width > 0
	}
	f, ok := s.fraction()
	a.millionths = int64(f.micros)
	return a, ok && !f.finer
}

// add reports false for what has no exact value, such as half a month.
func (v *span) add(a amount, unit span) bool {
	const million = 1_000_000
	part := a.millionths * (unit.micros + unit.days*dayMicros)
	if unit == (span{}) || unit.months != 0 && a.millionths != 0 || part%million != 0 || a.whole > maxMicros/max(1, unit.micros) {
		return false
	}
	sum := span{a.whole * unit.months, a.whole * unit.days, a.whole*unit.micros + part/million}.negated(a.negative)
	*v = span{v.months + sum.months, v.days + sum.days, v.micros + sum.micros}
	return v.inRange()
}

func scanSpan(text string) (span, bool) {
	s := scanner(text)
	if negative := s.takeSign(); s.take('P') {
		v, ok := s.isoSpan()
		return v.negated(negative), ok
	}
	text, ago := strings.CutSuffix(strings.TrimPrefix(text, "@ "), " ago")
	s = scanner(text)
	v, ok := s.wordySpan()
	return v.negated(ago), ok
}

// isoSpan reads what follows the P of P1Y2M3DT4H5M6S.
func (s *scanner) isoSpan() (v span, ok bool) {
	for units := isoDateUnits; !s.done(); {
		if s.take('T') {
			units = isoTimeUnits
		}
		var a amount
		a, ok = s.amount()
		if letter := s.peek(); !ok || !s.take(letter) || !v.add(a, units[letter]) {
			return v, false
		}
	}
	return v, ok
}

// wordySpan reads amounts with units, then perhaps a clock, before which a
// bare number counts days: "1 mon 3 days 04:05:06", "1h30m", "3 - 04:05:06".
func (s *scanner) wordySpan() (v span, ok bool) {
	for count := 0; !s.done(); count++ {
		var a amount
		if a, ok = s.amount(); !ok {
			return v, false
		}
		if s.peek() == ':' {
			ok = s.spanClock(&v, a)
			return v, ok
		}
		spaced := s.spaces()
		word := strings.ToLower(s.word())
		if word == "" {
			// Whether a minus before the days also covers the clock differs by sender.
			ok = count == 0 && !a.negative && a.millionths == 0 && (s.take('-') || spaced) && v.add(a, span{days: 1})
			s.spaces()
			hours, readable := s.amount()
			ok = ok && readable && !hours.negative && s.spanClock(&v, hours)
			return v, ok
		}
		if len(word) > 2 {
			word = strings.TrimSuffix(word, "s")
		}
		// So it does in -1h30m, which could be 90 minutes back or 30.
		if !v.add(a, units[word]) || a.negative && isDigit(s.peek()) {
			return v, false
		}
		s.take(',')
		s.spaces()
	}
	return v, ok
}

// spanClock reads the :MM:SS that ends a duration. Two parts alone could be
// hours and minutes or minutes and seconds, so they need a format.
func (s *scanner) spanClock(v *span, hours amount) bool {
	if hours.millionths != 0 || !s.take(':') {
		return false
	}
	minutes, width := s.number(2)
	if width != 2 || minutes > 59 || !s.take(':') || !isDigit(s.peek()) {
		return false
	}
	seconds, ok := s.amount()
	rest := amount{hours.negative, int64(minutes)*60 + seconds.whole, seconds.millionths}
	return ok && seconds.whole < 60 && s.done() && v.add(hours, span{micros: hourMicros}) && v.add(rest, span{micros: secondMicros})
}
