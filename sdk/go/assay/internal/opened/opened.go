// Package opened lists the paths that package os is asked about. It imports so little that it is
// initialised before any package that can open a file.
package opened

import "sync"

// Access is a path that was opened or, without Read, only examined.
type Access struct {
	Path string
	Read bool
}

var (
	mutex   sync.Mutex
	pending = map[Access]bool{}
)

// Take gives what is new since the last call.
func Take() (accesses []Access) {
	mutex.Lock()
	defer mutex.Unlock()
	for access := range pending {
		accesses = append(accesses, access)
	}
	clear(pending)
	return accesses
}
