package workers

import (
	"context"
	"log/slog"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/interceptor"

	"github.com/waybill-etl/waybill/activities"
	"github.com/waybill-etl/waybill/internal/store"
)

// observer logs and counts every step. The SDK logs the failed ones itself.
type observer struct {
	interceptor.WorkerInterceptorBase
	metrics *metrics
}

func (o *observer) InterceptActivity(_ context.Context, next interceptor.ActivityInboundInterceptor) interceptor.ActivityInboundInterceptor {
	return &observedStep{interceptor.ActivityInboundInterceptorBase{Next: next}, o.metrics}
}

type observedStep struct {
	interceptor.ActivityInboundInterceptorBase
	metrics *metrics
}

func (s *observedStep) ExecuteActivity(ctx context.Context, in *interceptor.ExecuteActivityInput) (any, error) {
	info, started := activity.GetInfo(ctx), time.Now()
	result, err := s.Next.ExecuteActivity(ctx, in)
	duration := time.Since(started)
	s.metrics.countStep(info.ActivityType.Name, duration, err)
	if err != nil {
		return result, err
	}

	log := slog.With("run", info.WorkflowExecution.ID)
	if run, finished := result.(activities.Finished); finished {
		s.metrics.countRun(run.Result)
		log.InfoContext(ctx, "run finished", "status", run.Status, "published", run.Published, "held_files", run.HeldFiles)
		return result, nil
	}
	for _, arg := range in.Args {
		if task, ok := arg.(store.Task); ok {
			log.DebugContext(ctx, "step done", "step", info.ActivityType.Name, "table", task.Table, "chunk", task.Chunk, "took", duration.Round(time.Millisecond))
		}
	}
	return result, nil
}
