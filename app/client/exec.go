package client

import (
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/url"
)

// Exec runs a command to its end. A status other than 0 is not an error of the call.
func (c *Client) Exec(ctx context.Context, ref string, req ExecRequest) (*ExecResult, error) {
	if req.Background {
		return nil, &Error{Code: CodeInvalid, Detail: "Exec waits for its command.", Hint: "Use ExecBackground."}
	}
	return fetch[ExecResult](ctx, c, request{method: http.MethodPost, path: sandboxRoute(ref, "exec"), body: req})
}

// ExecBackground starts a command that [Client.Process] reads and
// [Client.StopProcess] ends.
func (c *Client) ExecBackground(ctx context.Context, ref string, req ExecRequest) (*ExecStarted, error) {
	req.Background = true
	return fetch[ExecStarted](ctx, c, request{method: http.MethodPost, path: sandboxRoute(ref, "exec"), body: req})
}

// ExecStream runs a command and writes its output as it comes, byte for byte.
// req.Encoding describes only req.Stdin. The command ends when ctx does.
func (c *Client) ExecStream(ctx context.Context, ref string, req ExecRequest, stdout, stderr io.Writer) (*ExecExit, error) {
	if req.Encoding == "" || req.Encoding == EncodingText {
		req.Encoding, req.Stdin = EncodingBase64, base64.StdEncoding.EncodeToString([]byte(req.Stdin))
	}
	header := http.Header{"Accept": {"text/event-stream"}}
	resp, err := c.open(ctx, request{method: http.MethodPost, path: sandboxRoute(ref, "exec"), header: header, body: req})
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	for event, err := range readEvents(resp.Body) {
		if err != nil {
			return nil, c.connectionError(ctx, err)
		}
		data := []byte(event.Data)
		switch event.Type {
		case ExecEventStdout:
			err = writeOutput(stdout, data)
		case ExecEventStderr:
			err = writeOutput(stderr, data)
		case ExecEventExit:
			return decode[ExecExit](data)
		case ExecEventError:
			err = decodeStreamError(data)
		}
		if err != nil {
			return nil, err
		}
	}
	return nil, c.connectionError(ctx, io.ErrUnexpectedEOF)
}

func writeOutput(w io.Writer, event []byte) error {
	output, err := decode[ExecOutput](event)
	if err != nil {
		return err
	}
	data, err := base64.StdEncoding.DecodeString(output.Data)
	if err != nil {
		return fmt.Errorf("the command's output cannot be read: %w", err)
	}
	_, err = w.Write(data)
	return err
}

func decodeStreamError(event []byte) error {
	e, err := decode[StreamError](event)
	if err != nil {
		return err
	}
	return e.asError()
}

func (e *StreamError) asError() *Error {
	return &Error{Status: e.Status, Code: e.Code, Detail: e.Detail, Hint: e.Hint}
}

// ProcessOptions say how to read a background command.
type ProcessOptions struct {
	// Encoding is EncodingText, the default, or EncodingBase64.
	Encoding string
}

// Process returns the state and output of a background command.
func (c *Client) Process(ctx context.Context, ref, id string, options ProcessOptions) (*Process, error) {
	query := url.Values{}
	if options.Encoding != "" {
		query.Set("encoding", options.Encoding)
	}
	return fetch[Process](ctx, c, request{method: http.MethodGet, path: sandboxRoute(ref, "processes", id), query: query})
}

// StopProcess ends a background command and all that it started.
func (c *Client) StopProcess(ctx context.Context, ref, id string) error {
	return c.send(ctx, request{method: http.MethodDelete, path: sandboxRoute(ref, "processes", id)})
}
