package client

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
)

// Lease keeps a sandbox in being.
type Lease struct {
	// Sandbox is as it was when it was made. [Client.WaitReady] follows it.
	Sandbox Sandbox
	stream  io.Closer
}

// Lease starts making a sandbox that the daemon deletes once the lease is closed,
// ctx ends or this program does, however that happens. During a takeover the daemon
// waits for the hand-back, and it leaves a sandbox that is held to the owner.
func (c *Client) Lease(ctx context.Context, req CreateRequest) (*Lease, error) {
	resp, err := c.open(ctx, request{method: http.MethodPost, path: "/v1/leases", body: req}) //nolint:bodyclose // The lease closes it.
	if err != nil {
		return nil, err
	}
	lease := &Lease{stream: resp.Body}
	if err := json.NewDecoder(resp.Body).Decode(&lease.Sandbox); err != nil {
		lease.Close()
		return nil, c.connectionError(ctx, err)
	}
	return lease, nil
}

// Close does not wait for the sandbox to be gone.
func (l *Lease) Close() { _ = l.stream.Close() }
