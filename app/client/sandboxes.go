package client

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
)

// CreateOption changes how a create is sent.
type CreateOption func(http.Header)

// IdempotencyKey makes a create safe to repeat: one key makes one sandbox.
func IdempotencyKey(key string) CreateOption {
	return func(h http.Header) { h.Set("Idempotency-Key", key) }
}

// Create makes a sandbox and returns when it is ready.
func (c *Client) Create(ctx context.Context, req CreateRequest, options ...CreateOption) (*Sandbox, error) {
	return c.create(ctx, req, nil, options)
}

// CreateAsync starts making a sandbox and returns at once. [Client.WaitReady]
// follows it and [Client.Delete] cancels it.
func (c *Client) CreateAsync(ctx context.Context, req CreateRequest, options ...CreateOption) (*Sandbox, error) {
	return c.create(ctx, req, url.Values{"wait": {"false"}}, options)
}

func (c *Client) create(ctx context.Context, req CreateRequest, query url.Values, options []CreateOption) (*Sandbox, error) {
	header := http.Header{}
	for _, option := range options {
		option(header)
	}
	return fetch[Sandbox](ctx, c, request{method: http.MethodPost, path: "/v1/sandboxes", query: query, header: header, body: req})
}

// WaitReady returns when the sandbox is ready, or with an error if it stops or
// is deleted first. It reports each step to progress, which may be nil.
func (c *Client) WaitReady(ctx context.Context, ref string, progress func(Progress)) (*Sandbox, error) {
	// Listening starts before looking, so that no change falls in between.
	events, err := c.Events(ctx)
	if err != nil {
		return nil, err
	}
	defer events.Close()
	sandbox, err := c.Get(ctx, ref)
	var last Progress
	for ; err == nil; sandbox, err = c.nextState(ctx, events, sandbox) {
		switch {
		case sandbox.Phase == Ready:
			return sandbox, nil
		case sandbox.Phase == Stopped:
			return nil, stoppedError(sandbox)
		case progress != nil && sandbox.Progress != nil && *sandbox.Progress != last:
			last = *sandbox.Progress
			progress(last)
		}
	}
	return nil, err
}

// nextState waits for the sandbox to change. An event may be older than what is
// known already, so it is only the signal to look again.
func (c *Client) nextState(ctx context.Context, events *EventStream, sandbox *Sandbox) (*Sandbox, error) {
	for {
		event, err := events.Next()
		if err != nil {
			return nil, err
		}
		if event.Type != EventReset && (event.Sandbox == nil || event.Sandbox.ID != sandbox.ID) {
			continue
		}
		next, err := c.Get(ctx, sandbox.ID)
		if !IsCode(err, CodeNotFound) {
			return next, err
		}
		if event.Sandbox != nil && event.Sandbox.Failed {
			return event.Sandbox, nil
		}
		if event.Type == EventDeleted || event.Type == EventReset {
			return nil, &Error{Code: CodeCancelled, Detail: fmt.Sprintf("Sandbox %s was deleted before it was ready.", sandbox.Name)}
		}
	}
}

func stoppedError(sandbox *Sandbox) *Error {
	e := &Error{Code: CodeNotReady, Detail: fmt.Sprintf("Sandbox %s is stopped. %s", sandbox.Name, sandbox.StopReason)}
	if sandbox.Failed {
		e.Code = CodeGuestFailed
	}
	return e
}

// List returns the sandboxes that have all the labels, each written "key=value".
func (c *Client) List(ctx context.Context, labels ...string) (*SandboxList, error) {
	return fetch[SandboxList](ctx, c, request{method: http.MethodGet, path: "/v1/sandboxes", query: url.Values{"label": labels}})
}

// Get returns one sandbox.
func (c *Client) Get(ctx context.Context, ref string) (*Sandbox, error) {
	return fetch[Sandbox](ctx, c, request{method: http.MethodGet, path: sandboxRoute(ref)})
}

// Update changes who may use a sandbox. It needs the owner token.
func (c *Client) Update(ctx context.Context, ref string, req UpdateRequest) (*Sandbox, error) {
	return fetch[Sandbox](ctx, c, request{method: http.MethodPatch, path: sandboxRoute(ref), body: req})
}

// Delete returns once the sandbox's process and disks are gone.
func (c *Client) Delete(ctx context.Context, ref string) error {
	return c.send(ctx, request{method: http.MethodDelete, path: sandboxRoute(ref)})
}

// Suspend freezes a sandbox.
func (c *Client) Suspend(ctx context.Context, ref string) (*Sandbox, error) {
	return fetch[Sandbox](ctx, c, request{method: http.MethodPost, path: sandboxRoute(ref, "suspend")})
}

// Resume continues a suspended sandbox, or starts a stopped one.
func (c *Client) Resume(ctx context.Context, ref string) (*Sandbox, error) {
	return fetch[Sandbox](ctx, c, request{method: http.MethodPost, path: sandboxRoute(ref, "resume")})
}

// Restart boots a sandbox again, keeping its files.
func (c *Client) Restart(ctx context.Context, ref string) (*Sandbox, error) {
	return fetch[Sandbox](ctx, c, request{method: http.MethodPost, path: sandboxRoute(ref, "restart")})
}

// Resize changes a sandbox's processors, memory or disk.
func (c *Client) Resize(ctx context.Context, ref string, req ResizeRequest) (*Sandbox, error) {
	return fetch[Sandbox](ctx, c, request{method: http.MethodPost, path: sandboxRoute(ref, "resize"), body: req})
}

// SetLifetime sets when a sandbox expires, counted from now.
func (c *Client) SetLifetime(ctx context.Context, ref string, req LifetimeRequest) (*Sandbox, error) {
	return fetch[Sandbox](ctx, c, request{method: http.MethodPut, path: sandboxRoute(ref, "lifetime"), body: req})
}

// ViewerLink makes a link that opens the viewer on a sandbox.
func (c *Client) ViewerLink(ctx context.Context, ref string, req ViewerLinkRequest) (*ViewerLink, error) {
	return fetch[ViewerLink](ctx, c, request{method: http.MethodPost, path: sandboxRoute(ref, "viewer-links"), body: req})
}

// RevokeViewerLink ends a link, and closes the viewers that are open on it.
func (c *Client) RevokeViewerLink(ctx context.Context, ref, id string) error {
	return c.send(ctx, request{method: http.MethodDelete, path: sandboxRoute(ref, "viewer-links", id)})
}
