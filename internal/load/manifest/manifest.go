// Package manifest encodes what reading a delivery found: for each record, its line and its hashes.
// Changes are computed from manifests, so that only the rows which change a table have to reach PostgreSQL.
package manifest

import "encoding/binary"

// Kind is what a record gives.
type Kind uint8

// The kinds. A Fixed record was rejected, and gave a row with a stored fix. A Rejected one is listed only if its
// key is readable.
const (
	Valid Kind = iota
	Fixed
	Rejected
	Removal
)

// Entry describes one record.
type Entry struct {
	// Record is the hash of its text, or for a Fixed one the ID of its fix.
	Record uint64
	// Key, Row and Group are the hashes of its key, of all its values, and of its complete_for columns.
	Key, Row, Group uint64
	Line            int64
	// Position, unless it is 0, is where a Set has the hashes of a Valid entry.
	Position int32
	Kind     Kind
	// Staged means that its row was sent to the staging table.
	Staged bool
}

// ID identifies the manifest that one run wrote for a delivery.
type ID struct {
	DeliveryID int64 `json:"delivery_id"`
	RunID      int64 `json:"run_id"`
}

// SegmentID identifies a part of a manifest.
type SegmentID struct {
	ID
	FirstLine int64
}

// A segment is a sequence of entries and of ranges.
//
// An entry starts with a varint of its distance from the previous line and these flags. Group follows if it differs
// from that of the previous entry, and then the other hashes.
//
// A range stands for consecutive lines whose records are consecutive Valid entries of another segment, its base.
// It starts likewise, with rangeFlags. Then come varints of the base's index in the order of first use, its SegmentID
// if this is that use, the index of the first entry among the base's Valid ones, and their number.
const (
	kindMask   = 3
	stagedFlag = 4
	groupFlag  = 8
	flagBits   = 4
	// No Removal is staged.
	rangeFlags = int64(Removal) | stagedFlag
)

// MinEntryBytes is the size of the smallest encoded entry.
const MinEntryBytes = 25

// Encoder encodes one segment. The zero Encoder is ready for use.
type Encoder struct {
	// Set has the Positions of the entries. Without one, no ranges are written.
	Set       *Set
	FirstLine int64

	data      []byte
	lastLine  int64
	lastGroup uint64
	// bases has the index of each one.
	bases map[SegmentID]int
	// The open range is from rangeStart to rangeEnd, and may grow to rangeLimit.
	rangeStart, rangeEnd, rangeLimit int32
}

// Len is about the size of the segment so far.
func (c *Encoder) Len() int { return len(c.data) }

// Add appends an entry, whose line must be after the previous one.
func (c *Encoder) Add(e Entry) {
	if e.Position == c.rangeEnd && e.Position < c.rangeLimit && e.Line == c.lastLine+1 {
		c.rangeEnd, c.lastLine = c.rangeEnd+1, e.Line
		return
	}
	if c.closeRange(); len(c.data) == 0 {
		c.FirstLine = e.Line
	}
	if e.Position != 0 && c.Set != nil {
		c.openRange(e)
	} else {
		c.addEntry(e)
	}
	c.lastLine = e.Line
}

func (c *Encoder) addEntry(e Entry) {
	head := uint64(e.Line-c.lastLine)<<flagBits | uint64(e.Kind)
	if e.Staged {
		head |= stagedFlag
	}
	if e.Group == c.lastGroup {
		c.data = binary.AppendUvarint(c.data, head)
	} else {
		c.data, c.lastGroup = binary.LittleEndian.AppendUint64(binary.AppendUvarint(c.data, head|groupFlag), e.Group), e.Group
	}
	c.data = binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(c.data, e.Record), e.Key), e.Row)
}

func (c *Encoder) appendNumbers(numbers ...int64) {
	for _, number := range numbers {
		c.data = binary.AppendUvarint(c.data, uint64(number))
	}
}

func (c *Encoder) openRange(e Entry) {
	base := c.Set.findSegment(e.Position)
	c.appendNumbers((e.Line-c.lastLine)<<flagBits | rangeFlags)
	if index, isKnown := c.bases[base.id]; isKnown {
		c.appendNumbers(int64(index))
	} else {
		c.appendNumbers(int64(len(c.bases)), base.id.DeliveryID, base.id.RunID, base.id.FirstLine)
		if c.bases == nil {
			c.bases = map[SegmentID]int{}
		}
		c.bases[base.id] = len(c.bases)
	}
	c.appendNumbers(int64(e.Position - base.start))
	c.rangeStart, c.rangeEnd, c.rangeLimit = e.Position, e.Position+1, base.end
}

func (c *Encoder) closeRange() {
	if c.rangeLimit != 0 {
		c.appendNumbers(int64(c.rangeEnd - c.rangeStart))
		c.rangeLimit = 0
	}
}

// Close returns the segment, which is valid until the next Add, and the manifests of its bases. It starts the next segment.
func (c *Encoder) Close() (data []byte, bases []ID) {
	c.closeRange()
	for base := range c.bases {
		bases = append(bases, base.ID)
	}
	data, c.data, c.lastLine, c.lastGroup, c.bases = c.data, c.data[:0], 0, 0, nil
	return data, bases
}
