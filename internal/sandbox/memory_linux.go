package sandbox

import "golang.org/x/sys/unix"

// Memory is the bytes that this machine has.
func Memory() int64 {
	var info unix.Sysinfo_t
	_ = unix.Sysinfo(&info) // it fails only for a bad address
	return int64(info.Totalram) * int64(info.Unit)
}
