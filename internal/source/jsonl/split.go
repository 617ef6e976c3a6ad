package jsonl

import (
	"bytes"
	"encoding/json"

	"github.com/waybill-etl/waybill/internal/source"
)

// member is a quoted key and its value, as JSON text.
type member struct{ key, value []byte }

// splitObject appends the members of line, and reports whether it is one valid
// object. It validates simple strings and numbers itself, and other values with
// encoding/json. With a jsontext.Decoder instead, Inspect and Read take about 30%
// more CPU time in BenchmarkFormats.
func splitObject(members []member, line []byte) (_ []member, ok bool) {
	i := skipSpace(line, 0)
	if getByte(line, i) != '{' {
		return members, false
	}
	if end := skipSpace(line, i+1); getByte(line, end) == '}' {
		return members, skipSpace(line, end+1) == len(line)
	}
	for {
		key := skipSpace(line, i+1)
		keyEnd, ok := scanValue(line, key)
		colon := skipSpace(line, keyEnd)
		if !ok || line[key] != '"' || getByte(line, colon) != ':' {
			return members, false
		}
		value := skipSpace(line, colon+1)
		end, ok := scanValue(line, value)
		if !ok {
			return members, false
		}
		// One member past the limit suffices to fail Inspect or to make the record malformed.
		if len(members) <= source.MaxColumns {
			members = append(members, member{line[key:keyEnd], line[value:end]})
		}
		if i = skipSpace(line, end); getByte(line, i) != ',' {
			return members, getByte(line, i) == '}' && skipSpace(line, i+1) == len(line)
		}
	}
}

// getByte returns 0 if i is out of range.
func getByte(line []byte, i int) byte {
	if uint(i) < uint(len(line)) {
		return line[i]
	}
	return 0
}

func skipSpace(line []byte, i int) int {
	for i < len(line) && line[i] <= ' ' && (line[i] == ' ' || line[i] == '\t' || line[i] == '\r' || line[i] == '\n') {
		i++
	}
	return i
}

// scanValue returns the index after the value that starts at i, and whether it is valid.
func scanValue(line []byte, i int) (end int, ok bool) {
	if getByte(line, i) == '"' {
		end, ok = scanString(line, i)
	} else {
		end = findValueEnd(line, i)
		ok = isSimpleLiteral(line[i:end])
	}
	return end, ok || json.Valid(line[i:end])
}

// scanString returns the index after the string that starts at i, and whether
// it is closed and has no escape or control code.
func scanString(line []byte, i int) (end int, isSimple bool) {
	isSimple = true
	for i++; i < len(line); i++ {
		switch c := line[i]; {
		case c == '"':
			return i + 1, isSimple
		case c == '\\':
			i, isSimple = i+1, false
		case c < ' ':
			isSimple = false
		}
	}
	return len(line), false
}

// findValueEnd returns the index after the value that starts at i, if it is not a string.
func findValueEnd(line []byte, i int) int {
	for depth := 0; i < len(line); i++ {
		switch c := line[i]; {
		case c == '"':
			end, _ := scanString(line, i)
			i = end - 1
		case c == '{' || c == '[':
			depth++
		case depth == 0 && (c == ',' || c == '}' || c <= ' '):
			return i
		case c == '}' || c == ']':
			depth--
		}
	}
	return len(line)
}

func countLeadingDigits(text []byte) int {
	n := 0
	for n < len(text) && '0' <= text[n] && text[n] <= '9' {
		n++
	}
	return n
}

// isSimpleLiteral reports whether value is null, true, false or a number without an exponent.
func isSimpleLiteral(value []byte) bool {
	switch string(value) {
	case "null", "true", "false":
		return true
	}
	value = bytes.TrimPrefix(value, []byte("-"))
	digitCount := countLeadingDigits(value)
	if digitCount == 0 || digitCount > 1 && value[0] == '0' {
		return false
	}
	rest := value[digitCount:]
	return len(rest) == 0 || len(rest) > 1 && rest[0] == '.' && countLeadingDigits(rest[1:]) == len(rest)-1
}
