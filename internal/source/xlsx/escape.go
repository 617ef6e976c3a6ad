package xlsx

import (
	"bytes"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"
)

// escapeLength is the length of the escape _xHHHH_, which stands for one UTF-16 code unit.
const escapeLength = len("_xHHHH_")

// decodeEscapes decodes each _xHHHH_ escape in buffer[start:] in place, and joins surrogate
// pairs. An unpaired surrogate is not a character, so its escape is kept as text.
func decodeEscapes(buffer []byte, start int) []byte {
	text, decoded := buffer[start:], buffer[:start]
	for {
		i := bytes.Index(text, []byte("_x"))
		if i < 0 {
			return append(decoded, text...)
		}
		decoded, text = append(decoded, text[:i]...), text[i:]
		r, length := parseEscape(text), escapeLength
		if utf16.IsSurrogate(r) {
			if r, length = utf16.DecodeRune(r, parseEscape(text[escapeLength:])), 2*escapeLength; r == utf8.RuneError {
				r = -1
			}
		}
		if r < 0 {
			r, length = '_', 1
		}
		decoded, text = utf8.AppendRune(decoded, r), text[length:]
	}
}

// parseEscape returns the code unit of the escape that text starts with, or -1.
func parseEscape(text []byte) rune {
	if len(text) < escapeLength || string(text[:2]) != "_x" || text[escapeLength-1] != '_' {
		return -1
	}
	code, err := strconv.ParseUint(string(text[2:escapeLength-1]), 16, 16)
	if err != nil {
		return -1
	}
	return rune(code)
}
