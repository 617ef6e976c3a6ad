package activities

import (
	"context"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/interceptor"

	"github.com/waybill-etl/waybill/internal/store"
)

// HeartbeatTimeout is the time without a heartbeat after which Temporal retries a step.
const HeartbeatTimeout = 8 * time.Second

// Interceptor records heartbeats for all activities, and redacts their errors and panics.
type Interceptor struct {
	interceptor.WorkerInterceptorBase
	Store *store.Store
}

// InterceptActivity implements interceptor.WorkerInterceptor.
func (i *Interceptor) InterceptActivity(_ context.Context, next interceptor.ActivityInboundInterceptor) interceptor.ActivityInboundInterceptor {
	return &interceptedActivity{interceptor.ActivityInboundInterceptorBase{Next: next}, i.Store}
}

type interceptedActivity struct {
	interceptor.ActivityInboundInterceptorBase
	store *store.Store
}

func (a *interceptedActivity) ExecuteActivity(ctx context.Context, in *interceptor.ExecuteActivityInput) (any, error) {
	defer startHeartbeat(ctx)()
	result, err := func() (result any, err error) {
		defer recoverPanic(&err)
		return a.Next.ExecuteActivity(ctx, in)
	}()
	switch {
	case err == nil:
		return result, nil
	case ctx.Err() != nil:
		return nil, ctx.Err()
	}
	var task store.Task
	if len(in.Args) > 0 {
		task, _ = in.Args[0].(store.Task)
	}
	return nil, recordError(ctx, a.store, getInvocation(ctx, task), err).toApplicationError()
}

// startHeartbeat records heartbeats, which have no details, until stop is called. Heartbeat responses
// also deliver cancellation to the activity.
func startHeartbeat(ctx context.Context) (stop func()) {
	ctx, stop = context.WithCancel(ctx)
	go func() {
		for ticks := time.Tick(HeartbeatTimeout / 8); ; {
			select {
			case <-ticks:
				activity.RecordHeartbeat(ctx)
			case <-ctx.Done():
				return
			}
		}
	}()
	return stop
}
