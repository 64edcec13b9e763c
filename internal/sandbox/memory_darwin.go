package sandbox

import "golang.org/x/sys/unix"

// Memory is the bytes that this machine has.
func Memory() int64 {
	bytes, _ := unix.SysctlUint64("hw.memsize")
	return int64(bytes)
}
