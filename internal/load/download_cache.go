package load

import (
	"context"
	"slices"
	"strings"

	"github.com/waybill-etl/waybill/internal/load/match"
	"github.com/waybill-etl/waybill/internal/origin"
	"github.com/waybill-etl/waybill/internal/origin/pgp"
	"github.com/waybill-etl/waybill/internal/origin/registry"
	"github.com/waybill-etl/waybill/internal/store"
)

// The record of locations makes a table's files known. The download cache does that for the copies which it
// cannot describe: zip archives, by their lists of members, and files that no table takes.

// cachedDownload is an entry of the download cache.
type cachedDownload struct {
	File fetchedFile `json:"file"`
	// Settings identifies what a result other than a list of members depends on.
	Settings string `json:"settings"`
}

func computeDownloadSettings(planners []*tablePlanner, path string) string {
	var fingerprints []string
	for _, p := range planners {
		fingerprints = append(fingerprints, p.body.NextState.Fingerprint, match.ComputeFingerprint(p.job.Reading))
	}
	return match.ComputeFingerprint(fingerprints, pgp.LoadKeys(path).Digest)
}

func (s *inputSet) readDownloadCache(ctx context.Context, step *store.Step, planners []*tablePlanner) error {
	if !slices.ContainsFunc(s.listing.Objects, registry.NeedsCopy) {
		return nil
	}
	entries, err := step.ListCachedDownloads[cachedDownload](ctx)
	for _, entry := range entries {
		if file := &entry.File; file.Members != nil || entry.Settings == computeDownloadSettings(planners, file.Location) && !slices.ContainsFunc(planners, (*tablePlanner).isFirstLoad) {
			file.isCached = true
			s.fetched[fileVersion{file.Location, file.Version}] = file
		}
	}
	return err
}

// updateDownloadCache saves the results that this run has added, and deletes those of the files that have left its paths.
func (s *inputSet) updateDownloadCache(ctx context.Context, step *store.Step, planners []*tablePlanner) error {
	if len(s.fetched) == 0 || step.Run.Job.DryRun {
		return nil
	}
	added, isListed := map[string]cachedDownload{}, map[fileVersion]bool{}
	add := func(object origin.Object, file *fetchedFile) {
		if isListed[identifyVersion(object)] = true; !file.isCached && file.IsSettled && !file.IsChanging {
			entry := cachedDownload{*file, computeDownloadSettings(planners, object.Path)}
			// The run deletes the blob unless a delivery refers to it.
			entry.File.BlobID = 0
			added[file.Location] = entry
		}
	}
	for _, object := range s.listing.Objects {
		if registry.IsUnopenedArchive(object) {
			if file := s.fetched[identifyVersion(object)]; file != nil && file.Members != nil {
				add(object, file)
			}
		}
	}
	for _, file := range s.files {
		if file.fetched != nil && registry.NeedsCopy(file.object) && file.fitsNoTable() {
			add(file.object, file.fetched)
		}
	}
	var obsolete []string
	for version, file := range s.fetched {
		if file.isCached && !isListed[version] && added[file.Location].File.Location == "" && s.wasSearched(step.Run.Job.Paths, file.Location) {
			obsolete = append(obsolete, file.Location)
		}
	}
	return step.UpdateCachedDownloads(ctx, added, obsolete)
}

// wasSearched reports whether location is below a directory among paths that could be listed.
func (s *inputSet) wasSearched(paths []string, location string) bool {
	return slices.ContainsFunc(paths, func(path string) bool {
		return origin.Contains(path, location) && !slices.ContainsFunc(s.listing.Failures, func(f origin.Failure) bool { return f.Path == path })
	})
}

// fitsNoTable reports whether a fetched file is complete, and no table records its location.
func (f *inputFile) fitsNoTable() bool {
	matches, isUnmatched := f.selectMatches()
	return len(f.known) == 0 && (len(matches) == 0 || isUnmatched && f.findPendingReason(f.findCandidate(matches[0].Table)) == nil)
}

// unreadablePrefix starts what stands for the SHA-256 of a file whose bytes cannot be read.
const unreadablePrefix = "unreadable "

// identifyUnreadable returns what stands for the SHA-256 of an unreadable file: its version, and the keys that were tried.
func identifyUnreadable(object origin.Object) string {
	if registry.NeedsCopy(object) || pgp.RequiresSignature(object.Path) {
		return unreadablePrefix + object.Version + " " + pgp.LoadKeys(object.Path).Digest
	}
	return unreadablePrefix + object.Version
}

// mayBeReadable reports whether a file that was recorded as unreadable has not been tried with the present keys.
func mayBeReadable(object origin.Object, known store.KnownLocation) bool {
	return known.Status.IsOpen() && strings.HasPrefix(known.SHA256, unreadablePrefix) && known.SHA256 != identifyUnreadable(object)
}
