package cluster

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

const (
	pidFile = "postmaster.pid"

	// stopTimeout allows for the last checkpoint after a large load.
	stopTimeout = 2 * time.Minute

	cannotConnectNow = "57P03"
)

// start returns once the server takes connections, whatever state it was found in.
func (c *Cluster) start(ctx context.Context) error {
	if err := c.createSocketLink(); err != nil {
		return err
	}
	var exited <-chan error
	return waitUntil(ctx, func() (ready bool, err error) {
		select {
		case err := <-exited:
			return false, c.wrapError("start", err)
		default:
		}
		if exited == nil && !c.isAlive() {
			exited, err = c.launchServer(ctx)
			return false, err
		}
		return c.isReady(ctx)
	})
}

// launchServer starts the server, creating the cluster if need be. The channel reports its end.
func (c *Cluster) launchServer(ctx context.Context) (<-chan error, error) {
	major, err := os.ReadFile(filepath.Join(c.getDataDir(), "PG_VERSION"))
	isNew := errors.Is(err, fs.ErrNotExist)
	if err != nil && !isNew {
		return nil, fmt.Errorf("cannot read the private PostgreSQL's directory: %w", err)
	}
	runner, err := c.newRunner(ctx, strings.TrimSpace(string(major)))
	if err != nil {
		return nil, err
	}
	if isNew {
		if err := c.create(ctx, runner); err != nil {
			return nil, err
		}
	}
	if err := c.prepareDataDir(); err != nil {
		return nil, fmt.Errorf("cannot prepare the private PostgreSQL's directory: %w", err)
	}
	server, err := runner.start(c.getDataDir(), "", "postgres")
	if err != nil {
		return nil, err
	}
	exited := make(chan error, 1)
	go func() { exited <- server.Wait() }()
	return exited, nil
}

// prepareDataDir writes the settings and removes a dead server's lock files, which PostgreSQL would
// take as valid if their process ID had been reused.
func (c *Cluster) prepareDataDir() error {
	data, err := os.OpenRoot(c.getDataDir())
	if err != nil {
		return err
	}
	defer data.Close()
	return errors.Join(
		data.RemoveAll(pidFile),
		data.RemoveAll(socketName+".lock"),
		data.WriteFile("postgresql.conf", formatSettings(getTotalMemory(), runtime.GOMAXPROCS(0)), 0o600),
	)
}

// stop asks for a fast shutdown, which ends sessions and writes a checkpoint.
func (c *Cluster) stop() error {
	defer c.removeSocketLink()
	ctx, cancel := context.WithTimeout(context.Background(), stopTimeout)
	defer cancel()
	isSignalled := false
	err := waitUntil(ctx, func() (bool, error) {
		if pid, _ := c.readPIDFile(); !isSignalled && pid > 1 && c.isListening() {
			isSignalled = syscall.Kill(pid, syscall.SIGINT) == nil
		}
		return !c.isAlive(), nil
	})
	if err != nil {
		return c.wrapError("stop", err)
	}
	return nil
}

// isAlive reports whether any of the server's processes runs. One started by hand holds no lock.
func (c *Cluster) isAlive() bool { return isInUse(c.getDataDir()) || c.isListening() }

func (c *Cluster) isReady(ctx context.Context) (bool, error) {
	// Reading the PID file first keeps a long recovery from filling the log with refused connections.
	if _, state := c.readPIDFile(); state != "ready" {
		return false, nil
	}
	conn, err := pgconn.Connect(ctx, c.URL())
	if err == nil {
		return true, conn.Close(ctx)
	}
	if pgError, ok := errors.AsType[*pgconn.PgError](err); ok {
		return pgError.Code != cannotConnectNow, nil
	}
	if _, ok := errors.AsType[*pgconn.ParseConfigError](err); ok || errors.Is(err, fs.ErrPermission) {
		return false, fmt.Errorf("cannot connect to the private PostgreSQL: %w", err)
	}
	return false, nil
}

// readPIDFile reads the first and eighth lines of the server's PID file.
func (c *Cluster) readPIDFile() (pid int, state string) {
	text, _ := os.ReadFile(filepath.Join(c.getDataDir(), pidFile))
	lines := strings.Split(string(text), "\n")
	if len(lines) < 8 {
		return 0, ""
	}
	pid, _ = strconv.Atoi(lines[0])
	return pid, strings.TrimSpace(lines[7])
}
