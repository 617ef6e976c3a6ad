package freshness

import (
	"fmt"
	"slices"
	"time"

	"github.com/robfig/cron/v3"
)

// deadlines is a cron expression on the wall clock of a time zone. A time that a clock change
// repeats is one deadline, at its first occurrence, and one that it skips is at the end of the gap.
type deadlines struct {
	schedule cron.Schedule
	zone     *time.Location
}

func (r Rule) parseDeadlines() (deadlines, error) {
	schedule, err := cron.ParseStandard(r.Deadline)
	if err != nil {
		return deadlines{}, fmt.Errorf("freshness deadline %q: %w", r.Deadline, err)
	}
	zone, err := time.LoadLocation(r.Timezone)
	if err != nil {
		return deadlines{}, fmt.Errorf("freshness timezone %q: %w", r.Timezone, err)
	}
	return deadlines{schedule, zone}, nil
}

// findNext returns the first deadline after instant, or the zero time if there is none within five years.
func (d deadlines) findNext(instant time.Time) time.Time {
	// The schedule is evaluated in UTC, since in a zone it would omit or repeat a deadline at a clock change.
	wallClock := instant.UTC().Add(getOffset(instant.In(d.zone)))
	for {
		if wallClock = d.schedule.Next(wallClock); wallClock.IsZero() {
			return time.Time{}
		}
		if deadline := d.findFirstInstant(wallClock); deadline.After(instant) {
			return deadline
		}
	}
}

// findFirstInstant returns the first instant at which the zone's clock shows wallClock or a later time.
func (d deadlines) findFirstInstant(wallClock time.Time) time.Time {
	dayBefore := wallClock.Add(-24 * time.Hour).In(d.zone)
	_, clockChange := dayBefore.ZoneBounds()
	if instant := wallClock.Add(-getOffset(dayBefore)); clockChange.IsZero() || instant.Before(clockChange) {
		return instant
	}
	return getLater(wallClock.Add(-getOffset(clockChange)), clockChange.UTC())
}

// findDue returns the first deadline after since that a delivery loaded at loadedAt does not meet.
// A delivery meets only the first deadline that is not before it. loadedAt is zero if there is no delivery.
func (d deadlines) findDue(since, loadedAt time.Time) time.Time {
	if !loadedAt.IsZero() {
		since = getLater(since, d.findNext(loadedAt.Add(-time.Nanosecond)))
	}
	return d.findNext(since)
}

// ListDeadlineMinutes returns the minutes of a UTC hour at which a deadline of the rules can fall, under the zone offsets at now.
func ListDeadlineMinutes(rules []Rule, now time.Time) (minutes []int, err error) {
	for _, rule := range rules {
		d, err := rule.parseDeadlines()
		if err != nil {
			return nil, err
		}
		for minute := range 60 {
			localMinute := now.Truncate(time.Hour).Add(time.Duration(minute) * time.Minute).In(d.zone).Minute()
			if spec, isSpec := d.schedule.(*cron.SpecSchedule); isSpec && spec.Minute&(1<<localMinute) != 0 {
				minutes = append(minutes, minute)
			}
		}
	}
	slices.Sort(minutes)
	return slices.Compact(minutes), nil
}

func getOffset(instant time.Time) time.Duration {
	_, seconds := instant.Zone()
	return time.Duration(seconds) * time.Second
}

func getLater(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
