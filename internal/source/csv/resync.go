package csv

import (
	"bytes"
	"slices"
	"strings"
	"unicode"
)

// minEnclosedSeparators is the number of separators, laid out exactly as whole
// rows, from which a quoted cell is taken for rows between two stray quotes.
const minEnclosedSeparators = 7

// resync finds the end of a suspect record whose quotes extend from the line that
// ends at firstEnd to end. The record ends before the first of those lines that is
// a row by itself, so that a stray quote makes only one record malformed.
func (s *scanner) resync(firstEnd, end int) (newEnd int, isComplete bool) {
	recordEnd := firstEnd
	for start := s.SkipLineBreak(recordEnd); start < end; {
		stop := s.FindLineEnd(start)
		if stop > start {
			isRow, isComplete := s.startsRow(start, stop)
			if !isComplete {
				return 0, false
			}
			if isRow {
				break
			}
			recordEnd = stop
		}
		start = s.SkipLineBreak(stop)
	}
	s.splitRecord(s.Pos, recordEnd)
	return recordEnd, true
}

// startsRow reports whether the line data[start:stop] has enough separators
// for a row, or starts a well-formed multi-line record.
func (s *scanner) startsRow(start, stop int) (isRow, isComplete bool) {
	if s.countSeparators(start, stop)+1 >= s.minCells {
		return true, true
	}
	end := s.splitRecord(start, len(s.Data))
	return s.quoteError == noQuoteError && !s.hasWrongCellCount(), s.IsLineComplete(end) || s.IsFull()
}

// enclosesRows detects two stray quotes that form a well-formed record: each of its lines has exactly
// the separator count of a typical row. In a narrow file, the lines must also resemble rows and not prose.
func (s *scanner) enclosesRows(end int) bool {
	var lines [][]byte
	for start := s.Pos; start < end; {
		stop := s.FindLineEnd(start)
		if stop > start && s.countSeparators(start, stop)+1 != s.typicalWidth {
			return false
		}
		if stop > start {
			lines = append(lines, s.Data[start:stop])
		}
		start = s.SkipLineBreak(stop)
	}
	enclosedCount := (len(lines) - 1) * (s.typicalWidth - 1)
	if enclosedCount == 0 || enclosedCount >= minEnclosedSeparators {
		return enclosedCount > 0
	}
	pattern := s.describeFirstCell(lines[0])
	startAlike := !slices.ContainsFunc(lines[1:], func(line []byte) bool { return s.describeFirstCell(line) != pattern })
	isProse := bytes.Contains(s.Data[s.Pos:end], []byte{s.separator, ' '})
	return startAlike && strings.Contains(pattern, "9") || !isProse && (startAlike || len(lines) > 2)
}

// describeFirstCell returns the character classes of the first cell of line, such as "a-9" for SKU-1042.
func (s *scanner) describeFirstCell(line []byte) string {
	cell, _, _ := bytes.Cut(line, []byte{s.separator})
	return string(slices.Compact(bytes.Map(func(r rune) rune {
		switch {
		case unicode.IsLetter(r):
			return 'a'
		case unicode.IsDigit(r):
			return '9'
		case r == '"':
			return -1
		}
		return r
	}, cell)))
}

func (s *scanner) countSeparators(start, stop int) int {
	return bytes.Count(s.Data[start:stop], []byte{s.separator})
}
