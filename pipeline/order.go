package pipeline

import (
	"slices"
	"strings"

	"github.com/waybill-etl/waybill/internal/sqlscan"
	"github.com/waybill-etl/waybill/internal/suggest"
)

// sortGraph orders the nodes 0 to n-1 so that each follows those it needs, and
// moves no others. It also returns a cycle, if there is one.
func sortGraph(n int, needs func(node int) []int) (order, cycle []int) {
	var visit func(node int, trail []int)
	visit = func(node int, trail []int) {
		if start := slices.Index(trail, node); start >= 0 {
			cycle = append(slices.Clone(trail[start:]), node)
		} else if !slices.Contains(order, node) {
			for _, need := range needs(node) {
				visit(need, append(trail, node))
			}
			order = append(order, node)
		}
	}
	for node := range n {
		visit(node, nil)
	}
	return order, cycle
}

// pick returns the items in the given order, in which the first item has the number first.
func pick[Item any](items []Item, order []int, first int) []Item {
	var picked []Item
	for _, i := range order {
		if i >= first && i-first < len(items) {
			picked = append(picked, items[i-first])
		}
	}
	return picked
}

func (c *checker) orderTables() {
	tables := c.spec.Tables
	names := each(tables, func(t Table) string { return t.Name })
	order, cycle := sortGraph(len(tables), func(child int) (parents []int) {
		for _, reference := range tables[child].References {
			if parent := slices.Index(names, reference.Table); parent >= 0 && parent != child {
				parents = append(parents, parent)
			}
		}
		return parents
	})
	if cycle != nil {
		c.add(tablePath(names[cycle[0]]).to("references"), "these go round in a circle: %s", strings.Join(pick(names, cycle, 0), " → "))
	}
	c.spec.Tables = pick(tables, order, 0)
}

// step is a Derived or a Baskets: a query that makes tables, and may need others.
type step struct {
	at       path
	tables   []string
	sql      string
	needs    *[]string
	exported bool
}

func (s *Spec) steps() []step {
	var steps []step
	for i, d := range s.Derived {
		steps = append(steps, step{path("derived").to(d.Name), []string{d.Name}, d.SQL, &s.Derived[i].Needs, !d.Internal})
	}
	for i, b := range s.Baskets {
		steps = append(steps, step{path("baskets").index(i), []string{b.Itemsets, b.Rules}, b.SQL, &s.Baskets[i].Needs, true})
	}
	return steps
}

// need adds those of names that are among made, and reports whether any was new.
func (s step) need(names, made []string) bool {
	before := len(*s.needs)
	for _, name := range names {
		if slices.Contains(made, name) && !slices.Contains(*s.needs, name) {
			*s.needs = append(*s.needs, name)
		}
	}
	slices.Sort(*s.needs)
	return len(*s.needs) > before
}

// orderSteps completes each step's Needs, and puts the steps in an order in which they can run.
func (c *checker) orderSteps() {
	var made []string
	for _, step := range c.spec.steps() {
		made = append(made, step.tables...)
	}
	for _, step := range c.spec.steps() {
		declared := *step.needs
		for i, name := range declared {
			if _, loaded := c.spec.Table(name); !loaded && !slices.Contains(made, name) {
				c.add(step.at.to("needs").index(i), "there is no derived table %q%s", name, suggest.FormatHint(name, made))
			}
		}
		*step.needs = nil
		step.need(append(declared, sqlscan.ListTablesRead(step.sql, c.spec.Name)...), made)
	}
	// A pass may move a table ahead of a step that mentions it. Going on until
	// nothing changes is what makes Build idempotent.
	for c.sortSteps() {
	}
}

// sortSteps sorts the steps by their needs. Each then also needs any earlier
// table that it so much as mentions, which cannot close a circle and covers the
// syntax that ListTablesRead does not know. It reports whether anything changed.
func (c *checker) sortSteps() bool {
	steps := c.spec.steps()
	order, cycle := sortGraph(len(steps), func(i int) (needed []int) {
		for _, name := range *steps[i].needs {
			needed = append(needed, slices.IndexFunc(steps, func(s step) bool { return slices.Contains(s.tables, name) }))
		}
		return needed
	})
	if cycle != nil {
		names := each(pick(steps, cycle, 0), func(s step) string { return strings.Join(s.tables, " and ") })
		c.add(steps[cycle[0]].at, "needs itself: %s", strings.Join(names, " → "))
		return false
	}
	var earlier []string
	changed := false
	for _, step := range pick(steps, order, 0) {
		changed = step.need(sqlscan.ListIdentifiers(step.sql), earlier) || changed
		earlier = append(earlier, step.tables...)
	}
	derived := len(c.spec.Derived)
	c.spec.Derived, c.spec.Baskets = pick(c.spec.Derived, order, 0), pick(c.spec.Baskets, order, derived)
	moved := !slices.EqualFunc(steps, c.spec.steps(), func(a, b step) bool { return slices.Equal(a.tables, b.tables) })
	return changed || moved
}
