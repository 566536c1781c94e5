package client

import (
	"context"
	"net/http"
)

// SetNetwork replaces a sandbox's rules, for open connections too. It needs the
// owner token.
func (c *Client) SetNetwork(ctx context.Context, ref string, network Network) (*Sandbox, error) {
	return fetch[Sandbox](ctx, c, request{method: http.MethodPut, path: sandboxRoute(ref, "network"), body: network})
}

// ChangeNetwork is like [Client.SetNetwork], but keeps what it does not name.
func (c *Client) ChangeNetwork(ctx context.Context, ref string, change NetworkChange) (*Sandbox, error) {
	return fetch[Sandbox](ctx, c, request{method: http.MethodPatch, path: sandboxRoute(ref, "network"), body: change})
}

// Profiles lists the profiles that the token may name.
func (c *Client) Profiles(ctx context.Context) (*ProfileList, error) {
	return fetch[ProfileList](ctx, c, request{method: http.MethodGet, path: "/v1/profiles"})
}

// Profile returns one profile.
func (c *Client) Profile(ctx context.Context, name string) (*Profile, error) {
	return fetch[Profile](ctx, c, request{method: http.MethodGet, path: route("/v1/profiles", name)})
}

// SetProfile makes or replaces a profile, for sandboxes made from now on. It
// needs the owner token.
func (c *Client) SetProfile(ctx context.Context, name string, profile Profile) (*Profile, error) {
	return fetch[Profile](ctx, c, request{method: http.MethodPut, path: route("/v1/profiles", name), body: profile})
}

// DeleteProfile removes a profile, or puts a built-in one back as it was at
// first. It needs the owner token.
func (c *Client) DeleteProfile(ctx context.Context, name string) error {
	return c.send(ctx, request{method: http.MethodDelete, path: route("/v1/profiles", name)})
}

// ForgetBrowser erases the browser's data that a profile remembers. A sandbox that
// holds it stays signed in, but saves no more. It needs the owner token.
func (c *Client) ForgetBrowser(ctx context.Context, profile string) error {
	return c.send(ctx, request{method: http.MethodDelete, path: route("/v1/profiles", profile, "browser")})
}
