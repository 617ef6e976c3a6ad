// Package text is the base of the line-oriented formats: it decodes, buffers and splits text.
package text

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"sync"
	"unicode/utf8"

	"github.com/waybill-etl/waybill/internal/source"
)

// BufferBytes is the initial size of a Window.
const BufferBytes = 256 << 10

var bufferPool = sync.Pool{New: func() any { return new([BufferBytes]byte) }}

// Window is a sliding window over a stream of UTF-8 text. It keeps the current
// record in memory, counts lines, and validates the encoding one buffer at a time.
type Window struct {
	Data []byte
	Pos  int   // the index in Data of the next record
	Line int64 // the line at Pos
	// Encoding is the canonical name of the input's encoding.
	Encoding string

	atEOF bool  // nothing follows Data
	base  int64 // the stream offset of Data[0]
	// No record of the part starts at or after endOffset. Reading continues past
	// it, so that a record is the same for any part boundaries.
	endOffset int64
	// size is that of the text, estimated unless isSizeExact.
	size        int64
	isSizeExact bool
	// tailStart is the result of findTailStart.
	tailStart int
	marksTail bool

	validatedEnd   int  // Data[:validatedEnd] is valid text
	invalidIndex   int  // the index in Data of the first invalid byte, or math.MaxInt
	skipValidation bool // for a caller that needs only record boundaries

	lf, cr, quote byteFinder

	reader       io.Reader
	pooledBuffer *[BufferBytes]byte
}

// newStreamWindow returns an empty window. stream yields the input in the given encoding.
func newStreamWindow(ctx context.Context, stream io.Reader, encoding string, part source.Part) *Window {
	buffer := bufferPool.Get().(*[BufferBytes]byte)
	w := NewWindow(buffer[:0])
	w.reader, w.Encoding, w.pooledBuffer = source.NewContextReader(ctx, newDecoder(stream, encoding)), encoding, buffer
	w.base, w.Line, w.atEOF = part.Start, part.Line, false
	if part.End > 0 {
		w.endOffset = part.End
	}
	return w
}

// NewWindow returns a window over data, which is complete and valid UTF-8. It needs no Release.
func NewWindow(data []byte) *Window {
	w := &Window{Data: data, Line: 1, atEOF: true, endOffset: math.MaxInt64, invalidIndex: math.MaxInt, tailStart: math.MaxInt}
	w.resetFinders()
	return w
}

// Release returns the buffer of a window from OpenStart or OpenPart to the pool.
func (w *Window) Release() { bufferPool.Put(w.pooledBuffer) }

// Offset returns the stream offset of Pos.
func (w *Window) Offset() int64 { return w.base + int64(w.Pos) }

// RemainingPart returns the part from Pos to the end of the file, for a window from OpenStart.
func (w *Window) RemainingPart() source.Part {
	return source.Part{Start: w.Offset(), Line: w.Line, Bytes: max(w.size-w.Offset(), 0)}
}

// IsDone reports whether the part has no more records.
func (w *Window) IsDone() bool { return w.atEOF && w.Pos == len(w.Data) || w.Offset() >= w.endOffset }

// IsFull reports whether the window holds source.MaxRecordBytes from Pos on, and so cannot grow.
func (w *Window) IsFull() bool { return len(w.Data)-w.Pos >= source.MaxRecordBytes }

// IsValidBefore reports whether Data[:end] is valid in the input's encoding.
func (w *Window) IsValidBefore(end int) bool { return end <= w.invalidIndex }

// Fill discards Data[:Pos] and reads more, growing the buffer if the current record fills it.
func (w *Window) Fill() error {
	if w.IsFull() {
		if !w.IsValidBefore(len(w.Data)) {
			return w.newEncodingError()
		}
		return source.NewRecordTooLongError(w.Line)
	}
	unread, buffer := w.Data[w.Pos:], w.Data[:cap(w.Data)]
	if len(unread) == len(buffer) {
		buffer = make([]byte, min(4*len(buffer), source.MaxRecordBytes))
	}
	copy(buffer, unread)
	n, err := io.ReadFull(w.reader, buffer[len(unread):])
	if w.atEOF = errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF); err != nil && !w.atEOF {
		return err
	}
	w.Data, w.base, w.validatedEnd, w.Pos = buffer[:len(unread)+n], w.Offset(), max(w.validatedEnd-w.Pos, 0), 0
	w.resetFinders()
	w.tailStart = w.findTailStart()
	if !w.skipValidation {
		w.validateEncoding()
	}
	return nil
}

// validateEncoding validates the new bytes, except a last character that may be incomplete.
func (w *Window) validateEncoding() {
	added := w.Data[w.validatedEnd:]
	for length := 1; !w.atEOF && length < utf8.UTFMax && length <= len(added); length++ {
		if tail := added[len(added)-length:]; !utf8.FullRune(tail) {
			added = added[:len(added)-length]
			break
		}
	}
	w.invalidIndex = math.MaxInt
	if i := findInvalidByte(added, w.Encoding); i >= 0 {
		w.invalidIndex, added = w.validatedEnd+i, added[:i]
	}
	w.validatedEnd += len(added)
}

func findInvalidByte(text []byte, encoding string) int {
	if encoding != utf8Name {
		// A decoder writes the replacement character for invalid input.
		return bytes.Index(text, []byte(string(utf8.RuneError)))
	}
	if utf8.Valid(text) {
		return -1
	}
	for i := 0; ; {
		r, size := utf8.DecodeRune(text[i:])
		if r == utf8.RuneError && size == 1 {
			return i
		}
		i += size
	}
}

func (w *Window) newEncodingError() error {
	line := w.Line + w.CountLineBreaks(w.Pos, w.invalidIndex)
	if w.atEOF && !utf8.FullRune(w.Data[w.invalidIndex:]) && len(w.Data)-w.invalidIndex > 1 {
		return source.NewTruncatedError(line)
	}
	example := "windows-1252"
	if w.Encoding != utf8Name {
		example = utf8Name
	}
	return &source.Error{Line: line, Reason: fmt.Sprintf(
		"the text is not valid %s; set its layout's encoding, or pass it as in --encoding %s", w.Encoding, example)}
}

// ConsumeRecord returns Data[Pos:end], which contains lineBreakCount line breaks, and advances past it.
func (w *Window) ConsumeRecord(end int, lineBreakCount int64) ([]byte, error) {
	if !w.IsValidBefore(end) {
		return nil, w.newEncodingError()
	}
	text := w.Data[w.Pos:end]
	w.SkipRecord(end, lineBreakCount)
	return text, nil
}

// SkipRecord is ConsumeRecord without the validation.
func (w *Window) SkipRecord(end int, lineBreakCount int64) {
	w.Pos, w.Line = w.SkipLineBreak(end), w.Line+lineBreakCount+1
}

// ReadLine returns the next physical line, or io.EOF.
func (w *Window) ReadLine() ([]byte, error) {
	for !w.IsDone() {
		if end := w.FindLineEnd(w.Pos); w.IsLineComplete(end) {
			return w.ConsumeRecord(end, 0)
		}
		if err := w.Fill(); err != nil {
			return nil, err
		}
	}
	return nil, io.EOF
}

// TruncateToBufferedLines ends the stream after the last complete line in Data.
// It returns false if no complete line follows Pos.
func (w *Window) TruncateToBufferedLines() bool {
	if w.atEOF {
		return true
	}
	end := bytes.LastIndexAny(w.Data[:len(w.Data)-1], "\r\n")
	if end < w.Pos {
		return false
	}
	w.Data, w.atEOF = w.Data[:w.SkipLineBreak(end)], true
	w.resetFinders()
	return true
}
