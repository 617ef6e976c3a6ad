// Package pipeline is how a Waybill pipeline is defined. Tagged structs and
// YAML both compile to a Spec, which is plain data: it is stored with each job,
// so any worker can run it.
package pipeline

// Version is the format of Spec that this release reads and writes.
const Version = 1

// Spec is a whole pipeline: what to load, what to check and what to make of it.
type Spec struct {
	Version     int       `json:"version"`
	Name        string    `json:"name"`
	Description string    `json:"description,omitempty"`
	Params      []Param   `json:"params,omitempty"`
	Tables      []Table   `json:"tables,omitempty"`
	Checks      []Check   `json:"checks,omitempty"`
	Derived     []Derived `json:"derived,omitempty"`
	Baskets     []Baskets `json:"baskets,omitempty"`
	Exports     []Export  `json:"exports,omitempty"`
	Report      []Section `json:"report,omitempty"`
	Retention   Retention `json:"retention,omitzero"`
}

// Param is a value that --set can change. SQL refers to it as @name.
type Param struct {
	Name string `json:"name"`
	// Type is Text, Integer, Decimal, Boolean, Date or List (comma-separated).
	Type        Type   `json:"type"`
	Default     string `json:"default"`
	Validate    string `json:"validate,omitempty"`
	Description string `json:"description,omitempty"`
}

// Check is a query over the loaded tables that must return no rows.
type Check struct {
	Name string `json:"name"`
	SQL  string `json:"sql"`
}

// Derived is a table or view made by one query.
type Derived struct {
	Name string `json:"name"`
	SQL  string `json:"sql"`
	View bool   `json:"view,omitempty"`
	// Needs names derived tables that must be fresh first, beyond those that SQL names.
	Needs []string `json:"needs,omitempty"`
	// OrderBy is the ORDER BY list of the exported file; the default is every column.
	OrderBy string `json:"order_by,omitempty"`
	// Internal marks a step towards other tables, which is not exported.
	Internal bool `json:"internal,omitempty"`
	// AdditiveOver names the one loaded table that an internal table's query reads,
	// if it may be run on that table's new rows alone and its result appended.
	AdditiveOver string `json:"additive_over,omitempty"`
}

// Baskets mines frequent itemsets and association rules. Each setting is a
// literal or "@param".
type Baskets struct {
	// SQL returns (basket, item), or (basket, items) with a text array.
	SQL   string   `json:"sql"`
	Needs []string `json:"needs,omitempty"`
	// Itemsets and Rules name the two tables that it fills.
	Itemsets      string `json:"itemsets"`
	Rules         string `json:"rules"`
	MinSupport    string `json:"min_support,omitempty"`
	MinConfidence string `json:"min_confidence"`
	// MinSize and MaxSize bound the distinct items of a basket; "" or 0 is no bound.
	MinSize string `json:"min_size,omitempty"`
	MaxSize string `json:"max_size,omitempty"`
	// Target is "frequent" (the default), "closed" or "maximal".
	Target string `json:"target,omitempty"`
	// Top, if above 0, keeps that many of the most frequent itemsets, and MinSupport does not apply.
	Top string `json:"top,omitempty"`
	// MaxLength bounds the items of an itemset or rule; "" or 0 is no bound.
	MaxLength string `json:"max_length,omitempty"`
	MinLift   string `json:"min_lift,omitempty"`
	// PruneRedundant, if "true", drops a rule when one with a smaller antecedent is at least as confident.
	PruneRedundant string `json:"prune_redundant,omitempty"`
}

// Export is a file written to the output folder. One named NAME.csv replaces
// the default export of the derived table NAME.
type Export struct {
	// File ends in .csv or .parquet.
	File string `json:"file"`
	SQL  string `json:"sql"`
}

// Section is one part of the report. A chart takes its labels from the query's
// first column and a series from each other column.
type Section struct {
	Title string `json:"title"`
	Note  string `json:"note,omitempty"`
	SQL   string `json:"sql"`
	Chart Chart  `json:"chart"`
	// Unit names what a chart's values measure, such as "GBP" or "orders".
	Unit string `json:"unit,omitempty"`
	// File is the export that holds the whole of a table that is cut short.
	File string `json:"file,omitempty"`
	// Finding also prints the section in the terminal at the end of a run.
	Finding bool `json:"finding,omitempty"`
}

// Chart is how a report section is drawn.
type Chart string

// The kinds of report section.
const (
	TableChart Chart = "table"
	BarChart   Chart = "bar"
	LineChart  Chart = "line"
	PieChart   Chart = "pie"
)
