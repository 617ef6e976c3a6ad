package load

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/waybill-etl/waybill/internal/fault"
	"github.com/waybill-etl/waybill/internal/store"
)

// Extracted tells the workflow what there is to do.
type Extracted struct {
	// Fetches, if set, names the files of each batch that must be fetched before Extract is called again.
	// That call has the chunk number after the last of them.
	Fetches []string `json:"fetches,omitempty"`
	Tables  []Work   `json:"tables"`
	// Archives names the files of each batch that Archive takes after the publish.
	Archives []string `json:"archives,omitempty"`
}

// Work is what there is to do for one table.
type Work struct {
	Table string `json:"table"`
	// Chunks names the files of each chunk.
	Chunks []string `json:"chunks,omitempty"`
	// Idle means that there is nothing to reconcile.
	Idle bool `json:"idle,omitempty"`
}

// Extract lists the run's inputs, decides which deliveries are to be read, cuts those into chunks, and creates the
// tables that will stage them.
func Extract(ctx context.Context, step *store.Step) (Extracted, error) {
	if step.Round > 0 {
		if err := step.Run.DropStagedRows(ctx, step.Tx); err != nil {
			return Extracted{}, err
		}
	}
	schemaOID, err := step.Run.CreateSchema(ctx, step.Tx)
	if err != nil {
		return Extracted{}, err
	}
	if err := refuseDerivedTakeover(ctx, step); err != nil {
		return Extracted{}, err
	}
	var planners []*tablePlanner
	for _, l := range newTableLoads(step) {
		p, err := newTablePlanner(ctx, l, schemaOID)
		if err != nil {
			return Extracted{}, err
		}
		planners = append(planners, p)
	}

	job := step.Run.Job
	unmatched := unmatchedFiles{}
	var extracted Extracted
	if job.UploadID != 0 {
		if err := discoverUpload(ctx, step, planners, &unmatched); err != nil {
			return extracted, err
		}
	} else if job.Replay == nil && job.Review == nil {
		if extracted, err = discoverInputs(ctx, step, planners, &unmatched); err != nil || len(extracted.Fetches) > 0 {
			return extracted, err
		}
		if err := extractTables(ctx, step, planners, unmatched); err != nil {
			return Extracted{}, err
		}
	}

	for i, p := range planners {
		if err := p.plan(ctx, planners[:i]); err != nil {
			return Extracted{}, err
		}
		extracted.Tables = append(extracted.Tables, Work{Table: p.table.Name, Chunks: p.chunkLabels, Idle: p.header.StagingName == ""})
	}
	return extracted, step.Staging().SavePlan(ctx, store.NoTable, planHeader{}, unmatched)
}

// extractTables reads the PostgreSQL source of each table that has no file, and fails for a table that has neither.
func extractTables(ctx context.Context, step *store.Step, planners []*tablePlanner, unmatched unmatchedFiles) error {
	job := step.Run.Job
	for _, p := range planners {
		switch {
		case p.hasInputs(), p.lacksInputs:
		case p.table.Postgres != nil:
			if err := p.extractTable(ctx); err != nil {
				return err
			}
		case !p.table.Optional && !p.mayLackInputs && (p.rules.Replaces() || p.isFirstLoad()):
			return newNoFileError(step, unmatched, "for the table "+p.table.Name+describePatterns(p.table.Files))
		}
	}
	if len(planners) > 0 && len(job.Paths) > 0 && !slices.ContainsFunc(planners, func(p *tablePlanner) bool {
		return p.hasInputs() || p.mayLackInputs || !p.rules.Replaces() && !p.isFirstLoad()
	}) {
		return newNoFileError(step, unmatched, "for any table of "+job.Spec.Name)
	}
	return nil
}

func describePatterns(patterns []string) string {
	if len(patterns) == 0 {
		return ""
	}
	return " (named like " + strings.Join(patterns, " or ") + ")"
}

func newNoFileError(step *store.Step, unmatched unmatchedFiles, subject string) error {
	failure := fault.NonRetryable("found no file %s in %s", subject, formatBriefly(step.Run.Job.Paths))
	if failure.Held = unmatched.listHeld(); len(failure.Held) > 0 {
		failure.Detail = fmt.Sprintf("%s is held: %s", failure.Held[0].File, failure.Held[0].Cause)
	}
	return failure
}
