package store

import (
	"context"
	"encoding/json"
)

// Computation records what a derived table or an export was last computed from.
type Computation struct {
	// Basis identifies its query and inputs, and Version what it then was.
	Basis   string          `db:"basis"`
	Version string          `db:"version"`
	Result  json.RawMessage `db:"result"`
}

// GetComputation returns the last Computation of that name in the run's schema, or zero.
func (s *Step) GetComputation(ctx context.Context, name string) (Computation, error) {
	found, err := queryRows[Computation](ctx, s.Tx, "SELECT basis, version, result FROM waybill.computations WHERE (schema_name, name) = ($1, $2)", s.Run.Job.Schema, name)
	return append(found, Computation{})[0], err
}

// SaveComputation replaces what GetComputation returns.
func (s *Step) SaveComputation(ctx context.Context, name string, c Computation) error {
	_, err := s.Tx.Exec(ctx, `INSERT INTO waybill.computations (schema_name, name, basis, version, result) VALUES ($1, $2, $3, $4, $5)
		ON CONFLICT (schema_name, name) DO UPDATE SET (basis, version, result) = ($3, $4, $5)`, s.Run.Job.Schema, name, c.Basis, c.Version, c.Result)
	return err
}
