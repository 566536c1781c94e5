package client

import (
	"context"
	"net/http"
	"net/url"
	"strconv"
	"time"
)

// Approvals lists the questions that wait for the owner. It needs the owner token.
func (c *Client) Approvals(ctx context.Context) (*ApprovalList, error) {
	return fetch[ApprovalList](ctx, c, request{method: http.MethodGet, path: "/v1/approvals"})
}

// Answer allows or refuses what an approval asks for. It needs the owner token.
func (c *Client) Answer(ctx context.Context, id string, answer Answer) (*Answered, error) {
	return fetch[Answered](ctx, c, request{method: http.MethodPost, path: route("/v1/approvals", id), body: answer})
}

// RequestApproval asks the owner for a host, a folder, a secret or a takeover,
// and returns at once.
func (c *Client) RequestApproval(ctx context.Context, ref string, req ApprovalRequest) (*Approval, error) {
	return fetch[Approval](ctx, c, request{method: http.MethodPost, path: sandboxRoute(ref, "approvals"), body: req})
}

// Approval reads one of a sandbox's approvals. While that is pending, it waits
// for the answer for up to patience, in whole seconds.
func (c *Client) Approval(ctx context.Context, ref, id string, patience time.Duration) (*Approval, error) {
	query := url.Values{"wait_s": {strconv.Itoa(int(patience / time.Second))}}
	return fetch[Approval](ctx, c, request{method: http.MethodGet, path: sandboxRoute(ref, "approvals", id), query: query})
}
