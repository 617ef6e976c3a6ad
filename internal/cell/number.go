package cell

import (
	"encoding/binary"
	"math"
	"strconv"
	"strings"

	"github.com/waybill-etl/waybill/internal/format"
	"github.com/waybill-etl/waybill/pipeline"
)

const (
	notNumber     Problem = "is not a number"
	notWhole      Problem = "is not a whole number"
	dotGroups     Problem = notWhole + " (if the dot groups thousands, set the layout's decimal or pass --decimal comma)"
	commaGroups   Problem = notWhole + " (if the comma groups thousands, set the layout's decimal or pass --decimal dot)"
	notPercentage Problem = "is not a percentage such as 8%"
	percentage    Problem = notNumber + " (for a percentage, give the column `format: percent`)"
	integerBounds Problem = "is too large for an integer (use the type decimal)"
	decimalBounds Problem = "has over 1,000 digits on one side of the decimal mark"
	floatBounds   Problem = "is out of range for a float"
)

// maxPlaces bounds the digits of a decimal before its mark, and after it.
const maxPlaces = 1000

// decimal is digits × 10^exponent. Its digits are characters with no zero at
// either end, so zero has none.
type decimal struct {
	negative bool
	digits   []byte
	exponent int
}

// appendInteger takes a short cut for the way in which most integers are written.
func (p *Parser) appendInteger(dst []byte, text string, typed bool) ([]byte, Problem) {
	s := scanner(text)
	value, width := s.number(18)
	if s.done() || s == ".0" && width > 0 {
		if !s.done() && !typed {
			p.Fit = Usual
		}
		return binary.BigEndian.AppendUint64(dst, uint64(value)), ""
	}
	return p.appendNumber(dst, text, typed)
}

func (p *Parser) appendNumber(dst []byte, text string, typed bool) ([]byte, Problem) {
	isPercentage := false
	if p.format == format.Percent {
		if text, isPercentage = cutPercentSign(text); !isPercentage && !typed || text == "" {
			return dst, notPercentage
		}
	}
	n, ok := splitNumeral(text)
	if !ok {
		return dst, p.describeInvalidNumber(text)
	}
	if isPercentage {
		n.exponent -= 2
	}
	fit := Neutral
	if !typed {
		fit = n.fit()
	}
	reverse := fit == Reversed || fit == Ambiguous && p.Reverse
	value, ok := p.read(n, reverse)
	if !ok {
		return dst, p.describeInvalidNumber(text)
	}
	var problem Problem
	switch p.typ {
	case pipeline.Integer:
		dst, problem = value.appendInteger(dst)
	case pipeline.Decimal:
		dst, problem = value.appendNumeric(dst)
	default:
		dst, problem = value.appendFloat(dst)
	}
	if problem == notWhole && fit == Ambiguous {
		if problem = dotGroups; reverse {
			problem = commaGroups
		}
	}
	// 1.234 is no integer with a decimal dot, but must be read again if the
	// mark turns out to be a comma.
	if problem == "" || fit == Ambiguous {
		p.Fit, p.Currency = fit, n.currency
	}
	return dst, problem
}

// cutPercentSign removes a percent sign from either end of text, and reports whether there was one.
func cutPercentSign(text string) (string, bool) {
	number, found := strings.CutSuffix(text, "%")
	if !found {
		number, found = strings.CutPrefix(text, "%")
	}
	return Trim(number), found
}

func (p *Parser) describeInvalidNumber(text string) Problem {
	switch {
	case p.typ == pipeline.Integer:
		return notWhole
	case strings.HasSuffix(text, "%") && p.format != format.Percent:
		return percentage
	}
	return notNumber
}

func (d decimal) appendInteger(dst []byte) ([]byte, Problem) {
	if d.exponent < 0 {
		return dst, notWhole
	}
	if len(d.digits)+d.exponent > 19 {
		return dst, integerBounds
	}
	var value uint64
	for _, digit := range d.digits {
		value = value*10 + uint64(digit-'0')
	}
	for range d.exponent {
		value *= 10
	}
	limit := uint64(math.MaxInt64)
	if d.negative {
		limit++
	}
	if value > limit {
		return dst, integerBounds
	}
	if d.negative {
		value = -value
	}
	return binary.BigEndian.AppendUint64(dst, value), ""
}

const numericNegative = 0x4000

// appendNumeric writes a count of base-10,000 digits, the weight of the first,
// the sign, the places to show, and then those digits.
func (d decimal) appendNumeric(dst []byte) ([]byte, Problem) {
	if len(d.digits) == 0 {
		return binary.BigEndian.AppendUint64(dst, 0), ""
	}
	top := len(d.digits) + d.exponent - 1 // the first digit's power of ten
	if top >= maxPlaces || d.exponent < -maxPlaces {
		return dst, decimalBounds
	}
	var sign uint64
	if d.negative {
		sign = numericNegative
	}
	groups := top>>2 - d.exponent>>2 + 1
	dst = binary.BigEndian.AppendUint64(dst, uint64(groups)<<48|uint64(uint16(top>>2))<<32|sign<<16|uint64(max(0, -d.exponent)))
	var group uint16
	for i, digit := range d.digits {
		place := (top - i) & 3
		group += uint16(digit-'0') * [4]uint16{1, 10, 100, 1000}[place]
		if place == 0 || i == len(d.digits)-1 {
			dst, group = binary.BigEndian.AppendUint16(dst, group), 0
		}
	}
	return dst, ""
}

func (d decimal) appendFloat(dst []byte) ([]byte, Problem) {
	if len(d.digits) == 0 {
		return binary.BigEndian.AppendUint64(dst, 0), ""
	}
	var buffer [32]byte
	spelt := strconv.AppendInt(append(append(buffer[:0], d.digits...), 'e'), int64(d.exponent), 10)
	value, err := strconv.ParseFloat(string(spelt), 64)
	if err != nil || value == 0 {
		return dst, floatBounds
	}
	if d.negative {
		value = -value
	}
	return binary.BigEndian.AppendUint64(dst, math.Float64bits(value)), ""
}
