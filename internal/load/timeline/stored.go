package timeline

import (
	"cmp"
	"time"

	"github.com/waybill-etl/waybill/internal/delivery"
)

// StoredRow is a version that the table, its orphan table or its history has.
type StoredRow struct {
	Key, Group uint64
	// Row identifies it among the stored rows. It is its hash, unless it was written by hand.
	Row uint64
	// File, Line and ValidFrom are needed only by AddVersion.
	File, Line int64
	ValidFrom  time.Time
	// ValidTo is when a current row was removed, or an old version ended.
	ValidTo                     time.Time
	IsOld, IsEdited, IsOrphaned bool
}

// AddCurrent adds a stored row of a partition that is not rewound.
func (t *Timeline) AddCurrent(row StoredRow) {
	t.setBase(t.findKey(row.Key), row, toMicros(row.ValidTo))
}

func (t *Timeline) setBase(key int32, row StoredRow, removedAt micros) {
	t.states[key] = state{row: row.Row, line: uint32(row.Line), source: t.findStoredSource(row.File, toMicros(row.ValidFrom))}
	if t.setLive(key, row.Group); removedAt != never {
		t.setRemoved(key, removedAt)
	}
	if t.flags[key] &^= removalChanged | edited; row.IsEdited {
		t.flags[key] |= edited
		if t.editedUntil[key] = never; row.IsOld {
			t.editedUntil[key] = toMicros(row.ValidTo)
		}
	}
	if row.IsOrphaned {
		t.flags[key] |= orphaned
	}
}

// rewind is what the Timeline knows of the stored rows of the partitions that are rewound.
type rewind struct {
	// current has the stored current row of each key, by its position. It may be shorter than Timeline.states.
	current []storedVersion
	// old are the stored old versions, and bases the end of the version that each key started from.
	old         []storedVersion
	deletedKeys map[int32]bool
}

type storedVersion struct {
	key        int32
	row        uint64
	file, line int64
	validTo    micros
	// In current, baseEnd and baseFile identify the version that the key starts from, and baseValidTo is its validTo.
	baseEnd, baseValidTo   micros
	baseFile               int64
	isStored, isEdited     bool
	hasBase, precedesStart bool
}

// AddVersion adds a stored row of a partition that is applied again from start. Each key starts from its last
// version before then. ValidFrom is delivery.Beginning for a row that no retained delivery can give again.
func (t *Timeline) AddVersion(row StoredRow, start time.Time) {
	key := t.findKey(row.Key)
	if missing := int(key) + 1 - len(t.current); missing > 0 {
		t.current = append(t.current, make([]storedVersion, missing)...)
	}
	version := storedVersion{key: key, row: row.Row, file: row.File, line: row.Line, validTo: toMicros(row.ValidTo), isStored: true, isEdited: row.IsEdited,
		precedesStart: row.ValidFrom.Before(start) || row.ValidFrom.Equal(delivery.Beginning)}
	current := &t.current[key]
	if row.IsOld {
		t.old = append(t.old, version)
	} else {
		version.hasBase, version.baseEnd, version.baseFile, version.baseValidTo = current.hasBase, current.baseEnd, current.baseFile, current.baseValidTo
		*current = version
	}
	if row.IsOrphaned {
		t.flags[key] |= orphaned
	}
	end := version.validTo
	if !row.IsOld {
		end = never
	}
	if !version.precedesStart || current.hasBase && cmp.Or(cmp.Compare(current.baseEnd, end), cmp.Compare(current.baseFile, row.File)) >= 0 {
		return
	}
	current.hasBase, current.baseEnd, current.baseFile, current.baseValidTo = true, end, row.File, version.validTo
	if version.validTo >= toMicros(start) {
		version.validTo = never
	}
	t.setBase(key, row, version.validTo)
}

// AddDeletedKey notes a key whose row was deleted by hand, which only a new delivery inserts again.
func (t *Timeline) AddDeletedKey(hash uint64) {
	if t.deletedKeys == nil {
		t.deletedKeys = map[int32]bool{}
	}
	t.deletedKeys[t.findKey(hash)] = true
}
