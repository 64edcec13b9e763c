//go:build !linux

package runner

import "os"

func newLine(_, _ bool) (reading, writing *os.File, _ error) { return os.Pipe() }
