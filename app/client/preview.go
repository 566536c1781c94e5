package client

import (
	"context"
	"net/http"
	"net/url"
	"strconv"
)

// Preview returns a JPEG of the screen that is at most width pixels wide. Unlike
// a screenshot, it does not keep the sandbox from expiring. It needs the owner token.
func (c *Client) Preview(ctx context.Context, ref string, width int) ([]byte, error) {
	resp, err := c.open(ctx, request{method: http.MethodGet, path: sandboxRoute(ref, "preview"), query: url.Values{"width": {strconv.Itoa(width)}}})
	if err != nil {
		return nil, err
	}
	return c.readAll(ctx, resp)
}
