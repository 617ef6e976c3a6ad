package match

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"github.com/waybill-etl/waybill/internal/delivery"
	"github.com/waybill-etl/waybill/internal/row"
	"github.com/waybill-etl/waybill/internal/source"
	"github.com/waybill-etl/waybill/pipeline"
)

// layoutGroup is the layouts that read a file with equal options, so that only headers tell them apart.
type layoutGroup struct {
	options source.Options
	layouts []pipeline.Layout
}

// groupLayouts groups layouts by their options. sheet is set if the table's sheet has placeholders.
func (m *Matcher) groupLayouts(layouts []pipeline.Layout, sheet string, flags delivery.Flags) (groups []layoutGroup) {
	for _, layout := range layouts {
		options := buildOptions(layout, flags)
		options.Sheet, options.ListsOtherSheets = cmp.Or(sheet, m.formatSheetName()), sheet == ""
		index := slices.IndexFunc(groups, func(g layoutGroup) bool { return reflect.DeepEqual(g.options, options) })
		if index < 0 {
			groups, index = append(groups, layoutGroup{options: options}), len(groups)
		}
		groups[index].layouts = append(groups[index].layouts, layout)
	}
	return groups
}

// formatSheetName returns the table's sheet setting as a literal name.
func (m *Matcher) formatSheetName() string {
	return strings.ReplaceAll(strings.ReplaceAll(m.table.Sheet, `\{`, "{"), `\}`, "}")
}

func buildOptions(layout pipeline.Layout, flags delivery.Flags) source.Options {
	options := source.Options{Encoding: row.ResolveSetting(layout, layout.Encoding, flags.Encoding), RecordPath: layout.RecordPath,
		HeaderLine: int64(layout.HeaderLine), HeaderRows: layout.CountHeaderRows(), HasNoHeader: layout.CountHeaderRows() == 0,
		CommentPrefix: layout.CommentPrefix, Escape: layout.EscapeChar}
	for name, position := range layout.Positions {
		first, last, _ := pipeline.ParsePosition(position) // Build has checked it
		options.Fields = append(options.Fields, source.Field{Name: name, First: first, Last: last})
	}
	slices.SortFunc(options.Fields, func(a, b source.Field) int { return cmp.Or(a.First-b.First, cmp.Compare(a.Name, b.Name)) })
	return options
}
