package sftp

import (
	"context"
	"errors"
	"io/fs"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pkg/sftp"
	"golang.org/x/crypto/ssh"

	"github.com/waybill-etl/waybill/internal/fault"
	"github.com/waybill-etl/waybill/internal/origin"
)

// idleTimeout is how long an unused connection stays open, and how long a refused login is not repeated.
const idleTimeout = 5 * time.Second

// accounts has an *account for each origin. Partners limit connections, so a process opens one for each.
var accounts sync.Map

// account holds the connection of one user to one server.
type account struct {
	mu            sync.Mutex
	connection    *connection
	refusal       error
	refusedAt     time.Time
	receivedBytes atomic.Int64
}

func getAccount(address origin.Address) *account {
	value, _ := accounts.LoadOrStore(address.FormatOrigin(), new(account))
	return value.(*account)
}

// watchTraffic calls report after each second in which the server has sent something, until stop is called.
func (a *account) watchTraffic(report func()) (stop func()) {
	done := make(chan struct{})
	go func() {
		for ticks, previous := time.Tick(time.Second), a.receivedBytes.Load(); ; {
			select {
			case <-ticks:
				if current := a.receivedBytes.Load(); current != previous {
					previous = current
					report()
				}
			case <-done:
				return
			}
		}
	}()
	return func() { close(done) }
}

type connection struct {
	ssh  *ssh.Client
	sftp *sftp.Client
	// userCount and idleTimer are guarded by the account's mutex.
	userCount int
	idleTimer *time.Timer
}

// withClient calls use with the client for a location, and the path on its server. The client's methods take
// no context, so the end of ctx closes the connection, and its other users retry.
func withClient(ctx context.Context, location string, use func(client *sftp.Client, path string) error) error {
	address := origin.ParseAddress(location)
	a := getAccount(address)
	c, err := a.acquire(ctx, address)
	if err != nil {
		return err
	}
	defer a.release(c)
	defer context.AfterFunc(ctx, func() { _ = c.ssh.Close() })()
	err = use(c.sftp, toServerPath(location))
	if errors.Is(err, fs.ErrPermission) {
		return fault.NonRetryable("the server denied permission")
	}
	return err
}

func (a *account) acquire(ctx context.Context, address origin.Address) (*connection, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.connection == nil {
		if time.Since(a.refusedAt) < idleTimeout {
			return nil, a.refusal
		}
		c, err := a.connect(ctx, address)
		if fault.AsNonRetryable(err) != nil {
			a.refusal, a.refusedAt = err, time.Now()
		}
		if err != nil {
			return nil, err
		}
		a.connection, c.idleTimer = c, time.AfterFunc(idleTimeout, func() { a.closeIfIdle(c) })
		go func() {
			_ = c.sftp.Wait() // its users get the cause
			a.mu.Lock()
			defer a.mu.Unlock()
			a.drop(c)
		}()
	}
	a.connection.userCount++
	return a.connection, nil
}

func (a *account) release(c *connection) {
	a.mu.Lock()
	defer a.mu.Unlock()
	c.userCount--
	c.idleTimer.Reset(idleTimeout)
}

func (a *account) closeIfIdle(c *connection) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if c.userCount == 0 {
		a.drop(c)
	}
}

// drop closes c. The caller holds the mutex.
func (a *account) drop(c *connection) {
	if _ = c.ssh.Close(); a.connection == c {
		a.connection = nil
	}
}

func (a *account) connect(ctx context.Context, address origin.Address) (*connection, error) {
	sshClient, err := dialSSH(ctx, address, &a.receivedBytes)
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { _ = sshClient.Close() })()
	sftpClient, err := sftp.NewClient(sshClient)
	if err != nil {
		_ = sshClient.Close()
		return nil, err
	}
	return &connection{ssh: sshClient, sftp: sftpClient}, nil
}
