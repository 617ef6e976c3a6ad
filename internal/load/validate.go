package load

import (
	"context"
	"errors"
	"fmt"

	"github.com/waybill-etl/waybill/internal/load/stage"
	"github.com/waybill-etl/waybill/internal/store"
)

// Validated counts the rows of one chunk.
type Validated struct {
	Read     int64 `json:"read"`
	Rejected int64 `json:"rejected"`
}

// Validate reads one chunk in a single pass, and stages its valid rows, its rejects and its manifests.
func Validate(ctx context.Context, step *store.Step) (validated Validated, err error) {
	l, err := findTableLoad(step, step.Table)
	if err == nil {
		err = l.readHeader(ctx)
	}
	if errors.Is(err, store.ErrNotStaged) {
		// Reconcile restarts the run.
		return validated, nil
	} else if err != nil {
		return validated, err
	}
	chunk, err := step.Staging().GetChunk[stage.Piece](ctx, l.table.Name, step.Chunk)
	if err != nil {
		return validated, err
	}
	var results []stage.Result
	stager := l.newStager()
	err = l.table.WithComputeSearchPath(ctx, step.Tx, stager.Staging, func() (err error) {
		results, err = stager.Validate(ctx, chunk, l.header.Cache)
		return err
	})
	if err != nil {
		return validated, fmt.Errorf("table %s: %w", l.table.Name, err)
	}
	for _, result := range results {
		validated.Read += result.Counts.Read
		validated.Rejected += result.Counts.Rejected
	}
	return validated, step.Staging().SaveChunkResult(ctx, l.table.Name, step.Chunk, validated.Read, results)
}
