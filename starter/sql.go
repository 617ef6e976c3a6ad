package starter

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/spf13/cobra"

	"github.com/waybill-etl/waybill/internal/fault"
	"github.com/waybill-etl/waybill/internal/pg"
	"github.com/waybill-etl/waybill/internal/spreadsheet"
	"github.com/waybill-etl/waybill/internal/sqlscan"
)

// maxTableRows limits the rows of an aligned table, which is built in memory.
const maxTableRows = 10_000

func (a *app) newSQLCommand() *cobra.Command {
	var csv bool
	var schema string
	command := &cobra.Command{
		Use:   "sql QUERY",
		Short: "Run one read-only query",
		Example: `  waybill sql "select * from retail.rules"
  waybill sql --schema cars --csv "select * from dealer_data where removed_at is null" > stock.csv`,
		Args: requireExactArgs("QUERY"),
		RunE: func(command *cobra.Command, args []string) error {
			ctx, query := command.Context(), pg.Query{SQL: args[0]}
			if err := requireQuery(query.SQL); err != nil {
				return err
			}
			pool, err := a.openPool(ctx)
			if err != nil {
				return err
			}
			tx, err := pool.BeginTx(ctx, pgx.TxOptions{AccessMode: pgx.ReadOnly})
			if err != nil {
				return err
			}
			defer tx.Rollback(ctx)
			setSearchPathSQL := "SET LOCAL search_path = DEFAULT"
			if schema != "" {
				setSearchPathSQL = "SELECT set_config('search_path', " + pg.BuildSearchPathSQL(pg.Ident(schema)) + ", true)"
			}
			if err := pg.Exec(ctx, tx, setSearchPathSQL); err != nil {
				return err
			}
			switch {
			case csv:
				_, err = spreadsheet.WriteResult(newDataWriter(), query.Start(ctx, tx))
			case a.json:
				err = a.printRows(ctx, tx, query)
			default:
				err = printResultSet(ctx, tx, query)
			}
			if pg.HasCode(err, pg.UndefinedTable) {
				return fault.NonRetryable("%v; a pipeline's tables are in its schema, as in retail.rules", fault.AsNonRetryable(err))
			}
			return err
		},
	}
	command.Flags().BoolVar(&csv, "csv", false, "print CSV")
	command.Flags().StringVar(&schema, "schema", "", "resolve table names in the schema `NAME`")
	a.addJSONFlag(command)
	command.MarkFlagsMutuallyExclusive("csv", "json")
	return command
}

// requireQuery refuses any other statement than a query. A read-only transaction alone allows COPY TO a file or a
// program, and DO blocks that run it.
func requireQuery(sql string) error {
	tokens, err := sqlscan.Tokenize(sql)
	if err != nil {
		return fault.NonRetryable("QUERY is not valid SQL: %v", err)
	}
	if len(tokens) == 0 || !slices.ContainsFunc([]string{"select", "with", "table", "values", "show", "explain", "("}, tokens[0].Is) {
		return fault.NonRetryable("waybill sql is read-only, so QUERY must start with SELECT, WITH, TABLE, VALUES, SHOW or EXPLAIN; to write a file, redirect the output of --csv")
	}
	return nil
}

func printResultSet(ctx context.Context, tx pgx.Tx, query pg.Query) error {
	result, err := query.FetchResultSet(ctx, tx, "", maxTableRows)
	if err != nil {
		return err
	}
	newPrinter().PrintResultSet(result)
	if result.Total > maxTableRows {
		printNotice("--csv prints all %d rows.", result.Total)
	}
	return nil
}

func (a *app) printRows(ctx context.Context, tx pgx.Tx, query pg.Query) error {
	table := struct {
		Columns []string            `json:"columns"`
		Rows    [][]json.RawMessage `json:"rows"`
	}{Rows: [][]json.RawMessage{}}
	result := query.Start(ctx, tx)
	fields := result.FieldDescriptions()
	for _, field := range fields {
		table.Columns = append(table.Columns, field.Name)
	}
	for result.NextRow() {
		var row []json.RawMessage
		for i, value := range result.Values() {
			row = append(row, encodeJSONValue(fields[i].DataTypeOID, value))
		}
		table.Rows = append(table.Rows, row)
	}
	if _, err := result.Close(); err != nil {
		return err
	}
	return a.printJSON(table)
}

// encodeJSONValue keeps every digit of a number, and encodes as a string any type that JSON lacks.
func encodeJSONValue(oid uint32, value []byte) json.RawMessage {
	value = pg.FormatValue(oid, value)
	if value == nil || oid == pgtype.BoolOID || pg.IsNumber(oid) && json.Valid(value) {
		return append(json.RawMessage(nil), value...)
	}
	text, _ := json.Marshal(string(value)) // any string can be marshalled
	return text
}
