// Package history defines the view TABLE_history and the function TABLE_as_of over a keyed table and its old versions.
package history

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/waybill-etl/waybill/internal/pg"
	"github.com/waybill-etl/waybill/internal/store"
	"github.com/waybill-etl/waybill/internal/table"
	"github.com/waybill-etl/waybill/pipeline"
)

// The columns that bound a version. The range is half-open, and a current version has no end.
const (
	ValidFrom = "valid_from"
	ValidTo   = "valid_to"
)

// ChooseViewName returns the name of a table's history view. conflict says why the definition leaves no room for it.
func ChooseViewName(t table.Table, spec *pipeline.Spec) (name, conflict string) {
	name = cmp.Or(t.History.Name, t.Name+"_history")
	isTaken := slices.ContainsFunc(spec.Derived, func(d pipeline.Derived) bool { return d.Name == name }) ||
		slices.ContainsFunc(spec.Baskets, func(b pipeline.Baskets) bool { return b.Itemsets == name || b.Rules == name }) ||
		slices.ContainsFunc(spec.Tables, func(other pipeline.Table) bool {
			return other.Name == name || other.Orphans == name || other.RejectsView == name
		})
	switch {
	case isTaken:
		return name, "the definition has another " + name
	case len(name) > pg.MaxIdentifierBytes:
		return name, name + " is too long for a name"
	case slices.ContainsFunc(t.Columns, func(c pipeline.Column) bool { return c.Name == ValidFrom || c.Name == ValidTo }):
		return name, "it has a column " + ValidFrom + " or " + ValidTo + " of its own"
	}
	return name, ""
}

// ListColumns returns the columns of a new history view.
func ListColumns(t table.Table) pg.Columns {
	return append(listValueColumns(t), ValidFrom, ValidTo, pipeline.FileColumn, pipeline.LineColumn)
}

func listValueColumns(t table.Table) (names pg.Columns) {
	for _, column := range t.Columns {
		names = append(names, column.Name)
	}
	return names
}

// BuildViewSQL returns the query of a table's history view. Those of its columns that are in order come first.
func BuildViewSQL(t table.Table, order pg.Columns) string {
	all := ListColumns(t)
	order = slices.DeleteFunc(slices.Clone(order), func(name string) bool { return !all.Has(name) })
	order = append(order, slices.DeleteFunc(all, order.Has)...)

	validTo, isCurrent := "NULL::timestamptz", "true"
	if t.IsComplete() {
		validTo = "t." + pg.Ident(t.Bookkeeping.RemovedAt)
	}
	if t.Orphans != "" {
		// The table's row then only stands in for the orphan, and is an old version.
		isCurrent = "NOT EXISTS (SELECT FROM " + t.OrphansIdent() + " o WHERE " + t.Keys().Equal("o", "t") + ")"
	}
	selectVersions := func(relation, validTo, condition string) string {
		return fmt.Sprintf("SELECT %s, coalesce(f.as_of, t.%s) AS %s, %s AS %s, t._file, t._line FROM %s t %s WHERE %s", listValueColumns(t).Of("t"),
			pg.Ident(t.Bookkeeping.UpdatedAt), ValidFrom, validTo, ValidTo, relation, store.BuildFileJoinSQL("t"), condition)
	}
	versions := fmt.Sprintf("SELECT * FROM (%s UNION ALL %s) v WHERE %s IS NULL OR %s < %[3]s", selectVersions(t.Ident(), validTo, isCurrent),
		selectVersions(t.VersionsIdent(), "t."+table.ValidToColumn, "true"), ValidTo, ValidFrom)
	if len(t.History.Ignore) > 0 {
		versions = buildMergedSQL(t, versions)
	}
	return "SELECT " + order.List() + " FROM (" + versions + ") versions"
}

// buildMergedSQL merges each run of adjacent versions that differ only in ignored columns. The result has the
// values of the last of them. A condition on the key still reaches the indexes, since each window is one key's.
func buildMergedSQL(t table.Table, versions string) string {
	compared := slices.DeleteFunc(t.Content(), func(name string) bool {
		return slices.Contains(t.History.Ignore, name) || name == pipeline.AsOf && !t.Keys().Has(name)
	})
	window := "PARTITION BY " + t.Keys().List() + " ORDER BY " + ValidFrom
	isSame := func(function, bound, otherBound string) string {
		return fmt.Sprintf("coalesce(%s(%s) OVER w = %s AND %s, false)", function, otherBound, bound, compared.Each(function+"(?) OVER w IS NOT DISTINCT FROM ?", " AND "))
	}
	return strings.Join([]string{
		"SELECT " + listValueColumns(t).List() + ", _waybill_start AS " + ValidFrom + ", " + ValidTo + ", _file, _line FROM (",
		"SELECT *, max(" + ValidFrom + ") FILTER (WHERE NOT _waybill_continues) OVER (" + window + ") AS _waybill_start FROM (",
		"SELECT *, " + isSame("lag", ValidFrom, ValidTo) + " AS _waybill_continues, " + isSame("lead", ValidTo, ValidFrom) + " AS _waybill_is_continued",
		"FROM (" + versions + ") v WINDOW w AS (" + window + ")) v) v WHERE NOT _waybill_is_continued",
	}, " ")
}

// FormatFunctionName returns the name of a table's as-of function.
func FormatFunctionName(t table.Table) string { return t.Name + "_as_of" }

// BuildFunctionSQL returns the statement that defines the as-of function over a history view. It runs under its
// caller's search path, since a SET clause would keep PostgreSQL from inlining it.
func BuildFunctionSQL(t table.Table, viewName string) string {
	view := pg.Ident(t.Schema, viewName)
	return fmt.Sprintf("CREATE OR REPLACE FUNCTION %s (timestamptz) RETURNS SETOF %s LANGUAGE sql STABLE PARALLEL SAFE AS %s", pg.Ident(t.Schema, FormatFunctionName(t)), view,
		pg.Literal(fmt.Sprintf("SELECT * FROM %s WHERE %s OPERATOR(pg_catalog.<=) $1 AND (%s OPERATOR(pg_catalog.>) $1 OR %[3]s IS NULL)", view, ValidFrom, ValidTo)))
}

// FunctionState says whose function has the name of a table's as-of function.
type FunctionState string

// The states. A function is Waybill's own if it returns the rows of the history view.
const (
	FunctionMissing FunctionState = "missing"
	FunctionOwn     FunctionState = "own"
	FunctionForeign FunctionState = "foreign"
)

// InspectFunction looks for a table's as-of function. A name that is too long counts as foreign.
func InspectFunction(ctx context.Context, tx pgx.Tx, t table.Table, viewOID uint32) (FunctionState, error) {
	if len(FormatFunctionName(t)) > pg.MaxIdentifierBytes {
		return FunctionForeign, nil
	}
	return pg.QueryValue[FunctionState](ctx, tx, `SELECT coalesce((SELECT CASE WHEN prorettype = (SELECT reltype FROM pg_class WHERE oid = $2) THEN 'own' ELSE 'foreign' END
		FROM pg_proc WHERE oid = to_regprocedure($1)), 'missing')`, pg.Ident(t.Schema, FormatFunctionName(t))+"(timestamptz)", viewOID)
}
