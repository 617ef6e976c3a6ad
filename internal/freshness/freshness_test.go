package freshness_test

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/waybill-etl/waybill/internal/freshness"
	"github.com/waybill-etl/waybill/pipeline"
)

// parseTime takes a UTC time without seconds, or "" for the zero time.
func parseTime(t *testing.T, text string) (instant time.Time) {
	t.Helper()
	if text == "" {
		return instant
	}
	instant, err := time.Parse("2006-01-02 15:04", text)
	if err != nil {
		t.Fatal(err)
	}
	return instant
}

func evaluate(t *testing.T, table freshness.Table, now string) []freshness.Status {
	t.Helper()
	statuses, err := freshness.Evaluate([]freshness.Table{table}, parseTime(t, now))
	if err != nil {
		t.Fatal(err)
	}
	return statuses
}

func assertEqual[T any](t *testing.T, description string, actual, expected T) {
	t.Helper()
	if diff := cmp.Diff(expected, actual); diff != "" {
		t.Errorf("%s (-expected +actual):\n%s", description, diff)
	}
}

func TestDeadlines(t *testing.T) {
	// All times are UTC. 2026-11-02 is a Monday.
	const longAgo = "2020-01-01 00:00"
	for _, c := range []struct {
		name, deadline, zone, since, loadedAt, now, expectedDue string
		expectedLate                                            bool
	}{
		{"loaded before the deadline", "0 6 * * *", "", longAgo, "2026-11-02 05:00", "2026-11-02 07:00", "2026-11-03 06:00", false},
		{"just before the next deadline", "0 6 * * *", "", longAgo, "2026-11-02 05:00", "2026-11-03 05:59", "2026-11-03 06:00", false},
		{"at the next deadline", "0 6 * * *", "", longAgo, "2026-11-02 05:00", "2026-11-03 06:00", "2026-11-03 06:00", true},
		{"a delivery at a deadline meets only that one", "0 6 * * *", "", longAgo, "2026-11-02 06:00", "2026-11-03 06:00", "2026-11-03 06:00", true},
		{"a delivery after a deadline meets the next", "0 6 * * *", "", longAgo, "2026-11-02 06:01", "2026-11-03 07:00", "2026-11-04 06:00", false},
		{"due stays the first missed deadline", "0 6 * * *", "", longAgo, "2026-11-02 05:00", "2026-12-01 00:00", "2026-11-03 06:00", true},
		{"weekend", "0 6 * * 1-5", "", longAgo, "2026-11-06 05:00", "2026-11-08 23:00", "2026-11-09 06:00", false},
		{"never delivered", "0 6 * * *", "", "2026-11-02 05:00", "", "2026-11-02 06:00", "2026-11-02 06:00", true},
		{"never delivered, and a new rule", "0 6 * * *", "", "2026-11-02 07:00", "", "2026-11-02 23:00", "2026-11-03 06:00", false},
		{"old delivery, and a new rule", "0 6 * * *", "", "2026-11-02 07:00", "2026-01-01 00:00", "2026-11-02 23:00", "2026-11-03 06:00", false},
		{"weekday in the zone", "0 6 * * 1", "Pacific/Auckland", longAgo, "2026-11-01 16:00", "2026-11-08 17:00", "2026-11-08 17:00", true},
		{"leap day", "0 0 29 2 *", "", longAgo, "2024-02-28 00:00", "2027-01-01 00:00", "2028-02-29 00:00", false},
		{"no deadline within five years", "0 0 29 2 *", "", longAgo, "2096-02-28 00:00", "2097-01-01 00:00", "", false},
		{"day of 23 hours", "0 6 * * *", "Europe/Paris", longAgo, "2026-03-28 04:00", "2026-03-29 04:00", "2026-03-29 04:00", true},
		{"day of 25 hours", "0 6 * * *", "Europe/Paris", longAgo, "2026-10-24 03:00", "2026-10-25 04:30", "2026-10-25 05:00", false},
		{"skipped time in Paris", "30 2 * * *", "Europe/Paris", longAgo, "2026-03-28 01:00", "2026-03-29 01:00", "2026-03-29 01:00", true},
		{"skipped time in New York", "30 2 * * *", "America/New_York", longAgo, "2026-03-07 07:00", "2026-03-08 06:59", "2026-03-08 07:00", false},
		{"skipped midnight", "0 0 * * *", "America/Santiago", longAgo, "2026-09-05 03:00", "2026-09-06 04:00", "2026-09-06 04:00", true},
		{"skipped times are one deadline", "*/30 * * * *", "Europe/Paris", longAgo, "2026-03-29 00:45", "2026-03-29 01:15", "2026-03-29 01:30", false},
		{"repeated time is one deadline in Paris", "30 2 * * *", "Europe/Paris", longAgo, "2026-10-25 00:00", "2026-10-25 12:00", "2026-10-26 01:30", false},
		{"repeated time is one deadline in New York", "30 1 * * *", "America/New_York", longAgo, "2026-11-01 05:00", "2026-11-01 12:00", "2026-11-02 06:30", false},
		{"repeated time is due at its first occurrence", "30 2 * * *", "Europe/Paris", longAgo, "2026-10-24 00:00", "2026-10-25 00:30", "2026-10-25 00:30", true},
		{"loaded in the repeated hour", "30 2 * * *", "Europe/Paris", longAgo, "2026-10-25 01:15", "2026-10-26 12:00", "2026-10-27 01:30", false},
	} {
		t.Run(c.name, func(t *testing.T) {
			var sender freshness.Sender
			if c.loadedAt != "" {
				sender.LastDelivery = &freshness.Delivery{LoadedAt: parseTime(t, c.loadedAt)}
			}
			rule := freshness.Rule{Deadline: c.deadline, Timezone: c.zone, Since: parseTime(t, c.since)}
			actual := evaluate(t, freshness.Table{Rules: []freshness.Rule{rule}, Senders: []freshness.Sender{sender}}, c.now)
			assertEqual(t, "statuses", actual, []freshness.Status{{Sender: sender, Due: parseTime(t, c.expectedDue), IsLate: c.expectedLate}})
		})
	}
}

func TestCoverageAndOrder(t *testing.T) {
	since := parseTime(t, "2026-11-01 00:00")
	old, recent := &freshness.Delivery{LoadedAt: since.Add(time.Hour)}, &freshness.Delivery{LoadedAt: parseTime(t, "2026-11-10 05:00")}
	daily := func(layout string, senders, ignore []string) freshness.Rule {
		return freshness.Rule{Deadline: "0 6 * * *", Senders: senders, Ignore: ignore, Layout: layout, Since: since}
	}
	monthly := freshness.Rule{Deadline: "0 6 1 * *", Layout: "monthly", Since: since}
	type verdict struct{ Sender, State string }
	for _, c := range []struct {
		name     string
		rules    []freshness.Rule
		senders  []freshness.Sender
		expected []verdict
	}{
		{"no rule", nil, []freshness.Sender{{Name: "a", LastDelivery: old}}, []verdict{{"a", "uncovered"}}},
		{"one sender for the table", []freshness.Rule{daily("", nil, nil)}, nil, []verdict{{"", "late"}}},
		{"seen and listed, minus ignored", []freshness.Rule{daily("", []string{"a", "d"}, []string{"c"})},
			[]freshness.Sender{{Name: "a", LastDelivery: recent}, {Name: "b", LastDelivery: old}, {Name: "c", LastDelivery: old}},
			[]verdict{{"b", "late"}, {"d", "late"}, {"a", "on time"}, {"c", "uncovered"}}},
		{"held and pending files are not on time", []freshness.Rule{daily("", nil, nil)},
			[]freshness.Sender{{Name: "a", PendingFiles: 1}, {Name: "b", LastDelivery: old, HeldFiles: 1}}, []verdict{{"b", "late"}, {"a", "late"}}},
		{"a layout's rule precedes the table's", []freshness.Rule{daily("", []string{"a"}, nil), monthly},
			[]freshness.Sender{{Name: "a", Layout: "monthly", LastDelivery: old}, {Name: "b", Layout: "other", LastDelivery: old}},
			[]verdict{{"b", "late"}, {"a", "on time"}}},
		{"a layout's rule covers only its senders", []freshness.Rule{daily("x", []string{"c"}, nil)},
			[]freshness.Sender{{Name: "a", Layout: "y", LastDelivery: old}, {Name: "b", Layout: "x", LastDelivery: old}},
			[]verdict{{"b", "late"}, {"c", "late"}, {"a", "uncovered"}}},
		{"groups replace the unnamed sender", []freshness.Rule{daily("", nil, nil)},
			[]freshness.Sender{{LastDelivery: recent}, {Name: "1", IsGroup: true, LastDelivery: recent}, {Name: "2", IsGroup: true, LastDelivery: old}},
			[]verdict{{"2", "late"}, {"", "uncovered"}, {"1", "on time"}}},
		{"a group with a sender's name", []freshness.Rule{daily("", nil, nil)},
			[]freshness.Sender{{Name: "a", LastDelivery: old}, {Name: "a", IsGroup: true, LastDelivery: recent}}, []verdict{{"a", "on time"}}},
		{"the unnamed sender beside named ones", []freshness.Rule{daily("", nil, nil)},
			[]freshness.Sender{{LastDelivery: old}, {Name: "a", LastDelivery: recent}}, []verdict{{"", "late"}, {"a", "on time"}}},
		{"migrated deliveries beside named senders", []freshness.Rule{daily("", nil, nil)},
			[]freshness.Sender{{LastDelivery: &freshness.Delivery{LoadedAt: since, IsMigrated: true}}, {Name: "a", LastDelivery: recent}},
			[]verdict{{"", "uncovered"}, {"a", "on time"}}},
		{"held files and then open rejects come first", nil, []freshness.Sender{{Name: "a"}, {Name: "b", OpenRejects: 1}, {Name: "c", HeldFiles: 1}},
			[]verdict{{"c", "uncovered"}, {"b", "uncovered"}, {"a", "uncovered"}}},
	} {
		t.Run(c.name, func(t *testing.T) {
			var actual []verdict
			for _, status := range evaluate(t, freshness.Table{Rules: c.rules, Senders: c.senders}, "2026-11-10 12:00") {
				state := "on time"
				if status.IsLate {
					state = "late"
				} else if status.Due.IsZero() {
					state = "uncovered"
				}
				actual = append(actual, verdict{status.Name, state})
			}
			assertEqual(t, "verdicts", actual, c.expected)
		})
	}
}

func TestListDeadlineMinutes(t *testing.T) {
	for _, c := range []struct {
		name     string
		settings []pipeline.Freshness
		expected []int
	}{
		{"no rule", nil, nil},
		{"two rules at one minute", []pipeline.Freshness{{Deadline: "0 6 * * 1-5", Timezone: "Europe/Paris"}, {Deadline: "0 9 1 * *"}}, []int{0}},
		{"offset of 5:45", []pipeline.Freshness{{Deadline: "0 6 * * *", Timezone: "Asia/Kathmandu"}}, []int{15}},
		{"several minutes", []pipeline.Freshness{{Deadline: "59 * * * *"}, {Deadline: "*/20 * * * *"}}, []int{0, 20, 40, 59}},
	} {
		var rules []freshness.Rule
		for _, setting := range c.settings {
			rules = append(rules, freshness.Rule{Freshness: setting})
		}
		actual, err := freshness.ListDeadlineMinutes(rules, parseTime(t, "2026-11-10 12:34"))
		assertEqual(t, c.name+": error", err, nil)
		assertEqual(t, c.name, actual, c.expected)
	}
}

func TestFindChanges(t *testing.T) {
	newStatus := func(table, name, due string, isLate bool) freshness.Status {
		return freshness.Status{Table: table, Name: name, Due: parseTime(t, due), IsLate: isLate}
	}
	const due = "2026-11-02 06:00"
	stillLate, recovered := newStatus("t", "a", due, true), newStatus("t", "b", due, false)
	newlyLate, onTime, ignored := newStatus("u", "a", due, true), newStatus("t", "c", due, false), newStatus("t", "d", "", false)
	lateBefore := []freshness.Key{stillLate.GetKey(), recovered.GetKey(), ignored.GetKey(), {Table: "dropped"}}
	assertEqual(t, "changes", freshness.FindChanges(lateBefore, []freshness.Status{stillLate, newlyLate, recovered, onTime, ignored}), freshness.Changes{
		BecameLate: []freshness.Status{newlyLate}, Recovered: []freshness.Status{recovered}, AllLate: []freshness.Key{stillLate.GetKey(), newlyLate.GetKey()}})
}
