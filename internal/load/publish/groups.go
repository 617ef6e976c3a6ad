package publish

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/waybill-etl/waybill/internal/delivery"
	"github.com/waybill-etl/waybill/internal/freshness"
	"github.com/waybill-etl/waybill/internal/pg"
	"github.com/waybill-etl/waybill/internal/row"
	"github.com/waybill-etl/waybill/internal/store"
	"github.com/waybill-etl/waybill/pipeline"
)

// groupIndex has groups by their hash.
type groupIndex map[int64]store.ListedGroup

// recordGroups records, for a table with freshness, the delivery without a sender that last listed each complete_for group.
// It reads only this run's deliveries, unless the definition has changed or a recorded delivery no longer counts.
func (p *publisher) recordGroups(ctx context.Context) error {
	if len(p.Table.Groups()) == 0 || len(freshness.ListRules(p.Table.Table)) == 0 {
		if !p.IsRedefined {
			return nil
		}
		return p.store.ReplaceGroups(ctx, []store.ListedGroup{})
	}
	if len(p.freshIDs) == 0 && !p.IsRedefined && !slices.ContainsFunc(p.Plan.Entries, (*delivery.Entry).IsRevoked) {
		return nil
	}
	recorded, err := p.store.ListGroups(ctx)
	if err != nil {
		return err
	}
	groups, err := p.readGroups(ctx, append([]int64{}, p.freshIDs...))
	if err != nil {
		return err
	}
	needsAll, byID := p.IsRedefined || p.Plan.RecomputesAll, p.Plan.IndexByID()
	for _, group := range recorded {
		if _, isListed := groups[group.Hash]; !isListed {
			e := byID[group.DeliveryID]
			groups[group.Hash], needsAll = group, needsAll || e != nil && e.IsRevoked()
		}
	}
	if needsAll {
		if groups, err = p.readGroups(ctx, nil); err != nil {
			return err
		}
	}
	if err := p.nameGroups(ctx, groups, recorded); err != nil {
		return err
	}
	return p.store.ReplaceGroups(ctx, slices.AppendSeq([]store.ListedGroup{}, maps.Values(groups)))
}

// readGroups returns the unnamed groups of some deliveries, or of all if ids is nil.
func (p *publisher) readGroups(ctx context.Context, ids []int64) (groupIndex, error) {
	groups := groupIndex{}
	return groups, p.store.EachGroupList(ctx, ids, func(id int64, hashes delivery.HashSet) {
		for hash := range hashes.All {
			if _, found := groups[int64(hash)]; !found {
				groups[int64(hash)] = store.ListedGroup{Hash: int64(hash), DeliveryID: id}
			}
		}
	})
}

// nameGroups gives the groups their recorded names. It scans the table only if a group has none.
func (p *publisher) nameGroups(ctx context.Context, groups groupIndex, recorded []store.ListedGroup) error {
	namedCount := 0
	setName := func(hash int64, name string) {
		if group, found := groups[hash]; found && name != "" {
			group.Name, namedCount = name, namedCount+1
			groups[hash] = group
		}
	}
	for _, group := range recorded {
		setName(group.Hash, group.Name)
	}
	if namedCount == len(groups) {
		return nil
	}
	columns := p.Table.Groups()
	hasher := row.NewKeyHasher(p.Table.Table, columns)
	result := pg.Query{SQL: p.buildGroupNamesSQL()}.StartAs(ctx, p.tx, pgx.BinaryFormatCode)
	for result.NextRow() {
		values := result.Values()
		if hash, isValid := hasher.Hash(values[:len(columns)]); isValid {
			setName(int64(hash), string(values[len(columns)]))
		}
	}
	_, err := result.Close()
	return err
}

// buildGroupNamesSQL returns a query of the values of each stored group, as row.KeyHasher takes them, and then its name.
func (p *publisher) buildGroupNamesSQL() string {
	var values []string
	for _, name := range p.Table.Groups() {
		value := pg.Ident(name)
		if column, _ := p.Table.Column(name); column.Type == pipeline.Decimal {
			value = "trim_scale(" + value + ")"
		}
		values = append(values, value)
	}
	selectGroups, valueList := "SELECT DISTINCT "+p.Table.Groups().List()+" FROM ", strings.Join(values, ", ")
	stored := selectGroups + p.Table.Ident()
	if p.Table.Orphans != "" {
		stored += " UNION " + selectGroups + p.Table.OrphansIdent()
	}
	return "SELECT " + valueList + ", concat_ws('/', " + valueList + ") FROM (" + stored + ") stored"
}
