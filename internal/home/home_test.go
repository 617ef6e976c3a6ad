package home_test

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/waybill-etl/waybill/internal/home"
)

var service = home.Service{Up: true, Temporal: "127.0.0.1:7001", UI: "127.0.0.1:8233", Database: "f00d", PID: 42}

func openHome(t *testing.T) *home.Home {
	t.Helper()
	h, err := home.Open()
	if err != nil {
		t.Fatal(err)
	}
	return h
}

func lockAndAnnounce(t *testing.T, h *home.Home) (release func()) {
	t.Helper()
	release, ok, err := h.TryLock()
	if !ok {
		t.Fatalf("TryLock failed: %v", err)
	}
	if err := h.Announce(service); err != nil {
		t.Fatal(err)
	}
	return release
}

func TestDefaultDirectory(t *testing.T) {
	user := t.TempDir()
	t.Setenv("WAYBILL_HOME", "")
	t.Setenv("XDG_DATA_HOME", "")
	t.Setenv("HOME", user)
	expected := map[string]string{"linux": ".local/share/waybill", "darwin": "Library/Application Support/waybill"}[runtime.GOOS]
	if got := openHome(t).Dir; got != filepath.Join(user, expected) {
		t.Errorf("Dir = %s", got)
	}
	t.Setenv("XDG_DATA_HOME", user)
	if got := openHome(t).Dir; got != filepath.Join(user, "waybill") {
		t.Errorf("with XDG_DATA_HOME, Dir = %s", got)
	}
}

func TestDirectoryIsPrivateUnlessItHoldsOtherThings(t *testing.T) {
	outer := t.TempDir()
	empty := filepath.Join(outer, "empty")
	if err := os.Mkdir(empty, 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.Chmod(outer, 0o755); err != nil {
		t.Fatal(err)
	}
	for dir, expected := range map[string]os.FileMode{filepath.Join(outer, "new", "home"): 0o700, empty: 0o700, outer: 0o755} {
		t.Setenv("WAYBILL_HOME", dir)
		if info, err := os.Stat(openHome(t).Dir); err != nil || info.Mode().Perm() != expected {
			t.Errorf("%s: %v, %v; expected mode %v", dir, info, err, expected)
		}
	}
}

func TestNewerDirectoryIsRefusedUntouched(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("WAYBILL_HOME", dir)
	format := filepath.Join(dir, "format")
	if err := os.WriteFile(format, []byte("99\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := home.Open(); err == nil || !strings.Contains(err.Error(), "newer Waybill (format 99") {
		t.Errorf("Open: %v", err)
	}
	entries, _ := os.ReadDir(dir)
	if text, _ := os.ReadFile(format); len(entries) != 1 || string(text) != "99\n" {
		t.Errorf("the directory now holds %v, with format %q", entries, text)
	}
}

func TestAnnouncementLastsAsLongAsTheLock(t *testing.T) {
	t.Setenv("WAYBILL_HOME", t.TempDir())
	other := openHome(t)
	release := lockAndAnnounce(t, openHome(t))
	if _, ok, err := other.TryLock(); ok || err != nil {
		t.Errorf("a second TryLock = %v, %v", ok, err)
	}
	if got, ok := other.Announced(); !ok || got != service {
		t.Errorf("Announced = %+v, %v", got, ok)
	}
	release()
	if got, ok := other.Announced(); ok {
		t.Errorf("after the release, Announced = %+v", got)
	}
	lockAndAnnounce(t, other)()
}

func TestKilledOwnerIsNotAnnounced(t *testing.T) {
	if os.Getenv("BE_OWNER") != "" {
		defer lockAndAnnounce(t, openHome(t))()
		fmt.Println("announced")
		_, _ = io.Copy(io.Discard, os.Stdin)
		return
	}
	t.Setenv("WAYBILL_HOME", t.TempDir())
	owner := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	owner.Env = append(os.Environ(), "BE_OWNER=1")
	_, _ = owner.StdinPipe()
	out, _ := owner.StdoutPipe()
	if err := owner.Start(); err != nil {
		t.Fatal(err)
	}
	_, _ = bufio.NewReader(out).ReadString('\n')
	h := openHome(t)
	if got, ok := h.Announced(); !ok || got != service {
		t.Errorf("Announced = %+v, %v", got, ok)
	}
	_ = owner.Process.Kill()
	_ = owner.Wait()

	release, ok, err := h.TryLock()
	if !ok {
		t.Fatalf("the dead owner's lock is still held: %v", err)
	}
	defer release()
	if got, ok := openHome(t).Announced(); ok {
		t.Errorf("before the new owner has announced, Announced = %+v", got)
	}
}
