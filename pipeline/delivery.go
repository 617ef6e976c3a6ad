package pipeline

// AsOf is the placeholder for a delivery's date, and the name of the column that receives it.
const AsOf = "as_of"

// CompleteForAll as the only entry of CompleteFor makes a delivery the full list
// for the whole table, unless the table has a column of that name.
const CompleteForAll = "all"

// FileOrder says which of two undated files is the newer.
type FileOrder string

// The file orders.
const (
	ByName    FileOrder = "name"
	ByArrival FileOrder = "arrival"
)

// Retention says how long Waybill keeps what it has received, counted from arrival.
type Retention struct {
	// Files is for the bytes of delivered files. The default is 90d.
	Files Duration `json:"files,omitempty"`
	// History is for the old versions of rows. The default is Forever.
	History Duration `json:"history,omitempty"`
	// Runs is for the records of runs. The default is Forever.
	Runs Duration `json:"runs,omitempty"`
}

// History configures the view and the function that show the versions of a keyed table's rows.
type History struct {
	Disabled bool `json:"disabled,omitempty"`
	// Name is the view's. The default is TABLE_history.
	Name string `json:"name,omitempty"`
	// Ignore are columns whose changes start no new version.
	Ignore []string `json:"ignore,omitempty"`
}

// Freshness says when each sender's delivery is due.
type Freshness struct {
	// Deadline is a cron expression, evaluated in Timezone. The default zone is UTC.
	Deadline string `json:"deadline"`
	Timezone string `json:"timezone,omitempty"`
	// Senders are expected even if they have never delivered, and those in Ignore never are.
	Senders []string `json:"senders,omitempty"`
	Ignore  []string `json:"ignore,omitempty"`
}
