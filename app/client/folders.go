package client

import (
	"context"
	"io"
	"net/http"
	"net/url"
)

// The events of a share or refresh that is asked for with Accept: text/event-stream.
const (
	FolderEventProgress = "progress" // a Progress
	FolderEventDone     = "done"     // the route's usual answer
	FolderEventError    = "error"    // a StreamError
)

// Folders lists a sandbox's shared folders, with what was left out of each.
// Like every call about folders and changes, it needs the owner token.
func (c *Client) Folders(ctx context.Context, ref string) (*FolderList, error) {
	return fetch[FolderList](ctx, c, request{method: http.MethodGet, path: sandboxRoute(ref, "folders")})
}

// Share copies a folder, named by its absolute path, into a running sandbox. It
// reports each step to progress, which may be nil. If ctx ends, nothing is shared.
func (c *Client) Share(ctx context.Context, ref string, folder Folder, progress func(Progress)) (*SharedFolder, error) {
	return followCopy[SharedFolder](ctx, c, request{path: sandboxRoute(ref, "folders"), body: folder}, progress)
}

// RefreshFolders copies the host's later edits in. A file that the sandbox has
// changed too is left alone, and listed as skipped.
func (c *Client) RefreshFolders(ctx context.Context, ref string, progress func(Progress)) (*FolderList, error) {
	return followCopy[FolderList](ctx, c, request{path: sandboxRoute(ref, "folders", "refresh")}, progress)
}

func followCopy[T any](ctx context.Context, c *Client, r request, progress func(Progress)) (*T, error) {
	r.method, r.header = http.MethodPost, http.Header{"Accept": {"text/event-stream"}}
	resp, err := c.open(ctx, r)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	for event, err := range readEvents(resp.Body) {
		if err != nil {
			return nil, c.connectionError(ctx, err)
		}
		switch data := []byte(event.Data); event.Type {
		case FolderEventDone:
			return decode[T](data)
		case FolderEventError:
			return nil, decodeStreamError(data)
		case FolderEventProgress:
			if step, err := decode[Progress](data); err == nil && progress != nil {
				progress(*step)
			}
		}
	}
	return nil, c.connectionError(ctx, io.ErrUnexpectedEOF)
}

// Changes returns every page of what waits for review. Here and in the calls
// that act on changes, ref may also be the ID of a deleted sandbox.
func (c *Client) Changes(ctx context.Context, ref string) (*Changes, error) {
	return c.ChangesAt(ctx, ref, "")
}

// ChangesAt is Changes for an earlier revision, or the latest if that is empty.
func (c *Client) ChangesAt(ctx context.Context, ref, revision string) (*Changes, error) {
	r := request{method: http.MethodGet, path: sandboxRoute(ref, "changes")}
	if revision != "" {
		r.query = url.Values{"after": {revision}}
	}
	all, err := fetch[Changes](ctx, c, r)
	if err != nil {
		return nil, err
	}
	for all.Next != "" {
		r.query = url.Values{"after": {all.Next}}
		page, err := fetch[Changes](ctx, c, r)
		if err != nil {
			return nil, err
		}
		all.Changes, all.Downloads = append(all.Changes, page.Changes...), append(all.Downloads, page.Downloads...)
		all.Next = page.Next
	}
	return all, nil
}

// Diff shows one change of a revision, or of the latest if revision is empty.
func (c *Client) Diff(ctx context.Context, ref, revision, path string) (*Diff, error) {
	query := url.Values{"path": {path}}
	if revision != "" {
		query.Set("revision", revision)
	}
	return fetch[Diff](ctx, c, request{method: http.MethodGet, path: sandboxRoute(ref, "changes", "diff"), query: query})
}

// Apply writes changes to the host's folders. Nil Paths means all that are
// [Change.Selected]; an empty list means none.
func (c *Client) Apply(ctx context.Context, ref string, req ApplyRequest) (*ApplyResult, error) {
	return fetch[ApplyResult](ctx, c, request{method: http.MethodPost, path: sandboxRoute(ref, "changes", "apply"), body: req})
}

// Undo takes back an apply, but for files that were edited since. Its changes
// wait for review again.
func (c *Client) Undo(ctx context.Context, ref, id string) (*ApplyResult, error) {
	return fetch[ApplyResult](ctx, c, request{method: http.MethodPost, path: sandboxRoute(ref, "changes", "undo"), body: UndoRequest{ID: id}})
}

// Save writes downloads, or changed files, into a folder of the host. It never
// overwrites: a name that is taken gets a number.
func (c *Client) Save(ctx context.Context, ref string, req SaveRequest) (*SaveResult, error) {
	return fetch[SaveResult](ctx, c, request{method: http.MethodPost, path: sandboxRoute(ref, "changes", "save"), body: req})
}

// Discard takes changes and downloads off the list without applying them. Nil
// Paths means all of the revision.
func (c *Client) Discard(ctx context.Context, ref string, req ApplyRequest) error {
	return c.send(ctx, request{method: http.MethodPost, path: sandboxRoute(ref, "changes", "discard"), body: req})
}
