package timeline

import (
	"slices"
	"time"

	"github.com/waybill-etl/waybill/internal/delivery"
	"github.com/waybill-etl/waybill/internal/load/manifest"
)

// Position is a line of a delivery.
type Position struct{ File, Line int64 }

// Reject is an open reject, which a later row with its key or a later list for its group supersedes.
type Reject struct {
	Position
	AsOf             time.Time
	Key, Group       uint64
	HasKey, HasGroup bool
	// SupersededBy is set by Apply.
	SupersededBy int64
}

type watches struct {
	rejectsByKey, rejectsByGroup map[int32][]*Reject
}

// WatchRejects has Apply find out which of the rejects are superseded.
func (t *Timeline) WatchRejects(rejects []Reject) {
	t.watches = watches{map[int32][]*Reject{}, map[int32][]*Reject{}}
	for i := range rejects {
		reject := &rejects[i]
		if reject.SupersededBy = 0; reject.HasKey {
			key := t.findKey(reject.Key)
			t.rejectsByKey[key], t.flags[key] = append(t.rejectsByKey[key], reject), t.flags[key]|hasWatch
		}
		if reject.HasGroup && t.options.Complete {
			index := t.findGroup(reject.Group)
			t.rejectsByGroup[index] = append(t.rejectsByGroup[index], reject)
		}
	}
}

// precedes reports whether a reject comes before a line of a delivery.
func (t *Timeline) precedes(reject *Reject, s *source, line int64) bool {
	if reject.File == s.id {
		return reject.Line < line
	}
	if position, found := t.order[reject.File]; found {
		return position < t.order[s.id]
	}
	return toMicros(reject.AsOf) <= s.asOf
}

func (a *application) supersedeRejects(key int32, line int64) {
	for _, reject := range a.rejectsByKey[key] {
		if reject.SupersededBy == 0 && a.precedes(reject, a.source, line) {
			reject.SupersededBy = a.source.id
		}
	}
}

func (a *application) supersedeUnlistedRejects(index int32) {
	list := a.sources[a.groups[index].listedBy]
	for _, reject := range a.rejectsByGroup[index] {
		isOwn := func(e *delivery.Entry) bool { return e.ID == reject.File }
		if reject.SupersededBy == 0 && a.precedes(reject, list, 0) && !slices.ContainsFunc(a.step.Entries, isOwn) && !slices.ContainsFunc(a.step.Parts, isOwn) {
			reject.SupersededBy = list.id
		}
	}
}

// Fix is a correction of a rejected record. It applies until its sender delivers a valid row with its key.
type Fix struct {
	ID int64
	// Sender is nil for a fix that applies to every sender.
	Sender *string
	// Key is the hash of the fixed row's key, or 0 until the fix has been applied.
	Key uint64
	// Since is the date of its reject. EndedAt and EndedBy are those of the delivery that ended it.
	Since, EndedAt time.Time
	EndedBy        int64
}

type fixes struct {
	fixByID    map[int64]*Fix
	fixesByKey map[int32][]*Fix
	// expired are the records whose fix had ended, and that are rejected after all.
	expired []Position
}

// WatchFixes has Apply update the Key, EndedAt and EndedBy of the fixes.
func (t *Timeline) WatchFixes(list []Fix) {
	t.fixes = fixes{fixByID: map[int64]*Fix{}, fixesByKey: map[int32][]*Fix{}}
	for i := range list {
		if t.fixByID[list[i].ID] = &list[i]; list[i].Key != 0 {
			t.indexFix(t.findKey(list[i].Key), &list[i])
		}
	}
}

func (t *Timeline) indexFix(key int32, fix *Fix) {
	if !slices.Contains(t.fixesByKey[key], fix) {
		fix.Key, t.fixesByKey[key] = t.keys.At(int(key)), append(t.fixesByKey[key], fix)
		t.flags[key] |= hasFix
	}
}

// useFix reports whether the fix of an entry still applies.
func (a *application) useFix(key int32, entry manifest.Entry) bool {
	fix := a.fixByID[int64(entry.Record)]
	if fix != nil && toMicros(fix.EndedAt) >= a.now {
		a.indexFix(key, fix)
		a.source.counts.Fixed++
		return true
	}
	if a.source.isCounted {
		a.expired = append(a.expired, Position{a.source.id, entry.Line})
	}
	return false
}

func (a *application) endFixes(key int32, entry manifest.Entry) {
	for _, fix := range a.fixesByKey[key] {
		isOwnSender := fix.Sender == nil || *fix.Sender == a.source.entry.Sender
		if entry.Kind == manifest.Valid && isOwnSender && a.step.AsOf.After(fix.Since) && a.now < toMicros(fix.EndedAt) {
			fix.EndedAt, fix.EndedBy = a.step.AsOf, a.source.id
		}
	}
}
