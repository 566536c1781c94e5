package client

import (
	"context"
	"net/http"
	"net/url"
	"strconv"
)

// BlockedHost is a host that a sandbox tried to reach, and has not.
type BlockedHost struct {
	Host    string `json:"host" doc:"With its port, such as b.test:443. The guest chose it."`
	Reason  string `json:"reason,omitempty" doc:"Why it was refused, in words that follow \"because\"."`
	Asking  bool   `json:"asking" doc:"The owner has a question about it."`
	Waiting bool   `json:"waiting" doc:"A connection is held for the answer."`
}

// BlockedList is the answer to GET S/blocked, oldest first.
type BlockedList struct {
	Hosts []BlockedHost `json:"hosts"`
	Last  int64         `json:"last" doc:"Send it as after, to get only later ones and those that still wait."`
}

// Blocked lists the hosts that the gate has refused or held since an earlier list,
// whose Last is given as after. It leaves out those of a takeover.
func (c *Client) Blocked(ctx context.Context, ref string, after int64) (*BlockedList, error) {
	query := url.Values{"after": {strconv.FormatInt(after, 10)}}
	return fetch[BlockedList](ctx, c, request{method: http.MethodGet, path: sandboxRoute(ref, "blocked"), query: query})
}
