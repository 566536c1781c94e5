package client

import (
	"context"
	"io"
	"net/http"
	"net/url"
)

const checkpointsRoute = "/v1/checkpoints"

// CreateCheckpoint saves a sandbox's memory and disk, or only its disk where
// the answer's Memory is false. The sandbox goes on.
func (c *Client) CreateCheckpoint(ctx context.Context, ref string, req CheckpointRequest) (*Checkpoint, error) {
	return fetch[Checkpoint](ctx, c, request{method: http.MethodPost, path: sandboxRoute(ref, "checkpoints"), body: req})
}

// Checkpoints lists the checkpoints of one sandbox, or all if ref is empty.
func (c *Client) Checkpoints(ctx context.Context, ref string) (*CheckpointList, error) {
	query := url.Values{}
	if ref != "" {
		query.Set("sandbox", ref)
	}
	return fetch[CheckpointList](ctx, c, request{method: http.MethodGet, path: checkpointsRoute, query: query})
}

// Checkpoint returns the checkpoint with this name or ID.
func (c *Client) Checkpoint(ctx context.Context, name string) (*Checkpoint, error) {
	return fetch[Checkpoint](ctx, c, request{method: http.MethodGet, path: route(checkpointsRoute, name)})
}

// PinCheckpoint keeps a checkpoint from being pruned or deleted, or undoes that.
func (c *Client) PinCheckpoint(ctx context.Context, name string, pinned bool) (*Checkpoint, error) {
	return fetch[Checkpoint](ctx, c, request{method: http.MethodPatch, path: route(checkpointsRoute, name), body: CheckpointUpdate{Pinned: &pinned}})
}

// DeleteCheckpoint deletes a checkpoint. Its forks go on.
func (c *Client) DeleteCheckpoint(ctx context.Context, name string) error {
	return c.send(ctx, request{method: http.MethodDelete, path: route(checkpointsRoute, name)})
}

// PruneCheckpoints deletes checkpoints that are not pinned.
func (c *Client) PruneCheckpoints(ctx context.Context, req PruneRequest) (*Pruned, error) {
	return fetch[Pruned](ctx, c, request{method: http.MethodPost, path: route(checkpointsRoute, "prune"), body: req})
}

// ExportCheckpoint streams a checkpoint as one file, which the caller closes. It
// needs the owner token.
func (c *Client) ExportCheckpoint(ctx context.Context, name string) (io.ReadCloser, error) {
	return c.download(ctx, route(checkpointsRoute, name, "export"), nil)
}

// ImportCheckpoint adds an exported checkpoint, under its own name if name is
// empty. It needs the owner token.
func (c *Client) ImportCheckpoint(ctx context.Context, name string, file io.Reader) (*Checkpoint, error) {
	query := url.Values{}
	if name != "" {
		query.Set("name", name)
	}
	return fetch[Checkpoint](ctx, c, request{method: http.MethodPost, path: route(checkpointsRoute, "import"), query: query, body: file})
}

// Rollback puts a sandbox's memory and disk back as they were at one of its
// checkpoints, and returns when it is ready. Its grants and timeline stay.
func (c *Client) Rollback(ctx context.Context, ref, checkpoint string) (*Sandbox, error) {
	return fetch[Sandbox](ctx, c, request{method: http.MethodPost, path: sandboxRoute(ref, "rollback"), body: RollbackRequest{Checkpoint: checkpoint}})
}

// ForkCheckpoint makes new sandboxes from a checkpoint. each, which may be nil,
// hears of every copy as soon as it is ready or has failed. A copy that fails
// is not an error of the call. For one copy, [CreateRequest.From] does as well.
func (c *Client) ForkCheckpoint(ctx context.Context, name string, req ForkRequest, each func(Fork)) (*ForkList, error) {
	return c.fork(ctx, route(checkpointsRoute, name, "forks"), req, each)
}

// ForkSandbox is [Client.ForkCheckpoint] for a sandbox as it is now.
func (c *Client) ForkSandbox(ctx context.Context, ref string, req ForkRequest, each func(Fork)) (*ForkList, error) {
	return c.fork(ctx, sandboxRoute(ref, "forks"), req, each)
}

func (c *Client) fork(ctx context.Context, path string, req ForkRequest, each func(Fork)) (*ForkList, error) {
	resp, err := c.open(ctx, request{method: http.MethodPost, path: path, header: http.Header{"Accept": {"text/event-stream"}}, body: req})
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	for event, err := range readEvents(resp.Body) {
		if err != nil {
			return nil, c.connectionError(ctx, err)
		}
		switch {
		case event.Type == ForkEventDone:
			return decode[ForkList]([]byte(event.Data))
		case event.Type == ForkEventFork && each != nil:
			fork, err := decode[Fork]([]byte(event.Data))
			if err != nil {
				return nil, err
			}
			each(*fork)
		}
	}
	return nil, c.connectionError(ctx, io.ErrUnexpectedEOF)
}
