package table

import (
	"fmt"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/waybill-etl/waybill/internal/pg"
	"github.com/waybill-etl/waybill/pipeline"
)

// ValidToColumn holds the end of an old version. Its start is the date of its _file.
const ValidToColumn = "_waybill_valid_to"

// KeepsHistory reports whether the table has a history view.
func (t Table) KeepsHistory() bool { return t.Keyed() && !t.History.Disabled }

// StoresVersions reports whether the old versions of the table's rows are stored.
// A table with references needs them even without a history view, since one of them stands in for an orphan.
func (t Table) StoresVersions() bool { return t.KeepsHistory() || t.Orphans != "" }

// VersionsName names the table of old versions.
func (t Table) VersionsName() string {
	name := "_waybill_history_" + t.Name
	if len(name) <= pg.MaxIdentifierBytes {
		return name
	}
	return fmt.Sprintf("%.50s_%08x", strings.Map(asciiOnly, name), uint32(xxh3.HashString(name)))
}

// VersionsIdent is the quoted name of the table of old versions.
func (t Table) VersionsIdent() string { return pg.Ident(t.Schema, t.VersionsName()) }

// VersionShape lists the columns of the table of old versions.
func (t Table) VersionShape() []Column {
	shape := slices.DeleteFunc(t.Shape(), func(c Column) bool { return c.Name == t.Bookkeeping.RemovedAt })
	return append(shape, Column{Name: ValidToColumn, Type: sqlTypes[pipeline.TimestampTZ]})
}

// EvolveVersions returns the statements that give the table of old versions the table's columns. It follows whatever
// Evolve has accepted or the user has done by hand, and keeps the columns that are no longer read.
func (t Table) EvolveVersions(actual Relation, before *pipeline.Table) (statements []string) {
	alter := "ALTER TABLE " + t.VersionsIdent()
	var added []string
	for _, column := range t.VersionShape() {
		if found, exists := actual.Column(column.Name); exists && found.Type != column.Type && !strings.HasPrefix(column.Options, "GENERATED") {
			statements = append(statements, fmt.Sprintf("%s ALTER COLUMN %s TYPE %s USING %[2]s::%[3]s", alter, pg.Ident(column.Name), column.Type))
		}
	}
	dropped := map[string]bool{}
	for _, old := range before.Columns {
		now, _ := t.Column(old.Name)
		if _, exists := actual.Column(old.Name); exists && (old.SQL != now.SQL || old.SQL != "" && (old.Type != now.Type || len(statements) > 0)) {
			dropped[old.Name] = true
			statements = slices.Insert(statements, 0, alter+" DROP COLUMN "+pg.Ident(old.Name))
		}
	}
	for _, column := range t.VersionShape() {
		if _, exists := actual.Column(column.Name); !exists || dropped[column.Name] {
			added = append(added, alter+" ADD COLUMN "+column.String())
		}
	}
	return append(statements, added...)
}

// BuildIsObsoleteSQL returns the condition that a relation lists the old version t by its key, _file and end.
func (t Table) BuildIsObsoleteSQL(obsolete string) string {
	return fmt.Sprintf("EXISTS (SELECT FROM %s x WHERE %s AND x.%[3]s = t.%[3]s AND x._file IS NOT DISTINCT FROM t._file)", obsolete, t.Keys().Equal("x", "t"), ValidToColumn)
}
