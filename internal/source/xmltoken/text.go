package xmltoken

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"
)

var predefinedEntities = map[string]byte{"amp": '&', "lt": '<', "gt": '>', "quot": '"', "apos": '\''}

// appendCharacterData appends XML text to buffer with its line breaks normalized
// to LF and, if hasReferences, its entity and character references decoded.
func appendCharacterData(buffer, text []byte, hasReferences bool) (_ []byte, err error) {
	if !utf8.Valid(text) {
		return nil, errors.New("the text is not valid UTF-8")
	}
	start := 0
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c > '&':
		case c == '&' && hasReferences:
			var length int
			if buffer, length, err = appendReference(append(buffer, text[start:i]...), text[i:]); err != nil {
				return nil, err
			}
			i += length - 1
			start = i + 1
		case c == '\r':
			buffer, start = append(buffer, text[start:i]...), i+1
			if start == len(text) || text[start] != '\n' {
				buffer = append(buffer, '\n')
			}
		case isForbiddenControl(rune(c)):
			return nil, fmt.Errorf("the text has the control character %U", c)
		}
	}
	return append(buffer, text[start:]...), nil
}

func isForbiddenControl(r rune) bool { return r < ' ' && r != '\t' && r != '\n' && r != '\r' }

// appendReference appends the character of the reference that text starts with, and returns the length of the reference.
func appendReference(buffer, text []byte) (_ []byte, length int, err error) {
	r, length, err := parseReference(text)
	if err != nil || !utf16.IsSurrogate(r) {
		return utf8.AppendRune(buffer, r), length, err
	}
	// Some writers emit a surrogate pair as two references. An unpaired half is kept in Excel's escape.
	low, lowLength, err := parseReference(text[length:])
	if joined := utf16.DecodeRune(r, low); err == nil && joined != utf8.RuneError {
		return utf8.AppendRune(buffer, joined), length + lowLength, nil
	}
	return fmt.Appendf(buffer, "_x%04X_", r), length, nil
}

// parseReference parses the reference that text starts with. Entities that a document declares are never expanded.
func parseReference(text []byte) (r rune, length int, err error) {
	const maxLength = 64
	end := bytes.IndexAny(text[:min(len(text), maxLength)], "; ")
	if end < 0 || text[0] != '&' || text[end] != ';' {
		return 0, 0, errors.New("an ampersand is not escaped")
	}
	name := text[1:end]
	if c, ok := predefinedEntities[string(name)]; ok {
		return rune(c), end + 1, nil
	}
	digits, isNumeric := bytes.CutPrefix(name, []byte("#"))
	if !isNumeric {
		return 0, 0, fmt.Errorf("the entity %q is not one of the five that XML predefines", name)
	}
	digits, isHexadecimal := bytes.CutPrefix(digits, []byte("x"))
	base := 10
	if isHexadecimal {
		base = 16
	}
	code, err := strconv.ParseUint(string(digits), base, 31)
	if r = rune(code); err != nil || r > utf8.MaxRune || isForbiddenControl(r) {
		return 0, 0, fmt.Errorf("the reference %q is invalid", name)
	}
	return r, end + 1, nil
}
