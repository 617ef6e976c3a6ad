package load

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"

	"github.com/waybill-etl/waybill/internal/delivery"
	"github.com/waybill-etl/waybill/internal/load/content"
	"github.com/waybill-etl/waybill/internal/origin"
	"github.com/waybill-etl/waybill/internal/origin/registry"
	"github.com/waybill-etl/waybill/internal/origin/remote"
	"github.com/waybill-etl/waybill/internal/pg"
	"github.com/waybill-etl/waybill/internal/source"
	"github.com/waybill-etl/waybill/internal/store"
)

const (
	// maxTransfers is how many files one step downloads or moves at once.
	maxTransfers = 8
	// maxConsecutiveFailures is the number of files after which a batch gives up an origin that does not answer.
	maxConsecutiveFailures = maxTransfers + 1
)

// transferEach calls transfer for 0 to count-1, and stops at the first error.
func transferEach(count int, transfer func(i int) error) error {
	var group errgroup.Group
	var hasFailed atomic.Bool
	group.SetLimit(maxTransfers)
	for i := 0; i < count && !hasFailed.Load(); i++ {
		group.Go(func() error {
			err := transfer(i)
			hasFailed.CompareAndSwap(false, err != nil)
			return err
		})
	}
	return group.Wait()
}

// circuitBreaker keeps an origin that has gone down from costing every file its retries.
type circuitBreaker struct {
	mu       sync.Mutex
	failures map[string][]error
}

// call calls transfer, unless the last transfers with the origin of location got no answer.
func (b *circuitBreaker) call(location string, transfer func() error) error {
	key := origin.ParseAddress(location).FormatOrigin()
	b.mu.Lock()
	failures := b.failures[key]
	b.mu.Unlock()
	if len(failures) >= maxConsecutiveFailures {
		return failures[0]
	}
	err := transfer()
	b.mu.Lock()
	defer b.mu.Unlock()
	if failure, ok := errors.AsType[*remote.Error](err); !ok || !failure.IsTransient {
		delete(b.failures, key)
	} else if b.failures == nil {
		b.failures = map[string][]error{key: {err}}
	} else {
		b.failures[key] = append(b.failures[key], err)
	}
	return err
}

// buildCopyRequests adapts the requests for files that are remote or encrypted. A known one is read from its
// retained bytes, and the members of an archive share one request.
func buildCopyRequests(ctx context.Context, files []*inputFile, requests []fetchRequest) ([]fetchRequest, error) {
	retained, err := findRetained(ctx, files)
	isRequested := map[string]bool{}
	var adapted []fetchRequest
	for _, request := range requests {
		if ref, isRetained := retained[identifyVersion(request.Object)]; isRetained {
			request.Retained, request.IsYoung = &ref, false
		} else if registry.NeedsCopy(origin.Object{Path: request.Object.Path}) {
			if isRequested[request.Object.Path] {
				continue
			}
			request.Object.Member, request.KnownSHA256, isRequested[request.Object.Path] = "", "", true
		}
		adapted = append(adapted, request)
	}
	return adapted, err
}

// findRetained returns the retained bytes of the copies that are fetched only because the definition has changed.
func findRetained(ctx context.Context, files []*inputFile) (map[fileVersion]content.Ref, error) {
	byTable := map[*tablePlanner]map[int64][]origin.Object{}
	for _, file := range files {
		if len(file.known) > 0 && registry.NeedsCopy(file.object) && file.needsFetch() && file.known[0].Version == file.object.Version {
			p, id := file.findCandidate(file.known[0].Table), file.known[0].DeliveryID
			if byTable[p] == nil {
				byTable[p] = map[int64][]origin.Object{}
			}
			byTable[p][id] = append(byTable[p][id], file.object)
		}
	}
	retained := map[fileVersion]content.Ref{}
	for p, objects := range byTable {
		deliveries, err := p.store.ListDeliveriesByID(ctx, slices.Collect(maps.Keys(objects)))
		if err != nil {
			return nil, err
		}
		for _, d := range deliveries {
			for _, object := range objects[d.ID] {
				if d.BlobID != 0 {
					retained[identifyVersion(object)] = content.Ref{Name: object.Location(), Size: d.Details.Size, BlobID: d.BlobID}
				}
			}
		}
	}
	return retained, nil
}

// fetchCopies fetches the requests that are remote or encrypted. A file that cannot be downloaded is only marked as such.
func (f *fetcher) fetchCopies(ctx context.Context, requests []fetchRequest) ([]fetchedFile, error) {
	if len(requests) == 0 {
		return nil, nil
	}
	var byteCount atomic.Int64
	defer f.reportProgress(ctx, &byteCount)()
	results := make([][]fetchedFile, len(requests))
	var breaker circuitBreaker
	err := transferEach(len(requests), func(i int) error {
		err := breaker.call(requests[i].Object.Path, func() (err error) {
			results[i], err = f.fetchCopy(ctx, requests[i], &byteCount)
			return err
		})
		if failure, ok := errors.AsType[*remote.Error](err); ok {
			results[i], err = []fetchedFile{f.describeFailedDownload(requests[i].Object, failure)}, nil
		}
		return err
	})
	return slices.Concat(results...), err
}

// reportProgress records byteCount until stop is called.
func (f *fetcher) reportProgress(ctx context.Context, byteCount *atomic.Int64) (stop func()) {
	done := make(chan struct{})
	var group sync.WaitGroup
	group.Go(func() {
		for ticks := time.Tick(500 * time.Millisecond); ; {
			select {
			case <-ticks:
				_ = f.step.RecordDownloadProgress(ctx, numberBatch(f.step, f.step.Chunk), byteCount.Load()) // it only feeds the progress bar
			case <-done:
				return
			}
		}
	})
	return func() {
		close(done)
		group.Wait()
	}
}

// fetchCopy returns the result for one file. For a zip archive, that is its list of members and the result for each.
func (f *fetcher) fetchCopy(ctx context.Context, request fetchRequest, byteCount *atomic.Int64) (files []fetchedFile, err error) {
	object := request.Object
	// A marker counts only if it was there before the bytes were read.
	markers, err := findRemoteMarkers(ctx, f.loads, object.Path)
	if err != nil {
		return nil, err
	}
	if ref := request.Retained; ref != nil {
		file, err := f.fetchFile(ctx, request, 0, func(use func(source.Input) error) error { return ref.WithInput(ctx, f.tx, use) })
		file.BlobID, file.Markers = ref.BlobID, markers
		return []fetchedFile{file}, err
	}

	objects := []origin.Object{object}
	fileCopy, copyErr := registry.MakeCopy(ctx, object, byteCount)
	if copyErr == nil {
		defer fileCopy.Close()
		if names := fileCopy.ListNames(); object.Member == "" && len(names) > 0 {
			files = append(files, fetchedFile{Location: object.Location(), Version: object.Version, IsSettled: f.isSettled(object), Members: names})
			objects, _ = registry.SelectMembers(object, names)
			objects = slices.DeleteFunc(objects, func(member origin.Object) bool {
				candidates, _ := listCandidates(member, f.loads)
				return len(candidates) == 0
			})
		}
	}
	var blobIDs []int64
	if err := f.tx.Use(func(tx pgx.Tx) (err error) {
		blobIDs, err = store.ReserveBlobIDs(ctx, tx, len(objects))
		return err
	}); err != nil {
		return nil, err
	}
	for i, object := range objects {
		request.Object = object
		file, err := f.fetchFile(ctx, request, blobIDs[i], func(use func(source.Input) error) error {
			if copyErr != nil {
				return copyErr
			}
			return origin.WithInput(ctx, fileCopy, object, use)
		})
		if file.Markers = markers; err != nil {
			return nil, err
		}
		files = append(files, file)
	}
	return files, nil
}

func (f *fetcher) describeFailedDownload(object origin.Object, failure *remote.Error) fetchedFile {
	file := fetchedFile{Location: object.Location(), Version: object.Version, IsChanging: true, Failure: pg.SanitizeText(failure.Cause)}
	f.holdUninspected(&file, object, delivery.NewDownloadHold(file.Failure))
	return file
}
