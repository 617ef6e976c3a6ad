package stage

import (
	"context"
	"encoding/binary"
	"errors"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/waybill-etl/waybill/internal/delivery"
	"github.com/waybill-etl/waybill/internal/pg"
	"github.com/waybill-etl/waybill/internal/row"
	"github.com/waybill-etl/waybill/internal/store"
)

// readStorable reads a chunk. If PostgreSQL cannot store one of its rows or rejects, it reads each piece by itself,
// and holds those that have such a record.
func (s *Stager) readStorable(ctx context.Context, chunk Chunk, out outputs, failures map[position]computeFailure) (results []Result, err error) {
	readPieces := func(pieces ...Piece) error {
		return pgx.BeginFunc(ctx, s.Store.Tx, func(pgx.Tx) error {
			read, err := s.read(ctx, Chunk{Pieces: pieces, Data: chunk.Data}, out, failures)
			if err == nil {
				results = append(results, read...)
			}
			return err
		})
	}
	if err := readPieces(chunk.Pieces...); !pg.IsUnstorable(err) {
		return results, err
	}
	// The cache has the records of the attempt that was rolled back.
	out.cache = nil
	for _, p := range chunk.Pieces {
		err := readPieces(p)
		if failure, ok := errors.AsType[*pg.CopyError](err); ok && pg.IsUnstorable(err) {
			var line int64
			line, err = s.findRefusedLine(ctx, failure, out)
			results = append(results, Result{DeliveryID: p.DeliveryID, Hold: delivery.NewUnstorableHold(line, pg.DescribeRefusal(failure))})
		}
		if err != nil {
			return nil, err
		}
	}
	return results, nil
}

func (s *Stager) findRefusedLine(ctx context.Context, failure *pg.CopyError, out outputs) (int64, error) {
	fields, err := failure.FindRefusedRow(ctx, s.Store.Tx)
	if err != nil {
		return 0, err
	}
	line := fields[len(fields)-1]
	if !strings.HasPrefix(failure.Target, out.rows) {
		line = fields[store.StagedRejectLineIndex]
	}
	return int64(binary.BigEndian.Uint64(line)), nil
}

// escapeResults makes the values that results quote storable. An amount's currency sign is in no row, for example.
func (s *Stager) escapeResults(ctx context.Context, results []Result) (err error) {
	escape := func(texts ...*string) {
		for _, text := range texts {
			if err == nil {
				*text, err = pg.EscapeUnstorable(ctx, s.Store.Tx, *text)
			}
		}
	}
	for _, result := range results {
		if result.Hold != nil {
			escape(&result.Hold.Message)
		}
		for name, seen := range result.Evidence {
			samples := []*row.Sample{&seen.Usual, &seen.Reversed, &seen.Ambiguous}
			for i := range seen.Currencies {
				samples = append(samples, &seen.Currencies[i])
			}
			for _, sample := range samples {
				escape(&sample.Value, &sample.Currency)
			}
			result.Evidence[name] = seen
		}
	}
	return err
}

// formatRawRecord returns a record's text as the database can store it.
func (s *Stager) formatRawRecord(ctx context.Context, raw []byte) (text string, err error) {
	if text = pg.SanitizeText(string(raw)); s.StoresAnyText {
		return text, nil
	}
	err = s.Tx.Use(func(tx pgx.Tx) (err error) {
		text, err = pg.EscapeUnstorable(ctx, tx, text)
		return err
	})
	return text, err
}
