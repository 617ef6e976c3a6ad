package stage

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/waybill-etl/waybill/internal/delivery"
	"github.com/waybill-etl/waybill/internal/load/manifest"
	"github.com/waybill-etl/waybill/internal/pg"
	"github.com/waybill-etl/waybill/internal/row"
	"github.com/waybill-etl/waybill/internal/source"
	"github.com/waybill-etl/waybill/internal/store"
	"github.com/waybill-etl/waybill/pipeline"
)

// segmentBytes is the size at which a manifest segment is cut.
const segmentBytes = 256 << 10

// rowReader is the loop over a chunk's records.
type rowReader struct {
	*Stager
	outputs
	failures map[position]computeFailure

	copier    *pg.AsyncCopier
	valid     *pg.CopyBuffer
	rejects   store.RejectWriter
	manifests store.ManifestWriter
	fixes     fixIndex
	// decoders has two for each reading, so that malformed records give no evidence of conventions.
	decoders map[string][2]*row.Decoder
	// seenEvidence is, by salt, that of the records which this chunk has added to the cache.
	seenEvidence map[uint64]row.Evidence

	inputs                 []pipeline.Column
	keyHasher, groupHasher *row.KeyHasher
	isKeyed, hasManifest   bool
	fieldCount, asOfIndex  int
	// rowSalt ties a row's hash to its columns, so that equal bytes under another definition differ.
	rowSalt uint64
	started int64

	segment manifest.Encoder
	// isFollowed means that the next piece is likely to repeat this one's records, and writesRanges that this one's
	// manifest may refer to others.
	isFollowed, writesRanges bool
	pieceState
}

// pieceState is the state of the piece being read.
type pieceState struct {
	piece               Piece
	result              Result
	decoder, bestEffort *row.Decoder
	constants           []constant
	cells               []source.Cell
	groups              map[uint64]bool
	lastGroup           uint64
	recordSalt          uint64
	// canUseCache means that no cached record can add to the piece's evidence, which is compared with cachedEvidence.
	canUseCache    bool
	cachedEvidence row.Evidence
	// skipErr is the first error of a record that was taken from the cache.
	skipErr error
}

type constant struct {
	index int
	cell  source.Cell
}

func newRowReader(s *Stager, out outputs, failures map[position]computeFailure) *rowReader {
	t := s.Table
	r := &rowReader{Stager: s, outputs: out, failures: failures, copier: pg.NewAsyncCopier(s.Tx),
		decoders: map[string][2]*row.Decoder{}, seenEvidence: map[uint64]row.Evidence{}, inputs: t.Inputs(),
		keyHasher: row.NewKeyHasher(t.Table, t.Key), groupHasher: row.NewKeyHasher(t.Table, t.Groups()),
		isKeyed: t.Keyed(), fieldCount: len(t.Copied()), asOfIndex: slices.Index(t.Content(), pipeline.AsOf), started: pg.Micros(s.Started)}
	r.hasManifest = (t.Keyed() || t.Mode == pipeline.Append) && (out.stagesRejects || out.saveSegment != nil)
	for _, column := range t.Written() {
		r.rowSalt = xxh3.HashStringSeed(column.Name+" "+string(column.Type), r.rowSalt)
	}
	r.valid = r.copier.NewBuffer(out.rows + " (" + t.Copied().List() + ")")
	r.rejects, r.manifests = store.NewRejectWriter(r.copier, s.RunID), store.NewManifestWriter(r.copier)
	return r
}

func (r *rowReader) readPiece(ctx context.Context, p Piece, data []byte) (Result, error) {
	layout := p.Reading.Binding.Layout
	key := fmt.Sprint(layout, p.Reading.Settings)
	decoders := r.decoders[key]
	for i := 0; i < len(decoders) && decoders[i] == nil; i++ {
		var err error
		if decoders[i], err = row.NewDecoder(r.Table.Table, layout, p.Reading.Settings); err != nil {
			return Result{}, err
		}
	}
	r.decoders[key] = decoders
	r.pieceState = pieceState{piece: p, result: Result{DeliveryID: p.DeliveryID}, decoder: decoders[0], bestEffort: decoders[1],
		groups: map[uint64]bool{}, recordSalt: r.computeSalt(p)}
	if r.segment.Set = nil; r.cache != nil && r.writesRanges {
		r.segment.Set = r.cache.Set()
	}
	for index, c := range p.Reading.Constants {
		r.constants = append(r.constants, constant{index, source.Cell{Text: []byte(c.Text), Typed: c.Typed, IsCanonical: true}})
	}
	r.cachedEvidence.Merge(p.Reading.CachedEvidence)
	r.cachedEvidence.Merge(r.seenEvidence[r.recordSalt])

	var skip func([]byte, int64) bool
	if selected := r.lines[p.DeliveryID]; r.lines != nil {
		skip = func(_ []byte, line int64) bool { return !selected.Has(line) }
	} else if r.cache != nil {
		skip = func(text []byte, line int64) bool { return r.takeCached(ctx, text, line) }
	}
	err := r.readDataRecords(ctx, data, skip, func(record *source.Record) error {
		if r.lines != nil && skip(nil, record.Line) {
			return nil
		}
		return r.takeRecord(ctx, record)
	})
	r.result.Evidence = r.decoder.TakeEvidence()
	r.cachedEvidence.Merge(r.result.Evidence)
	if r.seenEvidence[r.recordSalt] = r.cachedEvidence; r.Table.IsComplete() {
		r.result.Groups = delivery.NewHashSet(slices.Collect(maps.Keys(r.groups)))
	}
	return r.result, cmp.Or(r.skipErr, r.closeSegment(ctx), err)
}

// takeCached takes a record that the cache has, unless parsing it could tell something new about its file.
func (r *rowReader) takeCached(ctx context.Context, text []byte, line int64) bool {
	if !r.canUseCache {
		return false
	}
	entry := manifest.Entry{Record: xxh3.Hash(text) ^ r.recordSalt, Line: line}
	if !r.cache.Find(&entry) {
		return false
	}
	r.result.Counts.Read++
	r.result.LastLine = line
	r.addGroup(entry.Group)
	if err := r.addEntry(ctx, entry); err != nil {
		r.skipErr = err
	}
	return true
}

func (r *rowReader) addGroup(group uint64) {
	if group != r.lastGroup || len(r.groups) == 0 {
		r.groups[group], r.lastGroup = true, group
	}
}

func (r *rowReader) addEntry(ctx context.Context, entry manifest.Entry) error {
	if !r.hasManifest {
		return nil
	}
	if r.segment.Add(entry); r.segment.Len() < segmentBytes {
		return nil
	}
	return r.closeSegment(ctx)
}

func (r *rowReader) closeSegment(ctx context.Context) error {
	data, bases := r.segment.Close()
	if len(data) == 0 {
		return nil
	}
	id := manifest.SegmentID{DeliveryID: r.piece.DeliveryID, RunID: r.RunID, FirstLine: r.segment.FirstLine}
	if r.saveSegment != nil {
		r.saveSegment(id, data)
		return nil
	}
	if r.result.addManifest(int64(len(data)), bases); r.cache != nil && r.isFollowed {
		r.cache.Add(id, data)
	}
	return r.manifests.WriteSegment(ctx, id, data)
}

// fillConstants returns a record's cells with those that come from its delivery.
func (r *rowReader) fillConstants(cells []source.Cell) []source.Cell {
	if len(r.constants) == 0 {
		return cells
	}
	r.cells = append(r.cells[:0], cells...)
	for _, c := range r.constants {
		r.cells[c.index] = c.cell
	}
	return r.cells
}

// isRemoval reports whether a record has one of its layout's remove_if values.
func (r *rowReader) isRemoval(record *source.Record) bool {
	for i, marker := range r.piece.Reading.RemovalMarkers {
		text := strings.TrimSpace(string(record.Cells[len(r.inputs)+i].Text))
		if len(marker.Values) == 0 && text == "" || slices.ContainsFunc(marker.Values, func(value string) bool { return strings.EqualFold(value, text) }) {
			return record.Malformed == ""
		}
	}
	return false
}

func (r *rowReader) takeRecord(ctx context.Context, record *source.Record) error {
	counts := &r.result.Counts
	counts.Read++
	r.result.LastLine = record.Line
	decoder, cells := r.decoder, r.fillConstants(record.Cells)
	_, cannotCompute := r.failures[position{r.piece.DeliveryID, record.Line}]
	if record.Malformed != "" {
		decoder = r.bestEffort
	}
	start := len(r.valid.Rows)
	rows, verdict := decoder.Decode(r.valid.Rows.Row(r.fieldCount), cells, record.Line)
	if r.cache != nil && !r.canUseCache {
		r.canUseCache = r.decoder.HasSeen(r.cachedEvidence)
	}

	entry := manifest.Entry{Line: record.Line}
	if verdict != row.Filtered && r.isRemoval(record) {
		var hasKey bool
		if entry.Key, hasKey = r.keyHasher.HashDecoded(decoder); hasKey {
			counts.Filtered, counts.Removals, entry.Kind = counts.Filtered+1, counts.Removals+1, manifest.Removal
			return r.addEntry(ctx, entry)
		}
	}
	if !r.isKeyed && r.hasManifest {
		entry.Record = xxh3.Hash(record.Raw())
	}
	if verdict == row.Rejected || record.Malformed != "" || cannotCompute {
		var err error
		if rows, verdict, err = r.takeReject(ctx, record, cells, decoder, &entry, rows[:start]); verdict == row.Rejected || err != nil {
			return err
		}
	} else if r.piece.Fixes != nil {
		entry.Kind, entry.Record = manifest.Fixed, uint64(r.piece.Fixes[counts.Read-1].RejectID)
	}
	if verdict == row.Filtered {
		counts.Filtered++
		return nil
	}
	return r.takeRow(ctx, record, entry, rows, start)
}

// takeRow stages the valid row that rows has from start on.
func (r *rowReader) takeRow(ctx context.Context, record *source.Record, entry manifest.Entry, rows pg.Rows, start int) error {
	if fields := rows[start+2:]; r.piece.Reading.IgnoresAsOf {
		before, after := row.CutField(fields, r.asOfIndex)
		entry.Row = max(xxh3.HashSeed(after, xxh3.Hash(before))^r.rowSalt, 1)
	} else if r.isKeyed || r.hasManifest {
		entry.Row = max(xxh3.Hash(fields)^r.rowSalt, 1)
	}
	entry.Staged = r.rows != ""
	if r.isKeyed {
		entry.Key, _ = r.keyHasher.HashDecoded(r.decoder)
		entry.Group, _ = r.groupHasher.HashDecoded(r.decoder)
		r.addGroup(entry.Group)
		if entry.Kind == manifest.Valid {
			// A record without a text of its own is known by its values.
			if entry.Record = entry.Row; record.Text() != nil {
				entry.Record = xxh3.Hash(record.Text()) ^ r.recordSalt
			}
			if r.cache != nil {
				cached := entry
				if entry.Staged = !r.cache.Find(&cached) || cached.Row != entry.Row; !entry.Staged {
					entry.Position = cached.Position
				}
			}
		}
		rows = rows.Int(int64(entry.Row)).Int(r.started)
	}
	if entry.Staged {
		r.result.StagedCount++
		r.valid.Rows = rows.Int(r.piece.DeliveryID).Int(record.Line)
	} else {
		r.valid.Rows = rows[:start]
	}
	if err := r.addEntry(ctx, entry); err != nil {
		return err
	}
	return r.valid.SendIfFull(ctx)
}
