package export

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func assertEqual[T any](t *testing.T, description string, actual, expected T) {
	t.Helper()
	if diff := cmp.Diff(expected, actual); diff != "" {
		t.Errorf("%s (-expected +actual):\n%s", description, diff)
	}
}

// readDirectory returns the content of each file by its name.
func readDirectory(t *testing.T, directory string) map[string]string {
	t.Helper()
	entries, err := os.ReadDir(directory)
	requireNoError(t, err)
	contents := map[string]string{}
	for _, entry := range entries {
		content, err := os.ReadFile(filepath.Join(directory, entry.Name()))
		requireNoError(t, err)
		contents[entry.Name()] = string(content)
	}
	return contents
}

func writeText(path, text string, afterWrite func() error) error {
	return writeAtomically(path, func(file *os.File) error {
		if _, err := file.WriteString(text); err != nil || afterWrite == nil {
			return err
		}
		return afterWrite()
	})
}

func TestFailedWriteLeavesThePreviousFile(t *testing.T) {
	path, failure := filepath.Join(t.TempDir(), "new", "a.csv"), errors.New("failure")
	requireNoError(t, writeText(path, "old", nil))
	if err := writeText(path, "new", func() error { return failure }); !errors.Is(err, failure) {
		t.Errorf("the write returned %v", err)
	}
	assertEqual(t, "files", readDirectory(t, filepath.Dir(path)), map[string]string{"a.csv": "old"})
}

func TestNewFileFollowsTheUmaskAndExistingFileKeepsItsPermissions(t *testing.T) {
	getMode := func(path string) fs.FileMode {
		info, err := os.Stat(path)
		requireNoError(t, err)
		return info.Mode()
	}
	path, referencePath := filepath.Join(t.TempDir(), "a.csv"), filepath.Join(t.TempDir(), "reference")
	requireNoError(t, os.WriteFile(referencePath, nil, 0o666))
	requireNoError(t, writeText(path, "old", nil))
	assertEqual(t, "mode of the new file", getMode(path), getMode(referencePath))
	requireNoError(t, os.Chmod(path, 0o660))
	requireNoError(t, writeText(path, "new", nil))
	assertEqual(t, "mode of the replaced file", getMode(path), 0o660)
}

func TestWriteRemovesOnlyStaleTemporaryFiles(t *testing.T) {
	directory := t.TempDir()
	path := filepath.Join(directory, "a.csv")
	var stalePath string
	requireNoError(t, writeAtomically(path, func(file *os.File) error { stalePath = file.Name(); return nil }))
	requireNoError(t, os.WriteFile(stalePath, []byte("left by a killed worker"), 0o666))
	requireNoError(t, os.WriteFile(filepath.Join(directory, ".a.csv1"), []byte("unrelated"), 0o666))
	// The inner write must not remove the temporary file of the outer one.
	requireNoError(t, writeText(path, "outer", func() error { return writeText(path, "inner", nil) }))
	assertEqual(t, "files", readDirectory(t, directory), map[string]string{"a.csv": "outer", ".a.csv1": "unrelated"})
}
