package content

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/jackc/pgx/v5"

	"github.com/waybill-etl/waybill/internal/pg"
	"github.com/waybill-etl/waybill/internal/store"
)

// blockCache keeps the blocks that were last decoded. It is safe for concurrent use.
type blockCache struct {
	tx *pg.SharedTx
	// bases has the blocks of bases, which are never deltas themselves.
	bases *blockCache

	mu    sync.Mutex
	slots [8]cacheSlot
	next  int
}

type blockID struct {
	blobID int64
	number int
}

type cacheSlot struct {
	// assigned is guarded by the cache's mutex, and the rest by the slot's own, so that blocks are decoded in parallel.
	assigned blockID

	mu      sync.Mutex
	decoded blockID
	data    []byte
}

func (c *blockCache) assignSlot(id blockID) *cacheSlot {
	c.mu.Lock()
	defer c.mu.Unlock()
	for i := range c.slots {
		if c.slots[i].assigned == id {
			return &c.slots[i]
		}
	}
	c.next = (c.next + 1) % len(c.slots)
	c.slots[c.next].assigned = id
	return &c.slots[c.next]
}

// copyBlock copies from an offset of one block into p.
func (c *blockCache) copyBlock(ctx context.Context, p []byte, id blockID, offset int64) (count int, err error) {
	slot := c.assignSlot(id)
	slot.mu.Lock()
	defer slot.mu.Unlock()
	if slot.decoded != id {
		slot.decoded = blockID{}
		if slot.data, err = c.decodeBlock(ctx, slot.data[:0], id); err != nil {
			return 0, err
		}
		slot.decoded = id
	}
	if offset >= int64(len(slot.data)) {
		return 0, newCorruptionError(id, io.ErrUnexpectedEOF)
	}
	return copy(p, slot.data[offset:]), nil
}

func newCorruptionError(id blockID, cause error) error {
	return fmt.Errorf("block %d of the retained bytes with ID %d is corrupt: %s", id.number, id.blobID, cause.Error())
}

func (c *blockCache) decodeBlock(ctx context.Context, buffer []byte, id blockID) (data []byte, err error) {
	var stored store.BlobBlock
	err = c.tx.Use(func(tx pgx.Tx) (err error) {
		stored, err = store.ReadBlobBlock(ctx, tx, id.blobID, id.number)
		return err
	})
	if err != nil {
		return nil, err
	}
	if data, err = decoder.DecodeAll(stored.Data, buffer); err != nil {
		return nil, newCorruptionError(id, err)
	}
	if stored.Base.ID == 0 {
		return data, nil
	}
	if data, err = applyDelta(data[:0], slices.Clone(data), blobReader{ctx, c.bases, stored.Base}); errors.Is(err, errCorruptDelta) || errors.Is(err, io.EOF) {
		return nil, newCorruptionError(id, err)
	}
	return data, err
}

// blobReader is an io.ReaderAt on a blob.
type blobReader struct {
	ctx   context.Context
	cache *blockCache
	blob  store.Blob
}

func newBlobReader(ctx context.Context, tx *pg.SharedTx, blob store.Blob) blobReader {
	return blobReader{ctx, &blockCache{tx: tx, bases: &blockCache{tx: tx}}, blob}
}

func (r blobReader) ReadAt(p []byte, offset int64) (n int, err error) {
	for n < len(p) {
		if offset >= r.blob.Size {
			return n, io.EOF
		}
		count, err := r.cache.copyBlock(r.ctx, p[n:], blockID{r.blob.ID, int(offset / blockBytes)}, offset%blockBytes)
		if err != nil {
			return n, err
		}
		n, offset = n+count, offset+int64(count)
	}
	return n, nil
}
