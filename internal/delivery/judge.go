package delivery

import (
	"slices"

	"github.com/waybill-etl/waybill/internal/row"
	"github.com/waybill-etl/waybill/pipeline"
)

const forceHint = "; if that is right, run waybill accept or pass --force"

// isLimited reports whether the limits that --force lifts apply to the delivery.
func (p *Plan) isLimited(e *Entry) bool { return !p.Rules.Force && !e.Accepted && !e.Redelivered }

// RecordCounts counts the records of a delivery as its reader saw them.
type RecordCounts struct {
	Read     int64 `json:"read"`
	Filtered int64 `json:"filtered,omitempty"`
	Rejected int64 `json:"rejected,omitempty"`
	// Removals are the filtered records that remove their key.
	Removals int64 `json:"removals,omitempty"`
	// FirstReject is the line and message of the first rejected record.
	FirstReject string `json:"first_reject,omitempty"`
}

// CountValid returns the number of records that give a row.
func (c RecordCounts) CountValid() int64 { return c.Read - c.Filtered - c.Rejected }

// JudgeCounts returns the hold for a delivery that has no rows or too many rejects, or nil.
func (p *Plan) JudgeCounts(e *Entry, c RecordCounts) *Hold {
	switch {
	case !p.isLimited(e) || c.CountValid()+c.Removals > 0 && !p.Rules.Limits.Rejected.IsExceeded(c.Rejected, c.Read):
		return nil
	case c.Rejected > 0 && c.CountValid()+c.Removals == 0:
		return NewHold(TooManyRejects, "%d of its %d rows are rejected, first at %s; none would load, so correct the file or the definition", c.Rejected, c.Read, c.FirstReject)
	case c.Rejected > 0:
		return NewHold(TooManyRejects, "%d of its %d rows are rejected, first at %s; to load the rest, run waybill accept or pass --force", c.Rejected, c.Read, c.FirstReject)
	case p.Rules.AllowEmpty || e.Before.Status == Loaded:
		return nil
	case c.Read == 0:
		return NewHold(Empty, "it has no rows; if that means no changes, set allow_empty: true, or run waybill accept")
	}
	return NewHold(Empty, "all of its %d rows are filtered out%s", c.Read, forceHint)
}

// JudgeDoubt returns the hold for a delivery that may be misread, unless a person has confirmed it or it has loaded before.
func (p *Plan) JudgeDoubt(e *Entry, doubt string) *Hold {
	if doubt == "" || !p.isLimited(e) || e.Before.Status == Loaded {
		return nil
	}
	return NewHold(AmbiguousStructure, "%s, run waybill accept or pass --force", doubt)
}

// JudgeTimezone returns the hold for a delivery with times that have no zone. One that has loaded before keeps them as UTC.
func (p *Plan) JudgeTimezone(e *Entry, cause string) *Hold {
	if cause == "" || e.Before.Status == Loaded || e.Redelivered {
		return nil
	}
	return NewHold(MissingTimezone, "%s", cause)
}

// ListPeers returns, for each delivery that is read, the conventions that its family has shown: in the Evidence of
// this run's deliveries, and in its own earlier reading or else that of the latest loaded one.
func (p *Plan) ListPeers(t *pipeline.Table) map[*Entry]row.Peers {
	shown, latest := map[[2]string]row.Peers{}, map[[2]string]row.Conventions{}
	identify := func(e *Entry) [2]string { return [2]string{e.family(), e.Details.Layout} }
	for _, e := range p.Entries {
		if key := identify(e); e.Read && e.Status == Loaded {
			shown[key] = shown[key].AddEvidence(t, e.Details.Evidence)
		} else if e.Status == Loaded && len(e.Details.Conventions) > 0 {
			latest[key] = e.Details.Conventions
		}
	}
	peers := map[*Entry]row.Peers{}
	for _, e := range p.Select(func(e *Entry) bool { return e.Read }) {
		if peers[e] = shown[identify(e)].AddConventions(latest[identify(e)]); e.Before.Status == Loaded {
			peers[e] = peers[e].Override(e.Details.Conventions)
		}
	}
	return peers
}

// HoldMixedCurrencies holds a new delivery whose amounts have another currency sign than those of its sender's other files.
func (p *Plan) HoldMixedCurrencies() {
	first := map[[3]string]*Entry{}
	isEarlier := func(e *Entry) bool { return e.Before.Status == Loaded && e.Status == Loaded }
	for _, e := range slices.Concat(p.Select(isEarlier), p.Select((*Entry).IsNew)) {
		for column, seen := range e.Details.Evidence {
			if len(seen.Currencies) == 0 {
				continue
			}
			key := [3]string{e.Sender, e.Details.Layout, column}
			other := first[key]
			if other == nil || isEarlier(e) {
				first[key] = e
			} else if before := other.Details.Evidence[column].Currencies[0]; before.Currency != seen.Currencies[0].Currency && !e.isExempt() {
				e.SetHold(NewHold(ContradictoryValues, "%s mixes currencies, with %s here and %s of %s; if another column tells them apart, give this one `format: any_currency`",
					column, seen.Currencies[0], before, other.Location))
			}
		}
	}
}

// Removal counts the keys that a step removes from one group.
type Removal struct {
	Count, LiveBefore int64
	// SampleRow is the hash of one removed row.
	SampleRow uint64
}

// Effects are what a step did to the rows.
type Effects struct {
	Removals map[uint64]Removal
	// ChangedKeys has, for each entry with a Suspicion, the keys whose rows it inserted or changed.
	ChangedKeys map[*Entry][]uint64
}

// Inspector answers the questions about rows that JudgeStep has only when it is about to hold a delivery.
type Inspector interface {
	// HasAnyKey reports whether a delivery has one of the keys, or whether its keys are not available.
	HasAnyKey(deliveryID int64, keys []uint64) (bool, error)
	// DescribeGroup names the group of the row with that hash.
	DescribeGroup(rowHash uint64) (string, error)
}

// JudgeStep holds the step's new deliveries that had effects which they must not have, and reports whether it held any.
// unterminated is the result of ListUnterminated.
func (p *Plan) JudgeStep(step Step, effects Effects, unterminated []*Entry, inspector Inspector) (held bool, err error) {
	for _, e := range step.Entries {
		if !e.IsNew() || e.isExempt() {
			continue
		}
		hold, removes, err := p.judgeRemovals(e, step, effects, inspector)
		if hold == nil && err == nil && e.Suspicion != nil {
			hold, err = confirmSuspicion(e.Suspicion, effects.ChangedKeys[e], removes, inspector)
		}
		if err != nil {
			return false, err
		}
		if removes && slices.Contains(unterminated, e) {
			hold = NewTruncationHold("remove rows")
		}
		if hold != nil {
			e.SetHold(hold)
			held = true
		}
	}
	return held, nil
}

func (p *Plan) judgeRemovals(e *Entry, step Step, effects Effects, inspector Inspector) (hold *Hold, removes bool, err error) {
	if !e.IsList() || len(effects.Removals) == 0 {
		return nil, false, nil
	}
	for group := range e.Details.Groups.All {
		removal := effects.Removals[group]
		removes = removes || removal.Count > 0
		if !p.isLimited(e) || !p.Rules.Limits.Removed.IsExceeded(removal.Count, removal.LiveBefore) {
			continue
		}
		// A part that was loaded before has removed these keys already.
		if slices.ContainsFunc(step.Entries, func(part *Entry) bool {
			return !part.IsNew() && part.IsList() && slices.Contains(slices.Collect(part.Details.Groups.All), group)
		}) {
			continue
		}
		name, err := inspector.DescribeGroup(removal.SampleRow)
		return NewHold(TooManyRemovals, "it would remove %d of the %d rows%s%s", removal.Count, removal.LiveBefore, name, forceHint), true, err
	}
	return nil, removes, nil
}

func confirmSuspicion(suspicion *Suspicion, changedKeys []uint64, removes bool, inspector Inspector) (*Hold, error) {
	if removes || len(changedKeys) > 0 && suspicion.Deliveries == nil {
		return suspicion.Hold, nil
	}
	for _, id := range suspicion.Deliveries {
		if len(changedKeys) == 0 {
			break
		}
		if found, err := inspector.HasAnyKey(id, changedKeys); found || err != nil {
			return suspicion.Hold, err
		}
	}
	return nil, nil
}

// JudgeCorrection holds a new delivery that would take too many keys away with the original that it supersedes.
func (p *Plan) JudgeCorrection(e, original *Entry, lostKeys, originalKeys int64) (held bool) {
	switch {
	case !e.IsNew() || e.isExempt():
		return false
	case lostKeys > 0 && e.LacksNewlineOf(original):
		e.SetHold(NewTruncationHold("remove rows"))
	case p.isLimited(e) && p.Rules.Limits.Removed.IsExceeded(lostKeys, originalKeys):
		e.SetHold(NewHold(TooManyRemovals, "it would replace delivery %d, and lacks %d of its %d rows%s", original.ID, lostKeys, originalKeys, forceHint))
	}
	return e.Hold != nil
}
