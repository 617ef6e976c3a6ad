package load

import (
	"cmp"
	"errors"
	"slices"

	"github.com/waybill-etl/waybill/internal/delivery"
	"github.com/waybill-etl/waybill/internal/fault"
	"github.com/waybill-etl/waybill/internal/load/stage"
	"github.com/waybill-etl/waybill/internal/origin"
	"github.com/waybill-etl/waybill/internal/origin/local"
	"github.com/waybill-etl/waybill/internal/pg"
	"github.com/waybill-etl/waybill/internal/row"
	"github.com/waybill-etl/waybill/internal/store"
)

// judgeResults holds the deliveries that are unreadable, ambiguous, empty, too faulty or refused, and decides the conventions
// of the others. It reports whether one was read by other conventions, and must be read again.
func (l *tableLoad) judgeResults(results map[int64]stage.Result, refusals map[store.RefusalKey]*delivery.Hold) (isMisread bool, err error) {
	plan, t := l.body.Plan, l.table.Table
	read := plan.Select(func(e *delivery.Entry) bool { return e.Read })
	l.body.Records = map[int64]delivery.RecordCounts{}
	for _, e := range read {
		l.body.Records[e.ID] = results[e.ID].Counts
	}
	if l.job.Replay != nil {
		if i := slices.IndexFunc(read, func(e *delivery.Entry) bool { return results[e.ID].Hold != nil }); i >= 0 {
			return false, &fault.Error{Cause: "a fix for " + read[i].Location + " cannot be loaded", Detail: results[read[i].ID].Hold.Message}
		}
		return false, nil
	}
	// A delivery that was loaded before cannot be held: what it fails is the new definition.
	hold := func(e *delivery.Entry, hold *delivery.Hold) {
		if hold != nil && e.Before.Status == delivery.Loaded && !plan.Rules.Replaces() {
			err = cmp.Or(err, error(&fault.Error{Cause: "table " + t.Name + ": " + e.Location + " was loaded, but no longer loads", Detail: delivery.FormatForReplace(hold)}))
		} else if hold != nil {
			e.SetHold(hold)
		}
	}
	buildSettings := func(e *delivery.Entry) row.Settings {
		return row.Settings{DateOrder: e.Details.Flags.DateOrder, Decimal: e.Details.Flags.Decimal, Assumed: l.body.Assumed[e.ID], Headers: e.Details.Headers}
	}

	for _, e := range read {
		result := results[e.ID]
		e.Details.Evidence, e.Details.Groups = result.Evidence, result.Groups
		if l.isStillChanging(e, result) {
			e.SetHold(delivery.NewStillChangingHold())
			e.SHA256, e.BlobID = "", 0
			continue
		}
		if hold(e, cmp.Or(result.Hold, refusals[store.NewRefusalKey(&e.Delivery)], judgeTrailer(result))); e.Hold == nil {
			if contradiction := row.Contradiction(t, e.Details.Layout, buildSettings(e), result.Evidence); contradiction != "" {
				hold(e, delivery.NewHold(delivery.ContradictoryValues, "%s", pg.SanitizeText(contradiction)))
			}
		}
	}
	l.deferIncompleteLists()
	peers := plan.ListPeers(t)
	for _, e := range plan.Select((*delivery.Entry).IsCounted) {
		decided, redo, failure := row.Decide(t, e.Details.Layout, buildSettings(e), e.Details.Evidence, peers[e])
		switch {
		case errors.Is(failure, row.ErrAmbiguous):
			hold(e, delivery.NewHold(delivery.AmbiguousValues, "%s", pg.SanitizeText(failure.Error())))
		case failure != nil:
			hold(e, delivery.NewHold(delivery.ContradictoryValues, "%s", pg.SanitizeText(failure.Error())))
		case redo:
			l.body.Assumed[e.ID], isMisread = decided, true
		default:
			e.Details.Conventions = decided
			hold(e, cmp.Or(plan.JudgeDoubt(e, pg.SanitizeText(results[e.ID].NonData.Doubt)),
				plan.JudgeTimezone(e, row.DescribeMissingZone(t, buildSettings(e), e.Details.Evidence)), plan.JudgeCounts(e, results[e.ID].CountDataRecords())))
		}
	}
	if isMisread {
		return true, nil
	}
	plan.HoldMixedCurrencies()
	l.noteNonData(results)
	return false, cmp.Or(err, l.refuseHeld())
}

// judgeTrailer returns the hold for a delivery whose trailer is missing or untrue, or nil.
func judgeTrailer(result stage.Result) *delivery.Hold {
	if cause := result.NonData.CheckTrailer(result.Trailer, result.CountDataRecords().Read, result.LastLine); cause != "" {
		return delivery.NewHold(delivery.InvalidTrailer, "%s", cause)
	}
	return nil
}

// isStillChanging reports whether a file that this run received has been written to since, or is gone without a copy.
func (l *tableLoad) isStillChanging(e *delivery.Entry, result stage.Result) bool {
	object, isInput := l.body.Objects[e.ID]
	if !isInput || e.Before.Status != "" && e.Before.Status != delivery.Pending {
		return false
	}
	return result.Hold != nil && result.Hold.Reason == delivery.StillChanging || !origin.IsRemote(object.Path) && local.HasChanged(object) && local.Exists(object.Path)
}
