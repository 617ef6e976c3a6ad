package cluster

import "golang.org/x/sys/unix"

const sharedMemoryType = "posix"

// getTotalMemory returns the machine's memory in bytes, or 0 if it is unknown.
func getTotalMemory() uint64 {
	size, _ := unix.SysctlUint64("hw.memsize")
	return size
}
