package load

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/waybill-etl/waybill/internal/delivery"
	"github.com/waybill-etl/waybill/internal/fault"
	"github.com/waybill-etl/waybill/internal/ledger"
	"github.com/waybill-etl/waybill/internal/load/match"
	"github.com/waybill-etl/waybill/internal/pg"
	"github.com/waybill-etl/waybill/internal/store"
)

// holdUnstorableHeader returns the inspection, or one with only a hold if it has a character that the database's encoding lacks.
func (l *tableLoad) holdUnstorableHeader(ctx context.Context, shared *pg.SharedTx, inspection match.Inspection) (match.Inspection, error) {
	if l.step.StoresAnyText {
		return inspection, nil
	}
	encoded, err := json.Marshal(inspection)
	if err != nil {
		return inspection, err
	}
	err = shared.Use(func(tx pgx.Tx) error {
		escaped, err := pg.EscapeUnstorable(ctx, tx, string(encoded))
		if escaped != string(encoded) {
			inspection = match.Inspection{Score: inspection.Score,
				Hold: delivery.NewHold(delivery.RefusedRow, "its header has a character that the database's encoding lacks; have the file corrected")}
		}
		return err
	})
	return inspection, err
}

// dropUnstorableNames takes out the files whose names have a character that the database's encoding lacks. The log of
// deliveries cannot have them, so it returns them as held in this run alone.
func (s *inputSet) dropUnstorableNames(ctx context.Context, step *store.Step) (held []ledger.Held, err error) {
	const cause = "its name has a character that the database's encoding lacks; rename it"
	if step.StoresAnyText {
		return nil, nil
	}
	for i := 0; i < len(s.unused) && err == nil; i++ {
		s.unused[i], err = pg.EscapeUnstorable(ctx, step.Tx, s.unused[i])
	}
	s.files = slices.DeleteFunc(s.files, func(file *inputFile) bool {
		if err != nil {
			return false
		}
		var escaped string
		if escaped, err = pg.EscapeUnstorable(ctx, step.Tx, file.object.Location()); escaped == file.object.Location() {
			return false
		}
		if slices.ContainsFunc(file.candidates, func(p *tablePlanner) bool { return p.rules.Replaces() }) {
			err = fault.NonRetryable("%s cannot be loaded: %s", escaped, cause)
		}
		held = append(held, ledger.Held{File: escaped, Cause: cause, Reason: string(delivery.RefusedRow)})
		return true
	})
	return held, err
}
