package rejects

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/waybill-etl/waybill/internal/row"
	"github.com/waybill-etl/waybill/internal/source"
	"github.com/waybill-etl/waybill/internal/source/formats"
	"github.com/waybill-etl/waybill/internal/spreadsheet"
	"github.com/waybill-etl/waybill/internal/store"
	"github.com/waybill-etl/waybill/internal/table"
)

// FixFile is the content of an edited copy of what WriteCSV wrote.
type FixFile struct {
	// Fixes are for open rejects, and Replacements for live fixes. At most one of them is set.
	Fixes, Replacements []store.Fix
	IgnoredEdits        []IgnoredEdit
	// StaleCount counts the rows that name no open reject or live fix, UneditedCount those whose failed cells
	// are unchanged, and UnconfirmedCount those that lack their confirmation.
	StaleCount, UneditedCount, UnconfirmedCount int
}

// IgnoredEdit is a change to a cell that had not failed, which a replay does not take.
type IgnoredEdit struct {
	Line             int64
	Header, Old, New string
}

// recordIdentity is equal for the rejects to which one fix applies.
type recordIdentity struct{ table, sender, hash string }

func (e entry) identify() recordIdentity { return recordIdentity{e.table.Name, e.Sender, e.Hash} }

type importer struct {
	FixFile
	settings row.Settings
	header   []string
	// selection has the label, the confirmation and then the other columns that are read.
	selection source.Selection

	entryByLabel map[string]entry
	seenLabels   map[string]bool
	liveFixes    map[recordIdentity][]entry
	newFixes     map[recordIdentity]store.Cells
}

// ReadFixFile reads the fixes in a file of any format. If sender is set, it takes only that sender's.
func ReadFixFile(ctx context.Context, tx pgx.Tx, input source.Input, reading store.Reading, tables []table.Table, sender string) (*FixFile, error) {
	shape, err := formats.Inspect(ctx, input, source.Options{Encoding: reading.Encoding}, func(header []string) int { return min(slices.Index(header, labelHeader)+1, 1) })
	if err != nil {
		return nil, err
	}
	if !slices.Contains(shape.Header, labelHeader) {
		return nil, errors.New("it has no " + labelHeader + " column; start from what 'waybill rejects --csv' writes")
	}
	m := &importer{settings: row.Settings{DateOrder: reading.DateOrder, Decimal: reading.Decimal}, entryByLabel: map[string]entry{},
		seenLabels: map[string]bool{}, liveFixes: map[recordIdentity][]entry{}, newFixes: map[recordIdentity]store.Cells{}}
	for _, header := range shape.Header {
		m.header = append(m.header, string(spreadsheet.Unescape([]byte(header))))
	}
	m.selection.Columns = []source.ProjectedColumn{{Index: slices.Index(m.header, labelHeader)}, {Index: slices.Index(m.header, fixHeader)}}
	for _, isFixed := range []bool{false, true} {
		if err := forEachEntry(ctx, tx, tables, store.RejectFilter{Sender: sender, IsFixed: isFixed}, m.addEntry); err != nil {
			return nil, err
		}
	}
	err = formats.Read(ctx, input, shape, shape.Body, m.selection, func(record *source.Record) error {
		if err := m.readRecord(record); err != nil {
			return fmt.Errorf("line %d: %w", record.Line, err)
		}
		return nil
	})
	if err == nil && len(m.Fixes) > 0 && len(m.Replacements) > 0 {
		return nil, errors.New("it both fixes open rejects and replaces fixes; replay those as two files")
	}
	return &m.FixFile, err
}

func (m *importer) addEntry(e entry) {
	if m.entryByLabel[e.formatLabel()] = e; e.isFixed() {
		m.liveFixes[e.identify()] = append(m.liveFixes[e.identify()], e)
	}
	for _, column := range e.inputs {
		if index := m.findHeader(e, column.Name); index >= 0 && m.findCell(index) < 0 {
			m.selection.Columns = append(m.selection.Columns, source.ProjectedColumn{Index: index, Type: column.Type})
		}
	}
}

// findHeader returns the index of a column in the file's header, or -1.
func (m *importer) findHeader(e entry, column string) int {
	if slices.Contains(m.header, fileNameHeader) {
		return slices.Index(m.header, e.getSenderHeader(column))
	}
	return slices.Index(m.header, column)
}

// findCell returns the index in a record's cells of the column at headerIndex, or -1.
func (m *importer) findCell(headerIndex int) int {
	return slices.IndexFunc(m.selection.Columns, func(c source.ProjectedColumn) bool { return c.Index == headerIndex && headerIndex >= 0 })
}

func (m *importer) readRecord(record *source.Record) error {
	label := string(bytes.TrimSpace(record.Cells[0].Text))
	e, isKnown := m.entryByLabel[label]
	needsConfirmation := isKnown && e.isRecordFault() && !e.isFixed()
	switch {
	case record.Malformed != "":
		return errors.New(record.Malformed)
	case !isKnown:
		m.StaleCount++
		return nil
	case m.seenLabels[label]:
		return fmt.Errorf("the reject %s comes a second time; keep one fix for it", label)
	case needsConfirmation && !bytes.EqualFold(bytes.TrimSpace(record.Cells[1].Text), []byte(confirmation)):
		m.UnconfirmedCount++
		return nil
	}
	m.seenLabels[label] = true

	cells, err := m.readFixedCells(e, record)
	switch {
	case err != nil:
		return err
	case !needsConfirmation && maps.Equal(cells, e.Fix):
		m.UneditedCount++
		return nil
	}
	return m.addFix(e, store.Fix{Reject: e.ID, Line: record.Line, Cells: cells})
}

// readFixedCells returns the fixable cells that differ from the rejected record, and notes the edits to the others.
func (m *importer) readFixedCells(e entry, record *source.Record) (store.Cells, error) {
	cells, fixable := store.Cells{}, e.listFixableColumns()
	for _, column := range e.inputs {
		headerIndex, isFixable := m.findHeader(e, column.Name), slices.Contains(fixable, column.Name)
		if headerIndex < 0 && isFixable {
			return nil, fmt.Errorf("the column %s, which needs the fix, is gone", column.Name)
		} else if headerIndex < 0 {
			continue
		}
		given := unescapeCell(record.Cells[m.findCell(headerIndex)])
		if !isFixable {
			// An export for a sender leaves such a cell blank.
			isOmitted := len(given.Text) == 0 && slices.Contains(e.AbsentColumns, column.Name)
			if !isOmitted && !e.isSameValue(column, given) {
				m.IgnoredEdits = append(m.IgnoredEdits, IgnoredEdit{record.Line, m.header[headerIndex], e.getCell(column.Name).Text, string(given.Text)})
			}
		} else if cell, err := e.normalizeCell(column, given, m.settings); err != nil {
			return nil, err
		} else if cell != e.Record.Cells[column.Name] {
			cells[column.Name] = cell
		}
	}
	return cells, nil
}

func (m *importer) addFix(e entry, fix store.Fix) error {
	identity := e.identify()
	other, hasOther := m.newFixes[identity]
	if live := m.liveFixes[identity]; len(live) > 0 && !e.isFixed() {
		other, hasOther = live[0].Fix, true
	}
	if hasOther && !maps.Equal(other, fix.Cells) {
		return errors.New("an identical record has another fix, and the two could not be told apart when they come again; have the sender correct them")
	}
	m.newFixes[identity] = fix.Cells
	switch {
	case !e.isFixed():
		m.Fixes = append(m.Fixes, fix)
	case !hasOther:
		for _, identical := range m.liveFixes[identity] {
			m.Replacements = append(m.Replacements, store.Fix{Reject: identical.ID, Line: fix.Line, Cells: fix.Cells})
		}
		// An invalid replacement would drop the row that the old fix gave.
		if err := e.validateFix(fix.Cells, m.settings); err != nil {
			return fmt.Errorf("%w; correct it, or use --dismiss to end the fix", err)
		}
	}
	return nil
}

// validateFix fails if a fix leaves the record invalid.
func (e entry) validateFix(fix store.Cells, settings row.Settings) error {
	decoder, err := row.NewDecoder(e.table.Table, e.Record.Layout, settings)
	if err != nil {
		return err
	}
	if _, verdict := decoder.Decode(nil, ApplyFix(e.Record, e.inputs, fix), e.Line); verdict != row.Rejected {
		return nil
	}
	var messages []string
	for _, fault := range decoder.Faults() {
		messages = append(messages, fault.Message)
	}
	return errors.New(strings.Join(messages, "; "))
}
