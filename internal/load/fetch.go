package load

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/waybill-etl/waybill/internal/delivery"
	"github.com/waybill-etl/waybill/internal/load/content"
	"github.com/waybill-etl/waybill/internal/load/match"
	"github.com/waybill-etl/waybill/internal/load/publish"
	"github.com/waybill-etl/waybill/internal/origin"
	"github.com/waybill-etl/waybill/internal/origin/local"
	"github.com/waybill-etl/waybill/internal/origin/registry"
	"github.com/waybill-etl/waybill/internal/parallel"
	"github.com/waybill-etl/waybill/internal/pg"
	"github.com/waybill-etl/waybill/internal/source"
	"github.com/waybill-etl/waybill/internal/source/formats"
	"github.com/waybill-etl/waybill/internal/store"
)

// Fetched counts what one batch fetched.
type Fetched struct {
	Files int   `json:"files"`
	Bytes int64 `json:"bytes"`
}

// fetchRequest is a file whose version is not the recorded one.
type fetchRequest struct {
	Object origin.Object `json:"object"`
	// KnownSHA256 is that of the bytes last seen at its location, if it may still have them and nothing else has changed.
	KnownSHA256 string `json:"known_sha256,omitempty"`
	// IsYoung means that it has not reached its min_file_age.
	IsYoung bool `json:"is_young,omitempty"`
	// Retained, if set, has the bytes of this version, so that it need not be downloaded.
	Retained *content.Ref `json:"retained,omitempty"`
}

func (r fetchRequest) needsCopy() bool { return registry.NeedsCopy(r.Object) }

func (r fetchRequest) isDownload() bool { return r.Retained == nil && origin.IsRemote(r.Object.Path) }

// fetchedFile is one version of a file, hashed, retained and inspected.
type fetchedFile struct {
	Location string `json:"location"`
	Version  string `json:"version"`
	// IsSettled means that any write after it was read changes its version.
	IsSettled  bool `json:"is_settled,omitempty"`
	IsChanging bool `json:"is_changing,omitempty"`
	IsGone     bool `json:"is_gone,omitempty"`

	SHA256       string `json:"sha256,omitempty"`
	Size         int64  `json:"size"`
	BlobID       int64  `json:"blob_id,omitempty"`
	FinalNewline *bool  `json:"final_newline,omitempty"`
	// Matches is empty if it has the known bytes.
	Matches []tableMatch `json:"matches,omitempty"`

	// Members names the files of a zip archive that was copied. Each that a table may read has a result of its own.
	Members []string `json:"members,omitempty"`
	// Markers has the ready_marker settings that a remote file met.
	Markers []string `json:"markers,omitempty"`
	// Failure says why it could not be downloaded. IsChanging is then set too.
	Failure string `json:"failure,omitempty"`
	// isCached means that it is from the download cache.
	isCached bool
}

func (f *fetchedFile) readFinalNewline(input source.Input) error {
	isText, err := formats.IsText(input)
	if last := make([]byte, 1); isText && input.Size > 0 {
		_, err = input.Data.ReadAt(last, input.Size-1)
		// UTF-16 ends in a zero byte, whatever its last character.
		f.FinalNewline = new(last[0] == '\n' || last[0] == '\r' || last[0] == 0)
	}
	return source.IgnoreEOF(err)
}

type tableMatch struct {
	Table      string           `json:"table"`
	Inspection match.Inspection `json:"inspection"`
}

// The bounds of a fetch batch. A batch is one transaction, and a failure repeats only that.
const (
	minBatchBytes = 64 << 20
	minBatchFiles = 2000
	// minDownloadBatchFiles is lower, so that several workers share the round trips.
	minDownloadBatchFiles = 250
	maxBatches            = 1000
)

// numberBatch makes a batch's number unique in its run.
func numberBatch(step *store.Step, chunk int) int { return step.Round*(2*maxBatches+2) + chunk }

// fetchOrSplit fetches the files at once if they are local and make one batch, or if Extract has been through Fetch already.
// Otherwise it stores the batches, and returns their labels.
func fetchOrSplit(ctx context.Context, step *store.Step, planners []*tablePlanner, requests []fetchRequest) (labels []string, err error) {
	var totalBytes, batchBytes int64
	for _, request := range requests {
		totalBytes += request.Object.Size
	}
	batchFiles, hasDownloads := minBatchFiles, slices.ContainsFunc(requests, fetchRequest.isDownload)
	if hasDownloads {
		batchFiles = minDownloadBatchFiles
	}
	var batches [][]fetchRequest
	for i, request := range requests {
		last := len(batches) - 1
		if i == 0 || batchBytes >= max(minBatchBytes, totalBytes/maxBatches) || len(batches[last]) >= max(batchFiles, len(requests)/maxBatches) {
			batches, batchBytes, last = append(batches, nil), 0, last+1
		}
		// The members of an archive all have its size.
		if batches[last] = append(batches[last], request); i == 0 || requests[i-1].Object.Path != request.Object.Path {
			batchBytes += request.Object.Size
		}
	}
	if len(batches) == 1 && !hasDownloads || len(batches) > 0 && step.Chunk > 0 {
		if err := step.Staging().SaveFetch(ctx, numberBatch(step, step.Chunk), []fetchRequest{}); err != nil {
			return nil, err
		}
		var loads []*tableLoad
		for _, p := range planners {
			loads = append(loads, p.tableLoad)
		}
		_, err := fetchBatch(ctx, step, loads, requests)
		return nil, err
	}
	downloadSizes := make([]int64, len(batches))
	for i, batch := range batches {
		if err := step.Staging().SaveFetch(ctx, numberBatch(step, i+1), batch); err != nil {
			return nil, err
		}
		labels = append(labels, formatLabel(batch[0].Object.Location(), len(batch)))
		for _, request := range batch {
			if request.isDownload() {
				downloadSizes[i] += max(request.Object.Size, 1)
			}
		}
	}
	if hasDownloads {
		err = step.Staging().SetDownloadSizes(ctx, numberBatch(step, 1), downloadSizes)
	}
	return labels, err
}

// formatLabel names some files for the Temporal UI.
func formatLabel(firstLocation string, count int) string {
	label := filepath.Base(firstLocation)
	if count > 1 {
		label += fmt.Sprintf(" and %d more", count-1)
	}
	return fmt.Sprintf("%.80s", label)
}

// Fetch hashes, retains and inspects one batch of files.
func Fetch(ctx context.Context, step *store.Step) (Fetched, error) {
	requests, err := step.Staging().GetFetch[[]fetchRequest](ctx, numberBatch(step, step.Chunk))
	if err != nil {
		return Fetched{}, err
	}
	return fetchBatch(ctx, step, newTableLoads(step), requests)
}

func fetchBatch(ctx context.Context, step *store.Step, loads []*tableLoad, requests []fetchRequest) (Fetched, error) {
	f := &fetcher{step: step, loads: loads, tx: pg.Share(step.Tx)}
	if err := f.waitUntilSettled(ctx, requests); err != nil {
		return Fetched{}, err
	}
	copies := slices.DeleteFunc(slices.Clone(requests), func(r fetchRequest) bool { return !r.needsCopy() })
	requests = slices.DeleteFunc(slices.Clone(requests), fetchRequest.needsCopy)
	blobIDs, err := store.ReserveBlobIDs(ctx, step.Tx, len(requests))
	if err != nil {
		return Fetched{}, err
	}
	f.writer = content.NewWriter(f.tx, step.Run.ID)
	files := make([]fetchedFile, len(requests))
	err = parallel.Each(ctx, len(requests), func(_ context.Context, i int) (err error) {
		// The writer's COPY outlasts this call, and so must not have its context.
		files[i], err = f.fetchFile(ctx, requests[i], blobIDs[i], func(use func(source.Input) error) error {
			return origin.WithInput(ctx, registry.Origin{}, requests[i].Object, use)
		})
		return err
	})
	if err == nil {
		var copied []fetchedFile
		copied, err = f.fetchCopies(ctx, copies)
		files = append(files, copied...)
	}
	if err := cmp.Or(f.writer.Flush(ctx), err); err != nil {
		return Fetched{}, err
	}
	fetched := Fetched{Files: len(files)}
	for _, file := range files {
		fetched.Bytes += file.Size
	}
	return fetched, step.Staging().SaveFetchResult(ctx, numberBatch(step, step.Chunk), files)
}

type fetcher struct {
	step   *store.Step
	loads  []*tableLoad
	tx     *pg.SharedTx
	writer *content.Writer
	// settlingTime is how long the batch has waited before reading its files.
	settlingTime time.Duration
}

// waitUntilSettled makes the versions of the files reliable where an unreliable one has a cost: a second download,
// or a file that stays out of the archive. It does not depend on the clock of a server.
func (f *fetcher) waitUntilSettled(ctx context.Context, requests []fetchRequest) error {
	for _, request := range requests {
		if (request.isDownload() || len(f.step.Run.Job.Archive) > 0) && !isSettled(request.Object, time.Now()) {
			f.settlingTime = max(f.settlingTime, getClockResolution(request.Object))
		}
	}
	return sleep(ctx, f.settlingTime)
}

func (f *fetcher) isSettled(object origin.Object) bool {
	return object.Version != origin.NoVersion && (f.settlingTime >= getClockResolution(object) || isSettled(object, time.Now()))
}

// fetchFile hashes, retains and inspects the input that withInput provides.
func (f *fetcher) fetchFile(ctx context.Context, request fetchRequest, blobID int64, withInput func(use func(source.Input) error) error) (fetchedFile, error) {
	object := request.Object
	file := fetchedFile{Location: object.Location(), Version: object.Version, IsSettled: f.isSettled(object), IsChanging: request.IsYoung}
	// A zip member is stored in any case, since its parts cannot be read from the archive, and so is a copy.
	if !publish.RetainsBytes(f.step.Run.Job.Spec.Retention) && object.Member == "" && !request.needsCopy() || request.IsYoung {
		blobID = 0
	}
	err := withInput(func(input source.Input) (err error) {
		if file.Size = input.Size; request.KnownSHA256 != "" {
			if file.SHA256, err = f.writer.Write(ctx, input, 0); file.SHA256 == request.KnownSHA256 || err != nil {
				return err
			}
		}
		if err := f.inspect(ctx, input, object, &file); err != nil {
			return err
		}
		if file.SHA256, err = f.writer.WriteVersion(ctx, input, blobID, f.findSeries(object)); err != nil {
			return err
		}
		file.BlobID = blobID
		return file.readFinalNewline(input)
	})
	hold := match.DescribeFailure(err)
	switch {
	case !origin.IsRemote(object.Path) && local.HasChanged(object) || errors.Is(err, origin.ErrChanged):
		exists, err := registry.Exists(ctx, object.Path)
		file.IsChanging, file.IsGone, file.SHA256, hold = true, !exists && err == nil, "", delivery.NewStillChangingHold()
	case hold != nil:
		file.SHA256 = identifyUnreadable(object)
	case err != nil:
		return file, err
	}
	if hold != nil && len(file.Matches) == 0 && !file.IsGone {
		f.holdUninspected(&file, object, hold)
	}
	return file, nil
}

// holdUninspected gives a file whose header is unknown the same hold for each table that may read it.
func (f *fetcher) holdUninspected(file *fetchedFile, object origin.Object, hold *delivery.Hold) {
	candidates, _ := listCandidates(object, f.loads)
	for _, l := range candidates {
		file.Matches = append(file.Matches, tableMatch{l.table.Name, match.Inspection{Hold: hold}})
	}
}

func (f *fetcher) inspect(ctx context.Context, input source.Input, object origin.Object, file *fetchedFile) error {
	candidates, _ := listCandidates(object, f.loads)
	for _, l := range candidates {
		inspections, err := l.matcher.InspectAll(ctx, input, l.matcher.MatchPath(toPath(object)), l.job.Reading)
		if err != nil {
			return err
		}
		for _, inspection := range inspections {
			if inspection, err = l.holdUnstorableHeader(ctx, f.tx, inspection); err != nil {
				return err
			}
			file.Matches = append(file.Matches, tableMatch{l.table.Name, inspection})
		}
	}
	return nil
}

func (f *fetcher) findSeries(object origin.Object) content.Series {
	job := f.step.Run.Job
	if candidates, _ := listCandidates(object, f.loads); len(candidates) > 0 {
		return content.Series{Name: job.Schema + "/" + candidates[0].matcher.RemoveDate(toPath(object)), MaxBaseAge: publish.ComputeMaxBaseAge(job.Spec.Retention)}
	}
	return content.Series{}
}
