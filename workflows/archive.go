package workflows

import (
	"fmt"

	"go.temporal.io/sdk/workflow"

	"github.com/waybill-etl/waybill/internal/store"
)

// archive moves the published files, in the batches that Extract has staged.
func (r *runState) archive(ctx workflow.Context, task store.Task, status *StepStatus) error {
	return r.executeChunks(ctx, task, r.work.Archives, status, func(ctx workflow.Context, task store.Task, label string) workflow.Future {
		return workflow.ExecuteActivity(withStepOptions(ctx, fmt.Sprintf("batch %d of %d: %s", task.Chunk, status.Chunks, label)), act.Archive, task)
	})
}
