package match

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/waybill-etl/waybill/internal/delivery"
	"github.com/waybill-etl/waybill/internal/load/stage"
	"github.com/waybill-etl/waybill/internal/pg"
	"github.com/waybill-etl/waybill/internal/row"
	"github.com/waybill-etl/waybill/internal/source"
	"github.com/waybill-etl/waybill/internal/store"
	"github.com/waybill-etl/waybill/pipeline"
)

// readerVersion rises when the same bytes may give other rows, so that the retained deliveries are read again.
const readerVersion = 1

// ComputeFingerprint identifies some plain data.
func ComputeFingerprint(parts ...any) string {
	text, _ := json.Marshal(parts)
	return fmt.Sprintf("%x", xxh3.Hash128(text).Bytes())
}

// ComputeTableFingerprint identifies all that decides which files the table reads, and which rows they give.
func (m *Matcher) ComputeTableFingerprint() string {
	layouts := slices.Clone(m.table.Layouts)
	for i := range layouts {
		layouts[i].Freshness = nil
	}
	return ComputeFingerprint(m.computeRowFingerprint(pipeline.Layout{}, nil), layouts, m.table.Files, m.table.Exclude)
}

// computeRowFingerprint identifies the parts of the definition on which the rows of one delivery depend.
func (m *Matcher) computeRowFingerprint(layout pipeline.Layout, values map[string]string) string {
	t := m.table
	layout.Name, layout.Files, layout.Freshness = "", nil, nil
	return ComputeFingerprint(readerVersion, t.Mode == pipeline.Append, t.Columns, t.Key, t.CompleteFor, t.Nulls, t.Skip, t.Sheet, layout, values)
}

// Describe sets what a delivery's path and layout say about it. It returns the hold for a placeholder's invalid value.
func (m *Matcher) Describe(e *delivery.Entry, pm PathMatch, layoutName string) (hold *delivery.Hold) {
	pm, _ = m.MatchSheet(pm, e.Details.Sheet)
	layout, d := pm.findLayout(layoutName), &e.Details
	d.Values = nil
	texts := map[string]string{}
	for _, name := range d.DirectoryColumns {
		if text, found := pm.directoryValues[name]; found {
			texts[name] = text
		}
	}
	maps.Copy(texts, pm.Values)
	for name, text := range texts {
		column, _ := m.table.Column(name)
		value, err := row.Canonical(m.table, layout.Name, column, buildSettings(d.Flags, nil), source.Cell{Text: []byte(text)})
		if err != nil || value == "" {
			hold = delivery.NewHold(delivery.NoLayout, "its path gives %s the value %q, which %v", name, pg.SanitizeText(text), cmp.Or(err, fmt.Errorf("is blank")))
		}
		if d.Values == nil {
			d.Values = map[string]string{}
		}
		if d.Values[name] = value; column.Type == pipeline.List {
			d.Values[name] = text
		}
	}
	e.Sender, e.Date, e.DeclaredOrder = pg.SanitizeText(formatSender(pm, d.Values, layout)), pm.Date, FindDeclaredOrder(pm, layoutName, d.Flags)
	e.Series = e.Location + "/" + d.Sheet
	if pm.Date.Text != "" {
		e.Series = strings.ReplaceAll(e.Series, pm.Date.Text, "{}")
	}
	e.Series = strings.TrimSuffix(e.Series, "/")
	d.Layout, d.Delta, d.Fingerprint = layout.Name, layout.Delta, m.computeRowFingerprint(layout, d.Values)
	return hold
}

// findLayout returns the possible layout of that name, or else the first.
func (pm PathMatch) findLayout(name string) pipeline.Layout {
	return pm.Layouts[max(slices.IndexFunc(pm.Layouts, func(l pipeline.Layout) bool { return l.Name == name }), 0)]
}

// FindDeclaredOrder returns the date order that the flags or a file's layout give.
func FindDeclaredOrder(pm PathMatch, layoutName string, flags delivery.Flags) pipeline.DateOrder {
	layout := pm.findLayout(layoutName)
	return row.ResolveSetting(layout, layout.DateOrder, flags.DateOrder)
}

// IsStale reports whether the definition has changed for a delivery that keeps its layout and placeholder values.
func (m *Matcher) IsStale(e *delivery.Entry) bool {
	return e.Details.Fingerprint != m.computeRowFingerprint(row.GetLayout(m.table, e.Details.Layout), e.Details.Values)
}

// DescribeHeader sets which columns a delivery has no header for, and the headers of the others.
func (m *Matcher) DescribeHeader(e *delivery.Entry, inspection Inspection) {
	d := &e.Details
	d.Missing, d.Headers, d.SuppliesAsOf = nil, delivery.Headers{}, false
	d.SpareHeaders, d.HasOptionalKeys = inspection.SpareHeaders, inspection.Shape.HasOptionalKeys
	d.UnusedHeaderCount = len(inspection.ListUnusedHeaders())
	constants := row.GetLayout(m.table, d.Layout).Constants
	for i, column := range m.table.Inputs() {
		switch _, isPlaceholder := d.Values[column.Name]; {
		case i >= len(inspection.Binding.Source) || isPlaceholder:
		case inspection.Binding.Source[i] >= 0:
			if index, header := inspection.Binding.Source[i], inspection.Shape.Header; index < len(header) && header[index] != column.Name {
				d.Headers[column.Name] = pg.SanitizeText(header[index])
			}
		case constants[column.Name] != "":
		case column.Name == pipeline.AsOf && m.takesDate():
			d.SuppliesAsOf = true
		default:
			d.Missing = append(d.Missing, column.Name)
		}
	}
}

func buildSettings(flags delivery.Flags, assumed row.Conventions) row.Settings {
	return row.Settings{DateOrder: flags.DateOrder, Decimal: flags.Decimal, Assumed: assumed}
}

// BuildReading returns how the records of a described delivery become rows.
func (m *Matcher) BuildReading(e *delivery.Entry, inspection Inspection, assumed row.Conventions) stage.Reading {
	d := e.Details
	reading := stage.Reading{Sender: e.Sender, Binding: inspection.Binding, Settings: buildSettings(d.Flags, assumed), Fingerprint: d.Fingerprint,
		IgnoresAsOf: d.SuppliesAsOf && !slices.Contains(m.table.Key, pipeline.AsOf), Constants: map[int]store.Cell{}, Doubt: inspection.Doubt}
	layout := row.GetLayout(m.table, d.Layout)
	for i, column := range m.table.Inputs() {
		if value, isPlaceholder := d.Values[column.Name]; isPlaceholder {
			reading.Constants[i] = store.Cell{Text: value, Typed: column.Type != pipeline.List}
		} else if column.Name == pipeline.AsOf && d.SuppliesAsOf {
			reading.Constants[i] = store.Cell{Text: formatDate(e.AsOf.UTC(), column.Type), Typed: true}
		} else if value := layout.Constants[column.Name]; value != "" && i < len(inspection.Binding.Source) && inspection.Binding.Source[i] < 0 {
			reading.Constants[i] = store.Cell{Text: value, Typed: column.Type != pipeline.List}
		}
	}
	if d.SuppliesAsOf && (!reading.IgnoresAsOf || m.dependsOnDate()) {
		reading.Fingerprint += e.AsOf.UTC().String()
	}
	for _, marker := range layout.RemoveIf {
		reading.RemovalMarkers = append(reading.RemovalMarkers, stage.RemovalMarker{Index: findHeader(inspection.Shape.Header, marker.Column), Values: marker.Values})
	}
	return reading
}

// dependsOnDate reports whether the column as_of can change what a record gives in the other columns, or whether it is valid.
func (m *Matcher) dependsOnDate() bool {
	return slices.Contains(m.table.CompleteFor, pipeline.AsOf) || slices.ContainsFunc(m.table.Skip, func(s pipeline.Skip) bool { return s.Column == pipeline.AsOf }) ||
		slices.ContainsFunc(m.table.Columns, func(c pipeline.Column) bool {
			return strings.Contains(c.Validate+c.Template+c.SQL, pipeline.AsOf) || c.Name == pipeline.AsOf && c.Validate != ""
		})
}

func formatDate(asOf time.Time, columnType pipeline.Type) string {
	switch {
	case columnType == pipeline.Date, columnType == pipeline.Text && asOf.Equal(asOf.Truncate(24*time.Hour)):
		return asOf.Format(time.DateOnly)
	case columnType == pipeline.Timestamp:
		return asOf.Format("2006-01-02T15:04:05.999999")
	}
	return asOf.Format("2006-01-02T15:04:05.999999Z")
}
