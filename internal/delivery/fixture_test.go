package delivery_test

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"

	"github.com/waybill-etl/waybill/internal/delivery"
	"github.com/waybill-etl/waybill/internal/pattern"
	"github.com/waybill-etl/waybill/pipeline"
)

var (
	now    = time.Date(2026, 6, 1, 12, 0, 0, 0, time.UTC)
	limits = pipeline.Limits{Rejected: pipeline.Limit{Percent: 5, Rows: 10}, Removed: pipeline.Limit{Percent: 50, Rows: 2}}

	upsertRules = delivery.Rules{Mode: pipeline.Upsert, Keyed: true, Limits: limits, HistorySince: new(delivery.Beginning), PartitionColumns: []string{"sender"}}
	appendRules = delivery.Rules{Mode: pipeline.Append, Limits: limits}
)

// scenario is the input of a plan.
//
// A file is written as "[sender/]name content [option…]". Each letter of the content is a record with that key,
// and digits only make the bytes differ. The options are:
//
//	list              it is a full list
//	cut               it lacks its final newline
//	touched           it has another modification time than all other files
//	present, gone     a logged file is among the inputs, or no longer at its location
//	pruned            its bytes are not retained
//	stale             the definition now reads it differently
//	reverted, replaced_by=ID, hold=REASON
//
// The logged files have the IDs 1, 2, …, and each came in a run of its own.
type scenario struct {
	rules         delivery.Rules
	logged, found []string
	action        delivery.Action
}

func parseFile(text string) (d delivery.Delivery, date pattern.Date, options map[string]string) {
	fields := strings.Fields(text)
	options = map[string]string{}
	for _, option := range fields[2:] {
		name, value, _ := strings.Cut(option, "=")
		options[name] = cmp.Or(value, "true")
	}
	d = delivery.Delivery{Kind: delivery.File, Location: "/" + fields[0] + ".csv", Sender: strings.TrimPrefix(path.Dir(fields[0]), "."), SHA256: fields[1], BlobID: 1}
	d.Details = delivery.Details{Values: map[string]string{"sender": d.Sender}, FinalNewline: new(options["cut"] == "")}
	if date, d.Series = pattern.FindDate(fields[0]), d.Location; date.Text != "" {
		d.Series = strings.ReplaceAll(d.Location, date.Text, "{}")
	}
	records := listRecords(&d)
	d.Counts.Read, d.Details.RecordCount, d.Details.RowSample = int64(len(records)), int64(len(records)), delivery.NewHashSet(records)
	if options["list"] != "" {
		d.Details.Groups = delivery.NewHashSet([]uint64{0})
	}
	if options["touched"] != "" {
		d.Details.ModTime = now
	}
	if options["pruned"] != "" {
		d.BlobID = 0
	}
	if reason := options["hold"]; reason != "" {
		d.Hold = &delivery.Hold{Reason: delivery.Reason(reason)}
	}
	return d, date, options
}

func listRecords(d *delivery.Delivery) (hashes []uint64) {
	for _, letter := range d.SHA256 {
		if letter >= 'a' {
			hashes = append(hashes, uint64(letter))
		}
	}
	return hashes
}

func (s scenario) buildPlan() (*delivery.Plan, error) {
	log, inbox := delivery.Log{Senders: map[string]bool{}}, delivery.Inbox{Listed: true}
	for i, text := range s.logged {
		d, date, options := parseFile(text)
		d.ID, d.RunID, d.Status = int64(i+1), int64(i+1), delivery.Loaded
		d.AsOf, d.Details.Dated = cmp.Or(date.DayFirst, date.MonthFirst, now.AddDate(0, 0, i-len(s.logged))), date.Text != ""
		d.ReplacedBy, _ = strconv.ParseInt(options["replaced_by"], 10, 64)
		switch {
		case options["reverted"] != "":
			d.Status = delivery.Reverted
		case d.ReplacedBy != 0:
			d.Status = delivery.Superseded
		case d.Hold == nil:
			log.Senders[d.Sender] = true
		case d.Hold.Reason == delivery.DatedAhead || d.Hold.Reason == delivery.MarkerMissing:
			d.Status = delivery.Pending
		default:
			d.Status = delivery.Held
		}
		e := delivery.NewEntry(d)
		e.Date, e.Stale, log.Entries = date, options["stale"] != "", append(log.Entries, e)
		if options["present"] != "" {
			e.Available, inbox.Unchanged = true, append(inbox.Unchanged, e.ID)
		}
		if options["gone"] != "" {
			log.Gone = append(log.Gone, delivery.Location{Location: e.Location, DeliveryID: e.ID, ModTime: e.Details.ModTime})
		}
	}
	for _, text := range s.found {
		f := &delivery.Found{}
		f.Delivery, f.Date, _ = parseFile(text)
		f.Overwrites = slices.ContainsFunc(log.Entries, func(e *delivery.Entry) bool { return e.Location == f.Location })
		inbox.Found = append(inbox.Found, f)
	}
	plan, err := delivery.BuildPlan(s.rules, log, inbox, s.action, delivery.Run{ID: 100, Started: now})
	if err != nil {
		return nil, err
	}
	for i, e := range plan.Select(func(e *delivery.Entry) bool { return e.ID == 0 }) {
		e.ID = int64(len(s.logged) + i + 1)
	}
	return plan, nil
}

// comparePlan builds a plan, and compares its deliveries' contents.
func (s scenario) comparePlan(t *testing.T) *delivery.Plan {
	t.Helper()
	plan, err := s.buildPlan()
	requireNoError(t, err)
	if s.rules.Keyed {
		requireNoError(t, plan.CompareKeyed(contentComparer{}))
	} else if !s.rules.Replaces() {
		requireNoError(t, plan.CompareAppended(contentComparer{}))
	}
	return plan
}

// contentComparer compares the records that stand in the place of each delivery's SHA256.
type contentComparer struct{}

func (contentComparer) CountSharedKeys(a, b *delivery.Entry) (shared, smaller int64, err error) {
	own, other := listRecords(&a.Delivery), listRecords(&b.Delivery)
	for _, key := range own {
		if slices.Contains(other, key) {
			shared++
		}
	}
	return shared, int64(min(len(own), len(other))), nil
}

func (contentComparer) StartsWith(e, earlier *delivery.Entry) (bool, error) {
	return strings.HasPrefix(e.SHA256, earlier.SHA256), nil
}

func (contentComparer) CountRows(e *delivery.Entry, isSampled func(uint64) bool) (map[uint64]int, error) {
	counts := map[uint64]int{}
	for _, hash := range listRecords(&e.Delivery) {
		if isSampled(hash) {
			counts[hash]++
		}
	}
	return counts, nil
}

func formatName(e *delivery.Entry) string { return strings.TrimSuffix(e.Location[1:], ".csv") }

// formatPlan lists "name:state" for each entry. The state is "read" for one whose rows this run reads and loads,
// the reason of an open one, and otherwise the status.
func formatPlan(plan *delivery.Plan) string {
	var parts []string
	for _, e := range plan.Entries {
		state := string(e.Status)
		switch {
		case e.Vanished:
			state = "vanished"
		case e.Unretained:
			state = "unretained"
		case e.Status.IsOpen():
			state = string(e.Hold.Reason)
		case e.Read && e.Status == delivery.Loaded:
			state = "read"
		}
		parts = append(parts, formatName(e)+":"+state)
	}
	return strings.Join(parts, " ")
}

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func assertEqual[T any](t *testing.T, description string, actual, expected T) {
	t.Helper()
	if diff := gocmp.Diff(expected, actual); diff != "" {
		t.Errorf("%s (-expected +actual):\n%s", description, diff)
	}
}
