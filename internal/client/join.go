package client

import (
	"context"
	"io"
	"net/http"

	"assay/internal/api"
	"assay/internal/fault"
	"assay/internal/runner/remote"
)

// Join offers this host as a worker, and gives the connection over which its work comes.
func (c *Client) Join(ctx context.Context, offer remote.Offer) (io.ReadWriteCloser, error) {
	request, err := c.request(ctx, http.MethodPost, api.JoinPath, offer)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Connection", "Upgrade")
	request.Header.Set("Upgrade", remote.Protocol)
	// Only HTTP/1 can upgrade a connection. The server may first wait for a silent namesake.
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, TLSHandshakeTimeout: remote.Silence, ResponseHeaderTimeout: 3 * remote.Silence, DisableKeepAlives: true}
	body, err := c.answer(&http.Client{Transport: transport}, request)
	if connection, upgraded := body.(io.ReadWriteCloser); upgraded || err != nil {
		return connection, err
	}
	_ = body.Close()
	return nil, fault.New(fault.Invalid, "%s is not an Assay server", c.Server)
}
