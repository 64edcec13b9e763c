package runner

import (
	"os"

	"golang.org/x/sys/unix"
)

// With this much room, large values cross a line in few turns. The kernel may grant less.
const lineBytes = 1 << 20

// newLine joins the engine and a worker, one way. Large values cross a socket at a third of a pipe's cost,
// but only a pipe can be opened by its path in /dev/fd.
func newLine(toWorker, byPath bool) (reading, writing *os.File, err error) {
	var ends [2]int
	if byPath {
		if err = unix.Pipe2(ends[:], unix.O_CLOEXEC); err == nil {
			_, _ = unix.FcntlInt(uintptr(ends[1]), unix.F_SETPIPE_SZ, lineBytes)
		}
	} else if ends, err = unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0); err == nil {
		_ = unix.SetsockoptInt(ends[1], unix.SOL_SOCKET, unix.SO_SNDBUF, lineBytes)
	}
	if err != nil {
		return nil, nil, err
	}
	ours := ends[0]
	if toWorker {
		ours = ends[1]
	}
	err = unix.SetNonblock(ours, true)
	return os.NewFile(uintptr(ends[0]), "line"), os.NewFile(uintptr(ends[1]), "line"), err
}
