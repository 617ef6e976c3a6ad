package web

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strconv"

	"github.com/jackc/pgx/v5"

	"github.com/waybill-etl/waybill/internal/ledger"
	"github.com/waybill-etl/waybill/internal/report"
	"github.com/waybill-etl/waybill/internal/report/summary"
	"github.com/waybill-etl/waybill/internal/review"
	"github.com/waybill-etl/waybill/internal/store"
	"github.com/waybill-etl/waybill/starter/runclient"
)

const maxShownActions = 10

type runList struct {
	Jobs     []store.Job
	Runs     []store.RunRow
	Actions  []store.Action
	NextPage string
}

func (s *Server) showRuns(r *request) (err error) {
	var list runList
	if list.Jobs, err = s.listStoredJobs(r); err != nil {
		return err
	}
	err = s.withTx(r, func(ctx context.Context, tx pgx.Tx) (err error) {
		if list.Runs, err = store.ListRunRows(ctx, tx, store.RunQuery{Scope: r.scope, BeforeID: r.getNumber("before"), Limit: pageSize + 1}); err == nil {
			list.Actions, err = store.ListActions(ctx, tx, r.scope, "", maxShownActions)
		}
		return err
	})
	if err != nil {
		return err
	}
	if len(list.Runs) > pageSize {
		list.Runs, list.NextPage = list.Runs[:pageSize], r.formatPageQuery("before", strconv.FormatInt(list.Runs[pageSize-1].ID, 10))
	}
	return render(r, view[runList]{template: "runs", Title: "Runs", Tab: "/runs", Data: list})
}

// listStoredJobs returns the pipeline's scheduled jobs or, if it has none, the job of its last run on its own inputs.
// That one is left out if it lifts limits or overwrites hand edits.
func (s *Server) listStoredJobs(r *request) ([]store.Job, error) {
	jobs, err := s.Store.ListScheduledJobs(r.Context())
	jobs = slices.DeleteFunc(jobs, func(job store.Job) bool { return job.Spec.Name != r.scope.Pipeline || job.Schema != r.scope.Schema })
	if err != nil || len(jobs) > 0 {
		return jobs, err
	}
	job, found, err := s.Store.GetLastInputJob(r.Context(), r.scope)
	if !found || job.Force || job.Full || job.Schedule != "" {
		return nil, err
	}
	return []store.Job{job}, nil
}

func (s *Server) startStoredJob(r *request) error {
	if err := r.parseForm(); err != nil {
		return err
	}
	jobs, err := s.listStoredJobs(r)
	if err != nil {
		return err
	}
	index := slices.IndexFunc(jobs, func(job store.Job) bool { return job.Name == r.getField("job") })
	if index < 0 {
		return &pageError{http.StatusNotFound, "No run was started", "This pipeline has no such job any more. Its Runs page lists the present ones."}
	}
	job := jobs[index]
	if job.Schedule == "" {
		// StartRun names a job after its other fields.
		job.Name = ""
		return s.startRun(r, job, "ran the last job again")
	}
	handle, err := s.Runs.StartStoredJob(r.Context(), job, runclient.NewRunName(job.Spec.Name))
	if err != nil {
		return err
	}
	return s.redirectToNewRun(r, handle.Name, "ran the job "+job.Name)
}

type runDetail struct {
	ledger.Run
	// Action is set if the run was started through the console.
	Action  *store.Action
	Verdict summary.Verdict
	Tables  []summary.Table
	// Preview is set for a dry run that accepts or reverts one delivery.
	Preview     *preview
	WorkflowURL string
}

// ListShownHeld returns the first of the run's held files.
func (d runDetail) ListShownHeld() []ledger.Held { return d.Held[:min(len(d.Held), maxShownRows)] }

// ListShownDeliveries returns the most notable of the run's deliveries.
func (d runDetail) ListShownDeliveries() []ledger.Delivery {
	return ledger.SelectDeliveries(d.Deliveries, maxShownRows)
}

type preview struct {
	Action   review.Action
	Delivery store.DeliveryRow
}

// FormatVerb names the action. To revert a file that has not loaded is to dismiss it.
func (p preview) FormatVerb() string {
	if p.Action == review.Revert && p.Delivery.Status.IsOpen() {
		return "dismiss"
	}
	return string(p.Action)
}

// findRun returns a run of the request's pipeline that has begun, with its summary.
func (s *Server) findRun(r *request) (store.Run, ledger.Run, error) {
	run, err := s.Store.GetRunByName(r.Context(), r.PathValue("run"))
	if errors.Is(err, store.ErrRunNotFound) || err == nil && (run.Job.Spec.Name != r.scope.Pipeline || run.Job.Schema != r.scope.Schema) {
		return run, ledger.Run{}, errPageNotFound
	} else if err != nil {
		return run, ledger.Run{}, err
	}
	runSummary, err := s.Store.GetRunSummary(r.Context(), run.Execution)
	return run, runSummary, err
}

func (s *Server) showRun(r *request) error {
	run, runSummary, findErr := s.findRun(r)
	if findErr != nil && !errors.Is(findErr, errPageNotFound) {
		return findErr
	}
	detail := runDetail{Run: runSummary, Verdict: summary.SummarizeRun(runSummary), Tables: summary.ListTables(runSummary)}
	detail.Tables = slices.DeleteFunc(detail.Tables, func(t summary.Table) bool { return t.Read == 0 && t.FormatExtraCounts() == nil })
	err := s.withTx(r, func(ctx context.Context, tx pgx.Tx) error {
		actions, err := store.ListActions(ctx, tx, r.scope, r.PathValue("run"), 1)
		if len(actions) > 0 {
			detail.Action = &actions[0]
		}
		if err == nil && findErr == nil {
			detail.Preview, err = r.findPreview(ctx, tx, run.Job)
		}
		return err
	})
	switch {
	case err != nil:
		return err
	case findErr != nil && detail.Action == nil:
		return findErr
	case findErr != nil:
		detail.Status, detail.Verdict = ledger.Running, summary.Verdict{Tone: summary.Neutral, Title: "Starting", Meaning: "The run waits for a worker."}
	case s.FormatWorkflowURL != nil:
		// The credential grants full access to the workflows of every pipeline.
		detail.WorkflowURL = s.FormatWorkflowURL(runclient.NewHandle(run), r.token.Role == store.RoleOperator && r.token.Scope == store.Scope{})
	}
	title, tab := "Run", "/runs"
	if detail.Preview != nil {
		title, tab = "Preview", "/deliveries"
	}
	return render(r, view[runDetail]{template: "run", Title: title, Tab: tab, Refreshes: findErr != nil || !run.Released, Data: detail})
}

func (r *request) findPreview(ctx context.Context, tx pgx.Tx, job store.Job) (p *preview, err error) {
	if !job.DryRun || job.Review == nil || len(job.Review.Accept)+len(job.Review.Revert) != 1 {
		return nil, nil
	}
	p = &preview{Action: review.Revert}
	if len(job.Review.Accept) == 1 {
		p.Action = review.Accept
	}
	p.Delivery, err = r.findDelivery(ctx, tx, slices.Concat(job.Review.Accept, job.Review.Revert)[0])
	return p, err
}

func (s *Server) showReport(r *request) error {
	run, runSummary, err := s.findRun(r)
	if err != nil {
		return err
	}
	sections, err := s.Store.GetReportSections[report.Section](r.Context(), run.ID)
	if err != nil {
		return err
	}
	// The exports are in a worker's output directory, so the report has no links to them here.
	runSummary.Outputs = nil
	for i := range sections {
		sections[i].File = ""
	}
	var page bytes.Buffer
	if err := report.Write(&page, runSummary, sections); err != nil {
		return err
	}
	r.writer.Header().Set("Content-Type", "text/html; charset=utf-8")
	r.writer.Header().Set("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'; img-src data:; form-action 'none'; frame-ancestors 'none'; base-uri 'none'")
	_, _ = page.WriteTo(r.writer) // the client has gone
	return nil
}

// startRun starts a run of a job that is not stored, records who asked for it, and redirects to its page.
func (s *Server) startRun(r *request, job store.Job, description string) error {
	handle, err := s.Runs.StartRun(r.Context(), job)
	if err != nil {
		return err
	}
	return s.redirectToNewRun(r, handle.Name, description)
}

func (s *Server) redirectToNewRun(r *request, runName, description string) error {
	if err := s.recordTakenAction(r, description, runName); err != nil {
		return err
	}
	return r.redirectInScope("/runs/" + url.PathEscape(runName))
}
