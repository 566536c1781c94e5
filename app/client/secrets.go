package client

import (
	"context"
	"net/http"
)

// Secrets lists the secrets, without their values. Like every call about
// secrets, it needs the owner token.
func (c *Client) Secrets(ctx context.Context) (*SecretList, error) {
	return fetch[SecretList](ctx, c, request{method: http.MethodGet, path: "/v1/secrets"})
}

// SetSecret stores or changes a secret, for running sandboxes too.
func (c *Client) SetSecret(ctx context.Context, name string, req SecretRequest) (*Secret, error) {
	return fetch[Secret](ctx, c, request{method: http.MethodPut, path: route("/v1/secrets", name), body: req})
}

// DeleteSecret forgets a secret and revokes it from every sandbox.
func (c *Client) DeleteSecret(ctx context.Context, name string) error {
	return c.send(ctx, request{method: http.MethodDelete, path: route("/v1/secrets", name)})
}

// GrantSecret gives a sandbox a placeholder, which programs started from now on see.
func (c *Client) GrantSecret(ctx context.Context, ref, name string) (*Sandbox, error) {
	return fetch[Sandbox](ctx, c, request{method: http.MethodPut, path: sandboxRoute(ref, "secrets", name)})
}

// RevokeSecret makes a sandbox's placeholder worthless at once.
func (c *Client) RevokeSecret(ctx context.Context, ref, name string) (*Sandbox, error) {
	return fetch[Sandbox](ctx, c, request{method: http.MethodDelete, path: sandboxRoute(ref, "secrets", name)})
}
