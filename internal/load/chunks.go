package load

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"

	"github.com/waybill-etl/waybill/internal/delivery"
	"github.com/waybill-etl/waybill/internal/load/match"
	"github.com/waybill-etl/waybill/internal/load/stage"
	"github.com/waybill-etl/waybill/internal/origin"
	"github.com/waybill-etl/waybill/internal/parallel"
	"github.com/waybill-etl/waybill/internal/row"
	"github.com/waybill-etl/waybill/internal/source"
	"github.com/waybill-etl/waybill/internal/source/formats"
	"github.com/waybill-etl/waybill/internal/store"
)

// maxChunks bounds the plan of a huge delivery, whose chunks grow instead.
const maxChunks = 50_000

// maxSeriesChunkFactor is how much larger a chunk may get rather than be cut between the lists of one series.
// A new chunk would parse and stage all their records again, which takes as long as looking up several lists.
const maxSeriesChunkFactor = 4

// chooseChunkBytes gives every core a share of a small input, and keeps a retry cheap in a large one.
func chooseChunkBytes(totalBytes int64) int64 {
	const minChunkBytes, maxChunkBytes = 2 << 20, 32 << 20
	minChunks := int64(max(2*runtime.GOMAXPROCS(0), 4))
	return max(min(max(totalBytes/minChunks+1, minChunkBytes), maxChunkBytes), totalBytes/maxChunks)
}

// planChunks cuts the files that are read into chunks.
func (p *tablePlanner) planChunks(ctx context.Context) error {
	if p.job.Replay != nil {
		return p.chooseCache(ctx)
	}
	entries := p.body.Plan.Select(func(e *delivery.Entry) bool { return e.Read && e.Kind == delivery.File && p.inspections[e].Hold == nil })
	// The files of a series mostly repeat each other's records, which one chunk parses only once.
	slices.SortStableFunc(entries, func(a, b *delivery.Entry) int { return origin.CompareNatural(a.Series, b.Series) })
	for _, e := range entries {
		p.inputBytes += p.inspections[e].Shape.Body.Bytes
	}
	if err := cmp.Or(p.chooseCache(ctx), p.assumeConventions(ctx)); err != nil {
		return err
	}
	size, parts := chooseChunkBytes(p.inputBytes), make([][]source.Part, len(entries))
	err := parallel.Each(ctx, len(entries), func(_ context.Context, i int) (err error) {
		parts[i], err = p.splitFile(ctx, entries[i], size)
		return err
	})
	if err != nil {
		return err
	}

	var chunks []stage.Chunk
	filled, evidence := size, p.listCachedEvidence()
	for i, e := range entries {
		piece := stage.Piece{DeliveryID: e.ID, Series: e.Series, Content: p.locateContent(e), Shape: p.inspections[e].Shape,
			Reading: p.matcher.BuildReading(e, p.inspections[e], p.body.Assumed[e.ID])}
		piece.Reading.CachedEvidence = evidence[[2]string{e.Sender, e.Details.Layout}]
		for _, piece.Part = range parts[i] {
			limit := size
			if p.table.IsComplete() && len(parts[i]) == 1 && i > 0 && entries[i-1].Series == e.Series {
				limit *= maxSeriesChunkFactor
			}
			if filled+piece.Part.Bytes/2 >= limit {
				chunks, filled = append(chunks, stage.Chunk{}), 0
			}
			chunks[len(chunks)-1].Pieces = append(chunks[len(chunks)-1].Pieces, piece)
			filled += piece.Part.Bytes
		}
	}
	for _, chunk := range chunks {
		if err := p.addChunk(ctx, formatLabel(chunk.Pieces[0].Content.Name, len(chunk.Pieces)), chunk); err != nil {
			return err
		}
	}
	return nil
}

// splitFile returns the parts of a file, or holds it.
func (p *tablePlanner) splitFile(ctx context.Context, e *delivery.Entry, partBytes int64) (parts []source.Part, err error) {
	shape, ref := p.inspections[e].Shape, p.locateContent(e)
	if shape.Body.Bytes <= partBytes {
		return []source.Part{shape.Body}, nil
	}
	err = ref.WithInput(ctx, p.tx, func(input source.Input) (err error) {
		parts, err = formats.Split(ctx, input, shape, partBytes)
		return err
	})
	if match.DescribeFailure(err) != nil || errors.Is(err, origin.ErrChanged) {
		// Validate meets the same failure, and decides what becomes of the delivery.
		return []source.Part{shape.Body}, nil
	}
	return parts, err
}

func (p *tablePlanner) addChunk(ctx context.Context, label string, chunk stage.Chunk) error {
	p.chunkLabels = append(p.chunkLabels, label)
	if chunk.Number = len(p.chunkLabels); p.body.Chunks == nil {
		p.body.Chunks = map[int64][]int{}
	}
	for _, piece := range chunk.Pieces {
		if numbers := p.body.Chunks[piece.DeliveryID]; !slices.Contains(numbers, chunk.Number) {
			p.body.Chunks[piece.DeliveryID] = append(numbers, chunk.Number)
		}
	}
	return p.step.Staging().SaveChunk(ctx, p.table.Name, chunk)
}

// chooseCache decides whether records are looked up in the cached manifests of their senders. Then all stored rows of
// their partitions are compared, which does not pay for a table much larger than its input.
func (p *tablePlanner) chooseCache(ctx context.Context) (err error) {
	const maxSizeRatio, smallTableBytes = 16, 1 << 20
	plan := p.body.Plan
	if !p.table.Keyed() || p.header.IsFresh {
		return nil
	}
	if p.job.Replay != nil {
		p.body.Manifests, err = p.store.ListCachedManifests(ctx, nil)
		return err
	}
	if p.body.Manifests, err = p.store.ListCachedManifests(ctx, plan.ListIDs(func(e *delivery.Entry) bool { return e.Before.Status != "" })); err != nil {
		return err
	}
	if !p.diff.Table.Exists() || plan.RecomputesAll || p.diff.Table.Bytes > p.inputBytes*maxSizeRatio+smallTableBytes {
		return nil
	}
	senders, byID := map[string]bool{}, plan.IndexByID()
	for _, e := range plan.Select(func(e *delivery.Entry) bool { return e.Read }) {
		senders[e.Sender] = true
	}
	p.header.ComparesAll, p.header.Cache = true, stage.NewCache(fmt.Sprint(p.step.Run.Execution, " ", p.header.StagingName),
		slices.DeleteFunc(slices.Clone(p.body.Manifests), func(m store.Manifest) bool { return !senders[byID[m.DeliveryID].Sender] }))
	return nil
}

// listCachedEvidence merges the evidence of the cached deliveries, by sender and layout.
func (p *tablePlanner) listCachedEvidence() map[[2]string]row.Evidence {
	merged, byID := map[[2]string]row.Evidence{}, p.body.Plan.IndexByID()
	for _, m := range p.header.Cache.Manifests {
		e := byID[m.DeliveryID]
		evidence := merged[[2]string{e.Sender, e.Details.Layout}]
		evidence.Merge(e.Details.Evidence)
		merged[[2]string{e.Sender, e.Details.Layout}] = evidence
	}
	return merged
}

// assumeConventions chooses how ambiguous values are read at first: as an earlier round decided, or else as the peers did.
func (p *tablePlanner) assumeConventions(ctx context.Context) error {
	decided := map[[2]string]row.Conventions{}
	if p.step.Round > 0 {
		earlier, err := p.step.Staging().GetPlanBody[planBody](ctx, p.table.Name)
		if err != nil && !errors.Is(err, store.ErrNotStaged) {
			return err
		}
		if earlier.Plan != nil {
			for _, e := range earlier.Plan.Entries {
				decided[[2]string{e.Location + e.Details.Sheet, e.SHA256}] = earlier.Assumed[e.ID]
			}
		}
	}
	p.body.Assumed = map[int64]row.Conventions{}
	for e, peers := range p.body.Plan.ListPeers(p.table.Table) {
		if p.body.Assumed[e.ID] = e.Details.Conventions; e.Kind == delivery.Extract {
			continue
		}
		p.body.Assumed[e.ID] = peers.Override(decided[[2]string{e.Location + e.Details.Sheet, e.SHA256}]).Assume()
	}
	return nil
}
