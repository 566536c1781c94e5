package api

import (
	"context"
	"net/http"
	"slices"

	"github.com/danielgtaylor/huma/v2"

	"belljar/app/client"
	"belljar/app/fault"
)

func (s *Server) registerScreenSize() {
	register(s, anyToken.orTicket(GrantDrive), huma.Operation{
		OperationID: "set-screen", Method: http.MethodPut, Path: sandboxPath + "/screen", Tags: viewerTags,
		Summary:     "Change the size of a running sandbox's screen",
		Description: "Its programs stay open. Coordinates are those of the new size from the answer on.",
	}, func(ctx context.Context, in *sandboxChange[client.Screen]) (*body[client.Screen], error) {
		if err := s.keepsTasksScreen(ctx, &in.Body); err != nil {
			return nil, err
		}
		return &body[client.Screen]{in.Body}, sandboxOf(ctx).SetScreen(ctx, in.Body)
	})
}

// keepsTasksScreen refuses another size while the built-in agent works, as its model is told the size only once.
func (s *Server) keepsTasksScreen(ctx context.Context, size *client.Screen) error {
	box := sandboxOf(ctx)
	if size == nil || *size == box.View().Screen ||
		!slices.ContainsFunc(s.Tasks.List(box), func(t client.Task) bool { return t.State == client.TaskRunning }) {
		return nil
	}
	return fault.New(fault.Conflict, "The built-in agent is working with the screen as it is.").WithHint("Let its task finish, or stop it.")
}
