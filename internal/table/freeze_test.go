package table_test

import (
	"testing"

	"github.com/waybill-etl/waybill/internal/testenv"
)

func TestFreezeIfRewrittenKeepsRowsAndConstraints(t *testing.T) {
	tx := beginTransaction(t)
	tx.createTable("key: id, columns: {id: integer, qty: integer, note: text}")
	// The rows make two batches.
	tx.executeSQL("ALTER TABLE items ADD PRIMARY KEY (id)", "INSERT INTO items (id, qty, note) SELECT id, -id, repeat(E'\\t\\\\', 5000) FROM generate_series(1, 1500) id",
		"ALTER TABLE items ADD CONSTRAINT positive CHECK (qty > 0) NOT VALID", "COMMENT ON CONSTRAINT positive ON items IS 'new rows only'")
	before := tx.inspectRelation("items")
	tx.executeSQL("ALTER TABLE items ALTER qty TYPE numeric")
	requireNoError(t, before.FreezeIfRewritten(t.Context(), tx))
	tx.assertRows("SELECT count(*), sum(id + qty), bool_and(note = repeat(E'\\t\\\\', 5000)) FROM items", "(1500,0,t)")
	tx.assertRows("SELECT convalidated, obj_description(oid, 'pg_constraint') FROM pg_constraint WHERE conname = 'positive'", `(f,"new rows only")`)
}

func TestAnotherRolesTable(t *testing.T) {
	tx := beginTransaction(t)
	tx.createTable("key: id, columns: {id: integer, qty: integer}")
	tx.executeSQL("ALTER TABLE items ADD PRIMARY KEY (id)", "COMMIT")
	testenv.ExecuteAsSuperuser(t, tx.Conn().Config().Database, `CREATE TABLE theirs (id bigint REFERENCES items); ALTER TABLE theirs OWNER TO pg_monitor;
		CREATE TRIGGER borrowed AFTER DELETE ON theirs REFERENCING OLD TABLE AS deleted EXECUTE FUNCTION waybill.note_deletion('items', 'id');
		INSERT INTO theirs VALUES (NULL); DELETE FROM theirs`)
	tx.executeSQL("BEGIN", "SET LOCAL search_path = "+schema)
	tx.assertRows("TABLE waybill.deleted_keys")

	before := tx.inspectRelation("items")
	tx.executeSQL("ALTER TABLE items ALTER qty TYPE numeric")
	assertNonRetryable(t, before.FreezeIfRewritten(t.Context(), tx), "another role's table theirs has a foreign key to it")
}
