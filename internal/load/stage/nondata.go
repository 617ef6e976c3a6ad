package stage

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"github.com/waybill-etl/waybill/internal/delivery"
	"github.com/waybill-etl/waybill/internal/load/nondata"
	"github.com/waybill-etl/waybill/internal/row"
	"github.com/waybill-etl/waybill/internal/source"
	"github.com/waybill-etl/waybill/pipeline"
)

// readDataRecords is readRecords without the records that are not data, which it counts as filtered.
func (r *rowReader) readDataRecords(ctx context.Context, data []byte, skip func([]byte, int64) bool, yield func(*source.Record) error) (err error) {
	p := r.piece
	r.result.NonData.Doubt = p.Reading.Doubt
	if len(p.Reading.Binding.Duplicates) > 0 && p.Fixes == nil {
		yield = r.requireEqualDuplicates(yield)
	}
	// Lines that are selected are known to be data.
	if !p.Shape.IsGrid || p.Fixes != nil || r.lines != nil {
		return r.readRecords(ctx, p, data, skip, yield)
	}
	layout := row.GetLayout(r.Table.Table, p.Reading.Binding.Layout)
	file := nondata.File{Shape: p.Shape, Trailer: layout.Trailer, ParseNumber: r.bestEffort.ParseNumber, Judge: r.judgeRecord,
		Read: func(part source.Part, skip func([]byte, int64) bool, yield func(*source.Record) error) error {
			other := p
			other.Part = part
			return r.readRecords(ctx, other, data, skip, yield)
		}}
	for i, column := range r.inputs {
		isMapped, isNumeric := p.Reading.Binding.Source[i] >= 0, column.Type == pipeline.Integer || column.Type == pipeline.Decimal || column.Type == pipeline.Float
		file.Columns = append(file.Columns, nondata.Column{IsMapped: isMapped, IsSummable: isMapped && isNumeric && !slices.Contains(r.Table.Key, column.Name)})
		file.KnownHeaders = append(append(file.KnownHeaders, column.Name), row.ListDeclaredHeaders(layout, column)...)
	}
	report, err := nondata.Filter(file, p.Part, skip, yield)
	r.result.NonData.Merge(report)
	r.result.Trailer = layout.Trailer
	r.result.Counts.Read, r.result.Counts.Filtered = r.result.Counts.Read+report.FilteredCount, r.result.Counts.Filtered+report.FilteredCount
	return err
}

// judgeRecord returns the verdict that takeRecord would reach without a fix.
func (r *rowReader) judgeRecord(record *source.Record) row.Verdict {
	if record.Malformed != "" {
		return row.Rejected
	}
	_, verdict := r.bestEffort.Decode(nil, r.fillConstants(record.Cells), record.Line)
	return verdict
}

// requireEqualDuplicates returns a yield that fails if two columns with the header of one input differ.
func (r *rowReader) requireEqualDuplicates(yield func(*source.Record) error) func(*source.Record) error {
	reading := r.piece.Reading
	return func(record *source.Record) error {
		for i, duplicate := range reading.Binding.Duplicates {
			first, other := record.Cells[duplicate.Input].Text, record.Cells[len(r.inputs)+len(reading.RemovalMarkers)+i].Text
			if record.Malformed != "" || bytes.Equal(bytes.TrimSpace(first), bytes.TrimSpace(other)) {
				continue
			}
			index := reading.Binding.Source[duplicate.Input]
			return &source.Error{Line: record.Line, Reason: fmt.Sprintf(
				`the header %q appears twice, in columns %d and %d, with different values; say which is %s in its layout's headers, as in {%[4]s: "#%[2]d"}`,
				r.piece.Shape.Header[index], index+1, duplicate.Index+1, r.inputs[duplicate.Input].Name)}
		}
		return yield(record)
	}
}

// CountDataRecords returns Counts without the records that are not data.
func (r Result) CountDataRecords() delivery.RecordCounts {
	counts := r.Counts
	counts.Read, counts.Filtered = counts.Read-r.NonData.FilteredCount, counts.Filtered-r.NonData.FilteredCount
	return counts
}
