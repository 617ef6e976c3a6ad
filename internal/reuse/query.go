package reuse

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/waybill-etl/waybill/internal/fault"
	"github.com/waybill-etl/waybill/internal/pg"
	"github.com/waybill-etl/waybill/internal/store"
)

// These match PostgreSQL's text form of a parse tree, which unlike pg_depend also names the built-in functions.
var (
	relationPattern = regexp.MustCompile(` :relid (\d+)`)
	functionPattern = regexp.MustCompile(` :(?:funcid|opfuncid|aggfnoid|winfnoid) (\d+)`)
	operatorPattern = regexp.MustCompile(` :opno (\d+)`)
	// mutablePattern matches CURRENT_DATE and its kin, TABLESAMPLE, and a cast of text to a time, which may be "now".
	mutablePattern = regexp.MustCompile(`\{(SQLVALUEFUNCTION|TABLESAMPLECLAUSE) | :resulttype (1082|1083|1114|1184|1266) :resultcollid 0 :coerceformat `)
)

// sessionDependentFunctions matches the names of the built-in functions that are not immutable only because they depend
// on the time zone or on how values are printed, both of which every session sets alike.
const sessionDependentFunctions = `^(to_char|to_date|to_timestamp|date_trunc|date_part|extract|timezone|date|time|timestamp|timestamptz|make_timestamptz|generate_series` +
	`|(date|timestamp|timestamptz)_(eq|ne|lt|le|gt|ge|pl|mi)_\w+|concat|concat_ws|format|array_to_string|textanycat|anytextcat` +
	`|(to|row_to|array_to)_jsonb?|jsonb?_(agg|object_agg|build_array|build_object))$`

var parameterPattern = regexp.MustCompile(`\(\$\d+::`)

// describeInputs returns a text that changes whenever the query's rows may, or "" if there is none.
func describeInputs(ctx context.Context, step *store.Step, query pg.Query) (string, error) {
	tree, err := parseQuery(ctx, step.Tx, query)
	if fault.AsNonRetryable(err) != nil {
		// Running the query reports its mistake.
		return "", nil
	} else if err != nil {
		return "", err
	}
	var views, tables []uint32
	for expanded := 0; expanded < len(tree); {
		relations := listOIDs(relationPattern, tree[expanded:])
		type view struct {
			OID  uint32
			Tree string
		}
		found, err := pg.QueryStructs[view](ctx, step.Tx, `SELECT c.oid, ev_action::text FROM pg_class c JOIN pg_rewrite ON ev_class = c.oid
			WHERE c.oid = ANY ($1) AND relkind = 'v' AND ev_type = '1' ORDER BY 1`, relations)
		if err != nil {
			return "", err
		}
		expanded, tables = len(tree), append(tables, relations...)
		for _, v := range found {
			if !slices.Contains(views, v.OID) {
				views, tree = append(views, v.OID), tree+v.Tree
			}
		}
	}
	if mutablePattern.MatchString(tree) {
		return "", nil
	}
	isImmutable, err := pg.QueryValue[bool](ctx, step.Tx, `SELECT coalesce(bool_and(pronamespace = 'pg_catalog'::regnamespace AND (provolatile = 'i' OR provolatile = 's' AND proname ~ $3)), true)
		FROM pg_proc WHERE oid = ANY ($1::oid[] || ARRAY(SELECT oprcode::oid FROM pg_operator WHERE oid = ANY ($2)))`,
		listOIDs(functionPattern, tree), listOIDs(operatorPattern, tree), sessionDependentFunctions)
	if !isImmutable {
		return "", err
	}
	slices.Sort(tables)
	versions, err := getTableVersions(ctx, step, slices.DeleteFunc(slices.Compact(tables), func(oid uint32) bool { return slices.Contains(views, oid) }))
	if versions == "" {
		return "", err
	}
	return tree + versions, nil
}

// parseQuery returns a query's parse tree, with NULL for its parameters.
func parseQuery(ctx context.Context, tx pgx.Tx, query pg.Query) (tree string, err error) {
	savepoint, err := tx.Begin(ctx)
	if err != nil {
		return "", err
	}
	defer savepoint.Rollback(ctx)
	query = pg.Query{SQL: parameterPattern.ReplaceAllLiteralString(query.SQL, "(NULL::")}
	if _, err := query.Within("CREATE TEMP VIEW _waybill_parsed AS SELECT FROM (", ") query").Exec(ctx, savepoint); err != nil {
		return "", err
	}
	var oid uint32
	err = savepoint.QueryRow(ctx, "SELECT ev_class, ev_action::text FROM pg_rewrite WHERE ev_class = 'pg_temp._waybill_parsed'::regclass").Scan(&oid, &tree)
	// Before PostgreSQL 16, a view's tree names the view itself.
	return strings.ReplaceAll(tree, fmt.Sprintf(" :relid %d ", oid), " "), err
}

// listOIDs returns the distinct numbers other than 0 that a pattern captures.
func listOIDs(pattern *regexp.Regexp, tree string) []uint32 {
	oids := []uint32{}
	for _, match := range pattern.FindAllStringSubmatch(tree, -1) {
		if oid, _ := strconv.ParseUint(match[1], 10, 32); oid != 0 && !slices.Contains(oids, uint32(oid)) {
			oids = append(oids, uint32(oid))
		}
	}
	return oids
}
