package workflows_test

import (
	"compress/gzip"
	"log/slog"
	"os"
	"path/filepath"
	"testing"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/waybill-etl/waybill/workflows"
)

// A run that is in progress during an upgrade resumes only if its history replays.
func TestSavedHistoriesReplay(t *testing.T) {
	paths, _ := filepath.Glob("testdata/*.json.gz")
	if len(paths) < 4 {
		t.Fatalf("found only the histories %v", paths)
	}
	replayer := worker.NewWorkflowReplayer()
	replayer.RegisterDynamicWorkflow(workflows.Pipeline, workflow.DynamicRegisterOptions{})
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			file, err := os.Open(path)
			if err != nil {
				t.Fatal(err)
			}
			defer file.Close()
			text, err := gzip.NewReader(file)
			if err != nil {
				t.Fatal(err)
			}
			history, err := client.HistoryFromJSON(text, client.HistoryJSONOptions{})
			if err != nil {
				t.Fatal(err)
			}
			// A child workflow's ID is derived from its parent's, so the replay needs the original.
			workflowID := history.GetEvents()[0].GetWorkflowExecutionStartedEventAttributes().GetWorkflowId()
			options := worker.ReplayWorkflowHistoryOptions{OriginalExecution: workflow.Execution{ID: workflowID}}
			if err := replayer.ReplayWorkflowHistoryWithOptions(log.NewStructuredLogger(slog.New(slog.DiscardHandler)), history, options); err != nil {
				t.Error(err)
			}
		})
	}
}
