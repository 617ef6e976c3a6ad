package rejects

import (
	"context"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/waybill-etl/waybill/internal/pg"
	"github.com/waybill-etl/waybill/internal/store"
	"github.com/waybill-etl/waybill/internal/table"
	"github.com/waybill-etl/waybill/pipeline"
)

// Orphan is a row that waits for the row of ParentTable that has ParentKey.
type Orphan struct {
	Key, ParentTable, ParentKey string
	DeliveryID                  int64
	File                        string
	Line                        int64
}

// Orphans are the first of the TotalCount live orphans of a table.
type Orphans struct {
	Table      string
	Rows       []Orphan
	TotalCount int64
}

// ListOrphans returns up to limit orphans of a table, newest first. Unless sender is empty, only that sender's.
func ListOrphans(ctx context.Context, tx pgx.Tx, t table.Table, sender string, limit int) (Orphans, error) {
	orphans := Orphans{Table: t.Name}
	if t.Orphans == "" || len(t.References) == 0 {
		return orphans, nil
	}
	if relation, err := table.Inspect(ctx, tx, t.OrphansIdent()); err != nil || !relation.Watched {
		return orphans, err
	}
	var parents []string
	for _, reference := range t.References {
		parents = append(parents, fmt.Sprintf("(%s, %s, concat_ws(', ', %s))",
			pg.Literal(table.Reference{Reference: reference}.Reason()), pg.Literal(reference.Table), pg.Columns(reference.Columns).Of("o")))
	}
	condition := " WHERE ($1 = '' OR f.sender = $1)"
	if t.IsComplete() {
		condition += " AND o." + pg.Ident(t.Bookkeeping.RemovedAt) + " IS NULL"
	}
	from := " FROM " + t.OrphansIdent() + " o" + store.BuildFileJoinSQL("o")
	var err error
	if orphans.TotalCount, err = pg.QueryValue[int64](ctx, tx, "SELECT count(*)"+from+condition, sender); err != nil {
		return orphans, err
	}
	orphans.Rows, err = pg.QueryStructs[Orphan](ctx, tx, fmt.Sprintf(`SELECT concat_ws(', ', %s), coalesce(parent.name, ''), coalesce(parent.key, ''),
		coalesce(o._file, 0), coalesce(f.path, ''), coalesce(o._line, 0) %s LEFT JOIN LATERAL (VALUES %s) parent (reason, name, key) ON parent.reason = o.%s
		%s ORDER BY o._file DESC, o._line LIMIT $2`, t.Keys().Of("o"), from, strings.Join(parents, ", "), pipeline.ReasonColumn, condition), sender, limit)
	return orphans, err
}
