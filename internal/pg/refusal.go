package pg

import (
	"context"
	"encoding/binary"
	"errors"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// IsUnstorable reports whether PostgreSQL refused a row for its size, or for a character that the database's encoding lacks.
func IsUnstorable(err error) bool {
	return HasCode(err, untranslatableCharacter) || HasCode(err, limitExceeded)
}

// IsRefusal reports whether PostgreSQL refused a row for its values: by a constraint, a limit, or a trigger's exception.
func IsRefusal(err error) bool {
	return slices.ContainsFunc([]string{DataException, integrityViolation, limitExceeded, raisedException}, func(code string) bool { return HasCode(err, code) })
}

// DescribeRefusal returns PostgreSQL's message and detail, which may contain cell values.
func DescribeRefusal(err error) string {
	pgError, ok := errors.AsType[*pgconn.PgError](err)
	if !ok {
		return err.Error()
	}
	return strings.TrimSuffix(pgError.Message+"; "+strings.TrimSuffix(pgError.Detail, "."), "; ")
}

// CopyError is the failure of a CopyBuffer's COPY.
type CopyError struct {
	// Target is the buffer's table, with its columns.
	Target string
	rows   Rows
	err    error
}

func (e *CopyError) Error() string { return e.err.Error() }

func (e *CopyError) Unwrap() error { return e.err }

// FindRefusedRow returns the fields of the first row that PostgreSQL refuses, and leaves the table as it was.
// It bisects the rows, because COPY reports an oversized row only when it flushes a batch.
func (e *CopyError) FindRefusedRow(ctx context.Context, tx pgx.Tx) (fields [][]byte, err error) {
	var starts []int
	for rest := e.rows; len(rest) > 0; _, rest = rest.cutRow() {
		starts = append(starts, len(e.rows)-len(rest))
	}
	low, high := 0, len(starts)-1
	for low < high {
		middle := (low + high) / 2
		err := WithRollback(ctx, tx, func() error { return e.rows[starts[low]:starts[middle+1]].CopyInto(ctx, tx, e.Target) })
		switch {
		case err == nil:
			low = middle + 1
		case IsRefusal(err):
			high = middle
		default:
			return nil, err
		}
	}
	fields, _ = e.rows[starts[low]:].cutRow()
	return fields, nil
}

// cutRow returns the fields of the first row, with nil for NULL, and the other rows.
func (r Rows) cutRow() (fields [][]byte, rest Rows) {
	fields, rest = make([][]byte, binary.BigEndian.Uint16(r)), r[2:]
	for i := range fields {
		size := int32(binary.BigEndian.Uint32(rest))
		if rest = rest[4:]; size >= 0 {
			fields[i], rest = rest[:size], rest[size:]
		}
	}
	return fields, rest
}

// WithRollback runs work in a savepoint, and undoes it.
func WithRollback(ctx context.Context, tx pgx.Tx, work func() error) error {
	savepoint, err := tx.Begin(ctx)
	if err != nil {
		return err
	}
	err = work()
	return errors.Join(err, savepoint.Rollback(ctx))
}

// EscapeUnstorable returns text as it is if the database's encoding has all of its characters, and otherwise with
// escapes such as \u20ac for those outside ASCII. It is for diagnostics, never for values.
func EscapeUnstorable(ctx context.Context, tx pgx.Tx, text string) (string, error) {
	if StoresAnyText(tx) || utf8.RuneCountInString(text) == len(text) {
		return text, nil
	}
	if isRefused, err := TryExec(ctx, tx, "SELECT "+Literal(text), untranslatableCharacter); !isRefused {
		return text, err
	}
	var escaped strings.Builder
	for _, character := range text {
		if character < utf8.RuneSelf {
			escaped.WriteRune(character)
		} else {
			escaped.WriteString(strings.Trim(strconv.QuoteRuneToASCII(character), "'"))
		}
	}
	return escaped.String(), nil
}

// StoresAnyText reports whether the database's encoding is UTF8.
func StoresAnyText(tx pgx.Tx) bool {
	return tx.Conn().PgConn().ParameterStatus("server_encoding") == "UTF8"
}
