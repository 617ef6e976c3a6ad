package source

import (
	"errors"
	"fmt"
	"io"
	"sync/atomic"
)

// errReadFailed replaces an I/O error on its way through a decoder. The original
// may wrap io.EOF or io.ErrUnexpectedEOF, which would pass for the end of the file.
var errReadFailed = errors.New("read failed")

// CatchIOError calls decode with a reader of the first size bytes of data. If a
// read of data fails, it returns that error unchanged in place of decode's,
// because decoders flatten or discard the errors of their readers.
func CatchIOError(data io.ReaderAt, size int64, decode func(io.ReaderAt) error) error {
	recorder := &errorRecorder{data: data}
	// The section rejects the out-of-range offsets of a corrupt file before they reach data.
	err := decode(io.NewSectionReader(recorder, 0, size))
	if ioError := recorder.first.Load(); ioError != nil {
		return *ioError
	}
	return err
}

// errorRecorder keeps the first error of data. All its reads are in range, so a short read is an error.
type errorRecorder struct {
	data  io.ReaderAt
	first atomic.Pointer[error]
}

func (r *errorRecorder) ReadAt(buffer []byte, offset int64) (int, error) {
	n, err := r.data.ReadAt(buffer, offset)
	if n == len(buffer) {
		return n, nil
	}
	if err == nil || err == io.EOF { //nolint:errorlint // A wrapped io.EOF is the reader's own error, and is kept.
		err = fmt.Errorf("the data ends at offset %d, before its declared size: %w", offset+int64(n), io.ErrUnexpectedEOF)
	}
	r.first.CompareAndSwap(nil, new(err))
	return 0, errReadFailed
}
