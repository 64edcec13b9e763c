// Package rsdk carries the R SDK inside the binary, so that users need not install it.
package rsdk

import "embed"

// Files holds the source of the R package "assay".
//
//go:embed assay/DESCRIPTION assay/NAMESPACE assay/R/*.R assay/inst/*.R
var Files embed.FS
