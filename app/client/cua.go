package client

import (
	"context"
	"net/http"
	"time"
)

// CuaLinkRequest is the body of POST S/cua-links.
type CuaLinkRequest struct {
	TTLS int `json:"ttl_s,omitempty" doc:"How long the link works: 60 to 86400 seconds; 3600 if left out."`
}

// CuaLink is a base URL that serves Cua's /cmd, /ws, /status and /commands for one
// sandbox. Whoever has the URL can use that sandbox as an agent does.
type CuaLink struct {
	ID        string    `json:"id"`
	URL       string    `json:"url" doc:"It holds a secret, and is shown this once."`
	ExpiresAt time.Time `json:"expires_at" doc:"When it stops working, on open connections too."`
}

// CreateCuaLink makes a link for a Cua client.
func (c *Client) CreateCuaLink(ctx context.Context, ref string, req CuaLinkRequest) (*CuaLink, error) {
	return fetch[CuaLink](ctx, c, request{method: http.MethodPost, path: sandboxRoute(ref, "cua-links"), body: req})
}

// RevokeCuaLink ends a link and its connections.
func (c *Client) RevokeCuaLink(ctx context.Context, ref, id string) error {
	return c.send(ctx, request{method: http.MethodDelete, path: sandboxRoute(ref, "cua-links", id)})
}
