package load

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/waybill-etl/waybill/internal/delivery"
	"github.com/waybill-etl/waybill/internal/ledger"
	"github.com/waybill-etl/waybill/internal/origin"
	"github.com/waybill-etl/waybill/internal/origin/registry"
	"github.com/waybill-etl/waybill/internal/pg"
	"github.com/waybill-etl/waybill/internal/store"
	"github.com/waybill-etl/waybill/pipeline"
)

// archiveRequest is an input file that is moved if its deliveries are committed.
type archiveRequest struct {
	Object origin.Object `json:"object"`
	// Directory is the destination in its origin.
	Directory string `json:"directory"`
	// Ordinal counts the run's earlier files with the same destination.
	Ordinal int `json:"ordinal,omitempty"`
	// Locations are its own, or those of its members, and Markers the ready_marker settings of its tables.
	Locations []string `json:"locations"`
	Markers   []string `json:"markers,omitempty"`
}

// minArchiveBatchFiles is the size of a batch, unless there would be more than maxBatches.
const minArchiveBatchFiles = 500

// stageArchiving stores the files that may be moved after the publish, and returns the labels of their batches.
func stageArchiving(ctx context.Context, step *store.Step, files []*inputFile) (labels []string, err error) {
	job := step.Run.Job
	if len(job.Archive) == 0 || job.DryRun {
		return nil, nil
	}
	var requests []archiveRequest
	isIncomplete, ordinals := map[string]bool{}, map[string]int{}
	for _, file := range files {
		object := file.object
		index := slices.IndexFunc(job.Archive, func(directory string) bool { return origin.IsSameOrigin(directory, object.Path) })
		if index < 0 {
			continue
		}
		if object.Member = ""; len(requests) == 0 || requests[len(requests)-1].Object.Path != object.Path {
			request := archiveRequest{Object: object, Directory: job.Archive[index]}
			destination := strings.ToLower(request.formatDestination(""))
			request.Ordinal, ordinals[destination] = ordinals[destination], ordinals[destination]+1
			requests = append(requests, request)
		}
		request := &requests[len(requests)-1]
		request.Locations = append(request.Locations, file.object.Location())
		for _, p := range file.candidates {
			if marker := p.table.ReadyMarker; strings.Contains(marker, "*") && !slices.Contains(request.Markers, marker) {
				request.Markers = append(request.Markers, marker)
			}
		}
		if file.fetched != nil && len(file.known) == 0 {
			_, isUnmatched := file.selectMatches()
			isIncomplete[object.Path] = isIncomplete[object.Path] || isUnmatched
		}
	}
	requests = slices.DeleteFunc(requests, func(request archiveRequest) bool { return isIncomplete[request.Object.Path] })
	batches := slices.Collect(slices.Chunk(requests, max(minArchiveBatchFiles, len(requests)/maxBatches+1)))
	for _, batch := range batches {
		labels = append(labels, formatLabel(batch[0].Object.Location(), len(batch)))
	}
	return labels, step.Staging().SaveArchiveBatches(ctx, batches)
}

// formatDestination keeps the file's path below its PATH.
func (r archiveRequest) formatDestination(subdirectory string) string {
	return origin.Join(r.Directory, subdirectory+strings.TrimPrefix(r.Object.Path[len(r.Object.Root):], "/"))
}

// listDestinations returns where the file goes: the first of these that is free. No two files of a run share one.
func (r archiveRequest) listDestinations(run store.Run) []string {
	subdirectory := fmt.Sprintf("run-%d-%.8s", run.ID, run.Execution)
	if r.Ordinal > 0 {
		return []string{r.formatDestination(fmt.Sprintf("%s-%d/", subdirectory, r.Ordinal+1))}
	}
	return []string{r.formatDestination(""), r.formatDestination(subdirectory + "/")}
}

// Archived counts the files that one batch moved.
type Archived struct {
	Files int `json:"files"`
}

// Archive moves those files of one batch whose deliveries are committed. A file that cannot be moved stays
// where it is, known, and the next run tries again.
func Archive(ctx context.Context, step *store.Step) (Archived, error) {
	requests, err := step.Staging().GetArchiveBatch[[]archiveRequest](ctx, step.Chunk)
	if err != nil {
		return Archived{}, err
	}
	a := archiver{run: step.Run, known: map[string][]store.KnownLocation{}}
	if err := a.readLog(ctx, step, requests); err != nil {
		return Archived{}, err
	}
	requests = slices.DeleteFunc(requests, func(request archiveRequest) bool { return !a.isCommitted(request) })
	destinations, errs := make([]string, len(requests)), make([]error, len(requests))
	var breaker circuitBreaker
	if err := transferEach(len(requests), func(i int) error {
		errs[i] = breaker.call(requests[i].Object.Path, func() (err error) {
			if destinations[i], err = a.moveFile(ctx, requests[i]); destinations[i] != "" {
				err = a.moveMarkers(ctx, requests[i])
			}
			return err
		})
		return ctx.Err()
	}); err != nil {
		return Archived{}, err
	}

	var failures []ledger.OriginFailure
	moved := map[string][]delivery.Location{}
	for i, request := range requests {
		if errs[i] != nil {
			failures = append(failures, ledger.OriginFailure{Location: request.Object.Location(), Operation: ledger.Archive, Cause: pg.SanitizeText(errs[i].Error())})
		}
		if destinations[i] == "" {
			continue
		}
		step.Summary.ArchivedFiles++
		// The record of the destination shows that the next file under the old name overwrites nothing.
		for _, known := range a.listCurrent(request) {
			location := known.Location
			location.Location, location.Version = origin.Object{Path: destinations[i]}.Location()+location.Location[len(request.Object.Location()):], ""
			moved[location.Table] = append(moved[location.Table], location)
		}
	}
	step.Summary.AddOriginFailures(failures)
	for _, table := range slices.Sorted(maps.Keys(moved)) {
		if err := step.OpenTable(table).SaveLocations(ctx, moved[table]); err != nil {
			return Archived{}, err
		}
	}
	return Archived{step.Summary.ArchivedFiles}, nil
}

// archiver has the committed log of a batch's files.
type archiver struct {
	run   store.Run
	known map[string][]store.KnownLocation
	// open has the status of each location in the schema that has a held or pending delivery.
	open map[string]delivery.Status
}

func (a *archiver) readLog(ctx context.Context, step *store.Step, requests []archiveRequest) error {
	var locations []string
	for _, request := range requests {
		locations = append(locations, request.Locations...)
	}
	known, err := store.ListLocations(ctx, step.Tx, a.run.Job.Schema, locations)
	if err != nil {
		return err
	}
	for _, location := range known {
		a.known[location.Location.Location] = append(a.known[location.Location.Location], location)
	}
	a.open, err = store.ListOpenLocations(ctx, step.Tx, a.run.Job.Schema)
	return err
}

// listCurrent returns the records of the listed version of a file.
func (a *archiver) listCurrent(request archiveRequest) (current []store.KnownLocation) {
	for _, location := range request.Locations {
		current = append(current, a.known[location]...)
	}
	return slices.DeleteFunc(current, func(l store.KnownLocation) bool { return l.Version != request.Object.Version })
}

// isCommitted reports whether the listed version of a file has deliveries, and nothing about them remains to be decided.
func (a *archiver) isCommitted(request archiveRequest) bool {
	current := a.listCurrent(request)
	return len(current) > 0 && !slices.ContainsFunc(request.Locations, func(location string) bool { return a.open[location] != "" }) &&
		!slices.ContainsFunc(current, func(l store.KnownLocation) bool {
			return l.Status != delivery.Loaded && l.Status != delivery.Superseded || !slices.ContainsFunc(a.run.Job.Spec.Tables, func(t pipeline.Table) bool {
				return t.Name == l.Table && !(delivery.Rules{Mode: t.Mode}).Replaces()
			})
		})
}

// moveFile returns where the file now is, or "" if it has changed since it was loaded.
func (a *archiver) moveFile(ctx context.Context, request archiveRequest) (destination string, err error) {
	destinations := request.listDestinations(a.run)
	for _, destination = range destinations {
		if err = registry.Move(ctx, request.Object, destination); !errors.Is(err, fs.ErrExist) {
			break
		}
	}
	switch {
	case err == nil:
		return destination, nil
	case !errors.Is(err, origin.ErrChanged):
		return "", err
	}
	// An attempt that was interrupted may have moved it.
	if exists, err := registry.Exists(ctx, request.Object.Path); exists || err != nil {
		return "", err
	}
	for _, destination := range slices.Backward(destinations) {
		if moved, err := registry.Stat(ctx, destination); err == nil && moved.Size == request.Object.Size {
			return destination, nil
		}
	}
	return "", nil
}

// moveMarkers moves a file's own ready markers, which would otherwise vouch for the next upload under its name.
func (a *archiver) moveMarkers(ctx context.Context, request archiveRequest) error {
	path := request.Object.Path
	for _, marker := range request.Markers {
		for _, location := range listMarkers(marker, path) {
			object, err := registry.Stat(ctx, location)
			if object.Root = request.Object.Root; err == nil && !a.isAwaited(marker, location) {
				request.Object = object
				_, err = a.moveFile(ctx, request)
			}
			if err != nil && !errors.Is(err, fs.ErrNotExist) {
				return fmt.Errorf("its ready marker stays: %w", err)
			}
		}
	}
	return nil
}

// isAwaited reports whether the marker at location is also that of a pending file.
func (a *archiver) isAwaited(marker, location string) bool {
	for other, status := range a.open {
		if status == delivery.Pending && slices.Contains(listMarkers(marker, other), location) {
			return true
		}
	}
	return false
}
