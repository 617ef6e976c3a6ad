// Package decompress reads gzip files and zip archives within an expansion limit.
package decompress

import (
	"context"
	"io"

	"github.com/klauspost/compress/gzip"

	"github.com/waybill-etl/waybill/internal/source"
)

// typicalGzipRatio estimates the decompressed size, because gzip's own length field wraps at 4 GB.
const typicalGzipRatio = 6

const gzipKind = "gzip file"

// EstimateSize returns the decompressed size of input, which is exact unless it is gzip.
func EstimateSize(input source.Input) int64 {
	if source.IsGzip(input.Name) {
		return input.Size * typicalGzipRatio
	}
	return input.Size
}

// OpenStream returns the decompressed bytes of input, from the start.
func OpenStream(input source.Input) (io.Reader, error) {
	return openStream(input, NewBudget(input.Size))
}

func openStream(input source.Input, budget Budget) (io.Reader, error) {
	stored := io.NewSectionReader(input.Data, 0, input.Size)
	if !source.IsGzip(input.Name) {
		return stored, nil
	}
	reader, err := gzip.NewReader(stored)
	if err != nil {
		return nil, source.NewCorruptError(gzipKind, err)
	}
	return &limitedReader{reader, gzipKind, budget}, nil
}

// WithRandomAccess calls use with the decompressed bytes of input. Gzip data is
// first decompressed into a Buffer.
func WithRandomAccess(ctx context.Context, input source.Input, use func(data io.ReaderAt, size int64) error) error {
	return withRandomAccess(ctx, input, NewBudget(input.Size), use)
}

func withRandomAccess(ctx context.Context, input source.Input, budget Budget, use func(data io.ReaderAt, size int64) error) error {
	if !source.IsGzip(input.Name) {
		return use(input.Data, input.Size)
	}
	stream, err := openStream(input, budget)
	if err != nil {
		return err
	}
	buffer, err := ReadAll(ctx, stream)
	if err != nil {
		return err
	}
	defer buffer.Close()
	return source.CatchIOError(buffer, buffer.Size(), func(data io.ReaderAt) error {
		// The limits of a gzip file and of a workbook inside it must not multiply.
		if err := checkZipExpansion(data, buffer.Size(), budget); err != nil {
			return err
		}
		return use(data, buffer.Size())
	})
}
