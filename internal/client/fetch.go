package client

import (
	"context"
	"io"
	"net/http"
)

// Fetch reads a route whose reply is a file.
func (c *Client) Fetch(ctx context.Context, path string) ([]byte, error) {
	body, err := c.open(ctx, http.MethodGet, path, nil)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	return io.ReadAll(body)
}
