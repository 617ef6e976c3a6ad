package testenv

import (
	"fmt"
	"os"
	"os/exec"
	"testing"
)

// MountTmpfs mounts a file system of size bytes, for a test to fill, and returns its directory.
// It returns "" if the user has no permission to mount one.
func MountTmpfs(t testing.TB, size int) string {
	t.Helper()
	// Unlike t.TempDir, this directory is accessible to the user that PostgreSQL runs as.
	directory, err := os.MkdirTemp("", "waybill-disk-")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.Remove(directory) })
	if output, err := exec.Command("mount", "-t", "tmpfs", "-o", fmt.Sprintf("size=%d,mode=755", size), "waybill-test", directory).CombinedOutput(); err != nil {
		if os.Getenv("CI") != "" {
			t.Fatalf("CI must be able to mount a tmpfs: %s", output)
		}
		t.Logf("cannot mount a tmpfs; continuing without the full-disk fault: %s", output)
		return ""
	}
	t.Cleanup(func() {
		if output, err := exec.Command("umount", "--lazy", directory).CombinedOutput(); err != nil {
			t.Errorf("cannot unmount %s: %s", directory, output)
		}
	})
	return directory
}
