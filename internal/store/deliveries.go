package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/waybill-etl/waybill/internal/delivery"
	"github.com/waybill-etl/waybill/internal/pg"
)

const selectDeliveries = `SELECT id, run_id, kind, path AS location, sender, series, sha256, coalesce(blob_id, 0) AS blob_id, as_of, status,
	coalesce(replaced_by, 0) AS replaced_by, hold, decision, counts, details FROM waybill.files WHERE `

func (s TableStore) listDeliveries(ctx context.Context, condition string, args ...any) ([]delivery.Delivery, error) {
	return queryRows[delivery.Delivery](ctx, s.Tx, selectDeliveries+isOwnRow+" AND "+condition+" ORDER BY id", s.bind(args...)...)
}

// ListAllDeliveries returns the table's whole log.
func (s TableStore) ListAllDeliveries(ctx context.Context) ([]delivery.Delivery, error) {
	return s.listDeliveries(ctx, "true")
}

// ListDeliveriesByStatus returns the deliveries that have one of the statuses.
func (s TableStore) ListDeliveriesByStatus(ctx context.Context, statuses ...delivery.Status) ([]delivery.Delivery, error) {
	return s.listDeliveries(ctx, "status = ANY ($3)", statuses)
}

// ListDeliveriesByID returns the table's deliveries that have one of the IDs.
func (s TableStore) ListDeliveriesByID(ctx context.Context, ids []int64) ([]delivery.Delivery, error) {
	return s.listDeliveries(ctx, "id = ANY ($3)", ids)
}

// Arrivals describes the files that a run has to decide about.
type Arrivals struct {
	// Since is the earliest date that one of them can have.
	Since            time.Time
	Senders, SHA256s []string
	// Locations and Sizes find the Migrated deliveries that they may be.
	Locations []string
	Sizes     []int64
	// Series are those of which every loaded delivery is needed.
	Series []string
}

// ListRelatedDeliveries returns the deliveries that bear on some arrivals: the open ones, those dated since, those
// with equal bytes, and for their senders those with a cached manifest and, of each series, the last current one,
// the last superseded one and the last reverted one.
func (s TableStore) ListRelatedDeliveries(ctx context.Context, arrivals Arrivals) ([]delivery.Delivery, error) {
	// The statistics know nothing of the latest deliveries, so no condition leaves the planner a choice of join.
	const own = "SELECT id FROM waybill.files WHERE " + isOwnRow
	return queryRows[delivery.Delivery](ctx, s.Tx, `SELECT d.* FROM (`+own+` AND status IN ('held', 'pending') UNION `+own+` AND as_of >= $3
		UNION `+own+` AND sha256 = ANY ($5)
		UNION `+own+` AND kind = 'migrated' AND status = 'loaded' AND (path = ANY ($6) OR (details->>'size')::bigint = ANY ($7))
		UNION `+own+` AND status = 'loaded' AND series = ANY ($8)
		UNION (SELECT DISTINCT ON (series) id FROM waybill.files WHERE `+isOwnRow+` AND status = 'loaded' AND kind <> 'migrated'
			AND replaced_by IS NULL AND as_of < $3 AND sender = ANY ($4) ORDER BY series DESC, as_of DESC, id DESC)
		UNION (SELECT DISTINCT ON (series, status) id FROM waybill.files WHERE `+isOwnRow+` AND status IN ('superseded', 'reverted')
			AND hold IS NULL AND sender = ANY ($4) ORDER BY series, status, as_of DESC, id DESC)
		UNION SELECT delivery_id FROM waybill.cached_manifests WHERE `+isOwnRow+` AND (SELECT sender FROM waybill.files WHERE id = delivery_id) = ANY ($4)
		) related, LATERAL (`+selectDeliveries+`id = related.id OFFSET 0) d ORDER BY id`, s.bind(
		arrivals.Since, arrivals.Senders, arrivals.SHA256s, arrivals.Locations, arrivals.Sizes, arrivals.Series)...)
}

// ListKnownSenders returns those of the senders that have a delivery which is or was loaded.
func (s TableStore) ListKnownSenders(ctx context.Context, senders []string) ([]string, error) {
	return pg.QueryValues[string](ctx, s.Tx, `SELECT given FROM unnest($3::text[]) given
		WHERE EXISTS (SELECT FROM waybill.files WHERE `+isOwnRow+` AND sender = given AND hold IS NULL)`, s.bind(senders)...)
}

// HasReadUnderOtherFlags reports whether one of the deliveries was read under another value of a flag that is set.
func (s TableStore) HasReadUnderOtherFlags(ctx context.Context, ids []int64, flags delivery.Flags) (bool, error) {
	return pg.QueryValue[bool](ctx, s.Tx, `SELECT EXISTS (SELECT FROM waybill.files, jsonb_each_text($4) flag
		WHERE `+isOwnRow+` AND id = ANY ($3) AND details->'flags'->>flag.key <> flag.value)`, s.bind(ids, flags)...)
}

// ReserveDeliveryIDs returns count new IDs in ascending order.
func (s TableStore) ReserveDeliveryIDs(ctx context.Context, count int) ([]int64, error) {
	return pg.QueryValues[int64](ctx, s.Tx, "SELECT nextval('waybill.file_ids') FROM generate_series(1, $1) ORDER BY 1", count)
}

// SaveDeliveries inserts or updates deliveries. Bytes that an earlier delivery has too are kept once.
func (s TableStore) SaveDeliveries(ctx context.Context, runID int64, deliveries []delivery.Delivery) error {
	if len(deliveries) == 0 {
		return nil
	}
	return s.exec(ctx, `INSERT INTO waybill.files AS f (schema_name, table_name, id, run_id, kind, path, sender, series, sha256, blob_id,
			as_of, status, replaced_by, loaded_in, hold, decision, counts, details)
		SELECT $1, $2, id, run_id, kind, location, coalesce(sender, ''), series, coalesce(sha256, ''),
			(SELECT b.id FROM waybill.blobs b WHERE b.sha256 = d.sha256 AND d.blob_id IS NOT NULL
				AND (b.run_id = $3 OR b.id = d.blob_id OR EXISTS (SELECT FROM waybill.files WHERE blob_id = b.id)) ORDER BY b.id LIMIT 1 FOR KEY SHARE),
			as_of, status, replaced_by, CASE WHEN status = 'loaded' THEN $3 END, hold, decision, coalesce(counts, '{}'), details
		FROM json_to_recordset($4) d (id bigint, run_id bigint, kind text, location text, sender text, series text, sha256 text, blob_id bigint,
			as_of timestamptz, status text, replaced_by bigint, hold jsonb, decision jsonb, counts jsonb, details json)
		ON CONFLICT (id) DO UPDATE SET (run_id, kind, path, sender, series, sha256, blob_id, as_of, status, replaced_by, hold, decision, counts, details) =
			(excluded.run_id, excluded.kind, excluded.path, excluded.sender, excluded.series, excluded.sha256, excluded.blob_id, excluded.as_of,
				excluded.status, excluded.replaced_by, excluded.hold, excluded.decision, excluded.counts, excluded.details),
			loaded_in = CASE WHEN f.status = 'loaded' THEN f.loaded_in ELSE excluded.loaded_in END,
			loaded_at = CASE WHEN f.status = 'pending' AND f.hold->>'reason' <> 'dated_ahead' THEN now() ELSE f.loaded_at END`, runID, deliveries)
}

// DateMigratedDeliveries gives each Migrated delivery at the location of one of ids that delivery's date.
// The rows that it loaded then start their history at the date of their file, and not at the time of their run.
func (s TableStore) DateMigratedDeliveries(ctx context.Context, ids []int64) error {
	if len(ids) == 0 {
		return nil
	}
	return s.exec(ctx, `UPDATE waybill.files SET as_of = dated.date
		FROM (SELECT path, as_of FROM waybill.files WHERE id = ANY ($3)) dated (location, date)
		WHERE `+isOwnRow+` AND kind = 'migrated' AND path = dated.location`, ids)
}

// DeleteDeliveries deletes the records of pending files that are gone.
func (s TableStore) DeleteDeliveries(ctx context.Context, ids []int64) error {
	if len(ids) == 0 {
		return nil
	}
	return s.exec(ctx, "DELETE FROM waybill.files WHERE "+isOwnRow+" AND id = ANY ($3)", ids)
}

// KnownLocation is a recorded location with the delivery that stands for its content.
type KnownLocation struct {
	delivery.Location
	SHA256 string          `db:"sha256"`
	Status delivery.Status `db:"status"`
}

const selectLocations = `SELECT l.location, l.table_name, l.sheet, l.delivery_id, l.version, l.mod_time, f.sha256, l.size, f.status
	FROM waybill.locations l, LATERAL (SELECT sha256, status FROM waybill.files WHERE id = l.delivery_id OFFSET 0) f WHERE l.schema_name = $1 AND `

// ListLocations returns what each of a schema's tables has recorded for the given locations.
func ListLocations(ctx context.Context, tx pgx.Tx, schema string, locations []string) ([]KnownLocation, error) {
	return queryRows[KnownLocation](ctx, tx, selectLocations+"l.location = ANY ($2)", schema, locations)
}

// ListLocationsOf returns the recorded locations of some deliveries.
func (s TableStore) ListLocationsOf(ctx context.Context, ids []int64) ([]KnownLocation, error) {
	return queryRows[KnownLocation](ctx, s.Tx, selectLocations+"l.table_name = $2 AND l.delivery_id = ANY ($3)", s.bind(ids)...)
}

// SaveLocations records what is now at some locations.
func (s TableStore) SaveLocations(ctx context.Context, locations []delivery.Location) error {
	if len(locations) == 0 {
		return nil
	}
	return s.exec(ctx, `INSERT INTO waybill.locations AS l (schema_name, table_name, location, sheet, delivery_id, version, size, mod_time, received_at)
		SELECT $1, $2, location, sheet, delivery_id, version, size, mod_time, now()
		FROM json_to_recordset($3) l (location text, sheet text, delivery_id bigint, version text, size bigint, mod_time timestamptz)
		ON CONFLICT (schema_name, location, table_name, sheet) DO UPDATE SET (delivery_id, version, size, mod_time) =
			(excluded.delivery_id, excluded.version, excluded.size, excluded.mod_time),
			received_at = CASE WHEN l.mod_time = excluded.mod_time THEN l.received_at ELSE excluded.received_at END`, locations)
}

// BuildFileJoinSQL returns a LEFT JOIN that gives the row of alias its delivery f, with as_of, kind and path.
func BuildFileJoinSQL(alias string) string {
	return " LEFT JOIN waybill.files f ON f.id = " + alias + "._file "
}
