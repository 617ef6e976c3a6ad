package store

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/waybill-etl/waybill/internal/delivery"
	"github.com/waybill-etl/waybill/internal/freshness"
	"github.com/waybill-etl/waybill/internal/pg"
)

// SaveFreshnessRules records which tables the run's pipeline defines, and replaces their rules.
// A table or layout that had a rule before keeps its Since.
func (s *Step) SaveFreshnessRules(ctx context.Context) error {
	job, tableNames, rules := s.Run.Job, []string{}, []freshness.Rule{}
	for _, t := range job.Spec.Tables {
		tableNames, rules = append(tableNames, t.Name), append(rules, freshness.ListRules(&t)...)
	}
	_, err := s.Tx.Exec(ctx, `WITH given AS (SELECT rule->>'table' AS table_name, coalesce(rule->>'layout', '') AS layout, rule FROM jsonb_array_elements($4) rule),
		own AS (SELECT table_name FROM waybill.tables WHERE schema_name = $1 AND state->>'Pipeline' = $2),
		defined AS (UPDATE waybill.tables SET is_defined = NOT is_defined
			WHERE schema_name = $1 AND table_name IN (TABLE own) AND is_defined <> (table_name = ANY ($3))),
		deleted AS (DELETE FROM waybill.freshness_rules
			WHERE schema_name = $1 AND table_name IN (TABLE own) AND (table_name, layout) NOT IN (SELECT table_name, layout FROM given))
		INSERT INTO waybill.freshness_rules AS r (schema_name, table_name, layout, rule) SELECT $1, * FROM given
		ON CONFLICT (schema_name, table_name, layout) DO UPDATE SET rule = excluded.rule WHERE r.rule <> excluded.rule`,
		job.Schema, job.Spec.Name, tableNames, rules)
	return err
}

// MarkFresh makes the deliveries count for freshness from now. One that is not yet logged does so by default.
func (s TableStore) MarkFresh(ctx context.Context, ids []int64) error {
	if len(ids) == 0 {
		return nil
	}
	return s.exec(ctx, "UPDATE waybill.files SET fresh_at = now() WHERE "+isOwnRow+" AND id = ANY ($3)", ids)
}

// ListResentDeliveries returns the undated, loaded deliveries that are recorded at some of the locations with another modification time.
func (s TableStore) ListResentDeliveries(ctx context.Context, locations []delivery.Location) ([]int64, error) {
	if len(locations) == 0 {
		return nil, nil
	}
	return pg.QueryValues[int64](ctx, s.Tx, `SELECT seen.delivery_id
		FROM json_to_recordset($3) seen (location text, sheet text, delivery_id bigint, mod_time timestamptz),
			LATERAL (SELECT FROM waybill.locations WHERE `+isOwnRow+` AND (location, sheet, delivery_id) = (seen.location, seen.sheet, seen.delivery_id)
				AND mod_time <> seen.mod_time OFFSET 0) l,
			LATERAL (SELECT FROM waybill.files WHERE id = seen.delivery_id AND status = 'loaded' AND details->'dated' IS NULL OFFSET 0) f`, s.bind(locations)...)
}

// CopyFreshness gives each delivery in ids the freshness of the one at the same index of sourceIDs.
func (s TableStore) CopyFreshness(ctx context.Context, ids, sourceIDs []int64) error {
	if len(ids) == 0 {
		return nil
	}
	return s.exec(ctx, `UPDATE waybill.files f SET fresh_at = (SELECT fresh_at FROM waybill.files WHERE id = ($4::bigint[])[array_position($3, f.id)])
		WHERE `+isOwnRow+` AND id = ANY ($3::bigint[])`, ids, sourceIDs)
}

// ListedGroup is a complete_for group, with the delivery that last listed it.
type ListedGroup struct {
	Hash       int64  `json:"hash"`
	Name       string `json:"name"`
	DeliveryID int64  `json:"delivery_id"`
}

// ListGroups returns the table's recorded groups.
func (s TableStore) ListGroups(ctx context.Context) ([]ListedGroup, error) {
	return queryRows[ListedGroup](ctx, s.Tx, "SELECT hash, name, delivery_id FROM waybill.listed_groups WHERE "+isOwnRow, s.bind()...)
}

// EachGroupList visits the groups of each loaded delivery that has no sender, the freshest delivery first.
// Unless ids is nil, it visits only those deliveries.
func (s TableStore) EachGroupList(ctx context.Context, ids []int64, visit func(id int64, groups delivery.HashSet)) error {
	condition, args := "true", s.bind()
	if ids != nil {
		condition, args = "id = ANY ($3)", s.bind(ids)
	}
	var id int64
	var groups []byte
	rows, _ := s.Tx.Query(ctx, "SELECT id, decode(details->>'groups', 'base64') FROM waybill.files WHERE "+isOwnRow+
		" AND sender = '' AND status = 'loaded' AND "+condition+" ORDER BY fresh_at DESC, id DESC", args...)
	_, err := pgx.ForEachRow(rows, []any{&id, &groups}, func() error { visit(id, groups); return nil })
	return err
}

// ReplaceGroups makes groups the table's recorded ones, and writes only those that differ.
func (s TableStore) ReplaceGroups(ctx context.Context, groups []ListedGroup) error {
	return s.exec(ctx, `WITH given AS (SELECT * FROM json_to_recordset($3) g (hash bigint, name text, delivery_id bigint)),
		deleted AS (DELETE FROM waybill.listed_groups WHERE `+isOwnRow+` AND hash NOT IN (SELECT hash FROM given))
		INSERT INTO waybill.listed_groups AS g (schema_name, table_name, hash, name, delivery_id) SELECT $1, $2, * FROM given
		ON CONFLICT (schema_name, table_name, hash) DO UPDATE SET (name, delivery_id) = (excluded.name, excluded.delivery_id)
		WHERE (g.name, g.delivery_id) <> (excluded.name, excluded.delivery_id)`, groups)
}
