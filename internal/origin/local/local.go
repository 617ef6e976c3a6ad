// Package local lists and opens the files of the local file system.
package local

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"syscall"

	"github.com/waybill-etl/waybill/internal/origin"
	"github.com/waybill-etl/waybill/internal/source"
)

// Origin is the origin.Origin of the local file system.
type Origin struct{}

// Open implements origin.Origin. A denied permission or an invalid zip archive gives a *source.Error.
func (Origin) Open(ctx context.Context, object origin.Object) (origin.Content, error) {
	file, err := openFile(object)
	if err != nil {
		return nil, err
	}
	if object.Member == "" {
		return file, nil
	}
	defer file.Close()
	content, err := readMember(ctx, file, object)
	if err != nil && HasChanged(object) {
		return nil, origin.ErrChanged
	}
	return content, err
}

// Stat returns the file at path, or fs.ErrNotExist.
func Stat(path string) (origin.Object, error) {
	info, err := os.Stat(path)
	if isNotExist(err) {
		return origin.Object{}, fs.ErrNotExist
	} else if err != nil {
		return origin.Object{}, err
	}
	return origin.Object{Path: path, Size: info.Size(), ModTime: info.ModTime(), Version: formatVersion(info)}, nil
}

// HasChanged reports whether the file of object is gone or has another Version.
func HasChanged(object origin.Object) bool {
	info, err := os.Stat(object.Path)
	return err != nil || formatVersion(info) != object.Version
}

func formatVersion(info fs.FileInfo) string {
	stat := info.Sys().(*syscall.Stat_t)
	return fmt.Sprintf("%d:%d:%d:%d", info.Size(), info.ModTime().UnixNano(), getChangeTime(stat).UnixNano(), stat.Ino)
}

// isNotExist also accepts a path whose directory was replaced by a file.
func isNotExist(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// fileContent is an open file with the size at which it was listed.
type fileContent struct {
	file *os.File
	size int64
}

func openFile(object origin.Object) (*fileContent, error) {
	// O_NONBLOCK prevents blocking on a FIFO that has replaced the file.
	file, err := os.OpenFile(object.Path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	switch {
	case isNotExist(err):
		return nil, origin.ErrChanged
	case errors.Is(err, fs.ErrPermission):
		return nil, source.Errorf("permission to read the file is denied")
	case err != nil:
		return nil, err
	}
	info, err := file.Stat()
	if err == nil && formatVersion(info) != object.Version {
		err = origin.ErrChanged
	}
	if err != nil {
		_ = file.Close()
		return nil, err
	}
	return &fileContent{file, object.Size}, nil
}

// ReadAt returns origin.ErrChanged if the file has been truncated.
func (c *fileContent) ReadAt(buffer []byte, offset int64) (int, error) {
	n, err := io.NewSectionReader(c.file, 0, c.size).ReadAt(buffer, offset)
	if errors.Is(err, io.EOF) && offset >= 0 && offset+int64(n) < c.size {
		err = origin.ErrChanged
	}
	return n, err
}

func (c *fileContent) Size() int64  { return c.size }
func (c *fileContent) Close() error { return c.file.Close() }
