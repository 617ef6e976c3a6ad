// Package lifecycle finalizes runs in PostgreSQL, whether or not a worker is available.
package lifecycle

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/waybill-etl/waybill/internal/export"
	"github.com/waybill-etl/waybill/internal/ledger"
	"github.com/waybill-etl/waybill/internal/origin"
	"github.com/waybill-etl/waybill/internal/store"
)

// RunOutcome is the final status of a run, with the cause of a failure or a termination.
type RunOutcome struct {
	Status ledger.Status `json:"status"`
	Error  string        `json:"error,omitempty"`
}

// reportTimeout keeps an unresponsive S3 server from delaying the release of the schema.
const reportTimeout = 30 * time.Second

// ApplyOriginFailures turns the outcome of a run that has taken all its steps into a failure if it had any at an origin.
func ApplyOriginFailures(ctx context.Context, s *store.Store, run store.Run, outcome RunOutcome) (RunOutcome, error) {
	if outcome.Status != ledger.Succeeded || len(run.Job.Archive) == 0 && !slices.ContainsFunc(run.Job.Paths, origin.IsRemote) {
		return outcome, nil
	}
	summary, err := s.GetRunSummary(ctx, run.Execution)
	if len(summary.OriginFailures) > 0 {
		outcome = RunOutcome{Status: ledger.Failed, Error: ledger.FormatOriginFailures(summary.OriginFailures)}
	}
	return outcome, err
}

// FinalizeRun stops the run's steps, records its outcome, writes the report of an unsuccessful
// run and releases its schema. Any process may call it at any time; the first outcome is kept.
func FinalizeRun(ctx context.Context, s *store.Store, run store.Run, outcome RunOutcome) (ledger.Run, error) {
	if err := s.StopRun(ctx, run, outcome.Status, outcome.Error); err != nil {
		return ledger.Run{}, err
	}
	summary, err := s.GetRunSummary(ctx, run.Execution)
	if err != nil {
		return summary, err
	}
	if needsFailureReport(summary) {
		summary.Finished = time.Now()
		reportCtx, cancel := context.WithTimeout(ctx, reportTimeout)
		defer cancel()
		if path, err := export.WriteReport(reportCtx, run.Job.Out, summary, nil); err != nil {
			slog.WarnContext(ctx, "cannot write the report", "run", run.Name, "error", err)
		} else if err := s.RecordFailureReport(ctx, run, path); err != nil {
			return summary, err
		}
	}
	return summary, s.ReleaseRun(ctx, run)
}

// needsFailureReport is false for a run that was cancelled before it published, since the previous report is still accurate.
func needsFailureReport(run ledger.Run) bool {
	unsuccessful := run.Status == ledger.Failed || run.Status == ledger.Cancelled && run.Published
	return unsuccessful && !run.DryRun && run.Finished.IsZero() && !run.HasFailedOnlyAtOrigins()
}
