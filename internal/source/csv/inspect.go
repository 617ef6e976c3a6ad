package csv

import (
	"bytes"
	"context"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/waybill-etl/waybill/internal/source"
	"github.com/waybill-etl/waybill/internal/source/header"
	"github.com/waybill-etl/waybill/internal/source/text"
)

// separatorScoreThreshold is the header score at which no other separator is tried.
const separatorScoreThreshold = 4

// Below a header that scores headerScoreThreshold, the search continues for only headerLookaheadBytes.
const headerScoreThreshold, headerLookaheadBytes = 12, 16 << 10

// blankCharacters are all that a row without content has.
const blankCharacters = ",;|\" \t\r\n"

// separatorLine matches Excel's declaration of a file's separator.
var separatorLine = regexp.MustCompile(`^(?i)"?sep=([\t!#-~])"?[,;\t]*[\r\n]`)

// Inspect implements source.Format.
func (Format) Inspect(ctx context.Context, input source.Input, options source.Options, score func([]string) int) (source.Shape, error) {
	w, err := text.OpenStart(ctx, input, options.Encoding)
	if err != nil {
		return source.Shape{}, err
	}
	defer w.Release()
	if err := text.CheckNotBinary(w.Data); err != nil {
		return source.Shape{}, err
	}
	separators := []byte(",;\t|")
	if declared := separatorLine.FindSubmatch(w.Data[w.Pos:min(w.Pos+source.MaxColumns, len(w.Data))]); declared != nil {
		separators = declared[1]
		if _, err := w.ConsumeRecord(w.FindLineEnd(w.Pos), 0); err != nil {
			return source.Shape{}, err
		}
	}
	if !w.TruncateToBufferedLines() {
		return source.Shape{}, source.Errorf("the first line is longer than %d kB, which is the limit for a header", text.BufferBytes>>10)
	}
	var titles []source.Row
	search := header.Search{Score: score, Options: options}
	for w.Line < options.HeaderLine && !w.IsDone() {
		number := w.Line
		line, err := w.ReadLine()
		if err != nil {
			return source.Shape{}, err
		}
		if title := bytes.TrimRight(line, blankCharacters); len(title) > 0 {
			titles = append(titles, source.Row{Line: number, Cells: []string{string(title)}})
		}
	}
	var scanErr error
	for i, separator := range separators {
		// A header that is split at the wrong separator cannot contain several known names.
		if i == 0 || search.Best.Score < separatorScoreThreshold && bytes.IndexByte(w.Data, separator) >= 0 {
			if err := addHeaderCandidates(&search, *w, separator); scanErr == nil {
				scanErr = err
			}
		}
	}
	if scanErr != nil && search.Best.Score == 0 {
		return source.Shape{}, scanErr
	}
	shape, err := search.SelectShape()
	if err != nil && bytes.IndexByte(w.Data[w.Pos:], '"') >= 0 && len(bytes.Trim(w.Data[w.Pos:], blankCharacters)) > 0 {
		return source.Shape{}, source.Errorf("no line can be the header, because each has a stray quote")
	}
	if err != nil {
		return source.Shape{}, err
	}
	if slices.ContainsFunc(shape.Header, func(name string) bool { return strings.ContainsRune(name, 0) }) {
		return source.Shape{}, source.Errorf("the header has NUL bytes; if the file is UTF-16 text, set its layout's encoding or pass --encoding utf-16le or utf-16be")
	}
	if shape.Titles = append(titles, shape.Titles...); options.HasNoHeader {
		shape.Body = w.RemainingPart()
	}
	shape.Width = findTypicalWidth(*w, shape)
	return shape, nil
}

// findTypicalWidth returns the most common cell count among the first rows that
// differ from the header only by trailing blank cells.
func findTypicalWidth(w text.Window, shape source.Shape) int {
	w.Pos, shape.Width = int(shape.Body.Start), source.MaxColumns
	s := newScanner(&w, shape)
	counts, typicalWidth := map[int]int{}, len(shape.Header)
	for rowCount := 0; rowCount < header.MaxRows && counts[typicalWidth] <= header.MaxRows/2 && s.scanRecord() == nil; {
		if s.isComment || s.isBlankFrom(0) {
			continue
		}
		if rowCount++; s.quoteError == noQuoteError && !s.hasWrongCellCount() {
			n := len(s.cells)
			if counts[n]++; counts[n] > counts[typicalWidth] || counts[n] == counts[typicalWidth] && n < typicalWidth {
				typicalWidth = n
			}
		}
	}
	return typicalWidth
}

// addHeaderCandidates runs one pass of search over the first rows of w, which is a copy.
func addHeaderCandidates(search *header.Search, w text.Window, separator byte) error {
	defer search.EndPass()
	options := search.Options
	shape := source.Shape{Encoding: w.Encoding, Separator: string(rune(separator)), CommentPrefix: options.CommentPrefix, Escape: options.Escape}
	s := newScanner(&w, shape)
	var cells [][]byte
	for !search.IsDone() {
		if best := search.Best; best.Score >= headerScoreThreshold && w.Offset() > best.Shape.Body.Start+headerLookaheadBytes {
			break
		}
		// A header at header_line may itself start like a comment.
		if s.commentPrefix = []byte(options.CommentPrefix); w.Line == options.HeaderLine && !options.HasNoHeader {
			s.commentPrefix = nil
		}
		if err := s.scanRecord(); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		switch {
		case s.isComment && options.HasNoHeader, s.isBlankFrom(0):
		case s.isComment, s.quoteError != noQuoteError:
			search.AddTitle(s.firstLine, s.raw)
		default:
			cells = cells[:0]
			for i := range s.cells {
				cells = append(cells, unwrapFormula(s.getCell(i)))
			}
			shape.Body = w.RemainingPart()
			search.AddRow(s.firstLine, cells, shape)
		}
	}
	return nil
}
