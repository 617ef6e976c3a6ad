package table

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/waybill-etl/waybill/internal/fault"
	"github.com/waybill-etl/waybill/internal/pg"
)

// Relation is a table or view as it stands in the database. Its OID is 0 where there is none.
type Relation struct {
	OID   uint32
	View  bool
	Bytes int64
	Pages int64
	// Rows is the planner's estimate.
	Rows    int64
	Columns []Column
	// ForeignKeys holds, for each constraint that Waybill made, the table that it points to now.
	ForeignKeys map[string]string
	Storage     Storage
	// Rewritten is set by a caller who knows that DDL has changed the values, which no trigger sees.
	Rewritten bool
	// Watched tells a loaded table, which notices edits, from a derived one.
	Watched bool
	// ColumnNumbers has each column's attnum, which changes if it is dropped and added or swapped by renaming.
	ColumnNumbers map[string]int
	// Stamp is what BuildStampSQL last stored, or "".
	Stamp string
	// HasUserTriggers means that a write can fire a trigger, a rule or a foreign key's action that Waybill did not create.
	HasUserTriggers bool
	// DeferredConstraints names its constraints that are checked at the commit, except foreign keys to loaded tables.
	DeferredConstraints   []string
	owned, hasRowSecurity bool
	// creationVersion is the xmin of the catalog rows from CREATE TABLE.
	creationVersion int64
	// columnVersions has the xmin of each column's catalog row, in the order of their numbers.
	columnVersions []int64
}

// Storage tells an ALTER TABLE that rewrites values from VACUUM FULL, which
// changes only File, and from a GRANT, which changes only Columns.
type Storage struct {
	OID  uint32 `json:"OID"`
	File uint32 `json:"File"`
	// Columns is the sum of the versions of the ColumnCount columns, dropped ones included.
	Columns     int64 `json:"Columns"`
	ColumnCount int   `json:"ColumnCount,omitempty"`
}

// RewrittenSince reports whether the table has had the values of its earlier columns altered. If it has been restored
// from a dump since then, that is whether they were altered after the restore.
func (r Relation) RewrittenSince(before Storage) bool {
	if r.OID != before.OID {
		return before.OID != 0 && r.Storage.File != r.OID && slices.ContainsFunc(r.columnVersions, func(version int64) bool { return version != r.creationVersion })
	}
	return r.Storage.File != before.File && r.sumColumnVersions(before.ColumnCount) != before.Columns
}

// HasReplacedColumn reports whether a column is missing, or is another than the one that had its name when the table
// was stored as before, with those ColumnNumbers.
func (r Relation) HasReplacedColumn(name string, before Storage, numbers map[string]int) bool {
	expected, wasRecorded := numbers[name]
	if r.OID != before.OID {
		// A restore closes the gaps that dropped columns have left.
		expected = 0
		for _, number := range numbers {
			if number <= numbers[name] {
				expected++
			}
		}
	}
	return r.ColumnNumbers[name] == 0 || wasRecorded && r.ColumnNumbers[name] != expected
}

// sumColumnVersions sums the versions of the first count columns, or of all if count is 0.
func (r Relation) sumColumnVersions(count int) (sum int64) {
	for i, version := range r.columnVersions {
		if i < count || count == 0 {
			sum += version
		}
	}
	return sum
}

// Exists reports whether there is such a relation.
func (r Relation) Exists() bool { return r.OID != 0 }

// Names are those of its columns.
func (r Relation) Names() (names pg.Columns) {
	for _, column := range r.Columns {
		names = append(names, column.Name)
	}
	return names
}

// Intersect returns those of the columns that the relation has.
func (r Relation) Intersect(columns pg.Columns) pg.Columns {
	return slices.DeleteFunc(slices.Clone(columns), func(name string) bool { return r.ColumnNumbers[name] == 0 })
}

// HasColumns reports whether the relation exists and has all of the columns.
func (r Relation) HasColumns(columns pg.Columns) bool {
	return r.Exists() && len(r.Intersect(columns)) == len(columns)
}

// Column finds a column by name.
func (r Relation) Column(name string) (Column, bool) {
	i := slices.IndexFunc(r.Columns, func(c Column) bool { return c.Name == name })
	if i < 0 {
		return Column{}, false
	}
	return r.Columns[i], true
}

// Inspect looks a relation up by its quoted name.
func Inspect(ctx context.Context, tx pgx.Tx, ident string) (Relation, error) {
	var r Relation
	err := tx.QueryRow(ctx, `
		SELECT oid, relkind = 'v', pg_relation_size(oid), pg_relation_size(oid) / current_setting('block_size')::bigint, greatest(reltuples, 0)::bigint,
			(SELECT coalesce(json_agg(json_build_object('Name', attname, 'Type', format_type(atttypid, atttypmod)) ORDER BY attnum), '[]')
				FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped),
			(SELECT json_object_agg(conname, p.relname) FROM pg_constraint LEFT JOIN pg_class p ON p.oid = confrelid AND p.relnamespace = c.relnamespace
				WHERE conrelid = c.oid AND contype = 'f' AND starts_with(conname, $3)),
			relfilenode, ARRAY(SELECT xmin::text::bigint FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 ORDER BY attnum),
			EXISTS (SELECT FROM pg_trigger WHERE tgrelid = c.oid AND tgname = $2),
			EXISTS (SELECT FROM pg_trigger WHERE tgrelid = c.oid AND tgname = $2 AND tgnargs > 0),
			(SELECT json_object_agg(attname, attnum) FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped),
			coalesce((SELECT obj_description(oid, 'pg_trigger') FROM pg_trigger WHERE tgrelid = c.oid AND tgname = $2), ''),
			row_security_active(oid), coalesce((SELECT xmin::text::bigint FROM pg_attribute WHERE attrelid = c.oid AND attnum = -1), 0),
			relhasrules OR EXISTS (SELECT FROM pg_trigger t LEFT JOIN pg_constraint k ON k.oid = tgconstraint WHERE tgrelid = c.oid AND NOT starts_with(coalesce(conname, tgname), $3)),
			ARRAY(SELECT conname::text FROM pg_constraint WHERE conrelid = c.oid AND condeferred AND NOT EXISTS (SELECT FROM pg_trigger WHERE tgrelid = confrelid AND tgname = $2))
		FROM pg_class c WHERE oid = to_regclass($1)`, ident, marker, foreignKeyPrefix).
		Scan(&r.OID, &r.View, &r.Bytes, &r.Pages, &r.Rows, &r.Columns, &r.ForeignKeys, &r.Storage.File, &r.columnVersions, &r.owned, &r.Watched, &r.ColumnNumbers, &r.Stamp,
			&r.hasRowSecurity, &r.creationVersion, &r.HasUserTriggers, &r.DeferredConstraints)
	if errors.Is(err, pgx.ErrNoRows) {
		return r, nil
	}
	r.Storage.OID, r.Storage.Columns, r.Storage.ColumnCount = r.OID, r.sumColumnVersions(0), len(r.columnVersions)
	return r, err
}

// InspectOwn is Inspect for a relation that Waybill is about to write.
func InspectOwn(ctx context.Context, tx pgx.Tx, schema, name string) (Relation, error) {
	r, err := Inspect(ctx, tx, pg.Ident(schema, name))
	if err == nil && r.Exists() && !r.owned {
		err = fault.NonRetryable("%s.%s exists, but Waybill did not create it and will not write to it; rename it or pass another --schema", schema, name)
	}
	if err == nil && r.hasRowSecurity {
		err = fault.NonRetryable("row-level security on %s.%s applies to Waybill's role, which must see all of its rows; "+
			"use NO FORCE ROW LEVEL SECURITY on the table, or give the role BYPASSRLS", schema, name)
	}
	return r, err
}

// InspectDerived is InspectOwn for a relation whose rows are about to be replaced by a query's.
func InspectDerived(ctx context.Context, tx pgx.Tx, schema, name string) (Relation, error) {
	r, err := InspectOwn(ctx, tx, schema, name)
	if err == nil && r.Watched {
		err = fault.NonRetryable("%s.%s holds loaded rows, which a query's would replace; drop it or choose another name", schema, name)
	}
	return r, err
}

// marker names the trigger that marks a relation as Waybill's own. Unlike an OID
// it survives a dump, and unlike a comment nobody overwrites it in passing.
const marker = "waybill_edits"

const byOthers = "WHEN (current_setting('waybill.writing', true) IS DISTINCT FROM 'on')"

// Mark is the statement that marks a derived table or view as Waybill's own.
func Mark(ident string) string {
	return fmt.Sprintf(`CREATE TRIGGER %s AFTER INSERT ON %s
		FOR EACH STATEMENT %s EXECUTE FUNCTION waybill.note_edit()`, marker, ident, byOthers)
}

// BuildStampSQL returns the statement that stores a text with a loaded table. A dump has it too, so it shows
// which publish a restored table is from.
func BuildStampSQL(ident, stamp string) string {
	return fmt.Sprintf("COMMENT ON TRIGGER %s ON %s IS %s", marker, ident, pg.Literal(stamp))
}

// IsOwned reports whether Waybill created the relation.
func (r Relation) IsOwned() bool { return r.owned }

// Watch is the statements that mark the table, or its orphan table, as Waybill's
// own and make it notice what others write there.
func (t Table) Watch(ident string) string {
	statements := NoteEdits(marker, ident, t.Name)
	if t.Keyed() {
		statements += fmt.Sprintf(`CREATE OR REPLACE TRIGGER waybill_source BEFORE INSERT OR UPDATE ON %s
			FOR EACH ROW %s EXECUTE FUNCTION waybill.forget_source(%s, %s);`,
			ident, byOthers, pg.Literal(t.Bookkeeping.Hash), pg.Literal(t.Bookkeeping.UpdatedAt))
		var arguments strings.Builder
		arguments.WriteString(pg.Literal(t.Name))
		for _, name := range t.Key {
			arguments.WriteString(", " + pg.Literal(name))
		}
		statements += fmt.Sprintf(`CREATE OR REPLACE TRIGGER waybill_deletions AFTER DELETE ON %s REFERENCING OLD TABLE AS deleted
			FOR EACH STATEMENT %s EXECUTE FUNCTION waybill.note_deletion(%s);`, ident, byOthers, arguments.String())
		statements += "ALTER TABLE " + ident + " ENABLE ALWAYS TRIGGER waybill_source, ENABLE ALWAYS TRIGGER waybill_deletions;"
	}
	return statements
}

// NoteEdits is the statements that have a trigger note in waybill.edits, under a name, what others write to a table.
func NoteEdits(trigger, ident, name string) string {
	// Bulk tools write as a replica, to get round foreign keys.
	return fmt.Sprintf(`CREATE OR REPLACE TRIGGER %s AFTER INSERT OR UPDATE OR DELETE OR TRUNCATE ON %s
		FOR EACH STATEMENT %s EXECUTE FUNCTION waybill.note_edit(%s);
		ALTER TABLE %[2]s ENABLE ALWAYS TRIGGER %[1]s;`, trigger, ident, byOthers, pg.Literal(name))
}

// Analyze is the statements that give the planner a quick look at a new table.
func Analyze(ident string) string {
	return "SET LOCAL default_statistics_target = 10; ANALYZE " + ident
}
