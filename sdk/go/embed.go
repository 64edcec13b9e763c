// Package gosdk carries the Go SDK inside the binary, so that an algorithm compiles in any folder.
package gosdk

import "embed"

// Files holds the package "assay" and what it imports.
//
//go:embed assay/*.go assay/internal/*/*.go
var Files embed.FS
