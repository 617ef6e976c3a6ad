package fault_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/waybill-etl/waybill/internal/fault"
	"github.com/waybill-etl/waybill/internal/ledger"
)

func TestRetryableErrors(t *testing.T) {
	retryableErrors := []error{nil, io.ErrUnexpectedEOF, context.DeadlineExceeded, syscall.ECONNRESET, errors.New("unclassified")}
	for _, code := range []string{"08006", "25P03", "40001", "40P01", "53200", "53300", "55P03", "57014", "57P01"} {
		retryableErrors = append(retryableErrors, fmt.Errorf("step: %w", &pgconn.PgError{Code: code}))
	}
	for _, err := range retryableErrors {
		if actual := fault.AsNonRetryable(err); actual != nil {
			t.Errorf("%v is classified as non-retryable", err)
		}
	}
}

// A Unix socket is missing while PostgreSQL restarts, although a missing file is otherwise non-retryable.
func TestConnectErrorIsRetryableWhateverItWraps(t *testing.T) {
	config, err := pgconn.ParseConfig("host=" + t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	config.DialFunc = func(context.Context, string, string) (net.Conn, error) { return nil, fs.ErrNotExist }
	if _, err := pgconn.ConnectConfig(t.Context(), config); !errors.Is(err, fs.ErrNotExist) || fault.AsNonRetryable(err) != nil {
		t.Errorf("expected a retryable error that wraps fs.ErrNotExist, got %v", err)
	}
}

func TestNonRetryableErrors(t *testing.T) {
	held := []ledger.Held{{File: "a.csv"}}
	for _, test := range []struct {
		err      error
		expected fault.Error
	}{
		{&fault.Error{Cause: "cause", Detail: "secret", Held: held}, fault.Error{Cause: "step: cause", Detail: "secret", Held: held}},
		{&fs.PathError{Op: "open", Path: "a.csv", Err: syscall.ENOENT}, fault.Error{Cause: "step: open a.csv: no such file or directory"}},
		{syscall.ENOSPC, fault.Error{Cause: "step: no space left on device"}},
		{&pgconn.PgError{Code: "53100", Message: "disk full"}, fault.Error{Cause: "step: disk full"}},
		{&pgconn.PgError{Code: "23505", Message: "duplicate key", Detail: "Key (a)=(secret) exists.", Hint: "Remove it."},
			fault.Error{Cause: "step: duplicate key", Detail: "Key (a)=(secret) exists; Remove it"}},
		{&pgconn.PgError{Code: "22P02", Message: `invalid integer "secret"`},
			fault.Error{Cause: "step: PostgreSQL refused a value", Detail: `invalid integer "secret"`}},
		{&pgconn.PgError{Code: "P0001", Message: "secret", Hint: "hint"}, fault.Error{Cause: "step: PostgreSQL refused a value", Detail: "secret; hint"}},
	} {
		if diff := cmp.Diff(&test.expected, fault.AsNonRetryable(fmt.Errorf("step: %w", test.err)), cmpopts.IgnoreFields(fault.Error{}, "Redacted")); diff != "" {
			t.Errorf("%v (-expected +actual):\n%s", test.err, diff)
		}
	}
}

func TestAsNonRetryableDoesNotModifyTheWrappedError(t *testing.T) {
	inner := &fault.Error{Cause: "cause", Detail: "detail"}
	outer := fault.AsNonRetryable(fmt.Errorf("step: %w", inner))
	if diff := cmp.Diff([]string{"cause: detail", "step: cause: detail"}, []string{inner.Error(), outer.Error()}); diff != "" {
		t.Errorf("messages (-expected +actual):\n%s", diff)
	}
}
