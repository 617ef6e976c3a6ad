// Package export writes a run's files: its exports and its report.
package export

import (
	"cmp"
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/waybill-etl/waybill/internal/fault"
	"github.com/waybill-etl/waybill/internal/origin"
	"github.com/waybill-etl/waybill/internal/origin/local"
	"github.com/waybill-etl/waybill/internal/pg"
	"github.com/waybill-etl/waybill/internal/reuse"
	"github.com/waybill-etl/waybill/internal/spreadsheet"
	"github.com/waybill-etl/waybill/internal/store"
	"github.com/waybill-etl/waybill/pipeline"
)

// Written holds the number of rows in each file, by its name.
type Written map[string]int64

// Export writes each derived table, and each export of the definition, to the output directory.
func Export(ctx context.Context, step *store.Step) (Written, error) {
	exports, err := listExports(ctx, step)
	if err != nil {
		return nil, err
	}
	written := Written{}
	for _, export := range exports {
		path := origin.Join(step.Run.Job.Out, export.File)
		if written[export.File], err = exportUnlessCurrent(ctx, step, export.File, path, step.BindQuery(export.SQL).Selected()); err != nil {
			return nil, fmt.Errorf("export %s: %w", export.File, err)
		}
		step.Summary.Outputs = append(step.Summary.Outputs, path)
	}
	return written, nil
}

// exportUnlessCurrent leaves a local file alone if it is as a run wrote it, and its query must give the same rows.
func exportUnlessCurrent(ctx context.Context, step *store.Step, name, path string, query pg.Query) (rows int64, err error) {
	write := func() (int64, error) { return exportQuery(ctx, step.Tx, path, query) }
	if origin.IsRemote(path) {
		return write()
	}
	rows, _, err = reuse.Compute(ctx, step, reuse.Product{Name: "file " + name, Query: query, Settings: path,
		GetVersion: func() (string, error) {
			file, _ := local.Stat(path) // without a Version, it is written
			return file.Version, nil
		}}, write)
	return rows, err
}

// listExports adds to the definition's exports one for each derived table that they do not replace.
func listExports(ctx context.Context, step *store.Step) ([]pipeline.Export, error) {
	spec := step.Run.Job.Spec
	tables := slices.Clone(spec.Derived)
	for _, baskets := range spec.Baskets {
		tables = append(tables, pipeline.Derived{Name: baskets.Itemsets}, pipeline.Derived{Name: baskets.Rules})
	}
	var exports []pipeline.Export
	for _, derived := range tables {
		export := pipeline.Export{File: derived.Name + ".csv"}
		if derived.Internal || slices.ContainsFunc(spec.Exports, func(e pipeline.Export) bool { return e.File == export.File }) {
			continue
		}
		var err error
		if export.SQL, err = buildSelectSQL(ctx, step, derived); err != nil {
			return nil, fmt.Errorf("export %s: %w", export.File, err)
		}
		exports = append(exports, export)
	}
	return append(exports, spec.Exports...), nil
}

// sortableTypes are the types, besides numbers, that are known to have a sort order.
var sortableTypes = []uint32{pgtype.TextOID, pgtype.VarcharOID, pgtype.BPCharOID, pgtype.TextArrayOID, pgtype.BoolOID, pgtype.UUIDOID,
	pgtype.DateOID, pgtype.TimeOID, pgtype.TimestampOID, pgtype.TimestamptzOID, pgtype.IntervalOID}

// buildSelectSQL makes the output deterministic: it sorts the rows, and takes the
// order of the columns from the query, since a table gets its new ones last.
func buildSelectSQL(ctx context.Context, step *store.Step, derived pipeline.Derived) (string, error) {
	ident := pg.Ident(step.Run.Job.Schema, derived.Name)
	fields, err := step.BindQuery(cmp.Or(derived.SQL, "TABLE "+ident)).Selected().Fields(ctx, step.Tx)
	var columns, sorted pg.Columns
	for _, field := range fields {
		if columns = append(columns, field.Name); pg.IsNumber(field.DataTypeOID) || slices.Contains(sortableTypes, field.DataTypeOID) {
			sorted = append(sorted, field.Name)
		}
	}
	sql := "SELECT " + columns.List() + " FROM " + ident
	if order := cmp.Or(derived.OrderBy, sorted.List()); order != "" {
		sql += " ORDER BY " + order
	}
	return sql, err
}

// exportQuery writes the query's rows to path, and reads the file back to verify the row count.
func exportQuery(ctx context.Context, tx pgx.Tx, path string, query pg.Query) (rows int64, err error) {
	writeRows, countRows := writeCSV, countCSVRows
	if strings.EqualFold(filepath.Ext(path), ".parquet") {
		writeRows, countRows = writeParquet, countParquetRows
	}
	err = writeOutput(ctx, path, func(file *os.File) (err error) {
		err = pg.WithUserSearchPath(ctx, tx, func() (err error) {
			rows, err = writeRows(ctx, tx, file, query)
			return err
		})
		if err != nil {
			return err
		}
		size, err := file.Seek(0, io.SeekCurrent)
		if err != nil {
			return err
		}
		fileRowCount, err := countRows(io.NewSectionReader(file, 0, size))
		if err == nil && fileRowCount != rows {
			return fault.NonRetryable("%s has %d rows, but its query returned %d", path, fileRowCount, rows)
		}
		return err
	})
	return rows, err
}

func writeCSV(ctx context.Context, tx pgx.Tx, w io.Writer, query pg.Query) (int64, error) {
	return spreadsheet.WriteResult(w, query.Start(ctx, tx))
}

func countCSVRows(file *io.SectionReader) (int64, error) {
	reader := csv.NewReader(file)
	reader.ReuseRecord = true
	for rows := int64(-1); ; rows++ {
		if _, err := reader.Read(); errors.Is(err, io.EOF) {
			return rows, nil
		} else if err != nil {
			return 0, err
		}
	}
}
