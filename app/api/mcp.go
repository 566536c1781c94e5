package api

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"belljar/app/client"
	"belljar/app/mcpserver"
)

func (s *Server) registerMCP() {
	for _, route := range []struct{ method, id, summary string }{
		{http.MethodPost, "mcp-send", "Send a message of the Model Context Protocol"},
		{http.MethodGet, "mcp-listen", "Keep an MCP session's stream open"},
		{http.MethodDelete, "mcp-end", "End an MCP session, and delete its sandbox"},
	} {
		s.handle(anyToken, huma.Operation{
			OperationID: route.id, Method: route.method, Path: "/mcp", Tags: []string{"Agents"}, Summary: route.summary,
			Responses: map[string]*huma.Response{"200": {Description: "As MCP's streamable HTTP transport has it"}},
		}, s.serveMCP)
	}
}

// serveMCP has the tools call the API, so that they pass the same gate as any agent.
func (s *Server) serveMCP(w http.ResponseWriter, r *http.Request) error {
	caller, secret := callerOf(r.Context()), credential(r)
	connect := func(context.Context) (*client.Client, error) {
		if !caller.Owner {
			return client.New(s.URL(), secret), nil
		}
		// A model never gets the owner's rights, even if it was given the token.
		agent, err := s.Tokens.FirstAgentSecret()
		return client.New(s.URL(), agent), err
	}
	return s.MCP.Serve(w, r, mcpserver.Caller{ID: caller.ID, Life: caller.Context()}, mcpserver.Options{Connect: connect, Config: s.config})
}
