package export

import (
	"context"
	"os"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/waybill-etl/waybill/internal/fault"
	"github.com/waybill-etl/waybill/internal/ledger"
	"github.com/waybill-etl/waybill/internal/origin"
	"github.com/waybill-etl/waybill/internal/report"
	"github.com/waybill-etl/waybill/internal/store"
)

// maxSectionRows is the number of rows that a chart can draw. A table shows fewer.
const maxSectionRows = 1000

// maxFindingRows is the number of a finding's rows that are stored with the run.
const maxFindingRows = 20

// Reported counts the pipeline's own sections in a report.
type Reported struct {
	Sections int `json:"sections"`
}

// Report writes the report of a run that has reached its last step.
func Report(ctx context.Context, step *store.Step) (Reported, error) {
	started := time.Now()
	sections, err := querySections(ctx, step)
	if err != nil {
		return Reported{}, err
	}
	if err := step.SaveReportSections(ctx, sections); err != nil {
		return Reported{}, err
	}
	run, err := step.GetRunSummary(ctx)
	if err != nil {
		return Reported{}, err
	}
	run.Status, run.Error, run.Finished = ledger.Succeeded, "", time.Now()
	if len(run.OriginFailures) > 0 {
		run.Status, run.Error = ledger.Failed, ledger.FormatOriginFailures(run.OriginFailures)
	}
	run.Steps[len(run.Steps)-1].Started, run.Steps[len(run.Steps)-1].Finished = started, run.Finished

	path, err := WriteReport(ctx, step.Run.Job.Out, run, sections)
	step.Summary.Outputs = append(step.Summary.Outputs, path)
	return Reported{len(sections)}, err
}

// WriteReport writes report.html to the output directory, and returns its path.
func WriteReport(ctx context.Context, outputDirectory string, run ledger.Run, sections []report.Section) (string, error) {
	path := origin.Join(outputDirectory, "report.html")
	return path, writeOutput(ctx, path, func(file *os.File) error { return report.Write(file, run, sections) })
}

// querySections records a non-retryable SQL error in its section and continues, since the tables are already published.
func querySections(ctx context.Context, step *store.Step) ([]report.Section, error) {
	var sections []report.Section
	for _, spec := range step.Run.Job.Spec.Report {
		section := report.Section{Section: spec}
		err := pgx.BeginFunc(ctx, step.Tx, func(tx pgx.Tx) (err error) {
			section.Result, err = step.BindQuery(spec.SQL).Top(ctx, tx, spec.Title, maxSectionRows)
			return err
		})
		switch nonRetryable := fault.AsNonRetryable(err); {
		case nonRetryable != nil:
			section.Error = nonRetryable.Error()
			step.AddNote("the report section %q failed: %v", spec.Title, nonRetryable)
		case err != nil:
			return nil, err
		case spec.Finding:
			finding := section.Result
			finding.Rows = slices.Clip(finding.Rows[:min(len(finding.Rows), maxFindingRows)])
			step.Summary.Findings = append(step.Summary.Findings, finding)
		}
		sections = append(sections, section)
	}
	return sections, nil
}
