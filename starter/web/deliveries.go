package web

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/waybill-etl/waybill/internal/delivery"
	"github.com/waybill-etl/waybill/internal/rejects"
	"github.com/waybill-etl/waybill/internal/report/summary"
	"github.com/waybill-etl/waybill/internal/review"
	"github.com/waybill-etl/waybill/internal/source"
	"github.com/waybill-etl/waybill/internal/store"
	"github.com/waybill-etl/waybill/internal/trace"
)

// maxShownRows is the most changes of each kind, and the most rejects, on a delivery's page.
const maxShownRows = 25

type deliveryList struct {
	Rows     []store.DeliveryRow
	Statuses []delivery.Status
	NextPage string
}

func (s *Server) showDeliveries(r *request) error {
	list, err := s.listDeliveries(r)
	if err != nil {
		return err
	}
	return render(r, view[deliveryList]{template: "deliveries", Title: "Deliveries", Tab: "/deliveries", Data: list})
}

func (s *Server) listDeliveries(r *request) (list deliveryList, err error) {
	query := store.DeliveryQuery{Tables: r.listTableNames(), BeforeID: r.getNumber("before"),
		Schema: r.scope.Schema, Sender: r.getSenderFilter(), Status: delivery.Status(r.getParameter("status")), Limit: pageSize + 1}
	err = s.withTx(r, func(ctx context.Context, tx pgx.Tx) (err error) {
		list.Rows, err = store.ListDeliveryPage(ctx, tx, query)
		return err
	})
	if list.Statuses = delivery.Statuses; len(list.Rows) > pageSize {
		list.Rows, list.NextPage = list.Rows[:pageSize], r.formatPageQuery("before", strconv.FormatInt(list.Rows[pageSize-1].ID, 10))
	}
	return list, err
}

// findDelivery returns a delivery of the request's pipeline. For a sender, another sender's does not exist.
func (r *request) findDelivery(ctx context.Context, tx pgx.Tx, id int64) (store.DeliveryRow, error) {
	rows, err := store.ListDeliveryPage(ctx, tx, store.DeliveryQuery{ID: id, Tables: r.listTableNames(),
		Schema: r.scope.Schema, Sender: r.token.Sender, Limit: 1})
	if err != nil {
		return store.DeliveryRow{}, err
	}
	if len(rows) == 0 || id == 0 {
		return store.DeliveryRow{}, errPageNotFound
	}
	return rows[0], nil
}

// deliveryDetail is a delivery as its own page and that of its upload show it.
type deliveryDetail struct {
	store.DeliveryRow
	Verdict summary.Verdict
	Ledger  summary.Table
	Rejects []rejects.Form
	// HasMoreRejects means that Rejects are only the first of its open ones.
	HasMoreRejects bool

	// A sender sees none of these.
	Changes              trace.Changes
	CanAccept, CanRevert bool
}

func (s *Server) showDelivery(r *request) error {
	var detail deliveryDetail
	err := s.withTx(r, func(ctx context.Context, tx pgx.Tx) (err error) {
		detail, err = r.readDeliveryDetail(ctx, tx, parseID(r.PathValue("id")))
		return err
	})
	if err != nil {
		return err
	}
	return render(r, view[deliveryDetail]{template: "delivery", Title: path.Base(detail.Location), Tab: "/deliveries", Data: detail})
}

func (r *request) readDeliveryDetail(ctx context.Context, tx pgx.Tx, id int64) (detail deliveryDetail, err error) {
	if detail.DeliveryRow, err = r.findDelivery(ctx, tx, id); err != nil {
		return detail, err
	}
	logged, err := store.TableStore{Tx: tx, Schema: r.scope.Schema, Name: detail.TableName}.ListDeliveriesByID(ctx, []int64{id})
	if err != nil || len(logged) == 0 {
		return detail, errors.Join(err, errPageNotFound)
	}
	d := logged[0]
	detail.Verdict, detail.Ledger = r.summarizeDelivery(d), summary.Table{Name: detail.TableName, Counts: d.Counts}
	detail.Ledger.FilesSkipped = 0
	ids, err := store.ListRejectIDs(ctx, tx, store.RejectQuery{Schema: r.scope.Schema, Tables: r.listTableNames(), DeliveryID: id, Limit: maxShownRows + 1})
	if err != nil {
		return detail, err
	}
	detail.HasMoreRejects = len(ids) > maxShownRows
	if detail.Rejects, err = rejects.ListForms(ctx, tx, r.listTables(), ids[:min(len(ids), maxShownRows)]); err != nil || r.isSender() {
		return detail, err
	}
	for _, t := range r.listTables() {
		if t.Name == detail.TableName && d.Status == delivery.Loaded {
			if detail.Changes, err = trace.ListChanges(ctx, tx, t, d, maxShownRows); err != nil {
				return detail, err
			}
		}
	}
	isAllowed := func(action review.Action) bool {
		_, err := review.Resolve(ctx, tx, r.job, review.Request{Action: action, Targets: []string{strconv.FormatInt(id, 10)}})
		return err == nil
	}
	detail.CanAccept, detail.CanRevert = isAllowed(review.Accept) && (d.Hold == nil || summary.IsAcceptable(d.Hold.Reason)), isAllowed(review.Revert)
	return detail, nil
}

func (r *request) summarizeDelivery(d delivery.Delivery) summary.Verdict {
	explanation := ""
	if d.Hold != nil && r.isSender() {
		explanation = formatSenderHold(d.Hold)
	} else if d.Hold != nil {
		explanation = formatHold(d.Hold.Message)
	}
	switch {
	case d.Status == delivery.Held:
		return summary.Verdict{Tone: summary.Warning, Title: "Held, no row was loaded", Meaning: explanation}
	case d.Status == delivery.Pending:
		return summary.Verdict{Tone: summary.Neutral, Title: "Pending", Meaning: explanation}
	case d.Status == delivery.Superseded:
		return summary.Verdict{Tone: summary.Neutral, Title: "Superseded", Meaning: "A later file has replaced it, so its rows no longer count."}
	case d.Status == delivery.Reverted && d.Hold != nil:
		return summary.Verdict{Tone: summary.Neutral, Title: "Dismissed", Meaning: "A person decided not to load it. " + explanation}
	case d.Status == delivery.Reverted:
		return summary.Verdict{Tone: summary.Neutral, Title: "Reverted", Meaning: "A person took it back. The tables are as if it had never come."}
	}
	verdict := summary.Verdict{Tone: summary.Good, Title: "Loaded", Meaning: "Every row that was read is accounted for."}
	if d.Counts.Rejected > 0 {
		verdict.Tone, verdict.Title = summary.Warning, "Loaded, with "+summary.FormatCount(d.Counts.Rejected, "row")+" rejected"
	}
	if d.Counts.Orphaned > 0 {
		verdict.Meaning += " An orphaned row refers to something that had not arrived, and loads once that does."
	}
	return verdict
}

func (s *Server) downloadDelivery(r *request) error {
	var row store.DeliveryRow
	err := s.withTx(r, func(ctx context.Context, tx pgx.Tx) (err error) {
		row, err = r.findDelivery(ctx, tx, parseID(r.PathValue("id")))
		return err
	})
	switch {
	case err != nil:
		return err
	case !row.Retained:
		return &pageError{http.StatusGone, "The file is no longer kept", "Its bytes were never stored, or have passed the pipeline's retention period."}
	case r.isSender() && row.Sheet != nil:
		return &pageError{http.StatusForbidden, "Your link does not allow this", "The workbook may have sheets of other senders."}
	}
	name := path.Base(row.Location)
	if source.IsEncrypted(name) {
		// The retained bytes are the plaintext.
		name = strings.TrimSuffix(name, path.Ext(name))
	}
	return s.sendDownload(r, name, func(ctx context.Context, tx pgx.Tx, w io.Writer) error {
		return review.WriteContent(ctx, tx, w, r.scope.Schema, row.ID)
	})
}

func (s *Server) previewReview(r *request) error { return s.runReview(r, true) }
func (s *Server) startReview(r *request) error   { return s.runReview(r, false) }

// runReview starts the run that accepts or reverts the request's delivery, and redirects to its page.
func (s *Server) runReview(r *request, isDryRun bool) error {
	if err := r.parseForm(); err != nil {
		return err
	}
	job, id := r.job, parseID(r.PathValue("id"))
	request := review.Request{Action: review.Action(r.getField("action")), Targets: []string{strconv.FormatInt(id, 10)}, Actor: r.token.Name, Reason: r.getField("reason")}
	if !slices.Contains([]review.Action{review.Accept, review.Revert}, request.Action) || request.Reason == "" && !isDryRun {
		return &pageError{http.StatusBadRequest, "Nothing was changed", "Choose to accept or to revert the file, and give a reason."}
	}
	var description string
	err := s.withTx(r, func(ctx context.Context, tx pgx.Tx) error {
		row, err := r.findDelivery(ctx, tx, id)
		if err != nil {
			return err
		}
		if job.Review, err = review.Resolve(ctx, tx, job, request); err != nil {
			return newRefusal(http.StatusConflict, "Nothing was changed", err)
		}
		description = fmt.Sprintf("asked to %s delivery %d (%s): %s", request.Action, id, path.Base(row.Location), request.Reason)
		if isDryRun {
			description = fmt.Sprintf("previewed a request to %s delivery %d (%s)", request.Action, id, path.Base(row.Location))
		}
		return nil
	})
	if err != nil {
		return err
	}
	job.DryRun = isDryRun
	return s.startRun(r, job, description)
}
