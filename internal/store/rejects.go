package store

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/waybill-etl/waybill/internal/delivery"
	"github.com/waybill-etl/waybill/internal/ledger"
	"github.com/waybill-etl/waybill/internal/pg"
	"github.com/waybill-etl/waybill/internal/row"
	"github.com/waybill-etl/waybill/internal/table"
)

// Reject is one entry of the log of rejected records.
type Reject struct {
	ID         int64  `db:"id"`
	Hash       string `db:"hash"`
	DeliveryID int64  `db:"file_id"`
	File       string `db:"path"`
	Sender     string `db:"sender"`
	Line       int64  `db:"line"`
	Message    string `db:"message"`
	Raw        string `db:"raw"`
	// Faults is empty for a record that was malformed as a whole.
	Faults []row.Fault `db:"faults"`
	Record Record      `db:"record"`
	// Fix and ClosedAt are nil for an open reject.
	Fix      Cells      `db:"fix"`
	ClosedAt *time.Time `db:"closed_at"`
	// Headers are as in its delivery's Details, and AbsentColumns are those for which that file has no header.
	Headers       delivery.Headers `db:"headers"`
	AbsentColumns []string         `db:"absent_columns"`
}

// Record holds a rejected record's cells, without the blank ones.
type Record struct {
	Layout string `json:"layout"`
	Cells  Cells  `json:"cells"`
}

// RejectFilter selects the open rejects or, with IsFixed, those that have a live fix. An empty Sender matches all.
type RejectFilter struct {
	Sender  string
	IsFixed bool
	// DeliveryID restricts the rejects unless it is 0, and IDs unless it is nil.
	DeliveryID int64
	IDs        []int64
}

// isLiveFix selects the rejects r whose fix has not ended.
const isLiveFix = "r.fix IS NOT NULL AND r.fix_ended_by IS NULL AND r.closed_at IS NOT NULL"

// ForEachReject visits the rejects that match filter, in the order of their files and lines.
func (s TableStore) ForEachReject(ctx context.Context, filter RejectFilter, visit func(Reject)) error {
	condition := s.buildIsOpenSQL()
	if filter.IsFixed {
		condition = s.buildIsOwnRowSQL("r.") + " AND " + isLiveFix
	}
	if filter.DeliveryID != 0 {
		condition += fmt.Sprint(" AND r.file_id = ", filter.DeliveryID)
	}
	if filter.IDs != nil {
		condition += " AND r.id = ANY (" + pg.IDArray(filter.IDs) + ")"
	}
	rows, _ := s.Tx.Query(ctx, `WITH f AS MATERIALIZED (
			SELECT id, path, sender, details->'headers' AS headers, ARRAY(SELECT json_array_elements_text(details->'missing')
				WHERE json_typeof(details->'missing') = 'array' UNION SELECT json_object_keys(details->'values')
				UNION SELECT 'as_of' WHERE details->'supplies_as_of' IS NOT NULL) AS absent_columns
			FROM waybill.files WHERE $1 IN ('', sender) AND id IN (SELECT file_id FROM waybill.rejects r WHERE `+condition+`))
		SELECT r.id, r.hash, file_id, path, f.sender, line, message, raw, faults, record,
			CASE WHEN closed_at IS NOT NULL THEN fix END AS fix, closed_at, headers, absent_columns
		FROM waybill.rejects r JOIN f ON f.id = file_id WHERE `+condition+" ORDER BY file_id, line", filter.Sender)
	defer rows.Close()
	for rows.Next() {
		reject, err := pgx.RowToStructByName[Reject](rows)
		if err != nil {
			return err
		}
		visit(reject)
	}
	return rows.Err()
}

func (s TableStore) buildIsOpenSQL() string {
	return s.buildIsOwnRowSQL("r.") + " AND r.closed_at IS NULL AND to_regnamespace(" + pg.Literal(pg.Ident(s.Schema)) + ") IS NOT NULL"
}

// GroupOpenRejects groups the open rejects by cause, the commonest first. An empty sender matches all.
func (s TableStore) GroupOpenRejects(ctx context.Context, sender string) ([]ledger.Cause, error) {
	condition := s.buildIsOpenSQL()
	if sender != "" {
		condition += " AND file_id IN (SELECT id FROM waybill.files WHERE " + s.buildIsOwnRowSQL("") + " AND sender = " + pg.Literal(sender) + ")"
	}
	return s.groupRejects(ctx, "waybill.rejects", "r.id", condition)
}

// GroupStagedRejects is GroupOpenRejects for the rejects that a run found in some deliveries, once those are saved.
func (s TableStore) GroupStagedRejects(ctx context.Context, runID int64, deliveryIDs []int64) ([]ledger.Cause, error) {
	return s.groupRejects(ctx, "waybill.staged_rejects", "0", buildIsStagedSQL(runID, deliveryIDs))
}

func (s TableStore) groupRejects(ctx context.Context, log, idSQL, condition string) ([]ledger.Cause, error) {
	const exampleCount, maxCauses = 3, 100
	return queryRows[ledger.Cause](ctx, s.Tx, fmt.Sprintf(`
		WITH ranked AS (
			SELECT cause, ctid AS tid, count(*) OVER (PARTITION BY cause) AS total,
				row_number() OVER (PARTITION BY cause ORDER BY file_id, line) AS nth
			FROM (SELECT cause COLLATE "C", ctid, file_id, line FROM %[1]s r WHERE %[2]s) r)
		SELECT $1::text AS table, ranked.cause, max(total) AS rows,
			json_agg(json_build_object('id', %[5]s, 'file', path, 'line', line, 'message', message, 'raw', left(raw, 500)) ORDER BY nth) AS examples
		FROM ranked, LATERAL (SELECT *, (SELECT path FROM waybill.files WHERE files.id = r.file_id) FROM %[1]s r WHERE ctid = tid OFFSET 0) r
		WHERE nth <= %[3]d GROUP BY 2 ORDER BY 3 DESC, 2 LIMIT %[4]d`, log, condition, exampleCount, maxCauses, idSQL), s.Name)
}

// BuildRejectKeysSQL returns a query of the open rejects, of those that revokedIDs had closed, and of those that a run found in
// deliveryIDs, which replace their earlier ones. Its columns are file_id, line, as_of and the JSON keys. A Migrated delivery has no as_of.
func (s TableStore) BuildRejectKeysSQL(runID int64, deliveryIDs, revokedIDs []int64) string {
	condition := s.buildIsOpenSQL()
	if len(revokedIDs) > 0 {
		condition = fmt.Sprintf("(%s OR closed_by = ANY (%s))", condition, pg.IDArray(revokedIDs))
	}
	return fmt.Sprintf(`SELECT file_id, line, CASE WHEN f.kind <> 'migrated' THEN f.as_of END AS as_of, keys
		FROM waybill.rejects r JOIN waybill.files f ON f.id = file_id WHERE %s AND file_id <> ALL (%s)
		UNION ALL SELECT file_id, line, NULL, keys::jsonb FROM waybill.staged_rejects WHERE %s`,
		condition, pg.IDArray(deliveryIDs), buildIsStagedSQL(runID, deliveryIDs))
}

// BuildRejectedKeySQL returns the text of a key column of the reject r. One that failed is shown as it was sent.
func BuildRejectedKeySQL(column string) string {
	return fmt.Sprintf(`coalesce(r.keys->>%[1]s, (SELECT nullif(f->>'value', '') FROM json_array_elements(r.faults) f
		WHERE f->>'column' = %[1]s LIMIT 1))`, pg.Literal(column))
}

// BuildFixedCellSQL returns the text that the fix of the reject r gives a column, or NULL.
func BuildFixedCellSQL(column string) string { return "r.fix->" + pg.Literal(column) + "->>'text'" }

// BuildRejectHasValueSQL returns an indexed condition that holds at least for each reject r with one of some texts,
// given as a text[] expression, in a key column as it was sent or fixed.
func BuildRejectHasValueSQL(texts string) string {
	return `(jsonb_path_query_array(r.keys, '$.*') || jsonb_path_query_array(r.faults::jsonb, '$[*].value')
		|| jsonb_path_query_array(coalesce(r.fix, '{}'), '$.*.text')) ?| ` + texts
}

// BuildRejectsViewSQL returns the query of a table's RejectsView.
func BuildRejectsViewSQL(t table.Table) string {
	var keys strings.Builder
	for _, name := range t.Key {
		keys.WriteString(BuildRejectedKeySQL(name) + " AS " + pg.Ident(name) + ", ")
	}
	return fmt.Sprintf(`SELECT r.hash, %s r.message AS error_log, r.created_at, r.closed_at, files.path AS _file, r.line AS _line
		FROM waybill.rejects r JOIN waybill.files ON files.id = r.file_id
		WHERE r.schema_name = %s AND r.table_name = %s`, keys.String(), pg.Literal(t.Schema), pg.Literal(t.Name))
}

// BuildRejectsSQL returns a FROM clause with its WHERE for all of the table's rejects r, open or closed.
func (s TableStore) BuildRejectsSQL() string {
	return " FROM waybill.rejects r WHERE " + s.buildIsOwnRowSQL("r.")
}
