package delivery

import (
	"slices"
	"time"
)

// applyAction reverts and accepts the deliveries that a person has named.
func (p *planner) applyAction(action Action) {
	for _, e := range slices.Clone(p.Entries) {
		if slices.Contains(action.Revert, e.ID) && e.Status != Reverted {
			e.Status, e.Decision, e.Read = Reverted, &action.Decision, false
		}
	}
	for _, e := range p.Entries {
		switch {
		case e.Status == Superseded || e.Status == Loaded:
			p.restoreIfSuccessorReverted(e)
		case slices.Contains(action.Accept, e.ID) && e.Status != Loaded:
			e.reopen()
			e.Accepted, e.Decision = true, &action.Decision
		}
	}
}

// closeObsoleteHolds reverts the open deliveries whose paths the definition now excludes,
// and supersedes an unreadable archive or workbook that has its known content again.
func (p *planner) closeObsoleteHolds() {
	for _, e := range p.Entries {
		switch {
		case e.Excluded && e.Status.IsOpen() && !e.Vanished:
			e.Status, e.Decision = Reverted, newExclusionDecision(p.now)
		case e.KnownPartID != 0 && e.Status == Held && e.Hold.Reason == Unreadable:
			e.Status, e.ReplacedBy = Superseded, e.KnownPartID
		}
	}
}

func newExclusionDecision(now time.Time) *Decision {
	return &Decision{Actor: "definition", Reason: "its path is in exclude", Time: now}
}

// restoreIfSuccessorReverted undoes what a reverted delivery did to the one that it replaced.
func (p *planner) restoreIfSuccessorReverted(e *Entry) {
	successor := p.byID[e.ReplacedBy]
	if successor == nil || successor.Status != Reverted {
		return
	}
	for successor != nil && successor.Status == Reverted {
		e.ReplacedBy = successor.ReplacedBy
		successor = p.byID[e.ReplacedBy]
	}
	switch e.Modified = true; {
	case e.ReplacedBy != 0 || e.Status == Loaded:
	case e.Hold != nil:
		e.Status = e.Hold.Reason.status()
	default:
		e.reopen()
		e.Accepted = true
	}
}
