package load

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/waybill-etl/waybill/internal/delivery"
	"github.com/waybill-etl/waybill/internal/load/match"
	"github.com/waybill-etl/waybill/internal/origin"
	"github.com/waybill-etl/waybill/internal/source"
	"github.com/waybill-etl/waybill/internal/source/formats"
	"github.com/waybill-etl/waybill/internal/store"
)

// inputFile is a listed file that some table may read.
type inputFile struct {
	object origin.Object
	// candidates are the tables that may read it, and known what they have recorded for its location.
	candidates []*tablePlanner
	known      []store.KnownLocation
	// fetched is nil if it has the version that is recorded.
	fetched *fetchedFile
}

func toPath(object origin.Object) match.Path {
	return match.Path{Root: object.Root, File: object.Path, Member: object.Member}
}

// getClockResolution returns the time after which a further write to an object must change its version.
// File systems take their times from a coarse clock, and some keep whole seconds.
func getClockResolution(object origin.Object) time.Duration {
	if object.ChangeTime.Nanosecond() == 0 {
		return 2 * time.Second
	}
	return 20 * time.Millisecond
}

// isSettled reports whether a further write to an object at a time must have changed its version.
func isSettled(object origin.Object, at time.Time) bool {
	return at.Sub(object.ChangeTime) > getClockResolution(object)
}

func sleep(ctx context.Context, duration time.Duration) error {
	select {
	case <-time.After(duration):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// discoverInputs gives each table its files, and unmatched the others. If files must be downloaded, or too many bytes
// are new to fetch them here, it returns only the labels of the batches.
func discoverInputs(ctx context.Context, step *store.Step, planners []*tablePlanner, unmatched *unmatchedFiles) (extracted Extracted, err error) {
	failures, err := readListingFailures(ctx, step)
	if err != nil {
		return extracted, err
	}
	inputs, err := listInputs(ctx, step, planners, failures)
	if err != nil {
		return extracted, err
	}
	var youngest map[string]string
	if wait := findWaitTime(step, inputs.files); wait > 0 && step.Chunk == 0 && step.Round == 0 {
		youngest = map[string]string{}
		for _, file := range inputs.files {
			youngest[file.object.Location()] = file.object.Version
		}
		if err := sleep(ctx, wait); err != nil {
			return extracted, err
		}
		if inputs, err = listInputs(ctx, step, planners, inputs.listing.Failures); err != nil {
			return extracted, err
		}
	}

	var requests []fetchRequest
	for _, file := range inputs.files {
		if file.needsFetch() {
			// A modification time in the future counts as old once the version has stayed the same.
			isYoung := file.computeWaitTime(step) > 0 && youngest[file.object.Location()] != file.object.Version
			requests = append(requests, file.buildRequest(isYoung))
		}
	}
	hasCopies := slices.ContainsFunc(requests, fetchRequest.needsCopy)
	if hasCopies {
		if requests, err = buildCopyRequests(ctx, inputs.files, requests); err != nil {
			return extracted, err
		}
	}
	if extracted.Fetches, err = fetchOrSplit(ctx, step, planners, requests); err != nil {
		return extracted, err
	} else if len(extracted.Fetches) > 0 {
		return extracted, saveListingFailures(ctx, step, inputs.listing.Failures)
	}
	if len(requests) > 0 {
		if err = inputs.attachFetched(ctx, step); err == nil && hasCopies {
			err = inputs.selectFiles(ctx, step, planners)
		}
		if err != nil {
			return extracted, err
		}
	}

	step.Summary.Held = append(step.Summary.Held, inputs.unstorable...)
	unused := inputs.unused
	for _, file := range inputs.files {
		if !file.assign(step, unmatched) {
			unused = append(unused, file.object.Location())
		}
	}
	if unused = slices.DeleteFunc(unused, func(location string) bool { return isReadyMarker(planners, location) }); len(unused) > 0 {
		step.AddNote("files left unused: %s", formatBriefly(unused))
	}
	if err := inputs.applyFailures(ctx, step, planners); err != nil {
		return extracted, err
	}
	if err := inputs.updateDownloadCache(ctx, step, planners); err != nil {
		return extracted, err
	}
	extracted.Archives, err = stageArchiving(ctx, step, inputs.files)
	return extracted, err
}

// isRedefined reports whether one of the file's tables may now judge it differently.
func (f *inputFile) isRedefined() bool {
	return slices.ContainsFunc(f.candidates, func(p *tablePlanner) bool { return p.hasNewFingerprint() })
}

func (f *inputFile) needsFetch() bool {
	return f.fetched == nil && (len(f.known) == 0 || f.isRedefined() ||
		slices.ContainsFunc(f.known, func(l store.KnownLocation) bool { return l.Version != f.object.Version || mayBeReadable(f.object, l) }))
}

func (f *inputFile) buildRequest(isYoung bool) fetchRequest {
	request := fetchRequest{Object: f.object, IsYoung: isYoung}
	if len(f.known) > 0 && !f.isRedefined() && !slices.ContainsFunc(f.known, func(l store.KnownLocation) bool { return l.SHA256 != f.known[0].SHA256 || l.Size != f.object.Size }) {
		request.KnownSHA256 = f.known[0].SHA256
	}
	return request
}

// unattendedMinFileAge is the default min_file_age of a scheduled run, and of a remote file.
const unattendedMinFileAge = 10 * time.Second

// computeWaitTime returns how long it takes until a file has the min_file_age of all its tables.
func (f *inputFile) computeWaitTime(step *store.Step) (wait time.Duration) {
	for _, p := range f.candidates {
		minAge, _ := p.table.MinFileAge.Parse() // Build has checked it
		if p.table.MinFileAge == "" && (step.Run.Job.Schedule != "" || origin.IsRemote(f.object.Path)) {
			minAge = unattendedMinFileAge
		}
		wait = max(wait, min(minAge, minAge-time.Since(f.object.ModTime)))
	}
	return wait
}

func findWaitTime(step *store.Step, files []*inputFile) (wait time.Duration) {
	for _, file := range files {
		if file.needsFetch() {
			wait = max(wait, file.computeWaitTime(step))
		}
	}
	return wait
}

// assign gives a file to the tables that it is for, and reports whether it is accounted for.
func (f *inputFile) assign(step *store.Step, unmatched *unmatchedFiles) bool {
	isAssigned := f.fetched != nil && f.fetched.IsGone
	for _, location := range f.known {
		if f.fetched == nil || f.fetched.SHA256 == location.SHA256 {
			index := slices.IndexFunc(f.candidates, func(p *tablePlanner) bool { return p.table.Name == location.Table })
			f.candidates[index].addUnchanged(f, location)
			isAssigned = true
		}
	}
	if f.fetched == nil {
		return isAssigned
	}
	matches, isUnmatched := f.selectMatches()
	for _, m := range matches {
		if isUnmatched && !isAssigned {
			unmatched.add(step, f, m)
		} else if p := f.findCandidate(m.Table); !slices.ContainsFunc(f.known, func(l store.KnownLocation) bool {
			return l.SHA256 == f.fetched.SHA256 && (l.Table == m.Table && l.Sheet == m.Inspection.Sheet || m.Inspection.Hold != nil && l.Table != m.Table)
		}) {
			p.addFound(f, m.Inspection)
		}
	}
	return isAssigned || len(matches) > 0
}

func (f *inputFile) findCandidate(table string) *tablePlanner {
	return f.candidates[slices.IndexFunc(f.candidates, func(p *tablePlanner) bool { return p.table.Name == table })]
}

// selectMatches returns the tables that a fetched file is for. One that fits none goes to the table that it was most
// likely meant for. If there is no such table, isUnmatched is set.
func (f *inputFile) selectMatches() (selected []tableMatch, isUnmatched bool) {
	matches, path := f.fetched.Matches, toPath(f.object)
	isSelectedByPattern := func(m tableMatch) bool { return f.findCandidate(m.Table).matcher.IsSelectedByPattern(path) }
	fits := func(m tableMatch) bool { return m.Inspection.Hold == nil }
	for _, m := range matches {
		// The sheets of one workbook have different headers, and so do not compete.
		isBeaten := slices.ContainsFunc(matches, func(other tableMatch) bool {
			return fits(other) && other.Inspection.Score > m.Inspection.Score &&
				(m.Inspection.Score == 0 && m.Inspection.Shape.Sheet == other.Inspection.Shape.Sheet || slices.Equal(other.Inspection.Shape.Header, m.Inspection.Shape.Header))
		})
		if fits(m) && (!isBeaten || isSelectedByPattern(m)) || m.Inspection.Sheet != "" && !fits(m) {
			selected = append(selected, m)
		}
	}
	if len(selected) > 0 || len(matches) == 0 || !f.findCandidate(matches[0].Table).matcher.Selects(path) {
		return selected, false
	}
	for _, m := range matches {
		if slices.ContainsFunc(f.known, func(l store.KnownLocation) bool { return l.Table == m.Table }) {
			selected = append(selected, m)
		}
	}
	if len(selected) > 0 || f.isUnrelatedDocument() {
		return selected, false
	}
	best := slices.MaxFunc(matches, func(a, b tableMatch) int { return a.Inspection.Score - b.Inspection.Score })
	return []tableMatch{best}, len(matches) > 1 && best.Inspection.Score*2 < len(f.findCandidate(best.Table).table.Inputs())
}

// isUnrelatedDocument reports whether a fetched file is JSON or XML that nothing connects with a table. Manifests and
// metadata in these formats often lie beside the data, and are left unused instead of being held.
func (f *inputFile) isUnrelatedDocument() bool {
	name := cmp.Or(f.object.Member, f.object.Path)
	namesFormat := func(pattern string) bool {
		return strings.Contains(strings.ToLower(pattern), source.FormatExtension(name)[1:])
	}
	return formats.IsDocument(name) && !slices.ContainsFunc(f.fetched.Matches, func(m tableMatch) bool {
		hasNoKnownName := m.Inspection.Score == 0 && m.Inspection.Hold.Reason == delivery.NoLayout
		return !hasNoKnownName || slices.ContainsFunc(f.findCandidate(m.Table).table.Files, namesFormat)
	})
}

// findPendingReason returns why a fetched file cannot load into a table yet, or nil.
func (f *inputFile) findPendingReason(p *tablePlanner) *delivery.Hold {
	switch marker := p.table.ReadyMarker; {
	case f.fetched.Failure != "":
		return delivery.NewDownloadHold(f.fetched.Failure)
	case f.fetched.IsChanging:
		return delivery.NewStillChangingHold()
	case !f.hasMarker(marker):
		return delivery.NewHold(delivery.MarkerMissing, "it loads once its ready_marker %q is beside it", strings.ToValidUTF8(filepath.Base(listMarkers(marker, f.object.Path)[0]), "?"))
	}
	return nil
}
