package workflows

import (
	"fmt"
	"strings"

	"go.temporal.io/sdk/workflow"

	"github.com/waybill-etl/waybill/internal/store"
)

// StepStatus is the progress of a step that has started. The query "status" returns a list of them.
type StepStatus struct {
	Step       string `json:"step"`
	Done       bool   `json:"done"`
	Chunks     int    `json:"chunks,omitempty"`
	ChunksDone int    `json:"chunks_done,omitempty"`
	Rows       int64  `json:"rows,omitempty"`
}

func (r *runState) queryStatus() ([]StepStatus, error) { return r.listStartedSteps(), nil }

func (r *runState) listStartedSteps() []StepStatus {
	started := []StepStatus{}
	for _, node := range r.plan.Graph.Nodes() {
		if status := r.steps[node.Name()]; status != nil {
			started = append(started, *status)
		}
	}
	return started
}

// publishProgress sets the details that the web UI displays, which adds no event to the history.
func (r *runState) publishProgress(ctx workflow.Context) {
	var activeSteps strings.Builder
	doneCount := 0
	for _, status := range r.listStartedSteps() {
		switch {
		case status.Done:
			doneCount++
		case status.Chunks > 0:
			fmt.Fprintf(&activeSteps, "\n- %s: %d of %d chunks, %d rows", sanitizeMarkdown(status.Step), status.ChunksDone, status.Chunks, status.Rows)
		default:
			fmt.Fprintf(&activeSteps, "\n- %s", sanitizeMarkdown(status.Step))
		}
	}
	workflow.SetCurrentDetails(ctx, fmt.Sprintf("%d of %d steps done\n%s", doneCount, len(r.plan.Graph.Nodes()), activeSteps.String()))
}

// sanitizeMarkdown prevents the web UI from rendering a name as a link or an image.
func sanitizeMarkdown(text string) string { return strings.Map(replaceMarkdownRune, text) }

func replaceMarkdownRune(r rune) rune {
	if i := strings.IndexRune("<>[]`*\n", r); i >= 0 {
		return rune("()()'x "[i])
	}
	return r
}

// FormatSummary returns the one-line description of a job's runs for the web UI.
func FormatSummary(job store.Job) string {
	kind := "Load"
	switch {
	case job.DryRun:
		kind = "Dry run of"
	case job.Review != nil:
		return sanitizeMarkdown(fmt.Sprintf("Review deliveries of %s in the schema %s", job.Spec.Name, job.Schema))
	case job.Replay != nil:
		kind = "Replay fixed rejects of"
	}
	return sanitizeMarkdown(fmt.Sprintf("%s %s into the schema %s", kind, job.Spec.Name, job.Schema))
}
