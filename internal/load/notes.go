package load

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/waybill-etl/waybill/internal/delivery"
	"github.com/waybill-etl/waybill/internal/load/stage"
	"github.com/waybill-etl/waybill/internal/row"
	"github.com/waybill-etl/waybill/pipeline"
)

func (l *tableLoad) addListNote(subject string, items []string) {
	if len(items) > 0 {
		l.step.AddNote("%s: %s: %s", l.table.Name, subject, formatBriefly(items))
	}
}

// noteUnusedContent names the titles, sheets and headers of new deliveries that are not read, and the columns that found no header.
func (p *tablePlanner) noteUnusedContent() {
	unused, missing := map[string]bool{}, map[string]bool{}
	var titles, sheets []string
	for _, e := range p.body.Plan.Select(func(e *delivery.Entry) bool { return e.Read && e.IsNew() }) {
		inspection, layout := p.inspections[e], row.GetLayout(p.table.Table, e.Details.Layout)
		for _, header := range inspection.ListUnusedHeaders() {
			isMarker := slices.ContainsFunc(layout.RemoveIf, func(s pipeline.Skip) bool { return row.Loose(s.Column) == row.Loose(header) })
			if !isMarker && e.Kind == delivery.File {
				unused[header] = true
			}
		}
		for _, name := range e.Details.Missing {
			if column, _ := p.table.Column(name); row.ExpectsColumn(layout, name) && layout.OverrideColumn(column).Default == "" {
				missing[name] = true
			}
		}
		if inspection.Titles != "" {
			titles = append(titles, e.Location+":"+inspection.Titles)
		}
		for _, sheet := range inspection.UnusedSheets {
			sheets = append(sheets, fmt.Sprintf("%q of %s", sheet, e.Location))
		}
	}
	p.addListNote("lines taken as titles", titles)
	p.addListNote("sheets left unused", sheets)
	p.addListNote("headers left unused", slices.Sorted(maps.Keys(unused)))
	p.addListNote("columns left empty, as a file has no header for them", slices.Sorted(maps.Keys(missing)))
}

// noteNonData names the totals, footnotes and repeated headers that were filtered out of new deliveries.
func (l *tableLoad) noteNonData(results map[int64]stage.Result) {
	var items []string
	count := int64(0)
	for _, e := range l.body.Plan.Select(func(e *delivery.Entry) bool { return e.Read && e.IsNew() }) {
		report := results[e.ID].NonData
		for _, finding := range report.Findings {
			items = append(items, fmt.Sprintf("%s:%d %q (%s)", e.Location, finding.Line, finding.Text, finding.Role))
		}
		count += report.FindingCount
	}
	if count > 0 {
		const maxItems = 5
		l.step.AddNote("%s: lines filtered out as not data, %d in all: %s", l.table.Name, count, strings.Join(items[:min(len(items), maxItems)], ", "))
	}
}
