package workflows

import (
	"fmt"

	"go.temporal.io/sdk/workflow"
)

// HeldFilesWorkflowType is the type under which HeldFiles is registered. No pipeline has this name.
const HeldFilesWorkflowType = "Held files"

// HeldFiles does nothing: its entry in the list of workflows marks its parent as a run with held files.
// The web UI's default columns show only the status, IDs, type and times of a workflow, and a
// custom search attribute would need a registration that a cluster may not permit.
func HeldFiles(workflow.Context) error { return nil }

// markHeldFiles makes the run recognisable in Temporal's list of workflows.
func markHeldFiles(ctx workflow.Context, fileCount int) error {
	// GetVersion also sets the run's built-in search attribute TemporalChangeVersion to "held-files-1".
	if workflow.GetVersion(ctx, "held-files", workflow.DefaultVersion, 1) == workflow.DefaultVersion {
		return nil
	}
	ctx = workflow.WithWorkflowID(ctx, fmt.Sprintf("%s-held-%d", workflow.GetInfo(ctx).WorkflowExecution.ID, fileCount))
	return workflow.ExecuteChildWorkflow(ctx, HeldFilesWorkflowType).Get(ctx, nil)
}
