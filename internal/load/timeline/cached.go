package timeline

import (
	"github.com/waybill-etl/waybill/internal/delivery"
	"github.com/waybill-etl/waybill/internal/load/manifest"
)

// Checksum identifies a set of rows by their number and the XOR of their hashes.
type Checksum struct {
	Count int64
	XOR   uint64
}

// Add adds a row's hash.
func (c *Checksum) Add(row uint64) { c.Count, c.XOR = c.Count+1, c.XOR^row }

// Cached is the deliveries whose manifests may have exactly the live rows of some partitions.
type Cached struct {
	Entries []*delivery.Entry
	// Checksum is of all their rows. If it is that of the live rows, no two have one key.
	Checksum  Checksum
	positions manifest.LineSet
}

func isRow(entry *manifest.Entry) bool {
	return entry.Kind == manifest.Valid || entry.Kind == manifest.Fixed
}

// ReadCached sums up the manifests of some deliveries.
func (t *Timeline) ReadCached(entries []*delivery.Entry) (cached Cached, err error) {
	cached.Entries = entries
	for i := 0; i < len(entries) && err == nil; i++ {
		err = t.readManifest(entries[i], func(batch []manifest.Entry) {
			for i := range batch {
				if isRow(&batch[i]) {
					cached.Checksum.Add(batch[i].Row)
					cached.positions.Add(int64(batch[i].Position))
				}
			}
		})
	}
	return cached, err
}

// AddCached takes the rows of the cached manifests as stored, where there is no orphan with their key.
// Of those with one key it keeps the last. The caller must verify the result with Checksum.
func (t *Timeline) AddCached(cached Cached) error {
	t.Reserve(int(cached.Checksum.Count) - t.stable.Len())
	for _, e := range cached.Entries {
		index := t.findStoredSource(e.ID, toMicros(e.AsOf))
		err := t.readManifest(e, func(entries []manifest.Entry) {
			if t.sources[index].entryCount += int64(len(entries)); t.stable == nil {
				t.prefetch(entries)
			}
			for i := range entries {
				entry := &entries[i]
				if !isRow(entry) {
					continue
				}
				if t.isStable(entry) {
					if t.keys.Find(entry.Key, t.keys.Len()) < 0 {
						t.addStable(entry)
						continue
					}
					t.stable.Remove(int64(entry.Position))
				}
				if key := t.findKey(entry.Key); t.flags[key]&orphaned == 0 {
					t.states[key] = state{row: entry.Row, lastSeen: index}
					t.setLive(key, entry.Group)
				}
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// Checksum returns that of the live rows.
func (t *Timeline) Checksum() (sum Checksum) {
	for key := range t.states {
		if t.isLive(int32(key)) {
			sum.Add(t.states[key].row)
		}
	}
	return sum
}

// FindStableRows lets the Timeline count most unchanged rows without keeping a state for them. A cached row is stable
// if one record of the partitions repeats it, and nothing else has its key: no other record, orphan, reject or fix.
// So the cached Checksum must be that of the live rows, and AddCached must be all that is left to call before Apply.
func (t *Timeline) FindStableRows(cached Cached, partitions []delivery.Partition) error {
	t.stable = manifest.LineSet{}
	for _, partition := range partitions {
		for _, step := range partition.Steps {
			for _, e := range step.Entries {
				// With complete_for, a row is safe from removal only if it is in a list of the one step.
				isEligible := e.Read && (!t.options.Complete || len(partition.Steps) == 1 && !e.Details.Delta)
				err := t.readManifest(e, func(entries []manifest.Entry) {
					for i := range entries {
						if position := int64(entries[i].Position); isEligible && position != 0 && cached.positions.Has(position) && !t.stable.Has(position) {
							t.stable.Add(position)
						} else {
							t.findKey(entries[i].Key)
						}
					}
				})
				if err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (t *Timeline) isStable(entry *manifest.Entry) bool { return t.stable.Has(int64(entry.Position)) }

func (t *Timeline) addStable(entry *manifest.Entry) {
	if t.options.Complete {
		t.groups[t.findGroup(entry.Group)].liveCount++
	}
}

// applyStable has the effect that applying a stable row would have.
func (a *application) applyStable(entry *manifest.Entry) {
	if a.source.stableCount++; a.options.Complete {
		a.markListed(a.findGroup(entry.Group))
	}
}
