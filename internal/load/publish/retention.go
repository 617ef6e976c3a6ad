package publish

import (
	"cmp"
	"context"
	"time"

	"github.com/waybill-etl/waybill/internal/pg"
	"github.com/waybill-etl/waybill/internal/store"
	"github.com/waybill-etl/waybill/internal/table"
	"github.com/waybill-etl/waybill/pipeline"
)

// RetainsBytes reports whether a pipeline keeps the bytes of its files after their run.
func RetainsBytes(retention pipeline.Retention) bool {
	period, _ := retention.Files.Parse() // Build has checked it
	return retention.Files == "" || period > 0
}

// defaultFileRetention is the default of retention.files.
const defaultFileRetention pipeline.Duration = "90d"

// ComputeMaxBaseAge returns how long a retained file may serve as the base of later versions. Its bytes outlast
// its own retention by as much.
func ComputeMaxBaseAge(retention pipeline.Retention) time.Duration {
	period, _ := cmp.Or(retention.Files, defaultFileRetention).Parse() // Build has checked it
	return min(period/6, 30*24*time.Hour)
}

// findCutoff returns the time before which something with a retention period is pruned. It is zero for Forever.
func findCutoff(period, fallback pipeline.Duration) time.Time {
	if period = cmp.Or(period, fallback); period == pipeline.Forever {
		return time.Time{}
	}
	duration, _ := period.Parse() // Build has checked it
	return time.Now().Add(-duration)
}

// prune deletes the bytes and the records of runs that are past their retention.
func prune(ctx context.Context, step *store.Step, publishers []*publisher) error {
	retention := step.Run.Job.Spec.Retention
	if cutoff := findCutoff(retention.Files, defaultFileRetention); !cutoff.IsZero() {
		logs := []store.TableStore{step.OpenTable(store.NoTable)}
		for _, p := range publishers {
			logs = append(logs, p.store)
		}
		if err := store.ReleaseUploads(ctx, step.Tx, step.Run.Job.Schema, cutoff); err != nil {
			return err
		}
		for _, log := range logs {
			if err := log.PruneBytes(ctx, cutoff, RetainsBytes(retention)); err != nil {
				return err
			}
		}
	}
	if cutoff := findCutoff(retention.Runs, pipeline.Forever); !cutoff.IsZero() {
		return step.PruneRuns(ctx, cutoff)
	}
	return nil
}

// pruneVersions deletes the old versions that were replaced before the cutoff: both dated and stored before then.
func (p *publisher) pruneVersions(ctx context.Context) error {
	cutoff := findCutoff(p.job().Spec.Retention.History, pipeline.Forever)
	if cutoff.IsZero() || !p.Diff.Versions.Exists() {
		return nil
	}
	newest, err := pg.QueryValue[*time.Time](ctx, p.tx, "WITH pruned AS (DELETE FROM "+p.Table.VersionsIdent()+" WHERE "+table.ValidToColumn+" < $1 AND "+
		pg.Ident(p.Table.Bookkeeping.UpdatedAt)+" < $1 RETURNING "+table.ValidToColumn+") SELECT max("+table.ValidToColumn+") FROM pruned", cutoff)
	if newest != nil && !newest.Before(*p.NextState.HistorySince) {
		p.NextState.HistorySince = new(newest.Add(time.Microsecond))
	}
	return err
}
