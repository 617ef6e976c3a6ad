// Package fault classifies errors as retryable or non-retryable,
// and keeps cell values out of the messages that leave PostgreSQL.
package fault

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"syscall"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/waybill-etl/waybill/internal/ledger"
)

// Error is a non-retryable error, such as invalid data, an invalid definition or an exceeded limit.
type Error struct {
	// Cause contains no cell value and no secret, unless Redacted is set.
	Cause string
	// Detail continues Cause, and may contain cell values.
	Detail string
	// Redacted, if set, replaces Cause in Temporal's history.
	Redacted string
	Held     []ledger.Held
	Samples  []ledger.ResultSet
}

// NonRetryable returns an Error. Its arguments must contain no cell value and no secret, except for errors, which are redacted.
func NonRetryable(format string, args ...any) *Error {
	failure := &Error{Cause: fmt.Sprintf(format, args...)}
	redactedArgs := slices.Clone(args)
	for i, arg := range args {
		if err, isError := arg.(error); isError {
			redactedArgs[i] = Redact(err)
		}
	}
	if redacted := fmt.Sprintf(format, redactedArgs...); redacted != failure.Cause {
		failure.Redacted = redacted
	}
	return failure
}

func (e *Error) Error() string {
	if e.Detail == "" {
		return e.Cause
	}
	return e.Cause + ": " + e.Detail
}

// AsNonRetryable returns err as an Error, or nil if another attempt may succeed.
func AsNonRetryable(err error) *Error {
	failure := classifyError(err)
	if failure == nil {
		return nil
	}
	if redacted := Redact(err); redacted != failure.Cause {
		failure.Redacted = redacted
	}
	return failure
}

func classifyError(err error) *Error {
	if inner, ok := errors.AsType[*Error](err); ok {
		prefixed := *inner
		prefixed.Cause = getMessagePrefix(err, inner) + inner.Cause
		return &prefixed
	}
	if _, ok := errors.AsType[*pgconn.ConnectError](err); ok {
		if pgError, ok := errors.AsType[*pgconn.PgError](err); ok && hasCode(pgError, refusedLoginCodes...) {
			return &Error{Cause: "cannot connect to PostgreSQL: " + pgError.Message}
		}
		return nil
	}
	if pgError, ok := errors.AsType[*pgconn.PgError](err); ok {
		return classifyPostgresError(err, pgError)
	}
	permanentErrors := []error{fs.ErrPermission, fs.ErrNotExist, fs.ErrExist,
		syscall.ENOSPC, syscall.EDQUOT, syscall.EFBIG, syscall.EROFS, syscall.ENOTDIR, syscall.EISDIR}
	if slices.ContainsFunc(permanentErrors, func(cause error) bool { return errors.Is(err, cause) }) {
		return &Error{Cause: err.Error()}
	}
	return nil
}

// getMessagePrefix returns the text that the wrappers of inner have prepended to its message.
func getMessagePrefix(err, inner error) string {
	prefix, _, _ := strings.Cut(err.Error(), inner.Error())
	return prefix
}

// transientCodes are the SQLSTATE prefixes of lost connections, deadlocks, lock
// timeouts, shutdowns, and a server out of memory or connections.
var transientCodes = []string{"08", "25P03", "40", "532", "533", "55P03", "57"}

// refusedLoginCodes are those of a wrong password, a missing role or database, and a missing CONNECT privilege.
var refusedLoginCodes = []string{"28", "3D", "42501"}

// valueCodes are those of data exceptions and of exceptions that a user's function raises. Their messages contain values.
var valueCodes = []string{"22", "P0"}

const (
	queryCanceled     = "57014"
	refusedValueCause = "PostgreSQL refused a value"
)

func hasCode(pgError *pgconn.PgError, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(pgError.Code, prefix) })
}

// isStatementTimeout compares the message, since a cancel request has the same code.
func isStatementTimeout(pgError *pgconn.PgError) bool {
	return pgError.Code == queryCanceled && pgError.Message == "canceling statement due to statement timeout"
}

func classifyPostgresError(err error, pgError *pgconn.PgError) *Error {
	if isStatementTimeout(pgError) {
		return &Error{Cause: getMessagePrefix(err, pgError) + pgError.Message, Detail: "raise statement_timeout for Waybill's role"}
	}
	if hasCode(pgError, transientCodes...) {
		return nil
	}
	prefix := getMessagePrefix(err, pgError)
	var details []string
	for _, detail := range []string{pgError.Detail, pgError.Hint} {
		if detail != "" {
			details = append(details, strings.TrimSuffix(detail, "."))
		}
	}
	if hasCode(pgError, valueCodes...) {
		return &Error{Cause: prefix + refusedValueCause, Detail: strings.Join(append([]string{pgError.Message}, details...), "; ")}
	}
	return &Error{Cause: prefix + pgError.Message, Detail: strings.Join(details, "; ")}
}
