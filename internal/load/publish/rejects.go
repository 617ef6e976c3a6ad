package publish

import (
	"context"
	"errors"
	"strings"

	"github.com/waybill-etl/waybill/internal/delivery"
	"github.com/waybill-etl/waybill/internal/pg"
	"github.com/waybill-etl/waybill/internal/store"
	"github.com/waybill-etl/waybill/internal/table"
)

// logRejects brings the table's rejects and fixes up to date, and adds this run's rejects to the summary.
func (p *publisher) logRejects(ctx context.Context) error {
	if p.Table.RejectsView != "" {
		if err := table.DefineView(ctx, p.tx, p.Table.Schema, p.Table.RejectsView, store.BuildRejectsViewSQL(p.Table)); err != nil {
			return err
		}
	}
	if uploadID := p.job().UploadID; uploadID != 0 {
		if heldIDs := p.Plan.ListIDs(func(e *delivery.Entry) bool { return e.Status == delivery.Held && e.RunID == p.step.Run.ID }); len(heldIDs) > 0 {
			if err := p.step.Staging().SaveHeldRejects(ctx, uploadID, heldIDs); err != nil {
				return err
			}
		}
	}
	if err := p.store.SaveReplacedFixes(ctx); err != nil || p.Changes.Rows == "" {
		return err
	}
	hasRejects := p.step.Summary.Tables[p.Table.Name].Rejected > 0
	err := pg.WithHashJoins(ctx, p.tx, func(ctx context.Context) error {
		if replay := p.job().Replay; replay != nil {
			return p.store.SaveFixes(ctx, p.step.Run.ID, replay.Fixes)
		}
		err := p.closeEarlierRejects(ctx)
		if err == nil && hasRejects {
			err = p.store.LogRejects(ctx, p.step.Run.ID, p.listLogged(), p.Table.Keyed())
		}
		if err != nil {
			return err
		}
		// This comes last, since reading a delivery again, or a revert, reopens rejects that are overwritten.
		return p.store.CloseOverwrittenRejects(ctx, p.Plan.ListIDs(p.overwritesLocation))
	})
	if err == nil {
		err = errors.Join(p.store.SupersedeRejects(ctx, p.Changes.SupersededRejects), p.store.UpdateFixes(ctx, p.Changes.FixUpdates), p.forgetDeletedKeys(ctx))
	}
	if err != nil || !hasRejects {
		return err
	}
	causes, err := p.store.GroupStagedRejects(ctx, p.step.Run.ID, p.listLogged())
	p.step.Summary.Rejects = append(p.step.Summary.Rejects, causes...)
	return err
}

// overwritesLocation reports whether a delivery replaces the rejects of earlier ones at its location.
// In an append table, it does so only if it starts with their records.
func (p *publisher) overwritesLocation(e *delivery.Entry) bool {
	return e.Status == delivery.Loaded && (p.Table.Keyed() || e.Details.Extends != 0)
}

// closeEarlierRejects closes those of the deliveries that are reverted, replaced or read again.
func (p *publisher) closeEarlierRejects(ctx context.Context) error {
	isReverted := func(e *delivery.Entry) bool { return e.IsRevoked() && e.Status == delivery.Reverted }
	isReplaced := func(e *delivery.Entry) bool { return e.Before.Status == delivery.Loaded && (e.Read || e.IsRevoked()) }
	if err := p.store.CloseRejects(ctx, p.Plan.ListIDs(isReverted), store.ClosedAsReverted); err != nil {
		return err
	}
	if err := p.store.CloseRejects(ctx, p.Plan.ListIDs(isReplaced), store.ClosedAsNotSent); err != nil {
		return err
	}
	return p.store.UndoClosures(ctx, p.Plan.ListIDs((*delivery.Entry).IsRevoked))
}

// forgetDeletedKeys drops the records of the hand-deleted keys that the table has again.
func (p *publisher) forgetDeletedKeys(ctx context.Context) error {
	t := p.Table
	if !t.Keyed() {
		return nil
	}
	if p.Plan.RecomputesAll {
		return p.store.ForgetDeletedKeys(ctx, "true")
	}
	var conditions []string
	for _, name := range t.Key {
		conditions = append(conditions, "t."+pg.Ident(name)+" = "+t.BuildJSONColumnSQL("deleted_keys.keys", name))
	}
	return p.store.ForgetDeletedKeys(ctx, "EXISTS (SELECT FROM "+t.Ident()+" t WHERE "+strings.Join(conditions, " AND ")+")")
}
