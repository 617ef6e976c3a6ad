package rejects

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/waybill-etl/waybill/internal/row"
	"github.com/waybill-etl/waybill/internal/store"
	"github.com/waybill-etl/waybill/internal/table"
	"github.com/waybill-etl/waybill/pipeline"
)

// entry is an open reject, or one with a live fix, and its table.
type entry struct {
	store.Reject
	table  table.Table
	inputs []pipeline.Column
}

func forEachEntry(ctx context.Context, tx pgx.Tx, tables []table.Table, filter store.RejectFilter, visit func(entry)) error {
	for _, t := range tables {
		inputs := t.Inputs()
		if err := store.OpenTable(tx, t).ForEachReject(ctx, filter, func(reject store.Reject) { visit(entry{reject, t, inputs}) }); err != nil {
			return err
		}
	}
	return nil
}

// The first letters of the labels of an open reject and of a fix. They differ so that
// an old export of rejects cannot replace a fix.
const (
	rejectPrefix = "R"
	fixPrefix    = "F"
)

// formatLabel returns text that a spreadsheet does not reformat, and that matches no reject of another database.
func (e entry) formatLabel() string {
	prefix := rejectPrefix
	if e.isFixed() {
		prefix = fixPrefix
	}
	return fmt.Sprintf("%s%d-%.6s", prefix, e.ID, e.Hash)
}

func (e entry) isFixed() bool { return e.Fix != nil }

// getCell returns a column's cell, with the fix if there is one.
func (e entry) getCell(name string) store.Cell {
	if cell, isFixed := e.Fix[name]; isFixed {
		return cell
	}
	return e.Record.Cells[name]
}

// isRecordFault reports whether the record failed as a whole, and not in an input cell.
// Such a record may be valid unchanged and yet be wrong, so its fix needs a confirmation.
func (e entry) isRecordFault() bool {
	return len(e.Faults) == 0 || slices.ContainsFunc(e.Faults, func(fault row.Fault) bool {
		return !slices.ContainsFunc(e.inputs, func(input pipeline.Column) bool { return input.Name == fault.Column })
	})
}

// listFixableColumns returns the columns whose cells a replay takes.
func (e entry) listFixableColumns() (names []string) {
	isRecordFault := e.isRecordFault()
	for _, column := range e.inputs {
		if isRecordFault || slices.ContainsFunc(e.Faults, func(fault row.Fault) bool { return fault.Column == column.Name }) {
			names = append(names, column.Name)
		}
	}
	return names
}

// getSenderHeader returns the header that a column had in the entry's file, or the column's name if that cannot be used.
func (e entry) getSenderHeader(name string) string {
	if header := e.Headers[name]; !slices.Contains(reservedHeaders, header) {
		return cmp.Or(header, name)
	}
	return name
}
