package cluster

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"
)

func openCluster(t testing.TB, dir string) *Cluster {
	t.Helper()
	c, err := Open(t.Context(), dir)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { requireNoError(t, c.Close()) })
	return c
}

func requireNoError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// assertQueryResult runs statements and checks the first value of the last.
func assertQueryResult(t *testing.T, c *Cluster, sql, expected string) {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), c.URL())
	requireNoError(t, err)
	defer conn.Close(t.Context())
	results, err := conn.PgConn().Exec(t.Context(), sql).ReadAll()
	requireNoError(t, err)
	if actual := string(results[len(results)-1].Rows[0][0]); actual != expected {
		t.Errorf("%s returned %q, expected %q", sql, actual, expected)
	}
}

func assertStopped(t *testing.T, c *Cluster) {
	t.Helper()
	// The server removes its PID file only in a clean shutdown.
	if pid, _ := c.readPIDFile(); pid != 0 || isInUse(c.getDataDir()) {
		t.Errorf("the server did not stop cleanly: PID %d", pid)
	}
}

func TestUnusualPathBelowAPrivateDirectory(t *testing.T) {
	t.Parallel()
	closed := t.TempDir()
	requireNoError(t, os.Chmod(closed, 0o700))
	dir := filepath.Join(closed, strings.Repeat(`it's long, "odd" & 100% é `, 6))
	c := openCluster(t, dir)
	assertQueryResult(t, c, `SELECT concat_ws(' ', current_database(), upper('é'), 'Z' < 'a', current_setting('TimeZone'),
		current_setting('fsync'), current_setting('synchronous_commit'), quote_literal(current_setting('listen_addresses')))`,
		"waybill É t UTC on on ''")
	for _, directory := range []string{closed, dir, c.getDataDir(), filepath.Dir(c.socketDir)} {
		if info, err := os.Stat(directory); err != nil || info.Mode().Perm() != 0o700 {
			t.Errorf("%s is not private: %v, %v", directory, info, err)
		}
	}
	pid, _ := c.readPIDFile()
	if group, err := syscall.Getpgid(pid); err != nil || group == syscall.Getpgrp() {
		t.Errorf("the server would get this process's Ctrl-C: %v", err)
	}

	requireNoError(t, os.RemoveAll(filepath.Dir(c.socketDir)))
	requireNoError(t, c.Ensure(t.Context()))
	assertQueryResult(t, c, "SELECT 1", "1")

	requireNoError(t, c.Close())
	if _, err := os.Lstat(filepath.Dir(c.socketDir)); err == nil {
		t.Error("the socket's link was left behind")
	}
	if again := openCluster(t, dir); again.URL() != c.URL() {
		t.Errorf("the URL changed from %s to %s", c.URL(), again.URL())
	}
}

func TestLastOfManyHoldersStopsTheServer(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "a b+c")
	// What a kill during initdb leaves.
	requireNoError(t, os.MkdirAll(filepath.Join(dir, "data.new", "base"), 0o700))

	holders, errs := make([]*Cluster, 5), make([]error, 5)
	var opening sync.WaitGroup
	for i := range holders {
		opening.Go(func() { holders[i], errs[i] = Open(t.Context(), dir) })
	}
	opening.Wait()
	requireNoError(t, errors.Join(errs...))
	for _, c := range holders {
		assertQueryResult(t, c, "SELECT 1", "1")
		requireNoError(t, c.Close())
	}
	assertStopped(t, holders[0])
	if err := holders[0].Ensure(t.Context()); err == nil {
		t.Error("Ensure started a closed cluster")
	}
}

func TestRecovery(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	c := openCluster(t, dir)
	assertQueryResult(t, c, "CREATE TABLE kept AS SELECT 7 AS n; TABLE kept", "7")
	crash := func(signal syscall.Signal) {
		pid, _ := c.readPIDFile()
		requireNoError(t, syscall.Kill(pid, signal))
		requireNoError(t, waitUntil(t.Context(), func() (bool, error) { return !c.isListening(), nil }))
	}
	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGQUIT} {
		crash(signal)
		requireNoError(t, c.Ensure(t.Context()))
		assertQueryResult(t, c, "TABLE kept", "7")
	}

	// A killed holder leaves the server running, and only its lock goes.
	before, _ := c.readPIDFile()
	requireNoError(t, c.holderLock.Unlock())
	c = openCluster(t, dir)
	if after, _ := c.readPIDFile(); after != before {
		t.Errorf("server %d was not adopted: %d runs", before, after)
	}

	// After a reboot the PID file may name some other living process.
	crash(syscall.SIGKILL)
	requireNoError(t, c.holderLock.Unlock())
	stale := fmt.Sprintf("%d\n\n\n\n\n\n\nready\n", os.Getpid())
	requireNoError(t, os.WriteFile(filepath.Join(c.getDataDir(), pidFile), []byte(stale), 0o600))
	c = openCluster(t, dir)
	assertQueryResult(t, c, "TABLE kept", "7")
	requireNoError(t, c.Close())
	assertStopped(t, c)

	requireNoError(t, os.WriteFile(filepath.Join(c.getDataDir(), "postgresql.auto.conf"), []byte("work_mem = 'lots'\n"), 0o600))
	if _, err := Open(t.Context(), dir); err == nil || !strings.Contains(err.Error(), "could not start: configuration file") {
		t.Errorf("with a bad setting, Open: %v", err)
	}
}

func TestCancelledOpenLeavesNoServer(t *testing.T) {
	t.Parallel()
	c := &Cluster{dir: t.TempDir()}
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		_ = waitUntil(ctx, func() (bool, error) { return isInUse(c.getDataDir() + ".new"), nil })
		cancel()
	}()
	if _, err := Open(ctx, c.dir); !errors.Is(err, context.Canceled) {
		t.Errorf("Open: %v", err)
	}
	assertStopped(t, c)
}

func TestOrdinaryUser(t *testing.T) {
	t.Parallel()
	if os.Geteuid() != 0 {
		t.Skip("the other tests run as an ordinary user already")
	}
	const nobody = 65534
	dir, err := os.MkdirTemp("/tmp", "waybill-nobody-")
	requireNoError(t, err)
	defer os.RemoveAll(dir)
	self, err := os.Executable()
	requireNoError(t, err)
	copied := filepath.Join(dir, "test")
	requireNoError(t, errors.Join(exec.Command("cp", self, copied).Run(), os.Chmod(copied, 0o755), os.Chown(dir, nobody, nobody)))

	cmd := exec.Command(copied, "-test.run=TestUnusualPath|TestRecovery")
	cmd.Dir, cmd.Env = dir, []string{"TMPDIR=" + dir, "HOME=" + dir, "PATH=" + os.Getenv("PATH")}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}

func BenchmarkStartAndStop(b *testing.B) {
	dir := b.TempDir()
	requireNoError(b, openCluster(b, dir).Close())
	for b.Loop() {
		requireNoError(b, openCluster(b, dir).Close())
	}
}
