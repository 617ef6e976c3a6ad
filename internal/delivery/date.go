package delivery

import (
	"cmp"
	"time"

	"github.com/waybill-etl/waybill/pipeline"
)

// resolveDates sets the date of each delivery that is found, reopened or stale, and holds those dated ahead.
func (p *planner) resolveDates() {
	orders := p.collectNameOrders()
	for _, e := range p.Entries {
		isFound := e.Before.Status == "" || e.Before.Status == Pending && e.Present
		if e.Date.Text == "" || e.Kind == Migrated || !isFound && !e.Read && !e.Stale {
			continue
		}
		order := cmp.Or(findProvenOrder(e), e.Details.NameOrder, orders[e.family()].agreed(), e.DeclaredOrder)
		date := e.Date.DayFirst
		if order == pipeline.MonthFirst || date.IsZero() {
			date = e.Date.MonthFirst
		}
		if order == "" && !e.Date.DayFirst.Equal(e.Date.MonthFirst) {
			if e.Before.Status != Loaded {
				e.HoldUnread(NewHold(AmbiguousDate, "cannot tell day from month in %q in its name; write its format in files, as in {as_of:DD.MM.YYYY}, or set the layout's date_order", e.Date.Text))
			}
			continue
		}
		if !e.Details.Dated {
			// The relations between undated lists do not apply to dated ones.
			e.Details.Parts, e.Details.Versions, e.ReplacedBy = nil, nil, 0
		}
		if e.AsOf, e.Details.Dated = date, true; order != e.DeclaredOrder || findProvenOrder(e) != "" || !e.Date.DayFirst.Equal(e.Date.MonthFirst) {
			e.Details.NameOrder = order
		}
		switch lead := date.Sub(p.now); {
		case e.isExempt():
		case lead > maxPendingTime:
			e.HoldUnread(NewHold(FarFuture, "it is dated %s, over a year ahead; if that is right, run waybill accept, and otherwise waybill revert", date.Format(time.DateOnly)))
		case lead > maxLeadTime:
			e.HoldUnread(NewHold(DatedAhead, "it is dated %s, and loads from a day before that", date.Format(time.DateOnly)))
		}
	}
}

// HoldUnread holds a delivery before its records are read.
func (e *Entry) HoldUnread(hold *Hold) {
	e.SetHold(hold)
	e.Read = false
}

// findProvenOrder returns the order of a name whose date is valid in only one.
func findProvenOrder(e *Entry) pipeline.DateOrder {
	switch {
	case e.Date.Text == "" || e.Date.DayFirst.IsZero() == e.Date.MonthFirst.IsZero():
		return ""
	case e.Date.MonthFirst.IsZero():
		return pipeline.DayFirst
	}
	return pipeline.MonthFirst
}

// votes is a set of values of which at most one can be right.
type votes[T comparable] map[T]bool

// agreed returns the only value, or zero if there is none or several.
func (v votes[T]) agreed() (value T) {
	if len(v) == 1 {
		for value = range v {
			break
		}
	}
	return value
}

// collectNameOrders returns, by family, the date orders that its names have shown.
func (p *planner) collectNameOrders() map[string]votes[pipeline.DateOrder] {
	orders := map[string]votes[pipeline.DateOrder]{}
	for _, e := range p.Entries {
		order := cmp.Or(findProvenOrder(e), e.Details.NameOrder)
		if order == "" || e.Status == Reverted {
			continue
		}
		if orders[e.family()] == nil {
			orders[e.family()] = votes[pipeline.DateOrder]{}
		}
		orders[e.family()][order] = true
	}
	return orders
}
