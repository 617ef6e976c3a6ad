// Package derive makes a run's derived tables from those that it has published.
package derive

import (
	"context"
	"fmt"
	"slices"

	"github.com/waybill-etl/waybill/internal/pg"
	"github.com/waybill-etl/waybill/internal/reuse"
	"github.com/waybill-etl/waybill/internal/store"
	"github.com/waybill-etl/waybill/internal/table"
	"github.com/waybill-etl/waybill/pipeline"
)

// Refreshed says what a derived table holds now.
type Refreshed struct {
	Rows    int64 `json:"rows"`
	Changed bool  `json:"changed"`
	// IsReused means that its query was not run.
	IsReused bool `json:"reused,omitempty"`
}

// Aggregate refreshes the step's table or view from its query.
func Aggregate(ctx context.Context, step *store.Step) (refreshed Refreshed, err error) {
	job := step.Run.Job
	derived := job.Spec.Derived[slices.IndexFunc(job.Spec.Derived, func(d pipeline.Derived) bool { return d.Name == step.Table })]
	switch {
	case derived.View:
		err = table.DefineUserView(ctx, step.Tx, job.Schema, derived.Name, step.BindQuery(derived.SQL).SQL)
	case derived.AdditiveOver != "":
		refreshed, err = refreshAdditive(ctx, step, derived)
	default:
		var isReused bool
		query := step.BindQuery(derived.SQL).Selected()
		refreshed, isReused, err = reuse.Compute(ctx, step, reuse.NewTableProduct(ctx, step, query, "", derived.Name),
			func() (Refreshed, error) { return refresh(ctx, step, derived.Name, query) })
		refreshed.Changed, refreshed.IsReused = refreshed.Changed && !isReused, isReused
	}
	if err != nil {
		return refreshed, fmt.Errorf("derived table %s: %w", derived.Name, err)
	}
	return refreshed, nil
}

// refresh makes a table hold a query's rows. It keeps the table, and with it
// its users' views, grants and indexes, and writes only if the rows differ.
func refresh(ctx context.Context, step *store.Step, name string, query pg.Query) (Refreshed, error) {
	tx, ident := step.Tx, pg.Ident(step.Run.Job.Schema, name)
	existing, err := table.InspectDerived(ctx, tx, step.Run.Job.Schema, name)
	if err != nil {
		return Refreshed{}, err
	}
	if !existing.Exists() || existing.View {
		var rows int64
		err := existing.Replace(ctx, tx, ident, func() (err error) {
			rows, err = query.Within("CREATE TABLE "+ident+" AS", "").Exec(ctx, tx)
			return err
		})
		if err != nil {
			return Refreshed{}, err
		}
		return Refreshed{Rows: rows, Changed: true}, pg.Exec(ctx, tx, analyzeIfLarge(ident, rows))
	}

	// Unlike INSERT, CREATE TABLE AS can use all of the server's cores.
	const fresh = "pg_temp._waybill_fresh"
	rows, err := query.Within("CREATE TEMP TABLE "+fresh+" AS", "").Exec(ctx, tx)
	if err != nil {
		return Refreshed{}, err
	}
	expected, err := table.Inspect(ctx, tx, fresh)
	if err != nil {
		return Refreshed{}, err
	}
	columns := expected.Names()
	alterations, err := table.ListIdentityAlterations(ctx, tx, ident)
	if err != nil {
		return Refreshed{}, err
	}
	alterations = append(alterations, listColumnAlterations(ident, existing, expected)...)
	changed := true
	switch {
	case len(alterations) > 0:
		err = table.WithoutViews(ctx, tx, existing.OID, func() error { return pg.Exec(ctx, tx, alterations...) })
	case rows >= largeRows && unread(&step.Run.Job.Spec, name):
		// Comparing it would cost about as much as writing it.
	default:
		changed, err = pg.QueryValue[bool](ctx, tx, fmt.Sprintf(`SELECT CASE WHEN (SELECT count(*) FROM %[2]s) <> %[4]d THEN true
			ELSE (SELECT %[1]s FROM %[2]s) <> (SELECT %[1]s FROM %[3]s) END`, pg.Digest("ROW("+columns.List()+")"), ident, fresh, rows))
	}
	if err == nil && changed {
		// TRUNCATE would show an empty table to older snapshots, and would wait for pg_dump.
		err = pg.ExecUserSQL(ctx, tx, "DELETE FROM "+ident, fmt.Sprintf("INSERT INTO %s (%s) TABLE %s", ident, columns.List(), fresh), analyzeIfLarge(ident, rows))
	}
	if err == nil && len(alterations) > 0 {
		err = existing.FreezeIfRewritten(ctx, tx)
	}
	if err != nil {
		return Refreshed{}, err
	}
	// What was known of an additive table of this name no longer holds.
	if err := step.OpenTable(name).DeleteAddition(ctx); err != nil {
		return Refreshed{}, err
	}
	return Refreshed{Rows: rows, Changed: changed}, pg.Exec(ctx, tx, "DROP TABLE "+fresh)
}

// largeRows is the size from which a table's plans and dead rows matter.
const largeRows = 1000

// unread reports whether a derived table is only for later steps, directly and through views.
func unread(spec *pipeline.Spec, name string) bool {
	internal := false
	for _, derived := range spec.Derived {
		if derived.View && slices.Contains(derived.Needs, name) && !unread(spec, derived.Name) {
			return false
		}
		internal = internal || derived.Name == name && derived.Internal
	}
	return internal
}

func analyzeIfLarge(ident string, rows int64) string {
	if rows < largeRows {
		return ""
	}
	return table.Analyze(ident)
}

// listColumnAlterations returns the statements that give a table the expected columns. Existing columns keep their positions.
func listColumnAlterations(ident string, existing, expected table.Relation) (statements []string) {
	for _, column := range existing.Columns {
		if _, kept := expected.Column(column.Name); !kept {
			statements = append(statements, "ALTER TABLE "+ident+" DROP COLUMN "+pg.Ident(column.Name))
		}
	}
	for _, column := range expected.Columns {
		if found, exists := existing.Column(column.Name); !exists {
			statements = append(statements, "ALTER TABLE "+ident+" ADD COLUMN "+column.String())
		} else if found.Type != column.Type {
			statements = append(statements, "ALTER TABLE "+ident+" ALTER COLUMN "+pg.Ident(column.Name)+" TYPE "+column.Type+" USING NULL")
		}
	}
	return statements
}
