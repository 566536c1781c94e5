package client

import (
	"context"
	"net/http"
	"time"
)

// How a sandbox's machine started. There may be more.
const (
	StartedCold  = "cold"  // it booted
	StartedWarm  = "warm"  // from a template
	StartedSpare = "spare" // it was booted beforehand
	StartedPool  = "pool"  // it was waiting in a pool
	StartedSaved = "saved" // from the memory of a checkpoint, another sandbox or a suspend
)

// PoolRequest describes a pool.
type PoolRequest struct {
	Size    int           `json:"size" doc:"How many sandboxes it keeps ready when there is no demand."`
	Max     int           `json:"max,omitempty" doc:"How many it grows to under demand; size if left out."`
	Sandbox CreateRequest `json:"sandbox,omitzero" doc:"What its sandboxes are. With agents, agent tokens can see the pool and take from it."`
}

// Pool keeps sandboxes running until they are asked for.
type Pool struct {
	Name    string        `json:"name"`
	Size    int           `json:"size"`
	Max     int           `json:"max"`
	Sandbox CreateRequest `json:"sandbox"`
	Ready   int           `json:"ready" doc:"How many can be taken now."`
	Wanted  int           `json:"wanted" doc:"How many it is filling up to, from size to max."`
	Problem string        `json:"problem,omitempty" doc:"Why it cannot fill up at present."`
}

// PoolList is the answer to a listing.
type PoolList struct {
	Pools []Pool `json:"pools"`
}

// Template is a saved desktop that sandboxes of one image and shape start from.
type Template struct {
	Image    string    `json:"image"`
	CPUs     int       `json:"cpus"`
	MemoryMB int       `json:"memory_mb"`
	DiskGB   int       `json:"disk_gb"`
	Screen   Screen    `json:"screen"`
	Ready    bool      `json:"ready" doc:"False while it is being made."`
	Settled  bool      `json:"settled" doc:"True once it was saved again, after the browser had done its start-up work."`
	UsedAt   time.Time `json:"used_at"`
}

// TemplateList has the most recently used first.
type TemplateList struct {
	Templates []Template `json:"templates"`
}

// Pools lists the pools that the token may take from.
func (c *Client) Pools(ctx context.Context) (*PoolList, error) {
	return fetch[PoolList](ctx, c, request{method: http.MethodGet, path: "/v1/pools"})
}

// Pool returns one pool. [CreateRequest.Pool] takes a sandbox from it.
func (c *Client) Pool(ctx context.Context, name string) (*Pool, error) {
	return fetch[Pool](ctx, c, request{method: http.MethodGet, path: route("/v1/pools", name)})
}

// SetPool makes or replaces a pool, which then fills in the background. It needs
// the owner token.
func (c *Client) SetPool(ctx context.Context, name string, pool PoolRequest) (*Pool, error) {
	return fetch[Pool](ctx, c, request{method: http.MethodPut, path: route("/v1/pools", name), body: pool})
}

// DeletePool ends a pool, but no sandbox that was taken from it. It needs the owner token.
func (c *Client) DeletePool(ctx context.Context, name string) error {
	return c.send(ctx, request{method: http.MethodDelete, path: route("/v1/pools", name)})
}

// Templates lists the templates. It needs the owner token.
func (c *Client) Templates(ctx context.Context) (*TemplateList, error) {
	return fetch[TemplateList](ctx, c, request{method: http.MethodGet, path: "/v1/templates"})
}
