package decompress

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"

	"github.com/waybill-etl/waybill/internal/source"
)

// maxMemoryBytes is the size above which a Buffer spills to its file.
const maxMemoryBytes = 32 << 20

// Buffer is an append-only byte store with random access. It keeps up to
// maxMemoryBytes in memory and the rest in an unlinked temporary file. The zero
// value is empty. Concurrent calls of ReadAt are safe while there is no Write.
type Buffer struct {
	file     *os.File
	fileSize int64
	tail     bytes.Buffer // the bytes after those in file
}

// ReadAll copies reader into a new Buffer.
func ReadAll(ctx context.Context, reader io.Reader) (*Buffer, error) {
	buffer := new(Buffer)
	if _, err := io.Copy(buffer, source.NewContextReader(ctx, reader)); err != nil {
		_ = buffer.Close()
		return nil, err
	}
	return buffer, nil
}

func (b *Buffer) Write(data []byte) (int, error) {
	if b.tail.Len()+len(data) > maxMemoryBytes {
		if err := b.spill(); err != nil {
			return 0, err
		}
	}
	return b.tail.Write(data)
}

func (b *Buffer) spill() (err error) {
	if b.file == nil {
		if b.file, err = os.CreateTemp("", "waybill-"); err != nil {
			return err
		}
		if err := os.Remove(b.file.Name()); err != nil {
			return err
		}
	}
	n, err := b.tail.WriteTo(b.file)
	b.fileSize += n
	return err
}

// Size returns the number of bytes written.
func (b *Buffer) Size() int64 { return b.fileSize + int64(b.tail.Len()) }

// ReadAt implements io.ReaderAt.
func (b *Buffer) ReadAt(data []byte, offset int64) (n int, err error) {
	if offset < 0 {
		return 0, errors.New("negative offset")
	}
	if offset < b.fileSize {
		if n, err = b.file.ReadAt(data[:min(int64(len(data)), b.fileSize-offset)], offset); err != nil {
			return n, err
		}
	}
	if start := offset + int64(n) - b.fileSize; 0 <= start && start < int64(b.tail.Len()) {
		n += copy(data[n:], b.tail.Bytes()[start:])
	}
	if n < len(data) {
		return n, io.EOF
	}
	return n, nil
}

// Close releases the temporary file, if there is one.
func (b *Buffer) Close() error {
	if b.file == nil {
		return nil
	}
	return b.file.Close()
}
