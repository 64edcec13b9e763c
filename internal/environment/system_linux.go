package environment

import (
	"os"

	"golang.org/x/sys/unix"
)

// flush puts a build on disk before it is marked complete. If it cannot, only a power cut would show.
func flush(folder string) {
	if open, err := os.Open(folder); err == nil {
		_, _ = unix.Syncfs(int(open.Fd())), open.Close()
	}
}
