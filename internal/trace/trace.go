// Package trace finds a row by its key, with its status, its source and its versions.
package trace

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/waybill-etl/waybill/internal/pg"
	"github.com/waybill-etl/waybill/internal/rejects"
	"github.com/waybill-etl/waybill/internal/store"
	"github.com/waybill-etl/waybill/internal/table"
)

// MaxRows is the most rows that are found in each table, orphan table, history and reject log.
const MaxRows = 50

// maxVersions is the most versions of one key that are returned.
const maxVersions = 100

// Row is a stored row or a reject.
type Row struct {
	store.TracedRow
	// Columns orders the keys of Values, here and in Versions.
	Columns []string `json:"-"`
	Fix     *Fix     `json:"fix,omitempty"`
	// Versions are the newest of the key's VersionCount versions, oldest first.
	Versions     []Version `json:"versions,omitempty"`
	VersionCount int64     `json:"version_count,omitempty"`
}

// Fix is the fix that was applied to a row's record.
type Fix struct {
	ID      int64                `json:"id"`
	Changes []rejects.CellChange `json:"changes"`
	// EndedBy is the delivery whose valid row ended it, or 0.
	EndedBy int64 `json:"ended_by,omitempty"`
}

// Version is a row of a table's history view. Line is 0 for one that was written by hand.
type Version struct {
	ValidFrom  time.Time       `json:"valid_from"`
	ValidTo    *time.Time      `json:"valid_to"`
	DeliveryID int64           `json:"delivery,omitempty"`
	File       string          `json:"file,omitempty"`
	Line       int64           `json:"line,omitempty"`
	Values     store.RowValues `json:"values"`
}

// FindRows returns the rows whose key is values, or has them among its columns.
// A table without a key is searched by its first column. Only the first versionedRowCount rows of each table get their versions.
func FindRows(ctx context.Context, tx pgx.Tx, tables []table.Table, values []string, versionedRowCount int) ([]Row, error) {
	rows := []Row{}
	for _, t := range tables {
		found, err := findTableRows(ctx, tx, t, values, versionedRowCount)
		if err != nil {
			return nil, fmt.Errorf("table %s: %w", t.Name, err)
		}
		rows = append(rows, found...)
	}
	return rows, nil
}

func findTableRows(ctx context.Context, tx pgx.Tx, t table.Table, values []string, versionedRowCount int) (rows []Row, err error) {
	s, err := newSearch(ctx, tx, t, values)
	if err != nil {
		return nil, err
	}
	for _, query := range s.listQueries() {
		found, err := store.OpenTable(tx, t).TraceRows(ctx, query, MaxRows)
		if err != nil {
			return nil, err
		}
		for _, traced := range found {
			row := Row{TracedRow: traced, Columns: s.columns}
			if reject := traced.FixedReject; reject != nil {
				row.Fix = &Fix{reject.ID, rejects.ListChanges(t, reject.Record, reject.Fix), reject.EndedBy}
			}
			// An orphan and its stand-in in the table have the same versions.
			isListed := slices.ContainsFunc(rows, func(other Row) bool { return other.Key == row.Key && other.Versions != nil })
			if s.historyIdent != "" && row.Values != nil && !isListed && len(rows) < versionedRowCount {
				if err := tx.QueryRow(ctx, s.buildVersionsSQL(), row.Values).Scan(&row.Versions, &row.VersionCount); err != nil {
					return nil, err
				}
			}
			rows = append(rows, row)
		}
	}
	return rows, nil
}

func newSearch(ctx context.Context, tx pgx.Tx, t table.Table, values []string) (s search, err error) {
	s = search{Table: t, key: t.Keys(), values: values}
	if !t.Keyed() {
		s.key = t.Identity()
	}
	for _, column := range t.Columns {
		s.columns = append(s.columns, column.Name)
	}
	state, err := store.OpenTable(tx, t).GetState(ctx)
	if err != nil {
		return s, err
	}
	var relations [3]table.Relation
	for i, name := range []string{t.Name, t.Orphans, state.HistoryView} {
		if name == "" {
			continue
		}
		if relations[i], err = table.Inspect(ctx, tx, pg.Ident(t.Schema, name)); err != nil {
			return s, err
		}
	}
	if s.hasTable, s.hasOrphans = relations[0].Watched, relations[1].Watched; s.hasTable && relations[2].Exists() {
		s.historyIdent = pg.Ident(t.Schema, state.HistoryView)
	}
	return s, nil
}
