// Package parquet reads Parquet files, one projected column at a time.
package parquet

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/parquet-go/parquet-go"
	thrift "github.com/parquet-go/parquet-go/format"

	"github.com/waybill-etl/waybill/internal/source"
	"github.com/waybill-etl/waybill/internal/source/decompress"
)

const (
	fileKind = "Parquet file"
	// typicalCellBytes estimates the decoded size of a cell.
	typicalCellBytes = 8
	// maxUnindexedParts limits the parts of a row group without a page index, since
	// each must decompress all the pages before its own.
	maxUnindexedParts = 4
	// rowsPerCancelCheck is the number of rows between two checks of the context.
	rowsPerCancelCheck = 1024
)

// Format is the source.Format of Parquet.
type Format struct{}

// parquetFile is a file whose footer has been read.
type parquetFile struct {
	*parquet.File
	data io.ReaderAt
	// leafElements are the schema elements of the leaf columns, by index.
	leafElements []*thrift.SchemaElement
}

// withFile reads the footer of input and calls use.
func withFile(ctx context.Context, input source.Input, use func(parquetFile) error) error {
	return decompress.WithRandomAccess(ctx, input, func(data io.ReaderAt, size int64) error {
		file, err := readFooter(data, size)
		if err != nil {
			return err
		}
		return use(parquetFile{file, data, listLeafElements(file)})
	})
}

func listLeafElements(file *parquet.File) (elements []*thrift.SchemaElement) {
	schema := file.Metadata().Schema
	var visit func(column *parquet.Column)
	visit = func(column *parquet.Column) {
		if column.Leaf() {
			elements = append(elements, &schema[0])
		}
		schema = schema[1:] // the schema lists the columns in preorder
		for _, child := range column.Columns() {
			visit(child)
		}
	}
	visit(file.Root())
	return elements
}

// recoverCorruption, when deferred, converts a panic of parquet-go on a corrupt file to an error.
func recoverCorruption(err *error) {
	if cause := recover(); cause != nil {
		*err = source.NewCorruptError(fileKind, fmt.Errorf("%v", cause))
	}
}

func readFooter(data io.ReaderAt, size int64) (file *parquet.File, err error) {
	defer recoverCorruption(&err)
	file, err = parquet.OpenFile(data, size, parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
	// parquet-go has no error value for an encrypted or signed footer.
	if err != nil && strings.Contains(err.Error(), "no DecryptionConfig") {
		return nil, source.Errorf("the Parquet file is encrypted, which is not supported; write it without encryption")
	}
	if err != nil {
		return nil, source.NewCorruptError(fileKind, err)
	}
	var rowCount int64
	for _, group := range file.Metadata().RowGroups {
		if rowCount += group.NumRows; group.NumRows < 0 {
			return nil, source.NewCorruptError(fileKind, fmt.Errorf("a row group has %d rows", group.NumRows))
		}
	}
	if rowCount < file.NumRows() {
		return nil, source.NewCorruptError(fileKind, fmt.Errorf("it has %d of its %d rows", rowCount, file.NumRows()))
	}
	return file, nil
}

func (f parquetFile) estimateGroupBytes(index int) int64 {
	group := &f.Metadata().RowGroups[index]
	return max(group.TotalByteSize, group.NumRows*int64(len(group.Columns))*typicalCellBytes)
}

// Inspect implements source.Format.
func (Format) Inspect(ctx context.Context, input source.Input, _ source.Options, _ func([]string) int) (shape source.Shape, err error) {
	err = withFile(ctx, input, func(file parquetFile) error {
		for _, column := range file.Root().Columns() {
			shape.Header = append(shape.Header, strings.TrimSpace(strings.ToValidUTF8(column.Name(), "_")))
		}
		if len(shape.Header) == 0 {
			return source.NewEmptyError()
		}
		for i := range file.RowGroups() {
			shape.Body.Bytes += file.estimateGroupBytes(i)
		}
		return nil
	})
	return shape, err
}

// Split implements source.Format.
func (Format) Split(ctx context.Context, input source.Input, shape source.Shape, partBytes int64) (parts []source.Part, err error) {
	if shape.Body.Bytes > partBytes && !source.IsGzip(input.Name) {
		err = withFile(ctx, input, func(file parquetFile) error {
			parts = splitRowGroups(file, partBytes)
			return nil
		})
	}
	if err == nil && len(parts) == 0 {
		parts = []source.Part{shape.Body}
	}
	return parts, err
}

// splitRowGroups merges small row groups and divides large ones.
func splitRowGroups(file parquetFile, partBytes int64) []source.Part {
	var parts []source.Part
	var firstRow int64
	for i, group := range file.Metadata().RowGroups {
		size := file.estimateGroupBytes(i)
		partCount := min(max((size+partBytes/2)/partBytes, 1), group.NumRows, file.Size())
		if len(group.Columns) == 0 || group.Columns[0].OffsetIndexOffset == 0 {
			partCount = min(partCount, maxUnindexedParts)
		}
		for partIndex := range partCount {
			part := source.Part{Bytes: size / partCount, Start: firstRow + group.NumRows*partIndex/partCount, End: firstRow + group.NumRows*(partIndex+1)/partCount}
			if last := len(parts) - 1; last >= 0 && parts[last].Bytes+part.Bytes <= partBytes {
				parts[last].Bytes, parts[last].End = parts[last].Bytes+part.Bytes, part.End
			} else {
				parts = append(parts, part)
			}
		}
		firstRow += group.NumRows
	}
	return parts
}

// Read implements source.Format.
func (Format) Read(ctx context.Context, input source.Input, _ source.Shape, part source.Part, selection source.Selection, yield func(*source.Record) error) error {
	return withFile(ctx, input, func(file parquetFile) error { return readPart(ctx, file, part, selection.Columns, yield) })
}

func readPart(ctx context.Context, file parquetFile, part source.Part, projection []source.ProjectedColumn, yield func(*source.Record) error) error {
	rows := rowReader{budget: decompress.NewBudget(file.Size()), record: source.Record{Cells: make([]source.Cell, len(projection))}}
	rows.record.SetRenderer(func(buffer []byte) []byte { return source.AppendCSV(buffer, rows.record.Cells) })
	defer rows.close()
	for i, projected := range projection {
		if projected.Index < 0 || projected.Index >= len(file.Root().Columns()) {
			continue
		}
		column, err := newColumnReader(file, file.Root().Columns()[projected.Index], projected.Type, &rows.record.Cells[i])
		if err != nil {
			return err
		}
		rows.columns = append(rows.columns, column)
	}
	var firstRow int64
	for i, group := range file.RowGroups() {
		start, end := max(part.Start, firstRow), firstRow+group.NumRows()
		if part.End > 0 {
			end = min(end, part.End)
		}
		if start < end {
			if err := rows.seek(file, i, start-firstRow); err != nil {
				return err
			}
			if err := rows.readRows(ctx, start, end, yield); err != nil {
				return err
			}
		}
		firstRow += group.NumRows()
	}
	return nil
}

// rowReader assembles records from the projected columns.
type rowReader struct {
	columns []*columnReader
	record  source.Record
	budget  decompress.Budget
}

func (r *rowReader) seek(file parquetFile, group int, row int64) (err error) {
	defer recoverCorruption(&err)
	memory := newPageMemory(file.Size())
	for _, column := range r.columns {
		if err := column.seek(file, group, row, memory); err != nil {
			return source.NewCorruptError(fileKind, err)
		}
	}
	return nil
}

func (r *rowReader) readRows(ctx context.Context, start, end int64, yield func(*source.Record) error) error {
	for row := start; row < end; row++ {
		if (row-start)%rowsPerCancelCheck == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		r.record.Line = row + 1
		if err := r.readRecord(); err != nil {
			return err
		}
		if err := yield(&r.record); err != nil {
			return err
		}
	}
	return nil
}

func (r *rowReader) readRecord() (err error) {
	defer recoverCorruption(&err)
	r.record.Malformed = ""
	size := 0
	for _, column := range r.columns {
		if err := column.readCell(); err != nil {
			return source.NewCorruptError(fileKind, err)
		}
		if size += len(column.cell.Text); size > source.MaxRecordBytes {
			return source.NewRecordTooLongError(r.record.Line)
		}
		if column.hasInvalidUTF8() {
			r.record.Malformed = fmt.Sprintf("column %q holds bytes that are not UTF-8 text", column.name)
		}
	}
	return r.budget.ConsumeRow(size)
}

func (r *rowReader) close() {
	for _, column := range r.columns {
		column.close()
	}
}
