package local

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/waybill-etl/waybill/internal/origin"
)

// Move renames the file of object. It returns origin.ErrChanged if that is gone or has another Version,
// and fs.ErrExist if destination exists. If it is interrupted, at least one path has the file.
func Move(object origin.Object, destination string) error {
	listed, err := statEntry(object.Path)
	if isNotExist(err) || err == nil && formatVersion(listed.info) != object.Version {
		return origin.ErrChanged
	} else if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(destination), 0o777); err != nil {
		return err
	}
	// A relative link would break in another directory.
	if listed.isLink {
		return moveByCopy(object, listed.info.Mode(), destination)
	}
	if err := renameExclusively(object.Path, destination); errors.Is(err, syscall.EXDEV) {
		return moveByCopy(object, listed.info.Mode(), destination)
	} else if err != nil {
		return err
	}
	// There is no conditional rename, so one that took a newer file is undone.
	moved, err := os.Stat(destination)
	if err != nil || os.SameFile(moved, listed.info) && moved.Size() == object.Size && moved.ModTime().Equal(object.ModTime) {
		return err
	}
	if renameExclusively(destination, object.Path) != nil {
		return fmt.Errorf("it changed while it was moved, and its new content is at %s", escapePath(destination))
	}
	return origin.ErrChanged
}

// renameExclusively returns fs.ErrExist, unwrapped, if target exists.
func renameExclusively(source, target string) error {
	if _, err := os.Lstat(target); !isNotExist(err) {
		return cmp.Or(err, fs.ErrExist)
	}
	switch err := renameNoReplace(source, target); {
	case errors.Is(err, syscall.EINVAL), errors.Is(err, syscall.ENOTSUP): // NFS has no such flag
		return os.Rename(source, target)
	case errors.Is(err, syscall.EEXIST):
		return fs.ErrExist
	default:
		return err
	}
}

// moveByCopy removes the file once its copy is durable under the name destination.
func moveByCopy(object origin.Object, mode fs.FileMode, destination string) error {
	if _, err := os.Lstat(destination); err == nil {
		return fs.ErrExist
	}
	content, err := openFile(object)
	if err != nil {
		return err
	}
	defer content.Close()
	temporary, err := os.CreateTemp(filepath.Dir(destination), ".waybill-*.tmp")
	if err != nil {
		return err
	}
	defer os.Remove(temporary.Name())
	_, err = io.Copy(temporary, io.NewSectionReader(content, 0, object.Size))
	if err := cmp.Or(err, temporary.Chmod(mode), os.Chtimes(temporary.Name(), object.ModTime, object.ModTime), temporary.Sync(), temporary.Close()); err != nil {
		return err
	}
	if HasChanged(object) {
		return origin.ErrChanged
	}
	if err := renameExclusively(temporary.Name(), destination); err != nil {
		return err
	}
	directory, err := os.Open(filepath.Dir(destination))
	if err != nil {
		return err
	}
	if err := cmp.Or(directory.Sync(), directory.Close()); err != nil {
		return err
	}
	if HasChanged(object) {
		return origin.ErrChanged
	}
	return os.Remove(object.Path)
}
