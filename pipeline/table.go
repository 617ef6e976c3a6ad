package pipeline

// Table is a PostgreSQL table that is loaded from files or from another table.
type Table struct {
	Name string `json:"name"`
	// Mode defaults to Upsert for a table with a Key. Without either it stays empty, which
	// is Replace, except that a run stops before it drops the rows of a file that is gone.
	Mode Mode     `json:"mode"`
	Key  []string `json:"key,omitempty"`
	// CompleteFor makes a delivery the full list for each value of these columns.
	CompleteFor []string `json:"complete_for,omitempty"`

	// Files are patterns such as "*line*.csv". Without any, headers alone decide.
	Files []string `json:"files,omitempty"`
	// Exclude are patterns for files that the table never reads.
	Exclude []string `json:"exclude,omitempty"`
	Sheet   string   `json:"sheet,omitempty"`
	// ReadyMarker is a file that must exist beside a data file before that loads, such as "*.done".
	ReadyMarker string `json:"ready_marker,omitempty"`
	// MinFileAge is how long a file must be unmodified before it loads. The default is 10s in a schedule, else 0.
	MinFileAge Duration `json:"min_file_age,omitempty"`
	// FileOrder orders undated files whose names and arrival disagree.
	FileOrder FileOrder `json:"file_order,omitempty"`
	// OnOverwrite is Append or Replace: what an undated file that is written anew does in an Append table.
	OnOverwrite Mode `json:"on_overwrite,omitempty"`
	// AllowEmpty loads a file without rows as a delivery that changes nothing.
	AllowEmpty bool `json:"allow_empty,omitempty"`
	// Postgres is read when no file is given for the table.
	Postgres *Postgres `json:"postgres,omitempty"`
	// Optional lets a run go on without a source, and leaves the table as it is.
	Optional bool `json:"optional,omitempty"`

	Columns []Column `json:"columns"`
	// Layouts are the forms in which the table arrives. A built Spec has at least one.
	Layouts []Layout `json:"layouts,omitempty"`
	// Nulls are cell values that mean blank, in every column.
	Nulls []string `json:"nulls,omitempty"`
	Skip  []Skip   `json:"skip,omitempty"`

	References []Reference `json:"references,omitempty"`
	// Orphans names the table that holds rows whose parent is unknown.
	Orphans string `json:"orphans,omitempty"`
	// RejectsView names a view of this table's rejects.
	RejectsView string      `json:"rejects_view,omitempty"`
	Bookkeeping Bookkeeping `json:"bookkeeping"`
	Limits      Limits      `json:"limits"`
	// HoldIf are queries over the relation "incoming". A delivery for which one returns rows is held.
	HoldIf    []Check    `json:"hold_if,omitempty"`
	History   History    `json:"history,omitzero"`
	Freshness *Freshness `json:"freshness,omitempty"`
}

// Mode says what a table holds after a run.
type Mode string

const (
	// Upsert keeps earlier rows, adds new keys and updates changed ones.
	Upsert Mode = "upsert"
	// Append keeps the rows of every delivery. It is for a table without a key.
	Append Mode = "append"
	// Replace leaves exactly the rows of the files given.
	Replace Mode = "replace"
)

// Postgres is a table that serves as a source.
type Postgres struct {
	// Table is "name", "schema.name" or "@param".
	Table string `json:"table"`
	// URLFrom is the environment variable that names the server. Where it is
	// unset, the table is in the target database.
	URLFrom string `json:"url_from,omitempty"`
}

// Skip filters out the rows whose cell in Column is one of Values, or is blank
// where there are no Values.
type Skip struct {
	Column string   `json:"column"`
	Values []string `json:"values,omitempty"`
}

// Reference is a foreign key from Columns to the key of Table.
type Reference struct {
	Columns []string `json:"columns"`
	Table   string   `json:"table"`
}

// Bookkeeping names the columns that Waybill adds to a keyed table. The
// defaults are _hash, _updated_at and, with CompleteFor, removed_at.
type Bookkeeping struct {
	Hash      string `json:"hash,omitempty"`
	UpdatedAt string `json:"updated_at,omitempty"`
	RemovedAt string `json:"removed_at,omitempty"`
}

// Every loaded row carries the ID of its file in waybill.files, and its line.
const (
	FileColumn = "_file"
	LineColumn = "_line"
)

// An orphan table has these columns after those of its table.
const (
	ReasonColumn    = "reason"
	FirstSeenColumn = "first_seen"
	RawColumn       = "raw_record"
)

// Limits say when a file is too suspect to load.
type Limits struct {
	Rejected Limit `json:"rejected"`
	Removed  Limit `json:"removed"`
}

// Limit is exceeded by a count that is over both Percent of the total and Rows.
// The zero Limit stands for the default.
type Limit struct {
	Percent float64 `json:"percent"`
	Rows    int64   `json:"rows"`
	// Zero says that 0 percent and 0 rows are meant, and not the default.
	Zero bool `json:"zero,omitempty"`
}

// IsExceeded reports whether count is over both Rows and Percent of total.
func (l Limit) IsExceeded(count, total int64) bool {
	return count > l.Rows && float64(count)*100 > l.Percent*float64(total)
}
