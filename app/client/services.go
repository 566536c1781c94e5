package client

import (
	"context"
	"net/http"
)

// Forward opens a port on the daemon's loopback that leads into a sandbox.
func (c *Client) Forward(ctx context.Context, ref string, req ForwardRequest) (*Forward, error) {
	return fetch[Forward](ctx, c, request{method: http.MethodPost, path: sandboxRoute(ref, "forwards"), body: req})
}

// Forwards lists a sandbox's forwards.
func (c *Client) Forwards(ctx context.Context, ref string) (*ForwardList, error) {
	return fetch[ForwardList](ctx, c, request{method: http.MethodGet, path: sandboxRoute(ref, "forwards")})
}

// CloseForward ends a forward and its connections.
func (c *Client) CloseForward(ctx context.Context, ref, id string) error {
	return c.send(ctx, request{method: http.MethodDelete, path: sandboxRoute(ref, "forwards", id)})
}

// ServiceLink makes a link to a service, which is a name in the sandbox's services or a port.
func (c *Client) ServiceLink(ctx context.Context, ref, service string, req ServiceLinkRequest) (*ServiceLink, error) {
	return fetch[ServiceLink](ctx, c, request{method: http.MethodPost, path: sandboxRoute(ref, "services", service, "links"), body: req})
}

// ServiceLinks lists the links to a sandbox's services that the caller may revoke.
func (c *Client) ServiceLinks(ctx context.Context, ref string) (*ServiceLinkList, error) {
	return fetch[ServiceLinkList](ctx, c, request{method: http.MethodGet, path: sandboxRoute(ref, "service-links")})
}

// RevokeServiceLink ends a link and its connections.
func (c *Client) RevokeServiceLink(ctx context.Context, ref, service, id string) error {
	return c.send(ctx, request{method: http.MethodDelete, path: sandboxRoute(ref, "services", service, "links", id)})
}
