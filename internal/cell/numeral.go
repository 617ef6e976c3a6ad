package cell

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// numeral is a number as written, with everything around its digits taken off.
type numeral struct {
	negative bool
	currency string
	// body holds digits, group separators and the decimal mark.
	body       string
	exponent   int
	scientific bool
}

func splitNumeral(text string) (numeral, bool) {
	n := numeral{body: text}
	if !isDigit(text[0]) || !isDigit(text[len(text)-1]) {
		if !n.strip() {
			return n, false
		}
	}
	for i := len(n.body) - 1; i > 0; i-- {
		if n.body[i]|0x20 == 'e' {
			s := scanner(n.body[i+1:])
			negative := s.takeSign()
			exponent, width := s.number(6)
			if negative {
				exponent = -exponent
			}
			n.body, n.exponent, n.scientific = n.body[:i], exponent, true
			return n, width > 0 && s.done()
		}
	}
	return n, true
}

// strip takes off at most one sign (or pair of brackets) and one currency sign,
// in any order and on either side.
func (n *numeral) strip() bool {
	signs, currencies := 0, 0
	for n.body != "" {
		first, firstSize := utf8.DecodeRuneInString(n.body)
		last, lastSize := utf8.DecodeLastRuneInString(n.body)
		from, to := 0, len(n.body)
		switch lead := leadingCurrency(n.body); {
		case first == '(' && last == ')':
			signs, n.negative, from, to = signs+1, true, 1, to-1
		case first == '+':
			signs, from = signs+1, 1
		case first == '-' || first == '−':
			signs, n.negative, from = signs+1, true, firstSize
		case last == '-':
			signs, n.negative, to = signs+1, true, to-1
		case lead != "":
			currencies, n.currency, from = currencies+1, lead, len(lead)
		case isCurrency(last):
			currencies, n.currency, to = currencies+1, n.body[to-lastSize:], to-lastSize
		default:
			return signs <= 1 && currencies <= 1
		}
		n.body = Trim(n.body[from:to])
	}
	return false
}

// leadingCurrency returns the sign that text starts with, such as €, $ or US$.
func leadingCurrency(text string) string {
	s := scanner(text)
	letters := s.word()
	sign, size := utf8.DecodeRuneInString(string(s))
	if !isCurrency(sign) || letters != "" && (sign != '$' || len(letters) > 3) {
		return ""
	}
	return text[:len(letters)+size]
}

// isCurrency leaves out the cent sign: 50¢ is not 50.
func isCurrency(r rune) bool { return r == '$' || r > '¢' && unicode.Is(unicode.Sc, r) }

// fit tells from the last dot or comma which conventions could have written the
// number. Whether one did is for read to say.
func (n numeral) fit() Fit {
	at := len(n.body) - 1
	for at >= 0 && n.body[at] != '.' && n.body[at] != ',' {
		at--
	}
	if at < 0 {
		return Neutral
	}
	asMark, asGrouping := Usual, Reversed
	if n.body[at] == ',' {
		asMark, asGrouping = Reversed, Usual
	}
	before := scanner(n.body[:at])
	switch {
	case len(n.body)-at != 4 || n.scientific:
		return asMark
	case strings.IndexByte(n.body, n.body[at]) < at:
		return asGrouping
	case at >= 1 && at <= 3 && n.body[0] != '0' && len(before.digits()) == at:
		return Ambiguous
	}
	return asMark
}

// read gives the value of n with a decimal dot or, if reverse, a decimal comma.
func (p *Parser) read(n numeral, reverse bool) (decimal, bool) {
	mark, grouping := byte('.'), ","
	if reverse {
		mark, grouping = ',', "."
	}
	s := scanner(n.body)
	digits := p.digits[:0]
	digits = append(digits, s.digits()...)
	if !s.done() && s.peek() != mark {
		var ok bool
		if digits, ok = appendGroups(digits, &s, grouping); !ok {
			return decimal{}, false
		}
	}
	exponent := n.exponent
	if s.take(mark) {
		places := s.digits()
		digits, exponent = append(digits, places...), exponent-len(places)
	}
	p.digits = digits
	if !s.done() || len(digits) == 0 {
		return decimal{}, false
	}
	for len(digits) > 0 && digits[0] == '0' {
		digits = digits[1:]
	}
	if len(digits) == 0 {
		return decimal{}, true
	}
	for digits[len(digits)-1] == '0' {
		digits, exponent = digits[:len(digits)-1], exponent+1
	}
	return decimal{n.negative, digits, exponent}, true
}

// appendGroups reads the groups that follow the first, which is in digits. They
// have three digits each, or are Indian, as in 12,34,567.
func appendGroups(digits []byte, s *scanner, grouping string) ([]byte, bool) {
	first := len(digits)
	if first == 0 || first > 3 || digits[0] == '0' {
		return digits, false
	}
	for _, separator := range [...]string{grouping, " ", "\u00a0", "\u202f", "'", "’"} {
		threes, twos := 0, 0
		for strings.HasPrefix(string(*s), separator) {
			*s = (*s)[len(separator):]
			group := s.digits()
			switch digits = append(digits, group...); {
			case len(group) == 3:
				threes++
			case len(group) == 2 && threes == 0 && first <= 2 && separator == ",":
				twos++
			default:
				return digits, false
			}
		}
		if threes+twos > 0 {
			return digits, twos == 0 || threes == 1
		}
	}
	return digits, false
}
