package api

import (
	"context"
	"errors"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"belljar/app/client"
	"belljar/app/fault"
)

func (s *Server) registerDemo() {
	register(s, ownerOnly, huma.Operation{
		OperationID: "start-demo", Method: http.MethodPost, Path: "/v1/demo", Tags: taskTags, DefaultStatus: http.StatusCreated,
		Summary:     "Play the demo",
		Description: "Answers at once with a scripted task, in a sandbox of its own. It needs no key and no network. If it is playing already, that one is returned.",
	}, func(ctx context.Context, in *struct{ Body client.DemoRequest }) (*body[client.Task], error) {
		if s.Halt.Stopped() {
			return nil, fault.New(fault.Conflict, "All agents are stopped, and the demo's is one of them.").WithHint("Let agents work again first.")
		}
		task, err := s.Demo.Start(ctx, in.Body)
		// The demo is a client of this API, and passes on what that refuses.
		if refusal, ok := errors.AsType[*client.Error](err); ok {
			err = fault.New(fault.Code(refusal.Code), "%s", refusal.Detail).WithHint("%s", refusal.Hint)
		}
		return &body[client.Task]{task}, err
	})
}
