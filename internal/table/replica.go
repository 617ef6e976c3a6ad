package table

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/waybill-etl/waybill/internal/pg"
)

// rowIDColumn is the surrogate key of a published table that can have no other replica identity.
const rowIDColumn = "_waybill_row_id"

// identityGap is what a table lacks before a publication lets its rows be updated or deleted.
type identityGap string

const (
	lacksIdentity identityGap = "identity"
	// lacksKey means that the whole row cannot be the identity: PostgreSQL 18 refuses that while a generated column is unpublished.
	lacksKey identityGap = "key"
)

func findIdentityGap(ctx context.Context, tx pgx.Tx, ident string) (identityGap, error) {
	return pg.QueryValue[identityGap](ctx, tx, `SELECT CASE
			WHEN bool_or(to_jsonb(p)->>'pubgencols' = 'n' AND EXISTS (SELECT FROM pg_attribute WHERE attrelid = c.oid AND attgenerated <> '')) THEN $3
			WHEN bool_or(relreplident <> 'f') THEN $2 ELSE '' END
		FROM pg_class c, pg_publication p
		WHERE c.oid = to_regclass($1) AND (pubupdate OR pubdelete)
			AND NOT EXISTS (SELECT FROM pg_index WHERE indrelid = c.oid AND (indisprimary OR indisreplident))
			AND EXISTS (SELECT FROM pg_get_publication_tables(pubname::text) WHERE relid = c.oid)`, ident, lacksIdentity, lacksKey)
}

// BuildFullIdentitySQL returns the statement that makes a table's whole row its replica identity.
// It costs nothing unless wal_level is logical.
func BuildFullIdentitySQL(ident string) string {
	return "ALTER TABLE " + ident + " REPLICA IDENTITY FULL"
}

// ListIdentityAlterations returns the statements that give a table a replica identity, if it is published and has none.
func ListIdentityAlterations(ctx context.Context, tx pgx.Tx, ident string) ([]string, error) {
	gap, err := findIdentityGap(ctx, tx, ident)
	switch gap {
	case lacksIdentity:
		return []string{BuildFullIdentitySQL(ident)}, nil
	case lacksKey:
		return []string{fmt.Sprintf("ALTER TABLE %s ADD %s bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, REPLICA IDENTITY DEFAULT", ident, rowIDColumn)}, nil
	}
	return nil, err
}

// CreateStaging creates a staging table of a shape, with a replica identity.
func (t Table) CreateStaging(ctx context.Context, tx pgx.Tx, ident string, shape []Column) error {
	return pg.ExecUserSQL(ctx, tx, Create(ident, shape)+t.Storage()+";"+BuildFullIdentitySQL(ident))
}

// UnpublishStaging makes a staging table unlogged if it can have no replica identity, which takes it out of its
// publications. The same transaction must call RelogStaging.
func (t Table) UnpublishStaging(ctx context.Context, tx pgx.Tx, ident string) error {
	if !t.HasComputedColumns() {
		return nil
	}
	if gap, err := findIdentityGap(ctx, tx, ident); gap != lacksKey {
		return err
	}
	return pg.Exec(ctx, tx, "ALTER TABLE "+ident+" SET UNLOGGED")
}

// RelogStaging undoes UnpublishStaging for the staging table of a name, and for those whose names extend it.
func (t Table) RelogStaging(ctx context.Context, tx pgx.Tx, name string) error {
	if !t.HasComputedColumns() {
		return nil
	}
	statements, err := pg.QueryValues[string](ctx, tx, `SELECT format('ALTER TABLE %s SET LOGGED', oid::regclass) FROM pg_class
		WHERE relnamespace = $1::regnamespace AND relkind = 'r' AND relpersistence = 'u' AND starts_with(relname || '_', $2)`, pg.Ident(t.Schema), name+"_")
	if err != nil {
		return err
	}
	return pg.Exec(ctx, tx, statements...)
}
