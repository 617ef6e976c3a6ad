package console

import (
	"fmt"
	"io"
	"os"
	"unicode/utf8"

	"golang.org/x/term"

	"github.com/waybill-etl/waybill/internal/report/summary"
)

// NewDataWriter returns a writer for CSV, JSON or a file's bytes. A pipe or a file receives them unchanged.
// A terminal receives control codes as JSON escapes, except for tabs and line ends.
func NewDataWriter(file *os.File) io.Writer {
	if !term.IsTerminal(int(file.Fd())) {
		return file
	}
	return &escapingWriter{w: file}
}

type escapingWriter struct {
	w io.Writer
	// pending is an incomplete character, or a carriage return that a line feed may follow.
	pending []byte
}

func (e *escapingWriter) Write(data []byte) (int, error) {
	var escaped []byte
	text := string(e.pending) + string(data)
	for utf8.FullRuneInString(text) && text != "\r" {
		r, size := utf8.DecodeRuneInString(text)
		switch {
		case r == utf8.RuneError && size == 1:
			escaped = fmt.Appendf(escaped, `\x%02x`, text[0])
		case r == '\t', r == '\n', r == '\r' && text[1] == '\n', !summary.IsControlCode(r):
			escaped = append(escaped, text[:size]...)
		default:
			escaped = fmt.Appendf(escaped, `\u%04x`, r)
		}
		text = text[size:]
	}
	e.pending = []byte(text)
	if _, err := e.w.Write(escaped); err != nil {
		return 0, err
	}
	return len(data), nil
}
