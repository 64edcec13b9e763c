package cli

import (
	"net/http"
	"strings"

	"assay/internal/platform"
	"assay/internal/web"
)

// withPages puts the pages beside a server's REST routes.
func (f *serveFlags) withPages(p *platform.Platform, rest *http.ServeMux) http.Handler {
	return f.withRateLimit(p, web.Handler(p, web.Options{Address: f.Address, Secure: f.certificate != "" || strings.HasPrefix(f.url, "https:")}, rest))
}
