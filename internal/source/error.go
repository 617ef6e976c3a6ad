package source

import (
	"errors"
	"fmt"
	"io"
)

// These limits are well above real use, and bound the memory that reading one file allocates.
const (
	MaxRecordBytes = 16 << 20
	MaxColumns     = 16384
)

// Error means that the input is invalid, so a retry will not help. Any other
// error from a format is an I/O error or the caller's own.
type Error struct {
	// Line is the line of the error, or 0 if it concerns the whole file.
	Line   int64
	Reason string
	// Empty means that the file has no content.
	Empty bool
	// Unrecognized means that the file is intact, but has none of the expected names.
	Unrecognized bool
	// RecordPaths has the candidates if a document has several lists of records.
	RecordPaths []string
}

func (e *Error) Error() string {
	if e.Line > 0 {
		return fmt.Sprintf("line %d: %s", e.Line, e.Reason)
	}
	return e.Reason
}

// Errorf returns an *Error that concerns the whole file.
func Errorf(format string, args ...any) error {
	return &Error{Reason: fmt.Sprintf(format, args...)}
}

// NewEmptyError returns the *Error for a file without content.
func NewEmptyError() error {
	return &Error{Reason: "the file is empty", Empty: true}
}

// NewRecordTooLongError returns the *Error for a record over MaxRecordBytes.
func NewRecordTooLongError(line int64) error {
	return &Error{Line: line, Reason: fmt.Sprintf("the row is longer than %d MB, which is the limit", MaxRecordBytes>>20)}
}

// NewTruncatedError returns the *Error for a file that ends inside a record.
func NewTruncatedError(line int64) error {
	return &Error{Line: line, Reason: "the file ends in the middle of a row, so it was cut short; ask for it again"}
}

// NewCorruptError converts a decoder's error to an *Error. kind names the file
// type, such as "zip archive". Use CatchIOError to recover an I/O error that caused err.
func NewCorruptError(kind string, err error) error {
	if invalid, ok := errors.AsType[*Error](err); ok {
		return invalid
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return Errorf("the %s was cut short; ask for it again", kind)
	}
	return Errorf("the %s is damaged or was cut short (%v); ask for it again", kind, err)
}

// IgnoreEOF returns nil if err is io.EOF, and otherwise err.
func IgnoreEOF(err error) error {
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}
