package registry

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/waybill-etl/waybill/internal/origin"
	"github.com/waybill-etl/waybill/internal/origin/local"
)

// The bounds of the cache. A copy counts with the part of it that is in memory.
const (
	maxCachedBytes   = 256 << 20
	maxResidentBytes = 32 << 20
	cacheIdleTimeout = 30 * time.Second
)

// copyCache lets the passes and chunks of one reader share a download. The garbage collector closes an evicted
// copy's temporary file, since a reader may still use it.
var copyCache = struct {
	sync.Mutex
	entries   map[[2]string]*cachedCopy
	byteCount int64
}{entries: map[[2]string]*cachedCopy{}}

type cachedCopy struct {
	mu        sync.Mutex
	copy      *Copy
	byteCount int64
	idleTimer *time.Timer
}

// Open implements origin.Origin.
func (Origin) Open(ctx context.Context, object origin.Object) (origin.Content, error) {
	if !NeedsCopy(object) {
		if err := CheckSigned(object); err != nil {
			return nil, err
		}
		return local.Origin{}.Open(ctx, object)
	}
	c, err := openCached(ctx, object)
	if err != nil {
		return nil, err
	}
	return c.Open(ctx, object)
}

func openCached(ctx context.Context, object origin.Object) (*Copy, error) {
	entry := findCacheEntry(object)
	entry.mu.Lock()
	defer entry.mu.Unlock()
	defer entry.idleTimer.Reset(cacheIdleTimeout)
	if entry.copy == nil {
		c, err := MakeCopy(ctx, object, new(atomic.Int64))
		if err != nil {
			return nil, err
		}
		entry.copy = c
	}
	return entry.copy, nil
}

// findCacheEntry returns the entry for the version of object, and evicts others at random to make room for a new one.
func findCacheEntry(object origin.Object) *cachedCopy {
	cache, key := &copyCache, [2]string{object.Path, object.Version}
	evict := func(key [2]string) {
		if entry := cache.entries[key]; entry != nil {
			cache.byteCount -= entry.byteCount
			entry.idleTimer.Stop()
			delete(cache.entries, key)
		}
	}
	cache.Lock()
	defer cache.Unlock()
	if entry := cache.entries[key]; entry != nil {
		entry.idleTimer.Stop()
		return entry
	}
	entry := &cachedCopy{byteCount: min(object.Size, maxResidentBytes)}
	for other := range cache.entries {
		if cache.byteCount+entry.byteCount <= maxCachedBytes {
			break
		}
		evict(other)
	}
	entry.idleTimer = time.AfterFunc(cacheIdleTimeout, func() {
		cache.Lock()
		defer cache.Unlock()
		evict(key)
	})
	entry.idleTimer.Stop()
	cache.entries[key], cache.byteCount = entry, cache.byteCount+entry.byteCount
	return entry
}
