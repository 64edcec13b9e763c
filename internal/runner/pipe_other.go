//go:build !linux

package runner

import "os"

func widen(*os.File) {}
