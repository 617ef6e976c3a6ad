package load_test

import "testing"

func TestMigratedDeliveries(t *testing.T) {
	// migrateSQL leaves the schema as the migration to version 3 does: without bytes, dates, locations and old versions.
	const migrateSQL = `UPDATE waybill.files SET kind = 'migrated', sha256 = '', blob_id = NULL, as_of = now(), series = path, details = '{}' WHERE schema_name = current_schema;
		DELETE FROM waybill.locations WHERE schema_name = current_schema; DELETE FROM waybill.cached_manifests WHERE schema_name = current_schema;
		DELETE FROM _waybill_history_t`
	files := []string{"2026-03-01: k,n a,1 b,1", "2026-03-02: k,n a,2 b,1"}
	runScripts(t, map[string][]scriptStep{
		"unchanged rows start their history at the date of their file": {
			{tables: listTable, files: files},
			{sql: migrateSQL, files: files, query: "SELECT concat(k, n) FROM t_as_of('2026-03-01Z')", expected: "a1 b1"},
			{files: []string{"2026-03-03: k,n a,2 b,3"}, query: "SELECT concat(k, n) FROM t_as_of('2026-03-02Z')", expected: "a2 b1"},
		},
	})
}
