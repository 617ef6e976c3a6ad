package mode

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/waybill-etl/waybill/internal/delivery"
	"github.com/waybill-etl/waybill/internal/ledger"
	"github.com/waybill-etl/waybill/internal/load/changeset"
	"github.com/waybill-etl/waybill/internal/load/manifest"
	"github.com/waybill-etl/waybill/internal/pg"
)

// appendMode keeps the rows of every delivery.
type appendMode struct{}

func (appendMode) ComputeChanges(ctx context.Context, in *Input) (*changeset.ChangeSet, error) {
	records := recordComparer{ctx, in.Deliveries}
	for _, e := range in.Plan.Select((*delivery.Entry).IsCounted) {
		if err := records.summarize(e); err != nil {
			return nil, err
		}
	}
	if err := holdAppended(ctx, in, records); err != nil {
		return nil, err
	}
	in.Plan.Finalize()

	repeated, byID := map[int64]int64{}, in.Plan.IndexByID()
	for _, e := range in.Plan.Select(func(e *delivery.Entry) bool { return e.Read && e.Status == delivery.Loaded && e.Details.Extends != 0 }) {
		_, lastLine, err := records.digestPrefix(e, byID[e.Details.Extends].Details.RecordCount)
		if err == nil {
			repeated[e.ID], err = pg.ExecRowCount(ctx, in.tx(), "DELETE FROM "+in.buildStagingIdent("")+" WHERE _file = $1 AND _line <= $2", e.ID, lastLine)
		}
		if err != nil {
			return nil, err
		}
	}
	changes, rewritten, err := stageWholeDeliveries(ctx, in)
	if err != nil {
		return nil, err
	}
	for id, count := range repeated {
		changes.AddCounts(id, ledger.Counts{Unchanged: count})
	}
	if deleted := slices.Concat(rewritten, in.Plan.ListIDs((*delivery.Entry).IsRevoked)); len(deleted) > 0 {
		changes.DeleteWhere = "t._file = ANY (" + pg.IDArray(deleted) + ")"
	}
	return changes, nil
}

// holdAppended compares the new deliveries with the others, and checks their rules, until that holds no more.
func holdAppended(ctx context.Context, in *Input, records recordComparer) (err error) {
	rules := newRuleChecker(in)
	for held := true; held && err == nil; {
		if err := cmp.Or(in.Plan.CompareAppended(records), rules.startPartition(ctx, true)); err != nil {
			return err
		}
		held, err = rules.checkStep(ctx, delivery.Step{Entries: in.Plan.Select((*delivery.Entry).IsNew)})
	}
	return cmp.Or(err, rules.close(ctx))
}

// recordComparer is a delivery.RowComparer on manifests.
type recordComparer struct {
	ctx        context.Context
	deliveries Deliveries
}

// rowSampleSize is how many rows stand for a delivery when later ones are compared with it.
const rowSampleSize = 128

func (c recordComparer) readEntries(e *delivery.Entry, visit func(manifest.Entry)) error {
	found, err := c.deliveries.ReadManifest(c.ctx, e, func(entries []manifest.Entry) {
		for _, entry := range entries {
			visit(entry)
		}
	})
	if err == nil && !found {
		return fmt.Errorf("delivery %d has no manifest", e.ID)
	}
	return err
}

// summarize sets what later deliveries are compared with.
func (c recordComparer) summarize(e *delivery.Entry) (err error) {
	d := &e.Details
	var sample []uint64
	d.RecordCount, d.RecordDigest = 0, 0
	err = c.readEntries(e, func(entry manifest.Entry) {
		d.RecordCount, d.RecordDigest = d.RecordCount+1, chainDigest(d.RecordDigest, entry.Record)
		if entry.Kind != manifest.Rejected && (len(sample) < rowSampleSize || entry.Row < sample[rowSampleSize-1]) {
			index, _ := slices.BinarySearch(sample, entry.Row)
			sample = slices.Insert(sample[:min(len(sample), rowSampleSize-1)], index, entry.Row)
		}
	})
	d.RowSample = delivery.NewHashSet(sample)
	return err
}

func chainDigest(digest, record uint64) uint64 { return xxh3.HashSeed(nil, digest^record) + record }

// digestPrefix returns the digest of a delivery's first records, and the line of the last of them.
func (c recordComparer) digestPrefix(e *delivery.Entry, count int64) (digest uint64, lastLine int64, err error) {
	err = c.readEntries(e, func(entry manifest.Entry) {
		if count--; count >= 0 {
			digest, lastLine = chainDigest(digest, entry.Record), entry.Line
		}
	})
	return digest, lastLine, err
}

func (c recordComparer) StartsWith(e, earlier *delivery.Entry) (bool, error) {
	if earlier.Kind == delivery.Migrated || earlier.Details.RecordCount > e.Details.RecordCount {
		return false, nil
	}
	digest, _, err := c.digestPrefix(e, earlier.Details.RecordCount)
	return digest == earlier.Details.RecordDigest, err
}

func (c recordComparer) CountRows(e *delivery.Entry, isSampled func(uint64) bool) (map[uint64]int, error) {
	counts := map[uint64]int{}
	return counts, c.readEntries(e, func(entry manifest.Entry) {
		if isSampled(entry.Row) {
			counts[entry.Row]++
		}
	})
}
