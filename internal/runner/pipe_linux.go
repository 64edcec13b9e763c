package runner

import (
	"os"

	"golang.org/x/sys/unix"
)

// widen lets a pipe hold more, so that large values cross it in fewer turns. It may be refused.
func widen(pipe *os.File) { _, _ = unix.FcntlInt(pipe.Fd(), unix.F_SETPIPE_SZ, 1<<20) }
