package client

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"strconv"
)

// Layer is one step of building an image. Exactly one field is set.
type Layer struct {
	Apt  []string          `json:"apt,omitempty" doc:"Debian packages to install."`
	Pip  []string          `json:"pip,omitempty" doc:"Arguments of pip install."`
	UV   []string          `json:"uv,omitempty" doc:"Arguments of uv pip install."`
	Run  string            `json:"run,omitempty" doc:"A script for /bin/sh, which runs as root and ends at the first command that fails."`
	Copy *LayerCopy        `json:"copy,omitempty"`
	Env  map[string]string `json:"env,omitempty" doc:"Variables for later layers, and for every program in the sandbox."`
}

// LayerCopy puts a file, or the content of a folder, into an image.
type LayerCopy struct {
	From string `json:"from" doc:"An absolute path on the daemon's computer."`
	To   string `json:"to" doc:"An absolute path in the image, or one that starts with ~."`
}

// Overlaid is a file that was replaced.
type Overlaid struct {
	Path           string `json:"path"`
	Size           int64  `json:"size"`
	SHA256         string `json:"sha256"`
	PreviousSHA256 string `json:"previous_sha256" doc:"As the guest reports it. Empty if there was no such file."`
}

// Overlay replaces any file of a Linux guest in one step, even a program that is
// running. The file keeps its owner and mode; executable is for one that is new.
// It needs the owner token.
func (c *Client) Overlay(ctx context.Context, ref, path string, content io.Reader, executable bool) (*Overlaid, error) {
	return fetch[Overlaid](ctx, c, request{
		method: http.MethodPut, path: sandboxRoute(ref, "overlay"), body: content,
		query: url.Values{"path": {path}, "executable": {strconv.FormatBool(executable)}},
	})
}
