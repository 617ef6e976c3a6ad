package load

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/waybill-etl/waybill/internal/delivery"
	"github.com/waybill-etl/waybill/internal/fault"
	"github.com/waybill-etl/waybill/internal/load/content"
	"github.com/waybill-etl/waybill/internal/load/match"
	"github.com/waybill-etl/waybill/internal/origin"
	"github.com/waybill-etl/waybill/internal/origin/registry"
	"github.com/waybill-etl/waybill/internal/parallel"
	"github.com/waybill-etl/waybill/internal/source"
	"github.com/waybill-etl/waybill/internal/store"
	"github.com/waybill-etl/waybill/pipeline"
)

// readLog fetches the logged deliveries that bear on the run. On an ordinary night their number depends on the
// new files, and not on the length of the log.
func (p *tablePlanner) readLog(ctx context.Context) (log delivery.Log, err error) {
	if p.isFirstLoad() {
		return log, nil
	}
	deliveries, err := p.listDeliveries(ctx)
	if err != nil {
		return log, err
	}
	for _, d := range deliveries {
		e := delivery.NewEntry(d)
		if p.job.Review != nil && e.BlobID == 0 && slices.Contains(p.job.Review.Accept, e.ID) {
			p.findOriginalFile(ctx, e)
		}
		if _, isInput := p.unchangedInputs[e.ID]; isInput {
			e.Available = true
		}
		switch {
		case e.Kind == delivery.Migrated:
			described := delivery.Entry{Delivery: d}
			p.matcher.Describe(&described, p.matchLogged(e), d.Details.Layout)
			e.Series, e.Date = described.Series, described.Date
		case e.Status.IsOpen() || e.Status == delivery.Reverted:
			pm, _ := p.matcher.MatchSheet(p.matchLogged(e), e.Details.Sheet)
			e.Date, e.DeclaredOrder = pm.Date, match.FindDeclaredOrder(pm, e.Details.Layout, p.chooseFlags(e))
			e.Excluded = e.Kind == delivery.File && p.matcher.IsExcluded(toLoggedPath(e))
			e.KnownPartID = p.findKnownPart(e)
		}
		log.Entries = append(log.Entries, e)
	}
	if log.Gone, err = p.findMoves(ctx, log.Entries); err != nil || len(p.inbox.Found) == 0 {
		return log, err
	}
	senders, err := p.store.ListKnownSenders(ctx, p.describeArrivals(nil).Senders)
	if err != nil {
		return log, err
	}
	log.Senders = map[string]bool{}
	for _, sender := range senders {
		log.Senders[sender] = true
	}
	return log, nil
}

// chooseFlags returns the flags under which an open or reverted delivery is read: the job's if it has any, and else its own.
// The flags of an accept apply only to the deliveries that it names.
func (p *tablePlanner) chooseFlags(e *delivery.Entry) delivery.Flags {
	if review := p.job.Review; p.job.Reading == (delivery.Flags{}) || review != nil && !slices.Contains(review.Accept, e.ID) {
		return e.Details.Flags
	}
	return p.job.Reading
}

// findKnownPart returns the last known member or sheet that the file at a held delivery's location has in its place, or 0.
func (p *tablePlanner) findKnownPart(e *delivery.Entry) int64 {
	if _, isInput := p.unchangedInputs[e.ID]; isInput || e.Status != delivery.Held || e.Details.Sheet != "" {
		return 0
	}
	return p.knownParts[e.Location]
}

// findOriginalFile makes an unretained delivery's file an input, if its location still has its bytes.
// After any error the delivery stays unavailable, and is refused as such.
func (p *tablePlanner) findOriginalFile(ctx context.Context, e *delivery.Entry) {
	if isUpload(e.Location) {
		p.findOriginalUpload(ctx, e)
		return
	}
	listing, _ := registry.Origin{}.List(ctx, []string{toLoggedPath(e).File}, nil)
	for _, object := range listing.Objects {
		if object.Location() != e.Location {
			continue
		}
		_ = origin.WithInput(ctx, registry.Origin{}, object, func(input source.Input) error {
			digest, err := content.NewWriter(p.tx, p.step.Run.ID).Write(ctx, input, 0)
			if err == nil && digest == e.SHA256 {
				p.unchangedInputs[e.ID] = object
			}
			return err
		})
	}
}

func toLoggedPath(e *delivery.Entry) match.Path {
	return match.ParseLocation(e.Details.Root, e.Location)
}

func (l *tableLoad) matchLogged(e *delivery.Entry) match.PathMatch {
	return l.matcher.MatchPath(toLoggedPath(e))
}

func (p *tablePlanner) listDeliveries(ctx context.Context) ([]delivery.Delivery, error) {
	if p.rules.Replaces() {
		return p.store.ListDeliveriesByStatus(ctx, delivery.Loaded)
	}
	needsAll := p.job.Full || p.damage != "" || p.job.Review != nil || p.hasNewFingerprint() || p.table.FileOrder == pipeline.ByName && len(p.inbox.Found) > 0
	if !needsAll && p.job.Reading != (delivery.Flags{}) {
		var err error
		if needsAll, err = p.store.HasReadUnderOtherFlags(ctx, p.inbox.Unchanged, p.job.Reading); err != nil {
			return nil, err
		}
	}
	if needsAll {
		return p.store.ListAllDeliveries(ctx)
	}
	open, err := p.store.ListDeliveriesByStatus(ctx, delivery.Held, delivery.Pending)
	if err != nil || len(p.inbox.Found) == 0 && !slices.ContainsFunc(open, func(d delivery.Delivery) bool {
		return d.Status == delivery.Pending || d.Hold.Settings != p.rules.Settings || d.Hold.Reason == delivery.BytesPruned
	}) {
		return open, err
	}
	// A file whose date is in doubt may turn out to be any of the earliest.
	if slices.ContainsFunc(open, func(d delivery.Delivery) bool { return d.Hold.Reason == delivery.AmbiguousDate }) {
		return p.store.ListAllDeliveries(ctx)
	}
	arrivals := p.describeArrivals(open)
	related, err := p.store.ListRelatedDeliveries(ctx, arrivals)
	if err != nil {
		return nil, err
	}
	// Without old versions, a correction needs every earlier delivery.
	isLate := slices.ContainsFunc(related, func(d delivery.Delivery) bool { return d.Status == delivery.Loaded && !d.AsOf.Before(arrivals.Since) })
	if since := p.rules.HistorySince; isLate && p.table.Keyed() && (since == nil || arrivals.Since.Before(*since)) {
		return p.store.ListAllDeliveries(ctx)
	}
	var parts []int64
	for _, d := range related {
		if !d.AsOf.Before(arrivals.Since) || d.Status == delivery.Reverted {
			parts = append(append(parts, d.ID), d.Details.Parts...)
		}
	}
	return p.addParts(ctx, related, parts)
}

// addParts adds the missing parts to related and, for a part that is reverted, the versions that stand for it.
func (p *tablePlanner) addParts(ctx context.Context, related []delivery.Delivery, parts []int64) ([]delivery.Delivery, error) {
	for len(parts) > 0 {
		listed := map[int64]bool{}
		for _, d := range related {
			listed[d.ID] = true
		}
		if ids := slices.DeleteFunc(slices.Clone(parts), func(id int64) bool { return listed[id] }); len(ids) > 0 {
			missing, err := p.store.ListDeliveriesByID(ctx, ids)
			if err != nil {
				return nil, err
			}
			related = append(related, missing...)
		}
		var versions []int64
		for _, d := range related {
			if d.Status == delivery.Reverted && slices.Contains(parts, d.ID) {
				versions = append(versions, d.Details.Versions...)
			}
		}
		parts = versions
	}
	return related, nil
}

// describeArrivals sums up the found files and the open deliveries.
func (p *tablePlanner) describeArrivals(open []delivery.Delivery) store.Arrivals {
	arrivals, senders := store.Arrivals{Since: p.step.Run.Started}, map[string]bool{}
	add := func(d *delivery.Delivery, dates ...time.Time) {
		senders[d.Sender] = true
		arrivals.SHA256s = append(arrivals.SHA256s, d.SHA256)
		for _, date := range dates {
			if !date.IsZero() && date.Before(arrivals.Since) {
				arrivals.Since = date
			}
		}
		if p.table.Mode == pipeline.Append && d.Series == d.Location {
			arrivals.Series = append(arrivals.Series, d.Series)
		}
	}
	for _, found := range p.inbox.Found {
		add(&found.Delivery, found.Date.DayFirst, found.Date.MonthFirst)
		arrivals.Locations, arrivals.Sizes = append(arrivals.Locations, found.Location), append(arrivals.Sizes, found.Details.Size)
	}
	for _, d := range open {
		add(&d, d.AsOf)
	}
	arrivals.SHA256s = slices.DeleteFunc(arrivals.SHA256s, func(digest string) bool { return digest == "" })
	arrivals.Senders = slices.Collect(maps.Keys(senders))
	return arrivals
}

// findMoves returns the recorded locations that no longer have bytes which a found file has.
// It also marks the deliveries of an append table whose files were moved in earlier runs.
func (p *tablePlanner) findMoves(ctx context.Context, entries []*delivery.Entry) (gone []delivery.Location, err error) {
	// A move keeps the modification time, so only a location with that of a found file is looked up at its origin.
	digests, overwritten, isFoundAt := map[string]bool{}, map[string]bool{}, map[int64]bool{}
	for _, found := range p.inbox.Found {
		digests[found.SHA256], overwritten[found.Location], isFoundAt[found.Details.ModTime.UnixMicro()] = true, true, true
	}
	// A held file may be compared again with the earlier ones at its location.
	byID, compared := map[int64]*delivery.Entry{}, maps.Clone(overwritten)
	for _, e := range entries {
		compared[e.Location] = compared[e.Location] || e.Status.IsOpen()
	}
	for _, e := range entries {
		if e.SHA256 != "" && digests[e.SHA256] || p.table.Mode == pipeline.Append && compared[e.Location] {
			byID[e.ID] = e
		}
	}
	if len(byID) == 0 {
		return nil, nil
	}
	// A file that was sent anew with equal bytes has replaced the earlier one.
	modTimes := map[string]time.Time{}
	for _, l := range p.body.Locations {
		modTimes[l.Location] = l.ModTime
	}
	locations, err := p.store.ListLocationsOf(ctx, slices.Collect(maps.Keys(byID)))
	for _, l := range locations {
		e, location := byID[l.DeliveryID], l.Location.Location
		e.Vacated = e.Vacated || location != e.Location
		modTime, isInput := modTimes[location]
		if overwritten[location] || isInput && !modTime.Equal(l.ModTime) || !isInput && !p.isUnchangedInput(e.ID, location) && isFoundAt[l.ModTime.UnixMicro()] && isGone(ctx, location) {
			gone = append(gone, l.Location)
		}
	}
	return gone, err
}

// isGone is false for a location whose origin cannot be reached.
func isGone(ctx context.Context, location string) bool {
	if isUpload(location) {
		return false
	}
	exists, err := registry.Exists(ctx, location)
	return !exists && err == nil
}

func (p *tablePlanner) isUnchangedInput(deliveryID int64, location string) bool {
	object, isInput := p.unchangedInputs[deliveryID]
	return isInput && object.Location() == location
}

// findStaleEntries marks the loaded deliveries that the definition or the flags now read differently, and inspects
// those that are to be read again. It reports whether the placeholder values of one have changed.
func (p *tablePlanner) findStaleEntries(ctx context.Context, entries []*delivery.Entry, rereadsAll bool) (hasNewValues bool, err error) {
	var stale []*delivery.Entry
	for _, e := range entries {
		if e.Status != delivery.Loaded || e.Kind == delivery.Migrated {
			continue
		}
		current := *e
		if _, isInput := p.unchangedInputs[e.ID]; isInput {
			current.Details.Flags = e.Details.Flags.Override(p.job.Reading)
		}
		if p.hasNewFingerprint() && e.Kind == delivery.File && p.matcher.Selects(toLoggedPath(e)) {
			p.matcher.Describe(&current, p.matchLogged(e), e.Details.Layout)
			e.Stale = e.Stale || current.Details.Fingerprint != e.Details.Fingerprint || current.Sender != e.Sender || current.Series != e.Series
			if !e.Stale && current.Details.Layout != e.Details.Layout {
				e.Details.Layout, e.Modified = current.Details.Layout, true
			}
		} else if p.hasNewFingerprint() {
			e.Stale = e.Stale || p.matcher.IsStale(e)
		}
		// Only its files say what a replace table holds, so it does not keep hand edits.
		if e.Stale = e.Stale || current.Details.Flags != e.Details.Flags || p.rules.Replaces() && p.edits.Exist; (e.Stale || rereadsAll) && e.Available {
			e.Details.Flags = current.Details.Flags
			stale = append(stale, e)
		}
	}
	if p.rules.Replaces() {
		return false, nil
	}
	inspections, err := p.inspectAll(ctx, stale)
	if err != nil {
		return false, err
	}
	for i, e := range stale {
		before := *e
		if hold := p.describe(e, p.choosePath(e), inspections[i]); hold != nil || !p.matcher.Selects(toLoggedPath(e)) && p.matcher.NeedsPlaceholders() {
			*e = before
			e.Available = false
		}
		hasNewValues = hasNewValues || !maps.Equal(before.Details.Values, e.Details.Values)
	}
	return hasNewValues, nil
}

// choosePath returns the path that a logged delivery was received under.
func (p *tablePlanner) choosePath(e *delivery.Entry) match.Path {
	if object, isInput := p.unchangedInputs[e.ID]; isInput && object.Location() == e.Location {
		path := toPath(object)
		path.Root = e.Details.Root
		return path
	}
	return toLoggedPath(e)
}

// inspectAll reads the headers of some logged deliveries.
func (p *tablePlanner) inspectAll(ctx context.Context, entries []*delivery.Entry) ([]match.Inspection, error) {
	for _, e := range entries {
		if object, isInput := p.unchangedInputs[e.ID]; isInput {
			p.body.Objects[e.ID] = object
		}
	}
	inspections := make([]match.Inspection, len(entries))
	return inspections, parallel.Each(ctx, len(entries), func(_ context.Context, i int) (err error) {
		inspections[i], err = p.inspect(ctx, entries[i], p.choosePath(entries[i]))
		return err
	})
}

// inspect reads the header of a logged delivery.
func (l *tableLoad) inspect(ctx context.Context, e *delivery.Entry, path match.Path) (inspection match.Inspection, err error) {
	err = l.locateContent(e).WithInput(ctx, l.tx, func(input source.Input) (err error) {
		inspection, err = l.matcher.Inspect(ctx, input, l.matcher.MatchPath(path), e.Details.Sheet, e.Details.Flags)
		return err
	})
	if hold := match.DescribeFailure(err); hold != nil {
		return match.Inspection{Hold: hold}, nil
	} else if err != nil {
		return inspection, err
	}
	return l.holdUnstorableHeader(ctx, l.tx, inspection)
}

// inspectEntries inspects each delivery that is to be read and has not been inspected, and holds one that does not fit.
func (p *tablePlanner) inspectEntries(ctx context.Context) error {
	entries := p.body.Plan.Select(func(e *delivery.Entry) bool {
		_, isInspected := p.inspections[e]
		return e.Read && !isInspected && e.ID != p.extractID
	})
	for _, e := range entries {
		switch {
		case e.Kind == delivery.Extract:
			return fault.NonRetryable("delivery %d is an extract, which is not retained; run the pipeline with --force to load a new one", e.ID)
		case e.SHA256 == "":
			return fault.NonRetryable("%s was still being written, and has not been fetched; run the pipeline again", e.Location)
		case !e.Available:
			return explainRefusal(&delivery.PrunedError{Subject: e, Missing: e})
		}
		if e.Before.Status.IsOpen() || e.Before.Status == delivery.Reverted {
			e.Details.Flags = p.chooseFlags(e)
		}
	}
	inspections, err := p.inspectAll(ctx, entries)
	if err != nil {
		return err
	}
	for i, e := range entries {
		if hold := p.describe(e, p.choosePath(e), inspections[i]); hold != nil {
			e.HoldUnread(hold)
		}
	}
	return nil
}
