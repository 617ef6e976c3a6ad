package delivery_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/waybill-etl/waybill/internal/delivery"
)

// formatSteps lists each step's entries, its parts after "+" and its blockers after "!".
func formatSteps(partition delivery.Partition) string {
	var steps []string
	for _, step := range partition.Steps {
		var text strings.Builder
		for i, entries := range [][]*delivery.Entry{step.Entries, step.Parts, step.Blockers} {
			for _, e := range entries {
				text.WriteString(",+!"[i:i+1] + formatName(e))
			}
		}
		steps = append(steps, strings.TrimPrefix(text.String(), ","))
	}
	if partition.Rewinds {
		return "rewind " + strings.Join(steps, " ")
	}
	return strings.Join(steps, " ")
}

func TestListPartitions(t *testing.T) {
	days := []string{"x/2026-03-01 a", "x/2026-03-03 b", "y/2026-03-03 c", "x/2026-03-05 d"}
	withoutHistory := *modifyRules(upsertRules, func(r *delivery.Rules) { r.HistorySince = nil })
	for name, c := range map[string]struct {
		scenario
		expected []string
	}{
		"nothing new":              {scenario{upsertRules, days, nil, delivery.Action{}}, nil},
		"an ordinary night":        {scenario{upsertRules, days, []string{"x/2026-03-06 e", "y/2026-03-04 f"}, delivery.Action{}}, []string{"x/2026-03-06", "y/2026-03-04"}},
		"a late file":              {scenario{upsertRules, days, []string{"x/2026-03-02 e"}, delivery.Action{}}, []string{"rewind x/2026-03-02 x/2026-03-03 x/2026-03-05"}},
		"a revert":                 {scenario{upsertRules, days, nil, delivery.Action{Revert: []int64{2}}}, []string{"rewind x/2026-03-05"}},
		"a revert without history": {scenario{withoutHistory, days, nil, delivery.Action{Revert: []int64{2}}}, []string{"rewind x/2026-03-01 x/2026-03-05"}},
		"parts of one date":        {scenario{upsertRules, []string{"p_2026-03-01 a list"}, []string{"q_2026-03-01 b list"}, delivery.Action{}}, []string{"rewind p_2026-03-01,q_2026-03-01"}},
		"an unchanged part":        {scenario{upsertRules, []string{"p a list present", "q b list"}, []string{"q b2 list"}, delivery.Action{}}, []string{"q+p"}},
		"versions in one run":      {scenario{upsertRules, nil, []string{"p1 abc list", "p2 ab list"}, delivery.Action{}}, []string{"p1 p2"}},
		"a held part": {scenario{upsertRules, []string{"p_2026-03-01 a list", "q_2026-03-01 b list"}, []string{"p_2026-03-02 a list", "q_2026-03-02 0 hold=no_layout"}, delivery.Action{}},
			[]string{"p_2026-03-02!q_2026-03-02"}},
	} {
		partitions, held, err := c.comparePlan(t).ListPartitions()
		requireNoError(t, err)
		var actual []string
		for _, partition := range partitions {
			actual = append(actual, formatSteps(partition))
		}
		assertEqual(t, name, actual, c.expected)
		assertEqual(t, name+": held", held, false)
	}
}

func TestListPartitionsRefusesWhatNeedsPrunedBytes(t *testing.T) {
	logged := []string{"x/2026-03-01 a", "x/2026-03-03 b pruned"}
	plan := scenario{rules: upsertRules, logged: logged, found: []string{"x/2026-03-02 c", "y/2026-03-02 d", "x/2026-03-04 e"}}.comparePlan(t)
	_, held, err := plan.ListPartitions()
	requireNoError(t, err)
	assertEqual(t, "held", held, true)
	assertEqual(t, "plan", formatPlan(plan), "x/2026-03-01:loaded x/2026-03-02:bytes_pruned y/2026-03-02:read x/2026-03-03:loaded x/2026-03-04:read")

	_, _, err = scenario{rules: upsertRules, logged: logged, action: delivery.Action{Revert: []int64{1}}}.comparePlan(t).ListPartitions()
	pruned, isPruned := errors.AsType[*delivery.PrunedError](err)
	if !isPruned {
		t.Fatalf("the revert returned %v, expected a *PrunedError", err)
	}
	assertEqual(t, "IDs of the subject and the missing delivery", []int64{pruned.Subject.ID, pruned.Missing.ID}, []int64{1, 2})
}
