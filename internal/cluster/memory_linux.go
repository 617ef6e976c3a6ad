package cluster

import "golang.org/x/sys/unix"

// The default kind lives in /dev/shm, which in a container is too small for a parallel join.
const sharedMemoryType = "sysv"

// getTotalMemory returns the machine's memory in bytes, or 0 if it is unknown.
func getTotalMemory() uint64 {
	var info unix.Sysinfo_t
	_ = unix.Sysinfo(&info)
	return uint64(info.Totalram) * uint64(info.Unit) //nolint:unconvert // Totalram is 32 bits wide on some platforms.
}
