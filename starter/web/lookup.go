package web

import (
	"context"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/waybill-etl/waybill/internal/table"
	"github.com/waybill-etl/waybill/internal/trace"
)

type lookup struct {
	Tables      []table.Table
	Rows        []trace.Row
	IsTruncated bool
}

func (s *Server) showLookup(r *request) error {
	result, key := lookup{Tables: r.listTables()}, strings.TrimSpace(r.getParameter("key"))
	if key != "" {
		values := strings.Split(key, ",")
		for i := range values {
			values[i] = strings.TrimSpace(values[i])
		}
		err := s.withTx(r, func(ctx context.Context, tx pgx.Tx) (err error) {
			// The commas may be a part of one value.
			if result.Rows, err = trace.FindRows(ctx, tx, result.Tables, values[:min(len(values), maxKeyValues)], versionedRowCount); err == nil && len(result.Rows) == 0 && len(values) > 1 {
				result.Rows, err = trace.FindRows(ctx, tx, result.Tables, []string{key}, versionedRowCount)
			}
			return err
		})
		// The rows that have all of the values come before those of tables with a shorter key.
		isWhole := func(row trace.Row) bool { return row.Key == strings.Join(values, ", ") }
		result.Rows = slices.Concat(slices.DeleteFunc(slices.Clone(result.Rows), func(row trace.Row) bool { return !isWhole(row) }), slices.DeleteFunc(result.Rows, isWhole))
		if err != nil {
			return err
		}
	}
	result.IsTruncated = len(result.Rows) >= trace.MaxRows
	return render(r, view[lookup]{template: "lookup", Title: "Look up a key", Tab: "/lookup", Data: result})
}

const (
	// maxKeyValues is PostgreSQL's limit on the columns of a primary key.
	maxKeyValues = 32
	// versionedRowCount is the number of a table's matching rows whose history is shown. The others link to theirs.
	versionedRowCount = 3
)
