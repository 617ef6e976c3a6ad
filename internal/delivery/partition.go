package delivery

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"
)

// Beginning is a date before every delivery.
var Beginning = time.Date(1000, 1, 1, 0, 0, 0, 0, time.UTC)

// Partition is a set of deliveries whose keys and groups no other delivery has, with what a run must apply of them.
type Partition struct {
	// Values are those that its rows have in the partition's columns.
	Values map[string]string
	// From is the date from which its deliveries are applied. If Rewinds is set, the table has some of those already.
	From    time.Time
	Rewinds bool
	Steps   []Step
}

// Contains reports whether a delivery belongs to the partition.
func (p Partition) Contains(e *Entry) bool {
	for name, value := range p.Values {
		if e.Details.Values[name] != value {
			return false
		}
	}
	return true
}

// Step is deliveries of one date that are applied together. The lists among them then remove the keys that they lack.
type Step struct {
	AsOf    time.Time
	Entries []*Entry
	// Parts are earlier files of the same lists. Their keys count as present.
	Parts []*Entry
	// Blockers are held or pending parts. Nothing is removed from their groups.
	Blockers []*Entry
}

// listPartitionColumns narrows the rules' columns to those for which every delivery has a placeholder value.
func (p *Plan) listPartitionColumns() []string {
	return slices.DeleteFunc(slices.Clone(p.Rules.PartitionColumns), func(name string) bool {
		return p.Unpartitioned || slices.ContainsFunc(p.Entries, func(e *Entry) bool {
			return e.Kind != Migrated && e.Details.Values[name] == "" && (e.Status == Loaded || e.Before.Status == Loaded)
		})
	})
}

// buildPartitioner returns the function that names a delivery's partition.
func (p *Plan) buildPartitioner() func(*Entry) string {
	columns := p.listPartitionColumns()
	return func(e *Entry) string {
		var key strings.Builder
		for _, name := range columns {
			key.WriteString(e.Details.Values[name] + "\x00")
		}
		return key.String()
	}
}

// ListPartitions returns the partitions that this run changes. A late file or a correction that would need bytes
// which are not retained is held instead, and a revert that would is an error.
func (p *Plan) ListPartitions() (partitions []Partition, held bool, err error) {
	partitionOf, byID := p.buildPartitioner(), p.IndexByID()
	columns := p.listPartitionColumns()
	members, hasMigrated := map[string][]*Entry{}, false
	for _, e := range p.Entries {
		if e.Kind != Migrated {
			members[partitionOf(e)] = append(members[partitionOf(e)], e)
		} else if hasMigrated = true; e.IsRevoked() {
			return nil, false, &PrunedError{e, e}
		}
	}
	for _, key := range slices.Sorted(maps.Keys(members)) {
		entries := members[key]
		partition := Partition{Values: map[string]string{}}
		unavailable := slices.DeleteFunc(slices.Clone(entries), func(e *Entry) bool { return e.Status != Loaded || e.Available })
		for _, e := range entries {
			from, missing, affects := p.findStart(e, entries, unavailable, hasMigrated)
			switch {
			case !affects:
			case missing == nil && (partition.From.IsZero() || from.Before(partition.From)):
				partition.From = from
			case missing == nil:
			case e.Status == Reverted && e.IsRevoked():
				return nil, false, &PrunedError{e, missing}
			case e.IsNew() || e.corrected:
				cause := cmp.Or(byID[e.ReplacedBy], e)
				if cause.Accepted {
					return nil, false, &PrunedError{cause, missing}
				}
				cause.SetHold(NewHold(BytesPruned, "placing it among the deliveries needs the bytes of %s (delivery %d), which are not retained; see retention",
					missing.Location, missing.ID))
				held = true
			}
		}
		if partition.From.IsZero() {
			continue
		}
		for _, name := range columns {
			partition.Values[name] = entries[0].Details.Values[name]
		}
		entries = slices.DeleteFunc(slices.Clone(entries), func(e *Entry) bool {
			return e.AsOf.Before(partition.From) && (e.Before.Status != Loaded || e.Before.AsOf.Before(partition.From))
		})
		partition.Rewinds = slices.ContainsFunc(entries, func(e *Entry) bool { return e.Before.Status == Loaded })
		partition.Steps = buildSteps(entries, byID)
		partitions = append(partitions, partition)
	}
	return partitions, held, nil
}

// PrunedError refuses an action on a delivery because it needs the bytes of another.
type PrunedError struct{ Subject, Missing *Entry }

func (e *PrunedError) Error() string {
	return "delivery " + e.Subject.Location + " cannot be accepted or reverted, because that needs the bytes of " + e.Missing.Location +
		", which are not retained; see retention"
}

// findStart returns the date from which a partition must be applied on account of e, and the first delivery
// from then on whose bytes are missing.
func (p *Plan) findStart(e *Entry, entries, unavailable []*Entry, hasMigrated bool) (from time.Time, missing *Entry, affects bool) {
	wasLoaded := e.Before.Status == Loaded
	switch from = e.AsOf; {
	case wasLoaded && (e.Read || e.IsRevoked()):
		from = slices.MinFunc([]time.Time{e.AsOf, e.Before.AsOf}, time.Time.Compare)
	case e.IsNew():
	case e.blocksRemoval() != e.Before.BlocksRemoval && !e.Vanished:
		if !slices.ContainsFunc(entries, func(other *Entry) bool { return other.Status == Loaded && other.IsList() && other.AsOf.Equal(from) }) {
			return from, nil, false
		}
	default:
		return from, nil, false
	}
	// Without the versions that a revoked delivery replaced, those must come from the earlier deliveries.
	if since := p.Rules.HistorySince; e.IsRevoked() && (since == nil || from.Before(*since)) {
		if from = Beginning; hasMigrated {
			return from, p.Entries[0], true
		}
	}
	if i, _ := slices.BinarySearchFunc(unavailable, from, func(other *Entry, from time.Time) int { return other.AsOf.Compare(from) }); i < len(unavailable) {
		missing = unavailable[i]
	}
	return from, missing, true
}

// buildSteps groups entries by date.
func buildSteps(entries []*Entry, byID map[int64]*Entry) (steps []Step) {
	for len(entries) > 0 {
		count := 1
		for count < len(entries) && entries[count].AsOf.Equal(entries[0].AsOf) {
			count++
		}
		steps, entries = append(steps, buildDateSteps(entries[:count], byID)...), entries[count:]
	}
	return steps
}

// resolveVersions returns the deliveries with the given IDs, and in place of a reverted one the versions that it replaced.
func resolveVersions(ids []int64, byID map[int64]*Entry) (resolved []*Entry) {
	for _, id := range ids {
		if e := byID[id]; e != nil && e.Status == Reverted {
			resolved = append(resolved, resolveVersions(e.Details.Versions, byID)...)
		} else if e != nil {
			resolved = append(resolved, e)
		}
	}
	return resolved
}

// buildDateSteps returns one step, and a further one for each undated list that is a version of another of its run.
func buildDateSteps(entries []*Entry, byID map[int64]*Entry) (steps []Step) {
	stepOf, replacedIn, members := map[*Entry]int{}, map[*Entry]int{}, slices.Clone(entries)
	addEarlierParts := func(ids ...int64) {
		for _, part := range resolveVersions(ids, byID) {
			if !part.AsOf.Equal(entries[0].AsOf) && !slices.Contains(members[len(entries):], part) {
				members = append(members, part)
			}
		}
	}
	for _, e := range entries {
		if e.Status == Reverted {
			addEarlierParts(e.ID)
		}
		if e.Status != Loaded {
			continue
		}
		index, versions := 0, resolveVersions(e.Details.Versions, byID)
		for _, version := range versions {
			if earlier, found := stepOf[version]; found {
				index = max(index, earlier+1)
			}
		}
		for _, version := range versions {
			replacedIn[version] = index
		}
		if stepOf[e] = index; index == len(steps) {
			steps = append(steps, Step{AsOf: e.AsOf})
		}
		steps[index].Entries = append(steps[index].Entries, e)
		addEarlierParts(e.Details.Parts...)
	}
	for index := range steps {
		for _, e := range members {
			own, isInRun := stepOf[e]
			replacement, isReplaced := replacedIn[e]
			switch {
			case e.blocksRemoval() && !e.Vanished:
				steps[index].Blockers = append(steps[index].Blockers, e)
			case e.Status == Loaded && e.IsList() && (!isInRun || own < index) && (!isReplaced || replacement > index):
				steps[index].Parts = append(steps[index].Parts, e)
			}
		}
	}
	return steps
}
