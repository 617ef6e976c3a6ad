package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/waybill-etl/waybill/internal/delivery"
)

// DeliveryQuery selects deliveries of some tables of one schema. Any other zero field matches every delivery.
type DeliveryQuery struct {
	DeliveryFilter
	Tables       []string
	ID, BeforeID int64
}

// ListDeliveryPage returns the newest deliveries that match query, newest first.
func ListDeliveryPage(ctx context.Context, tx pgx.Tx, query DeliveryQuery) ([]DeliveryRow, error) {
	return queryRows[DeliveryRow](ctx, tx, `SELECT * FROM waybill.deliveries WHERE id = ANY (ARRAY(
		SELECT id FROM waybill.files WHERE schema_name = $1 AND table_name = ANY ($2) AND $3 IN ('', sender) AND $4 IN ('', status)
			AND $5::bigint IN (0, id) AND ($6::bigint = 0 OR id < $6) ORDER BY id DESC LIMIT $7)) ORDER BY id DESC`,
		query.Schema, query.Tables, query.Sender, query.Status, query.ID, query.BeforeID, query.Limit)
}

// SenderKey identifies a sender of a table, or a complete_for group.
type SenderKey struct {
	Schema string `json:"schema"`
	Table  string `json:"table"`
	Name   string `json:"name"`
}

// Arrival is a delivery that was received, or sent anew, at Time.
type Arrival struct {
	// SenderIndex is the index of its sender among those asked for.
	SenderIndex int
	Time        time.Time
	Status      delivery.Status
	HasRejects  bool
}

// ListArrivals returns the deliveries of some senders since a time. Those of a group are the deliveries without a sender
// that list it, among those with the series or the set of groups of its last one.
func ListArrivals(ctx context.Context, tx pgx.Tx, senders []SenderKey, since time.Time) ([]Arrival, error) {
	const selectRecent = `SELECT loaded_at, fresh_at, status, counts FROM waybill.files WHERE (schema_name, table_name) = (s.schema, s."table") AND fresh_at >= $2`
	const listsGroup = " AND position(int8send(g.hash) IN decode(details->>'groups', 'base64')) > 0"
	return queryRows[Arrival](ctx, tx, `SELECT s.number - 1 AS sender_index, time, f.status, coalesce((f.counts->>'rejected')::bigint > 0, false) AS has_rejects
		FROM ROWS FROM (json_to_recordset($1) AS (schema text, "table" text, name text)) WITH ORDINALITY s (schema, "table", name, number)
		LEFT JOIN LATERAL (SELECT g.hash, series, md5(details->>'groups') AS groups FROM waybill.listed_groups g JOIN waybill.files ON id = delivery_id
			WHERE (g.schema_name, g.table_name, g.name) = (s.schema, s."table", s.name) LIMIT 1) g ON true,
		LATERAL (`+selectRecent+` AND sender = s.name
			UNION `+selectRecent+` AND sender = '' AND md5(details->>'groups') = g.groups AND g.hash IS NOT NULL
			UNION `+selectRecent+` AND status = 'loaded' AND series = g.series AND g.hash IS NOT NULL`+listsGroup+`) f,
		LATERAL (SELECT loaded_at UNION SELECT fresh_at) times (time) WHERE time >= $2`, senders, since)
}
