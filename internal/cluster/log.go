package cluster

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
)

const maxLogSize = 8 << 20

var errorLinePattern = regexp.MustCompile(`(?m)(?:FATAL|PANIC|error): +(.+)$`)

func (c *Cluster) getLogPath() string { return filepath.Join(c.dir, "postgres.log") }

// truncateLog empties a log that has grown large. The server only appends, so it need not reopen the file.
func (c *Cluster) truncateLog() {
	if info, err := os.Stat(c.getLogPath()); err == nil && info.Size() > maxLogSize {
		_ = os.Truncate(c.getLogPath(), 0)
	}
}

// wrapError names the action that failed. If a program exited, the cause is the last error in the log.
func (c *Cluster) wrapError(action string, err error) error {
	cause := cmp.Or(err, errors.New("it was shut down"))
	if _, hasExited := errors.AsType[*exec.ExitError](err); hasExited {
		log, _ := os.ReadFile(c.getLogPath())
		if found := errorLinePattern.FindAllSubmatch(log, -1); found != nil {
			cause = errors.New(string(found[len(found)-1][1]))
		}
	}
	return fmt.Errorf("the private PostgreSQL could not %s: %w; see %s", action, cause, c.getLogPath())
}
