package client

import (
	"context"
	"net/http"
	"net/url"
	"strconv"
	"time"
)

// StartTask sets the built-in agent to work, and returns at once. Like every call
// about tasks and model keys, it needs the owner token.
func (c *Client) StartTask(ctx context.Context, ref string, req TaskRequest) (*Task, error) {
	return fetch[Task](ctx, c, request{method: http.MethodPost, path: sandboxRoute(ref, "tasks"), body: req})
}

// Tasks lists a sandbox's tasks, without their steps.
func (c *Client) Tasks(ctx context.Context, ref string) (*TaskList, error) {
	return fetch[TaskList](ctx, c, request{method: http.MethodGet, path: sandboxRoute(ref, "tasks")})
}

// Task reads a task with the steps that changed after the given revision; 0 gives
// them all. If a running task has not changed since, it waits for up to patience.
func (c *Client) Task(ctx context.Context, ref, id string, after int, patience time.Duration) (*Task, error) {
	query := url.Values{"after": {strconv.Itoa(after)}, "wait_s": {strconv.Itoa(int(patience / time.Second))}}
	return fetch[Task](ctx, c, request{method: http.MethodGet, path: sandboxRoute(ref, "tasks", id), query: query})
}

// FollowTask passes each change of a task to changed, and returns the last: its end.
func (c *Client) FollowTask(ctx context.Context, ref, id string, changed func(*Task)) (*Task, error) {
	for after := 0; ; {
		task, err := c.Task(ctx, ref, id, after, time.Minute)
		if err != nil {
			return nil, err
		}
		if task.Revision > after {
			changed(task)
		}
		if after = task.Revision; task.State != TaskRunning {
			return task, nil
		}
	}
}

// StopTask returns once the agent can do no more. A task that has ended stays as it is.
func (c *Client) StopTask(ctx context.Context, ref, id string) (*Task, error) {
	return fetch[Task](ctx, c, request{method: http.MethodDelete, path: sandboxRoute(ref, "tasks", id)})
}

// ModelKeys says which vendors have a key.
func (c *Client) ModelKeys(ctx context.Context) (*ModelKeyList, error) {
	return fetch[ModelKeyList](ctx, c, request{method: http.MethodGet, path: "/v1/model-keys"})
}

// SetModelKey stores a vendor's key, which no route returns and no sandbox can be granted.
func (c *Client) SetModelKey(ctx context.Context, vendor Vendor, key string) (*ModelKey, error) {
	return fetch[ModelKey](ctx, c, request{method: http.MethodPut, path: route("/v1/model-keys", string(vendor)), body: ModelKeyRequest{key}})
}

// DeleteModelKey removes a vendor's key, and stops the tasks that use it.
func (c *Client) DeleteModelKey(ctx context.Context, vendor Vendor) error {
	return c.send(ctx, request{method: http.MethodDelete, path: route("/v1/model-keys", string(vendor))})
}
