// Package content retains the bytes of delivered files in PostgreSQL, and reads them back.
package content

import (
	"context"

	"github.com/klauspost/compress/zstd"

	"github.com/waybill-etl/waybill/internal/origin"
	"github.com/waybill-etl/waybill/internal/origin/local"
	"github.com/waybill-etl/waybill/internal/origin/registry"
	"github.com/waybill-etl/waybill/internal/pg"
	"github.com/waybill-etl/waybill/internal/source"
	"github.com/waybill-etl/waybill/internal/store"
)

// blockBytes is the size of a stored block before compression. Stored blobs depend on it.
const blockBytes = 1 << 20

// Neither constructor can fail with these options.
var (
	encoder, _ = zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithWindowSize(blockBytes))
	decoder, _ = zstd.NewReader(nil)
)

// Ref says where the bytes of a delivery are.
type Ref struct {
	// Name selects the format.
	Name string `json:"name"`
	Size int64  `json:"size"`
	// BlobID is 0 if they are not stored.
	BlobID int64 `json:"blob_id,omitempty"`
	// Object, if set, has them for as long as its version is the same. That is quicker to read than the blob.
	Object *origin.Object `json:"object,omitempty"`
}

// WithInput calls use with the bytes. The error wraps origin.ErrChanged if they were read from an object
// that changed meanwhile, or that has changed and is their only copy.
func (r Ref) WithInput(ctx context.Context, tx *pg.SharedTx, use func(source.Input) error) error {
	if r.Object == nil || r.BlobID != 0 && (r.Object.Member != "" || local.HasChanged(*r.Object)) {
		return use(source.Input{Name: r.Name, Size: r.Size, Data: newBlobReader(ctx, tx, store.Blob{ID: r.BlobID, Size: r.Size})})
	}
	err := origin.WithInput(ctx, registry.Origin{}, *r.Object, use)
	if !origin.IsRemote(r.Object.Path) && local.HasChanged(*r.Object) {
		return origin.ErrChanged
	}
	return err
}
