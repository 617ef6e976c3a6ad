package pg

import (
	"context"
	"slices"
	"strconv"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/waybill-etl/waybill/internal/ledger"
)

// Query is a user's SQL with its parameters, which are bound as text.
type Query struct {
	SQL  string
	Args []string
}

// Within puts the query inside a larger statement.
func (q Query) Within(before, after string) Query {
	return Query{SQL: before + "\n" + q.SQL + "\n" + after, Args: q.Args}
}

// Selected makes sure that the query is one that only returns rows.
func (q Query) Selected() Query { return q.Within("SELECT * FROM (", ") query") }

// Start sends the query. Its rows come back as text. Unlike the other methods, it needs the caller's WithUserSearchPath.
func (q Query) Start(ctx context.Context, tx pgx.Tx) *pgconn.ResultReader {
	return q.StartAs(ctx, tx, pgx.TextFormatCode)
}

// StartAs is Start with a choice between text and binary.
func (q Query) StartAs(ctx context.Context, tx pgx.Tx, format int16) *pgconn.ResultReader {
	args := make([][]byte, len(q.Args))
	for i, arg := range q.Args {
		args[i] = []byte(arg)
	}
	return tx.Conn().PgConn().ExecParams(ctx, q.SQL, args, nil, nil, []int16{format})
}

// Exec runs the query and returns how many rows it gave or wrote.
func (q Query) Exec(ctx context.Context, tx pgx.Tx) (rowCount int64, err error) {
	err = WithUserSearchPath(ctx, tx, func() error {
		tag, err := q.Start(ctx, tx).Close()
		rowCount = tag.RowsAffected()
		return err
	})
	return rowCount, err
}

// Fields returns the query's columns without running it.
func (q Query) Fields(ctx context.Context, tx pgx.Tx) (fields []pgconn.FieldDescription, err error) {
	err = WithUserSearchPath(ctx, tx, func() error {
		described, err := tx.Conn().PgConn().Prepare(ctx, "", q.SQL, nil)
		if err == nil {
			fields = described.Fields
		}
		return err
	})
	return fields, err
}

// FetchResultSet runs the query, keeps its first rows up to limit and counts the rest.
func (q Query) FetchResultSet(ctx context.Context, tx pgx.Tx, title string, limit int) (grid ledger.ResultSet, err error) {
	err = WithUserSearchPath(ctx, tx, func() (err error) {
		grid, err = collectResultSet(q.Start(ctx, tx), title, limit)
		return err
	})
	return grid, err
}

func collectResultSet(result *pgconn.ResultReader, title string, limit int) (ledger.ResultSet, error) {
	grid := ledger.ResultSet{Title: title}
	for _, field := range result.FieldDescriptions() {
		grid.Columns = append(grid.Columns, ledger.Heading{Name: field.Name, Numeric: IsNumber(field.DataTypeOID)})
	}
	for ; result.NextRow(); grid.Total++ {
		if len(grid.Rows) == limit {
			continue
		}
		row := make([]string, len(grid.Columns))
		for i, value := range result.Values() {
			row[i] = string(FormatValue(result.FieldDescriptions()[i].DataTypeOID, value))
		}
		grid.Rows = append(grid.Rows, row)
	}
	_, err := result.Close()
	return grid, err
}

// Top is like FetchResultSet for a query that only reads. Past the limit it asks for the count,
// so PostgreSQL need not work out the values of rows that no one will see.
func (q Query) Top(ctx context.Context, tx pgx.Tx, title string, limit int) (ledger.ResultSet, error) {
	grid, err := q.Selected().Within("", "LIMIT "+strconv.Itoa(limit+1)).FetchResultSet(ctx, tx, title, limit)
	if err != nil || len(grid.Rows) == int(grid.Total) {
		return grid, err
	}
	counted, err := q.Within("SELECT count(*) FROM (", ") query").FetchResultSet(ctx, tx, title, 1)
	if err != nil {
		return grid, err
	}
	grid.Total, err = strconv.ParseInt(counted.Rows[0][0], 10, 64)
	return grid, err
}

// FormatValue is a value's text, with PostgreSQL's t and f written out.
func FormatValue(oid uint32, text []byte) []byte {
	if oid != pgtype.BoolOID || text == nil {
		return text
	}
	return strconv.AppendBool(nil, text[0] == 't')
}

// IsNumber reports whether oid is one of the types of numbers.
func IsNumber(oid uint32) bool {
	return slices.Contains([]uint32{pgtype.Int2OID, pgtype.Int4OID, pgtype.Int8OID,
		pgtype.NumericOID, pgtype.Float4OID, pgtype.Float8OID}, oid)
}

// QueryValue returns the single value that a query gives.
func QueryValue[T any](ctx context.Context, tx pgx.Tx, sql string, args ...any) (T, error) {
	var value T
	err := tx.QueryRow(ctx, sql, args...).Scan(&value)
	return value, err
}

// QueryValues returns the single column that a query gives.
func QueryValues[T any](ctx context.Context, tx pgx.Tx, sql string, args ...any) ([]T, error) {
	rows, _ := tx.Query(ctx, sql, args...) // its error comes back with the rows
	return pgx.CollectRows(rows, pgx.RowTo[T])
}

// QueryStructs returns the rows that a query gives, with its columns in the order of T's fields.
func QueryStructs[T any](ctx context.Context, tx pgx.Tx, sql string, args ...any) ([]T, error) {
	rows, _ := tx.Query(ctx, sql, args...)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[T])
}

// ExecRowCount runs a statement and returns how many rows it wrote.
func ExecRowCount(ctx context.Context, tx pgx.Tx, sql string, args ...any) (int64, error) {
	tag, err := tx.Exec(ctx, sql, args...)
	return tag.RowsAffected(), err
}

// Exec runs statements that take no parameters, in order.
func Exec(ctx context.Context, tx pgx.Tx, statements ...string) error {
	for _, statement := range statements {
		if _, err := tx.Exec(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

// WithHashJoins allows only hash joins during work. The statistics of a table that all runs share
// know nothing of the latest run's rows, and a join planned for one row takes hours for 100,000.
func WithHashJoins(ctx context.Context, tx pgx.Tx, work func(context.Context) error) error {
	if err := Exec(ctx, tx, "SET LOCAL enable_nestloop = off; SET LOCAL enable_mergejoin = off"); err != nil {
		return err
	}
	if err := work(ctx); err != nil {
		return err
	}
	return Exec(ctx, tx, "SET LOCAL enable_nestloop TO DEFAULT; SET LOCAL enable_mergejoin TO DEFAULT")
}

// TryExec runs a statement, and reports whether it failed with that SQLSTATE, which
// leaves the transaction usable.
func TryExec(ctx context.Context, tx pgx.Tx, statement, code string) (failed bool, err error) {
	err = pgx.BeginFunc(ctx, tx, func(tx pgx.Tx) error { return Exec(ctx, tx, statement) })
	if HasCode(err, code) {
		return true, nil
	}
	return false, err
}
