package cluster

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

const (
	port       = "5432" // only part of the socket's name
	socketName = ".s.PGSQL." + port

	maxSocketPath = 103 // on macOS; Linux allows 107
)

// chooseSocketDir returns the path by which clients reach the socket in the data directory: that directory, or a
// createSocketLink to it where its path is too long for a socket or would be read as a list of hosts.
func chooseSocketDir(data string) string {
	if len(filepath.Join(data, socketName)) <= maxSocketPath && !strings.Contains(data, ",") {
		return data
	}
	// Not TMPDIR, which may be long itself and differs between a shell and a service.
	sum := sha256.Sum256([]byte(data))
	return fmt.Sprintf("/tmp/waybill-%d-%x/data", os.Geteuid(), sum[:8])
}

// createSocketLink makes socketDir a symbolic link to the data directory.
func (c *Cluster) createSocketLink() error {
	if c.socketDir == c.getDataDir() {
		return nil
	}
	parent := filepath.Dir(c.socketDir)
	if err := os.Mkdir(parent, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	info, err := os.Lstat(parent)
	if err != nil {
		return err
	}
	if info.Mode() != fs.ModeDir|0o700 || getOwnerUID(info) != os.Geteuid() {
		return fmt.Errorf("%s is not a directory that only you can use; remove it, or set WAYBILL_HOME to a shorter path", parent)
	}
	if err := os.Symlink(c.getDataDir(), c.socketDir); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

// removeSocketLink leaves nothing outside the cluster's directory once the server has stopped.
func (c *Cluster) removeSocketLink() {
	if c.socketDir != c.getDataDir() && c.createSocketLink() == nil {
		_ = os.RemoveAll(filepath.Dir(c.socketDir))
	}
}

// isListening reports whether the server's main process is alive.
func (c *Cluster) isListening() bool {
	// Cleaners of /tmp remove old links, so the link is checked before every use.
	if c.createSocketLink() != nil {
		return false
	}
	conn, err := net.Dial("unix", filepath.Join(c.socketDir, socketName))
	if err != nil {
		return errors.Is(err, syscall.EAGAIN) // its queue is full
	}
	_ = conn.Close()
	return true
}

func getOwnerUID(info fs.FileInfo) int { return int(info.Sys().(*syscall.Stat_t).Uid) }
