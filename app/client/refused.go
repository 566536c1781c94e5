package client

import (
	"context"
	"net/http"
	"net/url"
)

// AskAgain takes back the owner's no to a host in [Sandbox.Refused], or for "" every
// no of the sandbox. That allows nothing: it may ask again. It needs the owner token.
func (c *Client) AskAgain(ctx context.Context, ref, host string) (*Sandbox, error) {
	query := url.Values{}
	if host != "" {
		query.Set("host", host)
	}
	return fetch[Sandbox](ctx, c, request{method: http.MethodDelete, path: sandboxRoute(ref, "refused"), query: query})
}
