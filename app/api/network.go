package api

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"belljar/app/client"
	"belljar/app/policy"
)

// registerPolicy adds the routes of what sandboxes may reach.
func (s *Server) registerPolicy() {
	s.registerNetwork()
	s.registerApprovals()
	s.registerBlocked()
	s.registerSecrets()
	s.registerProfiles()
}

// guardOf holds the sandbox that {ref} names to its grants.
func (s *Server) guardOf(ctx context.Context) *policy.Guard { return s.Policy.Of(sandboxOf(ctx)) }

func (s *Server) registerNetwork() {
	tags := []string{"Network"}
	register(s, ownerOnly, huma.Operation{
		OperationID: "set-network", Method: http.MethodPut, Path: sandboxPath + "/network", Tags: tags,
		Summary:     "Replace a sandbox's network rules",
		Description: "It takes effect at once, on open connections too.",
	}, func(ctx context.Context, in *sandboxChange[client.Network]) (*sandboxBody, error) {
		return sandboxAfter(ctx, s.guardOf(ctx).SetNetwork(ctx, in.Body))
	})
	register(s, ownerOnly, huma.Operation{
		OperationID: "change-network", Method: http.MethodPatch, Path: sandboxPath + "/network", Tags: tags,
		Summary: "Add and remove some of a sandbox's network rules",
	}, func(ctx context.Context, in *sandboxChange[client.NetworkChange]) (*sandboxBody, error) {
		return sandboxAfter(ctx, s.guardOf(ctx).ChangeNetwork(ctx, in.Body))
	})
}
