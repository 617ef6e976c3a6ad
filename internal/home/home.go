// Package home manages the directory in which Waybill keeps its embedded servers' data,
// and lets the processes that share that directory find each other.
package home

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
)

// format numbers the directory's layout. Raise it when an older Waybill could damage the new layout.
const format = 1

// Home is an opened home directory.
type Home struct {
	// Dir is the directory's absolute path.
	Dir string

	announcement *os.File
}

// Open returns the directory that WAYBILL_HOME names, or else the one in the user's data directory,
// and creates it the first time.
func Open() (*Home, error) {
	dir, err := findDirectory()
	if err != nil {
		return nil, fmt.Errorf("cannot find the home directory (%w); set WAYBILL_HOME", err)
	}
	h := &Home{Dir: dir}
	text, err := os.ReadFile(h.path("format"))
	if errors.Is(err, fs.ErrNotExist) {
		text, err = h.create()
	}
	if err != nil {
		return nil, fmt.Errorf("cannot use the home directory (%w); set WAYBILL_HOME to a directory of your own", err)
	}
	found, err := strconv.Atoi(strings.TrimSpace(string(text)))
	if err != nil {
		return nil, fmt.Errorf("%s does not hold a format number; set WAYBILL_HOME to another directory", h.path("format"))
	}
	if found > format {
		return nil, fmt.Errorf("the home directory %s was written by a newer Waybill (format %d, and this one knows %d); upgrade Waybill", dir, found, format)
	}
	return h, nil
}

func findDirectory() (string, error) {
	if dir := os.Getenv("WAYBILL_HOME"); dir != "" {
		return filepath.Abs(dir)
	}
	if dir := os.Getenv("XDG_DATA_HOME"); filepath.IsAbs(dir) {
		return filepath.Join(dir, "waybill"), nil
	}
	user, err := os.UserHomeDir()
	if runtime.GOOS == "darwin" {
		return filepath.Join(user, "Library", "Application Support", "waybill"), err
	}
	return filepath.Join(user, ".local", "share", "waybill"), err
}

// create makes the directory and returns the text of its format file.
func (h *Home) create() ([]byte, error) {
	if err := os.MkdirAll(h.Dir, 0o700); err != nil {
		return nil, err
	}
	// A directory that holds other things keeps its mode: all that Waybill puts in it is private by its own mode.
	if entries, err := os.ReadDir(h.Dir); err == nil && len(entries) == 0 {
		if err := os.Chmod(h.Dir, 0o700); err != nil {
			return nil, err
		}
	}
	file, err := os.CreateTemp(h.Dir, ".format-")
	if err != nil {
		return nil, err
	}
	text := fmt.Appendln(nil, format)
	_, err = file.Write(text)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return nil, err
	}
	return text, os.Rename(file.Name(), h.path("format"))
}

func (h *Home) path(name string) string { return filepath.Join(h.Dir, name) }
