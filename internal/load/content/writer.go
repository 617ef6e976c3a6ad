package content

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/zeebo/xxh3"
	"golang.org/x/sync/errgroup"

	"github.com/waybill-etl/waybill/internal/pg"
	"github.com/waybill-etl/waybill/internal/source"
	"github.com/waybill-etl/waybill/internal/store"
)

var (
	blockBuffers  = sync.Pool{New: func() any { return new([blockBytes]byte) }}
	deltaEncoders = sync.Pool{New: func() any { return new(deltaEncoder) }}
)

const (
	// minDeltaBytes is the size from which a file is compared with a base.
	minDeltaBytes = 16 << 10
	// windowMargin is how far a block's lines are looked for, beyond where the base is expected to have them.
	windowMargin = 256 << 10
	// A file becomes the next base of its series if more than a quarter of its first block is new.
	maxLiteralRatio = 4
)

// Series identifies the versions of one file, which are likely to repeat each other's lines.
type Series struct {
	Name string
	// MaxBaseAge is the age up to which a stored version serves as the base of others, and so stays as long as they do.
	MaxBaseAge time.Duration
}

// Writer stores blobs for a run. It is safe for concurrent use.
type Writer struct {
	tx    *pg.SharedTx
	bases *blockCache

	mu     sync.Mutex
	copier *pg.AsyncCopier
	blobs  store.BlobWriter
	// unflushed has the series whose next base is still in the copier.
	unflushed map[int64]bool
}

// NewWriter returns a Writer that stores in tx. The caller must call Flush.
func NewWriter(tx *pg.SharedTx, runID int64) *Writer {
	copier := pg.NewAsyncCopier(tx)
	return &Writer{tx: tx, bases: &blockCache{tx: tx}, copier: copier, blobs: store.NewBlobWriter(copier, runID), unflushed: map[int64]bool{}}
}

// Flush sends what is left, and waits for it.
func (w *Writer) Flush(ctx context.Context) error { return w.copier.Flush(ctx) }

// Write returns the SHA-256 of an input, and stores it under blobID unless that is 0.
// It hashes the very bytes that it stores, so the two agree even if the file changes.
func (w *Writer) Write(ctx context.Context, input source.Input, blobID int64) (digest string, err error) {
	return w.WriteVersion(ctx, input, blobID, Series{})
}

// WriteVersion is like Write, but stores only the difference from the series' base if that is small.
func (w *Writer) WriteVersion(ctx context.Context, input source.Input, blobID int64, series Series) (digest string, err error) {
	b := &blobWriter{Writer: w, record: store.NewBlob{Blob: store.Blob{ID: blobID, Size: input.Size}}}
	if blobID == 0 {
		return hashBlocks(ctx, input, func(int, []byte) error { return nil })
	}
	if series.MaxBaseAge > 0 && input.Size >= minDeltaBytes {
		b.record.Series = int64(xxh3.HashString(series.Name))
		if b.base, err = w.findBase(ctx, b.record.Series, series.MaxBaseAge); err != nil {
			return "", err
		}
	}
	b.record.SHA256, err = hashBlocks(ctx, input, func(number int, block []byte) error { return b.writeBlock(ctx, number, block) })
	w.mu.Lock()
	defer w.mu.Unlock()
	if b.record.BaseID = b.base.ID; b.base.ID != 0 || err != nil {
		b.record.Series = 0
	}
	w.unflushed[b.record.Series] = true
	return b.record.SHA256, errors.Join(err, w.blobs.Close(ctx, b.record))
}

func (w *Writer) findBase(ctx context.Context, series int64, maxAge time.Duration) (base store.Blob, err error) {
	// The lock covers the lookup too, since another goroutine's flush sends a blob's record before its last blocks.
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.unflushed[series] {
		err = w.copier.Flush(ctx)
		clear(w.unflushed)
	}
	if err == nil {
		err = w.tx.Use(func(tx pgx.Tx) (err error) {
			base, err = store.LockBaseBlob(ctx, tx, series, maxAge)
			return err
		})
	}
	return base, err
}

// hashBlocks returns the SHA-256 of an input. It visits the first block, and then the others in parallel.
func hashBlocks(ctx context.Context, input source.Input, visit func(number int, block []byte) error) (digest string, err error) {
	hash := sha256.New()
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0) + 1)
	previousHashed := make(chan struct{})
	close(previousHashed)
	for number := 0; int64(number)*blockBytes < input.Size && err == nil; number++ {
		buffer, offset := blockBuffers.Get().(*[blockBytes]byte), int64(number)*blockBytes
		block := buffer[:min(blockBytes, input.Size-offset)]
		if _, err = io.ReadFull(io.NewSectionReader(input.Data, offset, int64(len(block))), block); err != nil {
			break
		}
		turn, hashed := previousHashed, make(chan struct{})
		previousHashed = hashed
		process := func() error {
			defer blockBuffers.Put(buffer)
			<-turn
			hash.Write(block)
			close(hashed)
			return visit(number, block)
		}
		if number == 0 {
			err = process()
		} else {
			group.Go(process)
			err = context.Cause(ctx)
		}
	}
	if err = cmp.Or(group.Wait(), err); err != nil {
		return "", err
	}
	return hex.EncodeToString(hash.Sum(nil)), nil
}

// blobWriter stores the blocks of one blob.
type blobWriter struct {
	*Writer
	record store.NewBlob
	// base is zero if the blocks are no deltas. Only the first block may reset it.
	base store.Blob
	// drift is how much later the base had the lines that were last found in it.
	drift atomic.Int64
}

func (b *blobWriter) writeBlock(ctx context.Context, number int, block []byte) error {
	if b.base.ID != 0 {
		e, offset := deltaEncoders.Get().(*deltaEncoder), int64(number)*blockBytes
		defer deltaEncoders.Put(e)
		expected := offset + b.drift.Load()
		e.windowOffset = min(max(expected-windowMargin, 0), b.base.Size)
		size := max(min(expected+int64(len(block))+windowMargin, b.base.Size)-e.windowOffset, 0)
		e.window = slices.Grow(e.window[:0], int(size))[:size]
		if _, err := (blobReader{ctx, b.bases, b.base}).ReadAt(e.window, e.windowOffset); err != nil {
			return err
		}
		literalBytes, baseOffset := e.encode(block)
		if baseOffset != -1 {
			b.drift.Store(baseOffset - offset)
		}
		if number == 0 && literalBytes*maxLiteralRatio > len(block) {
			b.base = store.Blob{}
		} else {
			block = e.output
		}
	}
	compressed := blockBuffers.Get().(*[blockBytes]byte)
	defer blockBuffers.Put(compressed)
	data := encoder.EncodeAll(block, compressed[:0])
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.blobs.WriteBlock(ctx, b.record.ID, number, data)
}
