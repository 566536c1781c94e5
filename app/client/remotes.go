package client

import (
	"context"
	"net/http"
	"strings"
)

// A location is where a sandbox runs: Local, or DirectPrefix and the name of an
// attached machine. The ID of all that is on such a machine starts with its location.
const (
	Local        = "local"
	DirectPrefix = "direct:"
)

// IsRemote reports whether a location, an ID or a ref is one of another machine.
func IsRemote(ref string) bool {
	return strings.HasPrefix(strings.ToLower(strings.TrimSpace(ref)), DirectPrefix)
}

// Title is the name to show: direct:machine:name for a sandbox of another machine.
func (s Sandbox) Title() string {
	if s.Ref != "" {
		return s.Ref
	}
	return s.Name
}

// Remote is another machine's daemon, attached to this one.
type Remote struct {
	Name        string `json:"name"`
	Location    string `json:"location" doc:"direct:NAME, which a create's on takes."`
	URL         string `json:"url,omitempty" doc:"Owner only."`
	Fingerprint string `json:"fingerprint,omitempty" doc:"Owner only: of its pinned certificate."`
	Role        string `json:"role,omitempty" doc:"Owner only: what the token is there, owner or agent."`
	Agents      bool   `json:"agents" doc:"It is offered to this computer's agent tokens."`
	Online      bool   `json:"online"`
	Problem     string `json:"problem,omitempty" doc:"Why it is not online, in plain words."`
}

// RemoteList is the answer to GET /v1/remotes.
type RemoteList struct {
	Remotes []Remote `json:"remotes"`
}

// RemoteSettings say how a machine is reached. An update keeps what is left out.
type RemoteSettings struct {
	URL         string `json:"url,omitempty" doc:"https, or http to the loopback end of an SSH tunnel."`
	Token       string `json:"token,omitempty" doc:"One of that machine's. No route returns it."`
	Fingerprint string `json:"fingerprint,omitempty" doc:"The SHA-256 of its certificate, which https needs."`
	Agents      *bool  `json:"agents,omitempty" doc:"Offer it to this computer's agent tokens. That needs its owner token."`
}

// RemoteRequest is the body of POST /v1/remotes.
type RemoteRequest struct {
	Name string `json:"name" doc:"Letters, digits, - and _; 63 at most; case does not matter."`
	RemoteSettings
}

// Listener is where other machines reach this daemon, over TLS.
type Listener struct {
	Address     string `json:"address" doc:"Such as 0.0.0.0:7734, or off."`
	Fingerprint string `json:"fingerprint,omitempty" readOnly:"true" doc:"The SHA-256 of this daemon's certificate."`
	Problem     string `json:"problem,omitempty" readOnly:"true" doc:"Why it is off although the setting names an address."`
}

// Remotes lists the attached machines that the token may use, and whether each answers.
func (c *Client) Remotes(ctx context.Context) (*RemoteList, error) {
	return fetch[RemoteList](ctx, c, request{method: http.MethodGet, path: "/v1/remotes"})
}

// AddRemote attaches a machine, which must answer. It needs the owner token, as do the calls below.
func (c *Client) AddRemote(ctx context.Context, req RemoteRequest) (*Remote, error) {
	return fetch[Remote](ctx, c, request{method: http.MethodPost, path: "/v1/remotes", body: req})
}

// UpdateRemote changes how a machine is reached, or whether agents may use it.
func (c *Client) UpdateRemote(ctx context.Context, name string, req RemoteSettings) (*Remote, error) {
	return fetch[Remote](ctx, c, request{method: http.MethodPatch, path: route("/v1/remotes", name), body: req})
}

// RemoveRemote detaches a machine and forgets its token. Its sandboxes run on.
func (c *Client) RemoveRemote(ctx context.Context, name string) error {
	return c.send(ctx, request{method: http.MethodDelete, path: route("/v1/remotes", name)})
}

// Listener says where other machines reach this daemon.
func (c *Client) Listener(ctx context.Context) (*Listener, error) {
	return fetch[Listener](ctx, c, request{method: http.MethodGet, path: "/v1/listener"})
}

// SetListener lets other machines reach this daemon at an address, or with "off" at none.
func (c *Client) SetListener(ctx context.Context, address string) (*Listener, error) {
	return fetch[Listener](ctx, c, request{method: http.MethodPut, path: "/v1/listener", body: Listener{Address: address}})
}
