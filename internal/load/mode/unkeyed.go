package mode

import (
	"context"
	"fmt"
	"slices"

	"github.com/waybill-etl/waybill/internal/delivery"
	"github.com/waybill-etl/waybill/internal/ledger"
	"github.com/waybill-etl/waybill/internal/load/changeset"
	"github.com/waybill-etl/waybill/internal/pg"
)

// stageWholeDeliveries returns the ChangeSet that inserts the rows of the deliveries that are read, for a table without
// a key. One that was loaded before is left out if the table has the same rows from it. Otherwise it is in rewritten,
// and the caller must delete those rows.
func stageWholeDeliveries(ctx context.Context, in *Input) (changes *changeset.ChangeSet, rewritten []int64, err error) {
	changes = &changeset.ChangeSet{Rows: in.buildStagingIdent("")}
	inserted := map[int64]bool{}
	for _, e := range in.Plan.Entries {
		if inserted[e.ID] = e.Read && e.Status == delivery.Loaded; inserted[e.ID] {
			changes.AddCounts(e.ID, ledger.Counts{Fixed: in.Results[e.ID].FixedCount})
		}
	}
	rewritten = in.Plan.ListIDs(func(e *delivery.Entry) bool { return inserted[e.ID] && !e.IsNew() })
	if len(rewritten) > 0 && in.Stored.Table.HasColumns(in.Table.Content()) {
		stored, err := digestDeliveries(ctx, in, in.Table.Ident(), rewritten)
		if err != nil {
			return nil, nil, err
		}
		staged, err := digestDeliveries(ctx, in, changes.Rows, rewritten)
		if err != nil {
			return nil, nil, err
		}
		rewritten = slices.DeleteFunc(rewritten, func(id int64) bool {
			if inserted[id] = staged[id] != stored[id]; !inserted[id] {
				changes.AddCounts(id, ledger.Counts{Unchanged: staged[id].Count})
			}
			return !inserted[id]
		})
	}
	return changes, rewritten, in.unstageExcept(ctx, func(id int64) bool { return inserted[id] })
}

type rowDigest struct {
	Count  int64  `json:"count"`
	Digest string `json:"digest"`
}

// digestDeliveries identifies the rows that a relation has from each of some deliveries.
func digestDeliveries(ctx context.Context, in *Input, relation string, ids []int64) (map[int64]rowDigest, error) {
	return pg.QueryValue[map[int64]rowDigest](ctx, in.tx(), fmt.Sprintf(`SELECT json_object_agg(_file, json_build_object('count', count, 'digest', digest))
		FROM (SELECT _file, count(*), %s AS digest FROM %s WHERE _file = ANY (%s) GROUP BY _file) files`,
		pg.Digest("ROW(_line, "+in.Table.Content().List()+")"), relation, pg.IDArray(ids)))
}
