package store

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/waybill-etl/waybill/internal/pg"
)

// RejectQuery selects open rejects of some tables of one schema. Any other zero field matches every reject.
type RejectQuery struct {
	Schema        string
	Tables        []string
	Sender, Cause string
	DeliveryID    int64
	// After is the position of the last reject of the previous page.
	After RecordPosition
	Limit int
}

// ListRejectIDs returns the IDs of the first rejects that match query: those of the newest delivery first, by line.
func ListRejectIDs(ctx context.Context, tx pgx.Tx, query RejectQuery) ([]int64, error) {
	const order = " ORDER BY file_id DESC, line LIMIT $3"
	rejects := "SELECT id, file_id, line FROM waybill.rejects WHERE schema_name = $1 AND table_name = ANY ($2) AND closed_at IS NULL"
	if query.Cause != "" {
		rejects += " AND md5(cause) = md5(" + pg.Literal(query.Cause) + ")"
	}
	if query.DeliveryID != 0 {
		rejects += fmt.Sprint(" AND file_id = ", query.DeliveryID)
	}
	if after := query.After; after.File != 0 {
		rejects += fmt.Sprintf(" AND file_id <= %d AND (file_id < %[1]d OR line > %d)", after.File, after.Line)
	}
	if query.Sender != "" {
		// One index lookup for each of the sender's deliveries, until the page is full.
		rejects = "SELECT r.id, f.id AS file_id, line FROM (SELECT id FROM waybill.files WHERE schema_name = $1 AND sender = " + pg.Literal(query.Sender) +
			" ORDER BY id DESC) f, LATERAL (" + rejects + " AND file_id = f.id" + order + ") r"
	}
	return pg.QueryValues[int64](ctx, tx, "SELECT id FROM ("+rejects+order+") page"+order, query.Schema, query.Tables, query.Limit)
}

// RejectCount is the number of open rejects that have one sender, or one cause.
type RejectCount struct {
	Name  string
	Count int64
}

// CountRejectsBySender counts the open rejects of each sender, among those with the cause of query. The largest count is first.
func CountRejectsBySender(ctx context.Context, tx pgx.Tx, query RejectQuery) ([]RejectCount, error) {
	return countRejects(ctx, tx, query, "sender", "cause", query.Cause)
}

// CountRejectsByCause counts the open rejects of each cause, among those with the sender of query. The largest count is first.
func CountRejectsByCause(ctx context.Context, tx pgx.Tx, query RejectQuery) ([]RejectCount, error) {
	return countRejects(ctx, tx, query, "cause", "sender", query.Sender)
}

func countRejects(ctx context.Context, tx pgx.Tx, query RejectQuery, groupColumn, filterColumn, filterValue string) ([]RejectCount, error) {
	return queryRows[RejectCount](ctx, tx, "SELECT "+groupColumn+` AS name, sum(open_count)::bigint AS count FROM waybill.reject_counts
		WHERE schema_name = $1 AND table_name = ANY ($2) AND open_count > 0 AND $3 IN ('', `+filterColumn+") GROUP BY 1 ORDER BY 2 DESC, 1",
		query.Schema, query.Tables, filterValue)
}
