// Package upload queues the files that people send through the console, in PostgreSQL.
package upload

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/jackc/pgx/v5"

	"github.com/waybill-etl/waybill/internal/load/content"
	"github.com/waybill-etl/waybill/internal/load/match"
	"github.com/waybill-etl/waybill/internal/pg"
	"github.com/waybill-etl/waybill/internal/report/summary"
	"github.com/waybill-etl/waybill/internal/source"
	"github.com/waybill-etl/waybill/internal/source/formats"
	"github.com/waybill-etl/waybill/internal/spreadsheet"
	"github.com/waybill-etl/waybill/internal/store"
	"github.com/waybill-etl/waybill/pipeline"
)

// MaxNameBytes limits the name of an uploaded file, and that of its sender.
const MaxNameBytes = 255

// ListSenderTables returns the tables to which a sender can upload without changing another sender's rows.
// If there is none, the error gives each table's cause.
func ListSenderTables(spec *pipeline.Spec, sender string) (tables []*pipeline.Table, err error) {
	var causes []error
	for i := range spec.Tables {
		t := &spec.Tables[i]
		if err := match.New(t).CheckIsolation(sender); err != nil {
			causes = append(causes, fmt.Errorf("table %s: %w", t.Name, err))
		} else {
			tables = append(tables, t)
		}
	}
	if len(tables) == 0 {
		return nil, errors.Join(causes...)
	}
	return tables, nil
}

// CleanName returns the last segment of a file name that a client gave, with its control codes escaped.
// It fails if the name selects no format.
func CleanName(name string) (string, error) {
	name = strings.TrimSpace(name[strings.LastIndexAny(name, `/\`)+1:])
	switch name = summary.EscapeControlCodes(name); {
	case name == "":
		return "", errors.New("no file was chosen")
	case len(name) > MaxNameBytes:
		return "", fmt.Errorf("the file's name has %d bytes, and the limit is %d", len(name), MaxNameBytes)
	case source.IsZip(name):
		return "", fmt.Errorf("%s is a zip archive; upload the files in it one by one", name)
	case source.IsEncrypted(name):
		return "", fmt.Errorf("%s is encrypted; upload the file as it was before", name)
	case !formats.IsSupported(name):
		return "", fmt.Errorf("%s is not in a format that can be read; save it as CSV or .xlsx", name)
	}
	return name, nil
}

// CheckSenderName fails for text that cannot be the name of a sender.
func CheckSenderName(sender string) error {
	if utf8.ValidString(sender) && len(sender) <= MaxNameBytes && summary.EscapeControlCodes(sender) == sender {
		return nil
	}
	return fmt.Errorf("the sender's name %.40q has a control character, or over %d bytes", sender, MaxNameBytes)
}

// Enqueue stores the upload's Size bytes from data, and queues it. It returns its ID.
func Enqueue(ctx context.Context, tx pgx.Tx, u store.Upload, data io.ReaderAt) (int64, error) {
	blobIDs, err := store.ReserveBlobIDs(ctx, tx, 1)
	if err != nil {
		return 0, err
	}
	u.BlobID = blobIDs[0]
	writer := content.NewWriter(pg.Share(tx), store.UploadRunID)
	u.SHA256, err = writer.Write(ctx, source.Input{Name: u.Location, Data: data, Size: u.Size}, u.BlobID)
	if err := cmp.Or(writer.Flush(ctx), err); err != nil {
		return 0, err
	}
	return store.InsertUpload(ctx, tx, u)
}

// WriteContent writes the bytes of an upload that still has them to w.
func WriteContent(ctx context.Context, tx pgx.Tx, w io.Writer, u store.Upload) error {
	return content.Ref{Name: u.Location, Size: u.Size, BlobID: u.BlobID}.WithInput(ctx, pg.Share(tx), func(input source.Input) error {
		_, err := io.Copy(w, io.NewSectionReader(input.Data, 0, input.Size))
		return err
	})
}

// WriteHeldRejects writes as CSV the records that failed in an upload whose file is held.
func WriteHeldRejects(ctx context.Context, tx pgx.Tx, w io.Writer, uploadID int64) error {
	records, err := store.GetHeldRejects(ctx, tx, uploadID)
	writer := spreadsheet.NewWriter(w)
	writeRow := func(cells ...string) {
		for _, cell := range cells {
			writer.Text([]byte(cell))
		}
		writer.EndRow()
	}
	writeRow("_line", "_problem", "_raw")
	for _, record := range records {
		writeRow(strconv.FormatInt(record.Line, 10), record.Message, record.Raw)
	}
	return cmp.Or(err, writer.Flush())
}

// RefusedError means that the present definition takes no such upload.
type RefusedError struct{ error }

// BuildJob returns the job that loads an upload, with the definition that was last published and the reading flags
// of the last run on the pipeline's own inputs.
func BuildJob(ctx context.Context, s *store.Store, u store.Upload) (store.Job, error) {
	job, found, err := s.BuildLoadedJob(ctx, u.Schema, u.Pipeline, nil)
	if err != nil && !found {
		return job, err
	}
	if err = cmp.Or(err, checkUpload(job, u)); err != nil {
		return job, RefusedError{err}
	}
	inputJob, _, err := s.GetLastInputJob(ctx, u.Scope)
	job.Name, job.Paths, job.UploadID, job.Reading = fmt.Sprintf("%s-upload-%d", u.Pipeline, u.ID), []string{u.Location}, u.ID, inputJob.Reading
	return job, err
}

// checkUpload repeats the checks of an upload's arrival, since the definition may have changed.
func checkUpload(job store.Job, u store.Upload) error {
	path, _ := match.ParseUploadPath(u.Location)
	for i := range job.Spec.Tables {
		if t := &job.Spec.Tables[i]; t.Name == path.Table && job.Spec.Name == u.Pipeline {
			return CheckTable(t, path.Sender, u.IsFromSender)
		}
	}
	return fmt.Errorf("the pipeline %s no longer has the table %s", u.Pipeline, path.Table)
}

// CheckTable returns why a table takes no upload for a sender, or nil. One that the sender made must also be
// unable to change another sender's rows.
func CheckTable(t *pipeline.Table, sender string, isFromSender bool) error {
	check := match.New(t).CheckUpload
	if isFromSender {
		check = match.New(t).CheckIsolation
	}
	if err := check(sender); err != nil {
		return fmt.Errorf("the table %s does not take this upload: %w", t.Name, err)
	}
	return nil
}
