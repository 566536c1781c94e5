// Package guestlink is the host's end of the stream to a guest agent. It turns
// the wire protocol into typed calls, caps all that the guest sends, and puts
// failures into plain words.
package guestlink

import (
	"context"
	"errors"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/yamux"

	"belljar/app/fault"
	"belljar/guest/wire"
)

// Dialer opens the byte stream to a guest.
type Dialer func(context.Context) (io.ReadWriteCloser, error)

// Link makes calls to one guest. It outlives the sessions that carry them.
type Link struct {
	dial   Dialer
	secret atomic.Pointer[[]byte]
	calls  chan struct{} // holds a token for each open call
	dials  atomic.Pointer[dialHandler]
	// tunnels counts those of DialGuest.
	tunnels atomic.Int64
	// env and network are what the guest was last told, or nil if that is not known.
	env     atomic.Pointer[map[string]string]
	network atomic.Pointer[wire.KnownNetwork]

	// life ends, with the reason, when the link is closed.
	life context.Context
	end  context.CancelCauseFunc

	mu      sync.Mutex
	session *yamux.Session
}

// New returns a link that is not connected yet.
func New(dial Dialer, secret []byte) *Link {
	l := &Link{dial: dial, calls: make(chan struct{}, MaxCalls)}
	l.secret.Store(&secret)
	l.life, l.end = context.WithCancelCause(context.Background())
	return l
}

// Connect opens a session, trying until the guest answers or ctx ends. The
// channel closes when that session ends.
func (l *Link) Connect(ctx context.Context) (<-chan struct{}, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(l.life, cancel)()

	// A guest that is half-way through a frame of an old session takes the
	// handshake for more of it. A fresh stream ends that frame.
	for patience := 4 * time.Second; ; patience = min(2*patience, time.Minute) {
		conn, err := l.greet(ctx, patience)
		if err == nil {
			return l.adopt(conn)
		}
		if errors.Is(err, wire.ErrProtocol) {
			return nil, l.Violated(err)
		}
		select {
		case <-time.After(20 * time.Millisecond):
		case <-ctx.Done():
			return nil, l.explain(ctx, err)
		}
	}
}

func (l *Link) greet(ctx context.Context, patience time.Duration) (*wire.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	stream, err := l.dial(ctx)
	if err != nil {
		return nil, err
	}
	stop := context.AfterFunc(ctx, func() { _ = stream.Close() })
	conn, err := wire.Greet(stream, l.Secret())
	if !stop() {
		return nil, ctx.Err()
	}
	return conn, err
}

func (l *Link) adopt(conn *wire.Conn) (<-chan struct{}, error) {
	conn.Reader = newSentry(conn.Reader, l)
	session, err := wire.Multiplex(conn, true)
	if err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	stop := context.AfterFunc(l.life, func() { _ = session.Close() })
	go func() {
		defer stop()
		l.acceptDials(session)
	}()
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.session != nil {
		_ = l.session.Close()
	}
	l.session = session
	return session.CloseChan(), nil
}

// Close ends every call, now and later, with the given reason. Only the first
// reason counts.
func (l *Link) Close(reason *fault.Error) { l.end(reason) }

// Done closes when the link does.
func (l *Link) Done() <-chan struct{} { return l.life.Done() }

// Err is why the link closed, or nil.
func (l *Link) Err() *fault.Error {
	if l.life.Err() == nil {
		return nil
	}
	return fault.From(context.Cause(l.life))
}

// Violated closes the link because the guest broke the protocol, and returns
// the error that its calls now give.
func (l *Link) Violated(cause error) error {
	l.Close(fault.New(fault.GuestFailed, "The sandbox sent Belljar something that makes no sense, so it was stopped.").
		WithHint("It may have been tampered with. Delete it and make a new one.").WithCause(cause))
	return l.Err()
}
