package rejects

import (
	"errors"
	"strconv"
	"strings"

	"github.com/waybill-etl/waybill/internal/pg"
	"github.com/waybill-etl/waybill/internal/row"
	"github.com/waybill-etl/waybill/internal/source"
	"github.com/waybill-etl/waybill/internal/spreadsheet"
	"github.com/waybill-etl/waybill/internal/store"
	"github.com/waybill-etl/waybill/pipeline"
)

func unescapeCell(cell source.Cell) source.Cell {
	cell.Text = []byte(pg.SanitizeText(string(spreadsheet.Unescape(cell.Text))))
	return cell
}

// normalizeCell converts a date or number to its canonical text, so that no later delivery's conventions can change it.
func (e entry) normalizeCell(column pipeline.Column, cell source.Cell, settings row.Settings) (store.Cell, error) {
	exported, text := e.getCell(column.Name), string(cell.Text)
	// A cell that had not failed gets back the leading zeros that a spreadsheet dropped.
	if text == pg.SanitizeText(exported.Text) || e.isRecordFault() && text != "" && text == strings.TrimLeft(exported.Text, "0") {
		if !e.isRecordFault() || e.isFixed() {
			return exported, nil
		}
		cell = source.Cell{Text: []byte(exported.Text), Typed: exported.Typed}
	}
	if row.Conventional(column) {
		if text, err := row.Canonical(e.table.Table, e.Record.Layout, column, settings, cell); err == nil {
			return store.Cell{Text: text, Typed: true}, nil
		} else if errors.Is(err, row.ErrAmbiguous) {
			return store.Cell{}, err
		}
	}
	return store.Cell{Text: string(cell.Text), Typed: cell.Typed}, nil
}

// isSameValue reports whether a cell has the exported value, or one that a spreadsheet may have reformatted it to.
func (e entry) isSameValue(column pipeline.Column, cell source.Cell) bool {
	exported := e.getCell(column.Name)
	oldText, newText := strings.TrimSpace(pg.SanitizeText(exported.Text)), strings.TrimSpace(string(cell.Text))
	oldNumber, oldErr := strconv.ParseFloat(oldText, 64)
	newNumber, newErr := strconv.ParseFloat(newText, 64)
	if strings.ReplaceAll(oldText, "\r\n", "\n") == strings.ReplaceAll(newText, "\r\n", "\n") || oldErr == nil && newErr == nil && oldNumber == newNumber {
		return true
	}
	for _, settings := range []row.Settings{{DateOrder: pipeline.DayFirst, Decimal: pipeline.Comma}, {DateOrder: pipeline.MonthFirst, Decimal: pipeline.Dot}} {
		oldValue, oldErr := row.Canonical(e.table.Table, e.Record.Layout, column, settings, source.Cell{Text: []byte(exported.Text), Typed: exported.Typed})
		newValue, newErr := row.Canonical(e.table.Table, e.Record.Layout, column, settings, cell)
		if oldErr == nil && newErr == nil && oldValue == newValue {
			return true
		}
	}
	return false
}
