// Package changeset is what a mode hands to the publisher: the rows to write and to delete, staged in PostgreSQL.
package changeset

import (
	"fmt"

	"github.com/waybill-etl/waybill/internal/ledger"
	"github.com/waybill-etl/waybill/internal/store"
)

// CreditColumn says in whose ledger a row of ChangeSet.Rows counts: a delivery's ID, Restored or Adopted.
// Where it is NULL, that is the row's own _file.
const CreditColumn = "_waybill_credit"

// The credits of the rows that are outside the ledger's sum.
const (
	Restored = 0
	Adopted  = -1
)

// ChangeSet is how one table must change. Each relation is a quoted name, or "" if there is none.
// The zero ChangeSet changes nothing.
type ChangeSet struct {
	// Rows has the table's shape, and also CreditColumn if HasCredits. In a keyed table it has each key once,
	// and a row is inserted or replaces the one with its key. Otherwise all are inserted.
	Rows       string `json:"rows,omitempty"`
	HasCredits bool   `json:"has_credits,omitempty"`
	// OnlyDelivery, unless it is 0 or HasCredits is set, is the _file of all of Rows, which spares reading that column.
	OnlyDelivery int64 `json:"only_delivery,omitempty"`
	// KeyIndex is the unique index of Rows, if that is to become the table.
	KeyIndex string `json:"key_index,omitempty"`
	// IgnoresAsOf means that a row whose as_of alone differs counts as unchanged.
	IgnoresAsOf bool `json:"ignores_as_of,omitempty"`

	// DeleteWhere is the condition for the table's rows t to delete, or "".
	DeleteWhere string `json:"delete_where,omitempty"`
	// LimitsShrinking refuses a publish that leaves too few rows.
	LimitsShrinking bool `json:"limits_shrinking,omitempty"`

	// Orphans has all that the orphan table is to hold.
	Orphans string `json:"orphans,omitempty"`
	// ClosedVersions has the old versions to store, and ObsoleteVersions the key, _file and end of those to delete.
	ClosedVersions   string `json:"closed_versions,omitempty"`
	ObsoleteVersions string `json:"obsolete_versions,omitempty"`

	// Counts has, by delivery, the records that are accounted for without being in Rows.
	Counts map[int64]ledger.Counts `json:"counts,omitempty"`
	// ConfirmedCount is the number of rows of unretained deliveries that a record was equal to.
	ConfirmedCount int64 `json:"confirmed_count,omitempty"`

	SupersededRejects []store.RecordPosition `json:"superseded_rejects,omitempty"`
	FixUpdates        []store.FixUpdate      `json:"fix_updates,omitempty"`
	// CachedManifests are those from this run that stay, and DroppedManifests the deliveries whose earlier ones go.
	CachedManifests  []store.Manifest `json:"manifests,omitempty"`
	DroppedManifests []int64          `json:"dropped_manifests,omitempty"`
}

// BuildCreditSQL returns the credit of the row s of Rows.
func (c *ChangeSet) BuildCreditSQL() string {
	switch {
	case c.HasCredits:
		return "coalesce(s." + CreditColumn + ", s._file)"
	case c.OnlyDelivery != 0:
		return fmt.Sprint(c.OnlyDelivery, "::bigint")
	}
	return "s._file"
}

// AddCounts adds to the counts of a delivery.
func (c *ChangeSet) AddCounts(deliveryID int64, counts ledger.Counts) {
	if c.Counts == nil {
		c.Counts = map[int64]ledger.Counts{}
	}
	c.Counts[deliveryID] = c.Counts[deliveryID].Add(counts)
}
