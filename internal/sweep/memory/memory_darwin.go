package memory

import "golang.org/x/sys/unix"

// available is all the memory, since macOS keeps none free but yields it on demand.
func available() int64 {
	size, err := unix.SysctlUint64("hw.memsize")
	if err != nil {
		return unlimited
	}
	return int64(size)
}
