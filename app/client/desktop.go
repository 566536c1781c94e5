package client

import (
	"context"
	"net/http"
	"net/url"
	"strconv"
	"strings"
)

// Act runs a batch of actions. An action that fails is not an error of the
// call: see [ActionsResponse.Err].
func (c *Client) Act(ctx context.Context, ref string, req ActionsRequest) (*ActionsResponse, error) {
	return fetch[ActionsResponse](ctx, c, request{method: http.MethodPost, path: sandboxRoute(ref, "actions"), body: req})
}

// Err returns the failure that stopped the batch, or nil.
func (r *ActionsResponse) Err() error {
	for _, result := range r.Results {
		if !result.OK {
			return &Error{Code: result.Code, Detail: result.Error}
		}
	}
	return nil
}

// Screenshot takes a picture of the screen.
func (c *Client) Screenshot(ctx context.Context, ref string, options ScreenshotOptions) (*Screenshot, error) {
	resp, err := c.open(ctx, request{method: http.MethodGet, path: sandboxRoute(ref, "screenshot"), query: options.query()})
	if err != nil {
		return nil, err
	}
	data, err := c.readAll(ctx, resp)
	if err != nil {
		return nil, err
	}
	shot := &Screenshot{
		Data:    data,
		Format:  strings.TrimPrefix(resp.Header.Get("Content-Type"), "image/"),
		Settled: resp.Header.Get(HeaderSettled) == "true",
	}
	shot.Width, _ = strconv.Atoi(resp.Header.Get(HeaderWidth))
	shot.Height, _ = strconv.Atoi(resp.Header.Get(HeaderHeight))
	return shot, nil
}

func (o ScreenshotOptions) query() url.Values {
	q := url.Values{}
	if o.Format != "" {
		q.Set("format", o.Format)
	}
	if o.Quality != 0 {
		q.Set("quality", strconv.Itoa(o.Quality))
	}
	if o.Region != "" {
		q.Set("region", o.Region)
	}
	if o.Scale != 0 {
		q.Set("scale", strconv.FormatFloat(o.Scale, 'f', -1, 64))
	}
	if o.Cursor {
		q.Set("cursor", "true")
	}
	if o.SettleMS != nil {
		q.Set("settle_ms", strconv.Itoa(*o.SettleMS))
	}
	if o.TimeoutMS != nil {
		q.Set("timeout_ms", strconv.Itoa(*o.TimeoutMS))
	}
	return q
}

// Cursor returns where the pointer is.
func (c *Client) Cursor(ctx context.Context, ref string) (*Point, error) {
	return fetch[Point](ctx, c, request{method: http.MethodGet, path: sandboxRoute(ref, "cursor")})
}

// Windows lists the top-level windows.
func (c *Client) Windows(ctx context.Context, ref string) (*WindowList, error) {
	return fetch[WindowList](ctx, c, request{method: http.MethodGet, path: sandboxRoute(ref, "windows")})
}

// ChangeWindow does one thing to a window.
func (c *Client) ChangeWindow(ctx context.Context, ref, id string, req WindowRequest) error {
	return c.send(ctx, request{method: http.MethodPost, path: sandboxRoute(ref, "windows", id), body: req})
}

// Clipboard returns the text on the guest's clipboard.
func (c *Client) Clipboard(ctx context.Context, ref string) (string, error) {
	clipboard, err := fetch[Clipboard](ctx, c, request{method: http.MethodGet, path: sandboxRoute(ref, "clipboard")})
	if err != nil {
		return "", err
	}
	return clipboard.Text, nil
}

// SetClipboard puts text on the guest's clipboard.
func (c *Client) SetClipboard(ctx context.Context, ref, text string) error {
	return c.send(ctx, request{method: http.MethodPut, path: sandboxRoute(ref, "clipboard"), body: Clipboard{Text: text}})
}
