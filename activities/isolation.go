package activities

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"

	"github.com/waybill-etl/waybill/internal/fault"
	"github.com/waybill-etl/waybill/internal/pg"
	"github.com/waybill-etl/waybill/internal/store"
)

// StepCommand is the argument with which a worker starts its own program, which must then call ServeStep.
const StepCommand = "execute-step"

// needsIsolation reports whether the step's run may have ended a worker. A process that was killed for its memory
// use leaves no trace, so this includes every retry, and every run that is older than this worker.
func (a *Activities) needsIsolation(ctx context.Context, step *store.Step) (bool, error) {
	if step.Attempt > 1 || step.Run.ID <= a.LastRunIDAtStart {
		return true, nil
	}
	return step.FollowsCrash(ctx)
}

// stepRequest is what a child process reads from its standard input.
type stepRequest struct {
	DatabaseURL string
	Invocation  invocation
}

type stepResponse struct {
	Result json.RawMessage
	Error  *redactedError
}

// responseDescriptor is the child's file descriptor for its stepResponse. A program's own code may print to standard output.
const responseDescriptor = 3

// runInChildProcess executes a step so that a crash fails the run, and does not end the worker.
func (a *Activities) runInChildProcess(ctx context.Context, call invocation) (json.RawMessage, error) {
	// The child's connection takes the place of one of the pool's.
	reserved, err := a.Store.Pool.Acquire(ctx)
	if err != nil {
		return nil, err
	}
	defer reserved.Release()
	_ = reserved.Conn().Close(ctx)

	executable, err := os.Executable()
	if err != nil {
		return nil, err
	}
	responseReader, responseWriter, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer responseReader.Close()
	defer responseWriter.Close()
	var stderr prefixBuffer
	command := exec.CommandContext(ctx, executable, StepCommand)
	command.Stderr, command.ExtraFiles = &stderr, []*os.File{responseWriter}
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // a terminal's signals are for the worker
	stdin, err := command.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := command.Start(); err != nil {
		return nil, fmt.Errorf("cannot start a process for the step: %w", err)
	}
	_ = responseWriter.Close()
	// If the child has ended already, it sends no response.
	_ = json.NewEncoder(stdin).Encode(stepRequest{DatabaseURL: a.Store.Pool.Config().ConnString(), Invocation: call})
	var response stepResponse
	decodeErr := json.NewDecoder(responseReader).Decode(&response)
	waitErr := command.Wait()
	switch {
	case decodeErr == nil && response.Error != nil:
		return nil, response.Error
	case decodeErr == nil:
		return response.Result, nil
	case ctx.Err() != nil:
		return nil, ctx.Err()
	}
	if err := a.Store.RecordCrash(ctx, call.Execution); err != nil {
		return nil, err
	}
	crash := fault.NonRetryable("the step %s ran out of memory or crashed (%s)", call.formatStep(), fmt.Sprint(waitErr))
	crash.Detail, _, _ = strings.Cut(strings.TrimSpace(stderr.text.String()), "\n")
	return nil, crash
}

// prefixBuffer keeps the start of what is written to it.
type prefixBuffer struct{ text bytes.Buffer }

func (b *prefixBuffer) Write(data []byte) (int, error) {
	const capacity = 1000
	b.text.Write(data[:min(len(data), capacity-b.text.Len())])
	return len(data), nil
}

// ServeStep executes the one step that the parent process requests. It ends the process if the parent ends first.
func ServeStep(ctx context.Context) error {
	// Linux then kills this process rather than the worker when memory runs out.
	_ = os.WriteFile("/proc/self/oom_score_adj", []byte("1000"), 0)
	var request stepRequest
	if err := json.NewDecoder(os.Stdin).Decode(&request); err != nil {
		return err
	}
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		os.Exit(1)
	}()
	return json.NewEncoder(os.NewFile(responseDescriptor, "response")).Encode(executeRequest(ctx, request))
}

func executeRequest(ctx context.Context, request stepRequest) stepResponse {
	call := request.Invocation
	pool, err := pg.Connect(ctx, request.DatabaseURL, 1)
	if err != nil {
		return stepResponse{Error: &redactedError{Message: call.formatStep() + ": cannot connect to PostgreSQL"}}
	}
	defer pool.Close()
	s := &store.Store{Pool: pool}
	result, err := func() (result json.RawMessage, err error) {
		defer recoverPanic(&err)
		return call.runOnce(ctx, s, steps[call.ActivityName].work)
	}()
	if err != nil {
		return stepResponse{Error: recordError(ctx, s, call, err)}
	}
	return stepResponse{Result: result}
}
