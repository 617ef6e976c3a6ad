package table

import (
	"context"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/waybill-etl/waybill/internal/fault"
	"github.com/waybill-etl/waybill/internal/pg"
)

// access is what decides who sees which rows and columns of a derived table or view. DROP loses all of it.
type access struct {
	HasRowSecurity bool
	// Options are a view's, each as name=value.
	Options []string
	// Owner is a quoted name, and is empty for the current role.
	Owner  string
	Grants []grant
}

// grant is a GRANT statement. Column is empty if it is for the whole relation.
type grant struct{ Column, SQL string }

const granteeSQL = "CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END"

func inspectAccess(ctx context.Context, tx pgx.Tx, oid uint32) (a access, err error) {
	err = tx.QueryRow(ctx, `SELECT relrowsecurity, CASE relkind WHEN 'v' THEN reloptions END,
			CASE WHEN pg_get_userbyid(relowner) = current_user THEN '' ELSE relowner::regrole::text END,
			(SELECT json_agg(json_build_object('Column', name, 'SQL', format('GRANT %s %s ON %s TO %s %s', privilege_type, '(' || quote_ident(name) || ')',
				c.oid::regclass, `+granteeSQL+`, CASE WHEN is_grantable THEN 'WITH GRANT OPTION' END)))
			FROM (SELECT NULL, relacl UNION ALL SELECT attname::text, attacl FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped) lists (name, acl),
				aclexplode(acl) WHERE grantee <> relowner)
		FROM pg_class c WHERE oid = $1`, oid).Scan(&a.HasRowSecurity, &a.Options, &a.Owner, &a.Grants)
	return a, err
}

// listGrantedColumns returns the columns that have grants of their own.
func (a access) listGrantedColumns() (columns pg.Columns) {
	for _, g := range a.Grants {
		if g.Column != "" && !columns.Has(g.Column) {
			columns = append(columns, g.Column)
		}
	}
	return columns
}

// buildOptionsSQL returns the WITH clause of a view, or "".
func (a access) buildOptionsSQL() string {
	if len(a.Options) == 0 {
		return ""
	}
	return " WITH (" + strings.Join(a.Options, ", ") + ")"
}

// restore gives a new relation the access of the one that it replaces, and no other.
// It fails if a table has become a view, or the reverse, and that would show rows which were hidden.
func (a access) restore(ctx context.Context, tx pgx.Tx, ident string, created Relation) error {
	if a.HasRowSecurity || len(a.Options) > 0 && !created.View {
		return fault.NonRetryable("%s cannot change between a table and a view without losing its row-level security or its options; drop it, run again and then restrict the new one", ident)
	}
	// ALTER DEFAULT PRIVILEGES may have granted what was revoked from the earlier relation.
	statements, err := pg.QueryValues[string](ctx, tx, "SELECT DISTINCT format('REVOKE ALL ON %s FROM %s', oid::regclass, "+granteeSQL+`)
		FROM pg_class, aclexplode(relacl) WHERE oid = $1 AND grantee <> relowner`, created.OID)
	if err != nil {
		return err
	}
	for _, g := range a.Grants {
		if g.Column == "" || slices.Contains(created.Names(), g.Column) {
			statements = append(statements, g.SQL)
		}
	}
	if len(a.Options) > 0 {
		statements = append(statements, "ALTER VIEW "+ident+" SET ("+strings.Join(a.Options, ", ")+")")
	}
	if a.Owner != "" {
		statements = append(statements, "ALTER TABLE "+ident+" OWNER TO "+a.Owner)
	}
	return pg.Exec(ctx, tx, statements...)
}
