package client

// The routes, where S is /v1/sandboxes/{ref}. Those under S also take a viewer
// ticket with the owner grant, whose state stream has [ViewerTimeline] messages.
//
//	GET S/timeline?after=&before=&limit=&newest=&kind=a,b&wait_ms=  TimelinePage
//	GET S/timeline/thumbnails/{thumbnail}                           image/jpeg; 404 once trimmed
//	GET S/timeline/verify                                           TimelineVerdict
//	GET S/timeline/export?format=jsonl|html                         a file
//	GET S/recording                                                 image/apng, which <img> plays
//	PUT, DELETE S/takeover                                          204
//	GET /v1/history                                                 History

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
)

// Timeline returns a page of what happened in a sandbox. Here and in the other
// timeline calls, ref may also be the ID of a deleted sandbox. All need the
// owner token.
func (c *Client) Timeline(ctx context.Context, ref string, q TimelineQuery) (*TimelinePage, error) {
	query := url.Values{}
	for name, n := range map[string]int64{"after": q.After, "before": q.Before, "limit": int64(q.Limit), "wait_ms": q.Wait.Milliseconds()} {
		if n != 0 {
			query.Set(name, strconv.FormatInt(n, 10))
		}
	}
	if q.Newest {
		query.Set("newest", "true")
	}
	if len(q.Kinds) > 0 {
		query.Set("kind", strings.Join(q.Kinds, ","))
	}
	return fetch[TimelinePage](ctx, c, request{method: http.MethodGet, path: sandboxRoute(ref, "timeline"), query: query})
}

// Thumbnail returns the JPEG that a [TimelineEvent] names.
func (c *Client) Thumbnail(ctx context.Context, ref, thumbnail string) ([]byte, error) {
	resp, err := c.open(ctx, request{method: http.MethodGet, path: sandboxRoute(ref, "timeline", "thumbnails", thumbnail)})
	if err != nil {
		return nil, err
	}
	return c.readAll(ctx, resp)
}

// VerifyTimeline checks a timeline against its hashes.
func (c *Client) VerifyTimeline(ctx context.Context, ref string) (*TimelineVerdict, error) {
	return fetch[TimelineVerdict](ctx, c, request{method: http.MethodGet, path: sandboxRoute(ref, "timeline", "verify")})
}

// ExportTimeline streams a whole timeline as [ExportJSONLines] or [ExportHTML].
// The caller closes it.
func (c *Client) ExportTimeline(ctx context.Context, ref, format string) (io.ReadCloser, error) {
	return c.download(ctx, sandboxRoute(ref, "timeline", "export"), url.Values{"format": {format}})
}

// Recording streams the screen of a sandbox that was created with Record, as an
// animated PNG. The caller closes it.
func (c *Client) Recording(ctx context.Context, ref string) (io.ReadCloser, error) {
	return c.download(ctx, sandboxRoute(ref, "recording"), nil)
}

func (c *Client) download(ctx context.Context, path string, query url.Values) (io.ReadCloser, error) {
	resp, err := c.open(ctx, request{method: http.MethodGet, path: path, query: query})
	if err != nil {
		return nil, err
	}
	return resp.Body, nil
}

// History lists the deleted sandboxes of which something is kept.
func (c *Client) History(ctx context.Context) (*History, error) {
	return fetch[History](ctx, c, request{method: http.MethodGet, path: "/v1/history"})
}

// RemoveHistory deletes a deleted sandbox's timeline and recording, but not its changes.
func (c *Client) RemoveHistory(ctx context.Context, id string) error {
	return c.send(ctx, request{method: http.MethodDelete, path: "/v1/history/" + url.PathEscape(id)})
}

// TakeOver shuts agents out of a sandbox until [Client.HandBack]. When it
// returns they can neither act nor see, and their commands are frozen. It needs
// the owner token, and is safe to repeat.
func (c *Client) TakeOver(ctx context.Context, ref string) error {
	return c.send(ctx, request{method: http.MethodPut, path: sandboxRoute(ref, "takeover")})
}

// HandBack ends a takeover. It is safe to repeat.
func (c *Client) HandBack(ctx context.Context, ref string) error {
	return c.send(ctx, request{method: http.MethodDelete, path: sandboxRoute(ref, "takeover")})
}
