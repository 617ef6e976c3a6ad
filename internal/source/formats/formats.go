// Package formats reads an input in the format that its name selects. An error of
// Input.Data is returned unchanged, and invalid content gives a *source.Error.
package formats

import (
	"cmp"
	"context"
	"errors"
	"io"

	"github.com/waybill-etl/waybill/internal/source"
	"github.com/waybill-etl/waybill/internal/source/csv"
	"github.com/waybill-etl/waybill/internal/source/decompress"
	"github.com/waybill-etl/waybill/internal/source/document"
	"github.com/waybill-etl/waybill/internal/source/fixed"
	"github.com/waybill-etl/waybill/internal/source/jsondoc"
	"github.com/waybill-etl/waybill/internal/source/jsonl"
	"github.com/waybill-etl/waybill/internal/source/parquet"
	"github.com/waybill-etl/waybill/internal/source/workbook"
	"github.com/waybill-etl/waybill/internal/source/xls"
	"github.com/waybill-etl/waybill/internal/source/xlsx"
	"github.com/waybill-etl/waybill/internal/source/xmldoc"
)

// findFormat returns nil if the extension of name is not supported.
func findFormat(name string) source.Format {
	if source.LacksExtension(name) {
		return csv.Format{}
	}
	switch source.FormatExtension(name) {
	case ".csv", ".tsv", ".tab", ".psv", ".txt", ".dat":
		return csv.Format{}
	case ".jsonl", ".ndjson":
		return jsonl.Format{}
	case ".parquet", ".parq", ".pq":
		return parquet.Format{}
	case ".json":
		return jsondoc.Format
	case ".xml":
		return xmldoc.Format
	case ".xls":
		return xls.Format
	case ".xlsx", ".xlsm", ".xlsb", ".ods":
		// The last two are listed so that they fail with a remedy instead of being ignored.
		return xlsx.Format
	}
	return nil
}

// IsSupported reports whether name selects a format. A .zip name does not, but its members may.
func IsSupported(name string) bool { return findFormat(name) != nil }

// IsDocument reports whether name selects a JSON or XML document.
func IsDocument(name string) bool {
	_, isDocument := findFormat(name).(document.Format)
	return isDocument
}

// IsText reports whether input is uncompressed delimited text or JSON Lines. Its error is an I/O error.
func IsText(input source.Input) (isText bool, err error) {
	if source.IsGzip(input.Name) || !IsSupported(input.Name) {
		return false, nil
	}
	err = withFormat(input, func(format source.Format, _ source.Input) error {
		switch format.(type) {
		case csv.Format, jsonl.Format:
			isText = true
		}
		return nil
	})
	if _, isInvalid := errors.AsType[*source.Error](err); isInvalid {
		return false, nil
	}
	return isText, err
}

// Inspect is source.Format.Inspect, where score may be nil. For a zip archive it
// returns the *source.Error that says why its members could not be listed.
func Inspect(ctx context.Context, input source.Input, options source.Options, score func(header []string) int) (source.Shape, error) {
	if input.Size == 0 {
		return source.Shape{}, source.NewEmptyError()
	}
	if source.IsZip(input.Name) {
		return source.Shape{}, source.CatchIOError(input.Data, input.Size, func(data io.ReaderAt) error {
			_, err := decompress.ListMembers(data, input.Size)
			return cmp.Or(err, source.Errorf("the zip archive was still being written; run again"))
		})
	}
	if score == nil {
		score = func([]string) int { return 0 }
	}
	var shape source.Shape
	err := withFormat(input, func(format source.Format, input source.Input) (err error) {
		if shape, err = applyFields(format, options.Fields).Inspect(ctx, input, options, score); len(shape.Header) > source.MaxColumns {
			return source.Errorf("the file has over %d columns, which is the limit", source.MaxColumns)
		} else if err != nil {
			return err
		}
		return decompress.CheckExpansion(ctx, input)
	})
	if err != nil {
		return source.Shape{}, err
	}
	return shape, nil
}

// ListSheets returns the names of a workbook's visible sheets. An input of another format has none.
func ListSheets(ctx context.Context, input source.Input) (names []string, err error) {
	err = withFormat(input, func(format source.Format, input source.Input) (err error) {
		if book, isWorkbook := format.(workbook.Format); isWorkbook {
			names, err = book.ListSheets(ctx, input)
		}
		return err
	})
	return names, err
}

// Split is source.Format.Split.
func Split(ctx context.Context, input source.Input, shape source.Shape, partBytes int64) (parts []source.Part, err error) {
	err = withFormat(input, func(format source.Format, input source.Input) (err error) {
		parts, err = applyFields(format, shape.Fields).Split(ctx, input, shape, max(partBytes, 1))
		return err
	})
	if err != nil {
		return nil, err
	}
	return parts, nil
}

// Read is source.Format.Read.
func Read(ctx context.Context, input source.Input, shape source.Shape, part source.Part, selection source.Selection, yield func(*source.Record) error) error {
	return withFormat(input, func(format source.Format, input source.Input) error {
		return applyFields(format, shape.Fields).Read(ctx, input, shape, part, selection, yield)
	})
}

// withFormat calls use with the format of input, and gives an I/O error precedence over its result.
func withFormat(input source.Input, use func(source.Format, source.Input) error) error {
	format := findFormat(input.Name)
	if format == nil {
		return source.Errorf("files of this kind cannot be read; save it as CSV, .xlsx, Parquet, JSON or XML")
	}
	return source.CatchIOError(input.Data, input.Size, func(data io.ReaderAt) error {
		input := source.Input{Name: input.Name, Data: data, Size: input.Size}
		format, err := refineFormat(input, format)
		if err != nil {
			return err
		}
		return use(format, input)
	})
}

// applyFields replaces delimited text by fixed-width text if the layout has fields.
func applyFields(format source.Format, fields []source.Field) source.Format {
	if _, isText := format.(csv.Format); isText && len(fields) > 0 {
		return fixed.Format{}
	}
	return format
}
