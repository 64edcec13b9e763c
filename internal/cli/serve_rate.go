package cli

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/spf13/cobra"

	"assay/internal/api"
	"assay/internal/platform"
	"assay/internal/web"
)

var requestsPerSecond int

func init() {
	moreServeFlags = append(moreServeFlags, func(command *cobra.Command) {
		command.Flags().IntVar(&requestsPerSecond, "rate", 500, "allow each user, and each address without one, `N` requests a second; 0 for no limit")
	})
}

func (f *serveFlags) withRateLimit(p *platform.Platform, site http.Handler) http.Handler {
	limit := &api.RateLimit{
		PerSecond: requestsPerSecond, Address: f.Address,
		Secret: func(r *http.Request) string {
			return cmp.Or(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "), web.SessionSecret(r))
		},
		User: func(r *http.Request, secret string) string {
			if user, _ := p.Accounts.Authenticate(r.Context(), secret); user != nil {
				return user.Name
			}
			return ""
		},
	}
	return limit.Around(site)
}
