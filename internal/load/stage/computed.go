package stage

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/waybill-etl/waybill/internal/pg"
	"github.com/waybill-etl/waybill/internal/table"
)

// position is a line of a delivery.
type position struct{ File, Line int64 }

// computeFailure is a row for which the SQL of a computed column fails.
type computeFailure struct {
	position
	Column, Message string
}

// findComputeFailures tries each computed column on each of a chunk's rows by itself.
// That is slow, and so is done only once a COPY has failed. It also returns the results of the pieces that
// it could not try, which are held.
func (s *Stager) findComputeFailures(ctx context.Context, chunk Chunk) (failures map[position]computeFailure, held []Result, err error) {
	const probe = "pg_temp._waybill_probe"
	t, tx := s.Table, s.Store.Tx
	shape := slices.DeleteFunc(t.Shape(), func(column table.Column) bool { return !slices.Contains(t.Copied(), column.Name) })
	if err := pg.Exec(ctx, tx, "SAVEPOINT probe", table.Create(probe, shape),
		"CREATE TEMP TABLE _waybill_failed (file bigint, line bigint, name text, message text)"); err != nil {
		return nil, nil, err
	}
	results, err := s.readStorable(ctx, chunk, outputs{rows: probe}, nil)
	if err != nil {
		return nil, nil, err
	}
	var blocks strings.Builder
	for _, column := range t.Columns {
		if column.SQL != "" {
			fmt.Fprintf(&blocks, `BEGIN PERFORM (
				%s
				)::%s FROM (SELECT _waybill_row.*) %s;
				EXCEPTION WHEN data_exception THEN INSERT INTO _waybill_failed VALUES (_waybill_row._file, _waybill_row._line, %s, SQLERRM); END;`,
				column.SQL, t.TypeOf(column.Name), pg.Ident(t.Name), pg.Literal(column.Name))
		}
	}
	if err := pg.ExecUserSQL(ctx, tx, "DO "+pg.Literal("#variable_conflict use_column\nDECLARE _waybill_row "+probe+"; BEGIN FOR _waybill_row IN TABLE "+probe+" LOOP "+blocks.String()+" END LOOP; END")); err != nil {
		return nil, nil, err
	}
	rows, err := pg.QueryStructs[computeFailure](ctx, tx, "TABLE _waybill_failed")
	if err != nil {
		return nil, nil, err
	}
	failures = map[position]computeFailure{}
	for _, row := range rows {
		failures[row.position] = row
	}
	held = slices.DeleteFunc(results, func(r Result) bool { return r.Hold == nil })
	return failures, held, pg.Exec(ctx, tx, "ROLLBACK TO probe")
}
