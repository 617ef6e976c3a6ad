package mode

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/waybill-etl/waybill/internal/delivery"
	"github.com/waybill-etl/waybill/internal/load/manifest"
	"github.com/waybill-etl/waybill/internal/pg"
)

// inspector answers the plan's questions about keys and rows. It is a delivery.KeyComparer and a delivery.Inspector.
type inspector struct {
	ctx context.Context
	*keyedTable
	// keys has the sorted key hashes of each delivery that has been asked about.
	keys map[int64][]uint64
	byID map[int64]*delivery.Entry
}

func newInspector(ctx context.Context, k *keyedTable) *inspector {
	return &inspector{ctx, k, map[int64][]uint64{}, k.Plan.IndexByID()}
}

// listKeys returns nil if a delivery has no keys, or if they are not available.
func (i *inspector) listKeys(e *delivery.Entry) ([]uint64, error) {
	keys, found := i.keys[e.ID]
	if found {
		return keys, nil
	}
	_, err := i.Deliveries.ReadManifest(i.ctx, e, func(entries []manifest.Entry) {
		for _, entry := range entries {
			keys = append(keys, entry.Key)
		}
	})
	slices.Sort(keys)
	i.keys[e.ID] = slices.Compact(keys)
	return i.keys[e.ID], err
}

func (i *inspector) CountSharedKeys(a, b *delivery.Entry) (shared, smaller int64, err error) {
	left, err := i.listKeys(a)
	if err != nil {
		return 0, 0, err
	}
	right, err := i.listKeys(b)
	for smaller = int64(min(len(left), len(right))); len(left) > 0 && len(right) > 0; {
		switch {
		case left[0] < right[0]:
			left = left[1:]
		case left[0] > right[0]:
			right = right[1:]
		default:
			left, right, shared = left[1:], right[1:], shared+1
		}
	}
	return shared, smaller, err
}

func (i *inspector) HasAnyKey(deliveryID int64, keys []uint64) (bool, error) {
	own, err := i.listKeys(i.byID[deliveryID])
	return own == nil || slices.ContainsFunc(keys, func(key uint64) bool {
		_, found := slices.BinarySearch(own, key)
		return found
	}), err
}

func (i *inspector) DescribeGroup(rowHash uint64) (string, error) {
	groups, relations := i.Table.Groups(), []string{i.buildStagingIdent("")}
	if len(groups) == 0 {
		return "", nil
	}
	if i.Stored.Table.HasColumns(groups) {
		relations = append(relations, i.Table.Ident())
	}
	for _, relation := range relations {
		names, err := pg.QueryValues[string](i.ctx, i.tx(), fmt.Sprintf("SELECT concat_ws(', ', %s) FROM %s t WHERE %s = $1 LIMIT 1", groups.List(), relation, i.buildIdentitySQL()), int64(rowHash))
		if len(names) > 0 || err != nil {
			return " of " + strings.Join(groups, ", ") + " " + strings.Join(names, ""), err
		}
	}
	return "", nil
}

// holdShortenedValues holds each file without its final newline whose last row has the start of an earlier value.
func (k *keyedTable) holdShortenedValues(ctx context.Context) error {
	t, staging := k.Table, k.buildStagingIdent("")
	for _, e := range k.Plan.ListUnterminated() {
		relations := []string{staging}
		if k.Stored.Table.HasColumns(t.Content()) {
			relations = append(relations, t.Ident())
		}
		for _, relation := range relations {
			isShortened, err := pg.QueryValue[bool](ctx, k.tx(), fmt.Sprintf(`SELECT EXISTS (SELECT FROM %s s JOIN %s t ON %s
				WHERE (s._file, s._line) = ($1, $2) AND t._file IS DISTINCT FROM $1 AND (%s))`, staging, relation, t.Keys().Equal("s", "t"),
				t.Content().Each("t.?::text <> coalesce(s.?::text, '') AND starts_with(t.?::text, coalesce(s.?::text, ''))", " OR ")), e.ID, k.Results[e.ID].LastLine)
			if err != nil {
				return err
			}
			if isShortened {
				e.SetHold(delivery.NewTruncationHold("shorten a stored value"))
			}
		}
	}
	return nil
}
