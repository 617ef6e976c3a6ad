package timeline

import (
	"time"

	"github.com/waybill-etl/waybill/internal/ledger"
	"github.com/waybill-etl/waybill/internal/load/manifest"
)

// Version is a row to write or to delete, and says where its values are.
type Version struct {
	// IsStored means that its values are those of the stored row with the identity Row and, unless it is 0,
	// the _file File. Otherwise they are those of the record at File and Line.
	IsStored bool
	Position
	Row uint64
	// Relabel replaces the _file and the _line of a current version, each unless it is 0.
	Relabel Position
	// ValidTo is when an old version ended, or when a current one was removed.
	ValidTo time.Time
	// Credit is the delivery in whose ledger a current version counts, or 0.
	Credit int64
}

// Lines says which records of one delivery are needed.
type Lines struct {
	// Staged are in the staging table. Current are to be written to the table, and Needed also has the old versions.
	Staged, Current, Needed manifest.LineSet
}

// Result is how the stored rows must change.
type Result struct {
	// Lines and Counts are by delivery. Counts has the duplicates, the removals, the applied fixes,
	// and the unchanged rows that need no write.
	Lines  map[int64]*Lines
	Counts map[int64]ledger.Counts
	// Annotated are the rows to write, other than live ones from a record that counts for its own delivery.
	Annotated []Version
	// Deleted are the current rows to delete.
	Deleted []Version
	// Closed are the old versions to add, and Obsolete the stored ones to delete.
	Closed, Obsolete []Version
	// Expired are the records whose fix had ended.
	Expired []Position
	// Suppliers has the deliveries that are the last to have had a live key for at least half of their records.
	Suppliers map[int64]bool
	// Confirmed counts, by _file, the stored rows that a counted record is equal to.
	Confirmed map[int64]int64
	// KeysAreStaged means that every stored row that is named has the key of a Needed or Staged record.
	KeysAreStaged bool
}

// versionID identifies a version by its values and its delivery.
type versionID struct {
	row  uint64
	file int64
}

type resultBuilder struct {
	*Timeline
	Result
	// stored has the versions of the rewound partitions, and kept the end of each old one that stays.
	stored map[versionID]bool
	kept   map[storedVersion]bool
}

// BuildResult compares the final state with the stored one.
func (t *Timeline) BuildResult() Result {
	b := resultBuilder{Timeline: t, stored: map[versionID]bool{}, kept: map[storedVersion]bool{},
		Lines: map[int64]*Lines{}, Counts: map[int64]ledger.Counts{}, Expired: t.expired, Suppliers: map[int64]bool{}, Confirmed: map[int64]int64{}, KeysAreStaged: len(t.current) == 0}
	for _, s := range t.sources {
		if s.entry != nil {
			b.Lines[s.id] = &Lines{Staged: s.staged}
		}
	}
	for _, old := range t.old {
		b.stored[versionID{old.row, old.file}] = true
	}
	supplied := make([]int64, len(t.sources))
	for key := range int32(len(t.states)) {
		if t.isLive(key) {
			supplied[t.states[key].lastSeen]++
		}
		b.addCurrent(key)
	}
	b.addOldVersions()
	for i, s := range t.sources {
		if supplied[i] += s.stableCount; s.entry != nil {
			b.Counts[s.id] = s.counts.Add(ledger.Counts{Unchanged: s.stableCount})
		}
		b.Suppliers[s.id] = b.Suppliers[s.id] || supplied[i] > 0 && supplied[i]*2 >= s.entryCount
	}
	return b.Result
}

// locate says where the values of a key's version are. A stored copy saves reading an unstaged record again.
func (b *resultBuilder) locate(key int32, s state) Version {
	source := b.sources[s.source]
	version := Version{IsStored: source.entry == nil, Position: Position{source.id, int64(s.line)}, Row: s.row}
	if !version.IsStored && !source.staged.Has(version.Line) && !b.options.RewritesAll {
		current := b.getStoredCurrent(key)
		version.IsStored = b.stored[versionID{s.row, source.id}] || current.isStored && current.row == s.row && current.file == source.id
	}
	if !version.IsStored {
		b.Lines[source.id].Needed.Add(version.Line)
	}
	return version
}

func (b *resultBuilder) getStoredCurrent(key int32) storedVersion {
	if int(key) < len(b.current) {
		return b.current[key]
	}
	return storedVersion{}
}

func (b *resultBuilder) addCurrent(key int32) {
	s, f, current := b.states[key], b.flags[key], b.getStoredCurrent(key)
	source, credit, removedAt := b.sources[s.source], b.sources[s.credit], b.getRemovedAt(key)
	keepsEdit := !b.options.RewritesAll && !b.sources[s.lastSeen].isNew
	isUnchanged := source.entry == nil && f&removalChanged == 0 && !current.hasBase
	if current.isStored {
		isUnchanged = current.validTo == removedAt && current.file == source.id && (current.row == s.row || current.isEdited && keepsEdit)
	}
	if source.entry == nil && source.id != 0 && s.credit != 0 {
		b.Confirmed[source.id]++
	}

	switch {
	case f&exists == 0:
		_, isInPlan := b.order[current.file]
		_, isApplied := b.Lines[current.file]
		if current.isStored && (!current.isEdited || isInPlan && !isApplied) {
			b.Deleted = append(b.Deleted, Version{IsStored: true, File: current.file, Row: current.row})
		}
	case f&removed != 0 && b.options.DeletesMissing:
		b.Deleted, b.KeysAreStaged = append(b.Deleted, b.locate(key, s)), false
		b.closed = append(b.closed, closedVersion{key, s, removedAt})
	case b.deletedKeys[key] && keepsEdit && !current.isStored:
		if credit.counts.Filtered++; f&removed != 0 {
			b.closed = append(b.closed, closedVersion{key, s, removedAt})
		}
	case isUnchanged && (s.credit == 0 || f&orphaned == 0 && !b.options.RewritesAll):
		credit.counts.Unchanged++
	case current.isEdited && keepsEdit:
		b.Annotated = append(b.Annotated, Version{IsStored: true, File: current.file, Row: current.row,
			Relabel: Position{File: source.id}, ValidTo: removedAt.toTime(), Credit: credit.id})
	default:
		var relabel Position
		if b.options.RewritesAll && source.entry == nil && s.credit != 0 && current.file == source.id {
			// The version began before the first retained delivery, but a record has its values.
			relabel, s.source = Position{source.id, current.line}, s.credit
		}
		version := b.locate(key, s)
		if version.Relabel, version.ValidTo, version.Credit = relabel, removedAt.toTime(), credit.id; !version.IsStored {
			b.Lines[version.File].Current.Add(version.Line)
		}
		if version.IsStored || removedAt != never || credit != source {
			b.Annotated = append(b.Annotated, version)
		}
		b.KeysAreStaged = b.KeysAreStaged && !version.IsStored
	}
}

func (b *resultBuilder) addOldVersions() {
	if !b.options.KeepsVersions {
		return
	}
	identify := func(row uint64, file int64, validTo micros) storedVersion {
		return storedVersion{row: row, file: file, validTo: validTo}
	}
	for _, old := range b.old {
		isBase := old.validTo == b.current[old.key].baseEnd && old.file == b.current[old.key].baseFile
		b.kept[identify(old.row, old.file, old.validTo)] = old.precedesStart && !isBase
	}
	for _, closed := range b.closed {
		id := identify(closed.state.row, b.sources[closed.state.source].id, closed.validTo)
		if _, isStored := b.kept[id]; isStored {
			b.kept[id] = true
		} else if closed.validTo != never {
			version := b.locate(closed.key, closed.state)
			version.ValidTo = closed.validTo.toTime()
			b.Closed = append(b.Closed, version)
		}
	}
	for _, old := range b.old {
		if !b.kept[identify(old.row, old.file, old.validTo)] {
			b.Obsolete = append(b.Obsolete, Version{IsStored: true, File: old.file, Row: old.row, ValidTo: old.validTo.toTime()})
		}
	}
}
