package fault_test

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/waybill-etl/waybill/internal/fault"
)

func TestRedactKeepsOnlyTextThatIsKnownToBeSafe(t *testing.T) {
	const omitted = "(omitted, as it may quote data)"
	for _, test := range []struct {
		err      error
		expected string
	}{
		{errors.New("secret"), omitted},
		{&fault.Error{Cause: "cause", Detail: "secret"}, "cause"},
		{fault.NonRetryable("table %s: %v", "t", errors.New("secret")), "table t: " + omitted},
		{fault.NonRetryable("found no file in %s or %s", "https://me:secret@host/a.csv?key=secret", "s3://bucket/b"), "found no file in https://host/a.csv or s3://bucket/b"},
		{fault.NonRetryable("%s", strings.Repeat("é", 5000)), strings.Repeat("é", 1000) + "…"},
		{&url.Error{Op: "Get", URL: "https://host/secret", Err: &net.OpError{Op: "dial", Err: syscall.ECONNREFUSED}}, "connection refused"},
		{&url.Error{Op: "Get", URL: "https://secret/", Err: &net.DNSError{Name: "secret"}}, "the host name cannot be resolved"},
		{&pgconn.PgError{Code: "22P02", Message: "secret"}, "PostgreSQL refused a value"},
		{&pgconn.PgError{Code: "23505", Message: "duplicate key", Detail: "secret"}, "duplicate key"},
		{&pgconn.PgError{Code: "42703", Message: `column "a" does not exist`, Position: 8}, `column "a" does not exist`},
		{&pgconn.PgError{Code: "42P01", Message: `relation "secret" does not exist`}, "PostgreSQL returned SQLSTATE 42P01"},
		{&pgconn.PgError{Code: "42601", Message: `syntax error at or near "'secret'"`, Position: 8}, "PostgreSQL returned SQLSTATE 42601"},
		{&pgconn.PgError{Code: "40001", Message: "secret", Where: "PL/pgSQL function f() line 1 at RAISE"}, "PostgreSQL returned SQLSTATE 40001"},
		{&pgconn.PgError{Code: "57014", Message: "COPY from stdin failed: secret", Where: "COPY t, line 1"}, "PostgreSQL returned SQLSTATE 57014"},
	} {
		wrapped := fmt.Errorf("secret: %w", test.err)
		actual := []string{fault.Redact(wrapped), fault.Redact(wrapped)}
		if failure := fault.AsNonRetryable(wrapped); failure != nil {
			actual[1] = fault.Redact(failure)
		}
		if diff := cmp.Diff([]string{test.expected, test.expected}, actual); diff != "" {
			t.Errorf("%.100v (-expected +actual):\n%s", test.err, diff)
		}
	}
}

func TestOnlyKnownOutagesAreTransient(t *testing.T) {
	for err, expected := range map[error]bool{
		errors.New("unknown"):                      false,
		fault.MarkTransient(errors.New("unknown")): true,
		io.ErrUnexpectedEOF:                        true,
		pgconn.ErrConnClosed:                       true,
		syscall.EIO:                                true,
		syscall.ENOSPC:                             false,
		&pgconn.PgError{Code: "55P03"}:             true,
		&pgconn.PgError{Code: "57014"}:             false,
	} {
		if actual := fault.IsTransient(fmt.Errorf("step: %w", err)); actual != expected {
			t.Errorf("IsTransient(%v) is %t", err, actual)
		}
	}
}
