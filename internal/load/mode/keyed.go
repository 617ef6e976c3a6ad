package mode

import (
	"context"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/waybill-etl/waybill/internal/delivery"
	"github.com/waybill-etl/waybill/internal/fault"
	"github.com/waybill-etl/waybill/internal/load/changeset"
	"github.com/waybill-etl/waybill/internal/load/manifest"
	"github.com/waybill-etl/waybill/internal/load/timeline"
	"github.com/waybill-etl/waybill/internal/pg"
	"github.com/waybill-etl/waybill/internal/store"
)

// keyedTable runs a timeline.Timeline between the stored rows of a table with a key and its ChangeSet.
type keyedTable struct {
	*Input
	options    timeline.Options
	timeline   *timeline.Timeline
	partitions []delivery.Partition
	// storedFixes are as the store has them. The Timeline updates fixes and rejects.
	storedFixes []store.StoredFix
	fixes       []timeline.Fix
	rejects     []timeline.Reject
	// startedFromCache means that the cached manifests proved to have exactly the stored rows.
	startedFromCache bool
}

func newKeyedTable(ctx context.Context, in *Input, options timeline.Options) (k *keyedTable, err error) {
	options.KeepsVersions, options.KeepsEmptyVersions = in.Table.StoresVersions(), in.Table.Orphans != ""
	k = &keyedTable{Input: in, options: options}
	if !in.IsFresh {
		if k.storedFixes, err = in.Store.ListFixes(ctx); err != nil {
			return nil, err
		}
	}
	return k, nil
}

func (k *keyedTable) newTimeline(ctx context.Context) *timeline.Timeline {
	t := timeline.New(k.options, k.Plan, func(e *delivery.Entry, yield func([]manifest.Entry)) error {
		found, err := k.Deliveries.ReadManifest(ctx, e, yield)
		if err == nil && !found {
			return fault.NonRetryable("delivery %d (%s) must be read again, but its bytes are not retained or no longer fit the definition", e.ID, e.Location)
		}
		return err
	})
	stagedCount := 0
	for _, result := range k.Results {
		stagedCount += int(result.StagedCount)
	}
	t.Reserve(stagedCount)
	return t
}

// startTimeline makes a Timeline that has the stored rows which the partitions can change.
func (k *keyedTable) startTimeline(ctx context.Context, partitions []delivery.Partition) (err error) {
	k.timeline, k.partitions = k.newTimeline(ctx), partitions
	continued := slices.DeleteFunc(slices.Clone(partitions), func(p delivery.Partition) bool { return p.Rewinds })
	distinct, err := k.loadCurrentRows(ctx, continued)
	if err != nil {
		return err
	}
	if err := k.loadVersions(ctx, slices.DeleteFunc(slices.Clone(partitions), func(p delivery.Partition) bool { return !p.Rewinds })); err != nil {
		return err
	}
	revoked := k.Plan.ListIDs((*delivery.Entry).IsRevoked)
	k.fixes = nil
	for _, stored := range k.storedFixes {
		fix := timeline.Fix{ID: stored.ID, Sender: stored.Sender, Key: uint64(stored.Key), Since: stored.Since}
		if stored.EndedAt != nil && !slices.Contains(revoked, stored.EndedBy) {
			fix.EndedAt, fix.EndedBy = *stored.EndedAt, stored.EndedBy
		}
		k.fixes = append(k.fixes, fix)
	}
	for _, fix := range k.Replay {
		k.fixes = append(k.fixes, timeline.Fix{ID: fix.Reject})
	}
	k.timeline.WatchFixes(k.fixes)
	if err := k.readRejects(ctx, revoked); err != nil {
		return err
	}
	if k.timeline.WatchRejects(k.rejects); distinct == nil {
		return nil
	}
	if err := k.timeline.FindStableRows(*distinct, continued); err != nil {
		return err
	}
	return k.timeline.AddCached(*distinct)
}

func (k *keyedTable) applyWithoutHolds(ctx context.Context, partitions []delivery.Partition) error {
	err := k.startTimeline(ctx, partitions)
	for i := 0; i < len(partitions) && err == nil; i++ {
		_, err = k.timeline.Apply(partitions[i].Steps, func(delivery.Step, delivery.Effects) (bool, error) { return false, nil })
	}
	return err
}

// readRejects fetches the keys and groups of the rejects that are open or that revokedIDs had closed, and of this run's.
func (k *keyedTable) readRejects(ctx context.Context, revokedIDs []int64) error {
	k.rejects = nil
	read := k.Plan.ListIDs(func(e *delivery.Entry) bool { return e.Read && k.Replay == nil })
	from := "(" + k.Store.BuildRejectKeysSQL(k.RunID, read, revokedIDs) + ") r"
	return k.scanKeys(ctx, k.buildJSONColumnSQL, ", file_id, line, as_of FROM "+from, func(key, group hashed, rest [][]byte) {
		k.rejects = append(k.rejects, timeline.Reject{File: readInt(rest[0]), Line: readInt(rest[1]),
			AsOf: readTimeOr(rest[2], delivery.Beginning), Key: key.hash, HasKey: key.isValid, Group: group.hash, HasGroup: group.isValid})
	})
}

// buildJSONColumnSQL returns the value of a key or group column in the JSON column keys.
func (k *keyedTable) buildJSONColumnSQL(name string) string {
	return k.Table.BuildJSONColumnSQL("keys", name)
}

func readInt(value []byte) int64 {
	if value == nil {
		return 0
	}
	return int64(binary.BigEndian.Uint64(value))
}

// buildChangeSet turns the Timeline's result into staged tables.
func (k *keyedTable) buildChangeSet(ctx context.Context) (*changeset.ChangeSet, error) {
	result := k.timeline.BuildResult()
	k.timeline = nil
	changes := &changeset.ChangeSet{Rows: k.buildStagingIdent(""), Counts: result.Counts}
	for _, e := range k.Plan.Entries {
		changes.IgnoresAsOf = changes.IgnoresAsOf || e.Details.SuppliesAsOf
		if e.Unretained {
			changes.ConfirmedCount += result.Confirmed[e.ID]
		}
	}
	k.listRejectChanges(changes)
	k.listManifestChanges(changes, result)
	var expired []store.RecordPosition
	for _, position := range result.Expired {
		expired = append(expired, store.RecordPosition{File: position.File, Line: position.Line})
	}
	if err := (store.Staging{Tx: k.tx(), RunID: k.RunID}).ExpireFixes(ctx, expired); err != nil {
		return nil, err
	}
	if err := k.stageResult(ctx, changes, result); err != nil {
		return nil, err
	}
	if err := k.routeOrphans(ctx, changes); err != nil || k.Stored.Table.Exists() {
		return changes, err
	}
	changes.KeyIndex = pg.Ident(k.StagingName + "_key")
	// Short runs sort within the processor's cache, which halves the time for a large table. Each process needs 32 MB to take part.
	return changes, pg.Exec(ctx, k.tx(),
		`SELECT set_config('maintenance_work_mem', least(pg_size_bytes(current_setting('maintenance_work_mem')) / 1024,
			32 * 1024 * (current_setting('max_parallel_maintenance_workers')::integer + 1)) || 'kB', true)`,
		fmt.Sprintf("CREATE UNIQUE INDEX %s ON %s (%s)", changes.KeyIndex, changes.Rows, k.Table.Keys().List()))
}

func (k *keyedTable) listRejectChanges(changes *changeset.ChangeSet) {
	for _, reject := range k.rejects {
		if reject.SupersededBy != 0 {
			changes.SupersededRejects = append(changes.SupersededRejects, store.RecordPosition{File: reject.File, Line: reject.Line, By: reject.SupersededBy})
		}
	}
	for i, fix := range k.fixes {
		if i >= len(k.storedFixes) && fix.Key != 0 || i < len(k.storedFixes) && (int64(fix.Key) != k.storedFixes[i].Key || fix.EndedBy != k.storedFixes[i].EndedBy) {
			changes.FixUpdates = append(changes.FixUpdates, store.FixUpdate{ID: fix.ID, Key: int64(fix.Key), EndedBy: fix.EndedBy})
		}
	}
}

// listManifestChanges caches the manifests that stand for many of the table's rows, since their records are likely to come again.
func (k *keyedTable) listManifestChanges(changes *changeset.ChangeSet, result timeline.Result) {
	if k.Replay != nil {
		// They have the fixed records as rejects.
		changes.DroppedManifests = k.Cached
		return
	}
	newSeries := map[string]bool{}
	for _, e := range k.Plan.Select((*delivery.Entry).IsNew) {
		newSeries[e.Series] = true
	}
	for _, e := range k.Plan.Entries {
		isUseful := e.Status == delivery.Loaded && e.ReplacedBy == 0
		if e.Read && isUseful && result.Suppliers[e.ID] {
			changes.CachedManifests = append(changes.CachedManifests, k.Deliveries.DescribeManifest(e.ID))
		}
		if _, isCached := slices.BinarySearch(k.Cached, e.ID); !isCached {
			continue
		}
		if supplies, isMeasured := result.Suppliers[e.ID]; isMeasured && (k.startedFromCache || result.Lines[e.ID] != nil) {
			isUseful = isUseful && supplies
		} else {
			isUseful = isUseful && !newSeries[e.Series] && (e.Present || e.Details.Dated)
		}
		if e.Read || e.Unretained || !isUseful {
			changes.DroppedManifests = append(changes.DroppedManifests, e.ID)
		}
	}
}
