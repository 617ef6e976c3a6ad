package infer

import (
	"context"
	"fmt"
	"slices"

	"github.com/waybill-etl/waybill/pipeline"
)

// table is the inputs that have the same columns, and what is inferred about them.
type table struct {
	name     string
	inputs   []*input
	senders  []*sender
	rowCount int64

	// columns starts with placeholders, the columns that paths and sheet names fill.
	columns, placeholders []*column
	columnNames           namespace
	// sheet is the placeholder for the sheet's name, and sheetName the one sheet to read. Either may be unset.
	sheet     *column
	sheetName string

	files, exclude []string

	// sampleInputs has the input of each sampled row.
	sampleInputs []*input
	key          []*column
	mode         pipeline.Mode
	completeFor  []string
	references   []reference
	// nearKey is a candidate that some rows repeat or lack, and refusedKey one that is unique only by chance.
	nearKey, refusedKey                         []*column
	keyComment, modeComment, completeForComment string
}

type column struct {
	pipeline.Column
	// first is the field that names it, or nil for a placeholder. keys are those of all its fields.
	first *field
	keys  []string
	profile
	// remark explains a type that may surprise.
	remark string
	// sample holds the hashes of the first rows' values, if rows can be matched by the column.
	sample []uint64
}

// analyze infers all that concerns this table alone, but for its patterns.
func (t *table) analyze(ctx context.Context, o Options) error {
	t.nameColumns()
	t.findSenders()
	t.resolveTypes(o)
	for _, s := range t.senders {
		s.resolveNameOrder()
	}
	if err := t.takeSample(ctx); err != nil {
		return err
	}
	return t.chooseMode(ctx)
}

// validate reports whether the table can be defined. If not, it gives the cause to its inputs as their failure.
func (t *table) validate(o Options) bool {
	const maxColumns = 1590 // PostgreSQL's 1,600, less Waybill's own
	t.renameReservedColumns()
	t.choosePatterns(nil)
	_, err := pipeline.Build(pipeline.Spec{Name: "draft", Tables: []pipeline.Table{t.define(t.chooseLayouts(o))}})
	if len(t.columns) > maxColumns {
		err = fmt.Errorf("it has %d columns, and a table can have %d", len(t.columns), maxColumns)
	}
	for _, in := range t.inputs {
		in.failure = err
	}
	return err == nil
}

func (t *table) hasDatedInput() bool {
	return slices.ContainsFunc(t.inputs, func(in *input) bool { return in.path.isDated() })
}

// findSheetName returns the sheet that the table must name: the one that all its workbooks use, if one of them has others.
func (t *table) findSheetName() string {
	sheets := listDistinct(mapSlice(t.inputs, func(in *input) string { return in.sheet }))
	sheets = slices.DeleteFunc(sheets, func(sheet string) bool { return sheet == "" })
	if len(sheets) != 1 || !slices.ContainsFunc(t.inputs, func(in *input) bool { return in.hasOtherSheets }) {
		return ""
	}
	return sheets[0]
}

func listNames(columns []*column) []string {
	return mapSlice(columns, func(c *column) string { return c.Name })
}

func mapSlice[From, To any](list []From, convert func(From) To) []To {
	var converted []To
	for _, item := range list {
		converted = append(converted, convert(item))
	}
	return converted
}

// listDistinct returns the first occurrence of each item.
func listDistinct[T comparable](list []T) (distinct []T) {
	seen := map[T]bool{}
	for _, item := range list {
		if !seen[item] {
			distinct, seen[item] = append(distinct, item), true
		}
	}
	return distinct
}
