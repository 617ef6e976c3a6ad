package web

import (
	"fmt"
	"slices"
	"time"

	"github.com/waybill-etl/waybill/internal/delivery"
	"github.com/waybill-etl/waybill/internal/store"
)

const (
	stripDayCount = 30
	dayDuration   = 24 * time.Hour
)

// dayState is the worst that happened to a sender on one day. The states are in order of severity.
type dayState int

const (
	dayEmpty dayState = iota
	dayUnloaded
	dayLoaded
	dayRejects
	dayLate
	dayHeld
)

// Class returns the state's class in the style sheet.
func (s dayState) Class() string {
	return [...]string{"none", "unloaded", "loaded", "rejects", "late", "held"}[s]
}

func (s dayState) String() string {
	return [...]string{"nothing arrived", "pending, reverted or replaced", "loaded", "loaded with rejects", "deadline missed", "held"}[s]
}

type day struct {
	Date  time.Time
	State dayState
}

// strip has a sender's last days in UTC, oldest first.
type strip []day

func newStrip(now time.Time) strip {
	days := make(strip, stripDayCount)
	for i := range days {
		days[i].Date = now.UTC().Truncate(dayDuration).AddDate(0, 0, i+1-stripDayCount)
	}
	return days
}

func (s strip) mark(instant time.Time, state dayState) {
	if i := slices.IndexFunc(s, func(d day) bool { return d.Date.Equal(instant.Truncate(dayDuration)) }); i >= 0 {
		s[i].State = max(s[i].State, state)
	}
}

func (s strip) addArrival(arrival store.Arrival) {
	switch {
	case arrival.Status == delivery.Held:
		s.mark(arrival.Time, dayHeld)
	case arrival.Status != delivery.Loaded:
		s.mark(arrival.Time, dayUnloaded)
	case arrival.HasRejects:
		s.mark(arrival.Time, dayRejects)
	default:
		s.mark(arrival.Time, dayLoaded)
	}
}

// Describe summarizes the strip for a screen reader.
func (s strip) Describe() string {
	arrivals := slices.DeleteFunc(slices.Clone(s), func(d day) bool { return d.State == dayEmpty || d.State == dayLate })
	return fmt.Sprintf("Files arrived on %d of the last %d days", len(arrivals), len(s))
}
