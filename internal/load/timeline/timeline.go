// Package timeline computes what a keyed table holds after a sequence of deliveries, and which versions its rows
// had on the way. It works on the hashes in manifests, and uses no database.
//
// A caller adds the stored rows, applies each partition's steps, and takes the Result. If a step gets a delivery
// held, the caller starts again with a new Timeline.
package timeline

import (
	"math"
	"slices"
	"time"

	"github.com/waybill-etl/waybill/internal/delivery"
	"github.com/waybill-etl/waybill/internal/ledger"
	"github.com/waybill-etl/waybill/internal/load/hashindex"
	"github.com/waybill-etl/waybill/internal/load/manifest"
)

// Options say what kind of table a Timeline is for, and what kind of run.
type Options struct {
	// Complete makes each delivery that is no delta the full list for its groups.
	Complete bool
	// DeletesMissing deletes the keys that a list has no valid row for, rather than marking them as removed.
	DeletesMissing bool
	// KeepsVersions asks for the versions that are replaced.
	KeepsVersions bool
	// KeepsEmptyVersions also asks for those that another delivery replaces at the date when they start.
	KeepsEmptyVersions bool
	// RewritesAll overwrites hand edits, and writes every row that is read, even if its hash is the stored one.
	RewritesAll bool
	// IsReplay applies rows only where no later one has their key.
	IsReplay bool
}

// ManifestReader passes the entries of a delivery to yield, in the order of their lines.
type ManifestReader func(e *delivery.Entry, yield func([]manifest.Entry)) error

// micros is a time in microseconds since 1970. never stands for no time.
type micros int64

const never micros = math.MaxInt64

func toMicros(t time.Time) micros {
	if t.IsZero() {
		return never
	}
	return micros(t.UnixMicro())
}

func (m micros) toTime() time.Time {
	if m == never {
		return time.Time{}
	}
	return time.UnixMicro(int64(m)).UTC()
}

// source is a delivery that is applied, or the one that a stored row came from.
type source struct {
	id   int64
	asOf micros
	// entry is nil for the source of a stored row.
	entry *delivery.Entry
	// isNew means that its rows overwrite hand edits, and isCounted that they are in the run's ledger.
	isNew, isCounted bool

	counts     ledger.Counts
	staged     manifest.LineSet
	entryCount int64
	// stableCount is the number of its records that repeat a stable row.
	stableCount int64
}

// sourceIndex points into Timeline.sources. 0 is a stored row's unknown source, or none.
type sourceIndex int32

// state is a key's current version.
type state struct {
	row  uint64
	line uint32
	// source started the version, lastSeen is the last to have had the key, and credit is the counted source
	// whose row stands for the key in the ledger.
	source, lastSeen, credit sourceIndex
}

type flags uint8

const (
	exists flags = 1 << iota
	removed
	// edited marks a version that was written by hand.
	edited
	// orphaned marks a key whose stored row is in the orphan table.
	orphaned
	// removalChanged marks a stored row that has been removed or restored.
	removalChanged
	hasFix
	hasWatch
)

// group is the keys that have the same complete_for values.
type group struct {
	hash uint64
	// members may also have keys that have moved to another group.
	members []int32
	// liveBefore is liveCount at the start of the step listedIn, in which listedBy was its first list.
	liveCount, liveBefore int64
	listedIn              int32
	listedBy              sourceIndex
}

// Timeline is the state of a table's keys.
type Timeline struct {
	options      Options
	readManifest ManifestReader
	// order has each delivery's position in the plan.
	order map[int64]int

	sources  []*source
	bySource map[sourceID]sourceIndex

	keys   *hashindex.Index
	hint   int
	states []state
	flags  []flags
	// With Options.Complete, groupOf has each key's group, and presentIn the last step that listed it.
	groupOf, presentIn []int32
	groups             []group
	groupIndex         *hashindex.Index
	groupHint          int
	removedAt          map[int32]micros
	// editedUntil has the end of each edited version. Deliveries that were loaded before then did not change it.
	editedUntil map[int32]micros

	// stable has the manifest positions of the rows that FindStableRows has found.
	stable manifest.LineSet

	closed []closedVersion
	// closedNow has the positions in closed of the versions that ended at the current date.
	closedNow map[int32]int
	stepCount int32

	rewind
	fixes
	watches
}

// closedVersion is a version that has been replaced. Its validTo is never if that was undone.
type closedVersion struct {
	key     int32
	state   state
	validTo micros
}

// New returns a Timeline without keys for the deliveries of a plan.
func New(options Options, plan *delivery.Plan, readManifest ManifestReader) *Timeline {
	t := &Timeline{options: options, readManifest: readManifest, order: map[int64]int{},
		sources: []*source{{asOf: math.MinInt64}}, bySource: map[sourceID]sourceIndex{},
		keys: hashindex.New(0), groupIndex: hashindex.New(0), removedAt: map[int32]micros{}, editedUntil: map[int32]micros{}}
	for i, e := range plan.Entries {
		t.order[e.ID] = i
	}
	return t
}

// Reserve makes room for so many more keys.
func (t *Timeline) Reserve(count int) {
	t.keys.Grow(count)
	t.states, t.flags = slices.Grow(t.states, count), slices.Grow(t.flags, count)
}

// findKey returns the position of a key, which it adds if necessary.
func (t *Timeline) findKey(hash uint64) int32 {
	position, isNew := t.keys.Add(hash, t.hint)
	if !isNew {
		t.hint = position + 1
		return int32(position)
	}
	if t.states, t.flags = append(t.states, state{}), append(t.flags, 0); t.options.Complete {
		t.groupOf, t.presentIn = append(t.groupOf, -1), append(t.presentIn, 0)
	}
	return int32(position)
}

// prefetch prepares for findKey, unless the keys come in their known order.
func (t *Timeline) prefetch(entries []manifest.Entry) {
	if t.hint < t.keys.Len() && t.keys.At(t.hint) == entries[0].Key {
		return
	}
	var hashes [hashindex.BatchSize]uint64
	for i, e := range entries {
		hashes[i] = e.Key
	}
	t.keys.Prefetch(hashes[:len(entries)])
}

func (t *Timeline) findGroup(hash uint64) int32 {
	position, isNew := t.groupIndex.Add(hash, t.groupHint)
	if t.groupHint = position; isNew {
		t.groups = append(t.groups, group{hash: hash})
	}
	return int32(position)
}

func (t *Timeline) isLive(key int32) bool { return t.flags[key]&(exists|removed) == exists }

// setLive makes a key a live member of a group.
func (t *Timeline) setLive(key int32, groupHash uint64) {
	if t.options.Complete {
		index := t.findGroup(groupHash)
		if t.isLive(key) {
			t.groups[t.groupOf[key]].liveCount--
		}
		if g := &t.groups[index]; t.groupOf[key] != index {
			t.groupOf[key], g.members = index, append(g.members, key)
		}
		t.groups[index].liveCount++
	}
	if t.flags[key]&removed != 0 {
		delete(t.removedAt, key)
		t.flags[key] |= removalChanged
	}
	t.flags[key] = t.flags[key]&^removed | exists
}

func (t *Timeline) setRemoved(key int32, at micros) {
	if t.options.Complete {
		t.groups[t.groupOf[key]].liveCount--
	}
	t.removedAt[key] = at
	t.flags[key] |= removed | removalChanged
}

func (t *Timeline) getRemovedAt(key int32) micros {
	if t.flags[key]&removed == 0 {
		return never
	}
	return t.removedAt[key]
}

// sourceID tells the source of a delivery's stored rows from that of its records.
type sourceID struct {
	deliveryID int64
	isStored   bool
}

// findStoredSource returns the source of the stored rows that have a _file.
func (t *Timeline) findStoredSource(id int64, asOf micros) sourceIndex {
	if id == 0 {
		return 0
	}
	index, found := t.bySource[sourceID{id, true}]
	if !found {
		index = sourceIndex(len(t.sources))
		t.bySource[sourceID{id, true}], t.sources = index, append(t.sources, &source{id: id, asOf: asOf})
	}
	return index
}

func (t *Timeline) findSource(e *delivery.Entry) sourceIndex {
	index, found := t.bySource[sourceID{e.ID, false}]
	if !found {
		index = sourceIndex(len(t.sources))
		t.bySource[sourceID{e.ID, false}] = index
		t.sources = append(t.sources, &source{id: e.ID, asOf: toMicros(e.AsOf), entry: e, isNew: e.IsNew() && !e.Redelivered || t.options.IsReplay, isCounted: e.Read})
	}
	return index
}
