package table

import (
	"context"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/waybill-etl/waybill/internal/fault"
	"github.com/waybill-etl/waybill/internal/pg"
)

// DefineView makes schema.name a view of a query that Waybill wrote. It leaves alone one that is
// so already, since replacing a view would wait for its readers.
func DefineView(ctx context.Context, tx pgx.Tx, schema, name, query string) error {
	return defineView(ctx, tx, schema, name, query, pg.Exec)
}

// DefineUserView is DefineView for a query from a definition.
func DefineUserView(ctx context.Context, tx pgx.Tx, schema, name, query string) error {
	return defineView(ctx, tx, schema, name, query, pg.ExecUserSQL)
}

func defineView(ctx context.Context, tx pgx.Tx, schema, name, query string, exec func(context.Context, pgx.Tx, ...string) error) error {
	ident := pg.Ident(schema, name)
	existing, err := InspectDerived(ctx, tx, schema, name)
	if err != nil {
		return err
	}
	body := " AS\n" + query + "\n"
	if existing.View {
		if err := exec(ctx, tx, "CREATE TEMP VIEW _waybill_view"+body); err != nil {
			return err
		}
		same, err := pg.QueryValue[bool](ctx, tx, "SELECT pg_get_viewdef('_waybill_view') = pg_get_viewdef($1::oid)", existing.OID)
		if err != nil {
			return err
		}
		if err := pg.Exec(ctx, tx, "DROP VIEW _waybill_view"); same || err != nil {
			return err
		}
		kept, err := inspectAccess(ctx, tx, existing.OID)
		if err != nil {
			return err
		}
		err = pgx.BeginFunc(ctx, tx, func(tx pgx.Tx) error {
			return exec(ctx, tx, "CREATE OR REPLACE VIEW "+ident+kept.buildOptionsSQL()+body)
		})
		if !pg.HasCode(err, pg.InvalidTableDefinition) {
			return err
		}
	}
	return existing.Replace(ctx, tx, ident, func() error { return exec(ctx, tx, "CREATE VIEW "+ident+body) })
}

// Replace has create make a derived table or view, in the place of the relation if there is one, and keeps its grants,
// its options and its owner.
func (r Relation) Replace(ctx context.Context, tx pgx.Tx, ident string, create func() error) error {
	if !r.Exists() {
		return createDerived(ctx, tx, ident, nil, create)
	}
	kept, err := inspectAccess(ctx, tx, r.OID)
	if err != nil {
		return err
	}
	return WithoutViews(ctx, tx, r.OID, func() error {
		drop := "DROP TABLE "
		if r.View {
			drop = "DROP VIEW "
		}
		if err := pg.Exec(ctx, tx, drop+ident); err != nil {
			return err
		}
		return createDerived(ctx, tx, ident, &kept, create)
	})
}

// createDerived has create make a table or view, and marks it. kept is the access of the relation that it replaces, or nil.
func createDerived(ctx context.Context, tx pgx.Tx, ident string, kept *access, create func() error) error {
	if err := create(); err != nil {
		return err
	}
	created, err := Inspect(ctx, tx, ident)
	if err == nil && !created.View {
		// The readers of the earlier relation may have older snapshots.
		if err = pg.Exec(ctx, tx, BuildFullIdentitySQL(ident)); err == nil && kept != nil {
			err = freezeRows(ctx, tx, ident)
		}
	}
	if err == nil {
		err = pg.Exec(ctx, tx, Mark(ident))
	}
	if err != nil || kept == nil {
		return err
	}
	return kept.restore(ctx, tx, ident, created)
}

// WithoutViews makes a change that the views on a relation would block. Waybill's own step aside and come back.
func WithoutViews(ctx context.Context, tx pgx.Tx, oid uint32, change func() error) error {
	type view struct {
		OID          uint32
		Ident, Query string
	}
	views, err := pg.QueryStructs[view](ctx, tx, `
		WITH RECURSIVE above (oid, depth) AS (
			SELECT $1::oid, 0 UNION ALL
			SELECT DISTINCT ev_class, depth + 1 FROM above JOIN pg_depend ON refobjid = above.oid AND classid = 'pg_rewrite'::regclass
			JOIN pg_rewrite ON pg_rewrite.oid = objid AND ev_class <> above.oid JOIN pg_trigger ON tgrelid = ev_class AND tgname = $2)
		SELECT oid, oid::regclass::text, pg_get_viewdef(oid) FROM above WHERE depth > 0 GROUP BY oid ORDER BY max(depth)`, oid, marker)
	if err != nil {
		return err
	}
	kept := make([]access, len(views))
	for i, v := range slices.Backward(views) {
		if kept[i], err = inspectAccess(ctx, tx, v.OID); err != nil {
			return err
		}
		if err := pg.Exec(ctx, tx, "DROP VIEW "+v.Ident); err != nil {
			return ExplainBlocked(err)
		}
	}
	if err := change(); err != nil {
		return ExplainBlocked(err)
	}
	for i, v := range views {
		create := func(query string) error {
			return createDerived(ctx, tx, v.Ident, &kept[i], func() error { return pg.ExecUserSQL(ctx, tx, "CREATE VIEW "+v.Ident+" AS "+query) })
		}
		err := pgx.BeginFunc(ctx, tx, func(pgx.Tx) error { return create(v.Query) })
		if fault.AsNonRetryable(err) != nil {
			// It no longer fits. A view without rows keeps its access until its own step, later in the run.
			// That has only the columns with grants, and is not updatable, which check_option requires.
			kept[i].Options = slices.DeleteFunc(kept[i].Options, func(option string) bool { return strings.HasPrefix(option, "check_option=") })
			err = create("SELECT " + kept[i].listGrantedColumns().Each("NULL::text AS ?", ", ") + " WHERE false")
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// ExplainBlocked replaces PostgreSQL's advice to use CASCADE, which would drop what someone else has made.
func ExplainBlocked(err error) error {
	if dependents, ok := pg.Dependents(err); ok {
		return fault.NonRetryable("its columns must change, but %s; drop that, run again and then recreate it", dependents)
	}
	return err
}
