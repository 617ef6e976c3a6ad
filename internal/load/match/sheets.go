package match

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/waybill-etl/waybill/internal/delivery"
	"github.com/waybill-etl/waybill/internal/source"
	"github.com/waybill-etl/waybill/internal/source/formats"
)

// InspectAll inspects a file, or each sheet of it that the table's sheet selects.
func (m *Matcher) InspectAll(ctx context.Context, input source.Input, pm PathMatch, flags delivery.Flags) (inspections []Inspection, err error) {
	if m.sheet == nil {
		inspection, err := m.Inspect(ctx, input, pm, "", flags)
		return []Inspection{inspection}, err
	}
	names, err := formats.ListSheets(ctx, input)
	if hold := DescribeFailure(err); hold != nil {
		return []Inspection{{Hold: hold}}, nil
	} else if err != nil {
		return nil, err
	}
	names = slices.DeleteFunc(names, func(name string) bool { return !m.namesSheet(name) })
	for _, name := range names {
		inspection, err := m.Inspect(ctx, input, pm, name, flags)
		if err != nil {
			return nil, err
		}
		inspections = append(inspections, inspection)
	}
	if len(inspections) == 0 {
		return []Inspection{{Hold: delivery.NewHold(delivery.NoLayout, "it has no sheet named like %q", m.table.Sheet)}}, nil
	}
	// A new workbook has spare sheets without any cell.
	isBlank := func(i Inspection) bool { return i.Hold != nil && i.Hold.Reason == delivery.Empty }
	if filled := slices.DeleteFunc(slices.Clone(inspections), isBlank); len(filled) > 0 && !m.table.AllowEmpty {
		inspections = filled
	}
	// Listing the other sheets for each one would take quadratic time.
	shape, err := formats.Inspect(ctx, input, source.Options{Encoding: inspections[0].Shape.Encoding, Sheet: inspections[0].Sheet, ListsOtherSheets: true}, nil)
	if err != nil && DescribeFailure(err) == nil {
		return nil, err
	}
	for _, sheet := range shape.OtherSheets {
		if !slices.Contains(names, sheet.Name) && !m.isReadByOtherTable(pm, sheet, 0) {
			inspections[0].UnusedSheets = append(inspections[0].UnusedSheets, sheet.Name)
		}
	}
	return inspections, nil
}

// namesSheet reports whether the table's sheet setting selects a sheet.
func (m *Matcher) namesSheet(name string) bool {
	if m.sheet == nil {
		return strings.EqualFold(m.formatSheetName(), name)
	}
	_, matches := m.sheet.MatchText(name)
	return matches
}

// checkOtherSheets lists the sheets that no table reads. One that has rows which fit the table is a doubt.
func (m *Matcher) checkOtherSheets(pm PathMatch, inspection *Inspection) {
	for _, sheet := range inspection.Shape.OtherSheets {
		matcher := m.getHeaderMatcher(pm)
		if m.isReadByOtherTable(pm, sheet, matcher.Score(sheet.Header)) {
			continue
		}
		inspection.UnusedSheets = append(inspection.UnusedSheets, sheet.Name)
		if _, err := matcher.Bind(sheet.Header); err == nil && m.table.Sheet == "" && inspection.Doubt == "" {
			inspection.Doubt = fmt.Sprintf(`the sheets %q and %q both fit the table; name one with the table's sheet setting, or read each with a placeholder such as "{month}"; `+
				"to load only %[1]q", inspection.Shape.Sheet, sheet.Name)
		}
	}
}

// isReadByOtherTable reports whether another table names a sheet, or finds at least minScore of its columns there.
func (m *Matcher) isReadByOtherTable(pm PathMatch, sheet source.OtherSheet, minScore int) bool {
	return slices.ContainsFunc(m.Others, func(other *Matcher) bool {
		if other == m || !other.Selects(pm.path) || other.IsExcluded(pm.path) {
			return false
		}
		if other.table.Sheet != "" {
			return other.namesSheet(sheet.Name)
		}
		matcher := other.getHeaderMatcher(other.MatchPath(pm.path))
		_, err := matcher.Bind(sheet.Header)
		return err == nil && matcher.Score(sheet.Header) >= minScore
	})
}
