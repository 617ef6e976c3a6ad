package stage

import (
	"cmp"
	"slices"

	"github.com/waybill-etl/waybill/internal/delivery"
	"github.com/waybill-etl/waybill/internal/load/manifest"
)

// MergeResults sums up the results of each delivery's pieces, which are in order.
func MergeResults(pieces []Result) map[int64]Result {
	merged, groups := map[int64]Result{}, map[int64][]uint64{}
	for _, piece := range pieces {
		r, c := merged[piece.DeliveryID], piece.Counts
		r.DeliveryID, r.Hold, r.LastLine = piece.DeliveryID, cmp.Or(r.Hold, piece.Hold), max(r.LastLine, piece.LastLine)
		r.StagedCount, r.FixedCount = r.StagedCount+piece.StagedCount, r.FixedCount+piece.FixedCount
		r.Counts = delivery.RecordCounts{Read: r.Counts.Read + c.Read, Filtered: r.Counts.Filtered + c.Filtered, Rejected: r.Counts.Rejected + c.Rejected,
			Removals: r.Counts.Removals + c.Removals, FirstReject: cmp.Or(r.Counts.FirstReject, c.FirstReject)}
		r.addManifest(piece.ManifestBytes, piece.Bases)
		r.Evidence.Merge(piece.Evidence)
		r.NonData.Merge(piece.NonData)
		r.Trailer = piece.Trailer
		merged[r.DeliveryID], groups[r.DeliveryID] = r, slices.AppendSeq(groups[r.DeliveryID], piece.Groups.All)
	}
	for id, r := range merged {
		r.Groups = delivery.NewHashSet(slices.Compact(slices.Sorted(slices.Values(groups[id]))))
		merged[id] = r
	}
	return merged
}

// addManifest accounts for a further part of the delivery's manifest.
func (r *Result) addManifest(byteCount int64, bases []manifest.ID) {
	r.ManifestBytes += byteCount
	for _, base := range bases {
		if !slices.Contains(r.Bases, base) {
			r.Bases = append(r.Bases, base)
		}
	}
}
