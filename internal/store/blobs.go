package store

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/waybill-etl/waybill/internal/pg"
)

// ReserveBlobIDs returns count new IDs.
func ReserveBlobIDs(ctx context.Context, tx pgx.Tx, count int) ([]int64, error) {
	return pg.QueryValues[int64](ctx, tx, "SELECT nextval('waybill.blob_ids') FROM generate_series(1, $1) ORDER BY 1", count)
}

// BlobWriter stores blobs block by block. It is for one goroutine.
type BlobWriter struct {
	runID         int64
	blobs, blocks *pg.CopyBuffer
}

// NewBlobWriter returns a BlobWriter for a run, whose rows are sent by copier.
func NewBlobWriter(copier *pg.AsyncCopier, runID int64) BlobWriter {
	return BlobWriter{runID, copier.NewBuffer("waybill.blobs (id, sha256, run_id, size, series, base_id)"), copier.NewBuffer("waybill.blob_blocks (blob_id, block, data)")}
}

// WriteBlock stores one block, numbered from 0.
func (w BlobWriter) WriteBlock(ctx context.Context, blobID int64, block int, data []byte) error {
	w.blocks.Rows = w.blocks.Rows.Row(3).Int(blobID).Int32(int32(block)).Bytes(data)
	return w.blocks.SendIfFull(ctx)
}

// Blob identifies stored bytes.
type Blob struct{ ID, Size int64 }

// NewBlob is the record of a blob.
type NewBlob struct {
	Blob
	// SHA256 is empty for an incomplete blob.
	SHA256 string
	// Series is set if it may be the base of later blobs, and BaseID if its blocks are deltas.
	Series, BaseID int64
}

// Close records a blob of which any block has been written.
func (w BlobWriter) Close(ctx context.Context, blob NewBlob) error {
	rows := w.blobs.Rows.Row(6).Int(blob.ID).Text(blob.SHA256).Int(w.runID).Int(blob.Size)
	for _, optional := range []int64{blob.Series, blob.BaseID} {
		if optional == 0 {
			rows = rows.Null()
		} else {
			rows = rows.Int(optional)
		}
	}
	w.blobs.Rows = rows
	return w.blobs.SendIfFull(ctx)
}

// LockBaseBlob returns the latest blob of a series, or zero if none is young enough. It cannot be deleted until tx ends.
func LockBaseBlob(ctx context.Context, tx pgx.Tx, series int64, maxAge time.Duration) (blob Blob, err error) {
	err = tx.QueryRow(ctx, "SELECT id, size FROM waybill.blobs WHERE series = $1 AND stored_at > now() - $2::interval ORDER BY id DESC LIMIT 1 FOR KEY SHARE SKIP LOCKED",
		pgx.QueryExecModeCacheDescribe, series, maxAge).Scan(&blob.ID, &blob.Size)
	if errors.Is(err, pgx.ErrNoRows) {
		return Blob{}, nil
	}
	return blob, err
}

// BlobBlock is one block as it was written, with the base of its blob.
type BlobBlock struct {
	Data []byte
	Base Blob
}

// ReadBlobBlock returns a block by its number.
func ReadBlobBlock(ctx context.Context, tx pgx.Tx, blobID int64, number int) (block BlobBlock, err error) {
	err = tx.QueryRow(ctx, `SELECT data, coalesce(base.id, 0), coalesce(base.size, 0)
		FROM waybill.blob_blocks JOIN waybill.blobs b ON b.id = blob_id LEFT JOIN waybill.blobs base ON base.id = b.base_id WHERE blob_id = $1 AND block = $2`,
		pgx.QueryExecModeCacheDescribe, blobID, number).Scan(&block.Data, &block.Base.ID, &block.Base.Size)
	return block, err
}

// deleteUnusedBlobs deletes the blobs that meet a condition and that nothing refers to, and then their bases likewise.
func deleteUnusedBlobs(ctx context.Context, tx pgx.Tx, condition string) error {
	var baseIDs []int64
	deleteBlobs := func(ctx context.Context) (err error) {
		baseIDs, err = pg.QueryValues[int64](ctx, tx, `WITH unused AS (
				DELETE FROM waybill.blobs WHERE id = ANY (ARRAY(SELECT id FROM waybill.blobs b WHERE `+condition+`
					AND NOT EXISTS (SELECT FROM waybill.uploads WHERE blob_id = b.id)
					AND NOT EXISTS (SELECT FROM waybill.files WHERE blob_id = b.id) AND NOT EXISTS (SELECT FROM waybill.blobs WHERE base_id = b.id) FOR UPDATE SKIP LOCKED))
				RETURNING id, base_id),
			blocks AS (DELETE FROM waybill.blob_blocks WHERE blob_id = ANY (ARRAY(SELECT id FROM unused)))
			SELECT DISTINCT base_id FROM unused WHERE base_id IS NOT NULL`)
		return err
	}
	err := pgx.BeginFunc(ctx, tx, func(pgx.Tx) error { return pg.WithHashJoins(ctx, tx, deleteBlobs) })
	// A run in another schema may commit a reference meanwhile. The next call then deletes the rest.
	if pg.HasCode(err, pg.ForeignKeyViolation) {
		return nil
	}
	if len(baseIDs) == 0 || err != nil {
		return err
	}
	return deleteUnusedBlobs(ctx, tx, "id = ANY ("+pg.IDArray(baseIDs)+")")
}
