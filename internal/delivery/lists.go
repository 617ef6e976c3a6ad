package delivery

import (
	"cmp"
	"slices"
)

// KeyComparer compares the keys of two deliveries.
type KeyComparer interface {
	// CountSharedKeys returns the number of keys that both have, and that of the one with fewer.
	// smaller is 0 if the keys of either are not available.
	CountSharedKeys(a, b *Entry) (shared, smaller int64, err error)
}

// overlap classifies the keys that two lists share.
type overlap int

const (
	unknownKeys overlap = iota
	noKeys
	// fewKeys is at most a tenth of the smaller list's, and mostKeys over half.
	fewKeys
	manyKeys
	mostKeys
)

func measureOverlap(comparer KeyComparer, a, b *Entry) (overlap, error) {
	shared, smaller, err := comparer.CountSharedKeys(a, b)
	switch {
	case smaller == 0:
		return unknownKeys, err
	case shared == 0:
		return noKeys, err
	case shared*10 <= smaller:
		return fewKeys, err
	case shared*2 <= smaller:
		return manyKeys, err
	}
	return mostKeys, err
}

// resetCorrections undoes what an earlier comparison in this run concluded, since a delivery may have been held since.
func (p *Plan) resetCorrections() {
	for _, e := range p.Entries {
		if e.corrected {
			e.Status, e.ReplacedBy, e.corrected = Loaded, 0, false
		}
	}
}

func (e *Entry) supersede(original *Entry) {
	original.Status, original.ReplacedBy, original.corrected = Superseded, e.ID, true
}

// correctSameLocations lets other bytes at a dated location supersede those before them.
func (p *Plan) correctSameLocations() {
	last := map[string]*Entry{}
	for _, e := range p.Entries {
		if e.Status != Loaded || !e.Details.Dated {
			continue
		}
		if original := last[e.slot()]; original != nil && (e.IsNew() || original.IsNew()) {
			e.supersede(original)
		}
		last[e.slot()] = e
	}
}

// ListCorrected returns the deliveries that this run supersedes with a correction.
func (p *Plan) ListCorrected() []*Entry { return p.Select(func(e *Entry) bool { return e.corrected }) }

// CompareKeyed finds the corrections, and decides whether each new list is a version or a part of those that have
// a group in common with it. It can be called again after further deliveries have been held.
func (p *Plan) CompareKeyed(comparer KeyComparer) error {
	for again := true; again; {
		p.resetCorrections()
		p.correctSameLocations()
		c := listComparison{Plan: p, comparer: comparer, byGroup: map[groupKey][]*Entry{}, replaced: map[int64]bool{}}
		var err error
		if again, err = c.compareLoaded(); err != nil {
			return err
		}
		if !again {
			return cmp.Or(c.compareUnloaded(), c.recordRevertedParts())
		}
	}
	return nil
}

// groupKey identifies one sender's list for one group and date. Undated lists have no date.
type groupKey struct {
	sender string
	group  uint64
	date   int64
}

type listComparison struct {
	*Plan
	comparer KeyComparer
	byGroup  map[groupKey][]*Entry
	// replaced has the undated lists that a later one is a version of.
	replaced map[int64]bool
}

func (e *Entry) buildGroupKey(group uint64) groupKey {
	key := groupKey{sender: e.Sender, group: group}
	if e.Details.Dated {
		key.date = e.AsOf.UnixMicro()
	}
	return key
}

// listNeighbors returns the current lists, indexed so far, that have a group in common with e.
func (c *listComparison) listNeighbors(e *Entry) (neighbors []*Entry) {
	seen := map[*Entry]bool{}
	for group := range e.Details.Groups.All {
		for _, other := range c.byGroup[e.buildGroupKey(group)] {
			if !seen[other] && other.Status == Loaded && !c.replaced[other.ID] {
				seen[other], neighbors = true, append(neighbors, other)
			}
		}
	}
	return neighbors
}

// compareLoaded compares each list with those before it. It reports whether it held one that had superseded another.
func (c *listComparison) compareLoaded() (again bool, err error) {
	predecessors, byID := c.listPredecessors(), c.IndexByID()
	for _, e := range c.Entries {
		if e.Status != Loaded || !e.IsList() {
			continue
		}
		if e.Details.Dated {
			err = c.compareDated(e)
		} else if e.IsNew() {
			err = c.compareUndated(e, predecessors[e])
		}
		if err != nil || e.Status != Loaded && slices.ContainsFunc(c.Entries, func(o *Entry) bool { return o.corrected && o.ReplacedBy == e.ID }) {
			return true, err
		}
		if e.Status != Loaded {
			predecessors = c.listPredecessors()
			continue
		}
		for _, version := range resolveVersions(e.Details.Versions, byID) {
			c.replaced[version.ID] = true
		}
		// A list is current until its next version, since a held file before that may be judged again.
		c.replaced[e.ID] = e.ReplacedBy != 0 && byID[e.ReplacedBy] == nil
		for group := range e.Details.Groups.All {
			c.byGroup[e.buildGroupKey(group)] = append(c.byGroup[e.buildGroupKey(group)], e)
		}
	}
	return false, nil
}

func (c *listComparison) compareDated(e *Entry) error {
	for _, other := range c.listNeighbors(e) {
		if !e.IsNew() && !other.IsNew() {
			continue
		}
		switch shared, err := measureOverlap(c.comparer, e, other); {
		case err != nil:
			return err
		case shared == mostKeys:
			e.supersede(other)
		case shared == manyKeys && e.IsNew() && !e.isExempt():
			e.SetHold(newOverlapHold(other))
			return nil
		}
	}
	return nil
}

func newOverlapHold(other *Entry) *Hold {
	return NewHold(PartialOverlap, "it shares many keys but not most with %s, so it may be a new version of that list or another part of it; "+
		"put {as_of} in files, run waybill accept to load it as a part, or revert one of them", other.Location)
}

func (c *listComparison) compareUndated(e, predecessor *Entry) error {
	d, recordedParts := &e.Details, e.Details.Parts
	if d.Versions, d.Parts = nil, nil; predecessor != nil && predecessor.Kind != Migrated {
		d.Versions = []int64{predecessor.ID}
	}
	var disjoint *Entry
	for _, other := range c.listNeighbors(e) {
		if other == predecessor {
			continue
		}
		// The run that loads e may be a later one than that which received it, and have other inputs.
		isPresent := other.Present || other.RunID == e.RunID || slices.Contains(recordedParts, other.ID)
		switch shared, err := measureOverlap(c.comparer, e, other); {
		case err != nil:
			return err
		case shared == mostKeys, !isPresent && shared != noKeys:
			d.Versions = append(d.Versions, other.ID)
		case shared == manyKeys && !e.isExempt():
			d.Parts = append(d.Parts, other.ID)
			e.SetHold(newOverlapHold(other))
			return nil
		case isPresent:
			d.Parts = append(d.Parts, other.ID)
		default:
			disjoint = other
		}
	}
	switch {
	case disjoint == nil:
	case len(d.Versions) == 0 && len(d.Parts) == 0 && !e.isExempt() && !c.hasLaterVersion(e, disjoint):
		e.SetHold(NewHold(DisjointList, "it shares no key with %s, the last list of its group, which is gone; so it may be a new list or only a part; "+
			"put {as_of} in files, or run waybill accept to load it as the whole list", disjoint.Location))
	case len(d.Versions) == 0 && len(d.Parts) == 0 && e.isExempt():
		d.Versions = []int64{disjoint.ID}
	}
	return nil
}

// hasLaterVersion reports whether another file of e's run, after it, continues the list that is gone.
func (c *listComparison) hasLaterVersion(e, gone *Entry) bool {
	return slices.ContainsFunc(c.Entries, func(other *Entry) bool {
		if other == e || !other.IsNew() || !other.AsOf.Equal(e.AsOf) || other.Sender != e.Sender {
			return false
		}
		shared, _ := measureOverlap(c.comparer, other, gone) // an error recurs when other is compared
		return other.slot() == gone.slot() || shared >= fewKeys
	})
}

// compareUnloaded gives each held or pending file the groups of its predecessor, and decides whether it is a part of the
// lists that load beside it. A part keeps them from removing keys from its groups, also after it is superseded.
func (c *listComparison) compareUnloaded() error {
	predecessors, changedDates := c.listPredecessors(), map[int64]bool{}
	for _, e := range c.Select(func(e *Entry) bool { return e.IsNew() || e.IsRevoked() }) {
		changedDates[e.AsOf.UnixMicro()] = true
	}
	for _, e := range c.Entries {
		hasNewNeighbors := e.Details.Dated && e.Hold != nil && e.Status != Reverted && changedDates[e.AsOf.UnixMicro()]
		if !e.Status.IsOpen() && !hasNewNeighbors || e.Vanished || e.Details.Delta {
			continue
		}
		if predecessor := predecessors[e]; predecessor != nil && e.IsChanged() {
			groups := slices.Concat(slices.Collect(e.Details.Groups.All), slices.Collect(predecessor.Details.Groups.All))
			slices.Sort(groups)
			e.Details.Groups = NewHashSet(slices.Compact(groups))
		}
		if hasNewNeighbors && e.Details.NotPart {
			e.Details.NotPart, e.Modified = false, true
		}
		for _, list := range c.listNeighbors(e) {
			if !list.IsNew() && !e.IsChanged() && !hasNewNeighbors || !e.Details.Dated && list.AsOf.Before(e.AsOf) {
				continue
			}
			shared, err := measureOverlap(c.comparer, e, list)
			if shared == unknownKeys && predecessors[e] != nil && err == nil {
				shared, err = measureOverlap(c.comparer, predecessors[e], list)
			}
			switch {
			case err != nil:
				return err
			case shared == mostKeys || list.slot() == e.slot():
				e.Details.NotPart, e.Modified = e.Details.NotPart || list.AsOf.Equal(e.AsOf), true
			case !e.Details.Dated && e.Present && list.IsNew():
				list.Details.Parts = append(list.Details.Parts, e.ID)
			}
		}
	}
	return nil
}

// recordRevertedParts adds each reverted undated file among the inputs to the parts of the new lists that lack its keys,
// so that accepting it later keeps those keys.
func (c *listComparison) recordRevertedParts() error {
	for _, e := range c.Select(func(e *Entry) bool { return e.Status == Reverted && e.Present && e.IsList() && !e.Details.Dated }) {
		for _, list := range c.listNeighbors(e) {
			if !list.IsNew() || list.slot() == e.slot() || list.AsOf.Before(e.AsOf) {
				continue
			}
			shared, err := measureOverlap(c.comparer, e, list)
			if err != nil {
				return err
			}
			if shared == noKeys || shared == fewKeys {
				list.Details.Parts = append(list.Details.Parts, e.ID)
			}
		}
	}
	return nil
}

// Finalize records which lists the new ones replace, and supersedes the held deliveries that no longer matter.
func (p *Plan) Finalize() {
	byID, lastAtSlot := p.IndexByID(), map[string]*Entry{}
	lastLists, position := map[groupKey]*Entry{}, map[*Entry]int{}
	for i, e := range p.Entries {
		if position[e] = i; e.Hold != nil && e.Modified && e.Status.IsOpen() {
			e.Hold.Settings = p.Rules.Settings
		}
		if e.Status != Loaded {
			continue
		}
		for _, slot := range e.listEnclosingSlots() {
			lastAtSlot[slot] = e
		}
		if e.IsList() {
			lastLists[groupKey{sender: cmp.Or(e.Sender, e.Series), date: -1}] = e
			for group := range e.Details.Groups.All {
				lastLists[groupKey{sender: e.Sender, group: group}] = e
			}
		}
		for _, id := range e.Details.Versions {
			if version := byID[id]; e.IsNew() && version != nil && version.ReplacedBy == 0 {
				version.ReplacedBy, version.Modified = e.ID, true
			}
		}
	}
	for _, e := range p.Select(func(e *Entry) bool { return e.Status.IsOpen() && !e.IsProvisional() }) {
		successor := lastAtSlot[e.slot()]
		if successor == nil || successor.RunID <= e.RunID {
			successor = findLaterList(e, lastLists, position)
		}
		if successor != nil {
			e.Status, e.ReplacedBy = Superseded, successor.ID
		}
	}
}

// findLaterList returns a list that follows a held one in each of its groups and that it is no part of, or nil.
func findLaterList(held *Entry, lastLists map[groupKey]*Entry, position map[*Entry]int) (list *Entry) {
	if held.Status == Pending || held.Hold.Reason == BytesPruned || held.Hold.Reason == AmbiguousDate {
		return nil
	}
	// Without known groups, it goes by its declared sender, or else by its series.
	if last := lastLists[groupKey{sender: cmp.Or(held.Sender, held.Series), date: -1}]; len(held.Details.Groups) == 0 && last != nil && last.AsOf.After(held.AsOf) {
		return last
	}
	for group := range held.Details.Groups.All {
		list = lastLists[groupKey{sender: held.Sender, group: group}]
		if list == nil || position[list] < position[held] || slices.Contains(list.Details.Parts, held.ID) ||
			list.AsOf.Equal(held.AsOf) && !held.Details.NotPart {
			return nil
		}
	}
	return list
}
