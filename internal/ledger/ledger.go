// Package ledger is the account that a run gives of itself.
package ledger

// Counts says where the rows of a table, or of one file, went. Removed and
// the counts after it are outside the sum.
type Counts struct {
	Files        int   `json:"files"`
	FilesSkipped int   `json:"files_skipped"`
	Read         int64 `json:"read"`
	Inserted     int64 `json:"inserted"`
	Updated      int64 `json:"updated"`
	Unchanged    int64 `json:"unchanged"`
	Duplicate    int64 `json:"duplicate"`
	Filtered     int64 `json:"filtered"`
	Rejected     int64 `json:"rejected"`
	Orphaned     int64 `json:"orphaned"`
	Removed      int64 `json:"removed"`
	Adopted      int64 `json:"adopted"`
	// Restored rows took their values from an earlier delivery, because a later one was reverted or corrected.
	Restored int64 `json:"restored,omitempty"`
	// Fixed records were valid with a stored fix.
	Fixed int64 `json:"fixed,omitempty"`
	// Unretained rows were not recomputed, because the bytes of their deliveries cannot be read again.
	Unretained int64 `json:"unretained,omitempty"`
}

// Add returns the sum of two Counts.
func (c Counts) Add(other Counts) Counts {
	return Counts{
		Files: c.Files + other.Files, FilesSkipped: c.FilesSkipped + other.FilesSkipped, Read: c.Read + other.Read,
		Inserted: c.Inserted + other.Inserted, Updated: c.Updated + other.Updated, Unchanged: c.Unchanged + other.Unchanged,
		Duplicate: c.Duplicate + other.Duplicate, Filtered: c.Filtered + other.Filtered, Rejected: c.Rejected + other.Rejected,
		Orphaned: c.Orphaned + other.Orphaned, Removed: c.Removed + other.Removed, Adopted: c.Adopted + other.Adopted,
		Restored: c.Restored + other.Restored, Fixed: c.Fixed + other.Fixed, Unretained: c.Unretained + other.Unretained,
	}
}

// Accounted is the number of rows whose fate is known. It must equal Read.
func (c Counts) Accounted() int64 {
	return c.Inserted + c.Updated + c.Unchanged + c.Duplicate + c.Filtered + c.Rejected + c.Orphaned
}
