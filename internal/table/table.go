// Package table is the shape of the tables that Waybill keeps in PostgreSQL:
// how they are created, recognised and altered.
package table

import (
	"fmt"
	"slices"
	"strings"

	"github.com/waybill-etl/waybill/internal/pg"
	"github.com/waybill-etl/waybill/pipeline"
)

// Table is a loaded table's definition, placed in a schema.
type Table struct {
	*pipeline.Table
	Schema string
}

// Column is a column as PostgreSQL has it. Type is spelt as format_type spells it.
type Column struct {
	Name string
	Type string
	// Options follow the type in DDL.
	Options string `db:"-"`
}

func (c Column) String() string {
	return strings.TrimSpace(pg.Ident(c.Name) + " " + c.Type + " " + c.Options)
}

var sqlTypes = map[pipeline.Type]string{
	pipeline.Text:        "text",
	pipeline.Integer:     "bigint",
	pipeline.Decimal:     "numeric",
	pipeline.Float:       "double precision",
	pipeline.Boolean:     "boolean",
	pipeline.Date:        "date",
	pipeline.Timestamp:   "timestamp without time zone",
	pipeline.TimestampTZ: "timestamp with time zone",
	pipeline.Interval:    "interval",
	pipeline.List:        "text[]",
}

// Ident is the table's quoted name.
func (t Table) Ident() string { return pg.Ident(t.Schema, t.Name) }

// OrphansIdent is the quoted name of its orphan table.
func (t Table) OrphansIdent() string { return pg.Ident(t.Schema, t.Orphans) }

// Keyed reports whether the table has a key.
func (t Table) Keyed() bool { return len(t.Key) > 0 }

// Keys are the key's columns.
func (t Table) Keys() pg.Columns { return t.Key }

// IsComplete reports whether a delivery is a full list, so that missing keys are marked as removed.
func (t Table) IsComplete() bool { return len(t.CompleteFor) > 0 }

// HasComputedColumns reports whether a column is computed by SQL.
func (t Table) HasComputedColumns() bool { return len(t.Written()) < len(t.Columns) }

// Groups are the columns for which a delivery is complete. There are none if it is for the whole table.
func (t Table) Groups() pg.Columns {
	if _, isColumn := t.Column(pipeline.CompleteForAll); !isColumn && slices.Contains(t.CompleteFor, pipeline.CompleteForAll) {
		return nil
	}
	return t.CompleteFor
}

// Identity are the columns by which a row is looked up: the key and the groups,
// or the first column of a table without a key.
func (t Table) Identity() pg.Columns {
	if !t.Keyed() {
		return t.Content()[:1]
	}
	identity := slices.Clone(t.Key)
	for _, name := range t.Groups() {
		if !slices.Contains(identity, name) {
			identity = append(identity, name)
		}
	}
	return identity
}

// Content are the columns whose values come from the source.
func (t Table) Content() pg.Columns {
	var names pg.Columns
	for _, column := range t.Written() {
		names = append(names, column.Name)
	}
	return names
}

// Copied are the columns that a load writes, in the order that it sends them.
func (t Table) Copied() pg.Columns {
	names := t.Content()
	if t.Keyed() {
		names = append(names, t.Bookkeeping.Hash, t.Bookkeeping.UpdatedAt)
	}
	return append(names, pipeline.FileColumn, pipeline.LineColumn)
}

// Stored are the columns that are not computed.
func (t Table) Stored() pg.Columns {
	if t.IsComplete() {
		return append(t.Copied(), t.Bookkeeping.RemovedAt)
	}
	return t.Copied()
}

// TypeOf is the PostgreSQL type of one of the definition's columns.
func (t Table) TypeOf(name string) string {
	column, _ := t.Column(name)
	return sqlTypes[column.Type]
}

// Shape lists all of the table's columns.
func (t Table) Shape() []Column {
	var shape []Column
	for _, c := range t.Columns {
		column := Column{Name: c.Name, Type: sqlTypes[c.Type]}
		switch {
		case c.SQL != "":
			column.Options = "GENERATED ALWAYS AS (\n" + c.SQL + "\n) STORED"
		case slices.Contains(t.Key, c.Name) && c.Type == pipeline.Text:
			// Bytewise order makes the index several times quicker to build.
			column.Options = `COLLATE "C" NOT NULL`
		case slices.Contains(t.Key, c.Name):
			column.Options = "NOT NULL"
		}
		shape = append(shape, column)
	}
	moment := sqlTypes[pipeline.TimestampTZ]
	if t.Keyed() {
		shape = append(shape, Column{Name: t.Bookkeeping.Hash, Type: "bigint"}, Column{Name: t.Bookkeeping.UpdatedAt, Type: moment})
	}
	if t.IsComplete() {
		shape = append(shape, Column{Name: t.Bookkeeping.RemovedAt, Type: moment})
	}
	return append(shape, Column{Name: pipeline.FileColumn, Type: "bigint"}, Column{Name: pipeline.LineColumn, Type: "bigint"})
}

// OrphanShape lists all columns of the table's orphan table.
func (t Table) OrphanShape() []Column {
	return append(t.Shape(),
		Column{Name: pipeline.ReasonColumn, Type: "text"},
		Column{Name: pipeline.FirstSeenColumn, Type: sqlTypes[pipeline.TimestampTZ], Options: "DEFAULT now()"},
		Column{Name: pipeline.RawColumn, Type: "text"})
}

// Storage follows Create. It leaves room for an updated row on its own page, which spares the indexes a write.
func (t Table) Storage() string {
	if !t.Keyed() {
		return ""
	}
	return " WITH (fillfactor = 96)"
}

// Create is the statement that makes a table of that shape.
func Create(ident string, shape []Column) string {
	columns := make([]string, len(shape))
	for i, column := range shape {
		columns[i] = column.String()
	}
	return fmt.Sprintf("CREATE TABLE %s (%s)", ident, strings.Join(columns, ", "))
}

// BuildJSONColumnSQL returns the value of a column from a JSON object that has it as text.
func (t Table) BuildJSONColumnSQL(object, name string) string {
	return fmt.Sprintf("(%s->>%s)::%s", object, pg.Literal(name), t.TypeOf(name))
}
