// Package rowcache remembers the hashes of the rows that records gave, so that a record which comes again is
// neither parsed nor staged. No result depends on it: a row that turns out to be needed is read again.
package rowcache

import (
	"runtime/debug"
	"sync"
	"time"

	"github.com/waybill-etl/waybill/internal/load/hashindex"
	"github.com/waybill-etl/waybill/internal/load/manifest"
)

// MaxSourceBytes is the size of the manifests that fit in a few hundred megabytes of memory.
const MaxSourceBytes = 21_000_000 * manifest.MinEntryBytes

// Cache finds a record by its hash. It is for one goroutine.
type Cache interface {
	// Find sets the hashes of an entry from its Record, and reports whether it knows that record.
	// It also sets the Position in Set, if a new manifest should refer to that.
	Find(entry *manifest.Entry) bool
	// Add remembers the records of a manifest's segment.
	Add(id manifest.SegmentID, data []byte)
	Set() *manifest.Set
}

type cache struct {
	shared *table
	// own extends the shared Set, and ownIndex numbers its distinct records, which are at ownPositions.
	own          *manifest.Set
	ownIndex     *hashindex.Index
	ownPositions []int32
	// The hints are where each index is tried first.
	sharedHint, ownHint int
}

func (c *cache) Set() *manifest.Set { return c.own }

func (c *cache) Find(e *manifest.Entry) bool {
	if len(c.ownPositions) > 0 {
		if i := c.ownIndex.Find(e.Record, c.ownHint); i >= 0 {
			c.ownHint, e.Position = i+1, c.ownPositions[i]
			c.own.Fill(e)
			return true
		}
	}
	i := c.shared.index.Find(e.Record, c.sharedHint)
	if i < 0 || !c.shared.isListed.Has(int64(i)) {
		return false
	}
	c.sharedHint, e.Position = i+1, int32(i+1)
	if c.shared.set.Fill(e); c.shared.isFragmented {
		e.Position = 0
	}
	return true
}

func (c *cache) Add(id manifest.SegmentID, data []byte) {
	position := c.own.End()
	c.own.Add(id, data)
	records, start := c.own.Records()
	for ; position < c.own.End(); position++ {
		if _, isNew := c.ownIndex.Add(records[position-start], len(c.ownPositions)); isNew {
			c.ownPositions = append(c.ownPositions, position)
		}
	}
}

// Source has the manifests of earlier runs.
type Source struct {
	// Key is equal for the steps that can share the records. It is empty if there are none.
	Key string
	// Listed are the manifests whose records are cached.
	Listed []manifest.ID
	// Read passes each of their segments to yield, and those of their bases. ByteCount is the size of all.
	Read      func(yield func(id manifest.SegmentID, data []byte)) error
	ByteCount int64
}

// table is the records of a Source.
type table struct {
	mu     sync.Mutex
	expiry *time.Timer
	set    *manifest.Set
	// index numbers the Set's positions from 0, as does isListed, which has those that a listed manifest has.
	index    *hashindex.Index
	isListed manifest.LineSet
	// isFragmented means that the manifests take much more space than their records would, so that the next are written whole.
	isFragmented bool
}

// tables holds a *table for each Source.Key, for the steps that this process takes.
var tables sync.Map

// useTable calls use with the source's table, which the first caller in this process reads.
func useTable(source Source, use func(*table) error) error {
	t := &table{}
	if source.Key != "" {
		stored, _ := tables.LoadOrStore(source.Key, t)
		t = stored.(*table)
		t.mu.Lock()
		defer t.mu.Unlock()
		// Evict the entry after 30 s without use, because Reconcile may run on another worker.
		if t.expiry != nil {
			t.expiry.Stop()
		}
		defer func() { t.expiry = time.AfterFunc(30*time.Second, func() { tables.Delete(source.Key) }) }()
	}
	if t.set == nil {
		set := manifest.NewSet(nil, int(source.ByteCount/manifest.MinEntryBytes))
		if source.Key != "" {
			if err := source.Read(set.Add); err != nil {
				return err
			}
		}
		t.set = set
	}
	return use(t)
}

// Open returns a Cache of the source's records.
func Open(source Source) (Cache, error) {
	c := &cache{ownIndex: hashindex.New(0)}
	return c, useTable(source, func(t *table) error {
		if c.shared, c.own = t, manifest.NewSet(t.set, 0); t.index != nil {
			return nil
		}
		for _, id := range source.Listed {
			err := t.set.Read(id, func(entries []manifest.Entry) {
				for _, e := range entries {
					if e.Position != 0 {
						t.isListed.Add(int64(e.Position - 1))
					}
				}
			})
			if err != nil {
				return err
			}
		}
		records, _ := t.set.Records()
		t.index = hashindex.NewOver(records, func(i int) bool { return t.isListed.Has(int64(i)) })
		t.isFragmented = source.ByteCount > int64(t.isListed.Len())*manifest.MinEntryBytes*3/2
		return nil
	})
}

// Take returns the source's manifests, and evicts its records. The memory of a large index goes back to the system at once.
func Take(source Source) (set *manifest.Set, err error) {
	err = useTable(source, func(t *table) error {
		set = t.set
		return nil
	})
	if tables.Delete(source.Key); source.ByteCount > MaxSourceBytes/8 {
		debug.FreeOSMemory()
	}
	return set, err
}
