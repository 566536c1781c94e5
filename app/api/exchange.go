package api

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"sync"
	"time"
	"unicode/utf8"

	"belljar/app/fault"
	"belljar/app/settings"
)

// partingTime is how long a client has to read its answer once its call was ended.
const partingTime = 2 * time.Second

// exchange is a request's ResponseWriter, and the reader of its body. It puts a
// deadline on each read and write, so that a call may take any time, but a
// client that stalls holds nothing for long.
type exchange struct {
	http.ResponseWriter
	control *http.ResponseController
	config  *settings.Config
	body    io.ReadCloser
	status  int

	mu sync.Mutex
	// unread is true until the body's end. Only until then may the read deadline
	// be set: after it the server is reading, to see the client go.
	unread bool
	// readBy, if set, is when the whole body must be in.
	readBy time.Time
	// ended is why the call was cut short.
	ended error
	// broken is why the body could not be read.
	broken error
}

func (s *Server) newExchange(w http.ResponseWriter, r *http.Request) (*exchange, *http.Request) {
	x := &exchange{ResponseWriter: w, control: http.NewResponseController(w), config: s.config(), body: r.Body, unread: r.ContentLength != 0}
	if x.unread {
		x.awaitBody() // This also bounds the server's draining of a body that nobody reads.
		r = r.WithContext(r.Context())
		r.Body = requestBody{x}
	}
	return x, r
}

func exchangeOf(w http.ResponseWriter) *exchange { return w.(*exchange) }

// Unwrap lets a WebSocket take the connection over.
func (x *exchange) Unwrap() http.ResponseWriter { return x.ResponseWriter }

func (x *exchange) WriteHeader(status int) {
	x.status = status
	x.mu.Lock()
	if x.unread {
		// Or the server would wait for the rest of the body before it answers.
		x.Header().Set("Connection", "close")
	}
	x.mu.Unlock()
	x.awaitReader()
	x.ResponseWriter.WriteHeader(status)
}

func (x *exchange) Write(p []byte) (int, error) {
	if x.status == 0 {
		x.WriteHeader(http.StatusOK)
	}
	x.awaitReader()
	return x.ResponseWriter.Write(p)
}

// FlushError is what http.ResponseController calls.
func (x *exchange) FlushError() error {
	if x.status == 0 {
		x.WriteHeader(http.StatusOK)
	}
	x.awaitReader()
	return x.control.Flush()
}

func (x *exchange) Flush() { _ = x.FlushError() }

// The deadlines fail only on a closed connection, as the read or write then does.

func (x *exchange) awaitReader() {
	x.mu.Lock()
	defer x.mu.Unlock()
	wait := time.Duration(settings.ResponseStallS.In(x.config)) * time.Second
	if x.ended != nil {
		wait = partingTime
	}
	_ = x.control.SetWriteDeadline(time.Now().Add(wait))
}

func (x *exchange) awaitBody() {
	x.mu.Lock()
	defer x.mu.Unlock()
	if !x.unread || x.ended != nil {
		return
	}
	deadline := x.readBy
	if deadline.IsZero() {
		deadline = x.stallDeadline()
	}
	_ = x.control.SetReadDeadline(deadline)
}

func (x *exchange) stallDeadline() time.Time {
	return time.Now().Add(time.Duration(settings.RequestStallS.In(x.config)) * time.Second)
}

// endWith wakes a blocked read or write when ctx ends, until stop is called.
func (x *exchange) endWith(ctx context.Context) (stop func() bool) {
	return context.AfterFunc(ctx, func() {
		x.mu.Lock()
		defer x.mu.Unlock()
		x.ended = context.Cause(ctx)
		if x.unread {
			_ = x.control.SetReadDeadline(time.Now())
		}
		_ = x.control.SetWriteDeadline(time.Now().Add(partingTime))
	})
}

// requestBody's errors, but for io.EOF, are in plain words.
type requestBody struct{ x *exchange }

func (b requestBody) Read(p []byte) (int, error) {
	x := b.x
	x.awaitBody()
	n, err := x.body.Read(p)
	if err == nil {
		return n, nil
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	switch {
	case errors.Is(err, io.EOF):
		x.unread = false
		_ = x.control.SetReadDeadline(time.Time{})
		return n, io.EOF
	case errors.Is(err, os.ErrDeadlineExceeded) && x.ended != nil && !errors.Is(x.ended, context.Canceled):
		x.broken = x.ended
	case errors.Is(err, os.ErrDeadlineExceeded):
		x.broken = settings.RequestStallS.Refusal(x.config, fault.Invalid, "The wait for the request's body").WithCause(err)
	default:
		x.broken = fault.New(fault.Invalid, "The request's body was cut short.").WithCause(err)
	}
	return n, x.broken
}

// explain puts a failed read in the place of the cancellation that the server
// makes of it, which is often all that a handler gets to see.
func (x *exchange) explain(err error) error {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.broken != nil && errors.Is(err, context.Canceled) {
		return x.broken
	}
	return err
}

// Close leaves the rest to the server, which does not make the answer wait for it.
func (requestBody) Close() error { return nil }

// bufferJSON reads the body of a typed route, and leaves it for huma as clean
// JSON whatever Content-Type it was sent with: curl -d names another.
func (s *Server) bufferJSON(w http.ResponseWriter, r *http.Request, wanted bool) error {
	x := exchangeOf(w)
	limit := int64(settings.RequestBytes.In(x.config))
	tooLarge := func() error { return settings.RequestBytes.Exceeded(x.config, "The size of the request's body") }
	if r.ContentLength > limit {
		return tooLarge()
	}
	x.mu.Lock()
	x.readBy = x.stallDeadline()
	x.mu.Unlock()
	data, err := io.ReadAll(io.LimitReader(r.Body, limit+1))
	if err != nil {
		return err
	}
	if int64(len(data)) > limit {
		return tooLarge()
	}
	if data = bytes.TrimSpace(bytes.TrimPrefix(data, []byte("\ufeff"))); len(data) == 0 {
		data = []byte("{}")
	}
	switch {
	case !utf8.Valid(data):
		// The decoder would put U+FFFD in, and the wrong text would be typed.
		return fault.New(fault.Invalid, "The request's body is not UTF-8.").WithHint("Send JSON as UTF-8.")
	case !wanted && string(bytes.Join(bytes.Fields(data), nil)) != "{}":
		return fault.New(fault.Invalid, "This route takes no fields.")
	}
	r.Body = io.NopCloser(bytes.NewReader(data))
	r.Header.Set("Content-Type", "application/json")
	return nil
}
