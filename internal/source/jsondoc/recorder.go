package jsondoc

import (
	"bytes"
	"io"
	"slices"

	"github.com/waybill-etl/waybill/internal/source"
)

// readBytes limits one read, so that the decoder does not read far past the current token.
const readBytes = 256 << 10

// recorder keeps the recent bytes that pass through it, for their line numbers and the source text of records.
type recorder struct {
	reader io.Reader
	err    error // the last error of Read, other than io.EOF
	data   []byte
	base   int64 // the stream offset of data[0]
	// keptOffset is the offset of the first byte that is still needed.
	keptOffset int64
	// line is the line at lineOffset, which is at least keptOffset.
	line, lineOffset int64
}

func (r *recorder) Read(buffer []byte) (int, error) {
	if unneeded := r.keptOffset - r.base; unneeded > 0 {
		r.data, r.base = r.data[:copy(r.data, r.data[unneeded:])], r.keptOffset
	}
	if len(r.data) > source.MaxRecordBytes {
		r.err = source.NewRecordTooLongError(r.line)
	}
	if r.err != nil {
		return 0, r.err
	}
	n, err := r.reader.Read(buffer[:min(len(buffer), readBytes)])
	if len(r.data)+n > cap(r.data) {
		r.data = slices.Grow(r.data, len(r.data)+n) // append alone grows a large slice in small steps
	}
	r.data, r.err = append(r.data, buffer[:n]...), source.IgnoreEOF(err)
	return n, err
}

func (r *recorder) getRange(start, end int64) []byte { return r.data[start-r.base : end-r.base] }

// findLine returns the line at offset, or at the highest offset of an earlier call.
func (r *recorder) findLine(offset int64) int64 {
	if offset = min(offset, r.base+int64(len(r.data))); offset > r.lineOffset {
		r.line, r.lineOffset = r.line+int64(bytes.Count(r.getRange(r.lineOffset, offset), []byte("\n"))), offset
	}
	return r.line
}
