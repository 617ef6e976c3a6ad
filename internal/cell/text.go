package cell

import (
	"encoding/binary"
	"math/bits"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

const (
	hasNUL  Problem = "contains a NUL character"
	notUTF8 Problem = "is not valid UTF-8"
)

// Trim removes the spaces at the edges of a cell, no-break ones included.
func Trim(text string) string {
	// As an int8, a byte beyond ASCII is negative.
	if text == "" || min(int8(text[0]), int8(text[len(text)-1])) > ' ' {
		return text
	}
	return strings.TrimSpace(text)
}

func (p *Parser) appendText(dst []byte, text string, _ bool) ([]byte, Problem) {
	start := len(dst)
	dst = append(dst, text...)
	switch plain := plainPrefix(text); {
	case plain < len(text) && (p.upper || !isLatin(text[plain:])):
		return appendUnicode(dst[:start], text, p.upper)
	case p.upper:
		upperASCII(dst[start:])
	}
	return dst, ""
}

func appendUnicode(dst []byte, text string, upper bool) ([]byte, Problem) {
	switch {
	case strings.IndexByte(text, 0) >= 0:
		return dst, hasNUL
	case !utf8.ValidString(text):
		return dst, notUTF8
	case upper:
		text = strings.ToUpper(text)
	}
	if norm.NFC.QuickSpanString(text) < len(text) {
		text = norm.NFC.String(text)
	}
	return append(dst, text...), ""
}

// plainPrefix counts the leading bytes that are ASCII and not NUL, eight at a time.
func plainPrefix(text string) int {
	if len(text) < 8 {
		at := 0
		for at < len(text) && text[at]-1 < 0x7f {
			at++
		}
		return at
	}
	at := 0
	for ; len(text)-at > 32; at += 32 {
		if block := text[at : at+32]; oddBytes(block)|oddBytes(block[8:])|oddBytes(block[16:])|oddBytes(block[24:]) != 0 {
			break
		}
	}
	// The last word overlaps the one before it.
	for last := len(text) - 8; ; at += 8 {
		at = min(at, last)
		if odd := oddBytes(text[at:]); odd != 0 {
			return at + bits.TrailingZeros64(odd)/8
		}
		if at == last {
			return len(text)
		}
	}
}

// oddBytes has its lowest bit in the first of eight bytes that is NUL or beyond ASCII.
func oddBytes(text string) uint64 {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	// Taking one from a zero byte sets its high bit.
	word := binary.LittleEndian.Uint64([]byte(text[:8]))
	return (word | (word - ones)) & highs
}

// isLatin reports whether what follows a plain prefix is valid UTF-8 from U+0001 to
// below U+0300, the first combining mark. Such text is in NFC already.
func isLatin(text string) bool {
	for ; text != ""; text = text[2+plainPrefix(text[2:]):] {
		if len(text) < 2 || text[0] < 0xc2 || text[0] > 0xcb || text[1]&0xc0 != 0x80 {
			return false
		}
	}
	return true
}

func upperASCII(text []byte) {
	for i, b := range text {
		if b-'a' < 26 {
			text[i] = b - 'a' + 'A'
		}
	}
}
