package rejects

import (
	"cmp"
	"context"
	"io"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/waybill-etl/waybill/internal/pg"
	"github.com/waybill-etl/waybill/internal/spreadsheet"
	"github.com/waybill-etl/waybill/internal/store"
	"github.com/waybill-etl/waybill/internal/table"
)

const (
	// labelHeader names the column that identifies a row's reject.
	labelHeader = "_reject"
	// fixHeader names the column that says which cells to fix, and takes the confirmation.
	fixHeader, confirmation = "_fix", "ok"
	// fileNameHeader replaces _table and _file in an export for a sender, and so marks one.
	fileNameHeader = "_file_name"
)

var reservedHeaders = []string{labelHeader, "_table", "_file", fileNameHeader, "_line", "_problem", fixHeader, "_raw"}

var plainNumberPattern = regexp.MustCompile(`^-?\d+(\.\d+)?$`)

// WriteCSV writes the rejects that match filter for a person to fix, and returns their number.
// If filter has a sender, the file is for that sender: it has their headers, and no directory or table names.
func WriteCSV(ctx context.Context, tx pgx.Tx, out io.Writer, tables []table.Table, filter store.RejectFilter) (rowCount int, err error) {
	x := exporter{writer: spreadsheet.NewWriter(out), isForSender: filter.Sender != ""}
	if err := forEachEntry(ctx, tx, tables, filter, x.addHeaders); err != nil {
		return 0, err
	}
	x.writeHeader()
	err = forEachEntry(ctx, tx, tables, filter, func(e entry) {
		rowCount++
		x.writeEntry(e)
	})
	return rowCount, cmp.Or(err, x.writer.Flush())
}

type exporter struct {
	writer      *spreadsheet.Writer
	isForSender bool
	// headers are those of the records' cells, each once.
	headers []string
}

func (x *exporter) getHeader(e entry, column string) string {
	if x.isForSender {
		return e.getSenderHeader(column)
	}
	return column
}

// listColumns returns the entry's exported columns. A sender gets those that their file had, and those that need a fix.
func (x *exporter) listColumns(e entry) (names []string) {
	for _, column := range e.inputs {
		if !x.isForSender || !slices.Contains(e.AbsentColumns, column.Name) || slices.Contains(e.listFixableColumns(), column.Name) {
			names = append(names, column.Name)
		}
	}
	return names
}

func (x *exporter) addHeaders(e entry) {
	for _, column := range x.listColumns(e) {
		if header := x.getHeader(e, column); !slices.Contains(x.headers, header) {
			x.headers = append(x.headers, header)
		}
	}
}

func (x *exporter) writeHeader() {
	source := []string{"_table", "_file"}
	if x.isForSender {
		source = []string{fileNameHeader}
	}
	x.writeRow(slices.Concat([]string{labelHeader}, source, []string{"_line", "_problem", fixHeader}, x.headers, []string{"_raw"}))
}

func (x *exporter) writeEntry(e entry) {
	source := []string{e.table.Name, e.File}
	if x.isForSender {
		source = []string{path.Base(e.File)}
	}
	cells := make([]string, len(x.headers))
	for _, column := range x.listColumns(e) {
		if index := slices.Index(x.headers, x.getHeader(e, column)); index >= 0 {
			cells[index] = e.getCell(column).Text
		}
	}
	x.writeRow(slices.Concat([]string{e.formatLabel()}, source, []string{strconv.FormatInt(e.Line, 10), x.formatProblem(e), x.formatInstruction(e)}, cells, []string{e.Raw}))
}

// formatProblem returns the reject's message, in which each fault starts with its exported header.
func (x *exporter) formatProblem(e entry) string {
	var messages []string
	for _, fault := range e.Faults {
		messages = append(messages, strings.Replace(fault.Message, fault.Column, x.getHeader(e, fault.Column), 1))
	}
	return cmp.Or(strings.Join(messages, "; "), e.Message)
}

func (x *exporter) formatInstruction(e entry) string {
	if e.isRecordFault() && !e.isFixed() {
		return "check every cell against _raw, then write " + confirmation + " here"
	}
	var headers []string
	for _, column := range e.listFixableColumns() {
		headers = append(headers, x.getHeader(e, column))
	}
	if x.isForSender {
		// A header may contain spaces.
		return strings.Join(headers, ", ")
	}
	return strings.Join(headers, " ")
}

func (x *exporter) writeRow(cells []string) {
	for _, cell := range cells {
		if plainNumberPattern.MatchString(cell) {
			x.writer.Number([]byte(cell))
		} else {
			x.writer.Text([]byte(pg.SanitizeText(cell)))
		}
	}
	x.writer.EndRow()
}
