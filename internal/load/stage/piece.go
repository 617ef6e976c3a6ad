// Package stage turns the records of deliveries into staged rows, staged rejects and manifests.
package stage

import (
	"context"
	"fmt"

	"github.com/zeebo/xxh3"

	"github.com/waybill-etl/waybill/internal/load/content"
	"github.com/waybill-etl/waybill/internal/row"
	"github.com/waybill-etl/waybill/internal/source"
	"github.com/waybill-etl/waybill/internal/source/csv"
	"github.com/waybill-etl/waybill/internal/source/formats"
	"github.com/waybill-etl/waybill/internal/store"
)

// Chunk is a part of a large delivery, or several small ones.
type Chunk = store.Chunk[Piece]

// Piece is consecutive records of one delivery. They are in a file unless Extract or Fixes is set.
type Piece struct {
	DeliveryID int64        `json:"delivery_id"`
	Series     string       `json:"series,omitempty"`
	Reading    Reading      `json:"reading"`
	Content    content.Ref  `json:"content,omitzero"`
	Shape      source.Shape `json:"shape,omitzero"`
	Part       source.Part  `json:"part,omitzero"`
	// Extract describes the CSV in the chunk's Data.
	Extract *Extract      `json:"extract,omitempty"`
	Fixes   []FixedRecord `json:"fixes,omitempty"`
}

// Extract describes rows of a PostgreSQL table.
type Extract struct {
	FirstRow int64  `json:"first_row"`
	Typed    []bool `json:"typed"`
}

// FixedRecord is a reject with its fix applied.
type FixedRecord struct {
	RejectID int64         `json:"reject_id"`
	Line     int64         `json:"line"`
	Cells    []source.Cell `json:"cells"`
	Raw      string        `json:"raw"`
}

// Reading says how the records of a delivery become rows.
type Reading struct {
	Sender   string       `json:"sender,omitempty"`
	Binding  row.Binding  `json:"binding"`
	Settings row.Settings `json:"settings"`
	// Constants are the cells that come from the delivery's path and date, by the index of their input column.
	Constants map[int]store.Cell `json:"constants,omitempty"`
	// IgnoresAsOf leaves the column as_of out of a row's hash.
	IgnoresAsOf bool `json:"ignores_as_of,omitempty"`
	// RemovalMarkers are the layout's remove_if.
	RemovalMarkers []RemovalMarker `json:"removal_markers,omitempty"`
	// Fingerprint differs for deliveries in which equal records can give different rows, for reasons other than the above.
	Fingerprint string `json:"fingerprint,omitempty"`
	// Doubt is that of the delivery's inspection.
	Doubt string `json:"doubt,omitempty"`
	// CachedEvidence is what the cached records of its sender showed of their conventions.
	CachedEvidence row.Evidence `json:"cached_evidence,omitempty"`
}

// RemovalMarker is a header's index, with the values that make a record remove its key.
type RemovalMarker struct {
	Index  int      `json:"index"`
	Values []string `json:"values"`
}

// computeSalt ties a record's hash to the way that it is read, so that equal text under other headers differs.
func (s *Stager) computeSalt(p Piece) uint64 {
	var typed []bool
	if p.Extract != nil {
		typed = p.Extract.Typed
	}
	r := p.Reading
	return xxh3.Hash(fmt.Appendf(nil, "%q {%s %v} %q %q %d %v %q", r.Fingerprint, r.Binding.Layout, r.Binding.Source, p.Shape.Header, p.Shape.Separator, p.Shape.Width, typed,
		row.ListReversed(s.Table.Table, r.Binding.Layout, r.Settings)))
}

// readRecords yields a piece's records. Each has a cell for each input column, then one for each RemovalMarker,
// and one for each row.Duplicate. skip is as in source.Selection.
func (s *Stager) readRecords(ctx context.Context, p Piece, data []byte, skip func(text []byte, line int64) bool, yield func(*source.Record) error) error {
	for _, fix := range p.Fixes {
		if err := yield(source.NewRecord(fix.Line, fix.Cells, []byte(fix.Raw))); err != nil {
			return err
		}
	}
	if p.Fixes != nil {
		return nil
	}
	selection := source.Selection{Skip: skip, IncludesNonData: true}
	inputs := s.Table.Inputs()
	for i, column := range inputs {
		selection.Columns = append(selection.Columns, source.ProjectedColumn{Index: p.Reading.Binding.Source[i], Type: column.Type})
	}
	for _, marker := range p.Reading.RemovalMarkers {
		selection.Columns = append(selection.Columns, source.ProjectedColumn{Index: marker.Index})
	}
	for _, duplicate := range p.Reading.Binding.Duplicates {
		selection.Columns = append(selection.Columns, source.ProjectedColumn{Index: duplicate.Index, Type: inputs[duplicate.Input].Type})
	}
	if p.Extract != nil {
		return csv.ReadBytes(data, p.Extract.FirstRow, p.Extract.Typed, selection, yield)
	}
	return p.Content.WithInput(ctx, s.Tx, func(input source.Input) error { return formats.Read(ctx, input, p.Shape, p.Part, selection, yield) })
}
