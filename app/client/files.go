package client

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
)

// ReadFile streams a file from the guest; the caller closes it. In every path,
// "~" is the desktop user's home, and a relative path starts there.
func (c *Client) ReadFile(ctx context.Context, ref, path string) (io.ReadCloser, error) {
	return c.readFile(ctx, ref, path, nil)
}

// ReadFileRange is like [Client.ReadFile], for length bytes from offset on. A
// length of 0 or less is the rest of the file.
func (c *Client) ReadFileRange(ctx context.Context, ref, path string, offset, length int64) (io.ReadCloser, error) {
	span := fmt.Sprintf("bytes=%d-", offset)
	if length > 0 {
		span += fmt.Sprint(offset + length - 1)
	}
	return c.readFile(ctx, ref, path, http.Header{"Range": {span}})
}

func (c *Client) readFile(ctx context.Context, ref, path string, header http.Header) (io.ReadCloser, error) {
	r := fileRequest(http.MethodGet, ref, path)
	r.header = header
	resp, err := c.open(ctx, r)
	if err != nil {
		return nil, err
	}
	return resp.Body, nil
}

// WriteFile streams content to a file in the guest, making its parent folders.
// The file is replaced whole or not at all.
func (c *Client) WriteFile(ctx context.Context, ref, path string, content io.Reader) error {
	r := fileRequest(http.MethodPut, ref, path)
	r.body = content
	return c.send(ctx, r)
}

// Remove deletes a file or an empty folder in the guest.
func (c *Client) Remove(ctx context.Context, ref, path string) error {
	return c.send(ctx, fileRequest(http.MethodDelete, ref, path))
}

// RemoveAll deletes a file, or a folder with all that is in it.
func (c *Client) RemoveAll(ctx context.Context, ref, path string) error {
	r := fileRequest(http.MethodDelete, ref, path)
	r.query.Set("recursive", "true")
	return c.send(ctx, r)
}

// ReadDir lists a folder in the guest. The guest chooses the names: check them
// before using one in a path on the host.
func (c *Client) ReadDir(ctx context.Context, ref, path string) (*Dir, error) {
	return fetch[Dir](ctx, c, request{method: http.MethodGet, path: sandboxRoute(ref, "dir"), query: url.Values{"path": {path}}})
}

func fileRequest(method, ref, path string) request {
	return request{method: method, path: sandboxRoute(ref, "files"), query: url.Values{"path": {path}}}
}
