package pg

import (
	"context"
	"sync"

	"github.com/jackc/pgx/v5"
)

// SharedTx lets several goroutines take turns on one transaction.
type SharedTx struct {
	mu sync.Mutex
	tx pgx.Tx
}

// Share returns a SharedTx for tx.
func Share(tx pgx.Tx) *SharedTx { return &SharedTx{tx: tx} }

// Use calls use while no other goroutine is in a call of Use.
func (s *SharedTx) Use(use func(pgx.Tx) error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return use(s.tx)
}

// copyBufferBytes is the size at which a CopyBuffer is sent.
const copyBufferBytes = 1 << 20

var copyBuffers = sync.Pool{New: func() any { return new(make(Rows, 0, copyBufferBytes+copyBufferBytes/8)) }}

// AsyncCopier runs COPY in the background, one buffer at a time, so that the next buffer is filled while the last
// is stored. It is for one goroutine.
type AsyncCopier struct {
	tx      *SharedTx
	buffers []*CopyBuffer
	running sync.WaitGroup
	err     error
}

// NewAsyncCopier returns an AsyncCopier that writes in tx. The caller must call Wait or Flush.
func NewAsyncCopier(tx *SharedTx) *AsyncCopier { return &AsyncCopier{tx: tx} }

// Wait returns the first error, once no COPY is running.
func (c *AsyncCopier) Wait() error {
	c.running.Wait()
	return c.err
}

// Flush sends what is left in each buffer, and waits for it.
func (c *AsyncCopier) Flush(ctx context.Context) error {
	for _, buffer := range c.buffers {
		if err := buffer.send(ctx); err != nil {
			return err
		}
	}
	return c.Wait()
}

// CopyBuffer collects the rows for one table.
type CopyBuffer struct {
	Rows   Rows
	copier *AsyncCopier
	target string
}

// NewBuffer returns a buffer for target, which is a table with its columns.
func (c *AsyncCopier) NewBuffer(target string) *CopyBuffer {
	c.buffers = append(c.buffers, &CopyBuffer{copier: c, target: target})
	return c.buffers[len(c.buffers)-1]
}

// SendIfFull is called after each row.
func (b *CopyBuffer) SendIfFull(ctx context.Context) error {
	if len(b.Rows) < copyBufferBytes {
		return nil
	}
	err := b.send(ctx)
	b.Rows = (*copyBuffers.Get().(*Rows))[:0]
	return err
}

func (b *CopyBuffer) send(ctx context.Context) error {
	if err := b.copier.Wait(); err != nil || len(b.Rows) == 0 {
		return err
	}
	rows := b.Rows
	b.Rows = nil
	b.copier.running.Go(func() {
		if err := b.copier.tx.Use(func(tx pgx.Tx) error { return rows.CopyInto(ctx, tx, b.target) }); err != nil {
			b.copier.err = &CopyError{Target: b.target, rows: rows, err: err}
		} else if cap(rows) >= copyBufferBytes {
			copyBuffers.Put(&rows)
		}
	})
	return nil
}
