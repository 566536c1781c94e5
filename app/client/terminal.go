package client

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/url"
	"strconv"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
)

const (
	maxTerminalRead  = 1 << 20
	maxTerminalWrite = 16 << 10
)

// Terminal is a shell on a pty in the guest. One goroutine may read while others
// write or resize.
type Terminal struct {
	client   *Client
	ctx      context.Context
	conn     *websocket.Conn
	unread   bytes.Reader
	err      error
	exitCode int
}

// Terminal starts a shell, which ends when ctx does.
func (c *Client) Terminal(ctx context.Context, ref string, cols, rows int) (*Terminal, error) {
	size := url.Values{"cols": {strconv.Itoa(cols)}, "rows": {strconv.Itoa(rows)}}
	conn, resp, err := websocket.Dial(ctx, c.url+sandboxRoute(ref, "terminal")+"?"+size.Encode(), &websocket.DialOptions{ //nolint:bodyclose // Dial closes it.
		HTTPClient:   c.http,
		HTTPHeader:   http.Header{"Authorization": {"Bearer " + c.token}},
		Subprotocols: []string{TerminalProtocol},
	})
	if err != nil {
		if resp != nil && resp.Body != nil {
			return nil, responseError(resp)
		}
		return nil, c.connectionError(ctx, err)
	}
	conn.SetReadLimit(maxTerminalRead)
	return &Terminal{client: c, ctx: ctx, conn: conn}, nil
}

// Read returns the shell's output, and io.EOF once it has exited.
func (t *Terminal) Read(p []byte) (int, error) {
	for t.unread.Len() == 0 {
		if t.err != nil {
			return 0, t.err
		}
		t.err = t.receive()
	}
	return t.unread.Read(p)
}

func (t *Terminal) receive() error {
	kind, data, err := t.conn.Read(t.ctx)
	if err != nil {
		return t.client.connectionError(t.ctx, err)
	}
	if kind == websocket.MessageBinary {
		t.unread.Reset(data)
		return nil
	}
	message, err := decode[TerminalMessage](data)
	switch {
	case err != nil:
		return err
	case message.Type == TerminalExit && message.ExitCode != nil:
		t.exitCode = *message.ExitCode
		return io.EOF
	case message.Type == TerminalError && message.Error != nil:
		return message.Error.asError()
	}
	return nil
}

// Write types into the terminal.
func (t *Terminal) Write(p []byte) (int, error) {
	written := 0
	for written < len(p) {
		piece := p[written:min(written+maxTerminalWrite, len(p))]
		if err := t.conn.Write(t.ctx, websocket.MessageBinary, piece); err != nil {
			return written, t.client.connectionError(t.ctx, err)
		}
		written += len(piece)
	}
	return written, nil
}

// Resize sets the terminal's size in characters.
func (t *Terminal) Resize(cols, rows int) error {
	if err := wsjson.Write(t.ctx, t.conn, TerminalMessage{Type: TerminalResize, Cols: cols, Rows: rows}); err != nil {
		return t.client.connectionError(t.ctx, err)
	}
	return nil
}

// ExitCode is the shell's status, once Read has returned io.EOF.
func (t *Terminal) ExitCode() int { return t.exitCode }

// Close hangs up.
func (t *Terminal) Close() error { return t.conn.CloseNow() }
