package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/waybill-etl/waybill/internal/freshness"
	"github.com/waybill-etl/waybill/internal/pg"
)

// SenderFilter selects the tables whose senders are listed. A zero field matches every table.
type SenderFilter struct {
	Pipeline, Schema string
	// CountsRejects fills in OpenRejects.
	CountsRejects bool
}

// schemaExistsSQL excludes the records of a schema that has been dropped.
const schemaExistsSQL = "EXISTS (SELECT FROM pg_namespace WHERE nspname = schema_name)"

const ruleJSONSQL = "r.rule || jsonb_build_object('since', r.since)"

// ListSenderStatuses returns the present status of the senders of the published tables that match filter, and
// under NoTable the held files that fit none. Its cost grows with the senders, not with their deliveries.
func ListSenderStatuses(ctx context.Context, tx pgx.Tx, filter SenderFilter) ([]freshness.Status, error) {
	rows, _ := tx.Query(ctx, `WITH selected AS (
			SELECT state->>'Pipeline' AS pipeline, schema_name AS schema, table_name AS name,
				(SELECT jsonb_agg(`+ruleJSONSQL+` ORDER BY layout) FROM waybill.freshness_rules r
					WHERE (r.schema_name, r.table_name) = (t.schema_name, t.table_name)) AS rules
			FROM waybill.tables t WHERE is_defined AND $1 IN ('', state->>'Pipeline') AND $2 IN ('', schema_name) AND `+schemaExistsSQL+`)
		TABLE selected UNION ALL SELECT min(pipeline), schema, $3::text, NULL FROM selected GROUP BY schema
			HAVING EXISTS (SELECT FROM waybill.files WHERE schema_name = schema AND table_name = $3 AND status = 'held')`, filter.Pipeline, filter.Schema, NoTable)
	tables, err := pgx.CollectRows(rows, pgx.RowToStructByNameLax[freshness.Table])
	if err != nil {
		return nil, err
	}
	for i, t := range tables {
		if tables[i].Senders, err = (TableStore{Tx: tx, Schema: t.Schema, Name: t.Name}).listSenders(ctx, filter.CountsRejects); err != nil {
			return nil, err
		}
	}
	// The deliveries' times are from the same clock.
	now, err := pg.QueryValue[time.Time](ctx, tx, "SELECT clock_timestamp()")
	if err != nil {
		return nil, err
	}
	return freshness.Evaluate(tables, now)
}

// listSenders returns the senders that have a delivery which is open or has loaded, and then the recorded groups.
func (s TableStore) listSenders(ctx context.Context, countsRejects bool) ([]freshness.Sender, error) {
	const (
		selectLoaded = "SELECT sender, id FROM waybill.files WHERE " + isOwnRow + " AND (status = 'loaded' OR status = 'superseded' AND hold IS NULL)"
		takeLast     = " ORDER BY sender DESC, fresh_at DESC, id DESC LIMIT 1"
	)
	// The recursion takes one index lookup for each sender. No join leaves the planner a choice, since the statistics may be stale.
	return queryRows[freshness.Sender](ctx, s.Tx, `WITH RECURSIVE latest AS (
			(`+selectLoaded+takeLast+`)
			UNION ALL SELECT next.* FROM latest, LATERAL (`+selectLoaded+" AND sender < latest.sender"+takeLast+`) next
		), facts (name, is_group, id, open_layout, status, reject_count) AS (
			SELECT sender, false, id, NULL, NULL, NULL::bigint FROM latest
			UNION ALL SELECT name, true, delivery_id, NULL, NULL, NULL FROM waybill.listed_groups WHERE `+isOwnRow+` AND name <> ''
			UNION ALL SELECT sender, false, NULL, details->>'layout', status, NULL FROM waybill.files WHERE `+isOwnRow+` AND status IN ('held', 'pending')
			UNION ALL SELECT sender, false, NULL, NULL, NULL, open_count FROM waybill.reject_counts WHERE $3 AND `+isOwnRow+` AND open_count > 0
		)
		SELECT name, is_group, coalesce(f.layout, open_layout, '') AS layout, f.last_delivery, held_files, pending_files, open_rejects
		FROM (SELECT name, is_group, max(id) AS id, max(open_layout) AS open_layout, count(*) FILTER (WHERE status = 'held') AS held_files,
				count(*) FILTER (WHERE status = 'pending') AS pending_files, coalesce(sum(reject_count), 0)::bigint AS open_rejects
			FROM facts GROUP BY name, is_group) totals
		LEFT JOIN LATERAL (SELECT details->>'layout' AS layout, json_build_object('id', id, 'location', path, 'as_of', as_of,
			'loaded_at', fresh_at, 'migrated', kind = 'migrated') AS last_delivery FROM waybill.files WHERE id = totals.id OFFSET 0) f ON true
		ORDER BY is_group`, s.bind(countsRejects)...)
}
