package load

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/waybill-etl/waybill/internal/delivery"
	"github.com/waybill-etl/waybill/internal/fault"
	"github.com/waybill-etl/waybill/internal/load/manifest"
	"github.com/waybill-etl/waybill/internal/load/stage"
	"github.com/waybill-etl/waybill/internal/store"
)

// deliveryReader is the mode.Deliveries of a table. A manifest is this run's, a cached one, or is made from the retained bytes.
type deliveryReader struct {
	*tableLoad
	stager *stage.Stager
	byID   map[int64]*delivery.Entry
	// manifests has the one of each delivery that is stored, or that has been made and is in resident.
	manifests    map[int64]store.Manifest
	resident     *manifest.Set
	isPrefetched bool
	// pieces has the records of the deliveries that have no chunks, and isStaged those with staged rows.
	pieces   map[int64]*stage.Piece
	isStaged map[int64]bool
}

func newDeliveryReader(l *tableLoad, stager *stage.Stager, cached *manifest.Set, results map[int64]stage.Result) *deliveryReader {
	r := &deliveryReader{tableLoad: l, stager: stager, byID: l.body.Plan.IndexByID(), manifests: map[int64]store.Manifest{},
		resident: manifest.NewSet(cached, 0), pieces: map[int64]*stage.Piece{}, isStaged: map[int64]bool{}}
	byteCounts := map[manifest.ID]int64{}
	for _, m := range store.ListWithBases(l.body.Manifests...) {
		byteCounts[m.ID] = m.ByteCount
	}
	for id, result := range results {
		byteCounts[manifest.ID{DeliveryID: id, RunID: l.step.Run.ID}] = result.ManifestBytes
	}
	for _, m := range l.body.Manifests {
		r.manifests[m.DeliveryID] = m
	}
	for _, e := range l.body.Plan.Select(func(e *delivery.Entry) bool { return e.Read }) {
		result := results[e.ID]
		m := store.Manifest{DeliveryID: e.ID, RunID: l.step.Run.ID, ByteCount: result.ManifestBytes}
		for _, base := range result.Bases {
			m.Bases = append(m.Bases, store.Manifest{ID: base, ByteCount: byteCounts[base]})
		}
		if r.manifests[e.ID] = m; result.StagedCount > 0 {
			r.isStaged[e.ID] = true
		}
	}
	return r
}

func (r *deliveryReader) DescribeManifest(deliveryID int64) store.Manifest {
	return r.manifests[deliveryID]
}

// listAbsent returns those of some manifests that are not resident.
func (r *deliveryReader) listAbsent(manifests []store.Manifest) []store.Manifest {
	return slices.DeleteFunc(slices.Clone(manifests), func(m store.Manifest) bool { return m.ByteCount == 0 || r.resident.Has(m.ID) })
}

// prefetch reads the small manifests in one query.
func (r *deliveryReader) prefetch(ctx context.Context) error {
	const maxManifestBytes, maxTotalBytes = 4 << 20, 96 << 20
	var small []store.Manifest
	total := int64(0)
	for _, id := range slices.Sorted(maps.Keys(r.manifests)) {
		if m := r.manifests[id]; m.ByteCount <= maxManifestBytes && total+m.ByteCount <= maxTotalBytes {
			small, total = append(small, m), total+m.ByteCount
		}
	}
	small, r.isPrefetched = r.listAbsent(small), true
	r.resident = manifest.NewSet(r.resident, int(store.SumManifestBytes(small)/manifest.MinEntryBytes))
	return store.ReadManifests(ctx, r.step.Tx, small, r.resident.Add)
}

func (r *deliveryReader) ReadManifest(ctx context.Context, e *delivery.Entry, yield func([]manifest.Entry)) (found bool, err error) {
	if !r.isPrefetched {
		if err := r.prefetch(ctx); err != nil {
			return false, err
		}
	}
	if _, found = r.manifests[e.ID]; !found {
		if found, err = r.makeManifest(ctx, e); !found {
			return false, err
		}
	}
	m, visit := r.manifests[e.ID], yield
	if m.RunID != r.step.Run.ID {
		// Its rows were staged by another run.
		visit = func(entries []manifest.Entry) {
			for i := range entries {
				entries[i].Staged = false
			}
			yield(entries)
		}
	}
	if err := store.ReadManifests(ctx, r.step.Tx, r.listAbsent(m.Bases), r.resident.Add); err != nil {
		return false, err
	}
	if m.ByteCount == 0 || r.resident.Has(m.ID) {
		return true, r.resident.Read(m.ID, visit)
	}
	var streamErr error
	read := r.resident.Stream(visit)
	err = store.ReadManifests(ctx, r.step.Tx, []store.Manifest{m}, func(id manifest.SegmentID, data []byte) { streamErr = cmp.Or(streamErr, read(id, data)) })
	return true, cmp.Or(err, streamErr)
}

// makeManifest reads a delivery's bytes, and reports whether that gave its manifest.
func (r *deliveryReader) makeManifest(ctx context.Context, e *delivery.Entry) (bool, error) {
	piece, err := r.getPiece(ctx, e)
	if piece == nil {
		return false, err
	}
	result, err := r.stager.ReadManifest(ctx, *piece, r.resident)
	if result.StagedCount > 0 {
		r.isStaged[e.ID] = true
	}
	if err != nil || result.Hold != nil {
		r.pieces[e.ID] = nil
		return false, err
	}
	r.manifests[e.ID] = store.Manifest{DeliveryID: e.ID, RunID: r.step.Run.ID}
	return true, nil
}

// getPiece returns all records of a delivery that has no chunks, or nil if they cannot be read.
func (r *deliveryReader) getPiece(ctx context.Context, e *delivery.Entry) (*stage.Piece, error) {
	piece, found := r.pieces[e.ID]
	if _, isInput := r.body.Objects[e.ID]; found || e.Kind != delivery.File || !e.Available || e.BlobID == 0 && !isInput {
		return piece, nil
	}
	inspection, err := r.inspect(ctx, e, toLoggedPath(e))
	switch {
	case err != nil:
		return nil, err
	case inspection.Hold == nil:
		piece = &stage.Piece{DeliveryID: e.ID, Content: r.locateContent(e), Shape: inspection.Shape, Part: inspection.Shape.Body,
			Reading: r.matcher.BuildReading(e, inspection, e.Details.Conventions)}
	case inspection.Hold.Reason == delivery.Empty && e.Status == delivery.Loaded:
		piece = &stage.Piece{DeliveryID: e.ID, Fixes: []stage.FixedRecord{}, Reading: r.matcher.BuildReading(e, inspection, nil)}
		piece.Reading.Binding.Layout = e.Details.Layout
	}
	r.pieces[e.ID] = piece
	return piece, nil
}

// eachChunk visits the chunks that have records of some deliveries.
func (r *deliveryReader) eachChunk(ctx context.Context, lines map[int64]manifest.LineSet, visit func(stage.Chunk) error) error {
	var numbers []int
	var unchunked stage.Chunk
	for _, id := range slices.Sorted(maps.Keys(lines)) {
		if numbers = append(numbers, r.body.Chunks[id]...); r.body.Chunks[id] != nil {
			continue
		}
		piece, err := r.getPiece(ctx, r.byID[id])
		if piece == nil {
			return cmp.Or(err, error(fault.NonRetryable("delivery %d must be read again, but its bytes are not retained or no longer fit the definition", id)))
		}
		unchunked.Pieces = append(unchunked.Pieces, *piece)
	}
	slices.Sort(numbers)
	for _, number := range slices.Compact(numbers) {
		chunk, err := r.step.Staging().GetChunk[stage.Piece](ctx, r.table.Name, number)
		if err == nil {
			err = visit(chunk)
		}
		if err != nil {
			return err
		}
	}
	if len(unchunked.Pieces) == 0 {
		return nil
	}
	return visit(unchunked)
}

func (r *deliveryReader) StageLines(ctx context.Context, lines map[int64]manifest.LineSet) error {
	missing := int64(0)
	for _, set := range lines {
		missing += int64(set.Len())
	}
	err := r.eachChunk(ctx, lines, func(chunk stage.Chunk) error {
		results, err := r.stager.StageLines(ctx, chunk, lines)
		for _, result := range results {
			missing -= result.StagedCount
		}
		return err
	})
	if err == nil && missing != 0 {
		return fault.NonRetryable("%d records did not give the same rows when they were read again; pass --full", missing)
	}
	return err
}

func (r *deliveryReader) CopyRawRecords(ctx context.Context, lines map[int64]manifest.LineSet, target string) error {
	return r.eachChunk(ctx, lines, func(chunk stage.Chunk) error { return r.stager.CopyRawRecords(ctx, chunk, lines, target) })
}

func (r *deliveryReader) ListStaged() []int64 { return slices.Sorted(maps.Keys(r.isStaged)) }
