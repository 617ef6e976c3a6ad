package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/waybill-etl/waybill/internal/delivery"
	"github.com/waybill-etl/waybill/internal/pg"
)

// DeliveryRow is a row of the view waybill.deliveries. A nil field is NULL there.
type DeliveryRow struct {
	ID         int64           `json:"id"`
	SchemaName string          `json:"schema_name"`
	TableName  string          `json:"table_name"`
	Sender     string          `json:"sender"`
	Location   string          `json:"location"`
	Sheet      *string         `json:"sheet"`
	SHA256     *string         `json:"sha256"`
	Size       *int64          `json:"size"`
	Retained   bool            `json:"retained"`
	AsOf       time.Time       `json:"as_of"`
	ReceivedAt time.Time       `json:"received_at"`
	Run        *string         `json:"run"`
	Status     delivery.Status `json:"status"`
	Reason     *string         `json:"reason"`
	DecidedBy  *string         `json:"decided_by"`
	DecidedAt  *time.Time      `json:"decided_at"`
	Read       *int64          `json:"read"`
	Inserted   *int64          `json:"inserted"`
	Updated    *int64          `json:"updated"`
	Unchanged  *int64          `json:"unchanged"`
	Duplicate  *int64          `json:"duplicate"`
	Filtered   *int64          `json:"filtered"`
	Rejected   *int64          `json:"rejected"`
	Orphaned   *int64          `json:"orphaned"`
	Removed    *int64          `json:"removed"`
}

// DeliveryFilter selects deliveries of one schema. Any other zero field matches every delivery.
type DeliveryFilter struct {
	Schema, Sender string
	Status         delivery.Status
	Limit          int
}

// ListDeliveryRows returns the newest deliveries that match filter, oldest first, and the number of all that match.
func ListDeliveryRows(ctx context.Context, tx pgx.Tx, filter DeliveryFilter) (rows []DeliveryRow, totalCount int64, err error) {
	const from = " FROM waybill.deliveries WHERE schema_name = $1 AND $2 IN ('', sender) AND $3 IN ('', status)"
	if totalCount, err = pg.QueryValue[int64](ctx, tx, "SELECT count(*)"+from, filter.Schema, filter.Sender, filter.Status); err != nil {
		return nil, 0, err
	}
	rows, err = queryRows[DeliveryRow](ctx, tx, "SELECT * FROM (SELECT *"+from+" ORDER BY id DESC LIMIT nullif($4, 0)) newest ORDER BY id",
		filter.Schema, filter.Sender, filter.Status, filter.Limit)
	return rows, totalCount, err
}

// ListSenders returns the names of the senders that have a delivery in a schema.
func ListSenders(ctx context.Context, tx pgx.Tx, schema string) ([]string, error) {
	return pg.QueryValues[string](ctx, tx, "SELECT DISTINCT sender FROM waybill.files WHERE schema_name = $1 AND sender <> '' ORDER BY 1", schema)
}

// DeliveryRef identifies a delivery of any table, with the state that decides whether it can be accepted or reverted.
type DeliveryRef struct {
	ID       int64
	RunID    int64
	Schema   string
	Table    string
	Kind     delivery.Kind
	Location string
	Status   delivery.Status
	Hold     *delivery.Hold
	SHA256   string
	Size     int64
	// BlobID is 0 if the bytes are not retained, and ReplacedBy if no delivery has replaced it.
	BlobID, ReplacedBy int64
}

func listDeliveryRefs(ctx context.Context, tx pgx.Tx, condition string, args ...any) ([]DeliveryRef, error) {
	return queryRows[DeliveryRef](ctx, tx, `SELECT id, run_id, schema_name AS schema, table_name AS table, kind, path AS location, status, hold, sha256,
		coalesce((details->>'size')::bigint, 0) AS size, coalesce(blob_id, 0) AS blob_id, coalesce(replaced_by, 0) AS replaced_by
		FROM waybill.files WHERE `+condition+" ORDER BY id", args...)
}

// FindDeliveryByID returns the delivery with that ID, in any schema, as a list of at most one.
func FindDeliveryByID(ctx context.Context, tx pgx.Tx, id int64) ([]DeliveryRef, error) {
	return listDeliveryRefs(ctx, tx, "id = $1", id)
}

// FindDeliveriesByLocation returns, for each table and sheet, the delivery last seen at a location, or at its members
// if it is a zip archive. A pending file whose bytes were not fetched counts as the last.
func FindDeliveriesByLocation(ctx context.Context, tx pgx.Tx, schema, location string) ([]DeliveryRef, error) {
	return listDeliveryRefs(ctx, tx, `id IN (SELECT DISTINCT ON (location, table_name, sheet) id FROM (
			SELECT location, table_name, sheet, delivery_id AS id, 1 AS priority FROM waybill.locations WHERE schema_name = $1
			UNION ALL SELECT path, table_name, coalesce(details->>'sheet', ''), id, CASE WHEN status = 'pending' AND sha256 = '' THEN 2 ELSE 0 END
			FROM waybill.files WHERE schema_name = $1) seen
		WHERE location = $2 OR $2 ILIKE '%.zip' AND starts_with(location, $2 || '/')
		ORDER BY location, table_name, sheet, priority DESC, id DESC)`, schema, location)
}

// FindDeliveriesBySHA256 returns a schema's deliveries of one content.
func FindDeliveriesBySHA256(ctx context.Context, tx pgx.Tx, schema, sha256 string) ([]DeliveryRef, error) {
	return listDeliveryRefs(ctx, tx, "schema_name = $1 AND sha256 = $2", schema, sha256)
}

// FindDeliveriesLoadedBy returns the deliveries that became loaded in a run, and that have not been reverted since.
func FindDeliveriesLoadedBy(ctx context.Context, tx pgx.Tx, run Run) ([]DeliveryRef, error) {
	return listDeliveryRefs(ctx, tx, "schema_name = $1 AND loaded_in = $2 AND status IN ('loaded', 'superseded')", run.Job.Schema, run.ID)
}
