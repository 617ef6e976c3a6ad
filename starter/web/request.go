package web

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"mime"
	"net/http"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/waybill-etl/waybill/internal/pg"
	"github.com/waybill-etl/waybill/internal/report/summary"
	"github.com/waybill-etl/waybill/internal/store"
	"github.com/waybill-etl/waybill/internal/table"
)

const (
	// requestTimeout limits a request's work and the reading of its body, and transferTimeout those of an upload or a download.
	requestTimeout  = time.Minute
	transferTimeout = 30 * time.Minute
	maxFormBytes    = 4 << 20
	pageSize        = 50
)

// request is an HTTP request with what authorize has found.
type request struct {
	*http.Request
	writer http.ResponseWriter
	token  store.Token
	// scope and job are zero unless the route has {scope}. job has no inputs.
	scope store.Scope
	job   store.Job
}

// pageError is a failure that the user can read about.
type pageError struct {
	Status         int
	Title, Message string
}

func (e *pageError) Error() string { return e.Message }

var errPageNotFound = &pageError{http.StatusNotFound, "There is no such page", "The address is wrong, what it showed has been deleted, or your link does not cover it."}

// newRefusal explains why an action was not taken.
func newRefusal(status int, title string, cause error) *pageError {
	return &pageError{status, title, formatSentence(cause.Error())}
}

func (s *Server) serveRoute(w http.ResponseWriter, httpRequest *http.Request, route route) {
	timeout := requestTimeout
	if slices.Contains([]string{"uploads", "file", "rejects.csv"}, path.Base(route.pattern)) {
		timeout = transferTimeout
	}
	ctx, cancel := context.WithTimeout(httpRequest.Context(), timeout)
	defer cancel()
	// Only a test's recorder lacks deadlines.
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(timeout))

	r := &request{Request: httpRequest.WithContext(ctx), writer: w}
	var err error
	if pg.SanitizeText(r.URL.Path) != r.URL.Path {
		err = errPageNotFound
	} else if route.roles != nil {
		err = s.authorize(r, route.roles)
	}
	if err == nil {
		err = route.handle(r)
	}
	if err == nil || httpRequest.Context().Err() != nil {
		return
	}
	failure, isPageError := errors.AsType[*pageError](err)
	if !isPageError {
		slog.Error("the console cannot answer a request", "route", route.pattern, "error", err)
		failure = &pageError{http.StatusInternalServerError, "Something went wrong", "The cause is in the log of the process that serves this console. Try again in a moment."}
	}
	if err := render(r, view[*pageError]{template: "error", status: failure.Status, Title: failure.Title, Data: failure}); err != nil {
		http.Error(w, failure.Message, failure.Status)
	}
}

// withTx calls work in a transaction, which commits if work succeeds.
func (s *Server) withTx(r *request, work func(ctx context.Context, tx pgx.Tx) error) error {
	return pgx.BeginFunc(r.Context(), s.Store.Pool, func(tx pgx.Tx) error { return work(r.Context(), tx) })
}

// recordAction records that the request's user has done something.
func (r *request) recordAction(ctx context.Context, tx pgx.Tx, description, runName string) error {
	return store.RecordAction(ctx, tx, r.scope, store.Action{Actor: r.token.Name, Description: description, RunName: runName})
}

// recordTakenAction is recordAction for one that has taken effect, and so is recorded even if the client has gone.
func (s *Server) recordTakenAction(r *request, description, runName string) error {
	ctx := context.WithoutCancel(r.Context())
	return pgx.BeginFunc(ctx, s.Store.Pool, func(tx pgx.Tx) error { return r.recordAction(ctx, tx, description, runName) })
}

func (r *request) listTables() []table.Table { return table.All(&r.job.Spec, r.job.Schema) }

// listTableNames includes the name under which the files that fit no table are logged.
func (r *request) listTableNames() []string {
	names := []string{store.NoTable}
	for _, t := range r.job.Spec.Tables {
		names = append(names, t.Name)
	}
	return names
}

func (r *request) isSender() bool { return r.token.Role == store.RoleSender }

// getParameter returns a query parameter as text that PostgreSQL accepts.
func (r *request) getParameter(name string) string { return pg.SanitizeText(r.URL.Query().Get(name)) }

// getNumber returns a query parameter that is a positive integer, or else 0.
func (r *request) getNumber(name string) int64 { return parseID(r.getParameter(name)) }

// getSenderFilter returns the sender whose data the request is for. A sender's token decides that alone.
func (r *request) getSenderFilter() string {
	if r.isSender() {
		return r.token.Sender
	}
	return r.getParameter("sender")
}

// parseID returns 0 for text that is no positive integer.
func parseID(text string) int64 {
	id, err := strconv.ParseUint(text, 10, 62)
	if err != nil {
		return 0
	}
	return int64(id)
}

func (r *request) parseForm() error {
	r.Body = http.MaxBytesReader(r.writer, r.Body, maxFormBytes)
	if err := r.ParseForm(); err != nil {
		return newRefusal(http.StatusBadRequest, "The form cannot be read", err)
	}
	return nil
}

func (r *request) getField(name string) string {
	return strings.TrimSpace(pg.SanitizeText(r.PostForm.Get(name)))
}

func (r *request) redirect(location string) error {
	http.Redirect(r.writer, r.Request, location, http.StatusSeeOther)
	return nil
}

// redirectInScope redirects to a path below that of the request's pipeline.
func (r *request) redirectInScope(subpath string) error {
	return r.redirect(formatScopePath(r.scope) + subpath)
}

// newSpoolFile returns a temporary file without a name. Transfers go through one, so that a slow client holds no database connection.
func newSpoolFile() (*os.File, error) {
	file, err := os.CreateTemp("", "waybill-console-")
	if err != nil {
		return nil, err
	}
	return file, os.Remove(file.Name())
}

// sendDownload responds with an attachment that write produces.
func (s *Server) sendDownload(r *request, name string, write func(ctx context.Context, tx pgx.Tx, w io.Writer) error) error {
	file, err := newSpoolFile()
	if err != nil {
		return err
	}
	defer file.Close()
	if err := s.withTx(r, func(ctx context.Context, tx pgx.Tx) error { return write(ctx, tx, file) }); err != nil {
		return err
	}
	header := r.writer.Header()
	header.Set("Content-Type", "application/octet-stream")
	header.Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": summary.EscapeControlCodes(name)}))
	// Only a test's recorder lacks deadlines.
	_ = http.NewResponseController(r.writer).SetWriteDeadline(time.Now().Add(transferTimeout))
	http.ServeContent(r.writer, r.Request, "", time.Time{}, file)
	return nil
}
