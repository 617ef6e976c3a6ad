// Package fixed reads fixed-width text, in which each field is a range of characters in a line.
package fixed

import (
	"bytes"
	"context"
	"errors"
	"io"
	"unicode/utf8"

	"github.com/waybill-etl/waybill/internal/source"
	"github.com/waybill-etl/waybill/internal/source/text"
)

// Format is the source.Format for source.Options that have Fields.
type Format struct{}

// Inspect implements source.Format. The header is the names of the fields, and any header rows of the file are titles.
func (Format) Inspect(ctx context.Context, input source.Input, options source.Options, _ func([]string) int) (source.Shape, error) {
	w, err := text.OpenStart(ctx, input, options.Encoding)
	if err != nil {
		return source.Shape{}, err
	}
	defer w.Release()
	if err := text.CheckNotBinary(w.Data); err != nil {
		return source.Shape{}, err
	}
	shape := source.Shape{Encoding: w.Encoding, Fields: options.Fields, CommentPrefix: options.CommentPrefix, IsGrid: true}
	for _, field := range options.Fields {
		shape.Header = append(shape.Header, field.Name)
	}
	headerRowCount := max(options.HeaderRows, 1)
	if options.HasNoHeader {
		headerRowCount = 0
	}
	for w.Line < options.HeaderLine || headerRowCount > 0 {
		number := w.Line
		line, err := w.ReadLine()
		switch {
		case errors.Is(err, io.EOF):
			return source.Shape{}, source.NewEmptyError()
		case err != nil:
			return source.Shape{}, err
		case text.IsBlank(line):
		case number >= options.HeaderLine && !shape.IsComment(line):
			headerRowCount--
		default:
			shape.Titles = append(shape.Titles, source.Row{Line: number, Cells: []string{string(line)}})
		}
	}
	shape.Body = w.RemainingPart()
	return shape, nil
}

// Split implements source.Format.
func (Format) Split(ctx context.Context, input source.Input, shape source.Shape, partBytes int64) ([]source.Part, error) {
	return text.SplitLines(ctx, input, shape, partBytes)
}

// Read implements source.Format.
func (Format) Read(ctx context.Context, input source.Input, shape source.Shape, part source.Part, selection source.Selection, yield func(*source.Record) error) error {
	w, err := text.OpenPart(ctx, input, shape, part)
	if err != nil {
		return err
	}
	defer w.Release()
	if selection.IncludesNonData {
		w.MarkTail()
	}
	record := source.Record{Cells: make([]source.Cell, len(selection.Columns))}
	var lengths lineLengths
	var offsets []int
	for {
		record.Line = w.Line
		line, err := w.ReadLine()
		if err != nil {
			return source.IgnoreEOF(err)
		}
		record.IsComment, record.IsInterior = shape.IsComment(line), w.IsBeforeTail()
		if text.IsBlank(line) || record.IsComment && !selection.IncludesNonData {
			continue
		}
		offsets = indexCharacters(offsets[:0], line)
		if !record.IsComment {
			record.IsTruncated = w.EndedWithoutLineBreak() && lengths.isShorterThanAll(utf8.RuneCount(line))
			lengths.add(len(line), offsets)
			if record.IsTruncated && !selection.IncludesNonData {
				return source.NewTruncatedError(record.Line)
			}
			if record.IsInterior && selection.Skip != nil && selection.Skip(line, record.Line) {
				continue
			}
		}
		record.SetRaw(line)
		for i, column := range selection.Columns {
			if record.Cells[i].Text = nil; column.Index >= 0 {
				record.Cells[i].Text = cutField(line, offsets, shape.Fields[column.Index])
			}
		}
		if err := yield(&record); err != nil {
			return err
		}
	}
}

// lineLengths tracks whether all lines are padded to one length, so that a shorter last line is truncated.
type lineLengths struct{ shortest, longest, lineCount int }

func (l *lineLengths) add(byteCount int, offsets []int) {
	length := byteCount
	if len(offsets) > 0 {
		length = len(offsets)
	}
	if l.lineCount++; l.lineCount == 1 {
		l.shortest = length
	}
	l.shortest, l.longest = min(l.shortest, length), max(l.longest, length)
}

func (l *lineLengths) isShorterThanAll(length int) bool {
	return l.lineCount > 1 && l.shortest == l.longest && length < l.shortest
}

// indexCharacters appends the byte offset of each character of line, or nothing if line is ASCII.
func indexCharacters(offsets []int, line []byte) []int {
	if bytes.ContainsFunc(line, func(r rune) bool { return r >= utf8.RuneSelf }) {
		for offset := range string(line) {
			offsets = append(offsets, offset)
		}
	}
	return offsets
}

// cutField returns the part of field that line has. offsets is the result of indexCharacters.
func cutField(line []byte, offsets []int, field source.Field) []byte {
	findOffset := func(index int) int {
		switch {
		case len(offsets) == 0:
			return min(index, len(line))
		case index < len(offsets):
			return offsets[index]
		}
		return len(line)
	}
	start, end := findOffset(field.First-1), findOffset(field.Last)
	return line[start:end:end]
}
