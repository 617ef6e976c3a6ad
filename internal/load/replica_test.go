package load_test

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/waybill-etl/waybill/internal/cluster"
	"github.com/waybill-etl/waybill/internal/pg"
)

// A subscriber whose schema comes from a dump has Waybill's triggers.
func TestLogicalReplicaGetsTheBookkeepingColumns(t *testing.T) {
	t.Parallel()
	d := driver{t: t}
	directory, err := os.MkdirTemp("", "waybill-replica-")
	d.must(err)
	t.Cleanup(func() { d.must(os.RemoveAll(directory)) })
	// The server connects to itself through its socket, and may run as another user.
	d.must(os.Chmod(directory, 0o755))
	server, err := cluster.Open(t.Context(), directory)
	d.must(err)
	buildURL := func(role, database string) string {
		return strings.Replace(server.URL(), "postgres@/waybill", role+"@/"+database, 1)
	}
	executeAsSuperuser := func(database string, statements ...string) {
		conn, err := pgconn.Connect(t.Context(), buildURL("postgres", database))
		d.must(err)
		defer conn.Close(t.Context())
		for _, statement := range statements {
			d.must(conn.Exec(t.Context(), statement).Close())
		}
	}
	t.Cleanup(func() { d.must(server.Close()) })
	executeAsSuperuser("waybill", "ALTER SYSTEM SET wal_level = logical", "ALTER SYSTEM SET max_wal_senders = 4",
		"CREATE ROLE etl LOGIN", "CREATE DATABASE origin OWNER etl", "CREATE DATABASE replica OWNER etl")
	d.must(server.Close())
	server, err = cluster.Open(t.Context(), directory)
	d.must(err)

	d = connectDriver(t, buildURL("etl", "origin"))
	const definition = "tables: {" + keyedTable + "}"
	d.loadFiles(definition, nil, scriptStep{}, "2026-03-01: k,n a,1 b,1")
	copySchema := exec.Command("sh", "-c", `pg_dump --schema-only "$1" | psql -qX -v ON_ERROR_STOP=1 "$2"`, "sh", buildURL("etl", "origin"), buildURL("etl", "replica"))
	if output, err := copySchema.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	executeAsSuperuser("origin", "CREATE PUBLICATION loaded FOR TABLE s.t", "SELECT pg_create_logical_replication_slot('loaded', 'pgoutput')")
	executeAsSuperuser("replica", fmt.Sprintf("CREATE SUBSCRIPTION loaded CONNECTION %s PUBLICATION loaded WITH (create_slot = false)", pg.Literal(buildURL("postgres", "origin"))))
	pool, err := pg.Connect(t.Context(), buildURL("etl", "replica"), 1)
	d.must(err)
	defer pool.Close()

	assertReplicated := func(expectedValues string) {
		t.Helper()
		const replicaSQL = "SELECT coalesce(string_agg(concat(k, n), ' ' ORDER BY k), ''), coalesce(string_agg(t::text, ' ' ORDER BY k), ''), (SELECT count(*) FROM waybill.edits) FROM s.t"
		var values, rows string
		var editCount int
		for deadline := time.Now().Add(2 * time.Minute); values != expectedValues && time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
			d.must(pool.QueryRow(t.Context(), replicaSQL).Scan(&values, &rows, &editCount))
		}
		if diff := cmp.Diff(d.queryText("s", "SELECT t FROM t"), rows); diff != "" || editCount != 0 {
			t.Fatalf("the replica has noted %d edits; its rows (-origin +replica):\n%s", editCount, diff)
		}
	}
	assertReplicated("a1 b1")
	d.loadFiles(definition, nil, scriptStep{}, "2026-03-02: k,n a,2 c,2")
	assertReplicated("a2 b1 c2")

	// A bulk tool's edits under the same session_replication_role are still edits.
	executeAsSuperuser("origin", "SET session_replication_role = replica; UPDATE s.t SET n = 9 WHERE k = 'b'")
	if edited := d.queryText("s", "SELECT k FROM t WHERE _hash IS NULL AND EXISTS (TABLE waybill.edits)"); edited != "b" {
		t.Errorf("the edited rows are %q, expected b", edited)
	}
}
