package timeline_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/waybill-etl/waybill/internal/delivery"
	"github.com/waybill-etl/waybill/internal/load/manifest"
	"github.com/waybill-etl/waybill/internal/load/timeline"
)

// A row is written as its key letter and its value digit. A delivery's ID is its day of the month.
func hashRow(text string) uint64 { return uint64(text[0])<<8 | uint64(text[1]) }

func toDate(day int) time.Time {
	if day == 0 {
		return time.Time{}
	}
	return time.Date(2026, 3, day, 0, 0, 0, 0, time.UTC)
}

// storedRow is a version from the delivery of day from. to is the day of its end or its removal, or 0.
type storedRow struct {
	row             string
	from, to        int
	isOld, isEdited bool
}

// file is a delivery. A record "a!" is rejected, and "a-" removes its key.
type file struct {
	day                int
	records            string
	wasLoaded, isDelta bool
}

func readRecords(records string) (entries []manifest.Entry) {
	for i, text := range strings.Fields(records) {
		kind := map[byte]manifest.Kind{'!': manifest.Rejected, '-': manifest.Removal}[text[1]]
		entries = append(entries, manifest.Entry{Key: uint64(text[0]), Row: hashRow(text), Line: int64(i + 1), Kind: kind, Staged: kind == manifest.Valid})
	}
	return entries
}

// formatResult lists the changes as "operation row from DAY to DAY", and the counts that are not zero.
func formatResult(result timeline.Result, records map[int64]string) (changes []string) {
	add := func(operation string, v timeline.Version) {
		text := fmt.Sprintf("%s %c%c", operation, v.Row>>8, v.Row&0xff)
		if !v.IsStored {
			text += fmt.Sprint(" from ", v.File)
		}
		if !v.ValidTo.IsZero() {
			text += fmt.Sprint(" to ", v.ValidTo.Day())
		}
		changes = append(changes, text)
	}
	for operation, versions := range map[string][]timeline.Version{"write": result.Annotated, "delete": result.Deleted, "close": result.Closed, "drop": result.Obsolete} {
		for _, version := range versions {
			add(operation, version)
		}
	}
	for id, lines := range result.Lines {
		for line := range lines.Current.All {
			position := timeline.Position{File: id, Line: line}
			if !slices.ContainsFunc(result.Annotated, func(v timeline.Version) bool { return !v.IsStored && v.Position == position }) {
				add("write", timeline.Version{Position: position, Row: readRecords(records[id])[line-1].Row})
			}
		}
		for name, count := range map[string]int64{"unchanged": result.Counts[id].Unchanged, "duplicate": result.Counts[id].Duplicate} {
			if count > 0 {
				changes = append(changes, fmt.Sprint(count, " ", name, " in ", id))
			}
		}
	}
	slices.Sort(changes)
	return changes
}

func TestTimeline(t *testing.T) {
	for name, c := range map[string]struct {
		isComplete bool
		stored     []storedRow
		// rewindDay is the day from which the files are applied again, or 0.
		rewindDay int
		files     []file
		expected  []string
	}{
		"a backlog": {
			files:    []file{{day: 1, records: "a1 b1"}, {day: 2, records: "a2 b1"}},
			expected: []string{"1 duplicate in 1", "1 duplicate in 2", "close a1 from 1 to 2", "write a2 from 2", "write b1 from 1"},
		},
		"an ordinary night": {
			stored: []storedRow{{row: "a1", from: 1}, {row: "b1", from: 1}}, files: []file{{day: 2, records: "a2 b1 c2"}},
			expected: []string{"1 unchanged in 2", "close a1 to 2", "write a2 from 2", "write c2 from 2"},
		},
		"a key twice in one file": {
			files: []file{{day: 1, records: "a1 a2"}}, expected: []string{"1 duplicate in 1", "write a2 from 1"},
		},
		"a list removes what it lacks but not what it rejects": {
			isComplete: true, stored: []storedRow{{row: "a1", from: 1}, {row: "b1", from: 1}, {row: "c1", from: 1}}, files: []file{{day: 2, records: "a1 b!"}},
			expected: []string{"1 unchanged in 2", "write c1 to 2"},
		},
		"a removed key returns": {
			isComplete: true, stored: []storedRow{{row: "a1", from: 1, to: 2}}, files: []file{{day: 3, records: "a1"}},
			expected: []string{"close a1 to 2", "write a1 from 3"},
		},
		"a delta removes only what it names": {
			isComplete: true, stored: []storedRow{{row: "a1", from: 1}, {row: "b1", from: 1}}, files: []file{{day: 2, records: "a- c2", isDelta: true}},
			expected: []string{"write a1 to 2", "write c2 from 2"},
		},
		"a late file splits a version": {
			stored: []storedRow{{row: "a1", from: 1}}, rewindDay: 2, files: []file{{day: 2, records: "a2"}, {day: 3, records: "a1", wasLoaded: true}},
			expected: []string{"1 duplicate in 2", "close a1 to 2", "close a2 from 2 to 3", "write a1 from 3"},
		},
		"a revert restores and deletes": {
			stored: []storedRow{{row: "a1", from: 1, to: 2, isOld: true}, {row: "a2", from: 2}, {row: "b2", from: 2}}, rewindDay: 2,
			expected: []string{"delete b2", "drop a1 to 2", "write a1"},
		},
		"a new delivery overwrites a hand edit": {
			stored: []storedRow{{row: "a9", from: 1, isEdited: true}, {row: "b9", from: 1, isEdited: true}}, files: []file{{day: 2, records: "a1"}},
			expected: []string{"close a9 to 2", "write a1 from 2"},
		},
		"a delivery that is applied again keeps a hand edit": {
			stored: []storedRow{{row: "a9", from: 3, isEdited: true}}, rewindDay: 2, files: []file{{day: 2, records: "b2"}, {day: 3, records: "a3", wasLoaded: true}},
			expected: []string{"write b2 from 2"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			plan, records := &delivery.Plan{}, map[int64]string{}
			var steps []delivery.Step
			for _, f := range c.files {
				d := delivery.Delivery{ID: int64(f.day), AsOf: toDate(f.day), Status: delivery.Loaded, Details: delivery.Details{Delta: f.isDelta}}
				e := &delivery.Entry{Delivery: d, Read: true}
				if f.wasLoaded {
					e = delivery.NewEntry(d)
				}
				records[e.ID], plan.Entries, steps = f.records, append(plan.Entries, e), append(steps, delivery.Step{AsOf: e.AsOf, Entries: []*delivery.Entry{e}})
			}
			line := timeline.New(timeline.Options{Complete: c.isComplete, KeepsVersions: true}, plan, func(e *delivery.Entry, yield func([]manifest.Entry)) error {
				yield(readRecords(records[e.ID]))
				return nil
			})
			for _, s := range c.stored {
				row := timeline.StoredRow{Key: uint64(s.row[0]), Row: hashRow(s.row), File: int64(s.from), Line: 1, ValidFrom: toDate(s.from), ValidTo: toDate(s.to), IsOld: s.isOld, IsEdited: s.isEdited}
				if c.rewindDay == 0 {
					line.AddCurrent(row)
				} else {
					line.AddVersion(row, toDate(c.rewindDay))
				}
			}
			if _, err := line.Apply(steps, func(delivery.Step, delivery.Effects) (bool, error) { return false, nil }); err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(c.expected, formatResult(line.BuildResult(), records)); diff != "" {
				t.Errorf("changes (-expected +actual):\n%s", diff)
			}
		})
	}
}
