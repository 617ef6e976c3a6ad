package manifest

import (
	"encoding/binary"
	"errors"
	"slices"
	"sort"

	"github.com/waybill-etl/waybill/internal/load/hashindex"
)

// Set holds decoded manifests. It keeps the hashes of each Valid entry once, at a position that all ranges over it share.
// It may be read concurrently while nothing is added.
type Set struct {
	// parent has the positions before start.
	parent *Set
	start  int32
	// rows has the key hash and the row hash of each record. groups stays nil while all are 0.
	records []uint64
	rows    [][2]uint64
	groups  []uint64

	// segments are in the order of their positions.
	segments  []*segment
	byID      map[SegmentID]*segment
	manifests map[ID][]*segment
}

type segment struct {
	id SegmentID
	// Its Valid entries have the positions from start to before end.
	start, end int32
	spans      []span
	bases      []SegmentID
	// others are the entries that are not Valid.
	others []Entry
}

// span is entries on consecutive lines.
type span struct {
	line int64
	// base is an index into bases, ownEntries or otherEntries, and index that of the first entry there.
	base, index, count int32
	staged             bool
}

const ownEntries, otherEntries = -1, -2

// NewSet returns a Set with room for capacity entries. It extends parent, which may be nil, without changing it.
func NewSet(parent *Set, capacity int) *Set {
	s := &Set{parent: parent, start: 1, records: make([]uint64, 0, capacity), rows: make([][2]uint64, 0, capacity),
		byID: map[SegmentID]*segment{}, manifests: map[ID][]*segment{}}
	if parent != nil {
		s.start = parent.End()
	}
	return s
}

// End is the position after the last.
func (s *Set) End() int32 { return s.start + int32(len(s.records)) }

// Records returns the Record of each position that is not the parent's, and the first of those positions.
func (s *Set) Records() (records []uint64, start int32) { return s.records, s.start }

// Has reports whether a segment of a manifest has been added.
func (s *Set) Has(id ID) bool { return s.listSegments(id) != nil }

func (s *Set) listSegments(id ID) []*segment {
	if segments := s.manifests[id]; segments != nil || s.parent == nil {
		return segments
	}
	return s.parent.listSegments(id)
}

func (s *Set) findOwner(position int32) *Set {
	for position < s.start {
		s = s.parent
	}
	return s
}

func (s *Set) findSegment(position int32) *segment {
	segments := s.findOwner(position).segments
	return segments[sort.Search(len(segments), func(i int) bool { return position < segments[i].end })]
}

// Fill sets the hashes of an entry from its Position.
func (s *Set) Fill(e *Entry) {
	s = s.findOwner(e.Position)
	i := e.Position - s.start
	if e.Record, e.Key, e.Row, e.Group = s.records[i], s.rows[i][0], s.rows[i][1], 0; int(i) < len(s.groups) {
		e.Group = s.groups[i]
	}
}

// Add decodes a segment, which must follow those of its manifest that the Set has. Its bases may come later.
func (s *Set) Add(id SegmentID, data []byte) {
	g := &segment{id: id, start: s.End()}
	readNumber := func() int64 {
		number, size := binary.Uvarint(data)
		data = data[size:]
		return int64(number)
	}
	var line int64
	var group uint64
	for len(data) > 0 {
		head := readNumber()
		if line += head >> flagBits; head&(1<<flagBits-1) == rangeFlags {
			next := span{line: line, base: int32(readNumber())}
			if int(next.base) == len(g.bases) {
				g.bases = append(g.bases, SegmentID{ID{readNumber(), readNumber()}, readNumber()})
			}
			next.index, next.count = int32(readNumber()), int32(readNumber())
			g.spans, line = append(g.spans, next), next.line+int64(next.count)-1
			continue
		}
		if head&groupFlag != 0 {
			group, data = binary.LittleEndian.Uint64(data), data[8:]
		}
		record, key, row := binary.LittleEndian.Uint64(data), binary.LittleEndian.Uint64(data[8:]), binary.LittleEndian.Uint64(data[16:])
		next := span{line: line, base: ownEntries, index: s.End() - g.start, count: 1, staged: head&stagedFlag != 0}
		if data = data[24:]; Kind(head&kindMask) != Valid {
			next.base, next.index = otherEntries, int32(len(g.others))
			g.others = append(g.others, Entry{Record: record, Key: key, Row: row, Group: group, Kind: Kind(head & kindMask)})
		} else {
			if group != 0 {
				s.groups = append(append(slices.Grow(s.groups, cap(s.records)-len(s.groups)), make([]uint64, len(s.records)-len(s.groups))...), group)
			}
			s.records, s.rows = append(s.records, record), append(s.rows, [2]uint64{key, row})
		}
		if last := len(g.spans) - 1; last >= 0 && head>>flagBits == 1 && g.spans[last].base == next.base && g.spans[last].staged == next.staged {
			g.spans[last].count++
		} else {
			g.spans = append(g.spans, next)
		}
	}
	g.end = s.End()
	s.segments, s.byID[id], s.manifests[id.ID] = append(s.segments, g), g, append(s.manifests[id.ID], g)
}

// ErrBaseMissing means that a Set lacks a segment to which another refers.
var ErrBaseMissing = errors.New("the base of a manifest is missing")

func (s *Set) listBaseStarts(g *segment) (starts []int32, err error) {
	for _, id := range g.bases {
		owner := s
		for owner != nil && owner.byID[id] == nil {
			owner = owner.parent
		}
		if owner == nil {
			return nil, ErrBaseMissing
		}
		starts = append(starts, owner.byID[id].start)
	}
	return starts, nil
}

// Read passes the entries of a manifest to yield, a few at a time. They are valid only during the call.
func (s *Set) Read(id ID, yield func([]Entry)) error {
	var batch [hashindex.BatchSize]Entry
	count := 0
	for _, g := range s.listSegments(id) {
		starts, err := s.listBaseStarts(g)
		if err != nil {
			return err
		}
		for _, p := range g.spans {
			position := g.start + p.index
			if p.base >= 0 {
				position = starts[p.base] + p.index
			}
			for i := range p.count {
				e := &batch[count]
				if p.base == otherEntries {
					*e = g.others[p.index+i]
				} else {
					e.Position, e.Kind = position+i, Valid
					s.Fill(e)
				}
				e.Line, e.Staged = p.line+int64(i), p.staged
				if count++; count == len(batch) {
					yield(batch[:])
					count = 0
				}
			}
		}
	}
	if count > 0 {
		yield(batch[:count])
	}
	return nil
}

// Stream returns a function that reads a segment as Read does, but does not keep it. The entries that the segment
// does not take from a base have no Position.
func (s *Set) Stream(yield func([]Entry)) (read func(id SegmentID, data []byte) error) {
	scratch := NewSet(s, 0)
	return func(id SegmentID, data []byte) error {
		scratch.records, scratch.rows, scratch.groups, scratch.segments = scratch.records[:0], scratch.rows[:0], scratch.groups[:0], nil
		clear(scratch.manifests)
		clear(scratch.byID)
		scratch.Add(id, data)
		return scratch.Read(id.ID, func(entries []Entry) {
			for i := range entries {
				if entries[i].Position >= scratch.start {
					entries[i].Position = 0
				}
			}
			yield(entries)
		})
	}
}
