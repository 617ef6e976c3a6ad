package export

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/parquet-go/parquet-go"

	"github.com/waybill-etl/waybill/internal/pg"
)

// exportTable holds the query's rows, since a column's values must be scanned before its Parquet type is known.
const exportTable = "pg_temp._waybill_export"

func writeParquet(ctx context.Context, tx pgx.Tx, w io.Writer, query pg.Query) (int64, error) {
	rows, err := query.Within("CREATE TABLE "+exportTable+" AS", "").Exec(ctx, tx)
	if err != nil {
		return 0, err
	}
	fields, err := pg.Query{SQL: "TABLE " + exportTable}.Fields(ctx, tx)
	if err != nil {
		return 0, err
	}
	schema := orderedGroup{Group: parquet.Group{}}
	columns, selected := make([]parquetColumn, len(fields)), make([]string, len(fields))
	for i, field := range fields {
		if columns[i], err = chooseColumn(ctx, tx, pg.Ident(field.Name), field.DataTypeOID); err != nil {
			return 0, err
		}
		schema.Group[field.Name], schema.order = parquet.Optional(columns[i].node), append(schema.order, field.Name)
		selected[i] = columns[i].selected
	}

	const rowsPerGroup = 1 << 18
	writer := parquet.NewWriter(w, parquet.NewSchema("waybill", schema), parquet.Compression(&parquet.Snappy), parquet.MaxRowsPerRowGroup(rowsPerGroup))
	result := pg.Query{SQL: fmt.Sprintf("SELECT %s FROM %s", strings.Join(selected, ", "), exportTable)}.StartAs(ctx, tx, pgx.BinaryFormatCode)
	batch := make([]parquet.Row, 1)
	for err == nil && result.NextRow() {
		batch[0] = batch[0][:0]
		for i, value := range result.Values() {
			batch[0] = columns[i].appendTo(batch[0], i, value)
		}
		_, err = writer.WriteRows(batch)
	}
	if _, closeErr := result.Close(); closeErr != nil {
		return 0, closeErr
	}
	if err != nil {
		return 0, err
	}
	if err := writer.Close(); err != nil {
		return 0, err
	}
	return rows, pg.Exec(ctx, tx, "DROP TABLE "+exportTable)
}

func countParquetRows(file *io.SectionReader) (int64, error) {
	opened, err := parquet.OpenFile(file, file.Size(), parquet.SkipPageIndex(true))
	if err != nil {
		return 0, err
	}
	return opened.NumRows(), nil
}

// orderedGroup keeps the query's order of columns, where a Group would sort them by name.
type orderedGroup struct {
	parquet.Group
	order []string
}

func (g orderedGroup) Fields() []parquet.Field {
	fields := g.Group.Fields()
	slices.SortFunc(fields, func(a, b parquet.Field) int { return slices.Index(g.order, a.Name()) - slices.Index(g.order, b.Name()) })
	return fields
}
