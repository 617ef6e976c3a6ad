package store

import (
	"context"

	"github.com/waybill-etl/waybill/internal/pg"
)

// Addition says how far an additive derived table has come.
type Addition struct {
	// Basis identifies all that must stay the same for it to go on from LastRun.
	Basis   string `db:"basis"`
	LastRun int64  `db:"last_run"`
	// WholeRows is the value of Rows when it was last computed whole.
	Rows      int64 `db:"rows"`
	WholeRows int64 `db:"whole_rows"`
}

// GetAddition returns nil if the table has none, or if others have written to it since.
func (s TableStore) GetAddition(ctx context.Context) (*Addition, error) {
	found, err := queryRows[Addition](ctx, s.Tx, `SELECT basis, last_run, rows, whole_rows FROM waybill.additions
		WHERE `+isOwnRow+` AND NOT EXISTS (SELECT FROM waybill.edits WHERE `+isOwnRow+`)`, s.bind()...)
	if len(found) == 0 {
		return nil, err
	}
	return &found[0], nil
}

// SaveAddition stores an Addition in place of the table's last.
func (s TableStore) SaveAddition(ctx context.Context, a Addition) error {
	return s.exec(ctx, `INSERT INTO waybill.additions (schema_name, table_name, basis, last_run, rows, whole_rows) VALUES ($1, $2, $3, $4, $5, $6)
		ON CONFLICT (schema_name, table_name) DO UPDATE SET (basis, last_run, rows, whole_rows) = ($3, $4, $5, $6)`, a.Basis, a.LastRun, a.Rows, a.WholeRows)
}

// DeleteAddition forgets a derived table's Addition and the edits of it, before it is computed whole.
func (s TableStore) DeleteAddition(ctx context.Context) error {
	return s.exec(ctx, "WITH edits AS (DELETE FROM waybill.edits WHERE "+isOwnRow+") DELETE FROM waybill.additions WHERE "+isOwnRow)
}

// GetRevision returns a text that changes whenever a row of a loaded table is changed or deleted.
func (s TableStore) GetRevision(ctx context.Context) (string, error) {
	return pg.QueryValue[string](ctx, s.Tx, `SELECT concat_ws(' ', to_regclass($3)::oid, (SELECT revised_in FROM waybill.tables WHERE `+isOwnRow+`),
		(SELECT count(*) FROM waybill.edits WHERE `+isOwnRow+`))`, s.bind(pg.Ident(s.Schema, s.Name))...)
}

// ListLoadedAfter returns the IDs of the deliveries that were loaded by runs after the given one.
func (s TableStore) ListLoadedAfter(ctx context.Context, runID int64) ([]int64, error) {
	return pg.QueryValues[int64](ctx, s.Tx, "SELECT id FROM waybill.files WHERE "+isOwnRow+" AND status = 'loaded' AND loaded_in > $3 ORDER BY 1", s.bind(runID)...)
}
