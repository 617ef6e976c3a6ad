package web

import (
	"context"
	"errors"
	"fmt"
	"io"
	"mime/multipart"
	"net/http"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/jackc/pgx/v5"

	"github.com/waybill-etl/waybill/internal/load/match"
	"github.com/waybill-etl/waybill/internal/store"
	"github.com/waybill-etl/waybill/internal/upload"
	"github.com/waybill-etl/waybill/pipeline"
	"github.com/waybill-etl/waybill/starter/runclient"
)

func newUploadRefusal(status int, cause error) error {
	return newRefusal(status, "The file was not received", cause)
}

// receiveUpload streams a file to a spool file, and from there to PostgreSQL. It responds only once that has committed.
func (s *Server) receiveUpload(r *request) error {
	r.Body = http.MaxBytesReader(r.writer, r.Body, s.Limits.MaxBytes+maxFormBytes)
	// A browser shows a refusal only if it could send the whole request.
	defer func() { _, _ = io.Copy(io.Discard, r.Body) }()
	if _, isReceiving := s.receivingTokens.LoadOrStore(r.token.ID, true); isReceiving {
		return newUploadRefusal(http.StatusTooManyRequests, errors.New("another upload with this link is in progress; wait until it is done"))
	}
	defer s.receivingTokens.Delete(r.token.ID)
	if err := s.withTx(r, func(ctx context.Context, tx pgx.Tx) error { return s.checkUploadRate(ctx, tx, r.token) }); err != nil {
		return err
	}
	path, part, err := r.readUploadFields()
	if err != nil {
		return newUploadRefusal(http.StatusBadRequest, err)
	}
	file, err := newSpoolFile()
	if err != nil {
		return err
	}
	defer file.Close()
	u := store.Upload{Scope: r.scope, Sender: path.Sender, Location: path.String(), TokenID: r.token.ID, Actor: r.token.Name, IsFromSender: r.isSender(),
		RunName: runclient.NewRunName(r.scope.Pipeline)}
	switch u.Size, err = io.Copy(file, io.LimitReader(part, s.Limits.MaxBytes+1)); {
	case u.Size > s.Limits.MaxBytes:
		return newUploadRefusal(http.StatusRequestEntityTooLarge, fmt.Errorf("%s is larger than the limit of %s", path.Name, humanize.Bytes(uint64(s.Limits.MaxBytes))))
	case errors.Is(err, io.ErrUnexpectedEOF):
		return newUploadRefusal(http.StatusBadRequest, errors.New("the connection ended before the file did"))
	case err != nil:
		return err
	}
	err = s.withTx(r, func(ctx context.Context, tx pgx.Tx) (err error) {
		if err := s.checkUploadRate(ctx, tx, r.token); err != nil {
			return err
		}
		if u.ID, err = upload.Enqueue(ctx, tx, u, file); err != nil {
			return err
		}
		return r.recordAction(ctx, tx, "uploaded "+path.Name, u.RunName)
	})
	if err != nil {
		return err
	}
	s.wakeDispatcher()
	return r.redirectInScope(fmt.Sprint("/uploads/", u.ID))
}

func (s *Server) checkUploadRate(ctx context.Context, tx pgx.Tx, token store.Token) error {
	count, err := store.CountRecentUploads(ctx, tx, token.ID)
	if count >= s.Limits.MaxPerHour {
		return newUploadRefusal(http.StatusTooManyRequests, fmt.Errorf("this link has reached its limit of %d uploads an hour; try again later", s.Limits.MaxPerHour))
	}
	return err
}

// readUploadFields reads a multipart form up to the start of its field "file", and returns the file's checked location.
func (r *request) readUploadFields() (path match.UploadPath, part *multipart.Part, err error) {
	reader, err := r.MultipartReader()
	if err != nil {
		return path, nil, err
	}
	fields := map[string]*string{"table": &path.Table, "sender": &path.Sender}
	for part == nil || part.FormName() != "file" {
		if part, err = reader.NextPart(); err != nil {
			return path, nil, fmt.Errorf("the form has no file: %w", err)
		}
		if field := fields[part.FormName()]; field != nil {
			text, err := io.ReadAll(io.LimitReader(part, upload.MaxNameBytes+1))
			if err != nil {
				return path, nil, err
			}
			*field = strings.TrimSpace(string(text))
		}
	}
	if r.isSender() {
		path.Sender = r.token.Sender
	}
	if err := upload.CheckSenderName(path.Sender); err != nil {
		return path, nil, err
	}
	if path.Name, err = upload.CleanName(part.FileName()); err != nil {
		return path, nil, err
	}
	index := slices.IndexFunc(r.job.Spec.Tables, func(t pipeline.Table) bool { return t.Name == path.Table })
	if index < 0 {
		return path, nil, fmt.Errorf("the pipeline has no table %q", path.Table)
	}
	return path, part, upload.CheckTable(&r.job.Spec.Tables[index], path.Sender, r.isSender())
}
