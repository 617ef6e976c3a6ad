// Package cluster runs a private PostgreSQL server that any number of processes can share.
//
// Three file locks coordinate them, and the kernel frees each when its holder dies:
// every user shares holders.lock, so the last one knows that it is the last; gate.lock lets one
// process at a time create, start or stop the server; and the server's own processes hold a lock on
// the data directory, which shows more reliably than a process ID whether any of them is alive.
package cluster

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

const (
	database = "waybill"
	// A role named waybill would put the schema of that name first on everyone's search path.
	superuser = "postgres"

	pollInterval = 3 * time.Millisecond
)

// Cluster is one reference to the shared server. It is safe for concurrent use.
type Cluster struct {
	dir        string
	socketDir  string
	holderLock *flock.Flock
}

// Open starts the cluster in dir, which it creates the first time, or joins it if it is running.
// A server that a killed process left behind is adopted or recovered.
func Open(ctx context.Context, dir string) (*Cluster, error) {
	dir, err := filepath.Abs(dir)
	if err == nil {
		err = os.MkdirAll(dir, 0o700)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot create the private PostgreSQL's directory: %w", err)
	}
	c := &Cluster{dir: dir, holderLock: flock.New(filepath.Join(dir, "holders.lock"))}
	c.socketDir = chooseSocketDir(c.getDataDir())
	if err := c.withStateLock(ctx, c.holderLock.RLock); err != nil {
		return nil, err
	}
	if err := c.startUnlessClosed(ctx); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

// URL is the connection string for pgx and psql. It holds no secret, since only the directory's owner
// can reach the socket, and it stays the same across restarts.
func (c *Cluster) URL() string {
	// libpq does not read a plus sign as a space.
	host := strings.NewReplacer("+", "%20", "%2F", "/").Replace(url.QueryEscape(c.socketDir))
	return fmt.Sprintf("postgres://%s@/%s?host=%s&port=%s&sslmode=disable", superuser, database, host, port)
}

// Ensure starts the server again if it has died. It is cheap enough to call every second.
func (c *Cluster) Ensure(ctx context.Context) error {
	c.truncateLog()
	if c.isListening() {
		return nil
	}
	return c.startUnlessClosed(ctx)
}

// Close releases the reference. The last holder stops the server and waits until it has exited.
func (c *Cluster) Close() error {
	return c.withStateLock(context.Background(), func() error {
		if !c.holderLock.RLocked() {
			return nil
		}
		if err := c.holderLock.Unlock(); err != nil {
			return err
		}
		if last, err := c.holderLock.TryLock(); !last {
			return err
		}
		defer c.holderLock.Close()
		return c.stop()
	})
}

func (c *Cluster) startUnlessClosed(ctx context.Context) error {
	return c.withStateLock(ctx, func() error {
		// A poller that outlives Close must not start a server that no one would stop.
		if !c.holderLock.RLocked() {
			return errors.New("the private PostgreSQL has been closed")
		}
		return c.start(ctx)
	})
}

// withStateLock runs step while no one else joins, starts or stops the server.
func (c *Cluster) withStateLock(ctx context.Context, step func() error) error {
	stateLock := flock.New(filepath.Join(c.dir, "gate.lock"))
	if _, err := stateLock.TryLockContext(ctx, pollInterval); err != nil {
		return fmt.Errorf("cannot lock the private PostgreSQL's directory: %w", err)
	}
	defer stateLock.Close()
	return step()
}

func (c *Cluster) getDataDir() string { return filepath.Join(c.dir, "data") }

// waitUntil polls until done reports true or fails.
func waitUntil(ctx context.Context, done func() (bool, error)) error {
	for {
		if ok, err := done(); ok || err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(pollInterval):
		}
	}
}
