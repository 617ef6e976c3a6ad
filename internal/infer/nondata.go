package infer

import (
	"context"
	"slices"
	"strconv"

	"github.com/waybill-etl/waybill/internal/cell"
	"github.com/waybill-etl/waybill/internal/load/nondata"
	"github.com/waybill-etl/waybill/internal/row"
	"github.com/waybill-etl/waybill/internal/source"
	"github.com/waybill-etl/waybill/internal/source/formats"
	"github.com/waybill-etl/waybill/pipeline"
)

// filterResult describes the records of a part that are not data, and has the lines of those that are not comments.
type filterResult struct {
	report nondata.Report
	lines  []int64
}

// readData yields all cells of the data records of a part. It filters repeated headers, totals and footnotes as a run does,
// since those would turn numbers into text. The first rows stand in for the types, which are not known yet.
func (in *input) readData(ctx context.Context, content source.Input, part source.Part, yield func(*source.Record)) (result filterResult, err error) {
	selection := source.Selection{Columns: projectAll(len(in.shape.Header)), IncludesNonData: true}
	if !in.shape.IsGrid {
		for i := range in.unreadable {
			selection.Columns[i].Index = -1
		}
		return result, formats.Read(ctx, content, in.shape, part, selection, func(record *source.Record) error {
			yield(record)
			return nil
		})
	}
	file, parser := nondata.File{Shape: in.shape, Trailer: in.layout.Trailer}, newParser(pipeline.Column{Type: pipeline.Decimal}, "")
	for i, header := range in.shape.Header {
		isSummable := i < len(in.isNumeric) && in.isNumeric[i] && !namesIdentity(toSnakeCase(header))
		file.Columns = append(file.Columns, nondata.Column{IsMapped: true, IsSummable: isSummable})
	}
	file.ParseNumber = func(_ int, c source.Cell) (float64, bool) {
		value, problem := parser.Append(nil, viewText(c), c.Typed)
		if problem != "" {
			return 0, false
		}
		number, err := strconv.ParseFloat(string(cell.AppendText(nil, pipeline.Decimal, value)), 64)
		return number, err == nil
	}
	file.Judge = func(record *source.Record) row.Verdict {
		for i, c := range record.Cells {
			text := viewText(c)
			if i < len(in.isNumeric) && in.isNumeric[i] && text != "" && !slices.Contains(nullMarkers[:], text) {
				if _, isNumber := file.ParseNumber(i, c); !isNumber {
					return row.Rejected
				}
			}
		}
		if record.Malformed != "" {
			return row.Rejected
		}
		return row.Valid
	}

	// pending has the lines that the filter has taken and not yet yielded. Its further reads only gather statistics.
	var pending []int64
	isFirstRead := true
	file.Read = func(part source.Part, _ func([]byte, int64) bool, take func(*source.Record) error) error {
		isTracked := isFirstRead
		isFirstRead = false
		return formats.Read(ctx, content, in.shape, part, selection, func(record *source.Record) error {
			if isTracked && !record.IsComment {
				pending = append(pending, record.Line)
			}
			return take(record)
		})
	}
	result.report, err = nondata.Filter(file, part, nil, func(record *source.Record) error {
		index := slices.Index(pending, record.Line)
		result.lines, pending = append(result.lines, pending[:index]...), slices.Delete(pending, 0, index+1)
		yield(record)
		return nil
	})
	result.lines = append(result.lines, pending...)
	return result, err
}

// findNumericColumns marks the columns in which at least half of the values are numbers.
func findNumericColumns(rows []sampleRow) (isNumeric []bool) {
	classifier := newClassifier()
	for column := range findTableWidth(rows) {
		margin, numberCount := 0, 0
		for _, r := range rows {
			if class := classifier.classifyCell(r.getCell(column)); class == kindNames[isNumber] {
				margin, numberCount = margin+1, numberCount+1
			} else if class != "" {
				margin--
			}
		}
		isNumeric = append(isNumeric, numberCount > 0 && margin >= 0)
	}
	return isNumeric
}
