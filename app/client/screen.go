package client

import (
	"context"
	"net/http"
)

// SetScreen changes the size of a running Linux sandbox's screen, and leaves its programs open.
func (c *Client) SetScreen(ctx context.Context, ref string, size Screen) error {
	_, err := fetch[Screen](ctx, c, request{method: http.MethodPut, path: sandboxRoute(ref, "screen"), body: size})
	return err
}
