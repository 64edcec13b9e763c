// Package examples holds those examples that `assay demo` puts on a server.
package examples

import "embed"

// Files is their folders.
//
//go:embed digits/*.py digits/*.yaml tabular/*.py tabular/*.yaml tabular/*.csv keystrokes/*.py keystrokes/*.yaml eigenfaces/*.py eigenfaces/*.yaml
var Files embed.FS
