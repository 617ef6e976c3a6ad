// Package delivery decides what becomes of each file: whether it is known, new, held or to be read again, and
// where it stands in its table's order. It uses no database, clock or file.
package delivery

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/waybill-etl/waybill/internal/ledger"
	"github.com/waybill-etl/waybill/internal/origin"
	"github.com/waybill-etl/waybill/internal/row"
	"github.com/waybill-etl/waybill/internal/source"
	"github.com/waybill-etl/waybill/pipeline"
)

// Status says whether a delivery's rows count.
type Status string

// The statuses.
const (
	Loaded     Status = "loaded"
	Pending    Status = "pending"
	Held       Status = "held"
	Superseded Status = "superseded"
	Reverted   Status = "reverted"
)

// Statuses lists every Status.
var Statuses = []Status{Loaded, Pending, Held, Superseded, Reverted}

// IsOpen reports whether the delivery may still load.
func (s Status) IsOpen() bool { return s == Held || s == Pending }

// Kind is where a delivery came from.
type Kind string

// The kinds. A Migrated file was loaded before deliveries were logged, so it has no bytes and precedes all others.
const (
	File     Kind = "file"
	Extract  Kind = "extract"
	Migrated Kind = "migrated"
)

// Delivery is one content of one file, or one extract of a database table, for one table.
type Delivery struct {
	ID int64 `json:"id" db:"id"`
	// RunID is the run that received it.
	RunID    int64  `json:"run_id" db:"run_id"`
	Kind     Kind   `json:"kind" db:"kind"`
	Location string `json:"location" db:"location"`
	Sender   string `json:"sender,omitempty" db:"sender"`
	// Series is Location without its date, and with its sheet. A delivery's predecessor is in its series.
	Series string `json:"series" db:"series"`
	SHA256 string `json:"sha256,omitempty" db:"sha256"`
	// BlobID is 0 if the bytes are not retained.
	BlobID int64     `json:"blob_id,omitempty" db:"blob_id"`
	AsOf   time.Time `json:"as_of" db:"as_of"`
	Status Status    `json:"status" db:"status"`
	// ReplacedBy is the delivery that superseded this one or, for an undated list, its next version.
	ReplacedBy int64 `json:"replaced_by,omitempty" db:"replaced_by"`
	// Hold stays set on a held delivery that is superseded or dismissed.
	Hold     *Hold         `json:"hold,omitempty" db:"hold"`
	Decision *Decision     `json:"decision,omitempty" db:"decision"`
	Counts   ledger.Counts `json:"counts,omitzero" db:"counts"`
	Details  Details       `json:"details" db:"details"`
}

// Decision records who last accepted or reverted a delivery, and why.
type Decision struct {
	Actor  string    `json:"actor"`
	Reason string    `json:"reason"`
	Time   time.Time `json:"time"`
}

// Details say how a delivery was read, and hold what later ones are compared with.
type Details struct {
	Size    int64     `json:"size"`
	ModTime time.Time `json:"mod_time,omitzero"`
	// Root is the directory below which Location is searched for a date.
	Root string `json:"root,omitempty"`
	// Sheet is set if the table's sheet has placeholders, which makes each sheet a delivery.
	Sheet string `json:"sheet,omitempty"`
	Dated bool   `json:"dated,omitempty"`
	// NameOrder is how day and month are ordered in the names of its series, if that is known.
	NameOrder pipeline.DateOrder `json:"name_order,omitempty"`
	// Values are those of the placeholders, by column.
	Values map[string]string `json:"values,omitempty"`

	Layout string `json:"layout"`
	Delta  bool   `json:"delta,omitempty"`
	// SuppliesAsOf means that the column as_of receives the date.
	SuppliesAsOf bool `json:"supplies_as_of,omitempty"`
	// Missing are the columns for which it has no header.
	Missing []string `json:"missing,omitempty"`
	Headers Headers  `json:"headers,omitempty"`
	Flags   Flags    `json:"flags,omitzero"`
	// SpareHeaders are unused headers that a column could be read from or, with HasOptionalKeys, all unused ones.
	SpareHeaders    []string `json:"spare_headers,omitempty"`
	HasOptionalKeys bool     `json:"has_optional_keys,omitempty"`
	// UnusedHeaderCount counts the headers that no column reads.
	UnusedHeaderCount int `json:"unused_header_count,omitempty"`
	// DirectoryColumns are the columns without a header that a directory such as region=north fills.
	DirectoryColumns []string `json:"directory_columns,omitempty"`
	// Fingerprint identifies the parts of the definition that its rows depend on.
	Fingerprint string          `json:"fingerprint,omitempty"`
	Conventions row.Conventions `json:"conventions,omitempty"`
	Evidence    row.Evidence    `json:"evidence,omitempty"`
	// FinalNewline is nil for a file that is not plain text.
	FinalNewline *bool `json:"final_newline,omitempty"`

	// Groups are the complete_for groups of a list. A held list also has those of its predecessor.
	Groups HashSet `json:"groups,omitempty"`
	// Versions are the undated lists that it is the next version of, and Parts the earlier files of its own list.
	Versions []int64 `json:"versions,omitempty"`
	Parts    []int64 `json:"parts,omitempty"`
	// NotPart marks a held list that shares most keys with a loaded one.
	NotPart bool `json:"not_part,omitempty"`

	// In an append table, Extends is the delivery whose records this one starts with, and RecordCount and
	// RecordDigest identify its own. RowSample has its smallest row hashes.
	Extends      int64   `json:"extends,omitempty"`
	RecordCount  int64   `json:"record_count,omitempty"`
	RecordDigest uint64  `json:"record_digest,omitempty"`
	RowSample    HashSet `json:"row_sample,omitempty"`
}

// Headers maps each column whose header in a file is not its name to that header.
type Headers map[string]string

// Flags are the command-line settings under which a file is read.
type Flags struct {
	Encoding  string               `json:"encoding,omitempty"`
	DateOrder pipeline.DateOrder   `json:"date_order,omitempty"`
	Decimal   pipeline.DecimalMark `json:"decimal,omitempty"`
}

// Override returns f with each value that is set in both replaced by that of other.
func (f Flags) Override(other Flags) Flags {
	return Flags{override(f.Encoding, other.Encoding), override(f.DateOrder, other.DateOrder), override(f.Decimal, other.Decimal)}
}

func override[T ~string](stored, given T) T {
	if stored == "" {
		return ""
	}
	return cmp.Or(given, stored)
}

// HashSet is a sorted list of hashes, eight bytes each.
type HashSet []byte

// NewHashSet sorts and packs hashes.
func NewHashSet(hashes []uint64) (set HashSet) {
	for _, hash := range slices.Sorted(slices.Values(hashes)) {
		set = binary.BigEndian.AppendUint64(set, hash)
	}
	return set
}

// All yields the hashes in ascending order.
func (s HashSet) All(yield func(uint64) bool) {
	for packed := range slices.Chunk(s, 8) {
		if !yield(binary.BigEndian.Uint64(packed)) {
			return
		}
	}
}

// Len is the number of hashes.
func (s HashSet) Len() int { return len(s) / 8 }

// IsProvisional reports whether the delivery only stands for a file that is not ready. The next run takes that file anew.
func (d *Delivery) IsProvisional() bool { return d.Status == Pending && d.Hold.Reason != DatedAhead }

// IsList reports whether the delivery is a full list for some groups.
func (d *Delivery) IsList() bool { return len(d.Details.Groups) > 0 && !d.Details.Delta }

// blocksRemoval reports whether the delivery is a part of a list that did not load.
func (d *Delivery) blocksRemoval() bool {
	return d.Hold != nil && d.Status != Reverted && d.Status != Loaded && d.IsList() && !d.Details.NotPart
}

// slot identifies the file, or the sheet of it, that a delivery came in.
func (d *Delivery) slot() string { return d.Location + "\x00" + d.Details.Sheet }

// identifyRows is equal for deliveries that have the same bytes, sheet and values from their paths.
func (d *Delivery) identifyRows() string {
	return fmt.Sprintf("%s %q %q", d.SHA256, d.Details.Sheet, d.Details.Values)
}

// listEnclosingSlots returns the delivery's slot, and those that its workbook and its zip archive have if they are unreadable.
func (d *Delivery) listEnclosingSlots() []string {
	slots := []string{d.slot(), d.Location + "\x00"}
	for directory := d.Location; strings.Contains(directory, "/"); {
		if directory, _, _ = strings.CutLast(directory, "/"); source.IsZip(directory) {
			slots = append(slots, directory+"\x00")
		}
	}
	return slots
}

// family is equal for deliveries that may show each other's conventions: those of a declared sender,
// or else those whose locations differ only in digits.
func (d *Delivery) family() string {
	if d.Sender != "" {
		return d.Sender
	}
	return "\x00" + removeDigits(d.Series)
}

func removeDigits(text string) string {
	return strings.Map(func(r rune) rune {
		if '0' <= r && r <= '9' {
			return -1
		}
		return r
	}, text)
}

// compareNames orders by natural name order without the extension, so that "stock (1).csv" follows "stock.csv".
func compareNames(a, b *Delivery) int {
	stem := func(location string) string {
		location = strings.TrimSuffix(source.TrimEncryption(location), ".gz")
		return strings.TrimSuffix(location, path.Ext(location))
	}
	if order := origin.CompareNatural(stem(a.Location), stem(b.Location)); order != 0 {
		return order
	}
	return origin.CompareNatural(a.slot(), b.slot())
}
