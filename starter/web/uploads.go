package web

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"path"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/waybill-etl/waybill/internal/freshness"
	"github.com/waybill-etl/waybill/internal/ledger"
	"github.com/waybill-etl/waybill/internal/load/match"
	"github.com/waybill-etl/waybill/internal/store"
	"github.com/waybill-etl/waybill/internal/upload"
	"github.com/waybill-etl/waybill/pipeline"
	"github.com/waybill-etl/waybill/starter/runclient"
)

const maxShownUploads = 10

// uploadPage is the upload form. For a sender, it is their own page.
type uploadPage struct {
	Tables  []uploadTable
	Limits  UploadLimits
	Uploads []store.Upload
	// These are set for a sender.
	Statuses   []freshness.Status
	Deliveries deliveryList
}

type uploadTable struct {
	Name        string
	NeedsSender bool
	// TemplateHeaders is nil if the table has no template.
	TemplateHeaders []string
}

// NeedsSender reports whether an operator must name the sender for every table.
func (p uploadPage) NeedsSender() bool {
	return !slices.ContainsFunc(p.Tables, func(t uploadTable) bool { return !t.NeedsSender })
}

// CountOpenRejects counts a sender's open rejects.
func (p uploadPage) CountOpenRejects() (count int64) {
	for _, status := range p.Statuses {
		count += status.OpenRejects
	}
	return count
}

func (s *Server) showUploads(r *request) (err error) {
	page, title := uploadPage{Limits: s.Limits}, "Upload a file"
	err = s.withTx(r, func(ctx context.Context, tx pgx.Tx) (err error) {
		if page.Uploads, err = store.ListUploads(ctx, tx, store.UploadQuery{Scope: r.scope, Sender: r.token.Sender, Limit: maxShownUploads}); err != nil {
			return err
		}
		page.Tables, page.Statuses, err = r.listUploadTables(ctx, tx)
		return err
	})
	if err == nil && r.isSender() {
		page.Deliveries, err = s.listDeliveries(r)
		title = r.token.Sender
	}
	if err != nil {
		return err
	}
	return render(r, view[uploadPage]{template: "uploads", Title: title, Tab: "/uploads", Data: page})
}

// listUploadTables returns the tables to which the user can upload and, for a sender, their statuses.
func (r *request) listUploadTables(ctx context.Context, tx pgx.Tx) (tables []uploadTable, statuses []freshness.Status, err error) {
	if r.isSender() {
		statuses, err = store.ListSenderStatuses(ctx, tx, store.SenderFilter{Pipeline: r.scope.Pipeline, Schema: r.scope.Schema, CountsRejects: true})
		statuses = slices.DeleteFunc(statuses, func(status freshness.Status) bool { return status.Name != r.token.Sender })
	}
	for _, t := range r.listTables() {
		switch {
		case r.isSender() && upload.CheckTable(t.Table, r.token.Sender, true) == nil:
			var lastLayout string
			if index := slices.IndexFunc(statuses, func(status freshness.Status) bool { return status.Table == t.Name }); index >= 0 {
				lastLayout = statuses[index].Layout
			}
			tables = append(tables, uploadTable{Name: t.Name, TemplateHeaders: upload.ListTemplateHeaders(t.Table, r.token.Sender, lastLayout)})
		case !r.isSender() && (t.Mode == pipeline.Upsert || t.Mode == pipeline.Append):
			tables = append(tables, uploadTable{t.Name, match.New(t.Table).CheckUpload("") != nil, nil})
		}
	}
	return tables, statuses, err
}

func (s *Server) downloadTemplate(r *request) error {
	name := r.getParameter("table")
	return s.sendDownload(r, name+".csv", func(ctx context.Context, tx pgx.Tx, w io.Writer) error {
		tables, _, err := r.listUploadTables(ctx, tx)
		if err != nil {
			return err
		}
		index := slices.IndexFunc(tables, func(t uploadTable) bool { return t.Name == name && t.TemplateHeaders != nil })
		if index < 0 {
			return errPageNotFound
		}
		return upload.WriteTemplate(w, tables[index].TemplateHeaders)
	})
}

// findUpload returns the request's upload. For a sender, another sender's does not exist.
func (s *Server) findUpload(r *request) (store.Upload, error) {
	query := store.UploadQuery{Scope: r.scope, ID: parseID(r.PathValue("id")), Sender: r.token.Sender, Limit: 1}
	var uploads []store.Upload
	err := s.withTx(r, func(ctx context.Context, tx pgx.Tx) (err error) {
		if uploads, err = store.ListUploads(ctx, tx, query); err == nil && (len(uploads) == 0 || query.ID == 0) {
			return errPageNotFound
		}
		return err
	})
	if err != nil {
		return store.Upload{}, err
	}
	return uploads[0], nil
}

type uploadDetail struct {
	store.Upload
	// Deliveries has one for each sheet of a workbook. IsKnown means that an earlier run received them.
	Deliveries []deliveryDetail
	IsKnown    bool
	// HeldRejects are the failed rows of a file that is held, which are not logged as rejects.
	HeldRejects []ledger.Example
	// HasFailedRun is false for a failed upload that was refused before its run.
	HasFailedRun bool
}

// ListShownHeldRejects returns the first of HeldRejects.
func (d uploadDetail) ListShownHeldRejects() []ledger.Example {
	return d.HeldRejects[:min(len(d.HeldRejects), maxShownRows)]
}

func (s *Server) showUpload(r *request) (err error) {
	var detail uploadDetail
	if detail.Upload, err = s.findUpload(r); err != nil {
		return err
	}
	if detail.Error != "" {
		_, runErr := s.Store.GetRunByName(r.Context(), detail.RunName)
		detail.HasFailedRun = runErr == nil
	} else if detail.FinishedAt != nil {
		err = s.withTx(r, func(ctx context.Context, tx pgx.Tx) error {
			ids, err := store.ListUploadDeliveryIDs(ctx, tx, detail.Upload)
			for _, id := range ids {
				d, err := r.readDeliveryDetail(ctx, tx, id)
				if err != nil {
					return err
				}
				detail.Deliveries, detail.IsKnown = append(detail.Deliveries, d), d.ReceivedAt.Before(detail.ReceivedAt)
			}
			if err == nil {
				detail.HeldRejects, err = store.GetHeldRejects(ctx, tx, detail.ID)
			}
			return err
		})
	}
	if err != nil {
		return err
	}
	return render(r, view[uploadDetail]{template: "upload", Title: path.Base(detail.Location), Tab: "/uploads", Refreshes: detail.FinishedAt == nil, Data: detail})
}

func (s *Server) downloadHeldRejects(r *request) error {
	u, err := s.findUpload(r)
	if err != nil {
		return err
	}
	return s.sendDownload(r, "rejects.csv", func(ctx context.Context, tx pgx.Tx, w io.Writer) error {
		return upload.WriteHeldRejects(ctx, tx, w, u.ID)
	})
}

var errUploadNotFailed = &pageError{http.StatusConflict, "Nothing was changed", "This upload has not failed, or its file is no longer kept."}

func (s *Server) downloadUpload(r *request) error {
	u, err := s.findUpload(r)
	if err != nil {
		return err
	}
	if u.BlobID == 0 {
		return &pageError{http.StatusGone, "The file is no longer kept here", "If it was loaded or held, the page of its delivery has it."}
	}
	return s.sendDownload(r, path.Base(u.Location), func(ctx context.Context, tx pgx.Tx, w io.Writer) error { return upload.WriteContent(ctx, tx, w, u) })
}

func (s *Server) retryUpload(r *request) error {
	runName := runclient.NewRunName(r.scope.Pipeline)
	defer s.wakeDispatcher()
	return s.changeFailedUpload(r, "retried", runName, func(ctx context.Context, tx pgx.Tx, id int64) (bool, error) {
		return store.RequeueUpload(ctx, tx, id, runName)
	})
}

func (s *Server) discardUpload(r *request) error {
	return s.changeFailedUpload(r, "discarded", "", store.DiscardUpload)
}

func (s *Server) changeFailedUpload(r *request, verb, runName string, change func(context.Context, pgx.Tx, int64) (isChanged bool, err error)) error {
	u, err := s.findUpload(r)
	if err != nil {
		return err
	}
	err = s.withTx(r, func(ctx context.Context, tx pgx.Tx) error {
		if isChanged, err := change(ctx, tx, u.ID); err != nil {
			return err
		} else if !isChanged {
			return errUploadNotFailed
		}
		return r.recordAction(ctx, tx, verb+" the upload "+path.Base(u.Location), runName)
	})
	if err != nil {
		return err
	}
	return r.redirectInScope(fmt.Sprint("/uploads/", u.ID))
}
