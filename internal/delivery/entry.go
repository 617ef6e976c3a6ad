package delivery

import (
	"cmp"
	"slices"
	"time"

	"github.com/waybill-etl/waybill/internal/pattern"
	"github.com/waybill-etl/waybill/pipeline"
)

// Rules are the settings of a table that decide about its deliveries.
type Rules struct {
	// Mode is empty for a table with neither key nor mode.
	Mode        pipeline.Mode      `json:"mode"`
	Keyed       bool               `json:"keyed"`
	FileOrder   pipeline.FileOrder `json:"file_order"`
	OnOverwrite pipeline.Mode      `json:"on_overwrite"`
	AllowEmpty  bool               `json:"allow_empty"`
	Limits      pipeline.Limits    `json:"limits"`
	// PartitionColumns are those key columns of which equal values are necessary for two rows to affect each other.
	PartitionColumns []string `json:"partition_columns"`
	// HistorySince is the date from which old versions are complete. It is nil if none are stored.
	HistorySince *time.Time `json:"history_since"`
	// Settings identifies the definition and the flags, and Force lifts the limits.
	Settings string `json:"settings"`
	Force    bool   `json:"force"`
}

// Replaces reports whether the table holds exactly the files given.
func (r Rules) Replaces() bool { return r.Mode == pipeline.Replace || r.Mode == "" }

// Entry is a delivery in a run's plan.
type Entry struct {
	Delivery `json:"delivery"`
	// Before is its state before this run, and is zero for one that this run received.
	Before State `json:"before,omitzero"`
	// Available means that its bytes can be read, and Present that its file is among the run's inputs.
	Available bool `json:"available,omitempty"`
	Present   bool `json:"present,omitempty"`
	// Vacated means that its file has been moved, so that another at its location is no overwrite.
	Vacated bool `json:"vacated,omitempty"`
	// Read means that this run validates its records and counts them in the ledger.
	Read bool `json:"read,omitempty"`
	// Accepted exempts it from every hold that a person can lift.
	Accepted bool `json:"accepted,omitempty"`
	// Redelivered marks a file that was loaded as a Migrated delivery, and is not new to the table.
	Redelivered bool `json:"redelivered,omitempty"`
	// Suspicion holds it only if it turns out to change rows.
	Suspicion *Suspicion `json:"suspicion,omitempty"`
	// CopyCount is the number of further inputs with its bytes that this run found for a replace table.
	CopyCount int64 `json:"copy_count,omitempty"`
	// Modified means that its record must be saved although its status is the same.
	Modified bool `json:"modified,omitempty"`
	// RenewedFrom is the delivery of a keyed replace table whose bytes this one has.
	RenewedFrom int64 `json:"renewed_from,omitempty"`
	// Vanished marks a pending file that is gone before it was ready. Its record is deleted.
	Vanished bool `json:"vanished,omitempty"`
	// Unretained marks a stale delivery that cannot be read again, and whose rows stay as they are.
	Unretained bool `json:"unretained,omitempty"`

	// Date is the date in its name, and DeclaredOrder the date order of its layout or flags. BuildPlan needs them
	// for a delivery that is found, open, Stale or Migrated.
	Date          pattern.Date       `json:"-"`
	DeclaredOrder pipeline.DateOrder `json:"-"`
	// Stale marks a loaded delivery that would now be read differently.
	Stale bool `json:"-"`
	// Excluded marks an open delivery whose path an exclude pattern matches.
	Excluded bool `json:"-"`
	// KnownPartID is a known member or sheet that the archive or workbook at its location now has, or 0.
	KnownPartID int64 `json:"-"`

	// corrected means that this run's comparison of deliveries set the status Superseded.
	corrected bool
}

// State is the part of a delivery that decides where its rows stand.
type State struct {
	Status        Status    `json:"status"`
	AsOf          time.Time `json:"as_of"`
	BlocksRemoval bool      `json:"blocks_removal,omitempty"`
	IsProvisional bool      `json:"is_provisional,omitempty"`
}

// Suspicion is a hold that applies if the delivery changes a stored row.
type Suspicion struct {
	Hold *Hold `json:"hold"`
	// Deliveries, if set, limits that to the keys which one of them has.
	Deliveries []int64 `json:"deliveries,omitempty"`
}

// NewEntry starts a plan's entry for a logged delivery.
func NewEntry(d Delivery) *Entry {
	return &Entry{Delivery: d, Before: State{d.Status, d.AsOf, d.blocksRemoval(), d.IsProvisional()}, Available: d.BlobID != 0}
}

// IsNew reports whether the delivery's rows count after this run, and did not before.
func (e *Entry) IsNew() bool { return e.Status == Loaded && e.Before.Status != Loaded }

// IsRevoked reports whether the delivery's rows counted before this run, and no longer do.
func (e *Entry) IsRevoked() bool { return e.Status != Loaded && e.Before.Status == Loaded }

// IsCounted reports whether the delivery's records are in this run's ledger.
func (e *Entry) IsCounted() bool { return e.Read && !e.Status.IsOpen() && e.Hold == nil }

// IsChanged reports whether the delivery's record must be saved.
func (e *Entry) IsChanged() bool { return e.Read || e.Modified || e.Status != e.Before.Status }

// SetHold keeps a delivery from loading. The first hold stands.
func (e *Entry) SetHold(hold *Hold) {
	if e.Hold == nil {
		e.Hold, e.Status, e.Modified = hold, hold.Reason.status(), true
	}
}

// isExempt reports whether a person has accepted the delivery, or its rows were loaded before.
func (e *Entry) isExempt() bool { return e.Accepted || e.Redelivered || e.Before.Status == Loaded }

// Plan is what a run does with one table's deliveries.
type Plan struct {
	Rules Rules `json:"rules"`
	// Entries are in the order in which their rows count. They include every logged delivery that bears on the run.
	Entries []*Entry `json:"entries"`
	// FileCount is the number of the run's inputs for the table, and SkippedCount that of the known ones.
	FileCount    int `json:"file_count"`
	SkippedCount int `json:"skipped_count"`
	// RecomputesAll means that every loaded delivery is read again, and that hand edits are overwritten.
	RecomputesAll bool `json:"recomputes_all,omitempty"`
	// Unpartitioned means that a delivery's placeholder values have changed, so its rows may be anywhere.
	Unpartitioned bool `json:"unpartitioned,omitempty"`
}

// Select returns the entries that pass a test, in order.
func (p *Plan) Select(test func(*Entry) bool) []*Entry {
	return slices.DeleteFunc(slices.Clone(p.Entries), func(e *Entry) bool { return !test(e) })
}

// ListIDs returns the IDs of the entries that pass a test.
func (p *Plan) ListIDs(test func(*Entry) bool) []int64 {
	ids := []int64{}
	for _, e := range p.Entries {
		if test(e) {
			ids = append(ids, e.ID)
		}
	}
	return ids
}

// IndexByID maps the entries by their IDs.
func (p *Plan) IndexByID() map[int64]*Entry {
	index := make(map[int64]*Entry, len(p.Entries))
	for _, e := range p.Entries {
		index[e.ID] = e
	}
	return index
}

// Sort orders the entries by date, then by the run that received them, then by name.
func (p *Plan) Sort() {
	slices.SortStableFunc(p.Entries, func(a, b *Entry) int {
		if isMigrated := a.Kind == Migrated; isMigrated != (b.Kind == Migrated) {
			return map[bool]int{true: -1, false: 1}[isMigrated]
		}
		if order := a.AsOf.Compare(b.AsOf); order != 0 {
			return order
		}
		if p.Rules.FileOrder == pipeline.ByName && !a.Details.Dated && !b.Details.Dated {
			return cmp.Or(compareNames(&a.Delivery, &b.Delivery), cmp.Compare(a.RunID, b.RunID))
		}
		if order := cmp.Compare(a.RunID, b.RunID); order != 0 {
			return order
		}
		return compareNames(&a.Delivery, &b.Delivery)
	})
}

// listPredecessors maps each entry to the last loaded one before it in its series.
func (p *Plan) listPredecessors() map[*Entry]*Entry {
	predecessors, last := map[*Entry]*Entry{}, map[string]*Entry{}
	for _, e := range p.Entries {
		if previous := last[e.Series]; previous != nil {
			predecessors[e] = previous
		}
		// A correction may have another name, and so be of another series than its original.
		if e.Status == Loaded || e.corrected || e.Status == Superseded && e.Hold == nil && e.Details.Dated {
			last[e.Series] = e
		}
	}
	return predecessors
}
