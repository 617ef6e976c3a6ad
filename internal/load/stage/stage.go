package stage

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/waybill-etl/waybill/internal/delivery"
	"github.com/waybill-etl/waybill/internal/load/manifest"
	"github.com/waybill-etl/waybill/internal/load/nondata"
	"github.com/waybill-etl/waybill/internal/load/rowcache"
	"github.com/waybill-etl/waybill/internal/origin"
	"github.com/waybill-etl/waybill/internal/pg"
	"github.com/waybill-etl/waybill/internal/row"
	"github.com/waybill-etl/waybill/internal/source"
	"github.com/waybill-etl/waybill/internal/store"
	"github.com/waybill-etl/waybill/internal/table"
)

// Stager reads the deliveries of one table in one run.
type Stager struct {
	Table table.Table
	// Tx is the transaction of Store.
	Tx    *pg.SharedTx
	Store store.TableStore
	RunID int64
	// Started is the value of the updated_at column.
	Started time.Time
	// Staging is the quoted name of the table that takes the valid rows.
	Staging string
	// IgnoresFixes is for a table that starts afresh.
	IgnoresFixes bool
	// StoresAnyText is that of the step.
	StoresAnyText bool
}

// Cache names the manifests of earlier runs whose records need be neither parsed nor staged.
type Cache struct {
	// Key is equal for the steps that can share them in memory.
	Key       string           `json:"key,omitempty"`
	Manifests []store.Manifest `json:"manifests,omitempty"`
}

func (s *Stager) describeCache(ctx context.Context, cache Cache) rowcache.Source {
	all := store.ListWithBases(cache.Manifests...)
	source := rowcache.Source{Key: cache.Key, ByteCount: store.SumManifestBytes(all),
		Read: func(yield func(manifest.SegmentID, []byte)) error {
			return store.ReadManifests(ctx, s.Store.Tx, all, yield)
		}}
	for _, m := range cache.Manifests {
		source.Listed = append(source.Listed, m.ID)
	}
	return source
}

// NewCache returns a Cache of as many manifests as fit in memory.
func NewCache(key string, manifests []store.Manifest) (cache Cache) {
	byteCount := int64(0)
	for _, m := range manifests {
		if byteCount += m.ByteCount + store.SumManifestBytes(m.Bases); byteCount <= rowcache.MaxSourceBytes {
			cache = Cache{key, append(cache.Manifests, m)}
		}
	}
	return cache
}

// TakeCache returns the manifests of a Cache, and frees what else this process holds for it.
func (s *Stager) TakeCache(ctx context.Context, cache Cache) (*manifest.Set, error) {
	return rowcache.Take(s.describeCache(ctx, cache))
}

// Result is what reading a piece found.
type Result struct {
	DeliveryID int64                 `json:"delivery_id"`
	Counts     delivery.RecordCounts `json:"counts"`
	// StagedCount is the number of rows that were sent to the staging table, and LastLine the line of the last record.
	StagedCount int64            `json:"staged_count,omitempty"`
	LastLine    int64            `json:"last_line,omitempty"`
	Evidence    row.Evidence     `json:"evidence,omitempty"`
	Groups      delivery.HashSet `json:"groups,omitempty"`
	// FixedCount is the number of records that a stored fix made valid.
	FixedCount int64 `json:"fixed_count,omitempty"`
	// ManifestBytes is the size of its manifest, and Bases are those to which that refers.
	ManifestBytes int64         `json:"manifest_bytes,omitempty"`
	Bases         []manifest.ID `json:"bases,omitempty"`
	// NonData describes the records that are not data, and Trailer is the one that the delivery must end in.
	NonData nondata.Report `json:"non_data,omitzero"`
	Trailer string         `json:"trailer,omitempty"`
	// Hold is set if the piece could not be read to its end.
	Hold *delivery.Hold `json:"hold,omitempty"`
}

// outputs says what one pass over a chunk produces.
type outputs struct {
	// rows is the table for the valid rows, or "".
	rows          string
	stagesRejects bool
	// saveSegment takes the manifests. If it is nil and stagesRejects is set, they are stored.
	saveSegment func(id manifest.SegmentID, data []byte)
	// lines, if set, limits the pass to some records of each delivery.
	lines map[int64]manifest.LineSet
	cache rowcache.Cache
}

// Validate stages a chunk's valid rows, its rejects and its manifests.
func (s *Stager) Validate(ctx context.Context, chunk Chunk, cache Cache) ([]Result, error) {
	return s.readWithProbe(ctx, chunk, func() (out outputs, err error) {
		out = outputs{rows: s.Staging, stagesRejects: true}
		// A hold_if rule needs all rows of a delivery staged.
		if s.Table.Keyed() && len(s.Table.HoldIf) == 0 && (mayRepeatRecords(chunk) || cache.Key != "") {
			out.cache, err = rowcache.Open(s.describeCache(ctx, cache))
		}
		return out, err
	})
}

// mayRepeatRecords reports whether a chunk has several deliveries of one series.
func mayRepeatRecords(chunk Chunk) bool {
	for i := range chunk.Pieces {
		if isFollowedInSeries(chunk, i) {
			return true
		}
	}
	return false
}

// isFollowedInSeries reports whether the piece after the one at index is of another delivery of its series.
func isFollowedInSeries(chunk Chunk, index int) bool {
	p := chunk.Pieces
	return index >= 0 && index+1 < len(p) && p[index].DeliveryID != p[index+1].DeliveryID && p[index].Series == p[index+1].Series
}

// ReadManifest adds to set the manifest of a delivery that was loaded before. If the table has computed
// columns it also stages the rows, since only PostgreSQL can tell which are valid.
func (s *Stager) ReadManifest(ctx context.Context, p Piece, set *manifest.Set) (Result, error) {
	var ids []manifest.SegmentID
	var segments [][]byte
	results, err := s.readWithProbe(ctx, Chunk{Pieces: []Piece{p}}, func() (outputs, error) {
		ids, segments = nil, nil
		out := outputs{saveSegment: func(id manifest.SegmentID, data []byte) {
			ids, segments = append(ids, id), append(segments, slices.Clone(data))
		}}
		if s.Table.HasComputedColumns() {
			out.rows = s.Staging
		}
		return out, nil
	})
	if err != nil {
		return Result{}, err
	}
	for i := 0; i < len(ids) && results[0].Hold == nil; i++ {
		set.Add(ids[i], segments[i])
	}
	return results[0], nil
}

// StageLines stages the rows of some records of a chunk, by delivery ID.
func (s *Stager) StageLines(ctx context.Context, chunk Chunk, lines map[int64]manifest.LineSet) ([]Result, error) {
	return s.read(ctx, chunk, outputs{rows: s.Staging, lines: lines}, nil)
}

// CopyRawRecords sends the file, line and text of some records of a chunk to a table.
func (s *Stager) CopyRawRecords(ctx context.Context, chunk Chunk, lines map[int64]manifest.LineSet, target string) error {
	copier := pg.NewAsyncCopier(s.Tx)
	defer copier.Wait() //nolint:errcheck // Flush returns its error
	buffer := copier.NewBuffer(target)
	for _, p := range chunk.Pieces {
		selected := lines[p.DeliveryID]
		if len(selected) == 0 {
			continue
		}
		err := s.readRecords(ctx, p, chunk.Data, func(_ []byte, line int64) bool { return !selected.Has(line) }, func(record *source.Record) error {
			if selected.Has(record.Line) {
				text, err := s.formatRawRecord(ctx, record.Raw())
				if err != nil {
					return err
				}
				buffer.Rows = buffer.Rows.Row(3).Int(p.DeliveryID).Int(record.Line).Text(text)
			}
			return buffer.SendIfFull(ctx)
		})
		if err != nil {
			return err
		}
	}
	return copier.Flush(ctx)
}

// readWithProbe reads a chunk, and if a computed column fails, again with the rows that it fails for as rejects.
func (s *Stager) readWithProbe(ctx context.Context, chunk Chunk, openOutputs func() (outputs, error)) (results []Result, err error) {
	attempt := func(failures map[position]computeFailure) error {
		out, err := openOutputs()
		if err == nil {
			results, err = s.readStorable(ctx, chunk, out, failures)
		}
		if err == nil {
			err = s.escapeResults(ctx, results)
		}
		return err
	}
	if err = attempt(nil); !s.Table.HasComputedColumns() || !pg.HasCode(err, pg.DataException) {
		return results, err
	}
	failures, held, err := s.findComputeFailures(ctx, chunk)
	if err != nil {
		return nil, err
	}
	chunk.Pieces = slices.DeleteFunc(slices.Clone(chunk.Pieces), func(p Piece) bool {
		return slices.ContainsFunc(held, func(r Result) bool { return r.DeliveryID == p.DeliveryID })
	})
	if err := attempt(failures); err != nil {
		return nil, err
	}
	return append(results, held...), s.escapeResults(ctx, held)
}

func (s *Stager) read(ctx context.Context, chunk Chunk, out outputs, failures map[position]computeFailure) ([]Result, error) {
	r := newRowReader(s, out, failures)
	defer r.copier.Wait() //nolint:errcheck // Flush returns its error
	var results []Result
	for i, p := range chunk.Pieces {
		if out.lines != nil && len(out.lines[p.DeliveryID]) == 0 {
			continue
		}
		// The last manifest of a backlog is written whole, so that caching it does not keep all the others.
		r.isFollowed = isFollowedInSeries(chunk, i)
		r.writesRanges = r.isFollowed || !isFollowedInSeries(chunk, i-1)
		result, err := r.readPiece(ctx, p, chunk.Data)
		if unreadable, ok := errors.AsType[*source.Error](err); ok {
			result.Hold = delivery.NewHold(delivery.Unreadable, "%s", pg.SanitizeText(unreadable.Error()))
		} else if errors.Is(err, origin.ErrChanged) && p.Content.BlobID == 0 && out.stagesRejects {
			result.Hold = delivery.NewStillChangingHold()
		} else if err != nil {
			return nil, err
		}
		results = append(results, result)
	}
	return results, r.copier.Flush(ctx)
}
