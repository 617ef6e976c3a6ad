// Package sftp is the origin of sftp://user@host/path. A path that starts with /~/ is in the user's home directory.
package sftp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strings"

	"github.com/pkg/sftp"

	"github.com/waybill-etl/waybill/internal/fault"
	"github.com/waybill-etl/waybill/internal/origin"
)

// Storage is the remote.Storage of SFTP.
type Storage struct{}

func toServerPath(location string) string {
	serverPath := origin.ParseAddress(location).Path
	if origin.Contains("/~", serverPath) {
		return "." + strings.TrimPrefix(serverPath, "/~")
	}
	return cmp.Or(serverPath, "/")
}

// formatVersion has all that the protocol tells of a change: the size, and the time in seconds.
func formatVersion(info fs.FileInfo) string {
	return fmt.Sprintf("%d:%d", info.Size(), info.ModTime().Unix())
}

func newObject(location string, info fs.FileInfo) origin.Object {
	return origin.Object{Path: location, Size: info.Size(), ModTime: info.ModTime(), ChangeTime: info.ModTime(), Version: formatVersion(info)}
}

// Stat implements remote.Storage.
func (Storage) Stat(ctx context.Context, location string) (object origin.Object, err error) {
	err = withClient(ctx, location, func(client *sftp.Client, file string) error {
		info, err := client.Stat(file)
		if errors.Is(err, fs.ErrNotExist) || err == nil && info.IsDir() {
			return fs.ErrNotExist
		} else if err == nil {
			object = newObject(location, info)
		}
		return err
	})
	return object, err
}

// Walk implements remote.Storage. It follows a symbolic link only to a regular file.
func (s Storage) Walk(ctx context.Context, directory string, isSkipped func(string) bool, visit func([]origin.Object)) error {
	var objects []origin.Object
	var subdirectories []string
	err := withClient(ctx, directory, func(client *sftp.Client, serverPath string) error {
		// The client returns a directory only when it has all its pages.
		defer getAccount(origin.ParseAddress(directory)).watchTraffic(func() { visit(nil) })()
		entries, err := client.ReadDirContext(ctx, serverPath)
		if errors.Is(err, fs.ErrNotExist) {
			return fs.ErrNotExist
		}
		for _, info := range entries {
			location := origin.Join(directory, info.Name())
			if info.IsDir() && !isSkipped(location) {
				subdirectories = append(subdirectories, location)
			}
			if info.Mode()&fs.ModeSymlink != 0 {
				target, err := client.Stat(toServerPath(location))
				if err == nil {
					info = target
				} else if !errors.Is(err, fs.ErrNotExist) {
					return err
				}
			}
			if info.Mode().IsRegular() {
				objects = append(objects, newObject(location, info))
			}
		}
		return err
	})
	if err != nil {
		return err
	}
	visit(objects)
	for _, subdirectory := range subdirectories {
		// One that is missing has been removed since it was listed.
		if err := s.Walk(ctx, subdirectory, isSkipped, visit); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("%s: %w", path.Base(subdirectory), err)
		}
	}
	return nil
}

// Download implements remote.Storage.
func (Storage) Download(ctx context.Context, object origin.Object, w io.Writer) error {
	return withClient(ctx, object.Path, func(client *sftp.Client, serverPath string) error {
		file, err := client.Open(serverPath)
		if errors.Is(err, fs.ErrNotExist) {
			return origin.ErrChanged
		} else if err != nil {
			return err
		}
		size, err := file.WriteTo(w)
		err = cmp.Or(err, file.Close())
		// Some servers fail the read of a file that changes.
		if err = cmp.Or(checkUnchanged(client, serverPath, object), err); err != nil || size == object.Size {
			return err
		}
		return fmt.Errorf("the server sent %d of %d bytes", size, object.Size)
	})
}

func checkUnchanged(client *sftp.Client, serverPath string, object origin.Object) error {
	info, err := client.Stat(serverPath)
	if errors.Is(err, fs.ErrNotExist) || err == nil && formatVersion(info) != object.Version {
		return origin.ErrChanged
	}
	return err
}

// Move implements remote.Mover. The protocol has no conditional rename, so it undoes one that took a newer file.
func (Storage) Move(ctx context.Context, object origin.Object, destination string, _ func()) error {
	return withClient(ctx, object.Path, func(client *sftp.Client, source string) error {
		target := toServerPath(destination)
		if err := checkUnchanged(client, source, object); err != nil {
			return err
		}
		if err := client.MkdirAll(path.Dir(target)); err != nil {
			return err
		}
		if err := renameExclusively(client, source, target); err != nil {
			return err
		}
		err := checkUnchanged(client, target, object)
		if errors.Is(err, origin.ErrChanged) && renameExclusively(client, target, source) != nil {
			return fault.NonRetryable("it changed while it was moved, and its new content is at %s", destination)
		}
		return err
	})
}

// renameExclusively looks at target first, because some servers overwrite although the protocol forbids it.
func renameExclusively(client *sftp.Client, source, target string) error {
	if _, err := client.Lstat(target); !errors.Is(err, fs.ErrNotExist) {
		return cmp.Or(err, fs.ErrExist)
	}
	return client.Rename(source, target)
}
