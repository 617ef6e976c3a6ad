package trace

import (
	"fmt"
	"strings"

	"github.com/waybill-etl/waybill/internal/pg"
	"github.com/waybill-etl/waybill/internal/row"
	"github.com/waybill-etl/waybill/internal/source"
	"github.com/waybill-etl/waybill/internal/store"
	"github.com/waybill-etl/waybill/internal/table"
	"github.com/waybill-etl/waybill/pipeline"
)

// search builds the queries for one table.
type search struct {
	table.Table
	key     pg.Columns
	values  []string
	columns []string

	hasTable, hasOrphans bool
	// historyIdent is "" if the table has no history view.
	historyIdent string
}

// listQueries returns the queries for store.TableStore.TraceRows.
func (s search) listQueries() (queries []string) {
	if s.hasTable {
		queries = append(queries, s.buildLoadedSQL())
	}
	if s.hasOrphans {
		queries = append(queries, s.buildSelectSQL(s.OrphansIdent(), "'orphaned'", pipeline.ReasonColumn, pipeline.FirstSeenColumn))
	}
	if s.historyIdent != "" && s.Mode == pipeline.Replace {
		queries = append(queries, s.buildDeletedSQL())
	}
	return append(queries, s.buildRejectedSQL())
}

// buildMatchSQL returns the condition on a row. buildEqualSQL compares one of its key columns with a value.
func (s search) buildMatchSQL(buildEqualSQL func(column, value string) string) string {
	var conditions []string
	for i, value := range s.values {
		columns := s.key
		if len(s.values) == len(s.key) {
			columns = s.key[i : i+1]
		}
		var alternatives []string
		for _, column := range columns {
			alternatives = append(alternatives, buildEqualSQL(column, value))
		}
		conditions = append(conditions, "("+strings.Join(alternatives, " OR ")+")")
	}
	if len(s.key) == 1 {
		return "(" + strings.Join(conditions, " OR ") + ")"
	}
	return strings.Join(conditions, " AND ")
}

// buildLiteralSQL returns a value as its column would store it, or NULL if it is not valid there.
func (s search) buildLiteralSQL(name, value string) string {
	column, _ := s.Column(name)
	for _, typed := range []bool{true, false} {
		if text, err := row.Canonical(s.Table.Table, s.Layouts[0].Name, column, row.Settings{}, source.Cell{Text: []byte(value), Typed: typed}); err == nil && text != "" {
			return pg.Literal(text)
		}
	}
	return "NULL"
}

// buildValuesSQL returns the store.RowValues of the row t. A column that the relation does not have yet is left out.
func (s search) buildValuesSQL() string {
	var names []string
	for _, name := range s.columns {
		names = append(names, pg.Literal(name))
	}
	return "(SELECT json_object_agg(c.key, c.value) FROM json_each_text(to_json(t.*)) c WHERE c.key IN (" + strings.Join(names, ", ") + "))"
}

func (s search) buildSelectSQL(relation, status, reason, changedAt string) string {
	return fmt.Sprintf("SELECT concat_ws(', ', %s), %s, %s, _file, _line, %s, %s, NULL FROM %s t WHERE %s", s.key.List(), status, reason, changedAt, s.buildValuesSQL(), relation,
		s.buildMatchSQL(func(column, value string) string { return pg.Ident(column) + " = " + s.buildLiteralSQL(column, value) }))
}

func (s search) buildLoadedSQL() string {
	status, reason, changedAt := "'loaded'", "CASE WHEN _line IS NULL THEN 'written by hand' END", "NULL::timestamptz"
	if s.Keyed() {
		changedAt = pg.Ident(s.Bookkeeping.UpdatedAt)
	}
	if s.IsComplete() {
		removedAt := pg.Ident(s.Bookkeeping.RemovedAt)
		status = "CASE WHEN " + removedAt + " IS NULL THEN 'loaded' ELSE 'removed' END"
		reason = fmt.Sprintf("CASE WHEN %s IS NULL THEN %s ELSE 'its sender no longer listed it' END", removedAt, reason)
		changedAt = "coalesce(" + removedAt + ", " + changedAt + ")"
	}
	return s.buildSelectSQL(s.Ident(), status, reason, changedAt)
}

// buildDeletedSQL selects the last version of each key that a replace table no longer has.
func (s search) buildDeletedSQL() string {
	return s.buildSelectSQL(s.historyIdent, "'removed'", "'the files of a later run did not have it'", "valid_to") +
		fmt.Sprintf(" AND valid_to IS NOT NULL AND NOT EXISTS (SELECT FROM %s later WHERE %s AND later.valid_from > t.valid_from)", s.historyIdent, s.key.Equal("later", "t"))
}

// buildRejectedSQL selects the rejects that have the key, as it was sent or as it was fixed.
func (s search) buildRejectedSQL() string {
	var keys []string
	for _, name := range s.key {
		keys = append(keys, "coalesce("+store.BuildFixedCellSQL(name)+", "+store.BuildRejectedKeySQL(name)+")")
	}
	return fmt.Sprintf(`SELECT concat_ws(', ', %s), 'rejected', message || coalesce(' (since closed: ' || closed_as || ')', ''), file_id, line, created_at, NULL::json, raw
		%s AND %s ORDER BY closed_at DESC`,
		strings.Join(keys, ", "), store.OpenTable(nil, s.Table).BuildRejectsSQL(), s.buildMatchSQL(func(column, value string) string {
			texts := fmt.Sprintf("ARRAY[%s, %s]::text[]", s.buildLiteralSQL(column, value), pg.Literal(pg.SanitizeText(value)))
			return fmt.Sprintf("%s AND ARRAY[%s, %s] && %s", store.BuildRejectHasValueSQL(texts), store.BuildRejectedKeySQL(column), store.BuildFixedCellSQL(column), texts)
		}))
}

// buildVersionsSQL returns a query of the newest versions of the key in the store.RowValues $1, as JSON, and of their total count.
func (s search) buildVersionsSQL() string {
	var conditions []string
	for _, name := range s.key {
		conditions = append(conditions, "t."+pg.Ident(name)+" = "+s.BuildJSONColumnSQL("$1::jsonb", name))
	}
	return fmt.Sprintf(`SELECT json_agg(v ORDER BY valid_from), coalesce(max(total), 0) FROM (
		SELECT valid_from, valid_to, _file AS delivery, f.path AS file, _line AS line, %s AS values, count(*) OVER () AS total
		FROM %s t %s WHERE %s ORDER BY valid_from DESC LIMIT %d) v`, s.buildValuesSQL(), s.historyIdent, store.BuildFileJoinSQL("t"),
		strings.Join(conditions, " AND "), maxVersions)
}
