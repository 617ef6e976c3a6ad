package pipeline

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
)

// DefaultLayout names the layout of a table that declares none.
const DefaultLayout = "default"

// Build completes a definition and checks the whole of it. In the result the
// defaults are filled in, parents come before their children, and derived
// tables come after those they need. Building it again changes nothing.
// The error is a Problems.
func Build(s Spec) (Spec, error) {
	built, err := s.clone()
	if err != nil {
		return Spec{}, Problems{{Message: err.Error()}}
	}
	built.fillDefaults()
	c := checker{spec: &built}
	for _, table := range s.Tables {
		for _, column := range table.Columns {
			if column.flaw != "" {
				c.add(tablePath(table.Name).to("columns", column.Name), "%s", column.flaw)
			}
		}
	}
	c.checkSpec()
	c.orderTables()
	c.orderSteps()
	if len(c.Problems) > 0 {
		return Spec{}, c.Problems
	}
	return built, nil
}

// clone copies a Spec by way of its stored form, so the copy equals what a
// worker reads back: empty lists and maps are nil.
func (s *Spec) clone() (Spec, error) {
	var copied Spec
	stored, err := json.Marshal(s)
	if err == nil {
		err = json.Unmarshal(stored, &copied)
	}
	if err != nil {
		return Spec{}, fmt.Errorf("the definition cannot be stored: %w", err)
	}
	return copied, nil
}

func (s *Spec) fillDefaults() {
	s.eachDefault(fill[string], fill[Limit])
	fill(&s.Version, Version)
	s.eachQuery(func(_ path, sql *string) { *sql = strings.TrimSpace(*sql) })
	for i := range s.Tables {
		if table := &s.Tables[i]; len(table.Layouts) == 0 {
			table.Layouts = []Layout{{Name: DefaultLayout}}
		}
	}
}

func fill[T comparable](setting *T, fallback T) { *setting = cmp.Or(*setting, fallback) }

// eachDefault visits every setting that has a default, along with that default.
// Build fills them in by it, and YAML leaves them out.
func (s *Spec) eachDefault(text func(*string, string), limit func(*Limit, Limit)) {
	for i := range s.Tables {
		table := &s.Tables[i]
		if len(table.Key) > 0 {
			text((*string)(&table.Mode), string(Upsert))
			text(&table.Bookkeeping.Hash, "_hash")
			text(&table.Bookkeeping.UpdatedAt, "_updated_at")
		}
		if len(table.CompleteFor) > 0 {
			text(&table.Bookkeeping.RemovedAt, "removed_at")
		}
		if len(table.References) > 0 {
			text(&table.Orphans, table.Name+"_orphans")
		}
		limit(&table.Limits.Rejected, Limit{Percent: 5, Rows: 10})
		limit(&table.Limits.Removed, Limit{Percent: 50, Rows: 10})
	}
	for i := range s.Baskets {
		text(&s.Baskets[i].Itemsets, "itemsets")
		text(&s.Baskets[i].Rules, "rules")
	}
	for i := range s.Report {
		text((*string)(&s.Report[i].Chart), string(TableChart))
	}
}

// eachQuery visits every query of the definition.
func (s *Spec) eachQuery(visit func(at path, sql *string)) {
	for _, table := range s.Tables {
		for i, check := range table.HoldIf {
			visit(tablePath(table.Name).to("hold_if", check.Name, "sql"), &table.HoldIf[i].SQL)
		}
	}
	for i, check := range s.Checks {
		visit(path("checks").to(check.Name, "sql"), &s.Checks[i].SQL)
	}
	for i, derived := range s.Derived {
		visit(path("derived").to(derived.Name, "sql"), &s.Derived[i].SQL)
	}
	for i := range s.Baskets {
		visit(path("baskets").index(i).to("sql"), &s.Baskets[i].SQL)
	}
	for i, export := range s.Exports {
		visit(path("exports").to(export.File, "sql"), &s.Exports[i].SQL)
	}
	for i, section := range s.Report {
		visit(path("report").to(section.Title, "sql"), &s.Report[i].SQL)
	}
}

// Table finds a loaded table by name.
func (s *Spec) Table(name string) (*Table, bool) {
	for i := range s.Tables {
		if s.Tables[i].Name == name {
			return &s.Tables[i], true
		}
	}
	return nil, false
}

func tablePath(name string) path { return path("tables").to(name) }
