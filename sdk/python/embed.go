// Package python carries the Python SDK inside the binary, so that a worker always speaks the
// engine's own version of the protocol, in whatever environment it runs.
package python

import "embed"

// Files holds the package "assay".
//
//go:embed assay/*.py assay/*/*.py
var Files embed.FS
