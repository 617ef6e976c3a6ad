package pg

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// PinSearchPathSQL limits name resolution to the system catalog. With a schema on the path in which other roles can
// create objects, their overload of a built-in function or operator would run with this session's privileges.
const PinSearchPathSQL = "SET search_path = pg_catalog, pg_temp"

// UserSearchPathSetting names the setting that holds the search path for SQL that a user wrote.
const UserSearchPathSetting = "waybill.search_path"

// BuildSearchPathSQL returns an expression for a path that is followed by public, unless every role may create objects
// there, as by default in PostgreSQL 14, and there is a role to which that would lend this one's privileges.
func BuildSearchPathSQL(path string) string {
	return Literal(path) + ` || CASE WHEN EXISTS (SELECT FROM pg_namespace n WHERE nspname = 'public' AND has_schema_privilege('public', n.oid, 'CREATE')
		AND EXISTS (SELECT FROM pg_roles r WHERE rolcanlogin AND NOT pg_has_role(r.oid, current_user, 'MEMBER'))) THEN '' ELSE ', public' END`
}

// WithUserSearchPath runs work under the path in UserSearchPathSetting, if that is set. It is for statements that
// contain SQL from a definition, and for writes that can fire a user's trigger.
func WithUserSearchPath(ctx context.Context, tx pgx.Tx, work func() error) error {
	previous, err := QueryValue[string](ctx, tx, `SELECT previous FROM pg_catalog.current_setting('search_path') previous,
		pg_catalog.set_config('search_path', coalesce(nullif(pg_catalog.current_setting('`+UserSearchPathSetting+`', true), ''), previous), true)`)
	if err != nil {
		return err
	}
	if err := work(); err != nil {
		return err
	}
	return Exec(ctx, tx, "SELECT pg_catalog.set_config('search_path', "+Literal(previous)+", true)")
}

// ExecUserSQL is Exec within WithUserSearchPath.
func ExecUserSQL(ctx context.Context, tx pgx.Tx, statements ...string) error {
	if len(statements) == 0 {
		return nil
	}
	return WithUserSearchPath(ctx, tx, func() error { return Exec(ctx, tx, statements...) })
}
