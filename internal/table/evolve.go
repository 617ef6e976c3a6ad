package table

import (
	"fmt"
	"slices"
	"strings"

	"github.com/waybill-etl/waybill/internal/fault"
	"github.com/waybill-etl/waybill/internal/pg"
	"github.com/waybill-etl/waybill/pipeline"
)

// widenings lists, for each type, those that hold every one of its values.
var widenings = map[string][]string{
	sqlTypes[pipeline.Integer]:   {sqlTypes[pipeline.Decimal], sqlTypes[pipeline.Text]},
	sqlTypes[pipeline.Decimal]:   {sqlTypes[pipeline.Text]},
	sqlTypes[pipeline.Float]:     {sqlTypes[pipeline.Text]},
	sqlTypes[pipeline.Boolean]:   {sqlTypes[pipeline.Text]},
	sqlTypes[pipeline.Date]:      {sqlTypes[pipeline.Timestamp], sqlTypes[pipeline.TimestampTZ], sqlTypes[pipeline.Text]},
	sqlTypes[pipeline.Timestamp]: {sqlTypes[pipeline.TimestampTZ], sqlTypes[pipeline.Text]},
}

// Evolve returns the statements that bring an existing relation, made from the
// definition before, to shape. It refuses a change that would lose data.
func (t Table) Evolve(name string, actual Relation, shape []Column, before *pipeline.Table) ([]string, error) {
	ident, refuse := pg.Ident(t.Schema, name), refusalOf(t.Schema+"."+name)
	if before == nil {
		before = t.Table
	}
	if err := t.sameIdentity(before, refuse); err != nil {
		return nil, err
	}
	var statements []string
	alter := func(action string) { statements = append(statements, "ALTER TABLE "+ident+" "+action) }

	retyped := func(column Column) bool {
		found, ok := actual.Column(column.Name)
		return ok && found.Type != column.Type
	}
	for _, old := range before.Columns {
		_, exists := actual.Column(old.Name)
		now, kept := t.Column(old.Name)
		switch {
		case !exists:
			actual.Rewritten = true
		case old.SQL != "" && (old.SQL != now.SQL || old.Type != now.Type ||
			slices.ContainsFunc(shape, func(c Column) bool { return retyped(c) && strings.Contains(strings.ToLower(old.SQL), c.Name) })):
			alter("DROP COLUMN " + pg.Ident(old.Name))
			actual.Columns = slices.DeleteFunc(slices.Clone(actual.Columns), func(c Column) bool { return c.Name == old.Name })
		case old.SQL == "" && (!kept || now.SQL != ""):
			return nil, refuse("its column %s is no longer read, and its values would be lost", old.Name).
				or("drop the column with SQL")
		}
	}
	for _, column := range shape {
		found, exists := actual.Column(column.Name)
		switch {
		case !exists:
			alter("ADD COLUMN " + column.String())
		case found.Type == column.Type:
		case slices.Contains(widenings[found.Type], column.Type) && !slices.Contains(slices.Concat(t.Key, t.CompleteFor), column.Name):
			alter("ALTER COLUMN " + pg.Ident(column.Name) + " TYPE " + column.Type)
		default:
			return nil, refuse("its column %s is %s, and making it %s could lose data or change keys", column.Name, found.Type, column.Type).
				or("convert the column with SQL")
		}
	}
	if actual.Rewritten && t.Keyed() {
		// The hashes still stand for the values that the columns had.
		statements = append(statements, fmt.Sprintf("UPDATE %s SET %s = NULL", ident, pg.Ident(t.Bookkeeping.Hash)))
	}
	return statements, nil
}

func (t Table) sameIdentity(before *pipeline.Table, refuse refuser) error {
	was, now := before.Bookkeeping, t.Bookkeeping
	reformatted := slices.IndexFunc(t.Key, func(name string) bool {
		old, _ := before.Column(name)
		column, _ := t.Column(name)
		return old.Template != column.Template || old.Upper != column.Upper
	})
	switch {
	case !slices.Equal(before.Key, t.Key):
		return refuse("its key was %v and is now %v, so its rows could no longer be told apart", before.Key, t.Key).or("drop the table")
	case reformatted >= 0:
		return refuse("key column %s changed its template or upper setting, so existing rows would be inserted a second time", t.Key[reformatted]).or("drop the table")
	case (before.Mode == pipeline.Upsert || before.Mode == pipeline.Append) && (t.Mode == pipeline.Replace || t.Mode == ""):
		return refuse("replace mode would delete the rows of earlier deliveries").or("drop the table")
	case was.Hash != now.Hash, was.UpdatedAt != now.UpdatedAt, was.RemovedAt != "" && was.RemovedAt != now.RemovedAt:
		return refuse("its bookkeeping columns have changed").or("drop the table")
	}
	return nil
}

type refusal string

type refuser func(format string, args ...any) refusal

func refusalOf(table string) refuser {
	return func(format string, args ...any) refusal {
		return refusal(table + " cannot take the new definition: " + fmt.Sprintf(format, args...))
	}
}

func (r refusal) or(remedy string) error {
	return fault.NonRetryable("%s; restore the definition, %s first, or pass another --schema", r, remedy)
}

// ExplainComputeError explains the failure of a new or changed computed column on a row that was loaded before it.
func (t Table) ExplainComputeError(err error) error {
	if !t.HasComputedColumns() || !pg.HasCode(err, pg.DataException) {
		return err
	}
	return &fault.Error{Detail: fault.AsNonRetryable(err).Detail,
		Cause: "the sql of a computed column fails for an earlier row of the table or of its orphans; make it give NULL there, as nullif can"}
}
