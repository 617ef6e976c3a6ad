package pipeline

import (
	"slices"
	"strings"
	"time"

	"github.com/robfig/cron/v3"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
)

var (
	fileOrders     = []FileOrder{ByName, ByArrival}
	overwriteModes = []Mode{Append, Replace}
	cronParser     = cron.NewParser(cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow)
)

// checkDeliveryRules checks the keys that say when and in which order a table's files load.
func (c *checker) checkDeliveryRules(t *Table) {
	at := tablePath(t.Name)
	if c.checkDuration(at.to("min_file_age"), t.MinFileAge); t.MinFileAge == Forever {
		c.add(at.to("min_file_age"), "with forever, no file would load; write a duration such as 30s")
	}
	if t.FileOrder != "" && oneOf(c, at.to("file_order"), "file order", t.FileOrder, fileOrders) && t.Mode != Upsert {
		c.add(at.to("file_order"), "needs a key and the mode upsert")
	}
	if t.OnOverwrite != "" && oneOf(c, at.to("on_overwrite"), "value of on_overwrite", t.OnOverwrite, overwriteModes) && t.Mode != Append {
		c.add(at.to("on_overwrite"), "needs the mode append")
	}
	c.checkLabels(at.to("hold_if"), each(t.HoldIf, func(check Check) string { return check.Name }))
	if len(t.HoldIf) > 0 && (t.Mode == Replace || t.Mode == "") {
		c.add(at.to("hold_if"), "needs the mode upsert or append, since a replaced table loads all its files or none; use checks instead")
	}
	c.checkFreshness(at.to("freshness"), t.Freshness)
}

func (c *checker) checkDelta(t *Table, at path, layout Layout) {
	if layout.Delta && len(t.CompleteFor) == 0 {
		c.add(at.to("delta"), "needs complete_for on the table; without it, no file is a full list")
	}
	if len(layout.RemoveIf) > 0 && !layout.Delta {
		c.add(at.to("remove_if"), "needs delta: true on the layout and complete_for on the table")
	}
	c.checkLabels(at.to("remove_if"), each(layout.RemoveIf, func(marker Skip) string { return marker.Column }))
}

func (c *checker) checkEncoding(at path, name string) {
	if found, err := htmlindex.Get(name); name != "" && (err != nil || found == encoding.Replacement) {
		c.add(at, "%q is not an encoding; use a name such as utf-8, windows-1252, iso-8859-15, utf-16le or shift_jis", name)
	}
}

func (c *checker) checkHistory(t *Table) {
	at := tablePath(t.Name).to("history")
	switch hasSettings := t.History.Name != "" || len(t.History.Ignore) > 0; {
	case len(t.Key) == 0 && (hasSettings || t.History.Disabled):
		c.add(at, "only a table with a key has a history")
	case hasSettings && t.History.Disabled:
		c.add(at, "a disabled history takes neither name nor ignore")
	}
	for i, name := range t.History.Ignore {
		at := at.to("ignore").index(i)
		switch _, found := c.findColumn(t, at, name); {
		case !found:
		case slices.Contains(t.Key, name):
			c.add(at, "%s is a key column, which is the same in every version of a row", name)
		case slices.Contains(t.History.Ignore[:i], name):
			c.add(at, "%q is there twice", name)
		}
	}
}

func (c *checker) checkFreshness(at path, freshness *Freshness) {
	if freshness == nil {
		return
	}
	c.checkDeadline(at.to("deadline"), freshness.Deadline)
	c.checkTimezone(at.to("timezone"), freshness.Timezone)
	c.checkLabels(at.to("senders"), freshness.Senders)
	c.checkLabels(at.to("ignore"), freshness.Ignore)
	for i, sender := range freshness.Ignore {
		if slices.Contains(freshness.Senders, sender) {
			c.add(at.to("ignore").index(i), "%q is also in senders", sender)
		}
	}
}

func (c *checker) checkDeadline(at path, deadline string) {
	const syntax = `write minute, hour, day, month and weekday (0 is Sunday), as in "0 6 * * 1-5"`
	switch {
	case deadline == "":
		c.add(at, "is missing; %s", syntax)
	case strings.Contains(deadline, "="):
		c.add(at, "%q has a time zone; give that under timezone", deadline)
	default:
		if schedule, err := cronParser.Parse(deadline); err != nil {
			c.add(at, "%q is not a five-field cron expression (%v); %s", deadline, err, syntax)
		} else if schedule.Next(time.Unix(0, 0).UTC()).IsZero() {
			c.add(at, "%q matches no date", deadline)
		}
	}
}

func (c *checker) checkRetention() {
	at, retention := path("retention"), c.spec.Retention
	c.checkDuration(at.to("files"), retention.Files)
	c.checkDuration(at.to("history"), retention.History)
	c.checkDuration(at.to("runs"), retention.Runs)
}

func (c *checker) checkDuration(at path, duration Duration) {
	if _, err := duration.Parse(); err != nil {
		c.add(at, "%v", err)
	}
}
