package export

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"

	"github.com/google/renameio/v2"
)

// writeAtomically replaces the file at path with what write produces, or leaves it unchanged.
// An existing file keeps its permissions.
func writeAtomically(path string, write func(*os.File) error) error {
	directory := filepath.Dir(path)
	if err := os.MkdirAll(directory, 0o777); err != nil {
		return fmt.Errorf("cannot create the output directory: %w", err)
	}
	removeStaleTemporaryFiles(path)
	file, err := renameio.NewPendingFile(path, renameio.WithTempDir(directory), renameio.WithPermissions(0o666), renameio.WithExistingPermissions())
	if err != nil {
		return fmt.Errorf("cannot write to the output directory %s: %w", directory, errors.Unwrap(err))
	}
	defer func() { _ = file.Cleanup() }() // the next write removes a file that remains
	tryLock(file.File)
	if err := copyAccess(path, file.File); err != nil {
		return fmt.Errorf("cannot keep the permissions of %s: %w", path, err)
	}
	if err := write(file.File); err != nil {
		return err
	}
	if err = file.CloseAtomicallyReplace(); errors.Is(err, fs.ErrNotExist) {
		// Unlike fs.ErrNotExist, this error is retryable.
		return fmt.Errorf("a concurrent write to %s removed this write's temporary file", path)
	}
	return err
}

// tryLock marks a temporary file as in use until it is closed or the process dies.
func tryLock(file *os.File) bool {
	return syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) == nil
}

// removeStaleTemporaryFiles removes, on a best-effort basis, the temporary files for path that killed
// workers have left. renameio names them after the target, with a random 63-bit decimal suffix.
func removeStaleTemporaryFiles(path string) {
	directory, prefix := filepath.Dir(path), "."+filepath.Base(path)
	entries, _ := os.ReadDir(directory)
	for _, entry := range entries {
		if suffix, ok := strings.CutPrefix(entry.Name(), prefix); !ok || !randomSuffixPattern.MatchString(suffix) {
			continue
		}
		if file, err := os.Open(filepath.Join(directory, entry.Name())); err == nil {
			if tryLock(file) {
				_ = os.Remove(file.Name())
			}
			_ = file.Close()
		}
	}
}

var randomSuffixPattern = regexp.MustCompile(`^\d{10,19}$`)
