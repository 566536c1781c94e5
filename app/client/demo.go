package client

import (
	"context"
	"net/http"
)

// DemoRequest is the body of POST /v1/demo.
type DemoRequest struct {
	Quick bool `json:"quick,omitempty" doc:"Leave out the pauses in which a person reads."`
}

// StartDemo has a scripted agent show what Belljar is for, with no key and no
// network. It returns at once with the task, which [Client.FollowTask] follows. If
// the demo is playing already, that one is returned. It needs the owner token.
func (c *Client) StartDemo(ctx context.Context, req DemoRequest) (*Task, error) {
	return fetch[Task](ctx, c, request{method: http.MethodPost, path: "/v1/demo", body: req})
}
