package derive

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/waybill-etl/waybill/internal/pg"
	"github.com/waybill-etl/waybill/internal/store"
	"github.com/waybill-etl/waybill/internal/table"
)

// The shapes of the two tables that MineBaskets fills.
var (
	itemsetShape = []table.Column{{Name: "items", Type: "text[]"}, {Name: "count", Type: "bigint"}, {Name: "support", Type: "float8"}}
	ruleShape    = []table.Column{
		{Name: "antecedent", Type: "text[]"}, {Name: "consequent", Type: "text"}, {Name: "count", Type: "bigint"},
		{Name: "support", Type: "float8"}, {Name: "confidence", Type: "float8"}, {Name: "lift", Type: "float8"},
		{Name: "leverage", Type: "float8"}, {Name: "conviction", Type: "float8"}, {Name: "p_value", Type: "float8"},
	}
)

// writeMined refreshes a derived table from rows that were computed here.
func writeMined(ctx context.Context, step *store.Step, name string, shape []table.Column, rows pgx.CopyFromSource) error {
	mined := pgx.Identifier{"pg_temp", "_waybill_mined"}
	var columns []string
	for _, column := range shape {
		columns = append(columns, column.Name)
	}
	if err := pg.Exec(ctx, step.Tx, table.Create(mined.Sanitize(), shape)); err != nil {
		return err
	}
	if _, err := step.Tx.CopyFrom(ctx, mined, columns, rows); err != nil {
		return err
	}
	if _, err := refresh(ctx, step, name, pg.Query{SQL: "TABLE " + mined.Sanitize()}); err != nil {
		return fmt.Errorf("derived table %s: %w", name, err)
	}
	return pg.Exec(ctx, step.Tx, "DROP TABLE "+mined.Sanitize())
}
