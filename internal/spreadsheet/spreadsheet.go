// Package spreadsheet writes CSV that is safe to open in one.
package spreadsheet

import (
	"bufio"
	"bytes"
	"io"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/waybill-etl/waybill/internal/pg"
)

// Writer writes CSV cell by cell. Flush reports its first error.
type Writer struct {
	out   *bufio.Writer
	line  []byte
	cells int
}

// NewWriter returns a Writer that writes to w.
func NewWriter(w io.Writer) *Writer { return &Writer{out: bufio.NewWriterSize(w, 64<<10)} }

var needsQuotes = [256]bool{'"': true, ',': true, ';': true, '\t': true, '\r': true, '\n': true}

// Text adds a cell, with an apostrophe before it if it could run as a formula.
func (w *Writer) Text(text []byte) {
	if isFormula(text) {
		text = append([]byte{'\''}, text...)
	}
	// Some locales split lines at semicolons, which could bare a formula inside the cell.
	if slices.ContainsFunc(text, func(c byte) bool { return needsQuotes[c] }) {
		text = bytes.Join([][]byte{nil, bytes.ReplaceAll(text, []byte(`"`), []byte(`""`)), nil}, []byte(`"`))
	}
	w.Number(text)
}

// Number adds a cell as it is.
func (w *Writer) Number(text []byte) {
	if w.cells++; w.cells > 1 {
		w.line = append(w.line, ',')
	}
	w.line = append(w.line, text...)
}

// EndRow ends the line.
func (w *Writer) EndRow() {
	if len(w.line) == 0 {
		// Readers pass over an empty line.
		w.line = append(w.line, `""`...)
	}
	w.line = append(w.line, '\n')
	_, _ = w.out.Write(w.line) // the error stays for Flush
	w.line, w.cells = w.line[:0], 0
}

// Flush writes what is buffered.
func (w *Writer) Flush() error { return w.out.Flush() }

// isFormula looks through apostrophes, so that Unescape can tell ours from the text's own.
func isFormula(text []byte) bool {
	first := slices.IndexFunc(text, func(c byte) bool { return c != '\'' && c != ' ' })
	return first >= 0 && text[first] <= '@' && strings.IndexByte("=+-@\t\r", text[first]) >= 0
}

// Unescape takes off the apostrophe that Text added.
func Unescape(text []byte) []byte {
	if isFormula(text) {
		return bytes.TrimPrefix(text, []byte("'"))
	}
	return text
}

// WriteResult writes a query's result with a header, and returns the number of rows.
func WriteResult(out io.Writer, result *pgconn.ResultReader) (rows int64, err error) {
	w := NewWriter(out)
	fields := result.FieldDescriptions()
	add := make([]func([]byte), len(fields))
	for i, field := range fields {
		w.Text([]byte(field.Name))
		if add[i] = w.Text; pg.IsNumber(field.DataTypeOID) {
			add[i] = w.Number
		}
	}
	w.EndRow()
	for ; result.NextRow(); rows++ {
		for i, value := range result.Values() {
			add[i](pg.FormatValue(fields[i].DataTypeOID, value))
		}
		w.EndRow()
	}
	if _, err := result.Close(); err != nil {
		return rows, err
	}
	return rows, w.Flush()
}
