package pg

import (
	"errors"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
)

// The SQLSTATEs, and the class of them, that Waybill acts on.
const (
	notSupported            = "0A000"
	DataException           = "22"
	untranslatableCharacter = "22P05"
	integrityViolation      = "23"
	ForeignKeyViolation     = "23503"
	UniqueViolation         = "23505"
	HasDependents           = "2BP01"
	UndefinedTable          = "42P01"
	InvalidTableDefinition  = "42P16"
	limitExceeded           = "54000"
	LockNotAvailable        = "55P03"
	raisedException         = "P0"
)

// HasCode reports whether err is PostgreSQL's error with that SQLSTATE, or one of that class.
func HasCode(err error, code string) bool {
	pgError, ok := errors.AsType[*pgconn.PgError](err)
	return ok && strings.HasPrefix(pgError.Code, code)
}

// Dependents says what stands in the way of a DROP or ALTER that was refused for that reason.
func Dependents(err error) (string, bool) {
	pgError, ok := errors.AsType[*pgconn.PgError](err)
	if !ok || pgError.Code != HasDependents && pgError.Code != notSupported || pgError.Detail == "" {
		return "", false
	}
	return strings.NewReplacer("\n", ", and ", "rule _RETURN on ", "").Replace(pgError.Detail), true
}
