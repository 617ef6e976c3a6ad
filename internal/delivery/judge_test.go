package delivery_test

import (
	"slices"
	"testing"

	"github.com/waybill-etl/waybill/internal/delivery"
)

func getReason(hold *delivery.Hold) delivery.Reason {
	if hold == nil {
		return ""
	}
	return hold.Reason
}

func TestJudgeCounts(t *testing.T) {
	for name, c := range map[string]struct {
		counts            delivery.RecordCounts
		allowEmpty, force bool
		expected          delivery.Reason
	}{
		"at the row limit":     {counts: delivery.RecordCounts{Read: 20, Rejected: 10}},
		"at the percent limit": {counts: delivery.RecordCounts{Read: 400, Rejected: 20}},
		"over both limits":     {counts: delivery.RecordCounts{Read: 400, Rejected: 21}, expected: delivery.TooManyRejects},
		"forced":               {counts: delivery.RecordCounts{Read: 400, Rejected: 21}, force: true},
		"only rejects":         {counts: delivery.RecordCounts{Read: 1, Rejected: 1}, allowEmpty: true, expected: delivery.TooManyRejects},
		"no records":           {expected: delivery.Empty},
		"allow_empty":          {allowEmpty: true},
		"only filtered":        {counts: delivery.RecordCounts{Read: 1, Filtered: 1}, expected: delivery.Empty},
		"only removals":        {counts: delivery.RecordCounts{Read: 1, Filtered: 1, Removals: 1}},
	} {
		rules := upsertRules
		rules.AllowEmpty, rules.Force = c.allowEmpty, c.force
		plan := scenario{rules: rules, found: []string{"p a"}}.comparePlan(t)
		assertEqual(t, name, getReason(plan.JudgeCounts(plan.Entries[0], c.counts)), c.expected)
	}
}

// contentInspector answers from the contents of a plan's deliveries.
type contentInspector struct{ plan *delivery.Plan }

func (i contentInspector) HasAnyKey(id int64, keys []uint64) (bool, error) {
	return slices.ContainsFunc(listRecords(&i.plan.IndexByID()[id].Delivery), func(key uint64) bool { return slices.Contains(keys, key) }), nil
}

func (contentInspector) DescribeGroup(uint64) (string, error) { return "", nil }

func TestJudgeStep(t *testing.T) {
	for name, c := range map[string]struct {
		logged, found string
		changedKeys   []uint64
		// removedCount is of 6 live rows.
		removedCount int64
		expected     delivery.Reason
	}{
		"a lower number changes a row of a higher": {logged: "day31 a", found: "day1 ab", changedKeys: []uint64{'a', 'b'}, expected: delivery.OutOfOrder},
		"a lower number changes other rows":        {logged: "day31 a", found: "day1 ab", changedKeys: []uint64{'b'}},
		"a higher number":                          {logged: "day9 a", found: "day10 ab", changedKeys: []uint64{'a'}},
		"a name that differs in more than digits":  {logged: "night31 a", found: "day1 ab", changedKeys: []uint64{'a'}},
		"a copy changes a row":                     {logged: "p a", found: "q a", changedKeys: []uint64{'a'}, expected: delivery.Copy},
		"a copy changes nothing":                   {logged: "p a", found: "q a"},
		"removals at the limit":                    {logged: "p abcdef list", found: "p abc list", removedCount: 3},
		"removals over the limit":                  {logged: "p abcdef list", found: "p ab list", removedCount: 4, expected: delivery.TooManyRemovals},
		"a removal without the final newline":      {logged: "p abcdef list", found: "p abcde list cut", removedCount: 1, expected: delivery.Truncated},
		"a sender that never ends its last line":   {logged: "p abcdef list cut", found: "p abcde list cut", removedCount: 1},
	} {
		plan := scenario{rules: upsertRules, logged: []string{c.logged}, found: []string{c.found}}.comparePlan(t)
		e := plan.Entries[1]
		effects := delivery.Effects{ChangedKeys: map[*delivery.Entry][]uint64{e: c.changedKeys}, Removals: map[uint64]delivery.Removal{0: {Count: c.removedCount, LiveBefore: 6}}}
		held, err := plan.JudgeStep(delivery.Step{Entries: []*delivery.Entry{e}}, effects, plan.ListUnterminated(), contentInspector{plan})
		requireNoError(t, err)
		assertEqual(t, name, getReason(e.Hold), c.expected)
		assertEqual(t, name+": held", held, c.expected != "")
	}
}
