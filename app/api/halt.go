package api

import (
	"context"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"belljar/app/client"
	"belljar/app/sandbox"
)

func (s *Server) registerHalt() {
	const path = "/v1/agents/stop"
	tags := []string{"Takeover"}
	register(s, anyToken, huma.Operation{
		OperationID: "get-agents-stop", Method: http.MethodGet, Path: path, Tags: tags,
		Summary: "Say whether all agents are stopped",
	}, func(context.Context, *struct{}) (*body[client.AgentsState], error) {
		return &body[client.AgentsState]{client.AgentsState{Stopped: s.Halt.Stopped()}}, nil
	})
	register(s, ownerOnly, huma.Operation{
		OperationID: "stop-agents", Method: http.MethodPut, Path: path, Tags: tags,
		Summary:     "Stop all agents",
		Description: "Agent tokens can then only list, tasks end, and every sandbox is taken over. It outlasts the daemon.",
	}, func(ctx context.Context, _ *struct{}) (*struct{}, error) { return nil, s.Halt.Stop(ctx) })
	register(s, ownerOnly, huma.Operation{
		OperationID: "release-agents", Method: http.MethodDelete, Path: path, Tags: tags,
		Summary: "Let agents work again",
	}, func(ctx context.Context, _ *struct{}) (*struct{}, error) { return nil, s.Halt.Release(ctx) })
}

// untilHalted returns a context that has ended if stopped agents may not make the
// request. One for a sandbox also ends when they are stopped; a lease must not,
// as that would delete its sandbox.
func (s *Server) untilHalted(ctx context.Context, need access, r *http.Request) (context.Context, context.CancelFunc) {
	p, working := passOf(ctx), s.Halt.Working()
	// Whoever made a Cua link, it is an agent that uses it.
	agent := !p.caller.Owner || need.cuaLink || r.Pattern == http.MethodPost+" "+sandboxPath+"/tasks"
	switch {
	case !agent, need.status:
	case p.sandbox != nil, strings.Contains(r.Pattern, sandboxPath):
		return sandbox.Within(ctx, working)
	case r.Method == http.MethodGet, strings.HasSuffix(r.Pattern, " /mcp"): // MCP's tools come back through this gate.
	case working.Err() != nil:
		return sandbox.Within(ctx, working)
	}
	return ctx, func() {}
}
