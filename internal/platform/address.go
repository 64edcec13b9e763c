package platform

import (
	"net/netip"
	"net/url"
)

// InTheClear reports whether what is sent to an address would leave this machine without TLS.
func InTheClear(address *url.URL) bool {
	ip, _ := netip.ParseAddr(address.Hostname())
	return address.Scheme == "http" && !ip.IsLoopback() && address.Hostname() != "localhost"
}
