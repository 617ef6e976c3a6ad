// Package rejects exports rejected rows and live fixes for a spreadsheet, and imports the edited file.
package rejects

import (
	"github.com/waybill-etl/waybill/internal/row"
	"github.com/waybill-etl/waybill/internal/source"
	"github.com/waybill-etl/waybill/internal/store"
	"github.com/waybill-etl/waybill/pipeline"
)

// NewRecord stores cells, which align with inputs. It stores a date or number as
// getValue returns it, since a later delivery may have other conventions.
func NewRecord(layout string, inputs []pipeline.Column, cells []source.Cell, getValue func(column string) (string, bool)) store.Record {
	record := store.Record{Layout: layout, Cells: make(store.Cells, len(cells))}
	for i, column := range inputs {
		if len(cells[i].Text) == 0 {
			continue
		}
		record.Cells[column.Name] = store.Cell{Text: string(cells[i].Text), Typed: cells[i].Typed}
		if !row.Conventional(column) {
			continue
		}
		if text, ok := getValue(column.Name); ok {
			record.Cells[column.Name] = store.Cell{Text: text, Typed: true}
		}
	}
	return record
}

// ApplyFix returns the record's cells, aligned with inputs, overridden by those of fix.
func ApplyFix(r store.Record, inputs []pipeline.Column, fix store.Cells) []source.Cell {
	cells := make([]source.Cell, len(inputs))
	for i, column := range inputs {
		cell, fixed := fix[column.Name]
		if !fixed {
			cell = r.Cells[column.Name]
		}
		cells[i] = source.Cell{Text: []byte(cell.Text), Typed: cell.Typed, IsCanonical: cell.Typed && row.Conventional(column)}
	}
	return cells
}
