package infer

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/waybill-etl/waybill/internal/source"
	"github.com/waybill-etl/waybill/internal/source/formats"
	"github.com/waybill-etl/waybill/internal/source/header"
)

// inspect sets the input's shape by its layout. It finds the header itself only for a layout without a header_line.
func (in *input) inspect(ctx context.Context, content source.Input) (err error) {
	l := in.layout
	in.shape, err = formats.Inspect(ctx, content, source.Options{
		Encoding: in.encoding.label, Sheet: in.sheet, RecordPath: in.recordPath, CommentPrefix: l.CommentPrefix, Escape: l.EscapeChar,
		HeaderLine: int64(l.HeaderLine), HeaderRows: l.CountHeaderRows(), HasNoHeader: l.CountHeaderRows() == 0,
	}, nil)
	return err
}

// findStructure sets the input's shape, and the settings with which a run finds the same.
func (in *input) findStructure(ctx context.Context, content source.Input) error {
	in.layout.RecordPath, in.reasons["record_path"] = in.recordPath, "the document has several lists of records"
	if err := in.inspect(ctx, content); err != nil || !in.shape.IsGrid {
		return err
	}
	in.layout.HeaderRows = new(0)
	rows, err := in.readFirstRows(ctx, content)
	if err != nil {
		return err
	}
	if in.shape.Separator != "" && hasCommentLines(rows) {
		in.layout.CommentPrefix, in.reasons["comment_prefix"] = "#", "a guess: lines that start with it have no cells"
		if rows, err = in.readFirstRows(ctx, content); err != nil {
			return err
		}
	}
	if len(rows) == 0 {
		return source.NewEmptyError()
	}

	found := detectHeader(rows)
	first := rows[found.index]
	in.isNumeric = findNumericColumns(rows[found.index+found.rowCount:])
	in.layout.HeaderLine, in.layout.HeaderRows = first.line, &found.rowCount
	in.reasons["header_line"] = fmt.Sprintf("a guess: %s above it is a title", quote(strings.Join(rows[0].listFilled(), ", ")))
	switch firstText := quote(strings.Join(first.cells[:first.measureWidth()], ", ")); found.rowCount {
	case 0:
		in.reasons["header_rows"] = "a guess: " + firstText + " is data like the rows below it; name the columns yourself"
	case 1:
		in.layout.HeaderRows = nil
	default:
		in.reasons["header_rows"] = "a guess: the rows below " + firstText + " continue the header"
	}
	if err := in.inspect(ctx, content); err != nil {
		return err
	}
	// A run finds a header by its names, wherever it is. A fixed line is needed only where rows above it could be data.
	hasWideTitle := slices.ContainsFunc(rows[:found.index], func(r sampleRow) bool { return len(r.listFilled()) > 1 })
	if found.index == 0 || found.rowCount == 1 && !hasWideTitle {
		in.layout.HeaderLine = 0
	}
	return nil
}

// readFirstRows reads without a header.
func (in *input) readFirstRows(ctx context.Context, content source.Input) (rows []sampleRow, err error) {
	// The widest row may be a title or the header, and so be wider than the shape of the data.
	width := len(in.shape.Header)
	if err := in.inspect(ctx, content); err != nil {
		return nil, err
	}
	selection := source.Selection{Columns: projectAll(max(width, len(in.shape.Header)))}
	err = formats.Read(ctx, content, in.shape, in.shape.Body, selection, func(record *source.Record) error {
		r := sampleRow{int(record.Line), mapSlice(record.Cells, func(c source.Cell) string { return strings.Clone(viewText(c)) })}
		if r.measureWidth() > 0 && !in.shape.IsComment(record.Text()) {
			rows = append(rows, r)
		}
		if len(rows) == header.MaxRows {
			return errStop
		}
		return nil
	})
	// Without its header, a file's short last row may look truncated. The full read judges that.
	if errors.Is(err, errStop) || isInputError(err) && len(rows) > 0 {
		return rows, nil
	}
	return rows, err
}

func projectAll(width int) []source.ProjectedColumn {
	columns := make([]source.ProjectedColumn, width)
	for i := range columns {
		columns[i].Index = i
	}
	return columns
}

// hasCommentLines reports whether some lines start with #, and none of those is a row or the header of the table.
func hasCommentLines(rows []sampleRow) bool {
	isMarked := func(r sampleRow) bool { return strings.HasPrefix(r.cells[0], "#") }
	others := slices.DeleteFunc(slices.Clone(rows), isMarked)
	width := findTableWidth(others)
	if len(others) == len(rows) || width < 2 {
		return false
	}
	hasHeader := detectHeader(others).rowCount > 0
	return !slices.ContainsFunc(rows, func(r sampleRow) bool {
		isProse := strings.HasPrefix(r.cells[0], "# ") && (hasHeader || r.measureWidth() != width)
		return isMarked(r) && r.measureWidth() > 1 && !isProse
	})
}

// findUnreadableColumns tries each column alone, and reports whether some but not all fail, as a Parquet map does.
func (in *input) findUnreadableColumns(ctx context.Context, content source.Input) bool {
	in.unreadable = map[int]error{}
	for i := range in.shape.Header {
		selection := source.Selection{Columns: []source.ProjectedColumn{{Index: i}}}
		if err := formats.Read(ctx, content, in.shape, in.shape.Body, selection, func(*source.Record) error { return errStop }); isInputError(err) {
			in.unreadable[i] = err
		}
	}
	return len(in.unreadable) > 0 && len(in.unreadable) < len(in.shape.Header)
}
