package rejects

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/waybill-etl/waybill/internal/pg"
	"github.com/waybill-etl/waybill/internal/row"
	"github.com/waybill-etl/waybill/internal/source"
	"github.com/waybill-etl/waybill/internal/store"
	"github.com/waybill-etl/waybill/internal/table"
)

// Form is an open reject with its cells, for editing in place.
type Form struct {
	store.Reject
	Table  string
	Fields []Field
	// Problem says why the record, with the texts of Fields, cannot be loaded. It is empty if it can.
	Problem string

	entry entry
}

// Field is one cell of a Form.
type Field struct {
	// Header is the one that the column has in the sender's file.
	Column, Header, Text string
	// IsFixable means that a fix takes this cell.
	IsFixable bool
}

// ListForms returns the open rejects that have one of the IDs, in the order of ids.
func ListForms(ctx context.Context, tx pgx.Tx, tables []table.Table, ids []int64) (forms []Form, err error) {
	if len(ids) == 0 {
		return nil, nil
	}
	err = forEachEntry(ctx, tx, tables, store.RejectFilter{IDs: ids}, func(e entry) {
		form, fixable := Form{Reject: e.Reject, Table: e.table.Name, Problem: e.Message, entry: e}, e.listFixableColumns()
		for _, column := range e.inputs {
			form.Fields = append(form.Fields, Field{column.Name, e.getSenderHeader(column.Name), pg.SanitizeText(e.getCell(column.Name).Text), slices.Contains(fixable, column.Name)})
		}
		forms = append(forms, form)
	})
	slices.SortFunc(forms, func(a, b Form) int { return cmp.Compare(slices.Index(ids, a.ID), slices.Index(ids, b.ID)) })
	return forms, err
}

// FormatKey returns the texts of the key's cells that are not blank.
func (f Form) FormatKey() string {
	var texts []string
	for _, name := range f.entry.table.Key {
		if text := f.Record.Cells[name].Text; text != "" && !f.entry.isRecordFault() {
			texts = append(texts, text)
		}
	}
	return strings.Join(texts, ", ")
}

// FormatSenderProblem returns the reject's message, with the sender's headers in place of the columns' names.
func (f Form) FormatSenderProblem() string {
	return (&exporter{isForSender: true}).formatProblem(f.entry)
}

// BuildFixes returns the fixes that the fixable Fields of some forms give, and sets the Problem of each form.
// A form that has a Problem gives no fix.
func BuildFixes(ctx context.Context, tx pgx.Tx, tables []table.Table, forms []Form) ([]store.Fix, error) {
	m := &importer{liveFixes: map[recordIdentity][]entry{}, newFixes: map[recordIdentity]store.Cells{}}
	filter := store.RejectFilter{IsFixed: true}
	if len(forms) == 1 {
		filter.Sender = forms[0].Sender
	}
	if err := forEachEntry(ctx, tx, tables, filter, func(e entry) { m.liveFixes[e.identify()] = append(m.liveFixes[e.identify()], e) }); err != nil {
		return nil, err
	}
	for i := range forms {
		forms[i].Problem = ""
		if err := m.addForm(forms[i]); errors.Is(err, row.ErrAmbiguous) {
			cause, _, _ := strings.Cut(err.Error(), "; pass --")
			forms[i].Problem = cause + "; write a date as 2026-01-31, and a number as 1234 or 1.2340"
		} else if err != nil {
			forms[i].Problem = err.Error()
		}
	}
	return m.Fixes, nil
}

func (m *importer) addForm(form Form) error {
	e, cells := form.entry, store.Cells{}
	for i, field := range form.Fields {
		if !field.IsFixable {
			continue
		}
		cell, err := e.normalizeCell(e.inputs[i], source.Cell{Text: []byte(pg.SanitizeText(field.Text))}, m.settings)
		if err != nil {
			return err
		}
		if cell != e.Record.Cells[field.Column] {
			cells[field.Column] = cell
		}
	}
	if err := e.validateFix(cells, m.settings); err != nil {
		return err
	}
	// An unedited record can pass here and yet have failed in its file, under that file's date order or decimal mark.
	if !e.isRecordFault() && maps.Equal(cells, e.Fix) {
		return errors.New(e.Message)
	}
	return m.addFix(e, store.Fix{Reject: e.ID, Line: e.Line, Cells: cells})
}
