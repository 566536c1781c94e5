package api

import (
	"cmp"
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"belljar/app/client"
	"belljar/app/remotes"
)

func createFar(ctx context.Context, seat *remotes.Seat, in *createInput, status int) (out *createOutput, err error) {
	call := remotes.Call{Path: "/v1/sandboxes?wait=" + in.Wait, Header: http.Header{}}
	if in.RetryKey != "" {
		call.Header.Set("Idempotency-Key", in.RetryKey)
	}
	err = seat.Create(ctx, call, in.Body, func(made client.Sandbox) error {
		out = &createOutput{Status: status, Location: "/v1/sandboxes/" + made.ID, Body: made}
		return nil
	})
	return out, err
}

// leaseFar holds a lease on the other machine for as long as its own is held. A
// short loss of the network must not delete the sandbox.
func (s *Server) leaseFar(ctx context.Context, seat *remotes.Seat, req client.CreateRequest) *huma.StreamResponse {
	return &huma.StreamResponse{Body: func(call huma.Context) {
		r, w := humago.Unwrap(call)
		err := seat.Create(ctx, remotes.Call{Path: "/v1/leases", Lasting: true}, req, func(made client.Sandbox) error {
			return cmp.Or(sendJSON(w, made), http.NewResponseController(w).Flush())
		})
		if err != nil {
			s.fail(w, r, err)
		}
	}}
}
