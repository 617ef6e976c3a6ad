package testenv

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"os/exec"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/waybill-etl/waybill/internal/cluster"
)

// postgres is the test binary's cluster. The first call of Database starts it.
var postgres struct {
	directory string
	once      sync.Once
	cluster   *cluster.Cluster
	err       error
	databases atomic.Int64
}

// Main runs the tests of a package that uses Database, then stops and removes their cluster:
//
//	func TestMain(m *testing.M) { os.Exit(testenv.Main(m)) }
func Main(m *testing.M) int {
	directory, err := os.MkdirTemp("", "waybill-test-")
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	postgres.directory = directory
	cleanupPipe, err := removeAtExit(directory)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	defer cleanupPipe.Close()

	status := m.Run()
	if postgres.cluster != nil {
		err = postgres.cluster.Close()
	}
	if err := errors.Join(err, os.RemoveAll(directory)); err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return status
}

// removeAtExit removes directory when the returned pipe closes, which also happens after a panic or
// a timeout. PostgreSQL stops within a minute after its data directory is removed.
func removeAtExit(directory string) (io.Closer, error) {
	cmd := exec.Command("/bin/sh", "-c", `read -r _; rm -rf "$0"`, directory)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	pipe, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	return pipe, cmd.Start()
}

// Database returns the URL of a new, empty database, owned by a new role that is not a superuser.
// The database is dropped when the test ends.
func Database(t testing.TB) string {
	t.Helper()
	return DatabaseWithOptions(t, "")
}

// DatabaseWithOptions is Database with further options of CREATE DATABASE. The role has the database's name.
func DatabaseWithOptions(t testing.TB, options string) string {
	t.Helper()
	if postgres.directory == "" {
		t.Fatal("testenv.Database needs a TestMain that calls testenv.Main")
	}
	postgres.once.Do(func() { postgres.cluster, postgres.err = cluster.Open(context.Background(), postgres.directory) })
	if postgres.err != nil {
		t.Fatal(postgres.err)
	}
	name := fmt.Sprintf("test_%d", postgres.databases.Add(1))
	ExecuteAsSuperuser(t, "", "CREATE ROLE "+name+" LOGIN", "CREATE DATABASE "+name+" OWNER "+name+" "+options)
	// This is the default from PostgreSQL 15 on.
	ExecuteAsSuperuser(t, name, "ALTER SCHEMA public OWNER TO pg_database_owner; REVOKE CREATE ON SCHEMA public FROM PUBLIC")
	t.Cleanup(func() { ExecuteAsSuperuser(t, "", "DROP DATABASE "+name+" WITH (FORCE)") })

	address, err := url.Parse(postgres.cluster.URL())
	if err != nil {
		t.Fatal(err)
	}
	address.User, address.Path = url.User(name), "/"+name
	return address.String()
}

// ExecuteAsSuperuser runs statements in a database from Database, by its name, or in the cluster's own if that is empty.
func ExecuteAsSuperuser(t testing.TB, database string, statements ...string) {
	t.Helper()
	ctx := context.Background() // t.Context is cancelled before cleanup functions run
	config, err := pgconn.ParseConfig(postgres.cluster.URL())
	if err != nil {
		t.Fatal(err)
	}
	config.Database = cmp.Or(database, config.Database)
	conn, err := pgconn.ConnectConfig(ctx, config)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close(ctx)
	for _, statement := range statements {
		if err := conn.Exec(ctx, statement).Close(); err != nil {
			t.Fatalf("%s: %v", statement, err)
		}
	}
}
