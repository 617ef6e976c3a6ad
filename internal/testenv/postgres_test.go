package testenv_test

import (
	"os"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/waybill-etl/waybill/internal/testenv"
)

func TestMain(m *testing.M) { os.Exit(testenv.Main(m)) }

func TestEachDatabaseIsEmptyAndItsOwnerIsNotASuperuser(t *testing.T) {
	for range 2 {
		conn, err := pgx.Connect(t.Context(), testenv.Database(t))
		if err != nil {
			t.Fatal(err)
		}
		if _, err := conn.Exec(t.Context(), "CREATE SCHEMA mine; CREATE TABLE numbers (n int)"); err != nil {
			t.Fatal(err)
		}
		var superuser string
		if err := conn.QueryRow(t.Context(), "SHOW is_superuser").Scan(&superuser); err != nil || superuser != "off" {
			t.Errorf("is_superuser = %q, %v", superuser, err)
		}
		_ = conn.Close(t.Context())
	}
}
