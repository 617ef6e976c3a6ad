package delivery

import (
	"slices"
	"sort"
	"time"

	"github.com/waybill-etl/waybill/pipeline"
)

// Log is the part of a table's logged deliveries that bears on a run.
type Log struct {
	Entries []*Entry
	// Senders has those senders of the found files that have delivered before.
	Senders map[string]bool
	// Gone are the recorded locations that no longer have the bytes recorded for them.
	Gone []Location
}

// Location records the content last seen at a path.
type Location struct {
	Location   string    `json:"location" db:"location"`
	Table      string    `json:"table" db:"table_name"`
	Sheet      string    `json:"sheet" db:"sheet"`
	DeliveryID int64     `json:"delivery_id" db:"delivery_id"`
	Version    string    `json:"version" db:"version"`
	Size       int64     `json:"size" db:"size"`
	ModTime    time.Time `json:"mod_time" db:"mod_time"`
}

// Inbox is what a run's inputs have for one table.
type Inbox struct {
	// Unchanged has the delivery ID of each file that has the bytes last seen at its location.
	Unchanged []int64
	// Found are the other files.
	Found []*Found
	// Listed is false for a run that has no inputs.
	Listed bool
}

// Found is a file with bytes that were not last seen at its location.
type Found struct {
	Entry
	// Overwrites means that other bytes were last seen at its location.
	Overwrites bool
	// Resolved is set by BuildPlan to the entry that stands for the file: its own, or that of a known delivery.
	Resolved *Entry
}

// Action is what a person asks of a run.
type Action struct {
	// Full recomputes the table from its deliveries.
	Full           bool
	Accept, Revert []int64
	Decision       Decision
}

// Run identifies the run that a plan is for.
type Run struct {
	ID      int64
	Started time.Time
}

// How far ahead a file's date may be before it is pending, and before it is held.
const (
	maxLeadTime    = 24 * time.Hour
	maxPendingTime = 366 * 24 * time.Hour
)

// BuildPlan decides, from names and hashes alone, which deliveries are known, new, held or to be read again.
// It modifies the entries that it is given. Those of new deliveries have no ID yet.
func BuildPlan(rules Rules, log Log, inbox Inbox, action Action, run Run) (*Plan, error) {
	p := &planner{Plan: &Plan{Rules: rules, Entries: log.Entries, RecomputesAll: action.Full}, log: log, now: run.Started, runID: run.ID}
	p.byID = p.IndexByID()
	p.FileCount, p.SkippedCount = len(inbox.Unchanged)+len(inbox.Found), len(inbox.Unchanged)
	for _, id := range inbox.Unchanged {
		if e := p.byID[id]; e != nil {
			e.Present = true
		}
	}
	if rules.Replaces() {
		return p.Plan, p.planReplacement(inbox)
	}

	received := p.identifyFiles(inbox)
	p.applyAction(action)
	p.closeObsoleteHolds()
	p.reopenHeld(received)
	p.resolveDates()
	received = p.dropResent(received)
	p.holdSuspectFiles(received)
	p.Sort()
	p.rereadStale()
	if !rules.Keyed {
		if err := p.rereadExtensions(); err != nil {
			return nil, err
		}
	}
	for _, id := range inbox.Unchanged {
		if e := p.byID[id]; e != nil && e.Read {
			p.SkippedCount--
		}
	}
	return p.Plan, nil
}

type planner struct {
	*Plan
	log   Log
	byID  map[int64]*Entry
	now   time.Time
	runID int64
}

// identifyFiles resolves each found file to a moved or migrated delivery, or else to a new one. It returns the new ones.
func (p *planner) identifyFiles(inbox Inbox) (received []*Found) {
	placeholders := map[string]*Entry{}
	for _, e := range p.Entries {
		if e.IsProvisional() {
			placeholders[e.slot()], e.Vanished = e, inbox.Listed
		}
	}
	moves, migrated := p.indexGoneLocations(), p.indexMigrated()
	for _, f := range inbox.Found {
		if moved := moves[moveKey{f.SHA256, f.Details.Sheet, f.Details.ModTime.UnixMicro()}]; moved != nil {
			moved.Vacated = true
			p.resolveAsKnown(f, moved)
			continue
		}
		if migrated.adopt(f, p.Rules) {
			continue
		}
		if placeholder := placeholders[f.slot()]; placeholder != nil {
			f.ID, f.Before = placeholder.ID, placeholder.Before
			p.Entries = slices.DeleteFunc(p.Entries, func(e *Entry) bool { return e == placeholder })
		}
		p.receive(f)
		received = append(received, f)
	}
	return received
}

type moveKey struct {
	sha256, sheet string
	modTime       int64
}

func (p *planner) indexGoneLocations() map[moveKey]*Entry {
	index := map[moveKey]*Entry{}
	for _, location := range p.log.Gone {
		if e := p.byID[location.DeliveryID]; e != nil {
			index[moveKey{e.SHA256, location.Sheet, location.ModTime.UnixMicro()}] = e
		}
	}
	return index
}

func (p *planner) resolveAsKnown(f *Found, known *Entry) {
	f.Resolved, known.Present, known.Available = known, true, true
	p.SkippedCount++
}

// receive adds a found file to the plan as a new delivery.
func (p *planner) receive(f *Found) {
	f.Resolved, f.Present, f.Available, f.RunID, f.AsOf = &f.Entry, true, f.SHA256 != "", p.runID, p.now
	if f.Status, f.Read, f.Modified = Loaded, f.Hold == nil, true; f.Hold != nil {
		f.Status = f.Hold.Reason.status()
	}
	p.Entries = append(p.Entries, &f.Entry)
}

// reopenHeld judges an open delivery again if time has passed for it, or if its settings or its evidence have changed.
func (p *planner) reopenHeld(received []*Found) {
	familyChanges, revokedSenders := map[string]int{}, map[string]bool{}
	for _, e := range p.Entries {
		if e.IsNew() || e.IsRevoked() {
			familyChanges[e.family()]++
			revokedSenders[e.Sender] = revokedSenders[e.Sender] || e.IsRevoked()
		}
	}
	// Later bytes at a location are no evidence about the delivery that they overwrote.
	isReceived, overwrites := map[*Entry]bool{}, map[string]int{}
	for _, f := range received {
		if isReceived[&f.Entry] = true; f.IsNew() {
			overwrites[f.slot()]++
		}
	}
	for _, e := range p.Entries {
		if !e.Before.Status.IsOpen() || !e.Status.IsOpen() || !e.Available || e.IsProvisional() || isReceived[e] {
			continue
		}
		isDue := e.Hold.Reason == DatedAhead && e.AsOf.Sub(p.now) <= maxLeadTime
		hasEvidence := e.Hold.Reason.dependsOnEvidence() && (familyChanges[e.family()] > overwrites[e.slot()] || revokedSenders[e.Sender]) ||
			e.Hold.Reason == BytesPruned && p.hasBytesSince(e)
		if !isDue && !hasEvidence && e.Hold.Settings == p.Rules.Settings {
			continue
		}
		switch e.Hold.Reason {
		case Copy, OutOfOrder:
			// What made it suspect is in its name, and has not changed.
			if e.Hold.Reason == Copy || p.Rules.FileOrder == "" {
				continue
			}
		}
		e.reopen()
	}
}

// hasBytesSince reports whether every loaded delivery of e's sender from its date on can be read, and one of them
// only because its file is among the inputs.
func (p *planner) hasBytesSince(e *Entry) bool {
	later := p.Select(func(other *Entry) bool {
		return other.Status == Loaded && other.Sender == e.Sender && !other.AsOf.Before(e.AsOf)
	})
	return !slices.ContainsFunc(later, func(other *Entry) bool { return !other.Available }) &&
		slices.ContainsFunc(later, func(other *Entry) bool { return other.BlobID == 0 })
}

func (e *Entry) reopen() {
	e.Status, e.Hold, e.ReplacedBy, e.Read = Loaded, nil, 0, true
}

// dropResent takes the files with the sender, date and bytes of an earlier delivery for that delivery.
func (p *planner) dropResent(received []*Found) []*Found {
	type content struct {
		sender, rows, slot string
		asOf               int64
	}
	identify := func(e *Entry) content {
		c := content{e.Sender, e.identifyRows(), e.Details.Sheet, e.AsOf.UnixMicro()}
		if !p.Rules.Keyed {
			c.slot = e.slot()
		}
		return c
	}
	known := map[content]*Entry{}
	for _, e := range p.Entries {
		if e.Before.Status != "" && e.Details.Dated && e.SHA256 != "" && e.Before.Status != Pending {
			known[identify(e)] = e
		}
	}
	resent := map[*Entry]bool{}
	received = slices.DeleteFunc(received, func(f *Found) bool {
		if earlier := known[identify(&f.Entry)]; earlier != nil && f.Details.Dated {
			p.resolveAsKnown(f, earlier)
			f.Vanished, resent[&f.Entry] = true, true
			p.supersedeHeldAt(f.slot(), earlier)
		}
		return resent[&f.Entry]
	})
	p.Entries = slices.DeleteFunc(p.Entries, func(e *Entry) bool { return resent[e] && e.ID == 0 })
	for e := range resent {
		e.Status, e.Hold, e.Read = Pending, NewStillChangingHold(), false
	}
	return received
}

// supersedeHeldAt supersedes the held deliveries of a slot that has the bytes of a loaded delivery again.
func (p *planner) supersedeHeldAt(slot string, current *Entry) {
	for _, e := range p.Entries {
		if current.Status == Loaded && e.Status == Held && e.slot() == slot {
			e.Status, e.ReplacedBy = Superseded, current.ID
		}
	}
}

// holdSuspectFiles applies the holds for copies and for names that are out of order.
func (p *planner) holdSuspectFiles(received []*Found) {
	originals, families := map[string]*Entry{}, map[string][]*Entry{}
	for _, e := range p.Entries {
		// Files without records are equal by nature.
		if isEmpty := e.Hold == nil && e.Counts.Read == 0; e.Before.Status != "" && !e.Before.Status.IsOpen() && e.Kind == File && !isEmpty {
			originals[e.SHA256] = e
		}
		if e.Before.Status == Loaded && e.Status == Loaded && e.Kind == File && !e.Details.Dated {
			families[removeDigits(e.slot())] = append(families[removeDigits(e.slot())], e)
		}
	}
	for _, family := range families {
		slices.SortFunc(family, compareEntryNames)
	}
	for _, f := range received {
		if f.Kind != File || f.Hold != nil || f.Redelivered {
			continue
		}
		isNewName, isNewSender := !f.Details.Dated && !f.Overwrites, f.Sender != "" && !p.log.Senders[f.Sender]
		original := originals[f.SHA256]
		if original != nil && len(f.Details.DirectoryColumns) > 0 && original.identifyRows() != f.identifyRows() {
			original = nil
		}
		if original != nil && (isNewName || isNewSender) && original.slot() != f.slot() && original.Details.Sheet == f.Details.Sheet {
			hold := NewHold(Copy, "it is a copy of %s (delivery %d); if it is no new delivery, add its path to exclude or run waybill revert, and otherwise run waybill accept",
				original.Location, original.ID)
			if f.Suspicion = (&Suspicion{Hold: hold}); isNewSender || !p.Rules.Keyed {
				f.SetHold(hold)
				f.Read = false
			}
		} else if isNewName && p.Rules.Keyed && p.Rules.FileOrder == "" {
			f.Suspicion = suspectOrder(&f.Entry, families[removeDigits(f.slot())])
		}
	}
	if p.Rules.FileOrder == pipeline.ByName {
		p.orderByName()
	}
	p.holdBeforeMigrated()
}

func compareEntryNames(a, b *Entry) int { return compareNames(&a.Delivery, &b.Delivery) }

// suspectOrder returns the Suspicion for a file with a lower number than some loaded ones of its family, which is sorted by name.
func suspectOrder(e *Entry, family []*Entry) *Suspicion {
	higher := family[sort.Search(len(family), func(i int) bool { return compareEntryNames(e, family[i]) < 0 }):]
	if len(higher) == 0 {
		return nil
	}
	suspicion := &Suspicion{Hold: NewHold(OutOfOrder, "it arrived after %s, which has a higher number, and would change its rows; "+
		"set file_order to name or arrival, or run waybill accept", higher[0].Location)}
	for _, other := range higher {
		suspicion.Deliveries = append(suspicion.Deliveries, other.ID)
	}
	return suspicion
}

// orderByName dates each new undated file like the first loaded one that follows it by name, and so precedes that.
func (p *planner) orderByName() {
	undated := p.Select(func(e *Entry) bool { return e.Status == Loaded && e.Kind == File && !e.Details.Dated })
	slices.SortStableFunc(undated, compareEntryNames)
	next := map[string]time.Time{}
	for _, e := range slices.Backward(undated) {
		limit, found := next[e.Sender]
		if found && e.IsNew() && limit.Before(e.AsOf) {
			e.AsOf = limit
		}
		if !e.IsNew() && (!found || e.AsOf.Before(limit)) {
			next[e.Sender] = e.AsOf
		}
	}
}

// rereadStale reads the stale deliveries again. In a keyed table that stops at the last delivery without bytes,
// since earlier ones cannot be placed among its rows.
func (p *planner) rereadStale() {
	blocked := map[string]time.Time{}
	partitionOf := p.buildPartitioner()
	for _, e := range slices.Backward(p.Entries) {
		if e.Before.Status == Loaded && e.Status == Loaded && !e.Available && e.Kind != Migrated && p.Rules.Keyed {
			if _, found := blocked[partitionOf(e)]; !found {
				blocked[partitionOf(e)] = e.AsOf
			}
		}
	}
	for _, e := range p.Entries {
		if e.Before.Status != Loaded || e.Status != Loaded || !e.Stale && !p.RecomputesAll || e.Read {
			continue
		}
		barrier, found := blocked[partitionOf(e)]
		if e.Read = e.Available && (!found || e.AsOf.After(barrier)); !e.Read {
			e.Unretained, e.AsOf = true, e.Before.AsOf
		}
	}
}
