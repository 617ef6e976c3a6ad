package load

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"

	"github.com/waybill-etl/waybill/internal/fault"
	"github.com/waybill-etl/waybill/internal/ledger"
	"github.com/waybill-etl/waybill/internal/load/match"
	"github.com/waybill-etl/waybill/internal/origin"
	"github.com/waybill-etl/waybill/internal/origin/registry"
	"github.com/waybill-etl/waybill/internal/source"
	"github.com/waybill-etl/waybill/internal/store"
)

// inputSet is one listing of a run's paths.
type inputSet struct {
	listing origin.Listing
	// files are those that some table may read, and unused has the locations of the others.
	files  []*inputFile
	unused []string
	// fetched has what is known of each version without reading it again.
	fetched map[fileVersion]*fetchedFile
	// unstorable is the result of dropUnstorableNames.
	unstorable []ledger.Held
}

type fileVersion struct{ location, version string }

func identifyVersion(object origin.Object) fileVersion {
	return fileVersion{object.Location(), object.Version}
}

// listInputs lists the run's paths, and looks up what is known and fetched of each file.
// It does not try again those that have failed, since repeated logins may lock an account.
func listInputs(ctx context.Context, step *store.Step, planners []*tablePlanner, failures []origin.Failure) (*inputSet, error) {
	job := step.Run.Job
	outputs := append([]string{job.Out}, job.Archive...)
	if parent := filepath.Dir(job.Out); filepath.Base(parent) == store.DefaultOutputDirectory {
		outputs = append(outputs, parent)
	}
	paths := slices.DeleteFunc(slices.Clone(job.Paths), func(path string) bool {
		return slices.ContainsFunc(failures, func(failure origin.Failure) bool { return failure.Path == path })
	})
	listing, err := registry.ListFiles(ctx, paths, outputs)
	listing.Failures = slices.Concat(failures, listing.Failures)
	if _, isUserError := errors.AsType[*source.Error](err); isUserError {
		return nil, fault.NonRetryable("%s", err.Error())
	} else if err != nil {
		return nil, err
	}
	if err := refuseWithoutOrigin(job, listing); err != nil {
		return nil, err
	}
	// Once the tables are loaded, a glob without a match is an emptied inbox.
	if len(listing.EmptyGlobs) > 0 && slices.ContainsFunc(planners, func(p *tablePlanner) bool { return p.isFirstLoad() || p.rules.Replaces() }) {
		return nil, fault.NonRetryable("%s", listing.CheckGlobs().Error())
	}
	inputs := &inputSet{listing: listing, fetched: map[fileVersion]*fetchedFile{}}
	if err := inputs.readDownloadCache(ctx, step, planners); err != nil {
		return nil, err
	}
	if step.Chunk > 0 || step.Round > 0 {
		if err := inputs.attachFetched(ctx, step); err != nil {
			return nil, err
		}
	}
	return inputs, inputs.selectFiles(ctx, step, planners)
}

// selectFiles sets files and unused. A zip archive that has been fetched is replaced by its members.
func (s *inputSet) selectFiles(ctx context.Context, step *store.Step, planners []*tablePlanner) error {
	s.files, s.unused = nil, slices.Clone(s.listing.Unsupported)
	byLocation := map[string]*inputFile{}
	add := func(object origin.Object, candidates []*tablePlanner, isExcluded bool) {
		if location := object.Location(); len(candidates) > 0 {
			byLocation[location] = &inputFile{object: object, candidates: candidates, fetched: s.fetched[fileVersion{location, object.Version}]}
			s.files = append(s.files, byLocation[location])
		} else if !isExcluded {
			s.unused = append(s.unused, location)
		}
	}
	for _, object := range s.listing.Objects {
		objects := []origin.Object{object}
		if registry.IsUnopenedArchive(object) {
			archive := s.fetched[identifyVersion(object)]
			if archive == nil {
				// Its members may be for any table.
				add(object, slices.DeleteFunc(slices.Clone(planners), func(p *tablePlanner) bool { return p.matcher.IsExcluded(toPath(object)) }), true)
				continue
			}
			var unsupported []string
			objects, unsupported = registry.SelectMembers(object, archive.Members)
			s.unused = append(s.unused, unsupported...)
		}
		for _, object := range objects {
			candidates, isExcluded := listCandidates(object, planners)
			add(object, candidates, isExcluded)
		}
	}
	var err error
	if s.unstorable, err = s.dropUnstorableNames(ctx, step); err != nil {
		return err
	}
	locations := make([]string, len(s.files))
	for i, file := range s.files {
		locations[i] = file.object.Location()
	}
	known, err := store.ListLocations(ctx, step.Tx, step.Run.Job.Schema, locations)
	for _, location := range known {
		file := byLocation[location.Location.Location]
		if slices.ContainsFunc(file.candidates, func(p *tablePlanner) bool { return p.trustsLocation(location) }) {
			file.known = append(file.known, location)
		}
	}
	return err
}

// listCandidates returns the tables whose patterns select an object. One that was asked for by name and that
// no pattern selects gets a chance by its headers alone.
func listCandidates[Table interface{ getMatcher() *match.Matcher }](object origin.Object, tables []Table) (candidates []Table, isExcluded bool) {
	path := toPath(object)
	allowed := slices.DeleteFunc(slices.Clone(tables), func(t Table) bool { return t.getMatcher().IsExcluded(path) })
	candidates = slices.DeleteFunc(slices.Clone(allowed), func(t Table) bool { return !t.getMatcher().Selects(path) })
	if name := cmp.Or(object.Member, object.Path); source.LacksExtension(name) {
		candidates = slices.DeleteFunc(candidates, func(t Table) bool { return !t.getMatcher().IsSelectedByPattern(path) })
	}
	if isExcluded = len(allowed) < len(tables); len(candidates) == 0 && object.Named && !isExcluded {
		candidates = slices.DeleteFunc(allowed, func(t Table) bool { return t.getMatcher().NeedsPlaceholders() })
	}
	return candidates, isExcluded
}

func (l *tableLoad) getMatcher() *match.Matcher { return l.matcher }

// attachFetched gives each file what the run has fetched of its current version.
func (s *inputSet) attachFetched(ctx context.Context, step *store.Step) error {
	batches, err := step.Staging().ListFetchResults[[]fetchedFile](ctx)
	for _, batch := range batches {
		for i := range batch {
			s.fetched[fileVersion{batch[i].Location, batch[i].Version}] = &batch[i]
		}
	}
	for _, file := range s.files {
		file.fetched = s.fetched[identifyVersion(file.object)]
	}
	return err
}
