package delivery

import (
	"fmt"
	"slices"
)

// MissingFileError stops a run that would drop the rows of a file from a table with neither key nor mode.
type MissingFileError struct{ Locations []string }

func (e *MissingFileError) Error() string {
	subject := e.Locations[0] + " would be dropped, as it is"
	if len(e.Locations) > 1 {
		subject = fmt.Sprintf("%d files, first %s, would be dropped, as they are", len(e.Locations), e.Locations[0])
	}
	return "the rows of " + subject + " no longer among the inputs; " +
		"set mode: append to keep the rows of earlier files, or mode: replace to hold only the files given, or pass --force"
}

// planReplacement makes the loaded deliveries exactly the files given. Without any, the table stays as it is.
func (p *planner) planReplacement(inbox Inbox) error {
	if p.FileCount == 0 {
		return nil
	}
	byContent := map[string]*Entry{}
	for _, e := range p.Entries {
		if e.Status == Loaded && e.Kind != Migrated {
			byContent[e.identifyRows()] = e
		}
	}
	locations, migrated := map[string]bool{}, p.indexMigrated()
	for _, f := range inbox.Found {
		locations[f.Location] = true
		same := byContent[f.identifyRows()]
		if same != nil && same.Kind == Extract && (same.Stale || p.RecomputesAll) {
			same = nil // its rows cannot be read again
		}
		switch {
		case f.Hold == nil && same != nil && same.Present && !p.Rules.Keyed:
			f.Resolved = same
			same.CopyCount++
		case f.Hold == nil && same != nil && !same.Present && (!p.Rules.Keyed || same.Location == f.Location):
			p.resolveAsKnown(f, same)
		case migrated.adopt(f, p.Rules):
			byContent[f.identifyRows()] = f.Resolved
		default:
			p.receive(f)
			byContent[f.identifyRows()] = f.Resolved
		}
	}

	var missing []string
	for _, e := range p.Entries {
		if e.Status != Loaded || e.Present {
			continue
		}
		if e.Status = Superseded; !locations[e.Location] && e.Kind != Extract {
			missing = append(missing, e.Location)
		}
	}
	if len(missing) > 0 && p.Rules.Mode == "" && !p.Rules.Force {
		return &MissingFileError{missing}
	}

	// In a keyed table any file may override a row of another, so all are read if one is.
	isChanged := p.Rules.Keyed && slices.ContainsFunc(p.Entries, func(e *Entry) bool { return e.Read || e.IsRevoked() || e.Stale && e.Present })
	for _, e := range p.Entries {
		if e.Status == Loaded && !e.Read && (e.Stale || p.RecomputesAll || isChanged) {
			e.Read = true
			p.SkippedCount = max(p.SkippedCount-1, 0)
		}
		if e.Read && p.Rules.Keyed && e.Before.Status == Loaded {
			p.renew(e)
		}
	}
	p.Sort()
	return nil
}

// renew turns a loaded delivery into a new one with the same bytes, so that a keyed table's versions are dated by this run.
func (p *planner) renew(e *Entry) {
	old := *e
	old.Status, old.Read, old.Present = Superseded, false, false
	p.Entries = append(p.Entries, &old)
	e.RenewedFrom, e.ID, e.RunID, e.AsOf, e.Before = e.ID, 0, p.runID, p.now, State{}
}
