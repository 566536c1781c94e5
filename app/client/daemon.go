package client

import (
	"context"
	"net/http"
)

// Health says that the daemon answers, and which version it is.
func (c *Client) Health(ctx context.Context) (*Health, error) {
	return fetch[Health](ctx, c, request{method: http.MethodGet, path: "/healthz"})
}

// Doctor says what this computer can run.
func (c *Client) Doctor(ctx context.Context) (*Doctor, error) {
	return fetch[Doctor](ctx, c, request{method: http.MethodGet, path: "/v1/doctor"})
}

// Limits lists every cap on size, count and retention.
func (c *Client) Limits(ctx context.Context) (*LimitList, error) {
	return fetch[LimitList](ctx, c, request{method: http.MethodGet, path: "/v1/limits"})
}

// Images lists the guest images in the store.
func (c *Client) Images(ctx context.Context) (*ImageList, error) {
	return fetch[ImageList](ctx, c, request{method: http.MethodGet, path: "/v1/images"})
}

// OpenAPI returns the description of every route, as JSON.
func (c *Client) OpenAPI(ctx context.Context) ([]byte, error) {
	resp, err := c.open(ctx, request{method: http.MethodGet, path: "/openapi.json"})
	if err != nil {
		return nil, err
	}
	return c.readAll(ctx, resp)
}

// CreateToken makes one more agent token. It needs the owner token.
func (c *Client) CreateToken(ctx context.Context, req TokenRequest) (*Token, error) {
	return fetch[Token](ctx, c, request{method: http.MethodPost, path: "/v1/tokens", body: req})
}

// Tokens lists the agent tokens, without their values. It needs the owner token.
func (c *Client) Tokens(ctx context.Context) (*TokenList, error) {
	return fetch[TokenList](ctx, c, request{method: http.MethodGet, path: "/v1/tokens"})
}

// DeleteToken revokes an agent token. It needs the owner token.
func (c *Client) DeleteToken(ctx context.Context, name string) error {
	return c.send(ctx, request{method: http.MethodDelete, path: route("/v1/tokens", name)})
}

// Quit stops the daemon, and with it every sandbox; only the persistent ones
// keep their files. It needs the owner token. A client from [Connect] returns
// when the daemon is gone, and one from [New] when it has agreed to go.
func (c *Client) Quit(ctx context.Context) error {
	err := c.send(ctx, request{method: http.MethodPost, path: "/v1/quit"})
	c.Close()
	for err == nil && c.gone != nil && !c.gone() {
		err = sleep(ctx, pollInterval)
	}
	return err
}
