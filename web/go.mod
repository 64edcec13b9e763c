// This keeps `go test ./...` out of node_modules.
module assay/web
