package pattern

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/waybill-etl/waybill/internal/format"
)

// maxAlternatives bounds the expansion of {a,b}, which is exponential in the number of groups.
const maxAlternatives = 4096

type tokenKind int

const (
	literalToken     tokenKind = iota
	characterToken             // ?
	classToken                 // [a-z]
	starToken                  // *
	directoriesToken           // **/
	subtreeToken               // a final /**
	remainderToken             // ** after **/, or as the whole pattern
	columnToken                // {name}
	dateToken                  // {as_of} or {as_of:FORMAT}
)

type token struct {
	kind tokenKind
	// text is a literal or a class in lower case, or a placeholder's name.
	text string
	// dateFormat is nil for {as_of} without a format.
	dateFormat []format.Token
}

func (t token) isPlaceholder() bool { return t.kind == columnToken || t.kind == dateToken }

var (
	placeholderSyntax = regexp.MustCompile(`^\{(?:as_of:[^{}]*|[\pL\pM\pN_ -]+(?::[^{},]*)?)\}`)
	// A ] that comes first in a class is a member of it.
	classSyntax = regexp.MustCompile(`^(?s)\[(?:[!^](?:\\.|[^\\])|\\.|[^\\!^])(?:\\.|[^\\\]])*\]`)
)

// cutElement splits off the first element of text: an escape, a class, a placeholder or one character.
func cutElement(text string) (element, rest string, err error) {
	_, length := utf8.DecodeRuneInString(text)
	switch text[0] {
	case '\\':
		_, escapedLength := utf8.DecodeRuneInString(text[1:])
		if length += escapedLength; escapedLength == 0 {
			return "", "", errors.New(`the final \ escapes nothing`)
		}
	case '[':
		if length = len(classSyntax.FindString(text)); length == 0 {
			return "", "", errors.New(`a [ is not closed; write \[ for the character`)
		}
	case '{':
		length = max(1, len(placeholderSyntax.FindString(text)))
	}
	return text[:length], text[length:], nil
}

// expandAlternatives turns "*.{csv,xlsx}" into "*.csv" and "*.xlsx". Placeholders stay.
func expandAlternatives(text string) ([]string, error) {
	expansions, _, err := expandSequence(text, false)
	return expansions, err
}

// expandSequence expands text to its end or, inside a group, to the next comma or closing brace.
func expandSequence(text string, inGroup bool) (expansions []string, rest string, err error) {
	expansions = []string{""}
	for text != "" && (!inGroup || text[0] != ',' && text[0] != '}') {
		var element string
		if element, text, err = cutElement(text); err != nil {
			return nil, "", err
		}
		choices := []string{element}
		if element == "{" {
			if choices, text, err = expandGroup(text); err != nil {
				return nil, "", err
			}
		}
		if len(expansions)*len(choices) > maxAlternatives {
			return nil, "", fmt.Errorf("the pattern has more than %d alternatives", maxAlternatives)
		}
		var product []string
		for _, prefix := range expansions {
			for _, choice := range choices {
				product = append(product, prefix+choice)
			}
		}
		expansions = product
	}
	return expansions, text, nil
}

// expandGroup expands the choices that follow an opening brace.
func expandGroup(text string) (choices []string, rest string, err error) {
	for {
		expansions, rest, err := expandSequence(text, true)
		if err != nil {
			return nil, "", err
		}
		if rest == "" {
			return nil, "", errors.New(`a { is not closed; write \{ for the character`)
		}
		if choices, text = append(choices, expansions...), rest[1:]; rest[0] == '}' {
			return choices, text, nil
		}
	}
}

// tokenize parses a pattern that has no alternatives.
func tokenize(text string) ([]token, error) {
	var tokens []token
	for startsSegment := true; text != ""; {
		element, rest, err := cutElement(text)
		if err != nil {
			return nil, err
		}
		var next token
		switch {
		case startsSegment && strings.HasPrefix(text, "**/"):
			next, element, rest = token{kind: directoriesToken}, "/", text[len("**/"):]
		case text == "/**":
			next, rest = token{kind: subtreeToken}, ""
		case startsSegment && text == "**":
			next, rest = token{kind: remainderToken}, ""
		case element == "*":
			next, rest = token{kind: starToken}, strings.TrimLeft(rest, "*")
		case element == "?":
			next = token{kind: characterToken}
		case element[0] == '[':
			next = token{kind: classToken, text: strings.ToLower(element)}
		case element[0] == '{':
			if next, err = parsePlaceholder(element); err != nil {
				return nil, err
			}
		default:
			next = token{kind: literalToken, text: strings.ToLower(strings.TrimPrefix(element, `\`))}
		}
		if last := len(tokens) - 1; last >= 0 && next.kind == literalToken && tokens[last].kind == literalToken {
			tokens[last].text += next.text
		} else {
			tokens = append(tokens, next)
		}
		text, startsSegment = rest, element == "/"
	}
	return tokens, nil
}

func parsePlaceholder(element string) (token, error) {
	name, formatText, hasFormat := strings.Cut(element[1:len(element)-1], ":")
	switch {
	case name != datePlaceholder && hasFormat:
		return token{}, fmt.Errorf("%s has a format, which only {as_of} takes", element)
	case name != datePlaceholder:
		return token{kind: columnToken, text: name}, nil
	case !hasFormat:
		return token{kind: dateToken, text: name}, nil
	}
	if tokens, err := format.Tokenize(formatText); err != nil {
		return token{}, fmt.Errorf("format %q %w", formatText, err)
	} else if len(tokens) == 0 {
		return token{}, errors.New("the format is empty; write {as_of} or {as_of:DD.MM.YYYY}")
	}
	dateFormat, err := format.Compile(formatText, "timestamptz")
	return token{kind: dateToken, text: name, dateFormat: dateFormat}, err
}
