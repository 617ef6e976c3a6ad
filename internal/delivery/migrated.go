package delivery

import "time"

// migratedIndex finds the Migrated deliveries by their location, and by their size and modification time.
type migratedIndex struct {
	byLocation map[string]*Entry
	byVersion  map[[2]int64]*Entry
}

func identifyVersion(d Details) [2]int64 { return [2]int64{d.Size, d.ModTime.UnixMicro()} }

func (p *planner) indexMigrated() migratedIndex {
	index := migratedIndex{map[string]*Entry{}, map[[2]int64]*Entry{}}
	for _, e := range p.Entries {
		if e.Kind == Migrated && e.Status == Loaded && (index.byLocation[e.Location] == nil || index.byLocation[e.Location].ID < e.ID) {
			index.byLocation[e.Location], index.byVersion[identifyVersion(e.Details)] = e, e
		}
	}
	return index
}

// adopt recognises a file that was loaded before deliveries were logged. In a keyed table it loads as a Redelivered
// one. In a table without a key it becomes that delivery, so that its rows are not inserted twice, and adopt returns true.
func (index migratedIndex) adopt(f *Found, rules Rules) bool {
	if f.Overwrites || f.SHA256 == "" {
		return false
	}
	e, isSameFile := index.byVersion[identifyVersion(f.Details)], true
	if atLocation := index.byLocation[f.Location]; atLocation != nil {
		e, isSameFile = atLocation, !f.Details.ModTime.After(atLocation.AsOf) || e == atLocation
	}
	switch {
	case e == nil || e.Kind != Migrated:
		return false
	case rules.Keyed:
		f.Redelivered = isSameFile
		return false
	case f.Hold != nil, !isSameFile && !rules.Replaces() && f.Date.Text == "" && f.Details.Size != e.Details.Size:
		return false
	}
	f.ID, f.RunID, f.AsOf, f.Status, f.Before = e.ID, e.RunID, e.AsOf, Loaded, e.Before
	f.Details.Conventions = e.Details.Conventions
	*e = f.Entry
	f.Resolved, e.Present, e.Available, e.Read = e, true, true, true
	return true
}

// holdBeforeMigrated holds a new file that is dated before a Migrated one of its series, whose rows it must not overwrite.
func (p *planner) holdBeforeMigrated() {
	logged, newest := map[string]bool{}, map[string]*Entry{}
	for _, e := range p.Entries {
		logged[e.Location] = logged[e.Location] || e.Kind != Migrated
	}
	earliestReading := func(e *Entry) time.Time {
		if e.Date.DayFirst.IsZero() || !e.Date.MonthFirst.IsZero() && e.Date.MonthFirst.Before(e.Date.DayFirst) {
			return e.Date.MonthFirst
		}
		return e.Date.DayFirst
	}
	for _, e := range p.Entries {
		if other := newest[e.Series]; e.Kind == Migrated && !logged[e.Location] && (other == nil || earliestReading(e).After(earliestReading(other))) {
			newest[e.Series] = e
		}
	}
	for _, e := range p.Entries {
		if later := newest[e.Series]; p.Rules.Keyed && later != nil && e.IsNew() && !e.isExempt() && e.Details.Dated && e.AsOf.Before(earliestReading(later)) {
			e.HoldUnread(NewHold(BytesPruned, "it is dated before %s, whose bytes are not retained, so it would overwrite newer rows%s", later.Location, AcceptHint))
		}
	}
}
