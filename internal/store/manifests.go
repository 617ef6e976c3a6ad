package store

import (
	"context"
	"encoding/binary"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/waybill-etl/waybill/internal/load/manifest"
	"github.com/waybill-etl/waybill/internal/pg"
)

// ManifestWriter stores the manifest segments.
type ManifestWriter struct {
	buffer *pg.CopyBuffer
}

// NewManifestWriter returns a ManifestWriter whose rows are sent by copier.
func NewManifestWriter(copier *pg.AsyncCopier) ManifestWriter {
	return ManifestWriter{copier.NewBuffer("waybill.manifests (delivery_id, run_id, first_line, data)")}
}

// WriteSegment stores a segment.
func (w ManifestWriter) WriteSegment(ctx context.Context, id manifest.SegmentID, data []byte) error {
	w.buffer.Rows = w.buffer.Rows.Row(4).Int(id.DeliveryID).Int(id.RunID).Int(id.FirstLine).Bytes(data)
	return w.buffer.SendIfFull(ctx)
}

// Manifest describes a stored manifest.
type Manifest struct {
	manifest.ID
	ByteCount int64 `json:"byte_count"`
	// Bases are the manifests to which it refers. Their own Bases are not needed to read it.
	Bases []Manifest `json:"bases,omitempty"`
}

// ListCachedManifests returns the cached manifests of those deliveries that have one, or all if deliveryIDs is nil.
func (s TableStore) ListCachedManifests(ctx context.Context, deliveryIDs []int64) ([]Manifest, error) {
	return pg.QueryValues[Manifest](ctx, s.Tx, `SELECT json_build_object('delivery_id', delivery_id, 'run_id', run_id, 'byte_count', byte_count, 'bases', bases)
		FROM waybill.cached_manifests WHERE `+isOwnRow+` AND ($3::bigint[] IS NULL OR delivery_id = ANY ($3)) ORDER BY delivery_id`, s.bind(deliveryIDs)...)
}

// ListWithBases returns some manifests and their bases, each once.
func ListWithBases(manifests ...Manifest) (all []Manifest) {
	isListed := map[manifest.ID]bool{}
	for _, m := range manifests {
		for _, listed := range append([]Manifest{m}, m.Bases...) {
			if !isListed[listed.ID] {
				isListed[listed.ID], all = true, append(all, listed)
			}
		}
	}
	return all
}

// SumManifestBytes returns the size of some manifests.
func SumManifestBytes(manifests []Manifest) (byteCount int64) {
	for _, m := range manifests {
		byteCount += m.ByteCount
	}
	return byteCount
}

// ReadManifests passes the segments of some manifests to yield, in order. A segment is valid only during the call.
func ReadManifests(ctx context.Context, tx pgx.Tx, manifests []Manifest, yield func(id manifest.SegmentID, data []byte)) error {
	if len(manifests) == 0 {
		return nil
	}
	var deliveryIDs, runIDs []int64
	for _, m := range manifests {
		deliveryIDs, runIDs = append(deliveryIDs, m.DeliveryID), append(runIDs, m.RunID)
	}
	result := pg.Query{SQL: fmt.Sprintf(`SELECT delivery_id, run_id, first_line, data FROM unnest(%s, %s) WITH ORDINALITY m (delivery_id, run_id, position)
		JOIN waybill.manifests USING (delivery_id, run_id) ORDER BY position, first_line`, pg.IDArray(deliveryIDs), pg.IDArray(runIDs))}.
		StartAs(ctx, tx, pgx.BinaryFormatCode)
	readInt := func(column int) int64 { return int64(binary.BigEndian.Uint64(result.Values()[column])) }
	for result.NextRow() {
		yield(manifest.SegmentID{DeliveryID: readInt(0), RunID: readInt(1), FirstLine: readInt(2)}, result.Values()[3])
	}
	_, err := result.Close()
	return err
}

// UpdateManifestCache drops the cached manifests of some deliveries, and then caches others.
func (s TableStore) UpdateManifestCache(ctx context.Context, dropped []int64, added []Manifest) error {
	if len(dropped) > 0 {
		if err := s.exec(ctx, "DELETE FROM waybill.cached_manifests WHERE "+isOwnRow+" AND delivery_id = ANY ($3)", dropped); err != nil {
			return err
		}
	}
	if len(added) == 0 {
		return nil
	}
	return s.exec(ctx, `INSERT INTO waybill.cached_manifests (schema_name, table_name, delivery_id, run_id, byte_count, bases)
		SELECT $1, $2, * FROM json_to_recordset($3) m (delivery_id bigint, run_id bigint, byte_count bigint, bases jsonb)`, added)
}

// deleteUnusedManifests deletes the manifests that are neither cached, nor the base of a cached one, nor those of another run in progress.
func (r Run) deleteUnusedManifests(ctx context.Context, tx pgx.Tx) error {
	return pg.Exec(ctx, tx, fmt.Sprintf(`DELETE FROM waybill.manifests WHERE ctid = ANY (ARRAY(SELECT m.ctid FROM (
			SELECT delivery_id, run_id FROM waybill.manifests WHERE run_id NOT IN (SELECT id FROM waybill.runs WHERE finished_at IS NULL AND id <> %d)
			EXCEPT SELECT delivery_id, run_id FROM waybill.cached_manifests
			EXCEPT SELECT base.* FROM waybill.cached_manifests, jsonb_to_recordset(bases) base (delivery_id bigint, run_id bigint)
		) unused, LATERAL (SELECT ctid FROM waybill.manifests WHERE (delivery_id, run_id) = (unused.delivery_id, unused.run_id) FOR UPDATE SKIP LOCKED) m))`, r.ID))
}
