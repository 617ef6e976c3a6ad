package cluster

import (
	"context"
	"errors"
	"os"
)

// characterTypes are tried in turn, so that upper() and lower() know more than ASCII where the
// system can tell them: Linux has the first and macOS the second. Sorting is always by bytes.
var characterTypes = []string{"C.UTF-8", "en_US.UTF-8", "C"}

// create builds the cluster in a temporary directory and renames it, so that it appears atomically.
func (c *Cluster) create(ctx context.Context, r runner) error {
	temporaryDir := c.getDataDir() + ".new"
	// A killed process's initdb may still be running.
	if err := waitUntil(ctx, func() (bool, error) { return !isInUse(temporaryDir), nil }); err != nil {
		return err
	}
	if err := errors.Join(os.RemoveAll(temporaryDir), os.Mkdir(temporaryDir, 0o700)); err != nil {
		return err
	}
	var err error
	for _, characterType := range characterTypes {
		err = r.run(temporaryDir, "", "initdb", "--username="+superuser, "--auth-local=trust", "--auth-host=reject",
			"--encoding=UTF8", "--locale=C", "--lc-ctype="+characterType)
		if err == nil {
			break
		}
	}
	if err == nil {
		// Renaming initdb's own database saves copying one.
		err = r.run(temporaryDir, "ALTER DATABASE postgres RENAME TO "+database+"\n",
			"postgres", "--single", "-c", "exit_on_error=on", "template1")
	}
	if err != nil {
		return c.wrapError("be created", err)
	}
	if err := os.Rename(temporaryDir, c.getDataDir()); err != nil {
		return err
	}
	dir, err := os.Open(c.dir)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
