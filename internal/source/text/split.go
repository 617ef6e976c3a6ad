package text

import (
	"context"

	"github.com/waybill-etl/waybill/internal/parallel"
	"github.com/waybill-etl/waybill/internal/source"
)

// NewSkipFunc returns a function that skips the next record of a window, or returns io.EOF.
type NewSkipFunc func(*Window) (skipRecord func() error)

// recordRange is the byte range of consecutive whole records.
type recordRange struct {
	start, end, lineCount int64
}

// Split divides shape.Body into parts of equal size, each extended to a record
// boundary. The parts are scanned in parallel, on the speculation that the first
// line of each starts a record. A part is scanned again if its predecessor ends elsewhere.
func Split(ctx context.Context, input source.Input, shape source.Shape, partBytes int64, newSkipFunc NewSkipFunc) ([]source.Part, error) {
	body := shape.Body
	if body.Bytes <= partBytes || !isSeekable(input, shape) {
		return []source.Part{body}, nil
	}
	partCount := (body.Bytes + partBytes - 1) / partBytes
	computeBoundary := func(i int) int64 { return body.Start + (body.Bytes+partCount-1)/partCount*int64(i) }
	scanPart := func(ctx context.Context, part source.Part, startsMidLine bool) (recordRange, error) {
		w, err := OpenPart(ctx, input, shape, part)
		if err != nil {
			return recordRange{}, err
		}
		defer w.Release()
		w.skipValidation = true
		if startsMidLine {
			_, err = w.ReadLine()
		}
		start, line := w.Offset(), w.Line
		for skipRecord := newSkipFunc(w); err == nil; {
			err = skipRecord()
		}
		return recordRange{start, w.Offset(), w.Line - line}, source.IgnoreEOF(err)
	}

	speculated := make([]recordRange, partCount)
	err := parallel.Each(ctx, len(speculated), func(ctx context.Context, i int) error {
		// A wrong speculation can fail on a valid file, so only the second scan reports errors.
		part := source.Part{Start: max(computeBoundary(i)-1, body.Start), End: computeBoundary(i + 1)}
		if scanned, err := scanPart(ctx, part, i > 0); err == nil {
			speculated[i] = scanned
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	var parts []source.Part
	for i, next := 0, body; i < len(speculated) && next.Start < input.Size; i++ {
		scanned := speculated[i]
		if next.End = computeBoundary(i + 1); next.Start >= next.End {
			continue
		}
		if scanned.start != next.Start || scanned.end == 0 {
			if scanned, err = scanPart(ctx, next, false); err != nil {
				return nil, err
			}
		}
		parts = append(parts, source.Part{Start: scanned.start, End: scanned.end, Line: next.Line, Bytes: scanned.end - scanned.start})
		next = source.Part{Start: scanned.end, Line: next.Line + scanned.lineCount}
	}
	return parts, nil
}

// SplitLines is Split for a format in which each line is a record.
func SplitLines(ctx context.Context, input source.Input, shape source.Shape, partBytes int64) ([]source.Part, error) {
	return Split(ctx, input, shape, partBytes, func(w *Window) func() error {
		return func() error {
			_, err := w.ReadLine()
			return err
		}
	})
}
