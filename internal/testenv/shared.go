// Package testenv provides the external dependencies of tests: PostgreSQL, programs and data sets.
package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"
)

// Root returns the repository's root directory.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..")
}

// Shared resolves path in the directory of public data sets next to the repository.
func Shared(t testing.TB, path string) string {
	t.Helper()
	full := filepath.Join(Root(), "..", "shared", path)
	if _, err := os.Stat(full); err != nil {
		skipOrFail(t, err)
	}
	return full
}

// Program finds a program on PATH.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		skipOrFail(t, err)
	}
	return path
}

// skipOrFail handles a missing prerequisite: it fails the test in CI, and skips it elsewhere.
func skipOrFail(t testing.TB, err error) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatalf("CI lacks a prerequisite: %v", err)
	}
	t.Skipf("a prerequisite is missing: %v", err)
}
