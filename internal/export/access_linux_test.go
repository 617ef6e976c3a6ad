package export

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"
)

func TestReplacedFileKeepsItsGroupAndACL(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.csv")
	requireNoError(t, writeText(path, "old", nil))
	groups, err := os.Getgroups()
	requireNoError(t, err)
	group := os.Getgid()
	if os.Getuid() == 0 {
		group = 4321
	} else if len(groups) > 0 {
		group = groups[len(groups)-1]
	}
	requireNoError(t, os.Chown(path, -1, group))
	// user::rw-, user:1234:r--, group::---, mask::r--, other::---
	const noID = 1<<32 - 1
	acl, err := binary.Append([]byte{2, 0, 0, 0}, binary.LittleEndian, []struct {
		Tag, Permissions uint16
		ID               uint32
	}{{0x01, 6, noID}, {0x02, 4, 1234}, {0x04, 0, noID}, {0x10, 4, noID}, {0x20, 0, noID}})
	requireNoError(t, err)
	requireNoError(t, unix.Setxattr(path, aclAttribute, acl, 0))

	requireNoError(t, writeText(path, "new", nil))
	var stat unix.Stat_t
	requireNoError(t, unix.Stat(path, &stat))
	assertEqual(t, "group and mode", []uint32{stat.Gid, stat.Mode & 0o777}, []uint32{uint32(group), 0o640})
	actual := make([]byte, len(acl))
	_, err = unix.Getxattr(path, aclAttribute, actual)
	requireNoError(t, err)
	assertEqual(t, "access control list", actual, acl)
}
