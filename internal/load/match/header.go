package match

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/waybill-etl/waybill/internal/delivery"
	"github.com/waybill-etl/waybill/internal/pg"
	"github.com/waybill-etl/waybill/internal/row"
	"github.com/waybill-etl/waybill/internal/source"
	"github.com/waybill-etl/waybill/internal/source/formats"
	"github.com/waybill-etl/waybill/pipeline"
)

// Inspection is how a file fits a table. If Hold is set, the other fields may be incomplete.
type Inspection struct {
	// Sheet is set if the table's sheet has placeholders.
	Sheet   string       `json:"sheet,omitempty"`
	Shape   source.Shape `json:"shape,omitzero"`
	Binding row.Binding  `json:"binding,omitzero"`
	// Score is the number of the table's columns that its header names.
	Score int            `json:"score"`
	Hold  *delivery.Hold `json:"hold,omitempty"`
	// Doubt says why the file may be misread although it fits, in the form of nondata.Report.Doubt.
	Doubt string `json:"doubt,omitempty"`
	// Titles describes the lines above the header, and UnusedSheets are those with content that no table reads.
	Titles       string   `json:"titles,omitempty"`
	UnusedSheets []string `json:"unused_sheets,omitempty"`
	// SpareHeaders and DirectoryColumns are as in delivery.Details.
	SpareHeaders     []string `json:"spare_headers,omitempty"`
	DirectoryColumns []string `json:"directory_columns,omitempty"`
}

// ListUnusedHeaders returns the headers that no column reads, without blank ones.
func (i Inspection) ListUnusedHeaders() (names []string) {
	for index, name := range i.Shape.Header {
		if name != "" && !i.Binding.UsesHeader(index) {
			names = append(names, name)
		}
	}
	return names
}

// DescribeFailure returns the hold for an error that the file is to blame for, or nil.
func DescribeFailure(err error) *delivery.Hold {
	unreadable, isUnreadable := errors.AsType[*source.Error](err)
	switch {
	case isUnreadable && unreadable.Empty:
		return delivery.NewHold(delivery.Empty, "%v; if that means no changes, set allow_empty: true", unreadable)
	case isUnreadable && unreadable.Unrecognized:
		return delivery.NewHold(delivery.NoLayout, "%s", pg.SanitizeText(err.Error()))
	case isUnreadable, errors.Is(err, fs.ErrPermission):
		return delivery.NewHold(delivery.Unreadable, "%s", pg.SanitizeText(err.Error()))
	}
	return nil
}

// Inspect finds a file's header and layout. It tries the source options of each layout that the path allows.
func (m *Matcher) Inspect(ctx context.Context, input source.Input, pm PathMatch, sheet string, flags delivery.Flags) (best Inspection, err error) {
	pm, _ = m.MatchSheet(pm, sheet)
	for i, group := range m.groupLayouts(pm.Layouts, sheet, flags) {
		candidate, inspection := pm, Inspection{Sheet: sheet}
		candidate.Layouts = group.layouts
		if inspection.Shape, err = formats.Inspect(ctx, input, group.options, m.getHeaderMatcher(candidate).Score); err == nil {
			inspection = m.Bind(candidate, inspection)
		} else if inspection.Hold = DescribeFailure(err); inspection.Hold == nil {
			return best, err
		}
		// Numbered columns fit any file.
		if group.options.HasNoHeader || len(group.options.Fields) > 0 {
			inspection.Score = 0
		}
		if i == 0 || inspection.Hold == nil && (best.Hold != nil || inspection.Score > best.Score) {
			best = inspection
		}
	}
	return best, nil
}

// Bind chooses the layout for the header that an Inspection has.
func (m *Matcher) Bind(pm PathMatch, inspection Inspection) Inspection {
	matcher, shape := m.getHeaderMatcher(pm), &inspection.Shape
	// A sheet's header ends at its last filled cell, but a numbered column needs no name.
	if missingCount := matcher.FindMaxColumnNumber() - len(shape.Header); shape.Sheet != "" && missingCount > 0 {
		shape.Header = slices.Concat(shape.Header, make([]string, missingCount))
	}
	bind, header := matcher.Bind, shape.Header
	if shape.HasOptionalKeys {
		bind = matcher.BindKeys
	}
	var err error
	inspection.Score = matcher.Score(header)
	if inspection.Binding, err = bind(header); err != nil {
		inspection.Hold = delivery.NewHold(delivery.NoLayout, "%s", pg.SanitizeText(err.Error()+explainHeaderChoice(matcher, *shape, inspection.Score)))
		return inspection
	}
	for i, column := range m.table.Inputs() {
		if _, isPlaceholder := pm.Values[column.Name]; isPlaceholder || column.Name == pipeline.AsOf && pm.HasDatePlaceholder {
			inspection.Binding.Source[i] = -1
			inspection.Binding.Duplicates = slices.DeleteFunc(inspection.Binding.Duplicates, func(d row.Duplicate) bool { return d.Input == i })
		} else if _, isInDirectory := pm.directoryValues[column.Name]; isInDirectory && inspection.Binding.Source[i] < 0 {
			inspection.DirectoryColumns = append(inspection.DirectoryColumns, column.Name)
		}
	}
	for _, name := range inspection.ListUnusedHeaders() {
		if shape.HasOptionalKeys || matcher.IsKnown(name) {
			inspection.SpareHeaders = append(inspection.SpareHeaders, pg.SanitizeText(name))
		}
	}
	inspection.Titles, inspection.Doubt = describeTitles(shape.Titles), m.findStructureDoubt(matcher, inspection)
	m.checkOtherSheets(pm, &inspection)
	for _, marker := range row.GetLayout(m.table, inspection.Binding.Layout).RemoveIf {
		if findHeader(header, marker.Column) < 0 {
			inspection.Hold = delivery.NewHold(delivery.NoLayout, "it lacks the header %q, which its layout's remove_if names", marker.Column)
		}
	}
	return inspection
}

func findHeader(header []string, name string) int {
	return slices.IndexFunc(header, func(text string) bool { return row.Loose(text) == row.Loose(name) })
}

// takesDate reports whether the table has a column that can receive a delivery's date.
func (m *Matcher) takesDate() bool {
	column, found := m.table.Column(pipeline.AsOf)
	return found && column.SQL == "" && column.Template == "" &&
		slices.Contains([]pipeline.Type{pipeline.Date, pipeline.Timestamp, pipeline.TimestampTZ, pipeline.Text}, column.Type)
}

func (m *Matcher) getHeaderMatcher(pm PathMatch) *row.Matcher {
	optional := slices.Concat(slices.Sorted(maps.Keys(pm.Values)), slices.Sorted(maps.Keys(pm.directoryValues)))
	if m.takesDate() {
		optional = append(optional, pipeline.AsOf)
	}
	var key strings.Builder
	fmt.Fprintf(&key, "%q", optional)
	for _, layout := range pm.Layouts {
		key.WriteString("\x00" + layout.Name)
	}
	if matcher, found := m.headerMatchers.Load(key.String()); found {
		return matcher.(*row.Matcher)
	}
	restricted := *m.table
	restricted.Layouts = pm.Layouts
	matcher, _ := m.headerMatchers.LoadOrStore(key.String(), row.NewMatcher(&restricted, optional...))
	return matcher.(*row.Matcher)
}
