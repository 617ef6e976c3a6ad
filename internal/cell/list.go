package cell

import (
	"encoding/binary"
	"encoding/json"
	"iter"
	"strings"
	"unicode/utf8"
)

const notFlatList Problem = "is not a list of plain values"

// A binary array starts with five 32-bit words: dimensions, a flag for NULL
// items, the items' type, their count and the first index. An empty one has
// only the first three.
const (
	textOID     = 25
	nullFlagAt  = 4
	emptyHeader = 12
	countAt     = 12
	arrayHeader = 20
	null        = 1<<32 - 1
)

func (p *Parser) appendList(dst []byte, text string, typed bool) ([]byte, Problem) {
	start := len(dst)
	dst = append(dst, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0, textOID, 0, 0, 0, 0, 0, 0, 0, 1)
	var count uint32
	var problem Problem
	if items, ok := jsonItems(text); ok {
		for _, item := range items {
			if count++; string(item) == "null" {
				dst[start+nullFlagAt+3] = 1
				dst = binary.BigEndian.AppendUint32(dst, null)
			} else if dst, problem = p.appendJSONItem(dst, item); problem != "" {
				return dst, problem
			}
		}
	} else if typed && text[0] == '{' {
		return dst, notFlatList
	} else if dst, count, problem = p.appendSeparated(dst, text); problem != "" {
		return dst, problem
	}
	if count == 0 {
		dst[start+3] = 0
		return dst[:start+emptyHeader], ""
	}
	binary.BigEndian.PutUint32(dst[start+countAt:], count)
	return dst, ""
}

// appendSeparated checks the whole text at once, which for short items is far
// quicker than to check each.
func (p *Parser) appendSeparated(dst []byte, text string) (_ []byte, count uint32, problem Problem) {
	asWritten := !p.upper && isLatin(text[plainPrefix(text):])
	for more := true; more && problem == ""; count++ {
		item := text
		at := p.nextSeparator(text)
		if more = at >= 0; more {
			item, text = text[:at], text[at+len(p.separator):]
		}
		if item = Trim(item); asWritten {
			dst = append(binary.BigEndian.AppendUint32(dst, uint32(len(item))), item...)
		} else {
			dst, problem = p.appendItem(dst, item)
		}
	}
	return dst, count, problem
}

func (p *Parser) nextSeparator(text string) int {
	if len(p.separator) == 1 {
		return strings.IndexByte(text, p.separator[0])
	}
	return strings.Index(text, p.separator)
}

func jsonItems(text string) ([]json.RawMessage, bool) {
	// The JSON decoder would quietly replace bytes that are not UTF-8.
	if text[0] != '[' || text[len(text)-1] != ']' || !utf8.ValidString(text) {
		return nil, false
	}
	var items []json.RawMessage
	err := json.Unmarshal([]byte(text), &items)
	return items, err == nil
}

func (p *Parser) appendJSONItem(dst []byte, item json.RawMessage) ([]byte, Problem) {
	text := string(item)
	if text[0] == '[' || text[0] == '{' || text[0] == '"' && json.Unmarshal(item, &text) != nil {
		return dst, notFlatList
	}
	return p.appendItem(dst, text)
}

func (p *Parser) appendItem(dst []byte, item string) ([]byte, Problem) {
	start := len(dst)
	dst, problem := p.appendText(append(dst, 0, 0, 0, 0), Trim(item), false)
	binary.BigEndian.PutUint32(dst[start:], uint32(len(dst)-start-4))
	return dst, problem
}

// Items yields the items of a list's bytes, with nil for a NULL.
func Items(value []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for rest := value[min(arrayHeader, len(value)):]; len(rest) > 0; {
			var item []byte
			size := binary.BigEndian.Uint32(rest)
			if rest = rest[4:]; size != null {
				item, rest = rest[:size], rest[size:]
			}
			if !yield(item) {
				return
			}
		}
	}
}
