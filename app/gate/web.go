package gate

import (
	"context"
	"io"
	"log"
	"net"
	"net/http"
	"time"
)

const (
	maxHeaderBytes = 256 << 10
	headerTime     = time.Minute
	idleTime       = 10 * time.Minute
	// afterHangUp is how long a request outlives its client's half-close in silence.
	afterHangUp = 2 * time.Minute
)

// silent keeps the guest's and the server's words out of the daemon's log.
var silent = log.New(io.Discard, "", 0)

// serveWeb speaks HTTP/1 or HTTP/2 with the guest until the connection closes.
// The server is not shown the TLS, so that batching can fill its records.
func (c *conn) serveWeb(guest net.Conn, handle http.HandlerFunc) {
	out := newBatched(guest)
	server := &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.ProtoMajor == 1 {
				ctx, cancel := c.outlastHalfClose(r.Context(), out)
				defer cancel()
				r = r.WithContext(ctx)
			}
			handle(w, r)
		}),
		BaseContext:                  func(net.Listener) context.Context { return c.ctx },
		Protocols:                    new(http.Protocols),
		HTTP2:                        &http.HTTP2Config{MaxConcurrentStreams: 250},
		MaxHeaderBytes:               maxHeaderBytes,
		ReadHeaderTimeout:            headerTime,
		IdleTimeout:                  idleTime,
		DisableGeneralOptionsHandler: true,
		ErrorLog:                     silent,
	}
	server.Protocols.SetHTTP1(true)
	server.Protocols.SetUnencryptedHTTP2(true)
	_ = server.Serve(&oneConn{out}) // It returns as soon as the connection is taken.
	select {
	case <-out.closed:
	case <-c.ctx.Done():
	}
}

// outlastHalfClose undoes net/http's taking the end of a client's data to mean
// that it has gone: it may still be waiting for the answer.
func (c *conn) outlastHalfClose(request context.Context, out *batched) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(request))
	stop := context.AfterFunc(request, func() {
		defer cancel()
		for before := int64(-1); before != out.writes.Load(); {
			before = out.writes.Load()
			select {
			case <-time.After(afterHangUp):
			case <-ctx.Done():
				return
			case <-c.ctx.Done():
				return
			}
		}
	})
	return ctx, func() { stop(); cancel() }
}

type oneConn struct{ conn net.Conn }

func (l *oneConn) Accept() (net.Conn, error) {
	conn := l.conn
	if l.conn = nil; conn == nil {
		return nil, net.ErrClosed
	}
	return conn, nil
}

func (*oneConn) Close() error   { return nil }
func (*oneConn) Addr() net.Addr { return new(net.TCPAddr) }
