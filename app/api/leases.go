package api

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"belljar/app/client"
	"belljar/app/sandbox"
)

func (s *Server) registerLeases() {
	register(s, anyToken, huma.Operation{
		OperationID: "lease-sandbox", Method: http.MethodPost, Path: "/v1/leases", Tags: []string{"Sandboxes"},
		Summary:     "Make a sandbox that lasts as long as this call",
		Description: "The answer starts at once with the sandbox, on one line, and stays open. When the connection ends, the sandbox is deleted.",
		Responses:   map[string]*huma.Response{"200": {Description: "It is starting", Content: content[client.Sandbox](s, "application/json")}},
	}, s.lease)
}

func (s *Server) lease(ctx context.Context, in *body[client.CreateRequest]) (*huma.StreamResponse, error) {
	if in.Body.Persistent != nil && *in.Body.Persistent {
		return nil, invalidf("A leased sandbox cannot be persistent.").WithHint("POST /v1/sandboxes makes one that is.")
	}
	in.Body.Persistent = new(false)
	if seat, err := s.place(ctx, in.Body); err != nil {
		return nil, err
	} else if seat != nil {
		return s.leaseFar(ctx, seat, in.Body), nil
	}
	made, err := s.Sandboxes.CreateAsync(ctx, sandbox.Order{Caller: callerOf(ctx), Request: in.Body})
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, made.Abandon)
	return &huma.StreamResponse{Body: func(call huma.Context) {
		_, w := humago.Unwrap(call)
		if sendJSON(w, sandbox.ViewFor(callerOf(ctx), made.View())) != nil || http.NewResponseController(w).Flush() != nil {
			return
		}
		select {
		case <-ctx.Done():
		case <-made.Context().Done():
		}
	}}, nil
}
