package export

import (
	"errors"
	"io/fs"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// aclAttribute is the extended attribute in which Linux stores a file's access control list.
const aclAttribute = "system.posix_acl_access"

// copyAccess gives file the owner, group, access control list and mode of the file at path, if there is one.
func copyAccess(path string, file *os.File) error {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	stat, mode := info.Sys().(*syscall.Stat_t), info.Mode().Perm()
	// Only root can set another owner.
	_ = file.Chown(int(stat.Uid), -1)
	if file.Chown(-1, int(stat.Gid)) != nil {
		// The file has another group than before, which gets no more access than other users.
		mode &^= 0o070 &^ (mode << 3)
	}
	acl := make([]byte, 64<<10)
	if size, err := unix.Getxattr(path, aclAttribute, acl); err != nil {
		// The file may have inherited the directory's default list.
		_ = unix.Fremovexattr(int(file.Fd()), aclAttribute)
	} else if err := unix.Fsetxattr(int(file.Fd()), aclAttribute, acl[:size], 0); err != nil {
		return err
	}
	// A file system without modes, such as a CIFS mount, may refuse a chmod that changes nothing.
	if current, err := file.Stat(); err != nil || current.Mode().Perm() == mode {
		return err
	}
	return file.Chmod(mode)
}
