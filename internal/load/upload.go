package load

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/waybill-etl/waybill/internal/delivery"
	"github.com/waybill-etl/waybill/internal/fault"
	"github.com/waybill-etl/waybill/internal/load/content"
	"github.com/waybill-etl/waybill/internal/load/match"
	"github.com/waybill-etl/waybill/internal/origin"
	"github.com/waybill-etl/waybill/internal/source"
	"github.com/waybill-etl/waybill/internal/store"
)

// An upload is an input whose bytes are in PostgreSQL before its run starts, so it is neither listed nor fetched.

func isUpload(location string) bool { return strings.HasPrefix(location, match.UploadScheme) }

// describeUpload returns the object of an upload. Its Version is the ID of its blob.
func describeUpload(upload store.Upload) origin.Object {
	directory, _, _ := strings.CutLast(upload.Location, "/")
	return origin.Object{Path: upload.Location, Root: directory, Size: upload.Size, ModTime: upload.ReceivedAt, ChangeTime: upload.ReceivedAt, Version: strconv.FormatInt(upload.BlobID, 10)}
}

func locateUpload(object origin.Object) content.Ref {
	blobID, _ := strconv.ParseInt(object.Version, 10, 64) // describeUpload has formatted it
	return content.Ref{Name: object.Path, Size: object.Size, BlobID: blobID}
}

// discoverUpload gives the job's upload to its table. The other tables stay as they are.
func discoverUpload(ctx context.Context, step *store.Step, planners []*tablePlanner, unmatched *unmatchedFiles) error {
	job := step.Run.Job
	uploads, err := store.FindStoredUpload(ctx, step.Tx, job.Schema, job.Paths[0], job.UploadID)
	if err != nil {
		return err
	}
	if len(uploads) == 0 {
		return fault.NonRetryable("the bytes of upload %d are no longer stored; upload the file again", job.UploadID)
	}
	object := describeUpload(uploads[0])
	file := &inputFile{object: object, fetched: &fetchedFile{Location: object.Path, Version: object.Version, SHA256: uploads[0].SHA256, Size: object.Size, BlobID: uploads[0].BlobID}}
	if file.candidates, _ = listCandidates(object, planners); len(file.candidates) == 0 {
		return fault.NonRetryable("no table of %s takes %s", job.Spec.Name, object.Path)
	}
	p := file.candidates[0]
	if file.known, err = store.ListLocations(ctx, step.Tx, job.Schema, []string{object.Path}); err != nil {
		return err
	}
	file.known = slices.DeleteFunc(file.known, func(location store.KnownLocation) bool { return !p.trustsLocation(location) })
	err = locateUpload(object).WithInput(ctx, p.tx, func(input source.Input) error {
		if err := (&fetcher{loads: []*tableLoad{p.tableLoad}}).inspect(ctx, input, object, file.fetched); err != nil {
			return err
		}
		return file.fetched.readFinalNewline(input)
	})
	if err == nil {
		file.assign(step, unmatched)
	}
	return err
}

// findOriginalUpload makes an unretained delivery's upload an input, if that still has its bytes.
func (p *tablePlanner) findOriginalUpload(ctx context.Context, e *delivery.Entry) {
	uploads, _ := store.FindStoredUpload(ctx, p.step.Tx, p.job.Schema, e.Location, 0) // after an error, the next statement fails
	if len(uploads) > 0 && uploads[0].SHA256 == e.SHA256 {
		p.unchangedInputs[e.ID] = describeUpload(uploads[0])
	}
}
