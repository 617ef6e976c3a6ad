// Package freshness decides which senders are late. It uses no database, clock or file.
//
// A sender is late when a deadline has passed and none of its deliveries has loaded since the deadline before that.
package freshness

import (
	"cmp"
	"slices"
	"time"

	"github.com/waybill-etl/waybill/pipeline"
)

// Rule is the freshness setting of a table or, if Layout is set, of one of its layouts.
type Rule struct {
	pipeline.Freshness
	Table  string `json:"table"`
	Layout string `json:"layout,omitempty"`
	// Since is when it was first published. Earlier deadlines make no sender late.
	Since time.Time `json:"since,omitzero"`
}

// ListRules returns the rules that a table defines.
func ListRules(t *pipeline.Table) (rules []Rule) {
	if t.Freshness != nil {
		rules = append(rules, Rule{Freshness: *t.Freshness, Table: t.Name})
	}
	for _, layout := range t.Layouts {
		if layout.Freshness != nil {
			rules = append(rules, Rule{Freshness: *layout.Freshness, Table: t.Name, Layout: layout.Name})
		}
	}
	return rules
}

// Table is a loaded table with its rules and the senders that it has seen.
type Table struct {
	Pipeline, Schema, Name string
	Rules                  []Rule
	Senders                []Sender
}

// Sender is a sender, or a complete_for group, with the state of its deliveries to one table.
type Sender struct {
	// Name is empty for the deliveries whose paths name no sender.
	Name    string `json:"sender"`
	IsGroup bool   `json:"group,omitempty"`
	// Layout is that of LastDelivery, or else of an open delivery.
	Layout string `json:"-"`
	// LastDelivery is nil if none has loaded.
	LastDelivery *Delivery `json:"last_delivery"`
	HeldFiles    int64     `json:"held_files"`
	PendingFiles int64     `json:"pending_files"`
	OpenRejects  int64     `json:"open_rejects"`
}

// Delivery is a delivery that has loaded.
type Delivery struct {
	ID       int64     `json:"id"`
	Location string    `json:"location"`
	AsOf     time.Time `json:"as_of"`
	// LoadedAt is when it loaded or, if it is undated, when it was last sent anew.
	LoadedAt time.Time `json:"loaded_at"`
	// IsMigrated means that it loaded before senders were recorded.
	IsMigrated bool `json:"migrated,omitempty"`
}

// Status says whether a sender is late.
type Status struct {
	Pipeline string `json:"pipeline"`
	Schema   string `json:"schema"`
	Table    string `json:"table"`
	Sender
	IsLate bool `json:"late"`
	// Due is the first deadline that no delivery meets. It is zero for a sender that no rule covers.
	Due time.Time `json:"due,omitzero"`
}

// NeedsAttention reports whether the sender is late or has a held file.
func (s Status) NeedsAttention() bool { return s.IsLate || s.HeldFiles > 0 }

// Evaluate returns the status at now of each sender that the tables have seen or that their rules list.
// Those that need attention come first, and then those with open rejects.
func Evaluate(tables []Table, now time.Time) ([]Status, error) {
	statuses := []Status{}
	for _, t := range tables {
		ruleDeadlines := make([]deadlines, len(t.Rules))
		for i, rule := range t.Rules {
			var err error
			if ruleDeadlines[i], err = rule.parseDeadlines(); err != nil {
				return nil, err
			}
		}
		senders := t.listSenders()
		for _, sender := range senders {
			status := Status{Pipeline: t.Pipeline, Schema: t.Schema, Table: t.Name, Sender: sender}
			if i := t.findRuleIndex(sender); i >= 0 && !t.isRepresentedByOthers(sender, senders) {
				var loadedAt time.Time
				if sender.LastDelivery != nil {
					loadedAt = sender.LastDelivery.LoadedAt
				}
				status.Due = ruleDeadlines[i].findDue(t.Rules[i].Since, loadedAt)
				status.IsLate = !status.Due.IsZero() && !status.Due.After(now)
			}
			statuses = append(statuses, status)
		}
	}
	slices.SortFunc(statuses, func(a, b Status) int {
		return cmp.Or(cmp.Compare(a.getRank(), b.getRank()), cmp.Compare(a.Schema, b.Schema), cmp.Compare(a.Table, b.Table), cmp.Compare(a.Name, b.Name))
	})
	return statuses, nil
}

func (s Status) getRank() int {
	return slices.Index([]bool{s.HeldFiles > 0, s.IsLate, s.OpenRejects > 0, true}, true)
}

// listSenders returns each sender that is seen or listed once, or else one for the table.
func (t Table) listSenders() (senders []Sender) {
	indexByName := map[string]int{}
	add := func(sender Sender) {
		if i, found := indexByName[sender.Name]; !found {
			indexByName[sender.Name], senders = len(senders), append(senders, sender)
		} else if last := senders[i].LastDelivery; sender.LastDelivery != nil && (last == nil || last.LoadedAt.Before(sender.LastDelivery.LoadedAt)) {
			// A group can have the name of a sender.
			senders[i].LastDelivery, senders[i].Layout = sender.LastDelivery, sender.Layout
		}
	}
	for _, sender := range t.Senders {
		add(sender)
	}
	for _, rule := range t.Rules {
		for _, name := range rule.Senders {
			add(Sender{Name: name})
		}
	}
	if senders == nil {
		add(Sender{})
	}
	return senders
}

// findRuleIndex returns the index of the rule of a sender's layout, or else of one that lists the sender,
// or else of the table's. It returns -1 if there is none, or if any rule ignores the sender.
func (t Table) findRuleIndex(sender Sender) int {
	if slices.ContainsFunc(t.Rules, func(r Rule) bool { return slices.Contains(r.Ignore, sender.Name) }) {
		return -1
	}
	for _, applies := range []func(Rule) bool{
		func(r Rule) bool { return r.Layout != "" && r.Layout == sender.Layout },
		func(r Rule) bool { return slices.Contains(r.Senders, sender.Name) },
		func(r Rule) bool { return r.Layout == "" },
	} {
		if i := slices.IndexFunc(t.Rules, applies); i >= 0 {
			return i
		}
	}
	return -1
}

// isRepresentedByOthers reports whether sender is the unnamed one, and its deliveries count for groups or for named senders.
func (t Table) isRepresentedByOthers(sender Sender, senders []Sender) bool {
	if sender.Name != "" || len(senders) == 1 {
		return false
	}
	// A file that has only been held may lack a sender because no layout fits it.
	return sender.LastDelivery == nil || sender.LastDelivery.IsMigrated || slices.ContainsFunc(t.Senders, func(s Sender) bool { return s.IsGroup })
}
