package ledger

import (
	"fmt"
	"strings"
)

// Operation is what a run does at an origin.
type Operation string

// The operations.
const (
	List     Operation = "list"
	Download Operation = "download"
	Archive  Operation = "archive"
)

// OriginFailure is a path that could not be listed, or a file that could not be downloaded or archived.
// The run does the rest of its work, and then fails.
type OriginFailure struct {
	Location  string    `json:"location"`
	Operation Operation `json:"operation"`
	// Cause has no credentials and no cell values.
	Cause string `json:"cause"`
}

func (f OriginFailure) String() string {
	if f.Operation == List {
		return fmt.Sprintf("%s is unreachable: %s", f.Location, f.Cause)
	}
	return fmt.Sprintf("cannot %s %s: %s", f.Operation, f.Location, f.Cause)
}

// FormatOriginFailures returns the error of a run with these failures.
func FormatOriginFailures(failures []OriginFailure) string {
	const maxListed = 3
	var messages []string
	for _, failure := range failures[:min(len(failures), maxListed)] {
		messages = append(messages, failure.String())
	}
	if len(failures) > maxListed {
		messages = append(messages, "and more, which 'waybill runs RUN --json' lists")
	}
	return strings.Join(messages, "; ")
}

// HasFailedOnlyAtOrigins reports whether the run has taken all its steps, with failures at its origins.
func (r Run) HasFailedOnlyAtOrigins() bool {
	return len(r.OriginFailures) > 0 && len(r.Steps) > 0 && !r.Steps[len(r.Steps)-1].Finished.IsZero()
}
