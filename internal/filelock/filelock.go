// Package filelock keeps processes of one machine apart by locks on files. A lock lasts until its
// file is closed, by the holder and by every child that inherited it.
package filelock

import (
	"context"
	"errors"
	"os"
	"syscall"
	"time"
)

// Mode says whom a lock keeps out.
type Mode int

const (
	Shared    Mode = syscall.LOCK_SH // only those who want it exclusively
	Exclusive Mode = syscall.LOCK_EX
)

// Try locks a file, which it makes if need be. It gives nil when another has the lock.
func Try(path string, mode Mode) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	} else if err = syscall.Flock(int(file.Fd()), int(mode)|syscall.LOCK_NB); err == nil {
		return file, nil
	} else if errors.Is(err, syscall.EWOULDBLOCK) {
		err = nil
	}
	return nil, errors.Join(err, file.Close())
}

// Wait tries until it has the lock or ctx ends. After a second it calls waiting once, unless that is nil.
func Wait(ctx context.Context, path string, mode Mode, waiting func()) (*os.File, error) {
	for start := time.Now(); ; {
		if file, err := Try(path, mode); file != nil || err != nil {
			return file, err
		} else if waiting != nil && time.Since(start) > time.Second {
			waiting()
			waiting = nil
		}
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-time.After(20 * time.Millisecond):
		}
	}
}
