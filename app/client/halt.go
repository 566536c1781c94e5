package client

import (
	"context"
	"net/http"
)

// EventAgents is the type of an [Event] that says that all agents were stopped,
// or may work again. Only the owner gets it.
const EventAgents = "agents"

// AgentsStopped is among the warnings of a [SandboxList] for as long as all agents are stopped.
const AgentsStopped = "All agents are stopped, until you let them work again."

// AgentsState is the answer to GET /v1/agents/stop.
type AgentsState struct {
	Stopped bool `json:"stopped"`
}

const stopRoute = "/v1/agents/stop"

// Agents says whether all agents are stopped.
func (c *Client) Agents(ctx context.Context) (*AgentsState, error) {
	return fetch[AgentsState](ctx, c, request{method: http.MethodGet, path: stopRoute})
}

// StopAgents shuts every agent out until [Client.ReleaseAgents], ends running
// tasks and freezes agents' commands. Both need the owner token, and are safe to repeat.
func (c *Client) StopAgents(ctx context.Context) error {
	return c.send(ctx, request{method: http.MethodPut, path: stopRoute})
}

// ReleaseAgents lets agents work again.
func (c *Client) ReleaseAgents(ctx context.Context) error {
	return c.send(ctx, request{method: http.MethodDelete, path: stopRoute})
}
