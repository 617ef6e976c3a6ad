package timeline

import (
	"cmp"
	"slices"

	"github.com/waybill-etl/waybill/internal/delivery"
	"github.com/waybill-etl/waybill/internal/load/manifest"
)

// Apply applies a partition's steps in order. It stops, and returns true, after one for which judge does.
func (t *Timeline) Apply(steps []delivery.Step, judge func(delivery.Step, delivery.Effects) (bool, error)) (stopped bool, err error) {
	for i, step := range steps {
		if i == 0 || !step.AsOf.Equal(steps[i-1].AsOf) {
			t.closedNow = map[int32]int{}
		}
		t.stepCount++
		a := application{Timeline: t, step: step, now: toMicros(step.AsOf),
			effects: delivery.Effects{Removals: map[uint64]delivery.Removal{}, ChangedKeys: map[*delivery.Entry][]uint64{}}}
		if err := a.run(); err != nil {
			return false, err
		}
		if stopped, err = judge(step, a.effects); stopped || err != nil {
			return stopped, err
		}
	}
	return false, nil
}

// application is one step in progress.
type application struct {
	*Timeline
	step    delivery.Step
	now     micros
	effects delivery.Effects
	// listed are the groups for which the step has a list.
	listed []int32

	// The delivery being applied:
	index  sourceIndex
	source *source
}

func (a *application) run() error {
	for _, e := range a.step.Entries {
		a.index = a.findSource(e)
		a.source = a.sources[a.index]
		if err := a.readManifest(e, a.applyEntries); err != nil {
			return err
		}
	}
	if a.options.DeletesMissing && len(a.listed) == 0 {
		a.listed = append(a.listed, a.findGroup(0))
	}
	if len(a.listed) == 0 {
		return nil
	}
	for _, part := range a.step.Parts {
		err := a.readManifest(part, func(entries []manifest.Entry) {
			for _, entry := range entries {
				a.presentIn[a.findKey(entry.Key)] = a.stepCount
			}
		})
		if err != nil {
			return err
		}
	}
	blocked := map[uint64]bool{}
	for _, blocker := range a.step.Blockers {
		for hash := range blocker.Details.Groups.All {
			blocked[hash] = true
		}
	}
	for _, index := range a.listed {
		if !blocked[a.groups[index].hash] {
			a.removeUnlisted(index)
			a.supersedeUnlistedRejects(index)
		}
	}
	return nil
}

func (a *application) applyEntries(entries []manifest.Entry) {
	if a.stable == nil {
		a.prefetch(entries)
	}
	a.source.entryCount += int64(len(entries))
	isList := a.options.Complete && !a.source.entry.Details.Delta && !a.options.IsReplay
	for i := range entries {
		if a.isStable(&entries[i]) {
			a.applyStable(&entries[i])
			continue
		}
		entry := entries[i]
		key := a.findKey(entry.Key)
		if entry.Staged {
			a.source.staged.Add(entry.Line)
		}
		if entry.Kind == manifest.Fixed && !a.useFix(key, entry) {
			entry.Kind = manifest.Rejected
		}
		switch entry.Kind {
		case manifest.Rejected:
			if isList && !a.options.DeletesMissing {
				a.presentIn[key] = a.stepCount
			}
		case manifest.Removal:
			if a.states[key].lastSeen = a.index; a.isLive(key) {
				a.setRemoved(key, a.now)
				a.source.counts.Removed++
			}
		default:
			if a.options.Complete {
				a.markPresent(key, entry.Group, isList)
			}
			if a.flags[key]&(hasFix|hasWatch) != 0 {
				a.endFixes(key, entry)
				a.supersedeRejects(key, entry.Line)
			}
			a.applyRow(key, entry)
		}
	}
}

// markPresent notes that a list has a key, or that a delta has it after that list.
func (a *application) markPresent(key int32, groupHash uint64, isList bool) {
	index := a.groupOf[key]
	if index < 0 || a.groups[index].hash != groupHash {
		index = a.findGroup(groupHash)
	}
	if isList {
		a.markListed(index)
	}
	if a.groups[index].listedIn == a.stepCount {
		a.presentIn[key] = a.stepCount
	}
}

// markListed notes that the step has a list for a group.
func (a *application) markListed(index int32) {
	if g := &a.groups[index]; g.listedIn != a.stepCount {
		g.listedIn, g.listedBy, g.liveBefore = a.stepCount, a.index, g.liveCount
		a.listed = append(a.listed, index)
	}
}

func (a *application) applyRow(key int32, entry manifest.Entry) {
	s, f := &a.states[key], a.flags[key]
	if a.options.IsReplay && f&exists != 0 && a.isLater(s, entry.Line) {
		a.source.counts.Duplicate++
		return
	}
	s.lastSeen = a.index
	isSame := f&exists != 0 && s.row == entry.Row
	if f&edited != 0 {
		isSame = !a.source.isNew && !a.options.RewritesAll && a.now < a.editedUntil[key]
	}
	if isSame && f&removed != 0 && a.removedAt[key] == a.now {
		a.setLive(key, entry.Group)
	} else if !isSame || f&removed != 0 {
		if s.credit != 0 {
			a.sources[s.credit].counts.Duplicate++
		}
		if a.source.entry.Suspicion != nil {
			a.effects.ChangedKeys[a.source.entry] = append(a.effects.ChangedKeys[a.source.entry], entry.Key)
		}
		a.startVersion(key, entry)
	}
	switch {
	case !a.source.isCounted:
	case s.credit == 0:
		if s.credit = a.index; a.options.RewritesAll && a.sources[s.source].entry == nil {
			s.line = uint32(entry.Line)
		}
	default:
		a.source.counts.Duplicate++
	}
}

// isLater reports whether a version comes after a line of the delivery being applied.
func (a *application) isLater(s *state, line int64) bool {
	other := a.sources[s.source]
	return cmp.Or(cmp.Compare(other.asOf, a.source.asOf), cmp.Compare(other.id, a.source.id), cmp.Compare(int64(s.line), line)) > 0
}

// startVersion closes a key's version, and starts the next. One that began at the same date is empty, and is dropped.
func (a *application) startVersion(key int32, entry manifest.Entry) {
	s, f := &a.states[key], a.flags[key]
	next := state{row: entry.Row, line: uint32(entry.Line), source: a.index, lastSeen: a.index}
	if f&exists != 0 {
		previous, validTo := a.sources[s.source], min(a.getRemovedAt(key), a.now)
		position, wasClosedNow := a.closedNow[key]
		isEmpty := previous.entry != nil && previous.asOf >= validTo
		if !isEmpty && validTo == a.now {
			a.closedNow[key] = len(a.closed)
		}
		// A rewind needs an empty version that was removed, since the table has had its row.
		if !isEmpty || validTo < a.now || a.options.KeepsEmptyVersions && s.source != a.index {
			a.closed = append(a.closed, closedVersion{key, *s, validTo})
		}
		if isEmpty && wasClosedNow && a.closed[position].state.row == entry.Row {
			next.source, next.line = a.closed[position].state.source, a.closed[position].state.line
			a.closed[position].validTo = never
			delete(a.closedNow, key)
		}
	}
	*s = next
	a.flags[key] &^= edited
	a.setLive(key, entry.Group)
}

// precedesInsertion reports whether a list that is applied again was first loaded before a key's row was inserted by hand.
func (a *application) precedesInsertion(key int32, list sourceIndex) bool {
	isInserted := a.flags[key]&edited != 0 && a.states[key].source == 0 && int(key) < len(a.current) && a.current[key].hasBase
	return isInserted && !a.sources[list].isNew && a.now < a.current[key].baseValidTo
}

// removeUnlisted removes the live keys of a group that its lists lack.
func (a *application) removeUnlisted(index int32) {
	g := &a.groups[index]
	removal := delivery.Removal{LiveBefore: g.liveBefore}
	g.members = slices.DeleteFunc(g.members, func(key int32) bool { return a.groupOf[key] != index })
	for _, key := range g.members {
		if a.presentIn[key] != a.stepCount && a.isLive(key) && !a.precedesInsertion(key, g.listedBy) {
			a.setRemoved(key, a.now)
			removal.Count, removal.SampleRow = removal.Count+1, a.states[key].row
		}
	}
	if removal.Count > 0 {
		a.effects.Removals[g.hash] = removal
		a.sources[g.listedBy].counts.Removed += removal.Count
	}
}
