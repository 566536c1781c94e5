package api

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"
)

// registerTakeover adds the switch. The gate enforces it, through Sandbox.Access.
func (s *Server) registerTakeover() {
	need, tags := ownerOnly.orTicket(GrantOwner), []string{"Takeover"}
	register(s, need, huma.Operation{
		OperationID: "take-over", Method: http.MethodPut, Path: sandboxPath + "/takeover", Tags: tags,
		Summary:     "Shut agents out, and drive",
		Description: "Answers once their calls and streams have ended and their commands are frozen. Nothing typed or shown is then recorded.",
	}, func(ctx context.Context, _ *sandboxRef) (*struct{}, error) {
		return nil, sandboxOf(ctx).TakeOver(ctx, callerOf(ctx).Name)
	})
	register(s, need, huma.Operation{
		OperationID: "hand-back", Method: http.MethodDelete, Path: sandboxPath + "/takeover", Tags: tags,
		Summary: "Let agents in again",
	}, func(ctx context.Context, _ *sandboxRef) (*struct{}, error) {
		return nil, sandboxOf(ctx).HandBack(ctx, callerOf(ctx).Name)
	})
}
