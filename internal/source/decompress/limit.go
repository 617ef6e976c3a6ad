package decompress

import (
	"bufio"
	"context"
	"errors"
	"io"

	"github.com/waybill-etl/waybill/internal/source"
)

// Compressed data may expand to minExpansionLimit bytes or to maxExpansionRatio times its size, whichever is more.
const (
	minExpansionLimit = 256 << 20
	maxExpansionRatio = 200
)

// maxDeflateRatio is the highest ratio that the DEFLATE format can reach.
const maxDeflateRatio = 1032

// longRowBytes is the length above which a row counts against a Budget. Shorter
// rows exceed maxExpansionRatio in ordinary files, such as those with constant columns.
const longRowBytes = 4 << 10

var errExpansion = source.Errorf("the file expands to over %d times its size, which is the limit; if that is right, send it as plain CSV", maxExpansionRatio)

// Budget is the number of bytes that a file may still expand to.
type Budget int64

// NewBudget returns the expansion limit of a file of storedSize bytes.
func NewBudget(storedSize int64) Budget {
	return Budget(max(minExpansionLimit, storedSize*maxExpansionRatio))
}

// Consume subtracts byteCount, and returns a *source.Error if that exceeds the budget.
func (b *Budget) Consume(byteCount int) error {
	if *b -= Budget(byteCount); *b < 0 {
		return errExpansion
	}
	return nil
}

// ConsumeRow is Consume for one row of a format that stores a repeated value once.
func (b *Budget) ConsumeRow(byteCount int) error {
	if byteCount <= longRowBytes {
		return nil
	}
	return b.Consume(byteCount)
}

// CheckExpansion returns a *source.Error if input is gzip and exceeds its expansion
// limit, so that the file is refused before any of its rows is staged.
func CheckExpansion(ctx context.Context, input source.Input) error {
	budget := NewBudget(input.Size)
	if !source.IsGzip(input.Name) || Budget(input.Size*maxDeflateRatio) <= budget {
		return nil
	}
	stream, err := openStream(input, budget)
	if err == nil {
		_, err = io.Copy(io.Discard, source.NewContextReader(ctx, stream))
	}
	return err
}

// checkNestedExpansion returns errExpansion if a zip member is itself gzip or a zip
// archive, such as a workbook, and exceeds budget. Its format reports other errors.
func checkNestedExpansion(ctx context.Context, member source.Input, budget Budget) error {
	stream, err := openStream(member, budget)
	if err == nil {
		buffered := bufio.NewReader(source.NewContextReader(ctx, stream))
		if prefix, _ := buffered.Peek(len(source.ZipSignature)); string(prefix) == source.ZipSignature {
			err = withRandomAccess(ctx, member, budget, func(data io.ReaderAt, size int64) error { return checkZipExpansion(data, size, budget) })
		} else if source.IsGzip(member.Name) {
			_, err = io.Copy(io.Discard, buffered)
		}
	}
	if _, isInvalid := errors.AsType[*source.Error](err); isInvalid && !errors.Is(err, errExpansion) {
		return nil
	}
	return err
}

// checkZipExpansion returns errExpansion if data is a zip archive whose members exceed budget.
func checkZipExpansion(data io.ReaderAt, size int64, budget Budget) error {
	if _, err := openZip(data, size, zipKind, budget); errors.Is(err, errExpansion) {
		return err
	}
	return nil
}

// LimitExpansion limits what a decoder makes of storedSize bytes, and converts its errors to *source.Error.
func LimitExpansion(decoder io.Reader, kind string, storedSize int64) io.Reader {
	return &limitedReader{decoder, kind, NewBudget(storedSize)}
}

// limitedReader limits a decompressor's output, and converts its errors to *source.Error.
type limitedReader struct {
	reader io.Reader
	kind   string
	budget Budget
}

func (r *limitedReader) Read(buffer []byte) (int, error) {
	n, err := r.reader.Read(buffer)
	if err := r.budget.Consume(n); err != nil {
		return 0, err
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return n, source.NewCorruptError(r.kind, err)
	}
	return n, err
}
