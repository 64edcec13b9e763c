// Command assay runs experiments so that nothing is computed twice and no result is stale.
package main

import (
	"os"

	"assay/internal/cli"
)

func main() { os.Exit(cli.Main()) }
