package reuse

import (
	"context"
	"fmt"

	"github.com/waybill-etl/waybill/internal/pg"
	"github.com/waybill-etl/waybill/internal/store"
	"github.com/waybill-etl/waybill/internal/table"
)

// rowVersionsSQL sums up the transactions that wrote a table's rows. A write either adds a row with a later transaction
// than all others, or lowers the count. age counts back from the current transaction, which the difference cancels.
const rowVersionsSQL = `SELECT concat_ws(' ', count(*), (sum(age(xmin)) - count(*) * age('3'::xid)) & 4294967295,
	(min(age(xmin))::bigint - age('3'::xid)) & 4294967295) FROM `

// getTableVersions returns a text that changes whenever a row or a column of one of the tables does.
// It returns "" unless all are ordinary tables of the run's schema.
func getTableVersions(ctx context.Context, step *store.Step, oids []uint32) (string, error) {
	schema := step.Run.Job.Schema
	names, err := pg.QueryValues[string](ctx, step.Tx, `SELECT relname FROM pg_class WHERE oid = ANY ($1) AND relnamespace = to_regnamespace($2)
		AND relkind = 'r' AND NOT relhassubclass AND NOT relrowsecurity AND has_table_privilege(oid, 'SELECT') ORDER BY oid`, oids, pg.Ident(schema))
	if len(names) < len(oids) || err != nil {
		return "", err
	}
	versions := "tables"
	for _, name := range names {
		r, err := table.Inspect(ctx, step.Tx, pg.Ident(schema, name))
		if err != nil {
			return "", err
		}
		// A loaded table has a stamp from its last publish, and notes its edits since. Any other is scanned.
		var rows string
		if r.Stamp != "" {
			rows, err = step.OpenTable(name).GetRevision(ctx)
		} else {
			rows, err = pg.QueryValue[string](ctx, step.Tx, rowVersionsSQL+pg.Ident(schema, name))
		}
		if err != nil {
			return "", err
		}
		versions += fmt.Sprintf(" %v %v %q %q", r.Storage, r.Columns, r.Stamp, rows)
	}
	return formatHash(versions), nil
}
