package cell

import (
	"encoding/binary"
	"strings"
	"time"
	"unicode"

	"github.com/waybill-etl/waybill/internal/format"
	"github.com/waybill-etl/waybill/pipeline"
)

const (
	notDate      Problem = "is not a date"
	notTime      Problem = "is not a date and time"
	noSuchDay    Problem = "is not a day of the calendar"
	noSuchTime   Problem = "is not a time of day"
	hasTime      Problem = "has a time of day, but the column is a date (use the type timestamp)"
	tooFine      Problem = "is finer than a microsecond (to round it, give the column `format: microseconds`)"
	foreignMonth Problem = "has a month name that is not English (set the layout's language)"
	bareNumber   Problem = "is a number, not a date (give the column a format, such as `format: excel`, `format: excel1904` or `format: YYYYMMDD`)"
)

// pivotYear is the first year that two digits can mean: 69 is 1969 and 68 is 2068.
const pivotYear = 1969

const (
	secondMicros = int64(time.Second / time.Microsecond)
	dayMicros    = 86400 * secondMicros
	// PostgreSQL counts from 2000-01-01. These are days from then.
	unixEpochDay = -10957
	firstDay     = -730119 // 0001-01-01
	lastDay      = 2921939 // 9999-12-31
)

// civil is a date and time as written, not yet known to exist.
type civil struct {
	year, month, day     int
	hour, minute, second int
	fraction
	// offset is the zone, in seconds east of UTC.
	offset int
	zoned  bool
	// unordered says that month and day could be the other way round.
	unordered bool
}

func (p *Parser) appendMoment(dst []byte, text string, typed bool) ([]byte, Problem) {
	local, offset, problem := p.moment(text, typed)
	if problem == "" && p.typ == pipeline.TimestampTZ && !p.Zoned {
		if p.AssumesUTC = p.zone == nil; !p.AssumesUTC {
			offset, problem = findZoneOffset(p.zone, local)
		}
	}
	utc := local - int64(offset)*secondMicros
	switch {
	case problem != "":
	case min(local, utc) < firstDay*dayMicros || max(local, utc) >= (lastDay+1)*dayMicros:
		problem = noSuchDay
	case p.typ != pipeline.Date:
		return binary.BigEndian.AppendUint64(dst, uint64(utc)), ""
	case local%dayMicros == 0:
		return binary.BigEndian.AppendUint32(dst, uint32(local/dayMicros)), ""
	default:
		problem = hasTime
	}
	p.Fit = Neutral
	return dst, problem
}

// moment returns the time on the writer's clock, in microseconds since 2000, and its zone.
func (p *Parser) moment(text string, typed bool) (local int64, offset int, problem Problem) {
	if p.epoch.unit != 0 && isBareNumber(text) {
		local, problem = p.epoch.read(text)
		p.Zoned = p.epoch.day == unixEpochDay
		return local, 0, problem
	}
	if p.names != nil && !typed && strings.ContainsFunc(text, unicode.IsLetter) {
		text = p.translate(text)
	}
	var c civil
	switch {
	case p.scanCivil(&c, text, typed):
	case p.tokens != nil:
		return 0, 0, p.unlikeFormat()
	case isBareNumber(text):
		return 0, 0, bareNumber
	case p.names == nil && p.SuggestsLanguage && hasForeignMonthName(text):
		return 0, 0, foreignMonth
	case p.typ == pipeline.Date:
		return 0, 0, notDate
	default:
		return 0, 0, notTime
	}
	if c.unordered && c.month != c.day {
		switch {
		case c.month > 12:
			p.Fit = Reversed
		case c.day > 12:
			p.Fit = Usual
		default:
			p.Fit = Ambiguous
		}
		if p.Fit == Reversed || p.Fit == Ambiguous && p.Reverse {
			c.month, c.day = c.day, c.month
		}
	}
	if c.finer && p.format != format.Microseconds {
		return 0, 0, tooFine
	}
	local, problem = c.sinceEpoch()
	p.Zoned = c.zoned
	return local, c.offset, problem
}

// scanCivil reads by the column's pattern if it has one. ISO 8601 is read in any
// case: spreadsheets and databases give it, whatever the sender's text files do.
func (p *Parser) scanCivil(c *civil, text string, typed bool) bool {
	isISO := len(text) >= len(time.DateOnly) && text[4] == '-' && text[7] == '-'
	if p.tokens != nil && (!typed || !isISO) {
		if found, ok := scanPattern(text, p.tokens, false); ok || !isISO {
			*c = found
			return ok
		}
	}
	return isISO && c.scanPlainISO(text) || c.scan(text)
}

func (p *Parser) unlikeFormat() Problem { return Problem("does not have the format " + p.format) }

func (c *civil) sinceEpoch() (int64, Problem) {
	if c.month < 1 || c.month > 12 || c.day < 1 || c.day > 31 {
		return 0, noSuchDay
	}
	if c.hour > 23 || c.minute > 59 || c.second > 59 {
		return 0, noSuchTime
	}
	at := time.Date(c.year, time.Month(c.month), c.day, c.hour, c.minute, c.second, 0, time.UTC)
	if c.day > 28 && at.Day() != c.day {
		return 0, noSuchDay
	}
	return at.UnixMicro() + unixEpochDay*dayMicros + int64(c.micros), ""
}

func fullYear(short int) int { return pivotYear + (short+100-pivotYear%100)%100 }

func isBareNumber(text string) bool {
	s := scanner(strings.TrimPrefix(text, "-"))
	if s.digits() == "" {
		return false
	}
	return s.done() || (s.take('.') || s.take(',')) && s.digits() != "" && s.done()
}
