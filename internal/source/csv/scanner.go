package csv

import (
	"bytes"
	"encoding/binary"
	"io"
	"math/bits"

	"github.com/waybill-etl/waybill/internal/source"
	"github.com/waybill-etl/waybill/internal/source/text"
)

// scanner splits delimited text into records. Inspect, Split and Read all use it,
// so they agree on where each record ends.
type scanner struct {
	*text.Window
	// escape is 0 if quotes are only doubled.
	separator, escape byte
	commentPrefix     []byte
	// A valid record has from minCells to maxCells cells, and those past width are
	// blank. All three are 0 if there is no header.
	minCells, width, maxCells int
	typicalWidth              int // the most common cell count
	// skip is source.Selection.Skip.
	skip func(raw []byte, line int64) bool

	// These describe the current record.
	firstLine  int64
	raw        []byte
	cells      []span
	quoteError quoteError
	isComment  bool

	unescaped []byte
}

// span is the range of a cell in Data, without its enclosing quotes.
type span struct {
	from, to   int
	hasEscapes bool
}

type quoteError uint8

const (
	noQuoteError quoteError = iota
	unclosedQuote
	textAfterQuote
)

func newScanner(w *text.Window, shape source.Shape) *scanner {
	s := &scanner{Window: w, separator: shape.Separator[0], minCells: len(shape.Header), typicalWidth: shape.Width, commentPrefix: []byte(shape.CommentPrefix)}
	if shape.Escape != "" && shape.Escape != `"` && shape.Escape != shape.Separator {
		s.escape = shape.Escape[0]
	}
	s.width, s.maxCells = min(s.minCells, s.typicalWidth), max(s.minCells, s.typicalWidth)
	for s.minCells > 0 && shape.Header[s.minCells-1] == "" {
		s.minCells--
	}
	return s
}

// scanRecord scans the next record, which may be blank, or returns io.EOF.
func (s *scanner) scanRecord() error {
	for !s.IsDone() {
		end := s.FindLineEnd(s.Pos)
		var lineBreakCount int64
		isComplete := s.IsLineComplete(end)
		s.isComment = len(s.commentPrefix) > 0 && bytes.HasPrefix(s.Data[s.Pos:end], s.commentPrefix)
		hasEscape := s.escape != 0 && bytes.IndexByte(s.Data[s.Pos:end], s.escape) >= 0
		switch {
		case !isComplete:
		case s.isComment:
			s.cells, s.quoteError = append(s.cells[:0], span{from: s.Pos, to: end}), noQuoteError
		case s.skip != nil && !hasEscape && s.IsBeforeTail() && s.IsValidBefore(end) && s.areQuotesBalanced(end) && s.skip(s.Data[s.Pos:end], s.Line):
			s.SkipRecord(end, 0)
			continue
		case hasEscape || s.FindQuote(s.Pos) < end:
			end, lineBreakCount, isComplete = s.scanQuoted(end)
		default:
			s.cells, s.quoteError = s.cells[:0], noQuoteError
			s.addCell(span{from: s.splitUnquoted(s.Pos, end), to: end})
		}
		if isComplete {
			var err error
			s.firstLine, s.unescaped = s.Line, s.unescaped[:0]
			s.raw, err = s.ConsumeRecord(end, lineBreakCount)
			return err
		}
		if err := s.Fill(); err != nil {
			return err
		}
	}
	return io.EOF
}

// areQuotesBalanced reports whether each quote of the current line opens a cell that
// is closed before end. Such a line is a whole record.
func (s *scanner) areQuotesBalanced(end int) bool {
	for open := s.FindQuote(s.Pos); open < end; {
		closing := findQuotedSpan(s.Data[:end], open).to
		if closing == end || open > s.Pos && s.Data[open-1] != s.separator {
			return false
		}
		open = s.FindQuote(closing + 1)
	}
	return true
}

// scanQuoted scans a record that has a quote or an escape character in its first line.
func (s *scanner) scanQuoted(firstEnd int) (end int, lineBreakCount int64, isComplete bool) {
	end = s.splitRecord(s.Pos, len(s.Data))
	if end == firstEnd {
		return end, 0, true
	}
	if !s.IsLineComplete(end) && !s.IsFull() {
		return 0, 0, false
	}
	if s.quoteError != noQuoteError || s.hasWrongCellCount() || s.enclosesRows(end) {
		if end, isComplete = s.resync(firstEnd, end); !isComplete {
			return 0, 0, false
		}
	}
	return end, s.CountLineBreaks(s.Pos, end), s.IsLineComplete(end)
}

// splitRecord finds the cells of the record at i within Data[:limit], and returns
// the end of its last line.
func (s *scanner) splitRecord(i, limit int) int {
	s.cells, s.quoteError = s.cells[:0], noQuoteError
	if s.escape != 0 {
		return s.splitEscapedRecord(i, limit)
	}
	data, end := s.Data[:limit], s.FindLineEnd(i)
	for {
		open := i
		if i == end || data[i] != '"' {
			open = min(s.FindQuote(i), end)
			i = s.splitUnquoted(i, open)
		}
		cell, after := span{from: i}, open
		quoted := open < end && (open == i || len(bytes.TrimLeft(data[i:open], " ")) == 0)
		if quoted {
			if cell = findQuotedSpan(data, open); cell.to == limit {
				s.addCell(cell)
				s.quoteError = unclosedQuote
				return limit
			}
			if cell.to > end {
				end = s.FindLineEnd(cell.to)
			}
			for after = cell.to + 1; after < end && data[after] == ' '; {
				after++
			}
		}
		stop := after
		for stop < end && data[stop] != s.separator {
			stop++
		}
		if quoted && stop > after {
			s.quoteError = textAfterQuote
		}
		if !quoted || stop > after {
			cell = span{from: i, to: stop}
		}
		s.addCell(cell)
		// After a quote error or too many columns, a quoted cell may not span lines.
		if s.quoteError != noQuoteError || len(s.cells) > source.MaxColumns {
			data, limit = data[:end], end
		}
		if stop == end {
			return end
		}
		i = stop + 1
	}
}

// findQuotedSpan returns the cell whose opening quote is at open. An unclosed cell ends at len(data).
func findQuotedSpan(data []byte, open int) span {
	cell := span{from: open + 1, to: open + 1}
	for {
		n := bytes.IndexByte(data[cell.to:], '"')
		if n < 0 {
			cell.to = len(data)
			return cell
		}
		if cell.to += n; cell.to+1 == len(data) || data[cell.to+1] != '"' {
			return cell
		}
		cell.to += 2
		cell.hasEscapes = true
	}
}

// splitUnquoted adds the cells that end at a separator in data[from:to], and returns where
// the next one starts. It compares eight bytes at a time.
func (s *scanner) splitUnquoted(from, to int) int {
	const ones, low7 = 0x0101010101010101, 0x7F7F7F7F7F7F7F7F
	data, cells, pattern := s.Data, s.cells, ones*uint64(s.separator)
	for i := from; i < to && len(cells) <= source.MaxColumns; i += 8 {
		var word uint64
		if i+8 <= len(data) {
			word = binary.LittleEndian.Uint64(data[i:])
		} else {
			var tail [8]byte
			copy(tail[:], data[i:])
			word = binary.LittleEndian.Uint64(tail[:])
		}
		word ^= pattern
		for matches := ^((word&low7 + low7) | word | low7); matches != 0; matches &= matches - 1 {
			index := i + bits.TrailingZeros64(matches)>>3
			if index >= to {
				break
			}
			cells = append(cells, span{from: from, to: index})
			from = index + 1
		}
	}
	s.cells = cells
	return from
}

// addCell appends cell. Past source.MaxColumns, it extends the last cell instead.
func (s *scanner) addCell(cell span) {
	if len(s.cells) > source.MaxColumns {
		s.cells[len(s.cells)-1].to = cell.to
		return
	}
	s.cells = append(s.cells, cell)
}

// getCell returns the text of a cell, which is blank if the record lacks it.
func (s *scanner) getCell(index int) []byte {
	if uint(index) >= uint(len(s.cells)) {
		return nil
	}
	if cell := &s.cells[index]; !cell.hasEscapes {
		return s.Data[cell.from:cell.to:cell.to]
	}
	return s.unescapeCell(s.cells[index])
}

func (s *scanner) unescapeCell(cell span) []byte {
	start := len(s.unescaped)
	s.unescaped = s.appendUnescaped(s.unescaped, s.Data[cell.from:cell.to])
	return s.unescaped[start:len(s.unescaped):len(s.unescaped)]
}

// isBlankFrom reports whether every cell from index on is blank.
func (s *scanner) isBlankFrom(index int) bool {
	for _, cell := range s.cells[index:] {
		if !text.IsBlank(s.Data[cell.from:cell.to]) {
			return false
		}
	}
	return true
}

// hasWrongCellCount reports whether the record has too few or too many cells for the header.
// An extra blank cell counts, because an unquoted separator may have shifted the cells.
func (s *scanner) hasWrongCellCount() bool {
	n := len(s.cells)
	return n < s.minCells || s.width > 0 && n > s.width && (n > s.maxCells || !s.isBlankFrom(s.width))
}
