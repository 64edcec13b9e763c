package client

import (
	"context"
	"io"
)

// Download reads a reply that is not JSON.
func (c *Client) Download(ctx context.Context, method, path string) ([]byte, error) {
	body, err := c.open(ctx, method, path, nil)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	return io.ReadAll(body)
}
