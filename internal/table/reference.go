package table

import (
	"fmt"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/waybill-etl/waybill/internal/pg"
	"github.com/waybill-etl/waybill/pipeline"
)

const foreignKeyPrefix = "waybill_"

// Reference is a foreign key, with the key of the table that it points to.
type Reference struct {
	pipeline.Reference
	Parent Table
}

// All places a definition's tables in a schema, parents first.
func All(spec *pipeline.Spec, schema string) []Table {
	tables := make([]Table, len(spec.Tables))
	for i := range spec.Tables {
		tables[i] = Table{Table: &spec.Tables[i], Schema: schema}
	}
	return tables
}

// Constraint names the foreign key after what it joins, so a changed one is a new one.
func (r Reference) Constraint() string {
	return fmt.Sprintf("%s%.38s_%08x", foreignKeyPrefix, strings.Map(asciiOnly, r.Table), uint32(xxh3.HashString(fmt.Sprint(r.Columns, r.Table))))
}

// asciiOnly keeps a name's length in bytes within PostgreSQL's limit.
func asciiOnly(r rune) rune {
	if r > '~' {
		return '_'
	}
	return r
}

// Add is the statement that makes the foreign key on a table.
func (r Reference) Add(ident string) string {
	return fmt.Sprintf("ALTER TABLE %s ADD CONSTRAINT %s FOREIGN KEY (%s) REFERENCES %s (%s)",
		ident, pg.Ident(r.Constraint()), pg.Columns(r.Columns).List(), r.Parent.Ident(), r.Parent.Keys().List())
}

// Dangling is true for a row of alias whose parent is in none of those tables.
// As in a foreign key, a row with a blank reference needs no parent.
func (r Reference) Dangling(alias string, parents ...string) string {
	var condition strings.Builder
	condition.WriteString(pg.Columns(r.Columns).Each(alias+".? IS NOT NULL", " AND "))
	for _, parent := range parents {
		fmt.Fprintf(&condition, " AND NOT EXISTS (SELECT FROM %s parent WHERE (%s) = (%s))",
			parent, r.Parent.Keys().Of("parent"), pg.Columns(r.Columns).Of(alias))
	}
	return condition.String()
}

// Reason is why a dangling row is held.
func (r Reference) Reason() string {
	return fmt.Sprintf("its %s is not in %s", strings.Join(r.Columns, " and "), r.Table)
}
