package format

import (
	"errors"
	"fmt"
	"strings"
)

// Part is what a token stands for.
type Part int

// The parts of a pattern. Those from Year to Fraction are written in digits.
const (
	Literal Part = iota
	Year
	ShortYear
	Month
	Day
	Hour
	Hour12
	Minute
	Second
	Fraction
	MonthName
	Weekday
	Meridiem
	Zone
	parts
)

// Numeric reports whether the part is written in digits.
func (p Part) Numeric() bool { return p >= Year && p <= Fraction }

// Token is one piece of a pattern.
type Token struct {
	Part Part
	// Text is the token as written, or the text that a Literal matches.
	Text string
	// Fixed says that the token takes exactly len(Text) digits: a year does, and
	// so do numbers with nothing between them.
	Fixed bool
}

var spellings = map[string]Part{
	"YYYY": Year, "YY": ShortYear, "MMMM": MonthName, "MMM": MonthName, "MM": Month, "M": Month,
	"DD": Day, "D": Day, "dddd": Weekday, "ddd": Weekday, "HH": Hour, "H": Hour, "hh": Hour12, "h": Hour12,
	"mm": Minute, "m": Minute, "ss": Second, "s": Second, "A": Meridiem, "a": Meridiem, "ZZ": Zone, "Z": Zone,
}

// Tokenize splits a pattern into tokens, and does not check that they make a date.
func Tokenize(pattern string) ([]Token, error) {
	var tokens []Token
	for pattern != "" {
		token, rest, err := next(pattern)
		if err != nil {
			return nil, err
		}
		token.Fixed = token.Part == Year || token.Part == ShortYear
		if last := len(tokens) - 1; last >= 0 && token.Part.Numeric() && tokens[last].Part.Numeric() {
			token.Fixed, tokens[last].Fixed = true, true
		}
		tokens, pattern = append(tokens, token), rest
	}
	return tokens, nil
}

func next(pattern string) (token Token, rest string, err error) {
	first := pattern[0]
	if first == '[' {
		text, after, closed := strings.Cut(pattern[1:], "]")
		if !closed {
			return Token{}, "", errors.New("has a [ without a ]; close it")
		}
		return Token{Text: text}, after, nil
	}
	if letter := first|0x20 >= 'a' && first|0x20 <= 'z'; !letter || first == 'T' {
		return Token{Text: pattern[:1]}, pattern[1:], nil
	}
	rest = strings.TrimLeft(pattern, pattern[:1])
	text := pattern[:len(pattern)-len(rest)]
	part, known := spellings[text]
	if first == 'S' {
		part, known = Fraction, true
	}
	if !known {
		return Token{}, "", fmt.Errorf("has the unknown token %q; spell it as in YYYY-MM-DD HH:mm:ss with other letters in [brackets]", text)
	}
	return Token{Part: part, Text: text}, rest, nil
}
