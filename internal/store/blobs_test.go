package store_test

import (
	"fmt"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/waybill-etl/waybill/internal/pg"
)

// After a vacuum that found no rows, the planner expects none, and may join by scanning each table once for each row of another.
func TestUnusedBlobsAreFoundInLinearTimeUnderStaleStatistics(t *testing.T) {
	const blobCount = 300
	s := newStore(t)
	run := beginRun(t, s, newJob(t, "shop"), "run")
	insertSQL := fmt.Sprintf(`INSERT INTO waybill.blobs (id, sha256, run_id) SELECT i, i, %d FROM generate_series(1, %d) i;
		INSERT INTO waybill.files (id, run_id, schema_name, table_name, path, series, as_of, blob_id, kind, status)
		SELECT id, run_id, '', '', id, id, now(), id, 'file', 'loaded' FROM waybill.blobs WHERE id > 1`, run.ID, blobCount)
	executeSQL(t, s, insertSQL+"; DELETE FROM waybill.files; DELETE FROM waybill.blobs")
	executeSQL(t, s, "VACUUM (ANALYZE, TRUNCATE false) waybill.files, waybill.blobs")
	executeSQL(t, s, insertSQL)
	requireNoError(t, pgx.BeginFunc(t.Context(), s.Pool, func(tx pgx.Tx) error {
		const readSQL = "SELECT sum(seq_tup_read + idx_tup_fetch)::bigint FROM pg_stat_xact_user_tables WHERE relname IN ('blobs', 'files')"
		before, err := pg.QueryValue[int64](t.Context(), tx, readSQL)
		requireNoError(t, err)
		requireNoError(t, run.DropStaging(t.Context(), tx))
		after, err := pg.QueryValue[int64](t.Context(), tx, readSQL)
		if after-before > 20*blobCount {
			t.Errorf("deleting from %d blobs read %d rows", blobCount, after-before)
		}
		return err
	}))
	assertEqual(t, "remaining blobs", queryValue[int](t, s, "SELECT count(*) FROM waybill.blobs"), blobCount-1)
}
