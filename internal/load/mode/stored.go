package mode

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/waybill-etl/waybill/internal/delivery"
	"github.com/waybill-etl/waybill/internal/load/timeline"
	"github.com/waybill-etl/waybill/internal/pg"
	"github.com/waybill-etl/waybill/internal/row"
	"github.com/waybill-etl/waybill/internal/store"
	"github.com/waybill-etl/waybill/internal/table"
	"github.com/waybill-etl/waybill/pipeline"
)

// storedRelation is a table that has versions of the keyed table's rows, under the alias t.
type storedRelation struct {
	table.Relation
	ident string
	// condition leaves out the table's rows that only stand in for an orphan.
	condition        string
	isOrphans, isOld bool
}

// listStoredRelations returns the orphan table and the table, which have the current versions, and then the old ones.
func (k *keyedTable) listStoredRelations(includesOld bool) []storedRelation {
	t := k.Table
	relations := []storedRelation{
		{Relation: k.Stored.Orphans, ident: t.OrphansIdent(), condition: "true", isOrphans: true},
		{Relation: k.Stored.Table, ident: t.Ident(), condition: "true"},
		{Relation: k.Stored.Versions, ident: t.VersionsIdent(), condition: "true", isOld: true},
	}
	if k.Stored.Orphans.Exists() {
		relations[1].condition = "NOT EXISTS (SELECT FROM " + t.OrphansIdent() + " o WHERE " + t.Keys().Equal("o", "t") + ")"
	}
	return slices.DeleteFunc(relations, func(r storedRelation) bool { return !r.Exists() || r.isOld && !includesOld })
}

// buildColumnSQL returns a column of t, or NULL if the publish is yet to add it.
func (r storedRelation) buildColumnSQL(name, sqlType string) string {
	if _, exists := r.Column(name); !exists {
		return "NULL::" + sqlType
	}
	return "t." + pg.Ident(name)
}

// buildValidToSQL returns when a current row was removed, or an old version ended.
func (k *keyedTable) buildValidToSQL(r storedRelation) string {
	if r.isOld {
		return "t." + table.ValidToColumn
	}
	return r.buildColumnSQL(k.Table.Bookkeeping.RemovedAt, "timestamptz")
}

// buildIdentitySQL returns timeline.StoredRow.Row for the row t.
func (k *keyedTable) buildIdentitySQL() string {
	return "coalesce(t." + pg.Ident(k.Table.Bookkeeping.Hash) + ", hashtextextended(ROW(t.*)::text, 0))"
}

// buildPartitionJoinSQL returns the JOIN that limits t to some partitions p, each with its start.
func (k *keyedTable) buildPartitionJoinSQL(partitions []delivery.Partition) string {
	columns := pg.Columns(slices.Sorted(maps.Keys(partitions[0].Values)))
	rows, names, condition := make([]string, len(partitions)), "_waybill_start", "true"
	for i, partition := range partitions {
		rows[i] = "(" + pg.Literal(partition.From.UTC().Format(time.RFC3339Nano)) + "::timestamptz"
		for _, name := range columns {
			rows[i] += ", " + pg.Literal(partition.Values[name]) + "::" + k.Table.TypeOf(name)
		}
		rows[i] += ")"
	}
	if len(columns) > 0 {
		names, condition = names+", "+columns.List(), columns.Equal("t", "p")
	}
	return fmt.Sprintf(" JOIN (VALUES %s) p (%s) ON %s ", strings.Join(rows, ", "), names, condition)
}

// buildIsStagedSQL returns the condition that some staged row has the values that t has in the columns.
func (k *keyedTable) buildIsStagedSQL(columns pg.Columns) string {
	return "EXISTS (SELECT FROM " + k.buildStagingIdent("") + " s WHERE " + columns.Equal("s", "t") + ")"
}

// hashed is the hash of a key or a group. It is not valid if one of the values is NULL.
type hashed struct {
	hash    uint64
	isValid bool
}

// scanKeys runs a query that starts with the key and group columns and goes on with tail, and visits each row.
func (k *keyedTable) scanKeys(ctx context.Context, buildColumnSQL func(name string) string, tail string, visit func(key, group hashed, rest [][]byte)) error {
	t := k.Table
	var selected []string
	for _, name := range slices.Concat(t.Keys(), t.Groups()) {
		if column, _ := t.Column(name); column.Type == pipeline.Decimal {
			selected = append(selected, "trim_scale("+buildColumnSQL(name)+")")
		} else {
			selected = append(selected, buildColumnSQL(name))
		}
	}
	keyHasher, groupHasher := row.NewKeyHasher(t.Table, t.Keys()), row.NewKeyHasher(t.Table, t.Groups())
	result := pg.Query{SQL: "SELECT " + strings.Join(selected, ", ") + tail}.StartAs(ctx, k.tx(), pgx.BinaryFormatCode)
	for result.NextRow() {
		var key, group hashed
		values := result.Values()
		key.hash, key.isValid = keyHasher.Hash(values[:len(t.Key)])
		group.hash, group.isValid = groupHasher.Hash(values[len(t.Key):len(selected)])
		visit(key, group, values[len(selected):])
	}
	_, err := result.Close()
	return err
}

func readTimeOr(value []byte, fallback time.Time) time.Time {
	if value == nil {
		return fallback
	}
	return pg.ParseMicros(readInt(value))
}

// scanStoredRows visits a relation's rows that meet a condition. visit also gets the values of extraColumns.
func (k *keyedTable) scanStoredRows(ctx context.Context, r storedRelation, extraColumns, joins, condition string, visit func(timeline.StoredRow, [][]byte)) error {
	tail := fmt.Sprintf(", %s, %s, t._line IS NULL %s FROM %s t %s WHERE %s AND %s", k.buildIdentitySQL(), k.buildValidToSQL(r), extraColumns, r.ident, joins, r.condition, condition)
	buildColumnSQL := func(name string) string { return r.buildColumnSQL(name, k.Table.TypeOf(name)) }
	return k.scanKeys(ctx, buildColumnSQL, tail, func(key, group hashed, rest [][]byte) {
		visit(timeline.StoredRow{Key: key.hash, Group: group.hash, Row: uint64(readInt(rest[0])), ValidTo: readTimeOr(rest[1], time.Time{}),
			IsEdited: rest[2][0] != 0, IsOrphaned: r.isOrphans, IsOld: r.isOld}, rest[3:])
	})
}

// loadCurrentRows adds the current rows of the partitions that are not rewound. It takes the cheapest way that is exact:
// the cached manifests if their checksum is the table's, or else only the keys and groups that are staged, or else all.
// If the cached manifests have each live row once, it leaves it to the caller to add those.
func (k *keyedTable) loadCurrentRows(ctx context.Context, partitions []delivery.Partition) (distinct *timeline.Cached, err error) {
	if len(partitions) == 0 || !k.Stored.Table.Exists() {
		return nil, nil
	}
	join, conditions := k.buildPartitionJoinSQL(partitions), []string{"true"}
	hasDelta := slices.ContainsFunc(k.Plan.Entries, func(e *delivery.Entry) bool { return e.Read && e.Details.Delta })
	isOneGroup := k.options.Complete && (len(k.Table.Groups()) == 0 || !k.Stored.Table.HasColumns(k.Table.Groups()))
	if !k.ComparesAll && !hasDelta && !isOneGroup {
		if conditions[0] = k.buildIsStagedSQL(k.Table.Keys()); k.options.Complete {
			inGroup := k.buildIsStagedSQL(k.Table.Groups())
			conditions = []string{inGroup, conditions[0] + " AND NOT " + inGroup}
		}
		err = pg.Exec(ctx, k.tx(), table.Analyze(k.buildStagingIdent(""))+" ("+k.Table.Identity().List()+")")
	} else {
		distinct, k.startedFromCache, err = k.loadCachedRows(ctx, partitions, join)
	}
	if err != nil {
		return nil, err
	}
	if k.ComparesAll && !k.startedFromCache {
		k.timeline.Reserve(max(int(k.Stored.Table.Rows), 0))
	}
	for _, r := range k.listStoredRelations(false) {
		for _, condition := range conditions {
			if k.startedFromCache && !r.isOrphans {
				if condition = k.buildValidToSQL(r) + " IS NOT NULL"; !k.Table.IsComplete() {
					continue
				}
			}
			if err := k.scanStoredRows(ctx, r, "", join, condition, func(row timeline.StoredRow, _ [][]byte) { k.timeline.AddCurrent(row) }); err != nil {
				return nil, err
			}
		}
	}
	return distinct, nil
}

// loadCachedRows finds out whether the partitions' cached manifests have exactly their live rows. It returns them if
// they have each once, and otherwise adds them.
func (k *keyedTable) loadCachedRows(ctx context.Context, partitions []delivery.Partition, join string) (distinct *timeline.Cached, isExact bool, err error) {
	cached, err := k.timeline.ReadCached(k.Plan.Select(func(e *delivery.Entry) bool {
		_, isCached := slices.BinarySearch(k.Cached, e.ID)
		return isCached && !e.Read && slices.ContainsFunc(partitions, func(p delivery.Partition) bool { return p.Contains(e) })
	}))
	if len(cached.Entries) == 0 || err != nil {
		return nil, false, err
	}
	var stored timeline.Checksum
	for _, r := range k.listStoredRelations(false) {
		var count, xor int64
		err := k.tx().QueryRow(ctx, fmt.Sprintf("SELECT count(*), coalesce(bit_xor(t.%s), 0) FROM %s t %s WHERE %s AND %s IS NULL",
			pg.Ident(k.Table.Bookkeeping.Hash), r.ident, join, r.condition, k.buildValidToSQL(r))).Scan(&count, &xor)
		if err != nil {
			return nil, false, err
		}
		stored = timeline.Checksum{Count: stored.Count + count, XOR: stored.XOR ^ uint64(xor)}
	}
	if cached.Checksum == stored {
		return &cached, true, nil
	}
	// Only repeated keys can explain the difference.
	if cached.Checksum.Count > stored.Count {
		if err := k.timeline.AddCached(cached); err != nil || k.timeline.Checksum() == stored {
			return nil, true, err
		}
		k.timeline = k.newTimeline(ctx)
	}
	return nil, false, nil
}

// loadVersions adds every stored version of the partitions that are rewound, and the keys that were deleted by hand.
func (k *keyedTable) loadVersions(ctx context.Context, partitions []delivery.Partition) error {
	if len(partitions) == 0 {
		return nil
	}
	columns, condition := ", t._file, t._line, CASE WHEN f.kind <> 'migrated' THEN f.as_of END, p._waybill_start", "true"
	if k.options.IsReplay {
		columns, condition = ", t._file, t._line, f.as_of, p._waybill_start", k.buildIsStagedSQL(k.Table.Keys())
	}
	for _, r := range k.listStoredRelations(!k.options.IsReplay) {
		err := k.scanStoredRows(ctx, r, columns, k.buildPartitionJoinSQL(partitions)+store.BuildFileJoinSQL("t"), condition, func(row timeline.StoredRow, rest [][]byte) {
			row.File, row.Line, row.ValidFrom = readInt(rest[0]), readInt(rest[1]), readTimeOr(rest[2], delivery.Beginning)
			k.timeline.AddVersion(row, pg.ParseMicros(readInt(rest[3])))
		})
		if err != nil {
			return err
		}
	}
	if k.options.RewritesAll {
		return nil
	}
	return k.scanKeys(ctx, k.buildJSONColumnSQL, " FROM ("+k.Store.BuildDeletedKeysSQL()+") d", func(key, _ hashed, _ [][]byte) { k.timeline.AddDeletedKey(key.hash) })
}
