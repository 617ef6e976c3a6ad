package ledger

import "time"

// Status is how far a run has come.
type Status string

// The statuses. A run that failed after it published left derived tables stale.
const (
	Running   Status = "running"
	Succeeded Status = "succeeded"
	Failed    Status = "failed"
	Cancelled Status = "cancelled"
)

// Run is all that is known of one run. It is what --json prints.
type Run struct {
	ID        string    `json:"run"`
	Pipeline  string    `json:"pipeline"`
	Schema    string    `json:"schema"`
	Job       string    `json:"job"`
	Status    Status    `json:"status"`
	Published bool      `json:"published"`
	DryRun    bool      `json:"dry_run,omitempty"`
	Error     string    `json:"error,omitempty"`
	Started   time.Time `json:"started"`
	Finished  time.Time `json:"finished,omitzero"`
	// Outputs are the paths of the files written, report.html among them.
	Outputs []string          `json:"outputs"`
	Held    []Held            `json:"held"`
	Tables  map[string]Counts `json:"tables"`
	// Pending are the files that may load in a later run, and Deliveries those that this run received or changed.
	Pending    []Held     `json:"pending,omitempty"`
	Deliveries []Delivery `json:"deliveries,omitempty"`
	// DeliveriesOmitted counts the deliveries beyond MaxDeliveries, which waybill.deliveries alone has.
	DeliveriesOmitted int `json:"deliveries_omitted,omitempty"`
	// OriginFailures make the run fail after its last step. ArchivedFiles counts the files that it moved.
	OriginFailures []OriginFailure `json:"origin_failures,omitempty"`
	ArchivedFiles  int             `json:"archived_files,omitempty"`
	// Order lists the keys of Tables as the definition has them.
	Order []string `json:"-"`
	// Notes name the files and columns that were left unused or not found.
	Notes   []string `json:"notes,omitempty"`
	Rejects []Cause  `json:"rejects,omitempty"`
	Orphans []Cause  `json:"orphans,omitempty"`
	// Samples are the rows of a failed check, or what a dry run would change.
	Samples []ResultSet `json:"samples,omitempty"`
	// Findings are the report sections that the terminal shows too.
	Findings []ResultSet `json:"findings,omitempty"`
	Steps    []Step      `json:"steps,omitempty"`
}

// Held is a file of which no row was loaded. Table is empty if it fits none.
type Held struct {
	File  string `json:"file"`
	Table string `json:"table,omitempty"`
	Cause string `json:"cause"`
	// ID is its delivery's, and Reason the kind of its Cause. A run that failed has neither.
	ID     int64  `json:"id,omitempty"`
	Reason string `json:"reason,omitempty"`
	// IsRepeated means that an earlier run has reported it.
	IsRepeated bool `json:"repeated,omitempty"`
}

// Delivery is a delivery as one run left it. Its Counts are zero unless that run read it.
type Delivery struct {
	ID       int64     `json:"id"`
	Table    string    `json:"table"`
	Sender   string    `json:"sender,omitempty"`
	Location string    `json:"location"`
	AsOf     time.Time `json:"as_of"`
	Status   string    `json:"status"`
	Counts   Counts    `json:"counts,omitzero"`
}

// Cause is a group of rows that were rejected, or orphaned, for one reason.
type Cause struct {
	Table    string    `json:"table"`
	Cause    string    `json:"cause"`
	Rows     int64     `json:"rows"`
	Examples []Example `json:"examples"`
}

// Example is one row of a Cause.
type Example struct {
	// ID is set for an open reject that is listed from the log.
	ID   int64  `json:"id,omitempty"`
	File string `json:"file"`
	Line int64  `json:"line"`
	// Message has the values, which the group's Cause leaves out.
	Message string `json:"message"`
	Raw     string `json:"raw"`
}

// Step is one node of the run's DAG. The chunks of a table count as one step.
type Step struct {
	// Name is the activity and its subject, as in "Validate orders".
	Name  string   `json:"name"`
	Needs []string `json:"needs,omitempty"`
	// Started and Finished are zero for a step that has not finished.
	Started  time.Time `json:"started,omitzero"`
	Finished time.Time `json:"finished,omitzero"`
}

// ResultSet is the result of a query, as PostgreSQL prints it. NULL is empty.
type ResultSet struct {
	Title   string     `json:"title"`
	Columns []Heading  `json:"columns"`
	Rows    [][]string `json:"rows"`
	// Total counts all of the query's rows, of which Rows may be the first few.
	Total int64 `json:"total"`
}

// Heading is one column of a ResultSet.
type Heading struct {
	Name    string `json:"name"`
	Numeric bool   `json:"numeric,omitempty"`
}

// Progress is how far a running load has come with one table.
type Progress struct {
	Table      string `json:"table"`
	Chunks     int    `json:"chunks"`
	ChunksDone int    `json:"chunks_done"`
	Rows       int64  `json:"rows"`
	// Bytes and BytesDone are set, in place of Rows, for the run's downloads. Their Table is "(download)".
	Bytes     int64 `json:"bytes,omitempty"`
	BytesDone int64 `json:"bytes_done,omitempty"`
}
