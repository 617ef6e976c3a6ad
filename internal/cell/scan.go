package cell

import "strings"

// scanner is the part of a value that is still to be read. A method that
// reports false has consumed nothing.
type scanner string

func isDigit(b byte) bool  { return b-'0' <= 9 }
func isLetter(b byte) bool { return b|0x20-'a' < 26 }

func (s *scanner) done() bool { return *s == "" }

// peek returns the next byte, or 0 at the end.
func (s *scanner) peek() byte {
	if s.done() {
		return 0
	}
	return (*s)[0]
}

func (s *scanner) take(b byte) bool {
	if s.done() || (*s)[0] != b {
		return false
	}
	*s = (*s)[1:]
	return true
}

// takeText consumes text, in any letter case.
func (s *scanner) takeText(text string) bool {
	if len(*s) < len(text) || !strings.EqualFold(string((*s)[:len(text)]), text) {
		return false
	}
	*s = (*s)[len(text):]
	return true
}

// takeSign consumes a + or -, if there is one, and reports whether it was a -.
func (s *scanner) takeSign() bool { return !s.take('+') && s.take('-') }

// spaces consumes spaces, among them the narrow one that some systems put before AM.
func (s *scanner) spaces() bool {
	before := len(*s)
	for s.take(' ') || s.peek() >= 0x80 && (s.takeText("\u00a0") || s.takeText("\u202f")) {
		continue
	}
	return len(*s) < before
}

// number consumes up to most digits, and returns their value and count.
func (s *scanner) number(most int) (value, width int) {
	text := *s
	for ; width < min(most, len(text)) && isDigit(text[width]); width++ {
		value = value*10 + int(text[width]-'0')
	}
	*s = text[width:]
	return value, width
}

// digits consumes a run of digits.
func (s *scanner) digits() string {
	text, end := string(*s), 0
	for end < len(text) && isDigit(text[end]) {
		end++
	}
	*s = (*s)[end:]
	return text[:end]
}

// word consumes a run of ASCII letters.
func (s *scanner) word() string {
	text, end := string(*s), 0
	for end < len(text) && isLetter(text[end]) {
		end++
	}
	*s = (*s)[end:]
	return text[:end]
}

// fraction is the part of a second after the decimal mark.
type fraction struct {
	micros int
	// finer says that digits past the sixth were rounded away.
	finer bool
}

func (s *scanner) fraction() (fraction, bool) {
	micros, width := s.number(6)
	for range 6 - width {
		micros *= 10
	}
	rest := s.digits()
	if rest >= "5" {
		micros++
	}
	return fraction{micros, strings.Trim(rest, "0") != ""}, width > 0
}
