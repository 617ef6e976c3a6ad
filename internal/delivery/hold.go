package delivery

import (
	"fmt"
	"strings"
)

// Reason is why a delivery is held or pending.
type Reason string

// The reasons for which a delivery is pending.
const (
	StillChanging Reason = "still_changing"
	MarkerMissing Reason = "marker_missing"
	DatedAhead    Reason = "dated_ahead"
	Unreachable   Reason = "unreachable"
)

// The reasons for which a delivery is held.
const (
	Unreadable          Reason = "unreadable"
	Empty               Reason = "empty"
	NoLayout            Reason = "no_layout"
	LostColumns         Reason = "lost_columns"
	ChangedHeader       Reason = "changed_header"
	AmbiguousStructure  Reason = "ambiguous_structure"
	InvalidTrailer      Reason = "invalid_trailer"
	MissingTimezone     Reason = "missing_timezone"
	AmbiguousValues     Reason = "ambiguous_values"
	ContradictoryValues Reason = "contradictory_values"
	TooManyRejects      Reason = "too_many_rejects"
	TooManyRemovals     Reason = "too_many_removals"
	AmbiguousDate       Reason = "ambiguous_date"
	FarFuture           Reason = "far_future"
	OutOfOrder          Reason = "out_of_order"
	Copy                Reason = "copy"
	PartialOverlap      Reason = "partial_overlap"
	DisjointList        Reason = "disjoint_list"
	RepeatedRows        Reason = "repeated_rows"
	Overwritten         Reason = "overwritten"
	Truncated           Reason = "truncated"
	BytesPruned         Reason = "bytes_pruned"
	RuleFailed          Reason = "hold_if"
	RefusedRow          Reason = "refused_row"
)

// Hold says why none of a delivery's rows load.
type Hold struct {
	Reason Reason `json:"reason"`
	// Message names the cause and the remedy. It may quote cell values.
	Message string `json:"message"`
	// Settings identifies the definition and flags under which the delivery was judged.
	Settings string `json:"settings,omitempty"`
}

// NewHold formats a Hold's message.
func NewHold(reason Reason, format string, args ...any) *Hold {
	return &Hold{Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// NewStillChangingHold is for a file that was written to during the run.
func NewStillChangingHold() *Hold {
	return NewHold(StillChanging, "it is still being written, and loads in the first run after it is complete")
}

// NewDownloadHold is for a file that could not be downloaded.
func NewDownloadHold(cause string) *Hold {
	return NewHold(Unreachable, "it could not be downloaded, and the next run tries again: %s", cause)
}

func (r Reason) status() Status {
	if r == StillChanging || r == MarkerMissing || r == DatedAhead || r == Unreachable {
		return Pending
	}
	return Held
}

// dependsOnEvidence reports whether another delivery of the same sender can change the verdict.
func (r Reason) dependsOnEvidence() bool {
	switch r {
	case AmbiguousValues, AmbiguousDate, TooManyRemovals, PartialOverlap, DisjointList, RepeatedRows, OutOfOrder, RuleFailed:
		return true
	}
	return false
}

// AcceptHint ends the message of a hold that a person can lift.
const AcceptHint = "; if that is right, run waybill accept"

// FormatForReplace returns a hold's message for a replace table, whose run fails and leaves no delivery to accept.
func FormatForReplace(hold *Hold) string {
	return strings.NewReplacer("run waybill accept or pass --force", "pass --force", "or run waybill accept", "or pass --force").Replace(hold.Message)
}

// NewRuleHold is for a delivery on which a hold_if rule has had some result.
func NewRuleHold(rule, result string) *Hold {
	return NewHold(RuleFailed, "the hold_if rule %q %s%s", rule, result, AcceptHint)
}

// NewRefusedHold is for a delivery with a row that a constraint, an index or a trigger on its table refuses.
func NewRefusedHold(line int64, cause string) *Hold {
	return NewHold(RefusedRow, "PostgreSQL refuses the row on line %d: %s; have the file corrected, or change the table and run waybill accept", line, cause)
}

// NewRefusedCorrectionHold is for a correction that would delete a row which a foreign key or a trigger protects.
func NewRefusedCorrectionHold(original *Entry, cause string) *Hold {
	return NewHold(RefusedRow, "it corrects %s (delivery %d), but PostgreSQL refuses to delete a row of that: %s; release the row and run waybill accept", original.Location, original.ID, cause)
}

// NewUnstorableHold is for a delivery with a record that no table of the database can store.
func NewUnstorableHold(line int64, cause string) *Hold {
	return NewHold(RefusedRow, "PostgreSQL cannot store the record on line %d: %s; have the file corrected", line, cause)
}
