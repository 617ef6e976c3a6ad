package store

import (
	"context"

	"github.com/waybill-etl/waybill/internal/delivery"
)

// Refusal is a new delivery with a row that PostgreSQL refused to publish. The run's later rounds hold it.
type Refusal struct {
	RefusalKey
	Hold *delivery.Hold `db:"hold"`
}

// RefusalKey identifies a delivery across the rounds of a run, each of which gives it another ID.
type RefusalKey struct {
	Location string `db:"location"`
	Sheet    string `db:"sheet"`
	// SHA256 is empty for an extract, since each round takes a new one.
	SHA256 string `db:"sha256"`
}

// NewRefusalKey returns the key of a delivery.
func NewRefusalKey(d *delivery.Delivery) RefusalKey {
	if d.Kind == delivery.Extract {
		return RefusalKey{Location: d.Location}
	}
	return RefusalKey{d.Location, d.Details.Sheet, d.SHA256}
}

// NewRefusal returns the Refusal that gives a delivery a hold.
func NewRefusal(d *delivery.Delivery, hold *delivery.Hold) Refusal {
	return Refusal{NewRefusalKey(d), hold}
}

// SaveRefusals adds to the refusals of a table.
func (s Staging) SaveRefusals(ctx context.Context, table string, refusals []Refusal) error {
	for _, r := range refusals {
		_, err := s.Tx.Exec(ctx, `INSERT INTO waybill.staged_refusals (run_id, table_name, location, sheet, sha256, hold)
			VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT DO NOTHING`, s.RunID, table, r.Location, r.Sheet, r.SHA256, r.Hold)
		if err != nil {
			return err
		}
	}
	return nil
}

// GetRefusals returns the holds that the run's earlier rounds have found for a table's deliveries.
func (s Staging) GetRefusals(ctx context.Context, table string) (map[RefusalKey]*delivery.Hold, error) {
	refusals, err := queryRows[Refusal](ctx, s.Tx, "SELECT location, sheet, sha256, hold FROM waybill.staged_refusals WHERE run_id = $1 AND table_name = $2", s.RunID, table)
	holds := map[RefusalKey]*delivery.Hold{}
	for _, r := range refusals {
		holds[r.RefusalKey] = r.Hold
	}
	return holds, err
}
