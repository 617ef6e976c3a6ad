package remote

import (
	"context"
	"errors"
	"io/fs"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/waybill-etl/waybill/internal/fault"
)

func TestRetry(t *testing.T) {
	type result struct {
		AttemptCount int
		Error        *Error
	}
	for name, test := range map[string]struct {
		attempt  func(ctx context.Context, reportProgress func()) error
		expected result
	}{
		"transient": {func(context.Context, func()) error { return errors.New("reset") }, result{4, &Error{"reset", true}}},
		"permanent": {func(context.Context, func()) error { return fault.NonRetryable("denied") }, result{1, &Error{"denied", false}}},
		"another file is missing": {func(context.Context, func()) error {
			return &fs.PathError{Op: "open", Path: "key", Err: fs.ErrNotExist}
		},
			result{1, &Error{"open key: file does not exist", false}}},
		"stalled": {func(ctx context.Context, _ func()) error {
			<-ctx.Done()
			return ctx.Err()
		}, result{2, &Error{"the server has not responded for 60 seconds", true}}},
		"slow": {func(ctx context.Context, reportProgress func()) error {
			for range 10 {
				time.Sleep(stallTimeout / 2)
				reportProgress()
			}
			return ctx.Err()
		}, result{1, nil}},
	} {
		synctest.Test(t, func(t *testing.T) {
			var actual result
			err := Retry(t.Context(), func(ctx context.Context, reportProgress func()) error {
				actual.AttemptCount++
				return test.attempt(ctx, reportProgress)
			})
			actual.Error, _ = errors.AsType[*Error](err)
			if diff := cmp.Diff(test.expected, actual); diff != "" || (err == nil) != (actual.Error == nil) {
				t.Errorf("%s: %v (-expected +actual):\n%s", name, err, diff)
			}
		})
	}
}
