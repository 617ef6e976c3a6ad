package web

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/waybill-etl/waybill/internal/rejects"
	"github.com/waybill-etl/waybill/internal/report/summary"
	"github.com/waybill-etl/waybill/internal/store"
)

// maxFilterOptions bounds the senders and the causes that the filters offer.
const maxFilterOptions = 2000

type rejectList struct {
	store.RejectQuery
	Senders, Causes []store.RejectCount
	// TotalCount counts the rejects that match the sender and the cause.
	TotalCount int64
	Forms      []rejects.Form
	Orphans    []rejects.Orphans
	NextPage   string
	// IsRefused means that Forms are those of a submission that had a problem, with its edits.
	IsRefused      bool
	DismissedCount int64
}

// FormatFilter returns the query string of the list's filter.
func (l rejectList) FormatFilter() string {
	query := url.Values{"sender": {l.Sender}, "cause": {l.Cause}}
	if l.DeliveryID != 0 {
		query.Set("delivery", strconv.FormatInt(l.DeliveryID, 10))
	}
	return "?" + query.Encode()
}

func (r *request) parseRejectQuery() store.RejectQuery {
	file, line, _ := strings.Cut(r.getParameter("after"), "-")
	return store.RejectQuery{Schema: r.scope.Schema, Tables: r.listTableNames(), Sender: r.getSenderFilter(), Cause: r.getParameter("cause"),
		DeliveryID: r.getNumber("delivery"), After: store.RecordPosition{File: parseID(file), Line: parseID(line)}, Limit: pageSize + 1}
}

func (s *Server) showRejects(r *request) error {
	list := rejectList{RejectQuery: r.parseRejectQuery(), DismissedCount: r.getNumber("dismissed")}
	err := s.withTx(r, func(ctx context.Context, tx pgx.Tx) (err error) {
		if list.Senders, err = store.CountRejectsBySender(ctx, tx, list.RejectQuery); err != nil {
			return err
		}
		if list.Causes, err = store.CountRejectsByCause(ctx, tx, list.RejectQuery); err != nil {
			return err
		}
		ids, err := store.ListRejectIDs(ctx, tx, list.RejectQuery)
		if err != nil {
			return err
		}
		if list.Forms, err = rejects.ListForms(ctx, tx, r.listTables(), ids); err != nil || list.Cause != "" || list.DeliveryID != 0 || list.After.File != 0 {
			return err
		}
		for _, t := range r.listTables() {
			if orphans, err := rejects.ListOrphans(ctx, tx, t, list.Sender, pageSize); err != nil {
				return err
			} else if orphans.TotalCount > 0 {
				list.Orphans = append(list.Orphans, orphans)
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	for _, cause := range list.Causes {
		if list.Cause == "" || cause.Name == list.Cause {
			list.TotalCount += cause.Count
		}
	}
	list.Senders, list.Causes = listFilterOptions(list.Senders, list.Sender), listFilterOptions(list.Causes, list.Cause)
	if len(list.Forms) > pageSize {
		last := list.Forms[pageSize-1]
		list.Forms, list.NextPage = list.Forms[:pageSize], r.formatPageQuery("after", fmt.Sprint(last.DeliveryID, "-", last.Line))
	}
	return render(r, view[rejectList]{template: "rejects", Title: "Rejects", Tab: "/rejects", Data: list})
}

// listFilterOptions returns the named counts that a filter offers, which include its selected one.
func listFilterOptions(counts []store.RejectCount, selected string) []store.RejectCount {
	counts = counts[:min(len(counts), maxFilterOptions)]
	if !slices.ContainsFunc(counts, func(c store.RejectCount) bool { return c.Name == selected }) {
		counts = append(counts, store.RejectCount{Name: selected})
	}
	return slices.DeleteFunc(counts, func(c store.RejectCount) bool { return c.Name == "" })
}

func (s *Server) downloadRejects(r *request) error {
	filter := store.RejectFilter{Sender: r.getSenderFilter(), DeliveryID: r.getNumber("delivery")}
	return s.sendDownload(r, "rejects.csv", func(ctx context.Context, tx pgx.Tx, w io.Writer) error {
		if filter.DeliveryID != 0 {
			if _, err := r.findDelivery(ctx, tx, filter.DeliveryID); err != nil {
				return err
			}
		}
		_, err := rejects.WriteCSV(ctx, tx, w, r.listTables(), filter)
		return err
	})
}

// readSelection returns the open rejects that a submitted form has selected, with its edits. The field ID.COLUMN has one cell.
func (s *Server) readSelection(r *request) (forms []rejects.Form, err error) {
	if err := r.parseForm(); err != nil {
		return nil, err
	}
	var ids []int64
	for _, text := range r.PostForm["id"] {
		ids = append(ids, parseID(text))
	}
	if len(ids) == 0 || len(ids) > pageSize {
		return nil, &pageError{http.StatusBadRequest, "Nothing was changed", fmt.Sprintf("Select between 1 and %d rows first.", pageSize)}
	}
	err = s.withTx(r, func(ctx context.Context, tx pgx.Tx) (err error) {
		forms, err = rejects.ListForms(ctx, tx, r.listTables(), ids)
		return err
	})
	if err == nil && len(forms) == 0 {
		return nil, &pageError{http.StatusConflict, "Nothing was changed", "The selected rows have been fixed, dismissed or replaced since the page was loaded."}
	}
	for _, form := range forms {
		for i, field := range form.Fields {
			// A browser sends each line break of a text area as CRLF.
			texts, isGiven := r.PostForm[fmt.Sprint(form.ID, ".", field.Column)]
			if isGiven && field.IsFixable && strings.ReplaceAll(texts[0], "\r\n", "\n") != strings.ReplaceAll(field.Text, "\r\n", "\n") {
				form.Fields[i].Text = strings.ReplaceAll(texts[0], "\r\n", "\n")
			}
		}
	}
	return forms, err
}

func (s *Server) buildFixes(r *request) (forms []rejects.Form, fixes []store.Fix, err error) {
	if forms, err = s.readSelection(r); err != nil {
		return nil, nil, err
	}
	err = s.withTx(r, func(ctx context.Context, tx pgx.Tx) (err error) {
		fixes, err = rejects.BuildFixes(ctx, tx, r.listTables(), forms)
		return err
	})
	return forms, fixes, err
}

// checkFixes responds with the problem of each selected reject, by ID. That of one which now passes is empty.
func (s *Server) checkFixes(r *request) error {
	forms, _, err := s.buildFixes(r)
	if err != nil {
		return err
	}
	problemsByID := map[int64]string{}
	for _, form := range forms {
		problemsByID[form.ID] = summary.EscapeControlCodes(form.Problem)
	}
	r.writer.Header().Set("Content-Type", "application/json")
	return json.NewEncoder(r.writer).Encode(problemsByID)
}

// applyFixes replays all selected rejects or, if one still fails, none.
func (s *Server) applyFixes(r *request) error {
	forms, fixes, err := s.buildFixes(r)
	if err != nil {
		return err
	}
	if len(fixes) < len(forms) {
		return render(r, view[rejectList]{template: "rejects", status: http.StatusUnprocessableEntity, Title: "Rejects", Tab: "/rejects",
			Data: rejectList{RejectQuery: r.parseRejectQuery(), Forms: forms, IsRefused: true}})
	}
	job := r.job
	job.Replay = &store.Replay{File: "console", Fixes: fixes}
	return s.startRun(r, job, "fixed "+describeRejects(forms))
}

func (s *Server) dismissRejects(r *request) error {
	forms, err := s.readSelection(r)
	if err != nil {
		return err
	}
	var ids []int64
	for _, form := range forms {
		ids = append(ids, form.ID)
	}
	if _, err := s.Store.DismissRejects(r.Context(), r.scope.Schema, ids); err != nil {
		return newRefusal(http.StatusConflict, "Nothing was dismissed", err)
	}
	if err := s.recordTakenAction(r, "dismissed "+describeRejects(forms), ""); err != nil {
		return err
	}
	return r.redirectInScope(fmt.Sprint("/rejects", rejectList{RejectQuery: r.parseRejectQuery()}.FormatFilter(), "&dismissed=", len(ids)))
}

func describeRejects(forms []rejects.Form) string {
	var ids []string
	for _, form := range forms {
		ids = append(ids, strconv.FormatInt(form.ID, 10))
	}
	return summary.FormatCount(len(forms), "reject") + " (ID " + strings.Join(ids, ", ") + ")"
}
