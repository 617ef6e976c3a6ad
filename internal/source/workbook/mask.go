package workbook

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// mask is a format section that writes a number as a code, such as 00000 or 000\.000\-00.
type mask struct {
	// parts are the digit placeholders and the literal text between them.
	parts []maskPart
	// comparison and operand are the section's condition, as in [<=99999].
	comparison string
	operand    float64
}

// maskPart is the placeholder 0 or #, or else a literal.
type maskPart struct {
	placeholder byte
	literal     string
}

var (
	formatToken     = regexp.MustCompile(`(?s)"[^"]*"|[\\_*].|\[[^\]]*\]|.`)
	formatCondition = regexp.MustCompile(`^\[([<>=]+)([-\d.]+)\]$`)
)

// parseMasks returns the sections of code that apply to positive numbers: the first, and
// each that follows one with a condition. A section that is not a mask has no parts.
func parseMasks(code string) (masks []mask) {
	tokens := formatToken.FindAllString(code, -1)
	for {
		end := slices.Index(tokens, ";")
		if end < 0 {
			return append(masks, parseMask(tokens))
		}
		if masks = append(masks, parseMask(tokens[:end])); masks[len(masks)-1].comparison == "" {
			return masks
		}
		tokens = tokens[end+1:]
	}
}

func parseMask(tokens []string) (m mask) {
	isMask, paddedDigitCount := true, 0
	for _, token := range tokens {
		switch c := token[0]; {
		case c == '0' || c == '#':
			m.parts = append(m.parts, maskPart{placeholder: c})
			if c == '0' || paddedDigitCount > 0 {
				paddedDigitCount++
			}
		case c == '"' || c == '\\':
			m.parts = append(m.parts, maskPart{literal: strings.TrimSuffix(token[1:], `"`)})
		case strings.ContainsAny(token, " -+()") && len(token) == 1:
			m.parts = append(m.parts, maskPart{literal: token})
		case c == '[':
			if condition := formatCondition.FindStringSubmatch(token); condition != nil {
				m.comparison = condition[1]
				m.operand, _ = strconv.ParseFloat(condition[2], 64)
			}
		case c != '_' && c != '*': // these two only align the text
			isMask = false
		}
	}
	// With one padded digit, as in 0" kg", the number has no leading zero to keep.
	if !isMask || paddedDigitCount < 2 {
		m.parts = nil
	}
	return m
}

// selectMask returns the parts of the section that applies to n, or nil if that is not a mask.
func selectMask(masks []mask, n float64) []maskPart {
	for _, m := range masks {
		relation := "="
		if n < m.operand {
			relation = "<"
		} else if n > m.operand {
			relation = ">"
		}
		if m.comparison == "" || strings.Contains(m.comparison, relation) {
			return m.parts
		}
	}
	return nil
}

// appendMasked writes n as Excel displays it: its digits fill the placeholders from the right, and the first takes any excess.
func appendMasked(b []byte, n int64, parts []maskPart) []byte {
	var buffer [20]byte
	digits, remaining := strconv.AppendInt(buffer[:0], n, 10), 0
	for _, part := range parts {
		if part.placeholder != 0 {
			remaining++
		}
	}
	for _, part := range parts {
		if part.placeholder == 0 {
			b = append(b, part.literal...)
			continue
		}
		if remaining--; len(digits) > remaining {
			b, digits = append(b, digits[:len(digits)-remaining]...), digits[len(digits)-remaining:]
		} else if part.placeholder == '0' {
			b = append(b, '0')
		}
	}
	return b
}
