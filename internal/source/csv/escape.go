package csv

import (
	"bytes"

	"github.com/waybill-etl/waybill/internal/source"
)

// isEscapeAt reports whether data[i] is an escape character that makes the next byte literal.
// Before any other byte it is ordinary text, as in C:\temp.
func (s *scanner) isEscapeAt(data []byte, i int) bool {
	if data[i] != s.escape || i+1 == len(data) {
		return false
	}
	next := data[i+1]
	return next == '"' || next == s.escape || next == s.separator
}

// splitEscapedRecord is splitRecord for a dialect with an escape character.
func (s *scanner) splitEscapedRecord(i, limit int) int {
	data := s.Data[:limit]
	for {
		cell, open := span{from: i}, i
		for open < len(data) && data[open] == ' ' {
			open++
		}
		isQuoted := open < len(data) && data[open] == '"'
		if isQuoted {
			if cell = s.findEscapedSpan(data, open); cell.to == len(data) {
				s.addCell(cell)
				s.quoteError = unclosedQuote
				return len(data)
			}
			i = cell.to + 1
		}
		stop, end := i, s.FindLineEnd(i)
		for ; stop < end && data[stop] != s.separator; stop++ {
			if s.isEscapeAt(data, stop) {
				stop, cell.hasEscapes = stop+1, true
			}
		}
		if !isQuoted {
			cell.to = stop
		} else if len(bytes.TrimLeft(data[i:stop], " ")) > 0 {
			cell, s.quoteError = span{from: open, to: stop}, textAfterQuote
		}
		if s.addCell(cell); s.quoteError != noQuoteError || len(s.cells) > source.MaxColumns {
			data = data[:end]
		}
		if stop == end {
			return end
		}
		i = stop + 1
	}
}

// findEscapedSpan is findQuotedSpan for a dialect with an escape character.
func (s *scanner) findEscapedSpan(data []byte, open int) span {
	cell := span{from: open + 1, to: open + 1}
	for ; cell.to < len(data); cell.to++ {
		if s.isEscapeAt(data, cell.to) || bytes.HasPrefix(data[cell.to:], []byte(`""`)) {
			cell.to, cell.hasEscapes = cell.to+1, true
		} else if data[cell.to] == '"' {
			break
		}
	}
	return cell
}

// appendUnescaped appends text without the escape characters, and with doubled quotes undone.
func (s *scanner) appendUnescaped(buffer, text []byte) []byte {
	if s.escape != 0 {
		for i := 0; i < len(text); i++ {
			if s.isEscapeAt(text, i) || bytes.HasPrefix(text[i:], []byte(`""`)) {
				i++
			}
			buffer = append(buffer, text[i])
		}
		return buffer
	}
	for {
		n := bytes.IndexByte(text, '"')
		if n < 0 || n+1 == len(text) {
			return append(buffer, text...)
		}
		buffer, text = append(buffer, text[:n+1]...), text[n+2:]
	}
}

// unwrapFormula returns 00123 for ="00123", which makes a spreadsheet keep the zeros, and any other cell unchanged.
func unwrapFormula(cell []byte) []byte {
	if end := len(cell) - 1; end > 1 && cell[0] == '=' && cell[1] == '"' && bytes.IndexByte(cell[2:], '"') == end-2 {
		return cell[2:end:end]
	}
	return cell
}
