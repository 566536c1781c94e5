// Package client is the Go client of Belljar's API.
//
// [Connect] finds the user's daemon; [New] talks to one whose address and token
// are known. A sandbox is named by a ref: its ID, its name or "local:name".
// Whatever the daemon refuses comes back as an [*Error].
package client

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// Client calls one daemon with one token. It is safe for concurrent use.
type Client struct {
	url   string
	token string
	http  *http.Client
	// gone reports whether the daemon has ended. Only Connect sets it.
	gone func() bool
}

// New returns a client of the daemon at baseURL, such as "http://127.0.0.1:7733".
func New(baseURL, token string) *Client {
	return newClient(baseURL, token, dialer.DialContext)
}

var dialer = net.Dialer{Timeout: 10 * time.Second}

type dialFunc func(ctx context.Context, network, address string) (net.Conn, error)

func newClient(baseURL, token string, dial dialFunc) *Client {
	return &Client{
		url:   strings.TrimRight(strings.TrimSpace(baseURL), "/"),
		token: cleanToken(token),
		// The token goes to the daemon and nowhere else: the transport knows no
		// proxy, and redirects are not followed.
		http: &http.Client{
			Transport: &http.Transport{
				DialContext:         dial,
				DisableCompression:  true,
				MaxIdleConnsPerHost: 8,
				IdleConnTimeout:     30 * time.Second,
			},
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
	}
}

// cleanToken drops what an editor or a paste adds around a token.
func cleanToken(token string) string {
	return strings.TrimSpace(strings.TrimPrefix(token, "\ufeff"))
}

// URL is the daemon's base URL.
func (c *Client) URL() string { return c.url }

// Close drops idle connections. The client can still be used.
func (c *Client) Close() { c.http.CloseIdleConnections() }

// request is one call of the API.
type request struct {
	method string
	path   string
	query  url.Values
	header http.Header
	// body is sent as it is if it is an io.Reader, and otherwise as JSON.
	body any
}

func (c *Client) newRequest(ctx context.Context, r request) (*http.Request, error) {
	body, contentType, err := encodeBody(r.body)
	if err != nil {
		return nil, err
	}
	req, err := http.NewRequestWithContext(ctx, r.method, c.url+r.path, body)
	if err != nil {
		return nil, fmt.Errorf("the daemon's address is not a URL: %w", err)
	}
	req.URL.RawQuery = r.query.Encode()
	if r.header != nil {
		req.Header = r.header.Clone()
	}
	if contentType != "" {
		req.Header.Set("Content-Type", contentType)
	}
	if c.token != "" {
		req.Header.Set("Authorization", "Bearer "+c.token)
	}
	return req, nil
}

func encodeBody(body any) (r io.Reader, contentType string, err error) {
	switch body := body.(type) {
	case nil:
		return nil, "", nil
	case io.ReadCloser:
		// The transport closes what it sends, but the reader is the caller's.
		return io.NopCloser(body), "application/octet-stream", nil
	case io.Reader:
		return body, "application/octet-stream", nil
	}
	var buf bytes.Buffer
	enc := json.NewEncoder(&buf)
	enc.SetEscapeHTML(false)
	if err := enc.Encode(body); err != nil {
		return nil, "", fmt.Errorf("encoding the request: %w", err)
	}
	return &buf, "application/json", nil
}

// open makes the call and returns a successful response, which the caller closes.
func (c *Client) open(ctx context.Context, r request) (*http.Response, error) {
	req, err := c.newRequest(ctx, r)
	if err != nil {
		return nil, err
	}
	resp, err := c.http.Do(req)
	if err != nil {
		return nil, c.connectionError(ctx, err)
	}
	if resp.StatusCode/100 != 2 {
		defer resp.Body.Close()
		return nil, responseError(resp)
	}
	return resp, nil
}

// send makes a call whose answer does not matter.
func (c *Client) send(ctx context.Context, r request) error {
	resp, err := c.open(ctx, r)
	if err != nil {
		return err
	}
	_, err = c.readAll(ctx, resp)
	return err
}

// fetch makes a call whose answer is a T.
func fetch[T any](ctx context.Context, c *Client, r request) (*T, error) {
	resp, err := c.open(ctx, r)
	if err != nil {
		return nil, err
	}
	data, err := c.readAll(ctx, resp)
	if err != nil {
		return nil, err
	}
	return decode[T](data)
}

func decode[T any](data []byte) (*T, error) {
	answer := new(T)
	if err := json.Unmarshal(data, answer); err != nil {
		return nil, fmt.Errorf("the daemon's answer cannot be read: %w", err)
	}
	return answer, nil
}

func (c *Client) readAll(ctx context.Context, resp *http.Response) ([]byte, error) {
	defer resp.Body.Close()
	data, err := io.ReadAll(resp.Body)
	if err != nil {
		return nil, c.connectionError(ctx, err)
	}
	return data, nil
}

// route joins a fixed path and segments that come from the caller, so that none
// of those can name another route.
func route(fixed string, segments ...string) string {
	var path strings.Builder
	path.WriteString(fixed)
	for _, s := range segments {
		path.WriteByte('/')
		switch s {
		case "":
			path.WriteString("%20") // Nothing has this name.
		case ".", "..":
			path.WriteString(strings.Repeat("%2E", len(s)))
		default:
			path.WriteString(url.PathEscape(s))
		}
	}
	return path.String()
}

func sandboxRoute(ref string, rest ...string) string {
	return route(route("/v1/sandboxes", ref), rest...)
}
