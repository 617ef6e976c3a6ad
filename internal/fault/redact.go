package fault

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"io/fs"
	"net"
	"os"
	"regexp"
	"strings"
	"syscall"

	"github.com/jackc/pgx/v5/pgconn"
)

// maxRedactedLength keeps a message far below Temporal's payload limit.
const maxRedactedLength = 2000

// urlSecretPattern matches a URL's scheme, its user information, and its host and path, and then its query and fragment.
var urlSecretPattern = regexp.MustCompile(`(\w://)(?:\S*@)?([^\s?#]*)(?:[?#]\S*)?`)

// Redact returns the part of err's message that is known to contain no cell value and no secret. It omits the text
// of wrappers, and of every error whose type does not guarantee that.
func Redact(err error) string {
	text := urlSecretPattern.ReplaceAllString(redactByType(err), "$1$2")
	if len(text) > maxRedactedLength {
		text = text[:maxRedactedLength] + "…"
	}
	return strings.ToValidUTF8(text, "")
}

func redactByType(err error) string {
	if inner, ok := errors.AsType[*Error](err); ok {
		return cmp.Or(inner.Redacted, inner.Cause)
	}
	if connectError, ok := errors.AsType[*pgconn.ConnectError](err); ok {
		return "cannot connect to PostgreSQL: " + redactByType(connectError.Unwrap())
	}
	if pgError, ok := errors.AsType[*pgconn.PgError](err); ok {
		return redactPostgresError(pgError)
	}
	if _, ok := errors.AsType[*net.DNSError](err); ok {
		return "the host name cannot be resolved"
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return "the server's certificate cannot be verified"
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno.Error()
	}
	for _, constant := range []error{context.Canceled, context.DeadlineExceeded, os.ErrDeadlineExceeded, io.ErrUnexpectedEOF, io.EOF,
		net.ErrClosed, pgconn.ErrConnClosed, fs.ErrNotExist, fs.ErrPermission} {
		if errors.Is(err, constant) {
			return constant.Error()
		}
	}
	return "(omitted, as it may quote data)"
}

// structuralCodes are the SQLSTATE prefixes whose primary messages name only database objects.
var structuralCodes = []string{"23", "25", "28", "2B", "3D", "40", "42501", "53", "55P03", "57"}

func redactPostgresError(pgError *pgconn.PgError) string {
	// A function can raise any code with any message, and a remote server's message is passed on. Both have a context.
	// An error with a position is about a name in the statement, but a syntax error may quote a literal.
	isAboutName := hasCode(pgError, "42") && !hasCode(pgError, "42601") && pgError.Position > 0
	switch {
	case pgError.Where == "" && (isAboutName || hasCode(pgError, structuralCodes...)), isStatementTimeout(pgError):
		return pgError.Message
	case hasCode(pgError, valueCodes...):
		return refusedValueCause
	}
	return "PostgreSQL returned SQLSTATE " + pgError.Code
}
