package fault

import (
	"context"
	"errors"
	"io"
	"net"
	"slices"

	"github.com/jackc/pgx/v5/pgconn"
)

type transientError struct{ error }

func (e transientError) Unwrap() error { return e.error }

// MarkTransient returns an error with err's message, for which IsTransient is true.
func MarkTransient(err error) error { return transientError{err} }

// IsTransient reports whether err is known to be caused by an outage or by contention. An error that is neither
// transient nor non-retryable is of an unknown kind.
func IsTransient(err error) bool {
	if AsNonRetryable(err) != nil {
		return false
	}
	if pgError, ok := errors.AsType[*pgconn.PgError](err); ok {
		// A statement timeout in another language than English has only this code.
		return pgError.Code != queryCanceled
	}
	_, isMarked := errors.AsType[transientError](err)
	_, isConnectError := errors.AsType[*pgconn.ConnectError](err)
	// syscall.Errno is a net.Error too, so this includes I/O errors of a network file system.
	_, isNetworkError := errors.AsType[net.Error](err)
	return isMarked || isConnectError || isNetworkError ||
		slices.ContainsFunc([]error{context.Canceled, io.EOF, io.ErrUnexpectedEOF, pgconn.ErrConnClosed}, func(cause error) bool { return errors.Is(err, cause) })
}
