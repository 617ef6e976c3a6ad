package store

import (
	"context"

	"github.com/waybill-etl/waybill/internal/pg"
)

// SaveReportSections keeps the results of the report's sections for as long as the run is kept.
func (s *Step) SaveReportSections[Section any](ctx context.Context, sections []Section) error {
	if len(sections) == 0 {
		return nil
	}
	_, err := pg.ExecRowCount(ctx, s.Tx, "INSERT INTO waybill.reports VALUES ($1, $2) ON CONFLICT (run_id) DO UPDATE SET sections = excluded.sections", s.Run.ID, sections)
	return err
}

// GetReportSections returns what SaveReportSections has kept for a run, or nil.
func (s *Store) GetReportSections[Section any](ctx context.Context, runID int64) (sections []Section, err error) {
	err = s.Pool.QueryRow(ctx, "SELECT (SELECT sections FROM waybill.reports WHERE run_id = $1)", runID).Scan(&sections)
	return sections, err
}
