package text

import (
	"bufio"
	"bytes"
	"context"
	"io"

	"github.com/waybill-etl/waybill/internal/source"
	"github.com/waybill-etl/waybill/internal/source/decompress"
)

// OpenStart returns a filled window at the first character of input. A byte order mark overrides encodingLabel.
func OpenStart(ctx context.Context, input source.Input, encodingLabel string) (*Window, error) {
	encoding, err := resolveEncoding(encodingLabel)
	if err != nil {
		return nil, err
	}
	stream, err := decompress.OpenStream(input)
	if err != nil {
		return nil, err
	}
	buffered := bufio.NewReaderSize(stream, 16)
	prefix, err := buffered.Peek(len(byteOrderMark))
	if source.IgnoreEOF(err) != nil {
		return nil, err
	}
	w := newStreamWindow(ctx, buffered, selectEncoding(prefix, encoding), source.Part{Line: 1})
	w.size = decompress.EstimateSize(input)
	if err := w.Fill(); err != nil {
		w.Release()
		return nil, err
	}
	if bytes.HasPrefix(w.Data, []byte(byteOrderMark)) {
		w.Pos = len(byteOrderMark)
	}
	return w, nil
}

// OpenPart returns a window at the start of part.
func OpenPart(ctx context.Context, input source.Input, shape source.Shape, part source.Part) (*Window, error) {
	if isSeekable(input, shape) {
		w := newStreamWindow(ctx, io.NewSectionReader(input.Data, part.Start, max(input.Size-part.Start, 0)), utf8Name, part)
		w.size, w.isSizeExact = input.Size, true
		return w, nil
	}
	stream, err := decompress.OpenStream(input)
	if err != nil {
		return nil, err
	}
	w := newStreamWindow(ctx, stream, shape.Encoding, part)
	if _, err := io.CopyN(io.Discard, w.reader, part.Start); err != nil {
		w.Release()
		return nil, err
	}
	return w, nil
}

// isSeekable reports whether offsets into the decoded text are also offsets into input.Data.
func isSeekable(input source.Input, shape source.Shape) bool {
	return shape.Encoding == utf8Name && !source.IsGzip(input.Name)
}

// CheckNotBinary returns an error if prefix has the signature of a common binary format.
func CheckNotBinary(prefix []byte) error {
	for signature, kind := range map[string]string{
		source.ZipSignature: ".xlsx or .zip", "\x1F\x8B": ".gz", "PAR1\x15": ".parquet", source.OLESignature: ".xls",
	} {
		if bytes.HasPrefix(prefix, []byte(signature)) {
			return source.Errorf("the file is not text, and looks like %s; give it the right extension", kind)
		}
	}
	return nil
}
