package client

import (
	"context"
	"net/http"
)

// StreamSpeed is the throughput of the stream between the daemon and a guest.
type StreamSpeed struct {
	ToGuest   float64 `json:"to_guest_mib_per_s"`
	FromGuest float64 `json:"from_guest_mib_per_s"`
}

// SpeedTest sends 200 MiB each way. It needs the owner token.
func (c *Client) SpeedTest(ctx context.Context, ref string) (*StreamSpeed, error) {
	return fetch[StreamSpeed](ctx, c, request{method: http.MethodPost, path: sandboxRoute(ref, "speed-test")})
}
