package delivery_test

import (
	"cmp"
	"errors"
	"testing"

	"github.com/waybill-etl/waybill/internal/delivery"
	"github.com/waybill-etl/waybill/pipeline"
)

// planCase is a scenario with the expected result of formatPlan. Its rules default to upsertRules.
type planCase struct {
	rules           *delivery.Rules
	logged, found   []string
	action          delivery.Action
	expected        string
	expectedSkipped int
}

func runPlanCases(t *testing.T, cases map[string]planCase) {
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			plan := scenario{*cmp.Or(c.rules, &upsertRules), c.logged, c.found, c.action}.comparePlan(t)
			plan.Finalize()
			assertEqual(t, "plan", formatPlan(plan), c.expected)
			assertEqual(t, "SkippedCount", plan.SkippedCount, c.expectedSkipped)
		})
	}
}

func modifyRules(rules delivery.Rules, modify func(*delivery.Rules)) *delivery.Rules {
	modify(&rules)
	return &rules
}

func TestKnownFiles(t *testing.T) {
	runPlanCases(t, map[string]planCase{
		"unchanged":                   {logged: []string{"p a present"}, expected: "p:loaded", expectedSkipped: 1},
		"same sender, date and bytes": {logged: []string{"x/p_2026-03-01 a"}, found: []string{"x/q_2026-03-01 a"}, expected: "x/p_2026-03-01:loaded", expectedSkipped: 1},
		"another date":                {logged: []string{"x/2026-03-01 a"}, found: []string{"x/2026-03-02 a"}, expected: "x/2026-03-01:loaded x/2026-03-02:read"},
		"another known sender":        {logged: []string{"y/2026-02-01 b", "x/2026-03-01 a"}, found: []string{"y/2026-03-01 a"}, expected: "y/2026-02-01:loaded x/2026-03-01:loaded y/2026-03-01:read"},
		"a reverted one sent again":   {logged: []string{"p_2026-03-01 a reverted"}, found: []string{"q_2026-03-01 a"}, expected: "p_2026-03-01:reverted", expectedSkipped: 1},
		"a corrected one sent again":  {logged: []string{"2026-03-01 a replaced_by=2", "2026-03-01 a2"}, found: []string{"2026-03-01 a"}, expected: "2026-03-01:superseded 2026-03-01:loaded", expectedSkipped: 1},
		"only against earlier runs":   {found: []string{"p_2026-03-01 a", "q_2026-03-01 a"}, expected: "p_2026-03-01:read q_2026-03-01:read"},
		"a move":                      {rules: &appendRules, logged: []string{"x/p a gone"}, found: []string{"archive/q a"}, expected: "x/p:loaded", expectedSkipped: 1},
		"no move if the file stays":   {rules: &appendRules, logged: []string{"p a present"}, found: []string{"q a"}, expected: "p:loaded q:copy", expectedSkipped: 1},
		"no move with another time":   {rules: &appendRules, logged: []string{"p a gone"}, found: []string{"q a touched"}, expected: "p:loaded q:copy"},
	})
}

func TestOrderAndDates(t *testing.T) {
	runPlanCases(t, map[string]planCase{
		"by date, not by name":      {found: []string{"p_01.12.2025 a", "p_30.11.2025 b"}, expected: "p_30.11.2025:read p_01.12.2025:read"},
		"a late file":               {logged: []string{"2026-03-02 a"}, found: []string{"2026-03-01 b"}, expected: "2026-03-01:read 2026-03-02:loaded"},
		"then by run":               {logged: []string{"z_2026-03-01 a"}, found: []string{"b_2026-03-01 b"}, expected: "z_2026-03-01:loaded b_2026-03-01:read"},
		"then by natural name":      {found: []string{"s10 a", "s-corrected b", "s9 c", "s(1) d", "s e"}, expected: "s:read s(1):read s-corrected:read s9:read s10:read"},
		"undated is dated by run":   {found: []string{"2026-06-02 a", "p b", "2026-06-01 c"}, expected: "2026-06-01:read p:read 2026-06-02:read"},
		"file_order name":           {rules: modifyRules(upsertRules, func(r *delivery.Rules) { r.FileOrder = pipeline.ByName }), logged: []string{"day31 a"}, found: []string{"day1 b"}, expected: "day1:read day31:loaded"},
		"an ambiguous date":         {found: []string{"p_01-02-2026 a"}, expected: "p_01-02-2026:ambiguous_date"},
		"evidence of its sender":    {logged: []string{"x/p_01-13-2026 a", "x/q_2026-01-20 b"}, found: []string{"x/r_02-01-2026 c"}, expected: "x/p_01-13-2026:loaded x/q_2026-01-20:loaded x/r_02-01-2026:read"},
		"no evidence of another":    {logged: []string{"x/p_13-01-2026 a"}, found: []string{"y/p_01-02-2026 b"}, expected: "x/p_13-01-2026:loaded y/p_01-02-2026:ambiguous_date"},
		"contradictory evidence":    {logged: []string{"p_13-01-2026 a", "p_01-14-2026 b"}, found: []string{"p_01-02-2026 c"}, expected: "p_13-01-2026:loaded p_01-14-2026:loaded p_01-02-2026:ambiguous_date"},
		"no evidence once reverted": {logged: []string{"p_13-01-2026 a reverted"}, found: []string{"p_01-02-2026 b"}, expected: "p_13-01-2026:reverted p_01-02-2026:ambiguous_date"},
		"dates ahead": {found: []string{"2026-06-02 a", "2026-06-03 b", "2027-06-01 c", "2027-06-03 d"},
			expected: "2026-06-02:read 2026-06-03:dated_ahead 2027-06-01:dated_ahead 2027-06-03:far_future"},
	})
}

func TestOpenDeliveriesAreJudgedAgain(t *testing.T) {
	redefined := modifyRules(upsertRules, func(r *delivery.Rules) { r.Settings = "changed" })
	runPlanCases(t, map[string]planCase{
		"not without a change":        {logged: []string{"p a hold=no_layout present"}, expected: "p:no_layout", expectedSkipped: 1},
		"after new settings":          {rules: redefined, logged: []string{"p a hold=no_layout present"}, expected: "p:read"},
		"not a copy":                  {rules: redefined, logged: []string{"p a", "q a hold=copy"}, expected: "p:loaded q:copy"},
		"after evidence of a sender":  {logged: []string{"x/p a hold=ambiguous_values", "y/p b hold=ambiguous_values"}, found: []string{"x/q c"}, expected: "x/p:read y/p:ambiguous_values x/q:read"},
		"when its date is near":       {logged: []string{"2026-06-02 a hold=dated_ahead", "2026-06-03 b hold=dated_ahead"}, expected: "2026-06-02:read 2026-06-03:dated_ahead"},
		"when its marker has come":    {logged: []string{"p a hold=marker_missing"}, found: []string{"p a"}, expected: "p:read"},
		"a pending file that is gone": {logged: []string{"p a hold=marker_missing"}, expected: "p:vanished"},
		"later bytes supersede it":    {logged: []string{"p a hold=no_layout"}, found: []string{"p b"}, expected: "p:superseded p:read"},
		"a later list supersedes it":  {logged: []string{"x/2026-03-01 a list hold=too_many_rejects"}, found: []string{"x/2026-03-02 b list"}, expected: "x/2026-03-01:superseded x/2026-03-02:read"},
		"an earlier list does not":    {logged: []string{"x/2026-03-02 a list hold=too_many_rejects"}, found: []string{"x/2026-03-01 b list"}, expected: "x/2026-03-01:read x/2026-03-02:too_many_rejects"},
		"nor another sender's":        {logged: []string{"x/2026-03-01 a list hold=too_many_rejects"}, found: []string{"y/2026-03-02 b list"}, expected: "x/2026-03-01:too_many_rejects y/2026-03-02:read"},
	})
}

func TestListsAndCorrections(t *testing.T) {
	runPlanCases(t, map[string]planCase{
		"other bytes at a dated location":    {logged: []string{"2026-03-01 a"}, found: []string{"2026-03-01 b"}, expected: "2026-03-01:superseded 2026-03-01:read"},
		"other bytes at an undated location": {logged: []string{"p a"}, found: []string{"p b"}, expected: "p:loaded p:read"},
		"a held one supersedes nothing":      {logged: []string{"2026-03-01 a"}, found: []string{"2026-03-01 b hold=no_layout"}, expected: "2026-03-01:loaded 2026-03-01:no_layout"},
		"over half of the smaller's keys":    {logged: []string{"p_2026-03-01 abcdefgh list"}, found: []string{"q_2026-03-01 abz list"}, expected: "p_2026-03-01:superseded q_2026-03-01:read"},
		"exactly half":                       {logged: []string{"p_2026-03-01 abcd list"}, found: []string{"q_2026-03-01 abyz list"}, expected: "p_2026-03-01:loaded q_2026-03-01:partial_overlap"},
		"a tenth":                            {logged: []string{"p_2026-03-01 abcdefghij list"}, found: []string{"q_2026-03-01 jklmnopqrs list"}, expected: "p_2026-03-01:loaded q_2026-03-01:read"},
		"another sender":                     {found: []string{"x/2026-03-01 ab list", "y/2026-03-01 ab2 list"}, expected: "x/2026-03-01:read y/2026-03-01:read"},
		"no full lists":                      {found: []string{"p_2026-03-01 ab", "q_2026-03-01 ab2"}, expected: "p_2026-03-01:read q_2026-03-01:read"},
		"undated lists among the inputs":     {found: []string{"p abc list", "q cde list"}, expected: "p:read q:partial_overlap"},
		"some keys of a list that is gone":   {logged: []string{"p abc list"}, found: []string{"q cde list"}, expected: "p:loaded q:read"},
		"no key of a list that is gone":      {logged: []string{"p abc list"}, found: []string{"q def list"}, expected: "p:loaded q:disjoint_list"},
		"no key at the same location":        {logged: []string{"p abc list"}, found: []string{"p def list"}, expected: "p:loaded p:read"},
		"a new part beside a new version":    {logged: []string{"p abc list"}, found: []string{"n def list", "q abc2 list"}, expected: "p:loaded n:read q:read"},
		"a copy under a new sender":          {logged: []string{"x/2026-03-01 a"}, found: []string{"archive/2026-03-01 a"}, expected: "x/2026-03-01:loaded archive/2026-03-01:copy"},
	})
}

func TestAppendedFiles(t *testing.T) {
	onOverwrite := func(mode pipeline.Mode) *delivery.Rules {
		return modifyRules(appendRules, func(r *delivery.Rules) { r.OnOverwrite = mode })
	}
	runPlanCases(t, map[string]planCase{
		"grown":                     {rules: &appendRules, logged: []string{"p ab"}, found: []string{"p abc"}, expected: "p:loaded p:read"},
		"written anew":              {rules: &appendRules, logged: []string{"p ab"}, found: []string{"p bc"}, expected: "p:loaded p:overwritten"},
		"on_overwrite append":       {rules: onOverwrite(pipeline.Append), logged: []string{"p ab"}, found: []string{"p cd"}, expected: "p:loaded p:read"},
		"on_overwrite replace":      {rules: onOverwrite(pipeline.Replace), logged: []string{"p ab"}, found: []string{"p cd"}, expected: "p:superseded p:read"},
		"rotated":                   {rules: &appendRules, logged: []string{"p ab gone"}, found: []string{"old ab", "p cd"}, expected: "p:loaded p:read", expectedSkipped: 1},
		"a correction":              {rules: &appendRules, logged: []string{"2026-03-01 abc"}, found: []string{"2026-03-01 abd"}, expected: "2026-03-01:superseded 2026-03-01:read"},
		"a correction that shrinks": {rules: &appendRules, logged: []string{"2026-03-01 abcde"}, found: []string{"2026-03-01 a"}, expected: "2026-03-01:loaded 2026-03-01:too_many_removals"},
		"a correction cut short":    {rules: &appendRules, logged: []string{"2026-03-01 abc"}, found: []string{"2026-03-01 ab cut"}, expected: "2026-03-01:loaded 2026-03-01:truncated"},
		"most rows of its date":     {rules: &appendRules, logged: []string{"p_2026-03-01 abc"}, found: []string{"q_2026-03-01 abd"}, expected: "p_2026-03-01:loaded q_2026-03-01:repeated_rows"},
		"most rows of an undated":   {rules: &appendRules, logged: []string{"p abc"}, found: []string{"2026-06-02 abd"}, expected: "p:loaded 2026-06-02:repeated_rows"},
		"half of the rows":          {rules: &appendRules, found: []string{"p abcd", "q abef"}, expected: "p:read q:read"},
		"another date or sender":    {rules: &appendRules, found: []string{"x/2026-03-01 ab", "y/2026-03-01 ab", "x/2026-03-02 ab"}, expected: "x/2026-03-01:read y/2026-03-01:read x/2026-03-02:read"},
	})
}

func TestActions(t *testing.T) {
	corrections := []string{"2026-03-01 a replaced_by=2", "2026-03-01 b replaced_by=3", "2026-03-01 c"}
	runPlanCases(t, map[string]planCase{
		"accept": {logged: []string{"p a hold=copy", "q b reverted", "r c", "2028-01-01 d hold=far_future"}, action: delivery.Action{Accept: []int64{1, 2, 3, 4}},
			expected: "p:read q:read r:loaded 2028-01-01:read"},
		"revert":                            {logged: []string{"p a", "q b hold=copy", "r c"}, action: delivery.Action{Revert: []int64{1, 2}}, expected: "p:reverted q:reverted r:loaded"},
		"revert a correction":               {logged: corrections, action: delivery.Action{Revert: []int64{3}}, expected: "2026-03-01:superseded 2026-03-01:read 2026-03-01:reverted"},
		"revert two corrections":            {logged: corrections, action: delivery.Action{Revert: []int64{2, 3}}, expected: "2026-03-01:read 2026-03-01:reverted 2026-03-01:reverted"},
		"revert one that is superseded":     {logged: corrections, action: delivery.Action{Revert: []int64{2}}, expected: "2026-03-01:superseded 2026-03-01:reverted 2026-03-01:loaded"},
		"revert what superseded a held one": {logged: []string{"p a hold=no_layout replaced_by=2", "p b"}, action: delivery.Action{Revert: []int64{2}}, expected: "p:no_layout p:reverted"},
		"full":                              {logged: []string{"p a present", "q b reverted", "r c"}, action: delivery.Action{Full: true}, expected: "p:read q:reverted r:read"},
		"full stops at pruned bytes": {logged: []string{"x/p a", "y/p b", "x/q c pruned", "x/r d"}, action: delivery.Action{Full: true},
			expected: "x/p:unretained y/p:read x/q:unretained x/r:read"},
		"only stale deliveries": {logged: []string{"x/p a stale", "y/p b"}, expected: "x/p:read y/p:loaded"},
	})
}

func TestReplacement(t *testing.T) {
	replace, unset := &delivery.Rules{Mode: pipeline.Replace}, &delivery.Rules{}
	runPlanCases(t, map[string]planCase{
		"exactly the files given":      {rules: replace, logged: []string{"p a", "q b present"}, found: []string{"r c"}, expected: "p:superseded q:loaded r:read", expectedSkipped: 1},
		"no files":                     {rules: replace, logged: []string{"p a"}, expected: "p:loaded"},
		"no mode, an overwrite":        {rules: unset, logged: []string{"p a"}, found: []string{"p b"}, expected: "p:superseded p:read"},
		"no mode, a renamed file":      {rules: unset, logged: []string{"p a"}, found: []string{"q a"}, expected: "p:loaded", expectedSkipped: 1},
		"no mode, forced":              {rules: &delivery.Rules{Force: true}, logged: []string{"p a"}, found: []string{"q b"}, expected: "p:superseded q:read"},
		"a keyed table reads all anew": {rules: &delivery.Rules{Mode: pipeline.Replace, Keyed: true}, logged: []string{"p a present"}, found: []string{"q b"}, expected: "p:superseded p:read q:read"},
	})
	_, err := scenario{logged: []string{"p a", "q b present"}, found: []string{"r c"}}.buildPlan()
	missing, _ := errors.AsType[*delivery.MissingFileError](err)
	assertEqual(t, "error without key or mode", missing, &delivery.MissingFileError{Locations: []string{"/p.csv"}})
}
