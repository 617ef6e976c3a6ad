package remote

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"time"

	"github.com/waybill-etl/waybill/internal/fault"
	"github.com/waybill-etl/waybill/internal/origin"
)

// stallTimeout is how long an attempt may go without progress.
const stallTimeout = time.Minute

// retryDelays has the mean delay before each attempt after the first. The jitter separates the files
// that one lost connection has interrupted.
var retryDelays = []time.Duration{200 * time.Millisecond, time.Second, 3 * time.Second}

// Error means that a remote operation has failed in all its attempts. It hides the type of its cause,
// so that a lost connection or a denied permission is not taken for a defect of the file.
type Error struct {
	Cause string
	// IsTransient means that the server gave no definite answer.
	IsTransient bool
}

func (e *Error) Error() string { return e.Cause }

// Unwrap makes a step that returns a transient Error use all of its attempts.
func (e *Error) Unwrap() error {
	if !e.IsTransient {
		return nil
	}
	return fault.MarkTransient(errors.New(e.Cause))
}

var errStalled = fmt.Errorf("the server has not responded for %.0f seconds", stallTimeout.Seconds())

// Retry calls attempt until it succeeds or fails permanently. It cancels an attempt that does not call reportProgress
// for stallTimeout, and repeats only a first attempt after that. Its error is origin.ErrChanged, fs.ErrNotExist, fs.ErrExist, that of ctx, or an *Error.
func Retry(ctx context.Context, attempt func(ctx context.Context, reportProgress func()) error) error {
	for i := 0; ; i++ {
		err := attemptWithTimeout(ctx, attempt)
		switch {
		case err == nil, err == origin.ErrChanged, err == fs.ErrNotExist, err == fs.ErrExist: //nolint:errorlint // A wrapped one is about another file, such as a key.
			return err
		case ctx.Err() != nil:
			return ctx.Err()
		case i == len(retryDelays), i > 0 && errors.Is(err, errStalled), fault.AsNonRetryable(err) != nil:
			return &Error{err.Error(), fault.AsNonRetryable(err) == nil}
		}
		select {
		case <-time.After(retryDelays[i]/2 + rand.N(retryDelays[i])):
		case <-ctx.Done():
		}
	}
}

func attemptWithTimeout(ctx context.Context, attempt func(context.Context, func()) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	timer := time.AfterFunc(stallTimeout, func() { cancel(errStalled) })
	defer timer.Stop()
	err := attempt(ctx, func() { timer.Reset(stallTimeout) })
	if err != nil && errors.Is(context.Cause(ctx), errStalled) {
		return errStalled
	}
	return err
}

// Stat is Storage.Stat with retries.
func Stat(ctx context.Context, storage Storage, location string) (object origin.Object, err error) {
	err = Retry(ctx, func(ctx context.Context, _ func()) (err error) {
		object, err = storage.Stat(ctx, location)
		return err
	})
	return object, err
}
